//! One block of a message's content, in LangChain's own shape or in its provider's.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    merge::{merge_member, set},
    tree::Json,
};
use crate::{
    conversation::Spot,
    event::{Attachment, Delta, RowId, Write, hole},
    ledger::Ledger,
    vocabularies::content::attachment_or_mark,
};

/// Stands in a note for words that the row has.
pub(super) const WORDS: &str = "\u{1}";
/// The members that a block may have its words in.
const TEXT_MEMBERS: [&str; 4] = ["text", "thinking", "reasoning", "refusal"];
const ARGUMENT_MEMBERS: [&str; 4] = ["partial_json", "arguments", "args", "input"];

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Sort {
    Text,
    Reasoning,
    /// It repeats one of the message's calls.
    Call,
    /// A call that the provider runs, or its result.
    Hosted,
    Other,
}

impl Sort {
    pub fn of(kind: &str) -> Self {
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
            _ if is_hosted_call(kind) || is_hosted_result(kind) => Self::Hosted,
            _ => Self::Other,
        }
    }
}

pub(super) fn is_hosted_call(kind: &str) -> bool {
    // The client runs these, and LangChain does not count them as calls.
    let is_clients = matches!(kind, "computer_call" | "local_shell_call" | "apply_patch_call");
    ["_tool_use", "_call", "_call_chunk"].iter().any(|end| kind.ends_with(end)) && !is_clients
}

pub(super) fn is_hosted_result(kind: &str) -> bool {
    kind.ends_with("_tool_result") || kind == "server_tool_call_result"
}

#[derive(Serialize, Deserialize)]
pub(super) struct Block {
    pub sort: Sort,
    /// Where it is in a reply. A call has a row of its own.
    pub spot: Option<Spot>,
    pub has_words: bool,
    pub rest: Value,
    pub is_saved: bool,
}

impl Block {
    pub fn write(&mut self, words: &Delta<'_>, ledger: &mut Ledger<'_>) {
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
    pub fn note(&mut self, name: &str, value: Value) {
        if self.rest[name] != value {
            set(&mut self.rest, name, value);
            self.is_saved = false;
        }
    }

    pub fn add_member(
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
pub(super) fn keep_call(row: RowId, block: &Value, ledger: &Ledger<'_>) {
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
