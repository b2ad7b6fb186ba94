//! The rows of one message of the model's. Parallel nodes write theirs in turns, so each message keeps
//! to its own rows, whatever has come between.

use serde::{Deserialize, Serialize};

use crate::{
    conversation::{Kind, Spot},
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
}

impl Rows {
    /// The rows that the chat has for a message, from `first` on.
    pub fn held(id: &str, first: RowId, ledger: &Ledger<'_>) -> Self {
        let rows = ledger.rows_of(id).rev().take_while(|(row, _)| *row >= first);
        let replies = rows.filter(|(_, row)| matches!(row.kind, Kind::Reply(_)));
        let mut replies: Vec<_> = replies.map(|(row, _)| (row, MOST_PER_REPLY)).collect();
        replies.reverse();
        Self { id: Some(id.into()), first: Some(first), replies, ..Self::default() }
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
