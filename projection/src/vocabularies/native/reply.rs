//! One native reply: its chunks, the message that settles them, or the retry that voids them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    chunk::{Chunk, ChunkKind, StreamItem},
    message::Message,
};
use crate::{
    conversation::{CallState, Fingerprint, Kind, Spot},
    event::{Delta, Format, RowId, Streamed, Usage, Write},
    ledger::Ledger,
    vocabularies::{
        content::attachment_or_mark,
        json::{filled, items},
        layout::original_of_file,
    },
};

/// Bounds the search where a producer gives all its messages one id.
const MOST_PER_MESSAGE: usize = 1000;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Replies {
    open: Option<Response>,
    /// Counts requests to the model, because a request's usage is reported twice.
    request: u64,
}

/// What one request to the model has streamed.
#[derive(Serialize, Deserialize)]
struct Response {
    place: (Option<u64>, Option<u64>),
    reply: RowId,
    /// Its earlier replies, where a call or a prompt came in the middle of its text.
    earlier: Vec<RowId>,
    /// By block index.
    calls: BTreeMap<u64, CallBlock>,
}

#[derive(Default, Serialize, Deserialize)]
struct CallBlock {
    /// Empty until a delta names the call. The arguments wait in `early` until then.
    id: String,
    name: String,
    early: Streamed,
    row: Option<RowId>,
}

impl Replies {
    fn open(&mut self, ledger: &mut Ledger<'_>) -> &mut Response {
        ledger.expect_output();
        let place = ledger.place();
        // Chunks that come after their turn was stopped are still that turn's.
        let left = self.open.take_if(|response| {
            response.place != place && !ledger.runs.current.closed.is_stopped()
        });
        // Another step is another request, even if nothing marked its start.
        let steps = left.and_then(|response| response.place.1.zip(place.1));
        self.request += u64::from(steps.is_some_and(|(old, new)| old != new));
        self.open.get_or_insert_with(|| Response {
            place,
            reply: start_reply(ledger),
            earlier: Vec::new(),
            calls: BTreeMap::new(),
        })
    }

    pub fn chunk(&mut self, chunk: &Chunk<'_>, ledger: &mut Ledger<'_>) {
        let index = chunk.index.unwrap_or_default();
        match (chunk.kind, &chunk.text, &chunk.block) {
            (ChunkKind::TextDelta | ChunkKind::ReasoningDelta, Some(delta), _) => {
                self.text(index, chunk.kind == ChunkKind::ReasoningDelta, delta, ledger);
            }
            (ChunkKind::ToolCallDelta, delta, _) => {
                let nothing = Delta::default();
                let delta = Write::Append(delta.as_ref().unwrap_or(&nothing));
                self.open(ledger).call(
                    index,
                    chunk.id.as_deref(),
                    chunk.name.as_deref(),
                    delta,
                    ledger,
                );
            }
            (ChunkKind::BlockStart, ..) => self.empty(index, ledger),
            (ChunkKind::BlockEnd, _, Some(block)) if block["type"] == "tool-call" => {
                let (id, name, arguments) =
                    (block["id"].as_str(), block["name"].as_str(), arguments_of(block));
                self.open(ledger).call(index, id, name, Write::Replace(&arguments), ledger);
            }
            (ChunkKind::BlockEnd, _, Some(block)) => {
                let response = self.open(ledger);
                let mut shown = response.prepare_for(std::slice::from_ref(block), ledger);
                response.block(index, block, &mut shown, ledger);
            }
            (ChunkKind::Usage, ..) => {
                self.usage(chunk.usage.as_deref().map(|tokens| (*tokens).into()), ledger)
            }
            _ => {}
        }
    }

    /// A block that starts again loses what it had.
    fn empty(&mut self, slot: u64, ledger: &mut Ledger<'_>) {
        let Some(response) = self.open.as_ref().filter(|open| open.place == ledger.place()) else {
            return;
        };
        if !ledger.is_passed(response.reply) {
            ledger.clear_block(response.reply, slot);
        }
        if let Some(row) = response
            .calls
            .get(&slot)
            .and_then(|call| call.row)
            .filter(|row| is_being_written(*row, ledger))
        {
            ledger.write_arguments(row, None, Write::Replace(""));
        }
    }

