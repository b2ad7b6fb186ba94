//! The live part of each log as it is stored, with the record of its last erasure.

use std::sync::OnceLock;

use async_trait::async_trait;
use foldgate_projection::Registry;
use tokio::sync::mpsc::UnboundedSender;

use super::{Access, Amendment, Entry, EntryId, Erasure, Error, Head, Page, PageSize, Result};
use crate::{
    offload::{LARGE, offload_if},
    session_id::SessionId,
};

#[async_trait]
pub trait Streams: Send + Sync {
    /// Up to `count` entries of those that have not been archived, starting at `from` inclusive. A
    /// bulk read may stop sooner for their size, but not before the second. They are as they are
    /// stored, so some may have come too late for a session that was erased.
    async fn read_live(
        &self,
        session: &SessionId,
        from: EntryId,
        count: usize,
        access: Access,
    ) -> Result<Page>;

    /// What has become of the start of the live entries. Unless the first and last are known to be
    /// small, it is a bulk read.
    async fn head(&self, session: &SessionId, access: Access) -> Result<Head>;

    /// The record of the session's last erasure.
    async fn erasure(&self, session: &SessionId) -> Result<Option<Erasure>>;

    /// Changes that record and removes live entries. `false` if something came between.
    async fn amend(&self, session: &SessionId, amendment: Amendment<'_>) -> Result<bool>;

    /// Brings the archive and the record into line, where either has missed an erasure.
    async fn finish_erasure(&self, _: &SessionId) -> Result<()> {
        Ok(())
    }

    fn reminders(&self) -> &Reminders;
}

/// The way to the cleaner of late entries. A command that only reads starts none.
#[derive(Default)]
pub struct Reminders(OnceLock<(UnboundedSender<SessionId>, Registry)>);

impl Reminders {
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
            self.log.read_live(self.session, from, self.size.get(), Access::Bulk).await?;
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
