//! Where logs are kept: Redis Streams, or this process's memory.

mod bearings;
mod digest;
mod forms;
mod memory;
mod numbers;
mod page;
mod pager;
mod progress;
mod redis;
mod signals;
mod splice;
mod verbatim;

use std::{fmt, str::FromStr, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use foldgate_projection::{self as projection, Origin, driver::Seam};
use futures_util::stream::BoxStream;
use serde::{Deserialize, Serialize};

pub use self::{
    bearings::{Archived, Bearings},
    digest::{Digest, Digester},
    forms::FromFields,
    memory::MemoryLog,
    numbers::Numbers,
    page::{Page, PageSize},
    pager::Pager,
    progress::Progress,
    redis::{Listed, RedisLog},
    signals::{Coverage, Signal, Signals},
    splice::Splice,
    verbatim::Verbatim,
};
use crate::{
    clock::unix_millis,
    offload::{LARGE, offload_if},
    session_id::SessionId,
};

/// A store of append-only logs, one for each session.
#[async_trait]
pub trait Log: Send + Sync {
    /// Up to `count` entries of those that have not been archived, starting at `from` inclusive. A
    /// bulk read may stop sooner for their size, but not before the second.
    async fn read_live(
        &self,
        session: &SessionId,
        from: EntryId,
        count: usize,
        access: Access,
    ) -> Result<Page>;

    /// The same for the whole log, from its start or from an entry that an earlier read gave. A page
    /// of the archive may have any length.
    async fn read(
        &self,
        session: &SessionId,
        from: EntryId,
        count: usize,
        access: Access,
        _: &mut Bearings,
    ) -> Result<Page> {
        self.read_live(session, from, count, access).await
    }

    /// A number that changes whenever the session's archive does, and is cheap to ask for.
    async fn archive_version(&self, _: &SessionId) -> Result<u64> {
        Ok(0)
    }

    /// A way to read many logs in one round trip, if the store gains from that.
    fn batcher(&self) -> Option<Box<dyn Batcher>>;

    /// How many live entries the log holds.
    async fn length(&self, session: &SessionId) -> Result<u64>;

    /// What has become of the start of the live entries. Unless the first and last are known to be
    /// small, it is a bulk read.
    async fn head(&self, session: &SessionId, access: Access) -> Result<Head>;

    /// Appends all of `events` or none, and gives the id of the last.
    async fn append(&self, session: &SessionId, events: &[NewEvent]) -> Result<EntryId>;

    /// Removes the log and its checkpoint for good.
    async fn erase(&self, session: &SessionId) -> Result<()>;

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

/// Gives `take` each of a page's entries, to add to `sum`.
async fn sum_up<T: Send + 'static>(
    entries: Vec<Entry>,
    mut sum: T,
    take: fn(&mut T, Entry),
) -> Result<T> {
    if entries.last().is_some_and(|last| last.id == EntryId::START) {
        return Err(Error::NotAStream);
    }
    let is_large = entries.iter().map(Entry::bytes).sum::<usize>() > LARGE;
    let add = move || {
        entries.into_iter().for_each(|entry| take(&mut sum, entry));
        sum
    };
    Ok(offload_if(is_large, add).await)
}

/// What a read is for. Each has a connection of its own, so that none queues behind another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// The tail of a quiet log. The next change after this read is signalled.
    Watch,
    /// The tail of a busy log, which will be read again shortly anyway, and other short commands.
    Poll,
    /// A long read.
    Bulk,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct EntryId {
    /// How many seams come before it. Ids may begin again after one, and this keeps them in order.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub era: u32,
    pub millis: u64,
    pub counter: u64,
}

fn is_zero(era: &u32) -> bool {
    *era == 0
}

impl EntryId {
    /// Below every real id. An entry that has it stands for a key that holds no stream.
    pub const START: Self = Self::new(0, 0);

    pub const fn new(millis: u64, counter: u64) -> Self {
        Self { era: 0, millis, counter }
    }

    /// As its stream has it.
    pub fn without_era(self) -> Self {
        Self { era: 0, ..self }
    }

    /// When the entry was logged, in Unix milliseconds, unless the id is a producer's own number.
    pub fn time(self) -> Option<u64> {
        const YEAR_2001: u64 = 1_000_000_000_000;
        const CLOCK_SKEW: u64 = 60_000;
        Some(self.millis).filter(|millis| (YEAR_2001..unix_millis() + CLOCK_SKEW).contains(millis))
    }

    pub fn successor(self) -> Self {
        match self.counter.checked_add(1) {
            Some(counter) => Self { counter, ..self },
            None => self.millis.checked_add(1).map_or(self, |millis| Self {
                millis,
                counter: 0,
                ..self
            }),
        }
    }
}

impl fmt::Display for EntryId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.millis, self.counter)
    }
}

impl FromStr for EntryId {
    type Err = &'static str;

    fn from_str(id: &str) -> std::result::Result<Self, Self::Err> {
        let parse = |(millis, counter): (&str, &str)| {
            Some(Self::new(millis.parse().ok()?, counter.parse().ok()?))
        };
        id.split_once('-').and_then(parse).ok_or("an entry's id is two numbers with a dash between")
    }
}

/// Its fields are slices of the reply that it came in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    pub id: EntryId,
    pub event: Option<Bytes>,
    pub seq: Option<Bytes>,
    pub writer: Option<Bytes>,
    pub index: Option<Bytes>,
    pub seam: Option<Seam>,
}

impl Entry {
    pub fn bytes(&self) -> usize {
        self.event.as_ref().map_or(0, Bytes::len)
    }

    pub fn for_fold(&self) -> projection::Entry<'_> {
        let origin = match self.id {
            EntryId::START => Origin::Key,
            EntryId { millis, counter, .. } => Origin::Stream(millis, counter),
        };
        let mut entry = projection::Entry::new(origin, self.event.as_deref());
        (entry.seq, entry.writer, entry.index) =
            (self.seq.as_deref(), self.writer.as_deref(), self.index.as_deref());
        entry.seam = self.seam;
        entry
    }
}

#[derive(Clone, Debug)]
pub struct NewEvent {
    pub event: Vec<u8>,
    /// Its `seq`, or with a writer, its `index`.
    pub number: Option<u64>,
    pub writer: Option<Arc<str>>,
}

/// A log that does not exist has the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Head {
    pub first: Option<EntryId>,
    /// How many entries were ever added and are gone.
    pub removed: u64,
}

#[derive(Debug, Serialize)]
pub struct Listing {
    pub sessions: Vec<SessionId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("Redis is unreachable")]
    Unreachable,
    #[error("Redis refused: {0}")]
    Refused(String),
    #[error("the session's key holds something other than a stream")]
    NotAStream,
    #[error("the in-memory logs are full; raise `max-memory-log-size`, or use Redis")]
    Full,
    #[error("`page` is not a token that this route gave out")]
    BadPage,
    #[error("the log keeps changing while it is read")]
    Changing,
    /// The cause is logged. It names the store, which is no business of a client's.
    #[error("the archive's store is unreachable, or refuses requests")]
    ArchiveAway,
    #[error("the archive cannot be read: {0}")]
    ArchiveDamaged(String),
    #[error("the session has had an archive, which takes the setting `archive-url` to reach")]
    NeedsArchive,
}
