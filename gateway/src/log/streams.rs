//! What Redis or memory holds of each log: its live entries, its checkpoint, and the record of its last erasure.

use std::sync::OnceLock;

use async_trait::async_trait;
use foldgate_projection::Registry;
use serde::Serialize;
use tokio::sync::mpsc::UnboundedSender;

use super::{
    Access, Entry, EntryId, Erasure, ErasureUpdate, Error, Head, NewEvent, Page, PageRequest,
    PageSize, Replacement, Result, Signals,
};
use crate::{
    offload::{LARGE, offload_if},
    session_id::SessionId,
};

#[async_trait]
pub trait Streams: Send + Sync {
    /// A page of the entries that have not been archived. A bulk read may stop short for their size,
    /// but not before the second. They are as they are stored, so some may have come too late for a
    /// session that was erased.
    async fn read_live(&self, request: PageRequest<'_>) -> Result<Page>;

    /// The first of them that has this id or a later one.
    async fn entry_from(&self, session: &SessionId, from: EntryId) -> Result<Option<Entry>> {
        Ok(self.read_live(PageRequest::bulk(session, from, 1)).await?.entries.into_iter().next())
    }

    /// A way to read many logs in one round trip, if the store gains from that.
    fn batcher(&self) -> Option<Box<dyn Batcher>> {
        None
    }

    async fn length(&self, session: &SessionId) -> Result<u64>;

    /// What has become of the start of the live entries. Unless the first and last are known to be
    /// small, it is a bulk read.
    async fn head(&self, session: &SessionId, access: Access) -> Result<Head>;

    /// The record of the session's last erasure.
    async fn erasure(&self, session: &SessionId) -> Result<Option<Erasure>>;

    /// Changes that record and removes live entries. `false` if something came between.
    async fn amend(&self, session: &SessionId, update: ErasureUpdate<'_>) -> Result<bool>;

    /// Changes that record and replaces live entries. `false` if something came between.
    async fn replace(&self, session: &SessionId, replacement: Replacement<'_>) -> Result<bool>;

    /// The name of the field that holds an entry's event.
    fn event_field(&self) -> &str;

    /// Appends all of `events` or none, and gives the id of the last.
    async fn append(&self, session: &SessionId, events: &[NewEvent]) -> Result<EntryId>;

    /// Appends all of `events` if the session still stands like that, and says whether it did.
    async fn append_if_vacant(
        &self,
        session: &SessionId,
        vacancy: &Vacancy,
        events: &[NewEvent],
    ) -> Result<bool>;

    /// One page of a scan of the sessions, which may be empty before the scan is over.
    async fn sessions(&self, page: Option<&str>) -> Result<Listing>;

    /// By default none is kept. Only a store that other processes share gains from them.
    async fn load_checkpoint(&self, _: &SessionId) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }

    async fn save_checkpoint(&self, _: &SessionId, _: &[u8]) -> Result<()> {
        Ok(())
    }

    async fn drop_checkpoint(&self, _: &SessionId) -> Result<()> {
        Ok(())
    }

    /// For the logs that have been read with [`Access::Watch`].
    fn signals(&self) -> &Signals;

    fn cleaner(&self) -> &CleanerHandle;
}

/// How a session stood when it was found to have no log.
pub struct Vacancy {
    pub erasure: Option<Erasure>,
    /// The last of the late entries that its stream had.
    pub last: Option<EntryId>,
}

/// Reads the ends of busy logs together. It is a short cut for when all is well: a log that it
/// gives no page for is read again with [`Log::read`](super::Log::read), which says what is wrong.
#[async_trait]
pub trait Batcher: Send {
    /// For each tail, what [`Streams::read_live`] would give, or else the access to read it again with.
    async fn read(&mut self, tails: &[Tail]) -> Vec<BatchedPage>;
}

pub type BatchedPage<E = Entry> = std::result::Result<Page<E>, Access>;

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

/// The way to the cleaner of late entries. A command that only reads starts none.
#[derive(Default)]
pub struct CleanerHandle(OnceLock<(UnboundedSender<SessionId>, Registry)>);

impl CleanerHandle {
    pub(super) fn connect(&self, cleaner: UnboundedSender<SessionId>, registry: Registry) {
        self.0.get_or_init(|| (cleaner, registry));
    }

    /// Has the session looked at soon.
    pub fn send(&self, session: &SessionId) {
        self.0.get().inspect(|(cleaner, _)| _ = cleaner.send(session.clone()));
    }

    /// The one whose vocabularies say what begins a new log.
    pub(super) fn registry(&self) -> Registry {
        self.0.get().map_or_else(Registry::built_in, |(_, registry)| registry.clone())
    }
}

/// A session's live entries as they are stored, a page at a time.
pub(super) struct LivePages<'a> {
    log: &'a dyn Streams,
    session: &'a SessionId,
    /// `None` after the last page.
    from: Option<EntryId>,
    size: PageSize,
}

impl<'a> LivePages<'a> {
    pub fn new(log: &'a dyn Streams, session: &'a SessionId, from: EntryId) -> Self {
        Self { log, session, from: Some(from), size: PageSize::default() }
    }

    pub async fn next(&mut self) -> Result<Option<Vec<Entry>>> {
        let Some(from) = self.from else { return Ok(None) };
        let Page { entries, more } =
            self.log.read_live(PageRequest::bulk(self.session, from, self.size.get())).await?;
        self.size.follow(&entries);
        let last = entries.last().map(|last| last.id);
        self.from = last.filter(|last| more && *last != EntryId::LAST).map(EntryId::successor);
        Ok(Some(entries))
    }
}

/// Gives `take` each live entry from `from` on, as it is stored, to add to `sum`.
pub async fn read_to_end<T: Send + 'static>(
    log: &dyn Streams,
    session: &SessionId,
    from: EntryId,
    mut sum: T,
    take: fn(&mut T, Entry),
) -> Result<T> {
    let mut pages = LivePages::new(log, session, from);
    while let Some(page) = pages.next().await? {
        sum = sum_up(page, sum, take).await?;
    }
    Ok(sum)
}

/// Gives `take` each of a page's entries, to add to `sum`.
pub(super) async fn sum_up<T: Send + 'static>(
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
