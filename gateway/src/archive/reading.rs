//! Reads a session's archive and its stream as one log.
//!
//! A reader's state holds the log's *layout*: the manifest, and how the stream follows it. While each read
//! finds its first entry in the stream, the store is not asked again, so a token costs what it did.
//!
//! ```text
//! archive:  [ 1 2 3 ] [ 4 5 6 ]        two segments
//! stream:                   6 7 8      a trim leaves the archive's last entry, to show where they meet
//!
//! from 1:   the archive's pages, a segment at a time: 1 2 3, then 3 4 5 6
//! from 6:   the stream's first page, which begins with 6, and so goes on from the archive: 6 7 8
//! from 8:   only the stream, for as long as it has 8
//! ```
//!
//! If 8 is gone, it has been moved since the layout was read, and a new one has it in the archive. A move
//! between two steps of one read makes that read begin again.

use std::{
    sync::{Arc, LazyLock},
    thread::available_parallelism,
    time::Duration,
};

use foldgate_projection::driver::Seam;
use tokio::{sync::Semaphore, time::timeout};

use super::{
    Archive,
    join::{Continuation, Join, Walk},
    store::{Intent, Manifest},
};
use crate::{
    log::{
        Access, Edition, EntryId, Erasure, ErasureState, Error, FromFields, Lines, Listed, Page,
        PageRequest, PageSize, RawEntry, ReadState, Result, Streams,
    },
    offload::{LARGE, offload_if},
    session_id::SessionId,
};

/// An archiver can change a log between two steps of a read.
const TRIES: usize = 4;
/// How long a session that was never archived waits for the store to bear that out.
const PATIENCE: Duration = Duration::from_secs(1);
/// More pages than cores would be parsed no sooner, and each thread that they took would keep memory.
static PARSERS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(available_parallelism().map_or(1, usize::from)));

struct Layout {
    manifest: Manifest,
    continuation: Continuation,
    /// How many doubts there had been. After another, Redis may have gone back on what it showed.
    doubts: u64,
    edition: Edition,
}

impl Layout {
    /// Whether an entry of the stream that has this id belongs at that place in the log.
    fn has_in_stream(&self, id: EntryId) -> bool {
        let last = self.manifest.archived().map_or(EntryId::START, |archived| archived.last);
        match self.continuation {
            Continuation::Seamless => id >= last && id.era == last.era,
            Continuation::After(_, next) => id >= next && id.era == next.era,
            Continuation::Nothing => false,
        }
    }

    fn goes_on_in_archive(&self, from: EntryId) -> bool {
        self.manifest.archived().is_some_and(|archived| from < archived.last)
    }
}

impl Archive {
    /// [`Log::read`](crate::log::Log::read), into either form of entry.
    pub async fn read_as<E: FromFields>(
        &self,
        request: PageRequest<'_>,
        state: &mut ReadState,
    ) -> Result<Page<E>> {
        for _ in 0..TRIES {
            match self.try_read(request, state).await {
                Err(Error::Changing) => (state.notes, state.erased) = Default::default(),
                page => return page,
            }
        }
        Err(Error::Changing)
    }

    /// [`Log::eras_with`](crate::log::Log::eras_with). It reads only the segments whose ids span this one.
    pub(super) async fn find_eras(&self, session: &SessionId, id: EntryId) -> Result<Vec<u32>> {
        self.ownership.check_readable().await?;
        let (mut state, doubts) = (ReadState::default(), self.redis.signals().doubts());
        let request = PageRequest::bulk(session, id, 1);
        let live = self.redis.read_as::<RawEntry>(request, &mut state.erased).await?.entries;
        let layout = self.read_layout(session, None, doubts, &mut state).await?;
        let mut eras = Vec::new();
        for segment in layout.manifest.segments.iter().filter(|segment| segment.may_hold(id)) {
            let entries = self.folder(session).entries(&layout.manifest, segment).await?;
            eras.extend(entries.iter().filter(|it| it.id.without_era() == id).map(|it| it.id.era));
        }
        if live.first().is_some_and(|entry| entry.id == id) {
            let last = state.archived.map_or(0, |archived| archived.last.era);
            eras.extend(
                (last..=last + 1).filter(|&era| layout.has_in_stream(EntryId { era, ..id })),
            );
        }
        eras.dedup();
        Ok(eras)
    }

    /// [`Log::archived_at`](crate::log::Log::archived_at).
    pub(super) async fn last_segment_time(
        &self,
        session: &SessionId,
        state: &ReadState,
    ) -> Result<Option<u64>> {
        let layout = state.notes.as_ref().and_then(|notes| notes.downcast_ref::<Layout>());
        match layout.and_then(|layout| layout.manifest.segments.last()) {
            Some(segment) => self.folder(session).stored_at(segment).await,
            None => Ok(None),
        }
    }

