//! What a server wants back with its message, beside the text and the calls.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::wire::Extras;
use crate::{
    conversation::{Kind, Spot},
    event::RowId,
    ledger::Ledger,
    vocabularies::{blocks::Block, json::filled},
};

/// Notes under these names say which field a message's reasoning and its text came in, if not the usual
/// `reasoning_content` and `content`.
pub(crate) const REASONING_FIELD: &str = "@reasoning";
pub(crate) const TEXT_FIELD: &str = "@text";

/// These come in fragments, so they are gathered here, and are kept once the message is whole.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Kept {
    /// The message's first row, which has its notes.
    pub row: Option<RowId>,
    first_reasoning: Option<Block>,
    has_more_reasoning: bool,
    details: Vec<Value>,
    annotations: Vec<Value>,
    others: Map<String, Value>,
    is_changed: bool,
}

impl Kept {
    pub fn note(&self, name: &str, value: &str, ledger: &Ledger<'_>) {
        self.row
            .into_iter()
            .for_each(|row| ledger.keep_member(row, Spot::WHOLE, name, &value.into()));
    }

    /// Takes the block that reasoning has just gone to, from this field.
    #[inline]
    pub fn reason(&mut self, block: Option<Block>, field: &str, ledger: &Ledger<'_>) {
        let Some(block) = block.filter(|block| block.reasoning) else { return };
        if let Some(first) = self.first_reasoning {
            self.has_more_reasoning |= first != block;
            return;
        }
        (self.first_reasoning, self.row) = (Some(block), self.row.or(Some(block.reply)));
        if field != "reasoning_content" {
            self.note(REASONING_FIELD, field, ledger);
        }
    }

    pub fn add(&mut self, extras: &Extras<'_>) {
        extras.details.iter().for_each(|detail| self.add_detail(detail));
        self.annotations.extend_from_slice(&extras.annotations);
        self.others.extend(extras.others.clone());
        self.is_changed = true;
    }

    /// A signature is for the whole text, so fragments of one type and index are joined.
    fn add_detail(&mut self, detail: &Value) {
        let has_words = detail["type"] == "reasoning.text" || detail["type"] == "reasoning.summary";
        let is_alike = |last: &&mut Value| {
            has_words && last["type"] == detail["type"] && last["index"] == detail["index"]
        };
        let Some(Value::Object(last)) = self.details.last_mut().filter(is_alike) else {
            return self.details.push(detail.clone());
        };
        for (name, value) in
            detail.as_object().into_iter().flatten().filter(|(_, it)| !it.is_null() && **it != "")
        {
            match (last.get_mut(name), value) {
                (Some(Value::String(held)), Value::String(more))
                    if name == "text" || name == "summary" =>
                {
                    held.push_str(more)
                }
                _ => _ = last.insert(name.clone(), value.clone()),
            }
        }
    }

    pub fn save(&mut self, ledger: &Ledger<'_>) {
        let Some(row) = self.row.filter(|_| std::mem::take(&mut self.is_changed)) else { return };
        if !self.details.is_empty() {
            let spot = Spot { member: "reasoning_details".into(), ..Spot::new(row, Spot::WHOLE) };
            ledger.keep(spot, &self.details[..].into(), self.held(ledger).as_slice());
        }
        if !self.annotations.is_empty() {
            ledger.keep_member(row, Spot::WHOLE, "annotations", &self.annotations[..].into());
        }
        self.others
            .iter()
            .for_each(|(name, value)| ledger.keep_member(row, Spot::WHOLE, name, value));
    }

    /// The words in `details` that a block of the row has too, with its slot.
    fn held(&self, ledger: &Ledger<'_>) -> Option<(u64, &str)> {
        let block = self
            .first_reasoning
            .filter(|block| Some(block.reply) == self.row && !self.has_more_reasoning)?;
        let Kind::Reply(reply) = &ledger.row(block.reply)?.kind else { return None };
        let mut words =
            self.details.iter().filter_map(|it| filled(&it["text"]).or(filled(&it["summary"])));
        Some((block.slot, words.find(|words| reply.reasoning.is_of(words))?))
    }
}