    fn text(&mut self, slot: u64, reasoning: bool, delta: &Delta<'_>, ledger: &mut Ledger<'_>) {
        if !delta.is_empty() {
            let response = self.open(ledger);
            response.go_on(ledger);
            ledger.write_reply(response.reply, slot, reasoning, Write::Append(delta));
        }
    }

    /// The message has the last word on every block.
    pub fn settle(&mut self, message: &Message<'_>, ledger: &mut Ledger<'_>) {
        ledger.saw_token(message.stream.iter().flatten().find_map(first_token));
        let streamed =
            if self.open.is_none() { streamed_elsewhere(message, ledger) } else { Vec::new() };
        if restate(message, &streamed, ledger) {
            return;
        }
        let response = self.open(ledger);
        let (calls, others): (Vec<_>, Vec<_>) =
            items(message.content()).iter().partition(|block| block["type"] == "tool-call");
        let mut shown = response.prepare_for(items(message.content()), ledger);
        let answers_same_prompt =
            |row: &RowId| ledger.row(*row).is_some_and(|row| row.exchange == ledger.exchange());
        let earlier = response.earlier.iter().copied().filter(answers_same_prompt);
        let mut rows: Vec<_> =
            earlier.chain(shown.iter().map(|above| above.row)).chain([response.reply]).collect();
        let mut slots = 0;
        for block in others {
            slots += u64::from(response.block(slots, block, &mut shown, ledger));
        }
        let by_id: BTreeMap<_, _> =
            response.calls.values().filter_map(|call| Some((&*call.id, call.row?))).collect();
        for block in calls {
            let (Some(id), name) = (block["id"].as_str(), block["name"].as_str()) else { continue };
            let row = by_id
                .get(id)
                .copied()
                .or_else(|| card_among(&streamed, id, ledger))
                .unwrap_or_else(|| {
                    ledger.start_call(id, name.unwrap_or_default(), message.id());
                    ledger.call_or_new(id)
                });
            ledger.write_arguments(row, name, Write::Replace(&arguments_of(block)));
            rows.push(row);
        }
        // Chunks do not say which message they are part of.
        rows.iter().for_each(|row| ledger.set_message(*row, message.id()));
        ledger.settle_message(&rows);
        let (reply, usage) = (response.reply, message.usage.map(Usage::from));
        // A stream that has shown this message has given its tokens too.
        self.usage(usage.filter(|_| streamed.is_empty()), ledger);
        ledger.settle_reply(reply, message.interrupted == Some(true), Some(slots), usage);
        self.reach_boundary();
    }

    /// A failed request of format 4. Its stream shows, unless it already came as live chunks.
    pub fn attempt(&mut self, stream: &[StreamItem<'_>], ledger: &mut Ledger<'_>) {
        ledger.saw_token(stream.iter().find_map(first_token));
        let seen = self.open.is_some();
        for item in stream {
            let (index, id, name) =
                (item.index.unwrap_or_default(), item.id.as_deref(), item.name.as_deref());
            match (&item.chunk, &*item.kind) {
                (Some(chunk), _) if !seen || chunk.kind == ChunkKind::Usage => {
                    self.chunk(chunk, ledger)
                }
                _ if seen => {}
                (_, "tool-call-chunks") => item.texts.iter().for_each(|delta| {
                    self.open(ledger).call(index, id, name, Write::Append(delta), ledger);
                }),
                (_, kind) => item
                    .texts
                    .iter()
                    .for_each(|delta| self.text(index, kind == "reasoning-chunks", delta, ledger)),
            }
        }
        self.request += 1;
    }

    /// Takes back what the failed attempt had streamed.
    pub fn void(&mut self, ledger: &mut Ledger<'_>) {
        let Some(response) = self.open.take() else { return };
        let calls = response.calls.values().filter_map(|call| call.row);
        response
            .earlier
            .into_iter()
            .chain([response.reply])
            .chain(calls)
            .for_each(|row| ledger.withdraw(row));
    }

    /// Forgets what it has of calls that no row holds, or no longer may.
    pub fn forget(&mut self) {
        for call in self.open.iter_mut().flat_map(|response| response.calls.values_mut()) {
            (call.name, call.early) = Default::default();
        }
    }

    pub fn reach_boundary(&mut self) {
        self.open = None;
        self.request += 1;
    }

    fn usage(&self, usage: Option<Usage>, ledger: &mut Ledger<'_>) {
        if let Some(usage) = usage {
            ledger.count_usage(Some(self.request), usage);
        }
    }
}

/// Text that an earlier reply of the response shows, and that a whole block repeats.
struct ShownAbove {
    row: RowId,
    reasoning: bool,
    text: Fingerprint,
}

impl Response {
    /// Makes sure that `reply` can take more text.
    fn go_on(&mut self, ledger: &mut Ledger<'_>) {
        if !ledger.continue_reply(self.reply) {
            self.earlier.push(std::mem::replace(&mut self.reply, start_reply(ledger)));
        }
    }

