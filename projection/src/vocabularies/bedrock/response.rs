//! The blocks of one response, streamed or whole. It leaves turns and steps to its caller.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    results::settle,
    wire::{Change, Other},
};
use crate::{
    conversation::Spot,
    event::{Delta, RowId, Write},
    ledger::Ledger,
    vocabularies::{
        blocks::{Block, Blocks, Sources},
        content::{mark, source},
        json::{as_text, filled, items},
        keyed,
    },
};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::vocabularies) struct Response {
    blocks: Blocks,
    /// The blocks that have begun and not stopped, by index.
    open: BTreeMap<u64, Open>,
    cited: Option<Cited>,
    /// Whether it has a call for the client.
    pub(super) has_calls: bool,
}

#[derive(Serialize, Deserialize)]
enum Open {
    /// With the signature, if it is reasoning.
    Text(Block, String),
    Call {
        row: RowId,
        has_input: bool,
    },
    /// The fields of a hosted call's result, and its content so far.
    Result(Value, Vec<Value>),
    Redacted(Vec<u8>),
    /// With its format.
    Image(Value, Vec<u8>),
}

/// The latest block of text. Its citations may come before it, or after its stop.
#[derive(Serialize, Deserialize)]
struct Cited {
    index: u64,
    block: Block,
    count: u64,
    sources: Sources,
}

impl Response {
    pub fn of_message(id: Option<&str>) -> Self {
        Self { blocks: Blocks::of_message(id), ..Self::default() }
    }

    pub(super) fn message_id(&self) -> Option<&str> {
        self.blocks.message_id()
    }

    /// Takes the `start` of a block. Text and reasoning have none, or an empty one.
    pub(super) fn start_block(&mut self, index: u64, start: &Value, ledger: &mut Ledger<'_>) {
        self.make_way(index, ledger);
        let open = match keyed::entry(start) {
            Some(("toolUse", call)) => {
                Open::Call { row: self.add_call(call, ledger), has_input: false }
            }
            Some(("toolResult", result)) => Open::Result(result.clone(), Vec::new()),
            Some(("image", image)) => Open::Image(image["format"].clone(), Vec::new()),
            Some(("text" | "reasoningContent", _)) | None => return,
            Some((key, _)) => {
                self.blocks.attach(&mark(key), false, ledger);
                return;
            }
        };
        self.open.insert(index, open);
    }

    #[inline]
    pub(super) fn extend(&mut self, index: u64, change: &Change<'_>, ledger: &mut Ledger<'_>) {
        match change {
            Change::Text(delta) => self.write(index, false, delta, ledger),
            Change::Reasoning(delta) => self.write(index, true, delta, ledger),
            Change::Input(delta) if delta.is_empty() => {}
            Change::Input(delta) => {
                if !matches!(self.open.get(&index), Some(Open::Call { .. })) {
                    self.start_block(index, &json!({ "toolUse": {} }), ledger);
                }
                if let Some(Open::Call { row, has_input }) = self.open.get_mut(&index) {
                    *has_input = true;
                    ledger.write_arguments(*row, None, Write::Append(delta));
                }
            }
            Change::Other(other) => self.extend_otherwise(index, other, ledger),
        }
    }

    pub(super) fn stop_block(&mut self, index: u64, ledger: &mut Ledger<'_>) {
        match self.open.remove(&index) {
            Some(Open::Text(block, signature)) if !signature.is_empty() => {
                block.keep_member("signature", &signature.into(), ledger);
            }
            Some(Open::Call { row, has_input }) => {
                if !has_input {
                    ledger.write_arguments(row, None, Write::Replace("{}"));
                }
                ledger.dispatch(row);
            }
            Some(Open::Result(Value::Object(mut result), content)) => {
                result.insert("content".into(), content.into());
                self.add_result(&result.into(), ledger);
            }
            Some(Open::Redacted(bytes)) => self.add_redacted(&bytes, ledger),
            Some(Open::Image(format, bytes)) => {
                let source = json!({ "bytes": BASE64_STANDARD.encode(bytes) });
                self.add_file("image", &json!({ "format": format, "source": source }), ledger);
            }
            _ => {}
        }
    }

    /// Ends its blocks and its reply.
    pub fn stop(&mut self, ledger: &mut Ledger<'_>) {
        while let Some(&index) = self.open.keys().next() {
            self.stop_block(index, ledger);
        }
        self.cited = None;
        self.blocks.seal(ledger);
    }

    /// Adds the `content` of a message that is given whole.
    pub fn add_whole(&mut self, content: &Value, ledger: &mut Ledger<'_>) {
        for (index, block) in (0..).zip(items(content)) {
            let Some((key, value)) = keyed::entry(block) else { continue };
            match key {
                "text" => self.write(index, false, &whole(value), ledger),
                "citationsContent" => {
                    for part in items(&value["content"]) {
                        self.write(index, false, &whole(&part["text"]), ledger);
                    }
                    items(&value["citations"]).iter().for_each(|it| self.cite(index, it, ledger));
                }
                "reasoningContent" => {
                    let other = Other {
                        reasoning: filled(&value["reasoningText"]["text"]).map(Into::into),
                        signature: filled(&value["reasoningText"]["signature"]).map(Into::into),
                        redacted: keyed::bytes(&value["redactedContent"]),
                        ..Other::default()
                    };
                    self.extend_otherwise(index, &other, ledger);
                }
                "toolUse" => {
                    self.start_block(index, block, ledger);
                    let input = value.get("input").filter(|it| !it.is_null()).map(as_text);
                    let input = Change::Input(input.as_deref().unwrap_or_default().into());
                    self.extend(index, &input, ledger);
                }
                "toolResult" => self.add_result(value, ledger),
                "image" | "document" | "video" | "audio" => self.add_file(key, value, ledger),
                "cachePoint" => keep_block(self.blocks.next_spot(ledger), block, ledger),
                _ => keep_block(self.blocks.attach(&mark(key), false, ledger), block, ledger),
            }
            self.stop_block(index, ledger);
        }
    }