    async fn try_read<E: FromFields>(
        &self,
        request: PageRequest<'_>,
        state: &mut ReadState,
    ) -> Result<Page<E>> {
        let PageRequest { session, from, access, .. } = request;
        self.ownership.check_readable().await?;
        let doubts = self.redis.signals().doubts();
        let mut known = state.notes.clone().and_then(|notes| notes.downcast::<Layout>().ok());
        known.take_if(|layout| layout.doubts != doubts);
        if access == Access::Bulk && known.is_some() && state.unread.is_empty() {
            let version = self.redis.listed(session).await?.version;
            known.take_if(|_| version != state.version);
        }
        if let Some(layout) = known.as_ref().filter(|layout| layout.goes_on_in_archive(from)) {
            return self.read_archived(session, layout, from, state).await;
        }

        let read_live = async |start, erased: &mut ErasureState| {
            let live =
                self.redis.read_as::<E>(PageRequest { from: start, ..request }, erased).await;
            let first = live.as_ref().ok().and_then(|page| Some(page.entries.first()?.id()));
            (live, first == Some(from.without_era()))
        };
        // The archive's last entry should be the stream's first. If it is not, this may be a new
        // stream that happens to have such an entry.
        let start = if state.is_archived(from) { EntryId::START } else { from };
        // Before the layout is read, so that whatever a trim has taken from this page is in that manifest.
        let (mut live, mut begins_at_from) = read_live(start, &mut state.erased).await;
        let layout = match known {
            Some(layout) if begins_at_from && layout.has_in_stream(from) => layout,
            _ if !matches!(live, Ok(_) | Err(Error::NotAStream)) => return live,
            known => self.read_layout(session, known, doubts, state).await?,
        };
        if start != from && !begins_at_from && layout.has_in_stream(from) {
            (live, begins_at_from) = read_live(from, &mut state.erased).await;
        }
        match layout.manifest.archived() {
            None if from.era == 0 => live,
            Some(_) if begins_at_from && layout.has_in_stream(from) => {
                state.last_read = None;
                let mut page = live?;
                page.entries.iter_mut().for_each(|entry| entry.set_era(from.era));
                Ok(page)
            }
            Some(archived) if from <= archived.last => {
                self.read_archived(session, &layout, from, state).await
            }
            // The log no longer has that entry.
            _ => Ok(Page { entries: Vec::new(), more: false }),
        }
    }

    async fn read_layout(
        &self,
        session: &SessionId,
        known: Option<Arc<Layout>>,
        doubts: u64,
        state: &mut ReadState,
    ) -> Result<Arc<Layout>> {
        let (listed, edition) = (self.ownership.listed(session).await?, state.erased.edition());
        let known = known.filter(|known| {
            listed.is_complete && listed.version == state.version && known.edition == edition
        });
        let manifest = match &known {
            Some(known) => known.manifest.clone(),
            None => {
                (state.last_read, state.unread) = (None, Lines::default());
                self.find_manifest(session, listed, &state.erased).await?
            }
        };
        let mut walk = Walk::new(&self.redis, session);
        let Join { continuation, .. } = self.join(session, &manifest, &mut walk).await?;
        let has_own_ids = manifest.archived().is_some_and(|it| it.last.time().is_none());
        if known.is_none() && has_own_ids && self.intent == Intent::Writing {
            self.redis.note_if_left(session, manifest.version, walk.head().await?).await?;
        }
        if matches!(continuation, Continuation::After(..)) {
            self.check_unchanged(session, &manifest).await?;
        }
        (state.archived, state.version) = (manifest.archived(), listed.version);
        state.archive_purged_at = manifest.edition().purged_at;
        let layout = Arc::new(Layout { manifest, continuation, doubts, edition });
        state.notes = Some(layout.clone());
        Ok(layout)
    }

    /// To a reader with an older manifest, an archiver's trim looks just like a seam.
    async fn check_unchanged(&self, session: &SessionId, manifest: &Manifest) -> Result<()> {
        let newest = self.folder(session).newest_version().await?;
        if newest == manifest.version { Ok(()) } else { Err(Error::Changing) }
    }