    /// Gets `reply` ready for whole blocks, and says how much of them earlier replies already show.
    fn prepare_for(&mut self, blocks: &[Value], ledger: &mut Ledger<'_>) -> Vec<ShownAbove> {
        if self.earlier.is_empty()
            && !ledger.is_passed(self.reply)
            && ledger.row(self.reply).is_some()
        {
            return Vec::new();
        }
        let texts = |kind| {
            blocks
                .iter()
                .filter(|block| block["type"] == kind)
                .filter_map(|block| block["text"].as_str())
                .collect()
        };
        let wholes: [String; 2] = ["text", "reasoning"].map(texts);
        let shown_by = |row, reasoning: bool| match &ledger.row(row)?.kind {
            Kind::Reply(reply) => Some(*reply.content(reasoning)).filter(|text| !text.is_empty()),
            _ => None,
        };
        let repeats = |reasoning: bool| {
            shown_by(self.reply, reasoning)
                .is_some_and(|text| text.is_of(&wholes[usize::from(reasoning)]))
        };
        if repeats(false) || (wholes[0].is_empty() && repeats(true)) {
            return Vec::new();
        }
        let mut shown = Vec::new();
        for (reasoning, mut rest) in
            [false, true].into_iter().zip(wholes.iter().map(String::as_str))
        {
            for &row in
                self.earlier.iter().chain(Some(&self.reply).filter(|row| ledger.is_passed(**row)))
            {
                if let Some(text) = shown_by(row, reasoning)
                    && let Some(after) = text.strip_from(rest)
                {
                    rest = after;
                    shown.push(ShownAbove { row, reasoning, text });
                }
            }
        }
        self.go_on(ledger);
        shown
    }

    /// Writes a whole block, less what is `shown` above. Says whether anything was left.
    fn block(
        &self,
        slot: u64,
        block: &Value,
        shown: &mut Vec<ShownAbove>,
        ledger: &mut Ledger<'_>,
    ) -> bool {
        let reasoning = block["type"] == "reasoning";
        if let Some(mut text) =
            block["text"].as_str().filter(|_| reasoning || block["type"] == "text")
        {
            shown.retain(|above| {
                let rest = above.text.strip_from(text).filter(|_| above.reasoning == reasoning);
                rest.map(|rest| text = rest).is_none()
            });
            if !text.is_empty() {
                ledger.write_reply(self.reply, slot, reasoning, Write::Replace(text));
            }
            return !text.is_empty();
        }
        let Some(file) = attachment_or_mark(block) else { return false };
        ledger.attach(self.reply, slot, false, &file);
        // A backend may pass on Anthropic's blocks as they came.
        let is_anthropics = block["type"] == "redacted_thinking"
            || (block["type"] == "thinking" && filled(&block["signature"]).is_some());
        if let Some(original) =
            original_of_file(block, &file, is_anthropics.then_some(Format::Anthropic))
        {
            ledger.keep_original(Spot::new(self.reply, slot), original);
        }
        true
    }

