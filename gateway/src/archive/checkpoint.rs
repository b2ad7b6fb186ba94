//! The checkpoint of a log that rests in the archive, which is kept beside its segments.
//!
//! It is a cache like the one in Redis, and is checked against the log in the same way. Its name has
//! the log's edition. So it outlasts moves, and the tidying after an erasure or a purge deletes it.

use super::{Archive, store::names};
use crate::{
    log::{Edition, Entry, EntryId, Erasure, Error, PageRequest, ReadState, Result, Streams, Tier},
    session_id::SessionId,
};

/// A read from here gives no entry, and needs no segment.
const PAST_THE_END: EntryId = EntryId { era: u32::MAX, ..EntryId::LAST };

impl Archive {
    /// [`Log::newest_checkpoint`](crate::log::Log::newest_checkpoint). One in Redis is the newer, since a
    /// move of the whole log drops it.
    pub(super) async fn find_checkpoint(
        &self,
        session: &SessionId,
        state: &mut ReadState,
    ) -> Result<Option<(Vec<u8>, Tier)>> {
        let (live, listed) =
            tokio::join!(self.redis.load_checkpoint(session), self.redis.listed(session));
        if matches!(live, Ok(Some(_)) | Err(Error::Unreachable)) || listed?.version == 0 {
            return Ok(live?.map(|checkpoint| (checkpoint, Tier::Live)));
        }
        let (edition, folder) = (self.edition(session).await?, self.folder(session));
        // The load needs the manifest too, and so waits for the store once.
        let layout = self.read_as::<Entry>(PageRequest::bulk(session, PAST_THE_END, 1), state);
        let stored = async { Ok(folder.checkpoint(edition).await.unwrap_or_default()) };
        let (stored, _) = tokio::try_join!(stored, layout)?;
        Ok(stored.map(|checkpoint| (checkpoint.into(), Tier::Archived)))
    }

    /// Stores the checkpoint of a reader that has read this edition of the log, up to the archive's end.
    pub async fn save_checkpoint(
        &self,
        session: &SessionId,
        edition: Edition,
        checkpoint: Vec<u8>,
    ) -> Result<()> {
        self.ownership.check_owned(false).await?;
        if self.edition(session).await? != edition {
            return Err(Error::Changing);
        }
        let saved = self.folder(session).set_checkpoint(edition, checkpoint.into()).await;
        // The session may have been erased or purged while this was on its way.
        if self.tidy(session).await.is_err() || saved.is_err() {
            self.redis.cleaner().send(session);
        }
        saved
    }

    /// [`Log::drop_checkpoints`](crate::log::Log::drop_checkpoints).
    pub(super) async fn drop_both_checkpoints(&self, session: &SessionId) -> Result<()> {
        self.redis.drop_checkpoint(session).await?;
        self.ownership.check_owned(false).await?;
        self.folder(session).delete(&names::checkpoint(self.edition(session).await?)).await
    }

    /// For a checkpoint that a listing shows, with segments beside it or not. One from before an erasure
    /// or a purge is left to the cleaner, since its writer may have stopped just after it landed.
    pub(super) async fn clean_if_outdated(
        &self,
        session: &SessionId,
        of: Edition,
        has_segments: bool,
    ) -> Result<()> {
        match self.edition(session).await {
            Ok(edition) if of < edition || !has_segments => self.redis.cleaner().send(session),
            Err(error @ Error::Unreachable) => return Err(error),
            _ => {}
        }
        Ok(())
    }

    async fn edition(&self, session: &SessionId) -> Result<Edition> {
        Ok(Erasure::edition_of(self.redis.erasure(session).await?.as_ref()))
    }
}
