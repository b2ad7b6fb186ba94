//! One native reply: its chunks, the message that settles them, or the retry that voids them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    message::{Message, attachment, blocks},
    wire::{Chunk, ChunkKind, StreamItem},
};
use crate::{
    event::{Body, Delta, Item, Streamed, Usage, Write},
    formats::Out,
};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Replies {
    open: Option<Reply>,
    /// Counts requests to the model, because a request's usage is reported twice.
    request: u64,
    /// The calls that the model has written and the agent has not yet dispatched.
    undispatched: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
struct Reply {
    id: String,
    place: (Option<u64>, Option<u64>),
    /// By block index.
    calls: BTreeMap<u64, CallBlock>,
}

#[derive(Default, Serialize, Deserialize)]
struct CallBlock {
    /// Empty until a delta names the call. The arguments wait in `early` until then.
    id: String,
    name: String,
    early: Streamed,
}

impl Replies {
    fn open(&mut self, out: &mut Out<'_>) -> &mut Reply {
        let place = out.place();
        self.open.take_if(|reply| reply.place != place);
        self.open.get_or_insert_with(|| {
            let id = match place {
                (Some(turn), Some(step)) => format!("{turn}:{step}"),
                _ => out.position.to_string(),
            };
            out.emit(Body::ReplyStart { id: &id, fresh: true });
            Reply { id, place, calls: BTreeMap::new() }
        })
    }

    pub fn chunk(&mut self, chunk: &Chunk<'_>, out: &mut Out<'_>) {
        let index = chunk.index.unwrap_or_default();
        match (chunk.kind, &chunk.text) {
            (ChunkKind::TextDelta | ChunkKind::ReasoningDelta, Some(delta)) => {
                self.text(index, chunk.kind == ChunkKind::ReasoningDelta, delta, out);
            }
            (ChunkKind::ToolCallDelta, delta) => {
                let nothing = Delta::default();
                let delta = Write::Append(delta.as_ref().unwrap_or(&nothing));
                self.call(index, chunk.id.as_deref(), chunk.name.as_deref(), delta, out);
            }
            (ChunkKind::BlockStart, _) => self.empty(index, out),
            (ChunkKind::BlockEnd, _) => {
                if let Some(block) = &chunk.block {
                    self.block(index, block, out);
                }
            }
            (ChunkKind::Usage, _) => {
                self.usage(chunk.usage.as_deref().map(|tokens| (*tokens).into()), out)
            }
            _ => {}
        }
    }

    /// A block that starts again loses what it had.
    fn empty(&mut self, slot: u64, out: &mut Out<'_>) {
        let Some(reply) = self.open.as_ref().filter(|reply| reply.place == out.place()) else {
            return;
        };
        let write = Write::Replace("");
        out.emit(Body::ReplyText { id: &reply.id, slot, reasoning: false, write });
        if let Some(call) = reply.calls.get(&slot).filter(|call| !call.id.is_empty()) {
            out.set_arguments(&call.id, None, "");
        }
    }

    fn text(&mut self, slot: u64, reasoning: bool, delta: &Delta<'_>, out: &mut Out<'_>) {
        if !delta.is_empty() {
            out.saw_token(out.time);
            let id = &self.open(out).id;
            out.emit(Body::ReplyText { id, slot, reasoning, write: Write::Append(delta) });
        }
    }

    fn call(
        &mut self,
        index: u64,
        id: Option<&str>,
        name: Option<&str>,
        write: Write<'_>,
        out: &mut Out<'_>,
    ) {
        out.saw_token(out.time);
        let id = id.unwrap_or_default();
        let call = self.open(out).calls.entry(index).or_default();
        // Deltas repeat the name. Passing it on each time would make every token look like news.
        let name = name.filter(|name| !name.is_empty() && *name != call.name);
        if let Some(name) = name {
            call.name = name.into();
        }
        // A whole block may name another call than its deltas did.
        if matches!(write, Write::Replace(_))
            && !call.id.is_empty()
            && !id.is_empty()
            && call.id != id
        {
            out.emit(Body::Retract { item: Item::Call, id: &std::mem::take(&mut call.id) });
        }
        if !call.id.is_empty() {
            out.emit(Body::ToolArguments { id: &call.id, name, write });
        } else if id.is_empty() {
            call.early.write(write);
        } else {
            call.id = id.into();
            out.emit(Body::ToolStart { id, name: &call.name });
            out.set_arguments(id, None, std::mem::take(&mut call.early).as_str());
            out.emit(Body::ToolArguments { id, name: None, write });
            self.undispatched.insert(id.into());
        }
    }

    /// Says whether the block shows in the reply itself.
    fn block(&mut self, slot: u64, block: &Value, out: &mut Out<'_>) -> bool {
        let kind = block["type"].as_str().unwrap_or_default();
        if kind == "tool-call" {
            let arguments = arguments_of(block);
            self.call(
                slot,
                block["id"].as_str(),
                block["name"].as_str(),
                Write::Replace(&arguments),
                out,
            );
            return false;
        }
        let id = &self.open(out).id;
        match (kind, block["text"].as_str(), attachment(block)) {
            ("text" | "reasoning", Some(text), _) if !text.is_empty() => {
                out.emit(Body::ReplyText {
                    id,
                    slot,
                    reasoning: kind == "reasoning",
                    write: Write::Replace(text),
                })
            }
            (_, _, Some(attachment)) => out.emit(Body::ReplyAttachment {
                id,
                slot,
                reasoning: false,
                attachment: &attachment,
            }),
            _ => false,
        }
    }

    /// The message has the last word on every block.
    pub fn settle(&mut self, message: &Message<'_>, out: &mut Out<'_>) {
        out.saw_token(message.stream.iter().flatten().find_map(first_token));
        let streamed: BTreeSet<_> =
            std::mem::take(&mut self.open(out).calls).into_values().map(|call| call.id).collect();
        let (calls, others): (Vec<_>, Vec<_>) =
            blocks(message.content()).iter().partition(|block| block["type"] == "tool-call");
        let mut shown = 0;
        for block in others {
            shown += u64::from(self.block(shown, block, out));
        }
        for block in calls {
            let (Some(id), name) = (block["id"].as_str(), block["name"].as_str()) else { continue };
            if !streamed.contains(id) {
                out.emit(Body::ToolStart { id, name: name.unwrap_or_default() });
                self.undispatched.insert(id.into());
            }
            out.set_arguments(id, name, &arguments_of(block));
        }
        let usage = message.usage.map(Usage::from);
        self.usage(usage, out);
        let (timing, interrupted) = (out.take_timing(), message.interrupted == Some(true));
        let id = &self.open(out).id;
        out.emit(Body::ReplyEnd { id, interrupted, blocks: Some(shown), usage, timing });
        self.open = None;
        self.request += 1;
    }

    /// A failed request of format 4. Its stream shows, unless it already came as live chunks.
    pub fn attempt(&mut self, stream: &[StreamItem<'_>], out: &mut Out<'_>) {
        out.saw_token(stream.iter().find_map(first_token));
        let seen = self.open.is_some();
        for item in stream {
            let index = item.index.unwrap_or_default();
            match (&item.chunk, &*item.kind) {
                (Some(chunk), _) if !seen || chunk.kind == ChunkKind::Usage => {
                    self.chunk(chunk, out)
                }
                _ if seen => {}
                (_, "tool-call-chunks") => item.texts.iter().for_each(|delta| {
                    self.call(
                        index,
                        item.id.as_deref(),
                        item.name.as_deref(),
                        Write::Append(delta),
                        out,
                    );
                }),
                (_, kind) => item
                    .texts
                    .iter()
                    .for_each(|delta| self.text(index, kind == "reasoning-chunks", delta, out)),
            }
        }
        self.request += 1;
    }

    /// Takes back what the failed attempt had streamed.
    pub fn void(&mut self, out: &mut Out<'_>) {
        let Some(reply) = self.open.take() else { return };
        out.emit(Body::Retract { item: Item::Reply, id: &reply.id });
        for call in reply.calls.values().filter(|call| !call.id.is_empty()) {
            self.dispatch(&call.id);
            out.emit(Body::Retract { item: Item::Call, id: &call.id });
        }
    }

    /// Says whether the model's call with this id already has a card.
    pub fn dispatch(&mut self, id: &str) -> bool {
        self.undispatched.remove(id)
    }

    pub fn reach_boundary(&mut self) {
        self.open = None;
        self.undispatched.clear();
        self.request += 1;
    }

    fn usage(&self, usage: Option<Usage>, out: &mut Out<'_>) {
        if let Some(usage) = usage {
            out.emit(Body::Usage { request: self.request, usage, whole_turn: false });
        }
    }
}

fn arguments_of(block: &Value) -> String {
    match &block["arguments"] {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        json => json.to_string(),
    }
}

fn first_token(item: &StreamItem<'_>) -> Option<i64> {
    let is_delta = |chunk: &Chunk<'_>| chunk.text.is_some() || chunk.name.is_some();
    item.time.0.filter(|_| !item.texts.is_empty() || item.chunk.as_ref().is_some_and(is_delta))
}
