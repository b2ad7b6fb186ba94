//! The rows of one message of the model's. Parallel nodes write theirs in turns, so each message keeps
//! to its own rows, whatever has come between.

use std::collections::BTreeMap;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::{message::Message, tree::Json};
use crate::{
    conversation::{Fingerprint, Kind, Spot},
    event::{RowId, Write},
    ledger::{Ledger, Tense},
    vocabularies::blocks::MOST_PER_REPLY,
};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Rows {
    pub id: Option<String>,
    pub first: Option<RowId>,
    /// Each reply, with the count of its slots.
    pub replies: Vec<(RowId, u64)>,
    /// The next block begins another reply.
    pub is_sealed: bool,
    /// While the message is written anew, the emptied replies that it has yet to fill, last first.
    spare: Vec<RowId>,
    /// Its turn is over, so it gets no more rows.
    pub is_closed: bool,
    pub calls: Calls,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Calls {
    pub by_id: BTreeMap<String, RowId>,
    pub by_index: BTreeMap<CompactString, RowId>,
    /// Those that are still being written.
    pub unfinished: Vec<RowId>,
}

impl Rows {
    /// The rows that the chat has for a message, from `first` on.
    pub fn held(id: &str, first: RowId, ledger: &Ledger<'_>) -> Self {
        let mut rows = Self { id: Some(id.into()), first: Some(first), ..Self::default() };
        for (row, held) in ledger.rows_of(id).rev().take_while(|(row, _)| *row >= first) {
            match held.kind {
                Kind::Reply(_) => rows.replies.push((row, MOST_PER_REPLY)),
                Kind::Call(_) => _ = rows.calls.by_id.insert(held.id.to_string(), row),
                _ => {}
            }
        }
        rows.replies.reverse();
        rows
    }

    /// Whether they have this `text` of a message, and its calls.
    pub fn show(&self, message: &Message<'_>, text: Fingerprint, ledger: &Ledger<'_>) -> bool {
        let first = self.replies.first().and_then(|(row, _)| ledger.row(*row));
        let shown = match first.map(|row| &row.kind) {
            Some(Kind::Reply(shown)) => shown.text,
            _ => Fingerprint::default(),
        };
        let has = |call: &Json<'_>| {
            call.get("id").text().is_some_and(|id| self.calls.by_id.contains_key(&*id))
        };
        shown == text && {
            let calls = message.fields.get("tool_calls").open();
            calls.items().iter().all(has) && !(text.is_empty() && calls.items().is_empty())
        }
    }

    /// Gives all its rows another message's id.
    pub fn rename(&mut self, id: Option<&str>, ledger: &mut Ledger<'_>) {
        if id.is_some() && id != self.id.as_deref() {
            self.id = id.map(Into::into);
            let replies = self.replies.iter().map(|(row, _)| row);
            replies.chain(self.calls.by_id.values()).for_each(|row| ledger.set_message(*row, id));
        }
    }

    /// Adds the row that `start` begins to the message.
    pub fn add(
        &mut self,
        ledger: &mut Ledger<'_>,
        start: impl FnOnce(Option<&str>, &mut Ledger<'_>) -> RowId,
    ) -> RowId {
        if self.is_closed {
            return RowId::DISCARDED;
        } else if !ledger.is_subagent() {
            ledger.go_on_in_message_of(self.first);
            if self.first.is_none() && ledger.entry.tense == Tense::Live {
                ledger.start_step();
            }
        }
        let row = start(self.id.as_deref(), ledger);
        self.first.get_or_insert(row);
        row
    }

    /// The place of the next block.
    pub fn next_slot(&mut self, ledger: &mut Ledger<'_>) -> Spot {
        let is_sealed = std::mem::take(&mut self.is_sealed);
        if let Some((row, slots)) =
            self.replies.last_mut().filter(|it| !is_sealed && it.1 < MOST_PER_REPLY)
        {
            *slots += 1;
            return Spot::new(*row, *slots);
        }
        let row = self.spare.pop().unwrap_or_else(|| self.add(ledger, |id, it| it.start_reply(id)));
        self.replies.push((row, 1));
        Spot::new(row, 1)
    }

    /// Empties the replies, so that the next blocks go there.
    pub fn clear(&mut self, ledger: &mut Ledger<'_>) {
        for (row, slots) in std::mem::take(&mut self.replies).into_iter().rev() {
            (1..=slots).for_each(|slot| ledger.clear_block(row, slot));
            for reasoning in [false, true] {
                ledger.write_reply(row, 1, reasoning, Write::Replace(""));
            }
            self.spare.push(row);
        }
    }

    pub fn end(&mut self, ledger: &mut Ledger<'_>) {
        let replies = self.replies.iter().map(|(row, _)| *row);
        replies.chain(self.spare.drain(..)).for_each(|row| ledger.end_reply(row));
    }
}
