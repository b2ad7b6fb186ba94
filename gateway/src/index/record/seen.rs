//! What a record is made from.

use foldgate_projection::{Fold, Origin};

use crate::{
    folding::{Bookmark, Sign},
    log::EntryId,
    session_id::SessionId,
};

/// A session's log, as it has just been folded.
pub struct FoldedLog<'a> {
    pub session: &'a SessionId,
    pub fold: &'a Fold,
    pub last: EntryId,
    pub sign: Sign,
    /// `None` while entries wait behind a hole.
    pub bookmark: Option<Bookmark>,
    pub purged_at: Option<u64>,
}

/// What tells news from history. Times are in Unix milliseconds.
#[derive(Clone, Copy)]
pub struct RecordContext {
    pub now: u64,
    pub stall_after: u64,
    /// When the index was begun.
    pub since: u64,
    /// It has had every session, so one with no record is new.
    pub is_built: bool,
    /// The log has just been written to.
    pub is_signalled: bool,
    /// The fingerprint of the definitions in use.
    pub definitions: u64,
}

impl RecordContext {
    /// Whether the entry was logged since the index was begun.
    pub(super) fn is_recent(self, entry: EntryId, is_newest: bool) -> bool {
        match entry.time() {
            Some(time) => time >= self.since,
            // With a producer's own numbers for ids, only a write that was just heard of can be dated.
            None => self.is_built || (self.is_signalled && is_newest),
        }
    }
}

/// Whether the fold has a change after the entry `since` whose turn is about to get a count of tokens.
pub fn awaits_usage(fold: &Fold, since: Option<EntryId>) -> bool {
    let is_new = |origin| imported(origin).is_none() && since < Some(entry_of(origin));
    let mut news = fold.milestones().filter(|it| is_new(it.origin));
    news.any(|it| it.turn.is_some_and(|turn| fold.awaits_usage(turn)))
}

pub(super) fn entry_of(origin: Origin) -> EntryId {
    match origin {
        Origin::Stream(millis, counter) => EntryId::new(millis, counter),
        Origin::Detailed { era, id: (millis, counter), .. } => EntryId { era, millis, counter },
        _ => EntryId::START,
    }
}

pub(super) fn imported(origin: Origin) -> Option<u64> {
    if let Origin::Detailed { imported, .. } = origin { imported } else { None }
}
