//! What a vocabulary needs to know of an entry that comes after its turn has been ended.

use super::Ledger;
use crate::{event::RowId, run::Late};

impl Ledger<'_> {
    fn late(&self) -> Late {
        self.runs.current.closed.late(self.entry.vocabulary, self.entry.subagent.is_some())
    }

    /// Whether the entry is the rest of a turn that was rewound or left behind.
    pub(crate) fn is_hidden(&self) -> bool {
        self.late() == Late::Hidden
    }

    /// Whether the last turn was the current vocabulary's, and was rewound as it went.
    pub(crate) fn is_rewound(&self) -> bool {
        self.runs.current.closed.rewound == Some(self.entry.vocabulary)
    }

    /// Whether the entry is the rest of a response whose turn has ended.
    pub(crate) fn is_late_response(&self) -> bool {
        self.runs.current.closed.unfinished == Some(self.entry.vocabulary)
            && self.entry.subagent.is_none()
    }

    /// Says that the current vocabulary had not finished the turn which has just ended.
    pub(crate) fn expect_late_response(&mut self) {
        self.runs.current.closed.end(Some(self.entry.vocabulary));
    }

    /// Takes an ending, and says whether it is the late one of a turn that was stopped.
    pub(crate) fn is_late_ending(&mut self, is_failure: bool) -> bool {
        self.runs.current.closed.take_ending(self.entry.vocabulary, is_failure)
    }

    /// Cuts off the rows from `first` on if they are late, since no turn is left to end them.
    pub(crate) fn cut_off_if_late(&mut self, first: RowId) {
        if first != self.next_row() && self.late() == Late::CutOff {
            self.cut_off(first);
        }
    }
}
