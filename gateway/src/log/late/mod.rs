//! Erasing a log whose writers may go on.
//!
//! An erasure leaves a record. A reader's `sieve` goes by that record to hide the entries that come
//! late, and the `cleaner` removes them.

mod cleaner;
mod sieve;

pub use self::{
    cleaner::{remove_late, start_cleaner},
    sieve::Sifting,
};
use super::{Amendment, EntryId, Erasure, Error, Removal, Result, Streams, read_to_end};
use crate::session_id::SessionId;

/// Each try takes in the writers that began during the one before.
const TRIES: usize = 16;

/// Replaces the log's live entries with a record. `erasure` has what is known of its archived ones.
pub async fn erase_live(
    log: &dyn Streams,
    session: &SessionId,
    erasure: Erasure,
) -> Result<Erasure> {
    let mut read = (erasure, None::<EntryId>, None);
    for _ in 0..TRIES {
        let (old, from) = (log.erasure(session).await?, read.1.map(EntryId::successor));
        read.2 = old.clone();
        read =
            read_to_end(log, session, from.unwrap_or_default(), read, |(new, last, old), entry| {
                new.add(&entry, last.replace(entry.id).is_none(), old.as_mut());
            })
            .await?;
        let (new, last, _) = &mut read;
        new.follow(old.as_ref());
        let removal = Removal::Stream { last: *last, takes_unnamed: true };
        if log.amend(session, Amendment { old: old.as_ref(), new, seen: None, removal }).await? {
            log.reminders().send(session);
            return Ok(read.0);
        }
    }
    Err(Error::Changing)
}
