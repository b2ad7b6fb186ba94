//! The archive as a [`Log`]. All but reading and erasing is Redis's business alone.

use async_trait::async_trait;
use futures_util::stream::{self, BoxStream};

use super::Archive;
use crate::{
    log::{
        Access, Amendment, Batcher, Bearings, EntryId, Erasure, Error, Head, Listing, Log,
        NewEvent, Page, Reminders, Result, Signal, Signals, Streams,
    },
    session_id::SessionId,
};

#[async_trait]
impl Streams for Archive {
    async fn read_live(
        &self,
        session: &SessionId,
        from: EntryId,
        count: usize,
        access: Access,
    ) -> Result<Page> {
        self.redis.read_live(session, from, count, access).await
    }

    async fn head(&self, session: &SessionId, access: Access) -> Result<Head> {
        self.redis.head(session, access).await
    }

    async fn erasure(&self, session: &SessionId) -> Result<Option<Erasure>> {
        self.redis.erasure(session).await
    }

    async fn amend(&self, session: &SessionId, amendment: Amendment<'_>) -> Result<bool> {
        self.redis.amend(session, amendment).await
    }

    async fn finish_erasure(&self, session: &SessionId) -> Result<()> {
        self.tidy(session).await
    }

    fn reminders(&self) -> &Reminders {
        self.redis.reminders()
    }
}

#[async_trait]
impl Log for Archive {
    async fn read(
        &self,
        session: &SessionId,
        from: EntryId,
        count: usize,
        access: Access,
        bearings: &mut Bearings,
    ) -> Result<Page> {
        match self.read_as(session, from, count, access, bearings).await {
            Err(Error::NotAStream) if bearings.notes.is_some() && bearings.archived.is_none() => {
                self.read_live(session, from, count, access).await
            }
            page => page,
        }
    }

    async fn archive_version(&self, session: &SessionId) -> Result<u64> {
        Ok(self.redis.listed(session).await?.version)
    }

    async fn erase(&self, session: &SessionId) -> Result<()> {
        self.erase_everywhere(session).await
    }

    fn check_usable(&self) -> Result<()> {
        self.ownership.check_not_refused()
    }

    fn batcher(&self) -> Option<Box<dyn Batcher>> {
        self.redis.batcher()
    }

    async fn length(&self, session: &SessionId) -> Result<u64> {
        self.redis.length(session).await
    }

    async fn append(&self, session: &SessionId, events: &[NewEvent]) -> Result<EntryId> {
        self.redis.append(session, events).await
    }

    async fn sessions(&self, page: Option<&str>) -> Result<Listing> {
        self.redis.sessions(page).await
    }

    async fn load_checkpoint(&self, session: &SessionId) -> Result<Option<Vec<u8>>> {
        self.redis.load_checkpoint(session).await
    }

    async fn save_checkpoint(&self, session: &SessionId, checkpoint: &[u8]) -> Result<()> {
        self.redis.save_checkpoint(session, checkpoint).await
    }

    async fn drop_checkpoint(&self, session: &SessionId) -> Result<()> {
        self.redis.drop_checkpoint(session).await
    }

    fn signals(&self) -> &Signals {
        self.redis.signals()
    }

    fn all_signals(&self) -> BoxStream<'static, Signal> {
        let moves = self.redis.clone().moves(self.ownership.check_every);
        Box::pin(stream::select(self.redis.all_signals(), moves))
    }
}
