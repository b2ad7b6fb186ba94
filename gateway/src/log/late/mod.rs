//! Erasing a log whose writers may go on.
//!
//! An erasure leaves a record. A reader's `filter` goes by that record to hide the entries that come
//! late, and `log/cleaner.rs` removes them.

mod aged;
mod filter;

use self::filter::LateFilter;
pub use self::{
    aged::{AgeCheck, erase_live_if},
    filter::ErasureState,
};
use super::{Entry, EntryId, Erasure, ErasureUpdate, Error, Removal, Result, Streams, read_to_end};
use crate::session_id::SessionId;

/// Each try takes in the writers that began during the one before.
const TRIES: usize = 16;

/// Replaces the log's live entries with a record. `erasure` has what is known of its archived ones.
pub async fn erase_live(
    log: &dyn Streams,
    session: &SessionId,
    erasure: Erasure,
) -> Result<Erasure> {
    let mut tally = Tally { new: erasure, old: None, last: None };
    for _ in 0..TRIES {
        let (old, from) = (log.erasure(session).await?, tally.last.map(EntryId::successor));
        tally.old = old.clone();
        tally = read_to_end(log, session, from.unwrap_or_default(), tally, Tally::add).await?;
        tally.new.follow(old.as_ref());
        let removal = Removal::Stream { last: tally.last, takes_unnamed: true };
        let update = ErasureUpdate { old: old.as_ref(), new: &tally.new, seen: None, removal };
        if log.amend(session, update).await? {
            log.cleaner().send(session);
            return Ok(tally.new);
        }
    }
    Err(Error::Changing)
}

/// Gives the session's record, with no late entry left. Entries that wait go too if `may_go` says so
/// of the last one, and else this fails as [`Error::Changing`].
pub async fn remove_late(
    log: &dyn Streams,
    session: &SessionId,
    may_go: impl FnOnce(EntryId) -> bool,
) -> Result<Option<Erasure>> {
    let Some(stored) = log.erasure(session).await? else { return Ok(None) };
    let filter = LateFilter::of(log, session, stored).await?;
    if filter.is_clean() {
        return Ok(Some(filter.stored));
    } else if !filter.last_waiting().is_none_or(may_go) {
        return Err(Error::Changing);
    }
    filter.remove(log, session).await?.ok_or(Error::Changing).map(Some)
}

/// The record that is being made of the entries so far.
struct Tally {
    new: Erasure,
    /// That of an earlier erasure, which tells its late entries from this log's own.
    old: Option<Erasure>,
    last: Option<EntryId>,
}

impl Tally {
    fn add(&mut self, entry: Entry) {
        let is_first = self.last.replace(entry.id).is_none();
        self.new.add(&entry, is_first, self.old.as_mut());
    }
}
