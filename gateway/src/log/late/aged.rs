//! Erases a log for its age. Nobody has asked for that, so whatever is written meanwhile must stop it.

use std::collections::VecDeque;

use futures_util::future::BoxFuture;

use crate::{
    log::{Entry, EntryId, Erasure, ErasureUpdate, Error, Removal, Result, Streams, read_to_end},
    session_id::SessionId,
};

/// How much of a stream's end is compared as it is removed. Another stream may have the same ids.
const END_ENTRIES: usize = 64;
const END_BYTES: usize = 256 << 10;

/// Reads the whole log, and fails unless it is the one that is to go.
pub type AgeCheck<'a> = BoxFuture<'a, Result<()>>;

/// [`erase_live`](super::erase_live), if `check` passes and the log does not change from before that until
/// it is gone. Otherwise it does nothing, and fails as [`Error::Changing`].
pub async fn erase_live_if(
    log: &dyn Streams,
    session: &SessionId,
    erasure: Erasure,
    permit: Option<String>,
    check: AgeCheck<'_>,
) -> Result<Erasure> {
    let (doubts, old) = (log.signals().doubts(), log.erasure(session).await?);
    let tally = Tally { new: erasure, end: VecDeque::new(), end_bytes: 0 };
    let Tally { mut new, end, .. } =
        read_to_end(log, session, EntryId::START, tally, Tally::add).await?;
    check.await?;
    new.follow_for_age(old.as_ref());
    let removal = Removal::Unchanged { end: end.into(), permit };
    let update = ErasureUpdate { old: old.as_ref(), new: &new, seen: None, removal };
    // After a doubt, Redis may have gone back to what was read, while the archive has more.
    if log.signals().doubts() != doubts || !log.amend(session, update).await? {
        return Err(Error::Changing);
    }
    log.cleaner().send(session);
    Ok(new)
}

struct Tally {
    new: Erasure,
    end: VecDeque<Entry>,
    end_bytes: usize,
}

impl Tally {
    fn add(&mut self, entry: Entry) {
        self.new.add(&entry, self.end.is_empty(), None);
        self.end_bytes += entry.bytes();
        while (self.end.len() >= END_ENTRIES || self.end_bytes > END_BYTES)
            && let Some(oldest) = self.end.pop_front()
        {
            self.end_bytes -= oldest.bytes();
        }
        self.end.push_back(entry);
    }
}
