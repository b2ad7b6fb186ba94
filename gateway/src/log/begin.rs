//! Begins a session's log, unless it has one.

use super::{
    Access, Entry, EntryId, Error, Log, NewEvent, PageRequest, ReadState, Result, Vacancy,
    read_to_end,
};
use crate::session_id::SessionId;

/// A writer of an erased log may still be adding late entries, and each of them costs a try.
const TRIES: usize = 16;

/// Whether the session shows anything, if only the notice that all of its entries were trimmed.
pub async fn exists(log: &dyn Log, session: &SessionId) -> Result<bool> {
    let mut state = ReadState::default();
    let page = log.read(PageRequest::bulk(session, EntryId::START, 1), &mut state).await?;
    Ok(!page.entries.is_empty()
        || state.head(log.streams(), session, Access::Bulk).await?.removed > 0)
}

/// Writes all of `events` or none. `false` if the session exists.
pub async fn begin(log: &dyn Log, session: &SessionId, events: &[NewEvent]) -> Result<bool> {
    let streams = log.streams();
    for _ in 0..TRIES {
        // Before the look that finds nothing, so that whatever that look missed stops the write.
        let erasure = streams.erasure(session).await?;
        let last = match erasure {
            Some(_) => {
                let keep = |last: &mut Option<_>, entry: Entry| *last = Some(entry.id);
                read_to_end(streams, session, EntryId::START, None, keep).await?
            }
            None => None,
        };
        if exists(log, session).await? {
            return Ok(false);
        } else if streams.append_if_vacant(session, &Vacancy { erasure, last }, events).await? {
            return Ok(true);
        }
    }
    Err(Error::Changing)
}
