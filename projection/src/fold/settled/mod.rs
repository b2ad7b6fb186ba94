//! The settled log: a conversation in about one entry for each row, with no deltas.
//!
//! It is made from the fold and not from the log, so it cannot hold what the fold has dropped. Each record
//! has a row as the ledger knows it, the state of its node, and its part of the model's history. Reading
//! them puts those back as they were. No rule of the ledger's runs a second time, so none can come out
//! differently, in this release or in a later one.

mod check;
mod copy;
mod end;
mod error;
mod format;
mod read;
mod rows;
mod write;

pub use self::error::NotSettled;
use self::{
    format::Record,
    write::{Purpose, Writing},
};
use super::Fold;
use crate::assembler::Trails;

/// What keeps a conversation from being at rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unfinished {
    /// A turn is under way.
    #[error("a run is open")]
    Run,
    /// A writer has claimed a run, and has not ended it.
    #[error("a writer has claimed a run")]
    Claim,
    /// Entries wait for one that is missing.
    #[error("entries wait behind a hole")]
    Hole,
    /// The log begins with a settled log, and has not all of that.
    #[error("the settled log that it begins with has no end")]
    SettledLog,
}

impl Fold {
    /// Keeps the events that only plugins know, so that a settled log can have them as they are. Call it
    /// before the first push. Without them, it has the states of those plugins' nodes.
    pub fn prepare_to_settle(&mut self) {
        self.state.view.assembler.trails.get_or_insert_default();
    }

    /// What is still open, if anything.
    pub fn unfinished(&self) -> Option<Unfinished> {
        let (books, runs) = (&self.state.bookkeeping, &self.state.translator.state.runs);
        if books.settled.is_within() {
            Some(Unfinished::SettledLog)
        } else if !books.gap_buffer.is_settled() {
            Some(Unfinished::Hole)
        } else if runs.all().any(|run| run.shown_turn().or(run.turn.step).is_some()) {
            Some(Unfinished::Run)
        } else {
            runs.all().any(|run| run.claimant.is_some()).then_some(Unfinished::Claim)
        }
    }

    /// The events of a settled log that can take the place of this fold's log, with its versions and counts.
    /// They have been folded again, and give the same nodes and the same history in every format.
    ///
    /// Entries that wait behind a hole are not in it. Log its events with no `seq`, `writer` or `index`.
    pub fn settle(&self) -> Result<Vec<String>, NotSettled> {
        let assembler = &self.state.view.assembler;
        match self.settled(Purpose::Purge, assembler.trails.as_ref()) {
            // A definition in Rust may read more than its events, such as the nodes around it.
            Err(NotSettled::Differs(_)) if assembler.store.kinds.has_extensions() => {
                self.settled(Purpose::Purge, None)
            }
            outcome => outcome,
        }
    }

    /// The events of a new session that has only what the chat shows, up to the end of the message `through`.
    pub fn into_copy(mut self, through: Option<&str>) -> Result<Vec<String>, NotSettled> {
        self.state.cut_to_copy(through)?;
        // A plugin's events may hold more than its node shows.
        self.settled(Purpose::Copy, None)
    }

    fn settled(
        &self,
        purpose: Purpose,
        trails: Option<&Trails>,
    ) -> Result<Vec<String>, NotSettled> {
        let events = Writing::events(&self.state, purpose, trails)?;
        self.check(&events, purpose).map(|()| events)
    }
}

/// If this event ends a settled log: the next number of each count of the log that it has replaced. A count
/// is a writer's or, with no name, the session's `seq`.
pub fn carried_counts(event: &[u8]) -> Option<Vec<(Option<String>, u64)>> {
    memchr::memmem::find(event, b"settled/end")?;
    let Record::End(end) = serde_json::from_slice(event).ok()? else { return None };
    let writers = end.writers.into_iter().map(|writer| (Some(writer.name), writer.count.next));
    Some(writers.chain([(None, end.seq.next)]).filter(|(_, next)| *next > 0).collect())
}
