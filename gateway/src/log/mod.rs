//! Where logs are kept: Redis Streams, or this process's memory.

mod begin;
mod changed_ids;
mod checksum;
mod cleaner;
mod digest;
mod entry;
mod erasure;
mod error;
mod export;
mod forms;
mod found;
mod keyed_claim;
mod late;
mod lines;
mod mark;
mod memory;
mod numbers;
mod page;
mod progress;
mod purge;
mod purging;
mod raw_entry;
mod read_state;
mod redis;
mod renumberer;
mod run_event;
mod signals;
mod streams;

use async_trait::async_trait;
use futures_util::{future::try_join_all, stream::BoxStream};

pub use self::{
    begin::{begin, exists},
    changed_ids::{ChangeCursor, ChangedIds},
    checksum::Checksum,
    cleaner::start_cleaner,
    digest::{Digest, Digester},
    entry::{Entry, EntryId, NewEvent, as_time},
    erasure::{Edition, Erasure, ErasureUpdate, Removal, Replacement},
    error::{Error, Result, unless_it_panics},
    export::{Export, ExportPage, MOST_LINES},
    forms::FromFields,
    found::Found,
    keyed_claim::KeyedClaim,
    late::{AgeCheck, ErasureState, erase_live, erase_live_if, remove_late},
    lines::Lines,
    mark::Mark,
    memory::MemoryLog,
    numbers::Numbers,
    page::{Access, Head, Page, PageRequest, PageSize, Pager},
    progress::Progress,
    purge::{Purge, PurgedWriter},
    purging::Purging,
    raw_entry::RawEntry,
    read_state::{Archived, ReadState},
    redis::{Listed, RedisLog, Traces, Trim},
    renumberer::Renumberer,
    run_event::RunEvent,
    signals::{Coverage, Signal, Signals},
    streams::{BatchedPage, Batcher, CleanerHandle, Listing, Streams, Tail, Vacancy, read_to_end},
};
use crate::session_id::SessionId;

/// Where a checkpoint was kept.
#[derive(Clone, Copy, PartialEq)]
pub enum Tier {
    Live,
    Archived,
}

/// Each session's whole log: what its stream has, and what the archive has, if there is one.
#[async_trait]
pub trait Log: Send + Sync {
    fn streams(&self) -> &dyn Streams;

    /// [`Streams::read_live`] for the whole log, from its start or from an entry that an earlier read gave. A page
    /// of the archive may have any length. Late entries are left out.
    async fn read(&self, request: PageRequest<'_>, state: &mut ReadState) -> Result<Page>;

    /// The same with every field that is kept.
    async fn read_raw(
        &self,
        request: PageRequest<'_>,
        state: &mut ReadState,
    ) -> Result<Page<RawEntry>>;

    /// The eras in which the log may have an entry with this id.
    async fn eras_with(&self, _: &SessionId, _: EntryId) -> Result<Vec<u32>> {
        Ok(vec![0])
    }

    /// The session's newest checkpoint, wherever it is kept. What is learnt of the log on the way goes
    /// into `state`, for the reader that follows.
    async fn newest_checkpoint(
        &self,
        session: &SessionId,
        _state: &mut ReadState,
    ) -> Result<Option<(Vec<u8>, Tier)>> {
        Ok(self.streams().load_checkpoint(session).await?.map(|it| (it, Tier::Live)))
    }

    async fn drop_checkpoints(&self, session: &SessionId) -> Result<()> {
        self.streams().drop_checkpoint(session).await
    }

    /// Removes the log and its checkpoint for good.
    async fn erase(&self, session: &SessionId) -> Result<()>;

    /// The same for a log's age, if `check` passes. [`Error::Changing`] if anything is written meanwhile.
    async fn erase_if(&self, session: &SessionId, check: AgeCheck<'_>) -> Result<()>;

    /// Every session whose id begins so, and that has yet to be erased.
    async fn find(&self, prefix: &SessionId) -> Result<Found<'_>>;

    /// [`Log::erase`] for one of those. It leaves to [`Found::confirmation`] what can be done once for all.
    async fn erase_found(&self, session: &SessionId) -> Result<()> {
        self.erase(session).await
    }

    /// Commits a purge, and removes the checkpoint. [`Error::Changing`] if something came between.
    async fn purge(&self, session: &SessionId, purging: Purging) -> Result<()>;

    /// For every log, read or not. The first is a doubt, which says that they have begun.
    fn all_signals(&self) -> BoxStream<'static, Signal>;

    /// A number that changes whenever the session's archive does, and is cheap to ask for.
    async fn archive_version(&self, _: &SessionId) -> Result<u64> {
        Ok(0)
    }

    /// A time by which the store had the archive that this reader knows, in Unix milliseconds.
    async fn archived_at(&self, _: &SessionId, _: &ReadState) -> Result<Option<u64>> {
        Ok(None)
    }

    /// Brings the archive and the record of an erasure or a purge into line, where either has missed it.
    async fn finish_erasure(&self, _: &SessionId) -> Result<()> {
        Ok(())
    }

    /// Fails while this replica is known to be set up with the wrong store.
    fn check_usable(&self) -> Result<()> {
        Ok(())
    }
}

impl Listing {
    /// Leaves out the sessions that were erased, and have had only late entries since.
    pub async fn without_erased(self, log: &dyn Log) -> Result<Self> {
        let check = async |session: SessionId| {
            if log.streams().erasure(&session).await?.is_none_or(|erasure| erasure.is_reopened()) {
                return Ok(Some(session));
            }
            let first = PageRequest::bulk(&session, EntryId::START, 1);
            let page = log.read(first, &mut ReadState::default()).await?;
            Ok::<_, Error>(page.entries.first().map(|_| session))
        };
        let sessions = try_join_all(self.sessions.into_iter().map(check)).await?;
        Ok(Self { sessions: sessions.into_iter().flatten().collect(), ..self })
    }
}
