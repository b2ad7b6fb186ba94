//! Where logs are kept: Redis Streams, or this process's memory.

mod bearings;
mod digest;
mod entry;
mod erasure;
mod error;
mod forms;
mod keyed_claim;
mod late;
mod lines;
mod memory;
mod numbers;
mod page;
mod pager;
mod progress;
mod redis;
mod run_event;
mod signals;
mod splice;
mod streams;
mod verbatim;

use async_trait::async_trait;
use futures_util::{future::try_join_all, stream::BoxStream};
use serde::Serialize;

pub use self::{
    bearings::{Archived, Bearings},
    digest::{Digest, Digester},
    entry::{Entry, EntryId, NewEvent, as_time},
    erasure::{Amendment, Erasure, Mark, Removal},
    error::{Error, Result, unless_it_panics},
    forms::FromFields,
    keyed_claim::KeyedClaim,
    late::{Sifting, erase_live, remove_late, start_cleaner},
    lines::Lines,
    memory::MemoryLog,
    numbers::Numbers,
    page::{Access, Head, Page, PageSize},
    pager::Pager,
    progress::Progress,
    redis::{Listed, RedisLog, Trim},
    run_event::RunEvent,
    signals::{Coverage, Signal, Signals},
    splice::Splice,
    streams::{Reminders, Streams, read_to_end},
    verbatim::Verbatim,
};
use crate::session_id::SessionId;

/// A store of append-only logs, one for each session.
#[async_trait]
pub trait Log: Streams {
    /// [`Streams::read_live`] for the whole log, from its start or from an entry that an earlier read gave. A page
    /// of the archive may have any length. Late entries are left out.
    async fn read(
        &self,
        session: &SessionId,
        from: EntryId,
        count: usize,
        access: Access,
        bearings: &mut Bearings,
    ) -> Result<Page>;

    /// A number that changes whenever the session's archive does, and is cheap to ask for.
    async fn archive_version(&self, _: &SessionId) -> Result<u64> {
        Ok(0)
    }

    /// A way to read many logs in one round trip, if the store gains from that.
    fn batcher(&self) -> Option<Box<dyn Batcher>>;

    /// How many live entries the log holds.
    async fn length(&self, session: &SessionId) -> Result<u64>;

    /// [`Streams::head`] for the whole log, archive included.
    async fn whole_head(
        &self,
        session: &SessionId,
        access: Access,
        bearings: &Bearings,
    ) -> Result<Head> {
        match bearings.archived {
            Some(archived) => Ok(archived.head),
            None => Ok(bearings.sifting.head(self.head(session, access).await?)),
        }
    }

    /// Appends all of `events` or none, and gives the id of the last.
    async fn append(&self, session: &SessionId, events: &[NewEvent]) -> Result<EntryId>;

    /// Removes the log and its checkpoint for good.
    async fn erase(&self, session: &SessionId) -> Result<()>;

    /// Fails while this replica is known to be set up with the wrong store.
    fn check_usable(&self) -> Result<()> {
        Ok(())
    }

    /// One page of a scan of the sessions, which may be empty before the scan is over.
    async fn sessions(&self, page: Option<&str>) -> Result<Listing>;

    async fn load_checkpoint(&self, session: &SessionId) -> Result<Option<Vec<u8>>>;

    async fn save_checkpoint(&self, session: &SessionId, checkpoint: &[u8]) -> Result<()>;

    async fn drop_checkpoint(&self, session: &SessionId) -> Result<()>;

    /// For the logs that have been read with [`Access::Watch`].
    fn signals(&self) -> &Signals;

    /// For every log, read or not. The first is a doubt, which says that they have begun.
    fn all_signals(&self) -> BoxStream<'static, Signal>;
}

/// Reads the ends of busy logs together. It is a short cut for when all is well: a log that it
/// gives no page for is read again with [`Log::read`], which says what is wrong.
#[async_trait]
pub trait Batcher: Send {
    /// For each tail, what [`Log::read_live`] would give, or else the access to read it again with.
    async fn read(&mut self, tails: &[Tail]) -> Vec<BatchedPage>;
}

pub type BatchedPage = std::result::Result<Page, Access>;

/// The arguments of one read in a batch.
pub struct Tail {
    pub session: SessionId,
    pub from: EntryId,
    pub count: usize,
}

#[derive(Debug, Serialize)]
pub struct Listing {
    pub sessions: Vec<SessionId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

impl Listing {
    /// Leaves out the sessions that were erased, and have had only late entries since.
    pub async fn without_erased(self, log: &dyn Log) -> Result<Self> {
        let check = async |session: SessionId| {
            if log.erasure(&session).await?.is_none_or(|erasure| erasure.is_reopened()) {
                return Ok(Some(session));
            }
            let mut bearings = Bearings::default();
            let page = log.read(&session, EntryId::START, 1, Access::Bulk, &mut bearings).await?;
            Ok::<_, Error>(page.entries.first().map(|_| session))
        };
        let sessions = try_join_all(self.sessions.into_iter().map(check)).await?;
        Ok(Self { sessions: sessions.into_iter().flatten().collect(), ..self })
    }
}