    /// The stream's first page after a seam.
    async fn read_continuation(
        &self,
        session: &SessionId,
        layout: &Layout,
        erased: &mut ErasureState,
    ) -> Result<Vec<RawEntry>> {
        let Continuation::After(seam, next) = layout.continuation else { return Ok(Vec::new()) };
        let request = PageRequest::bulk(session, next, PageSize::LARGEST);
        let mut entries: Vec<RawEntry> = self.redis.read_as(request, erased).await?.entries;
        entries.iter_mut().for_each(|entry| entry.id.era = next.era);
        match entries.first_mut() {
            Some(first) if first.id == next => first.seam = Some(seam),
            // A producer that trims as it writes has moved the start again.
            Some(first) if seam == Seam::Trimmed => {
                first.seam = Some(seam);
                self.check_unchanged(session, &layout.manifest).await?;
            }
            _ => return Err(Error::Changing),
        }
        Ok(entries)
    }

    /// An empty one if the session has none. `erased` is what the stream has just been read with.
    async fn find_manifest(
        &self,
        session: &SessionId,
        listed: Listed,
        erased: &ErasureState,
    ) -> Result<Manifest> {
        let (folder, none) = (self.folder(session), Manifest::empty(session, 0));
        let record = self.redis.erasure(session).await?;
        // Another replica may have put right a Redis that had gone back, after this one read the old entries.
        if erased.is_known() && erased.edition() != Erasure::edition_of(record.as_ref()) {
            return Err(Error::Changing);
        }
        let manifest = 'found: {
            if listed == (Listed { version: 0, is_complete: true }) {
                // New conversations must go on while the store is away.
                match timeout(PATIENCE, folder.manifest(0)).await {
                    Ok(Err(Error::ArchiveAway)) | Err(_) => {}
                    Ok(found) => break 'found found?,
                }
                if self.redis.head(session, Access::Bulk).await?.removed == 0 {
                    break 'found None;
                }
            }
            let found = self.stored_manifest(&folder, listed.version, record.as_ref()).await?;
            if found.is_none() {
                self.bucket.check_present().await?;
            }
            found
        };
        self.reconciled(session, manifest.unwrap_or(none), record.as_ref()).await
    }

    /// A page of the archive from `from` on, or from the archive's last entry into the stream.
    async fn read_archived<E: FromFields>(
        &self,
        session: &SessionId,
        layout: &Layout,
        from: EntryId,
        state: &mut ReadState,
    ) -> Result<Page<E>> {
        let last_read = state.last_read.take().filter(|last| last.id == from);
        let start = if last_read.is_some() { from.successor() } else { from };
        let mut unread = Some(std::mem::take(&mut state.unread))
            .filter(|lines| last_read.is_some() && !lines.is_empty());
        let mut entries = Vec::from_iter(last_read.map(|last| *last));
        // Any unread lines are the rest of the first of these.
        let mut segments =
            layout.manifest.segments_from(start).iter().skip(usize::from(unread.is_some()));
        while entries.len() < 2 {
            let (page, rest) = if let Some(lines) = unread.take() {
                next_page(lines, start).await?
            } else if let Some(segment) = segments.next() {
                if state.defers_large_reads && segment.bytes > LARGE {
                    return Err(Error::Deferred);
                }
                self.folder(session).first_page(&layout.manifest, segment, start).await?
            } else {
                break;
            };
            entries.extend(page);
            unread = Some(rest).filter(|rest| !rest.is_empty());
        }
        state.unread = unread.unwrap_or_default();
        // Only a read that has been to Redis may say how the log goes on, or that it ends.
        let is_at_end = !layout.goes_on_in_archive(from);
        let more = !(is_at_end && matches!(layout.continuation, Continuation::Nothing));
        let last = entries.last().filter(|last| more || last.bytes() <= LARGE);
        state.last_read = last.map(|last| Box::new(last.detached()));
        if is_at_end {
            entries.extend(self.read_continuation(session, layout, &mut state.erased).await?);
        }
        let is_large = entries.iter().map(RawEntry::bytes).sum::<usize>() > LARGE;
        let field = self.settings.event_field.clone();
        let convert = move || entries.into_iter().map(|it| E::from_raw(it, &field)).collect();
        Ok(Page { entries: parse(is_large, convert).await, more })
    }
}

async fn parse<T: Send + 'static>(is_large: bool, work: impl FnOnce() -> T + Send + 'static) -> T {
    let _turn = if is_large { PARSERS.acquire().await.ok() } else { None };
    offload_if(is_large, work).await
}

/// With the lines that follow it.
async fn next_page(mut lines: Lines, start: EntryId) -> Result<(Vec<RawEntry>, Lines)> {
    let page = parse(lines.bytes() > LARGE, move || Some((lines.take_page(start)?, lines)));
    page.await.ok_or_else(|| Error::ArchiveDamaged("a segment has a line that is no entry".into()))
}
