//! Moves a log's entries from Redis to the archive: store, read back, commit, and only then trim.
//!
//! It may stop at any step, and two replicas may do it at once. Until the commit nothing has changed,
//! and after it the entries are in both places, where they count once.
//!
//! Three loops, one inside the other, keep the memory small and free Redis as the move goes on:
//!
//! ```text
//! move_log   for each round, of up to 16 segments: see who needs what, then `round`
//!   copy       for each entry of the stream that the archive lacks: put it at the back of `kept`
//!                for each entry at the front of `kept` that need not stay: give it to the builder,
//!                which stores a segment whenever one is full
//!   round      commit the builder's manifest, and trim the stream
//! ```
//!
//! Say that a busy log has entries 1 to 5000, and the archive has up to 1000. `kept` holds back the
//! newest thousand, so the builder gets 1001 to 4000, and the trim leaves 4000 to 5000. Once the log is
//! quiet, nothing is held back, and only 5000 stays.

use std::collections::VecDeque;

use super::{
    Archive,
    join::{Continuation, Join, Walk},
    needs::{Blocker, Need},
    store::{Folder, Manifest, Segment},
};
use crate::{
    log::{EntryId, Erasure, Error, PageRequest, RawEntry, Result, Streams, Trim, remove_late},
    session_id::SessionId,
    settings::bytes,
    telemetry::METRICS,
};

/// After this many it commits and trims, so that a long log frees Redis as it goes, in short steps.
const SEGMENTS_PER_ROUND: usize = 16;
/// Viewers that are a little behind read on from Redis, so this many of a busy log stay, if they are small.
const KEPT_ENTRIES: usize = 1000;
/// They may take this share of the `archive-size`.
const KEPT_SHARE: usize = 4;

/// How much of a log to move.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent {
    /// All but its newest entries.
    OldPart,
    /// All of it, if its stream still ends with the entry that has this id.
    Whole(EntryId),
    /// All of it, since it will expire. What somebody needs is copied, and stays in the stream too.
    Expiring,
}

impl Archive {
    /// Gives the one for whom the rest must wait, if it could not move all that it should.
    pub async fn move_log(&self, session: &SessionId, extent: Extent) -> Result<Option<Blocker>> {
        loop {
            // The trim may take the entry that began a new log, so the record must say so by then.
            remove_late(&*self.redis, session, |_| false).await?;
            let need = self.need(session).await?;
            if let Some(Need { from, blocker }) = need.filter(|_| extent != Extent::Expiring) {
                let start =
                    self.redis.read_live(PageRequest::bulk(session, EntryId::START, 2)).await?;
                if start.entries.last().is_some_and(|second| from < second.id) {
                    return Ok(Some(blocker));
                }
            }
            self.ownership.check_owned(false).await?;
            self.bucket.prepare().await?;
            match self.round(session, extent, need).await? {
                RoundEnd::Round => {}
                RoundEnd::Needed => return Ok(need.map(|need| need.blocker)),
                RoundEnd::OldPart | RoundEnd::Whole => return Ok(None),
            }
        }
    }

    async fn round(
        &self,
        session: &SessionId,
        extent: Extent,
        need: Option<Need>,
    ) -> Result<RoundEnd> {
        // In this order, an erasure after the stream is read makes the trim fail, and the commit void.
        let (folder, permit) = (self.folder(session), self.redis.permit(session).await?);
        let base = self.begin(session, &folder).await?;
        let doubts = self.redis.signals().doubts();
        let mut walk = Walk::new(&self.redis, session);
        let Some(first) = walk.peek().await?.cloned() else { return Ok(RoundEnd::Whole) };

        let mut builder = ManifestBuilder::new(&folder, &base);
        builder.manifest.erasure = walk.erased.erasure().cloned();
        if walk.erased.edition() != base.edition() {
            return Err(Error::Changing);
        } else if base.segments.is_empty() {
            let head = Some(walk.head().await?).filter(|head| head.first == Some(first.id));
            builder.manifest.missed = head.ok_or(Error::Changing)?.removed;
        }
        let join = self.join(session, &base, &mut walk).await?;
        let keep_from = need.map_or(EntryId::LAST, |need| need.from);
        let (last, end) = match self.copy(join, walk, extent, keep_from, &mut builder).await {
            Ok(copied) => copied,
            Err(error) => return Err(builder.discard(error).await),
        };
        let manifest = builder.commit().await?;
        self.redis.list(&[(session.clone(), manifest.version)]).await?;
        // Before the trim, since a stream that is still whole is what has the work done again.
        folder.tidy(&manifest).await?;
        if end == RoundEnd::Whole {
            self.redis.drop_checkpoint(session).await?;
        }
        let Some(last) = &last else { return Ok(end) };
        let trim = Trim { permit, first: &first, last, keep_from, version: manifest.version };
        // After a failover, the pages may have come from two different streams.
        if self.redis.signals().doubts() != doubts || !self.redis.trim(session, trim).await? {
            return Err(Error::Changing);
        }
        Ok(if end == RoundEnd::Whole && keep_from < last.id.without_era() {
            RoundEnd::Needed
        } else {
            end
        })
    }

    /// The session's manifest, which by now the catalog lists.
    pub(super) async fn begin(&self, session: &SessionId, folder: &Folder<'_>) -> Result<Manifest> {
        if let Some(manifest) = self.manifest_to_follow(session).await? {
            return Ok(manifest);
        }
        let manifest = folder.commit(Manifest::empty(session, 1)).await?.ok_or(Error::Changing)?;
        self.redis.list(&[(session.clone(), manifest.version)]).await?;
        Ok(manifest)
    }

