//! What an agent has to say, apart from when and how badly it writes it.

use super::entry::LogEntry;
use crate::transcript::Transcript;

/// An endless conversation, in the order in which it must fold.
pub trait Script {
    fn next_entry(&mut self) -> LogEntry;

    /// What the entries so far must show. It is never found by folding them.
    fn text(&self) -> &str;

    /// Keeps the first `place` entries. Those that follow will say other things.
    fn forget_from(&mut self, place: usize);
}

impl Script for Transcript {
    fn next_entry(&mut self) -> LogEntry {
        LogEntry::new(None, self.extend(1)[0].clone())
    }

    fn text(&self) -> &str {
        self.text()
    }

    fn forget_from(&mut self, place: usize) {
        self.rewind(place);
    }
}
