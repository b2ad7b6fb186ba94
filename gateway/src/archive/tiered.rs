//! The archive as a [`Log`].

use async_trait::async_trait;
use futures_util::stream::{self, BoxStream};

use super::Archive;
use crate::{
    log::{
        AgeCheck, EntryId, Error, Found, Log, Page, PageRequest, Purging, RawEntry, ReadState,
        Result, Signal, Streams, Tier,
    },
    session_id::SessionId,
};

#[async_trait]
impl Log for Archive {
    fn streams(&self) -> &dyn Streams {
        &*self.redis
    }

    async fn read(&self, request: PageRequest<'_>, state: &mut ReadState) -> Result<Page> {
        match self.read_as(request, state).await {
            Err(Error::NotAStream) if state.notes.is_some() && state.archived.is_none() => {
                self.redis.read_live(request).await
            }
            page => page,
        }
    }

    async fn read_raw(
        &self,
        request: PageRequest<'_>,
        state: &mut ReadState,
    ) -> Result<Page<RawEntry>> {
        self.read_as(request, state).await
    }

    async fn eras_with(&self, session: &SessionId, id: EntryId) -> Result<Vec<u32>> {
        self.find_eras(session, id).await
    }

    async fn newest_checkpoint(
        &self,
        session: &SessionId,
        state: &mut ReadState,
    ) -> Result<Option<(Vec<u8>, Tier)>> {
        self.find_checkpoint(session, state).await
    }

    async fn drop_checkpoints(&self, session: &SessionId) -> Result<()> {
        self.drop_both_checkpoints(session).await
    }

    async fn erase(&self, session: &SessionId) -> Result<()> {
        self.erase_everywhere(session).await
    }

    async fn erase_if(&self, session: &SessionId, check: AgeCheck<'_>) -> Result<()> {
        self.erase_everywhere_if(session, check).await
    }

    async fn find(&self, prefix: &SessionId) -> Result<Found<'_>> {
        self.find_everywhere(prefix).await
    }

    async fn purge(&self, session: &SessionId, purging: Purging) -> Result<()> {
        self.purge_everywhere(session, purging).await
    }

    fn all_signals(&self) -> BoxStream<'static, Signal> {
        let moves = self.redis.clone().moves(self.ownership.check_every);
        Box::pin(stream::select(self.redis.all_signals(), moves))
    }

    async fn archive_version(&self, session: &SessionId) -> Result<u64> {
        Ok(self.redis.listed(session).await?.version)
    }

    async fn archived_at(&self, session: &SessionId, state: &ReadState) -> Result<Option<u64>> {
        self.last_segment_time(session, state).await
    }

    async fn finish_erasure(&self, session: &SessionId) -> Result<()> {
        self.tidy(session).await
    }

    fn check_usable(&self) -> Result<()> {
        self.ownership.check_not_refused()
    }
}
