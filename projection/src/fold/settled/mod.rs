//! The settled log.

use super::Fold;
use crate::entry::Fault;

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
}

/// Why a fold gives no settled log.
#[derive(Debug, thiserror::Error)]
pub enum NotSettled {
    /// The chat does not show the message that a copy was to end with.
    #[error("the chat shows no message with that id")]
    UnknownMessage,
    /// One of its events would be past a limit.
    #[error("an event of the settled log {0}")]
    OverLimit(Fault),
    /// It would not fold to the same conversation. The text says where they differ, and quotes neither.
    #[error("the settled log would differ in {0}")]
    Differs(String),
}

impl Fold {
    /// Keeps the events that only plugins know. Call it before the first push.
    pub fn prepare_to_settle(&mut self) {}

    /// What is still open, if anything.
    pub fn unfinished(&self) -> Option<Unfinished> {
        let runs = &self.state.translator.state.runs;
        if !self.state.bookkeeping.gap_buffer.is_settled() {
            Some(Unfinished::Hole)
        } else if runs.all().any(|run| run.shown_turn().or(run.turn.step).is_some()) {
            Some(Unfinished::Run)
        } else {
            runs.all().any(|run| run.claimant.is_some()).then_some(Unfinished::Claim)
        }
    }

    /// The events of the settled log.
    pub fn settle(&self) -> Result<Vec<String>, NotSettled> {
        Err(NotSettled::Differs("everything".into()))
    }

    /// The same for a copy.
    pub fn into_copy(self, _through: Option<&str>) -> Result<Vec<String>, NotSettled> {
        self.settle()
    }
}

/// The next number of each count.
pub fn carried_counts(_event: &[u8]) -> Option<Vec<(Option<String>, u64)>> {
    None
}