    /// Gives the stream's last entry that is now in the archive or the builder.
    async fn copy(
        &self,
        Join { shared: mut last, continuation }: Join,
        mut walk: Walk<'_>,
        extent: Extent,
        keep_from: EntryId,
        builder: &mut ManifestBuilder<'_>,
    ) -> Result<(Option<RawEntry>, RoundEnd)> {
        let (era, mut seam) = match continuation {
            Continuation::After(seam, next) => (next.era, Some(seam)),
            _ => (builder.base.archived().map_or(0, |archived| archived.last.era), None),
        };
        let (mut kept, mut kept_bytes) = (VecDeque::<RawEntry>::new(), 0);
        let (mut end, room) = (None, bytes(self.settings.archive_size) / KEPT_SHARE);
        while end.is_none() {
            let is_whole = |newest: &RawEntry| {
                [Extent::Expiring, Extent::Whole(newest.id.without_era())].contains(&extent)
            };
            match walk.next().await? {
                Some(entry) if entry.id > keep_from && extent != Extent::Expiring => {
                    end = Some(RoundEnd::Needed);
                }
                Some(mut entry) => {
                    (entry.id.era, entry.seam) = (era, seam.take());
                    kept_bytes += entry.bytes();
                    kept.push_back(entry);
                }
                None if kept.back().is_none_or(is_whole) => end = Some(RoundEnd::Whole),
                None => end = Some(RoundEnd::OldPart),
            }
            let takes_all = end == Some(RoundEnd::Whole)
                || (end == Some(RoundEnd::Needed) && extent != Extent::OldPart);
            // The last entry that is moved stays in the stream too, so it takes some of the room.
            while (takes_all
                || kept.len() > KEPT_ENTRIES
                || kept_bytes + last.as_ref().map_or(0, RawEntry::bytes) > room)
                && let Some(entry) = kept.pop_front()
            {
                kept_bytes -= entry.bytes();
                last = Some(entry.clone());
                builder.add(entry).await?;
            }
            end = end.or((builder.written.len() >= SEGMENTS_PER_ROUND).then_some(RoundEnd::Round));
        }
        // The record may have changed with an entry that came meanwhile.
        if !walk.erased.is_clean() {
            return Err(Error::Changing);
        }
        builder.flush().await?;
        Ok((last, end.unwrap_or(RoundEnd::Round)))
    }
}

/// How far a round got.
#[derive(Clone, Copy, PartialEq)]
enum RoundEnd {
    Round,
    Needed,
    OldPart,
    Whole,
}

/// The next manifest, and the entries that wait to fill a segment of it.
pub(super) struct ManifestBuilder<'a> {
    folder: &'a Folder<'a>,
    base: &'a Manifest,
    manifest: Manifest,
    waiting: Vec<RawEntry>,
    waiting_bytes: usize,
    added: u64,
    /// The names of its new segments.
    written: Vec<String>,
}

impl<'a> ManifestBuilder<'a> {
    fn new(folder: &'a Folder<'a>, base: &'a Manifest) -> Self {
        let manifest = Manifest { version: base.version + 1, ..base.clone() };
        let (waiting, written) = (Vec::new(), Vec::new());
        Self { folder, base, manifest, waiting, waiting_bytes: 0, added: 0, written }
    }

    /// For a manifest that has none of the segments of `base`.
    pub fn replacing(folder: &'a Folder<'a>, base: &'a Manifest, record: Erasure) -> Self {
        let mut builder = Self::new(folder, base);
        let Manifest { missed, segments, erasure, .. } = &mut builder.manifest;
        (*missed, *segments, *erasure) = (0, Vec::new(), Some(record));
        builder
    }

    pub async fn add(&mut self, entry: RawEntry) -> Result<()> {
        // A small last segment is written again with the new entries, so only the last is ever small.
        if self.added == 0
            && let Some(small) = self.manifest.segments.pop_if(|it| it.bytes < Segment::BYTES / 2)
        {
            self.waiting = self.folder.entries(self.base, &small).await?;
            self.waiting_bytes = small.bytes;
        }
        self.added += 1;
        self.waiting_bytes += Segment::line_bytes(&entry);
        self.waiting.push(entry);
        if self.waiting_bytes >= Segment::BYTES { self.flush().await } else { Ok(()) }
    }

    pub async fn flush(&mut self) -> Result<()> {
        if !self.waiting.is_empty() {
            let (nth, entries) = (self.manifest.segments.len(), std::mem::take(&mut self.waiting));
            let segment = self.folder.add_segment(nth, self.manifest.version, entries).await?;
            self.written.push(segment.name.clone());
            self.manifest.segments.push(segment);
            self.waiting_bytes = 0;
        }
        Ok(())
    }

    /// The manifest that now counts.
    pub async fn commit(self) -> Result<Manifest> {
        if self.added == 0 {
            return Ok(self.base.clone());
        } else if let Some(manifest) = self.folder.commit(self.manifest).await? {
            METRICS.archived_entries.increment(self.added);
            return Ok(manifest);
        }
        // The request may have won at an earlier try, so only the manifest can say what is unused.
        if let Some(manifest) = self.folder.manifest(self.base.version).await? {
            self.folder.tidy(&manifest).await?;
        }
        Err(Error::Changing)
    }

    /// Gives `cause` back. Segments that no manifest was offered for are safe to delete.
    pub async fn discard(self, cause: Error) -> Error {
        for name in &self.written {
            if self.folder.delete(name).await.is_err() {
                break;
            }
        }
        cause
    }
}
