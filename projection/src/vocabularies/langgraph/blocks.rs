//! The content of one message. A block's words go to its row as they come. The rest of it is put together
//! here, and kept as a note for the history.

use std::collections::BTreeMap;

use compact_str::{CompactString, format_compact};
use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    calls::Calls,
    hosted,
    merge::{merge_member, set},
    rows::Rows,
    tree::Json,
};
use crate::{
    conversation::Spot,
    event::{Attachment, Delta, RowId, Write, hole},
    ledger::Ledger,
    vocabularies::{
        blocks::Sources,
        content::{attachment_or_mark, source},
        json::{filled, items},
    },
};

/// Stands in a note for words that the row has.
const WORDS: &str = "\u{1}";
/// The members that a block may have its words in.
const TEXT_MEMBERS: [&str; 4] = ["text", "thinking", "reasoning", "refusal"];
const ARGUMENT_MEMBERS: [&str; 4] = ["partial_json", "arguments", "args", "input"];

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Sort {
    Text,
    Reasoning,
    /// It repeats one of the message's calls.
    Call,
    /// A call that the provider runs, or its result.
    Hosted,
    Other,
}

impl Sort {
    fn of(kind: &str) -> Self {
        match kind {
            "text" | "text_delta" | "output_text" | "refusal" => Self::Text,
            "tool_use" | "input_json_delta" | "function_call" | "custom_tool_call"
            | "tool_call" | "tool_call_chunk" | "invalid_tool_call" | "functionCall" => Self::Call,
            _ if kind.contains("thinking")
                || kind.contains("reasoning")
                || kind == "summary_text" =>
            {
                Self::Reasoning
            }
            _ if hosted::is_call(kind) || hosted::is_result(kind) => Self::Hosted,
            _ => Self::Other,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Block {
    sort: Sort,
    /// Where it is in a reply. A call has a row of its own.
    spot: Option<Spot>,
    has_words: bool,
    rest: Value,
    is_saved: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Blocks {
    all: Vec<Block>,
    by_key: BTreeMap<CompactString, usize>,
    sources: Sources,
    /// The first block of reasoning.
    reasoning: Option<usize>,
}

/// The parts of a message that a block may add to.
pub(super) struct Parts<'p> {
    pub rows: &'p mut Rows,
    pub calls: &'p mut Calls,
}

impl Blocks {
    /// Adds words that are in no block, such as content that is a string. `note` says where they were.
    pub fn add_words(
        &mut self,
        (key, note): (&str, &str),
        reasoning: bool,
        words: &Delta<'_>,
        parts: &mut Parts<'_>,
        ledger: &mut Ledger<'_>,
    ) {
        if words.is_empty() {
            return;
        }
        let is_new = !self.by_key.contains_key(key);
        let at =
            self.find(key, if reasoning { Sort::Reasoning } else { Sort::Text }, parts, ledger);
        self.all[at].write(words, ledger);
        if is_new && !note.is_empty() {
            self.all[at].rest = json!({ note: key });
            self.save_one(at, parts, ledger);
        }
    }

    pub fn has(&self, key: &str) -> bool {
        self.by_key.contains_key(key)
    }

    /// Takes back the open calls that a whole message has neither among its `listed` ones, nor as blocks.
    pub fn drop_unlisted_calls(
        &self,
        listed: &[RowId],
        calls: &mut Calls,
        ledger: &mut Ledger<'_>,
    ) {
        let hosted = self.all.iter().filter(|block| block.sort == Sort::Hosted);
        let hosted = hosted.filter_map(|block| calls.by_id.get(block.rest["id"].as_str()?));
        let kept: HashSet<_> = hosted.chain(listed).copied().collect();
        for (_, row) in calls.by_id.extract_if(.., |_, row| !kept.contains(row)) {
            if ledger.call(row).is_some_and(|call| call.result.is_none()) {
                ledger.withdraw(row);
            }
        }
    }

    /// Says that the member `name` of the `additional_kwargs` only repeats a block of reasoning, if there is one.
    pub fn has_reasoning_of(&mut self, name: &str) -> bool {
        let at = self.reasoning.filter(|_| !self.by_key.contains_key(name));
        let Some(block) = at.and_then(|at| self.all.get_mut(at)) else { return false };
        set(&mut block.rest, "kwarg", name.into());
        block.is_saved = false;
        true
    }

    /// Takes a block, or more of the one with this index. With `is_final`, it is all of one that has streamed.
    pub fn add(
        &mut self,
        index: &str,
        block: &Json<'_>,
        is_final: bool,
        parts: &mut Parts<'_>,
        ledger: &mut Ledger<'_>,
    ) {
        let kind = block.get("type").text().unwrap_or_default();
        let sort = Sort::of(kind.strip_suffix("-delta").unwrap_or(&kind));
        // Some providers give reasoning and text one index.
        let key = match index {
            "" => self.key_without_index(sort),
            _ if sort == Sort::Text => format_compact!("{index}t"),
            _ => index.into(),
        };
        let count = self.all.len();
        let at = self.find(&key, sort, parts, ledger);
        if is_final {
            self.all[at].rest = Value::Null;
        }
        let mut summary = &Json::Null;
        for (name, member) in block.members() {
            let held = &mut self.all[at];
            match &**name {
                "type" | "index" if !held.rest[&**name].is_null() => {}
                "summary" | "content" if held.sort == Sort::Reasoning && member.is_list() => {
                    summary = if member.unread() == "[]" { summary } else { member };
                    held.note(name, json!([]));
                }
                _ => held.add_member(name, member, is_final, ledger),
            }
        }
        if self.all.len() > count {
            self.save_one(at, parts, ledger);
        }
        // Each part of a summary has words of its own, and so is a block that follows this one.
        for (nth, part) in summary.open().items().iter().enumerate() {
            let index = match part.get("index").unread() {
                "" => format_compact!("{key}/{nth}"),
                index => format_compact!("{key}/{index}"),
            };
            self.add(&index, part, is_final, parts, ledger);
        }
    }

    /// Words with no index go on with the block before, if that is of their kind.
    fn key_without_index(&self, sort: Sort) -> CompactString {
        let goes_on = matches!(sort, Sort::Text | Sort::Reasoning)
            && self.all.last().is_some_and(|last| last.sort == sort);
        format_compact!("#{}", self.all.len() - usize::from(goes_on))
    }

    fn find(
        &mut self,
        key: &str,
        sort: Sort,
        parts: &mut Parts<'_>,
        ledger: &mut Ledger<'_>,
    ) -> usize {
        if let Some(at) = self.by_key.get(key).filter(|at| **at < self.all.len()) {
            return *at;
        }
        let at = self.all.len();
        if let Some(previous) = at.checked_sub(1) {
            self.save_one(previous, parts, ledger);
            self.finish_hosted(previous, parts, ledger);
        }
        let spot =
            (!matches!(sort, Sort::Call | Sort::Hosted)).then(|| parts.rows.next_slot(ledger));
        self.reasoning = self.reasoning.or((sort == Sort::Reasoning).then_some(at));
        self.all.push(Block { sort, spot, has_words: false, rest: Value::Null, is_saved: false });
        self.by_key.insert(key.into(), at);
        at
    }

    /// Brings the notes, files and sources up to date. With `is_whole`, no block will have more.
    pub fn save(&mut self, is_whole: bool, parts: &mut Parts<'_>, ledger: &mut Ledger<'_>) {
        (0..self.all.len()).for_each(|at| self.save_one(at, parts, ledger));
        if let Some(last) = self.all.len().checked_sub(1).filter(|_| is_whole) {
            self.finish_hosted(last, parts, ledger);
        }
    }

    fn finish_hosted(&mut self, at: usize, parts: &mut Parts<'_>, ledger: &mut Ledger<'_>) {
        let block = &mut self.all[at];
        if block.sort == Sort::Hosted {
            hosted::finish(&block.rest, &mut block.spot, parts.rows, parts.calls, ledger);
        }
    }

    fn save_one(&mut self, at: usize, parts: &mut Parts<'_>, ledger: &mut Ledger<'_>) {
        let block = &mut self.all[at];
        if std::mem::replace(&mut block.is_saved, true) || block.rest.is_null() {
            return;
        }
        let rest = &block.rest;
        match (block.sort, block.spot.clone()) {
            (Sort::Hosted, _) => hosted::start(rest, parts.rows, parts.calls, ledger),
            (Sort::Call, _) => {
                let id = filled(&rest["call_id"]).or(filled(&rest["id"]));
                match id.and_then(|id| parts.calls.by_id.get(id)) {
                    Some(row) => keep_call(*row, rest, ledger),
                    None => block.is_saved = false,
                }
            }
            (Sort::Other, Some(spot)) => {
                let file = file_in(rest);
                file.iter().for_each(|file| ledger.attach(spot.row, spot.slot, false, file));
                ledger.keep(spot, rest, &holes_of(file.as_ref()));
            }
            (_, Some(spot)) => {
                ledger.keep(spot, rest, &[(hole::TEXT, WORDS)]);
                let citations = ["annotations", "citations"].iter().flat_map(|it| items(&rest[it]));
                let sources = citations.map(|it| source(it.get("value").unwrap_or(it)));
                for source in
                    sources.filter(|it| it.url.is_some() || it.name.is_some() || it.id.is_some())
                {
                    if self.sources.insert(&source) {
                        let spot = parts.rows.next_slot(ledger);
                        ledger.attach(spot.row, spot.slot, false, &source);
                    }
                }
            }
            (_, None) => {}
        }
    }
}

impl Block {
    fn write(&mut self, words: &Delta<'_>, ledger: &mut Ledger<'_>) {
        if let Some(spot) = self.spot.as_ref().filter(|_| !words.is_empty()) {
            self.has_words = true;
            ledger.write_reply(
                spot.row,
                spot.slot,
                self.sort == Sort::Reasoning,
                Write::Append(words),
            );
        }
    }

    /// Notes a member that is the same in every delta.
    fn note(&mut self, name: &str, value: Value) {
        if self.rest[name] != value {
            set(&mut self.rest, name, value);
            self.is_saved = false;
        }
    }

    fn add_member(
        &mut self,
        name: &str,
        member: &Json<'_>,
        is_final: bool,
        ledger: &mut Ledger<'_>,
    ) {
        let holds_words = matches!(self.sort, Sort::Text | Sort::Reasoning);
        if holds_words
            && TEXT_MEMBERS.contains(&name)
            && let Some(words) = member.delta()
        {
            if !(is_final && self.has_words) {
                self.write(&words, ledger);
            }
            if self.rest[name] != WORDS {
                self.note(name, WORDS.into());
            }
        } else if self.sort == Sort::Call && ARGUMENT_MEMBERS.contains(&name) {
            match member.unread() {
                "" | "{}" => self.note(name, member.value()),
                text if text.starts_with('"') => self.note(name, WORDS.into()),
                _ => self.note(name, json!([WORDS])),
            }
        } else {
            let mut value = member.value();
            // Bedrock has its words a level further down.
            if let Some(Value::String(words)) =
                value.get_mut("text").filter(|_| self.sort == Sort::Reasoning)
            {
                if !(is_final && self.has_words) {
                    self.write(&words.as_str().into(), ledger);
                }
                *words = if self.rest[name]["text"].is_null() { WORDS } else { "" }.into();
            }
            merge_member(&mut self.rest, name, value);
            self.is_saved = false;
        }
    }
}

/// A block may have a call's arguments as text or as JSON.
fn keep_call(row: RowId, block: &Value, ledger: &Ledger<'_>) {
    let as_json = json!([WORDS]).to_string();
    ledger.keep(Spot::new(row, Spot::MAIN), block, &[(hole::TEXT, WORDS), (hole::TEXT, &as_json)]);
}

/// The file that a block holds, or the mark of one that is not known.
pub(super) fn file_in(block: &Value) -> Option<Attachment> {
    let is_providers = ["non_standard", "compaction"].iter().any(|kind| block["type"] == *kind);
    attachment_or_mark(block).filter(|_| !is_providers)
}

/// What a row has of a file, and so a note need not.
pub(super) fn holes_of(file: Option<&Attachment>) -> Vec<(u64, &str)> {
    let held = file.map(|file| [(hole::URL, file.url.as_deref()), (hole::BASE64, file.base64())]);
    held.into_iter().flatten().filter_map(|(hole, text)| Some((hole, text?))).collect()
}
