//! The rest of a response whose turn has been ended from outside: by `run/end`, a rewind or a prompt.
//!
//! Its worker may write on for a while. That begins no turn, and its open blocks still grow. Anything
//! new shows as cut off, or once the conversation has moved on, not at all.

use crate::{
    event::RowId,
    formats::ledger::{Ledger, book::turns::Tail},
};

impl Ledger<'_> {
    /// Says that the current vocabulary had not finished the turn which has just ended.
    pub(in crate::formats) fn expect_tail(&mut self) {
        self.book.turns.tail = Some(Tail { voice: self.voice, is_passed: false });
    }

    pub(in crate::formats) fn is_tail(&self) -> bool {
        self.tail().is_some()
    }

    /// Cuts off the rows from `first` on if they are a tail's, since no turn is left to end them.
    pub(in crate::formats) fn close_tail(&mut self, first: RowId) {
        if self.is_tail() && first != self.next_row() {
            self.cut_off(first);
        }
    }

    /// A subagent may outlast the turn, so what it writes is no tail.
    pub(super) fn tail(&self) -> Option<Tail> {
        self.book.turns.tail.filter(|tail| tail.voice == self.voice && self.out.subagent.is_none())
    }
}