    fn call(
        &mut self,
        index: u64,
        id: Option<&str>,
        name: Option<&str>,
        write: Write<'_>,
        ledger: &mut Ledger<'_>,
    ) {
        ledger.saw_token(ledger.entry.time);
        let id = id.unwrap_or_default();
        let call = self.calls.entry(index).or_default();
        if let Some(row) = call.row.filter(|_| !id.is_empty() && call.id != id) {
            if !is_being_written(row, ledger) {
                // A log with no steps uses the index again for its next call.
                *call = CallBlock::default();
            } else if matches!(write, Write::Replace(_)) {
                // A whole block may name another call than its deltas did.
                ledger.withdraw(row);
                call.row = None;
            }
        }
        // Deltas repeat the name. Passing it on each time would make every token look like news.
        let name = name.filter(|name| !name.is_empty() && *name != call.name);
        if let Some(name) = name {
            call.name = name.into();
        }
        if let Some(row) = call.row {
            ledger.write_arguments(row, name, write);
        } else if id.is_empty() {
            call.early.write(write);
        } else {
            ledger.start_call(id, &call.name, None);
            let row = ledger.call_or_new(id);
            (call.id, call.row) = (id.into(), Some(row));
            ledger.write_arguments(
                row,
                None,
                Write::Replace(std::mem::take(&mut call.early).as_str()),
            );
            ledger.write_arguments(row, None, write);
        }
    }
}

/// The rows that a provider's own stream has made of this message.
fn streamed_elsewhere(message: &Message<'_>, ledger: &Ledger<'_>) -> Vec<RowId> {
    let rows = message.id().into_iter().flat_map(|id| ledger.rows_of(id).rev());
    let recent = rows.take_while(|(_, row)| row.exchange == ledger.exchange());
    let streamed = recent.take(MOST_PER_MESSAGE).filter(|(id, row)| {
        ledger.owns(*id)
            && !ledger.is_mine(row)
            && matches!(row.kind, Kind::Reply(_) | Kind::Call(_))
    });
    let mut rows: Vec<_> = streamed.map(|(id, _)| id).collect();
    rows.reverse();
    rows
}

/// If the `streamed` rows show all of the message, ends them and says so. Otherwise
/// their text gives way to the message's.
fn restate(message: &Message<'_>, streamed: &[RowId], ledger: &mut Ledger<'_>) -> bool {
    if streamed.is_empty() {
        return false;
    }
    let blocks = |kind| items(message.content()).iter().filter(move |block| block["type"] == kind);
    let text: String = blocks("text").filter_map(|block| block["text"].as_str()).collect();
    let reply = |row: &RowId| match &ledger.row(*row)?.kind {
        Kind::Reply(reply) => Some((*row, reply.text)),
        _ => None,
    };
    let replies: Vec<_> = streamed.iter().filter_map(reply).collect();
    let rest = replies.iter().try_fold(&*text, |rest, (_, shown)| shown.strip_from(rest));
    let has_card = |id: &str| card_among(streamed, id, ledger).is_some();
    if rest == Some("") && blocks("tool-call").all(|call| call["id"].as_str().is_none_or(has_card))
    {
        replies.iter().for_each(|(row, _)| ledger.end_reply(*row));
        return true;
    }
    replies
        .iter()
        .filter(|(_, shown)| !shown.is_empty())
        .for_each(|(row, _)| ledger.withdraw(*row));
    false
}

fn card_among(rows: &[RowId], id: &str, ledger: &Ledger<'_>) -> Option<RowId> {
    ledger.find_call(id).filter(|row| rows.binary_search(row).is_ok())
}

fn start_reply(ledger: &mut Ledger<'_>) -> RowId {
    let id = match ledger.place() {
        (Some(turn), Some(step)) => format!("{turn}:{step}"),
        _ => ledger.position().to_string(),
    };
    ledger.start_named_reply(&id, None)
}

fn is_being_written(row: RowId, ledger: &Ledger<'_>) -> bool {
    ledger.call(row).is_some_and(|call| call.state == CallState::Writing)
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