    fn extend_otherwise(&mut self, index: u64, other: &Other, ledger: &mut Ledger<'_>) {
        if let Some(text) = &other.reasoning {
            self.write(index, true, &text.as_str().into(), ledger);
        }
        if let Some(citation) = &other.citation {
            self.cite(index, citation, ledger);
        } else if other.signature.is_some() {
            self.text_at(index, true, ledger);
        } else if other.redacted.is_some()
            && !matches!(self.open.get(&index), Some(Open::Redacted(_)))
        {
            self.make_way(index, ledger);
            self.open.insert(index, Open::Redacted(Vec::new()));
        }
        match self.open.get_mut(&index) {
            Some(Open::Text(_, signature)) => signature.extend(other.signature.as_deref()),
            Some(Open::Result(_, content)) => {
                content.extend(other.result.iter().flatten().cloned())
            }
            Some(Open::Redacted(bytes)) => bytes.extend(other.redacted.iter().flatten()),
            Some(Open::Image(_, bytes)) => bytes.extend(other.image.iter().flatten()),
            Some(Open::Call { .. }) | None => {}
        }
    }

    #[inline]
    fn write(&mut self, index: u64, reasoning: bool, delta: &Delta<'_>, ledger: &mut Ledger<'_>) {
        if !delta.is_empty() {
            self.text_at(index, reasoning, ledger).write(Write::Append(delta), ledger);
        }
    }

    /// The block of text or reasoning with this index, which begins if it must.
    fn text_at(&mut self, index: u64, reasoning: bool, ledger: &mut Ledger<'_>) -> Block {
        if let Some(Open::Text(block, _)) = self.open.get(&index)
            && block.reasoning == reasoning
        {
            return *block;
        }
        self.make_way(index, ledger);
        let block = self.blocks.open(reasoning, ledger);
        self.open.insert(index, Open::Text(block, String::new()));
        self.cited =
            (!reasoning).then(|| Cited { index, block, count: 0, sources: Sources::default() });
        block
    }

    /// Stops the block that had this index. It also stops the one before if that takes its place in
    /// the reply only then, since a stream may leave out its stops.
    fn make_way(&mut self, index: u64, ledger: &mut Ledger<'_>) {
        if let Some((&last, Open::Result(..) | Open::Redacted(_) | Open::Image(..))) =
            self.open.last_key_value()
        {
            self.stop_block(last, ledger);
        }
        self.stop_block(index, ledger);
    }

    fn cite(&mut self, index: u64, citation: &Value, ledger: &mut Ledger<'_>) {
        if self.cited.as_ref().is_none_or(|cited| cited.index != index) {
            self.text_at(index, false, ledger);
        }
        let Some(cited) = &mut self.cited else { return };
        // Notes sort by name.
        cited.block.keep_member(&format!("citations/{:08}", cited.count), citation, ledger);
        cited.count += 1;
        let (mut source, web) = (source(citation), &citation["location"]["web"]);
        source.url = filled(&web["url"]).map(Into::into).or(source.url);
        source.name = source.name.or(filled(&web["domain"]).map(Into::into));
        if cited.sources.insert(&source) {
            self.blocks.attach(&source, false, ledger);
        }
    }

    fn add_call(&mut self, call: &Value, ledger: &mut Ledger<'_>) -> RowId {
        self.blocks.seal(ledger);
        let id = filled(&call["toolUseId"]);
        let id = id.map_or_else(|| format!("@{}", ledger.position()), Into::into);
        let (name, message_id) =
            (call["name"].as_str().unwrap_or_default(), self.blocks.message_id());
        let row = ledger.name_early_result(&id, name, message_id);
        let row = row.unwrap_or_else(|| ledger.add_call(&id, name, message_id));
        if call["type"] == "server_tool_use" {
            ledger.keep_member(row, Spot::MAIN, "type", &call["type"]);
        } else {
            self.has_calls = true;
            ledger.leave_to_client(row);
        }
        row
    }

    fn add_result(&mut self, result: &Value, ledger: &mut Ledger<'_>) {
        let call = settle(result, ledger);
        let place = self.blocks.next_spot(ledger);
        ledger.keep_place_of_result(place, call);
    }

    fn add_redacted(&mut self, bytes: &[u8], ledger: &mut Ledger<'_>) {
        let reasoning = json!({ "redactedContent": BASE64_STANDARD.encode(bytes) });
        keep_block(
            self.blocks.next_spot(ledger),
            &json!({ "reasoningContent": reasoning }),
            ledger,
        );
    }

    fn add_file(&mut self, kind: &str, fields: &Value, ledger: &mut Ledger<'_>) {
        self.blocks.attach(&keyed::attachment(kind, fields), false, ledger);
    }
}

fn whole(text: &Value) -> Delta<'_> {
    text.as_str().unwrap_or_default().into()
}

/// Keeps a block that the model's history has just as it came.
fn keep_block(spot: Spot, block: &Value, ledger: &Ledger<'_>) {
    ledger.keep_member(spot.row, spot.slot, "block", block);
}
