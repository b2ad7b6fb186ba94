//! What an agent has to say, apart from when and how badly it writes it.

use super::{entry::LogEntry, marks::Mark, sightings::Sighting};
use crate::transcript::Transcript;

/// The end of a run, which must be announced.
#[derive(Clone, Debug, PartialEq)]
pub struct Ending {
    /// Who ended it. Which of that writer's entries does so depends on its vocabulary.
    writer: Option<String>,
    is_failure: bool,
}

impl Ending {
    pub fn by(entry: &LogEntry, is_failure: bool) -> Self {
        Self { writer: entry.writer().map(Into::into), is_failure }
    }
}

/// An endless conversation, in the order in which it must fold.
pub trait Script {
    fn next_entry(&mut self) -> LogEntry;

    /// What the entries so far must show. It is never found by folding them.
    fn text(&self) -> &str;

    /// Those of its claimed runs so far. They are not found by folding either.
    fn endings(&self) -> &[Ending] {
        &[]
    }

    /// What the entries so far have done that the summary counts, in order.
    fn sightings(&self) -> &[Sighting] {
        &[]
    }

    /// Keeps the first `place` entries. Those that follow will say other things.
    fn forget_from(&mut self, place: usize);

    /// Each piece of text from now on ends in this. No earlier entry may be forgotten afterwards.
    fn set_mark(&mut self, mark: Mark);

    /// A copy, which will go on to say other things than this one.
    fn branch(&self, seed: u64) -> Box<dyn Script>;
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

    fn set_mark(&mut self, mark: Mark) {
        self.suffix = mark.to_string();
    }

    fn branch(&self, seed: u64) -> Box<dyn Script> {
        Box::new(self.branch(seed))
    }
}
