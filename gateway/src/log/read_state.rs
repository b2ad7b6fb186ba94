//! What one reader has learnt of where its log's entries are.

use std::{any::Any, sync::Arc};

use super::{Access, EntryId, ErasureState, Head, Lines, RawEntry, Result, Streams};
use crate::session_id::SessionId;

/// Each read brings it up to date, so that the next need not ask the archive's store again. It is
/// only good for one session.
#[derive(Clone, Default)]
pub struct ReadState {
    /// `None` if no part of the log is in an archive.
    pub archived: Option<Archived>,
    /// What [`Log::archive_version`](super::Log::archive_version) was.
    pub version: u64,
    /// The last entry that was read from the archive, with which the next read will begin.
    pub last_read: Option<Box<RawEntry>>,
    /// What follows that entry in its segment.
    pub unread: Lines,
    /// A read that needs a large segment gives [`Error::Deferred`](super::Error::Deferred), so that
    /// its reader can first wait for a turn.
    pub defers_large_reads: bool,
    pub erased: ErasureState,
    /// When the archive was last purged. A stream that goes on from where it was read does not show that.
    pub archive_purged_at: Option<u64>,
    /// The rest, which only the log itself understands.
    pub notes: Option<Arc<dyn Any + Send + Sync>>,
}

impl ReadState {
    /// [`Streams::head`] for the whole log, archive included.
    pub async fn head(
        &self,
        log: &dyn Streams,
        session: &SessionId,
        access: Access,
    ) -> Result<Head> {
        match self.archived {
            Some(archived) => Ok(archived.head),
            None => Ok(self.erased.head(log.head(session, access).await?)),
        }
    }

    pub fn purged_at(&self) -> Option<u64> {
        self.archive_purged_at.max(self.erased.edition().purged_at)
    }

    pub fn is_archived(&self, id: EntryId) -> bool {
        self.archived.is_some_and(|archived| id <= archived.last)
    }

    /// The archive's last entry, if a seam lies between that and this one.
    pub fn seam_before(&self, id: EntryId) -> Option<EntryId> {
        self.archived.map(|archived| archived.last).filter(|last| last.era < id.era)
    }
}

/// The part of a log that is in an archive, and so can no longer change.
#[derive(Clone, Copy)]
pub struct Archived {
    pub head: Head,
    pub last: EntryId,
}
