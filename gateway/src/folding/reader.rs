//! Reads on through a log, and notices when it is no longer the log that was being read.
//!
//! Every read begins with entries that were already read. If they come back unchanged, nothing
//! between them and the new ones was trimmed, and the key was not rewritten.
//!
//! The reader keeps a *trail*: the ids and hashes of the last entries that it read. Say that this is
//! `a b c`. Most reads begin at `c`, and a thorough one at `a`.
//!
//! ```text
//! the page    so the log                               and `next` gives
//! c d e       has grown                                d e
//! a b c       is as it was                             an empty batch
//! a B c       has been rewritten                       `None`: fold it afresh
//! d e         has lost its start. If its head says     d e
//!             that just the entries up to c are gone,
//! e f         but if d has gone too, unread,           `None`
//! ```

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::{
    batch::Batch,
    bookmark::{Bookmark, Seen},
};
use crate::{
    log::{
        self, Access, Checksum, Edition, Entry, EntryId, Erasure, Log, Page, PageRequest, PageSize,
        ReadState, Tail,
    },
    session_id::SessionId,
};

/// How much a thorough read compares.
const TRAIL_ENTRIES: usize = 64;
const TRAIL_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Read {
    pub access: Access,
    pub check: Check,
}

impl Read {
    /// The first and the further reads of a pass to the end of a log.
    pub const THOROUGH: Self = Self { access: Access::Bulk, check: Check::Trail };
    pub const ONWARD: Self = Self { access: Access::Bulk, check: Check::LastEntry };
}

/// How much of what was already read to compare.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Check {
    LastEntry,
    /// The last entry, and the whole trail too if there is anything new.
    TrailIfNews,
    /// The last entry, and the whole trail too if there is nothing new.
    TrailUnlessNews,
    Trail,
}

/// A sign of life, which is any entry that does more than change labels or `meta`.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Sign {
    pub id: EntryId,
    /// See [`Entry::imported`].
    pub imported: Option<u64>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LogReader {
    trail: VecDeque<Seen>,
    trail_bytes: usize,
    /// How many entries were gone before the first one read.
    missed: u64,
    /// How many entries the log has ever had, up to the last one read. `None` before any read.
    passed: Option<u64>,
    #[serde(default)]
    pub last_sign: Sign,
    /// The entry before a seam that it has passed, until the archive has that seam too.
    before_seam: Option<EntryId>,
    /// When the log had last been purged, as of the first read.
    purged_at: Option<u64>,
    /// It has no default, since a checkpoint that lacks it could never tell what came before.
    checksum: Checksum,
    #[serde(skip)]
    page_size: PageSize,
    /// The log's length when its last entry, a large one, was last compared.
    #[serde(skip)]
    compared_at_length: Option<u64>,
    #[serde(skip)]
    state: ReadState,
}

impl LogReader {
    /// For one that has yet to read, or is from a checkpoint.
    pub fn knowing(self, state: ReadState) -> Self {
        Self { state, ..self }
    }

    pub fn last_id(&self) -> Option<EntryId> {
        self.trail.back().map(|seen| seen.id)
    }

    /// The archive's last entry, as of the last read.
    pub fn last_archived(&self) -> Option<EntryId> {
        self.state.archived.map(|archived| archived.last)
    }

    /// When the session was last erased, as far as its reads have shown, and last purged before them.
    pub fn edition(&self) -> Edition {
        Edition { purged_at: self.purged_at, ..self.state.erased.edition() }
    }

    /// `None` if it has read nothing.
    pub fn bookmark(&self) -> Option<Bookmark> {
        Bookmark::of(&Vec::from(self.trail.clone()), &self.state)
    }

    /// Of all that it has read.
    pub fn checksum(&self) -> Checksum {
        self.checksum
    }

    /// When the archive's store took the last entry read, if it has. A purge does not change that.
    pub async fn archived_at(
        &self,
        log: &dyn Log,
        session: &SessionId,
    ) -> log::Result<Option<u64>> {
        if !self.last_id().is_some_and(|last| self.state.is_archived(last)) {
            return Ok(None);
        }
        let purge = self.state.erased.erasure().and_then(Erasure::purge);
        let purge =
            purge.filter(|it| self.checksum.ends_with_purge() && it.through == self.checksum.last);
        match purge.and_then(|purge| purge.archived_at) {
            Some(at) => Ok(Some(at)),
            None => log.archived_at(session, &self.state).await,
        }
    }

    /// When the last sign of life was first logged, in Unix milliseconds, if that is known.
    pub fn last_time(&self) -> Option<u64> {
        self.last_sign.imported.and_then(log::as_time).or(self.last_sign.id.time())
    }

    /// Whether the archive has all that it has read, but for labels since.
    pub fn rests_in_archive(&self) -> bool {
        self.state.is_archived(self.last_sign.id)
    }

    /// Whether this one began further into the log, because more of its head had been trimmed.
    pub fn misses_more_than(&self, other: &Self) -> bool {
        self.missed > other.missed
    }

    /// The read that would check the last entry and bring the next ones, if it fits in a batch.
    pub fn tail(&self, session: &SessionId, count: usize) -> Option<Tail> {
        let last = self.trail.back().filter(|last| last.bytes <= TRAIL_BYTES)?;
        // A batch would not leave out the late entries of a session that was erased.
        if self.state.erased.is_active() {
            return None;
        }
        Some(Tail { session: session.clone(), from: last.id, count })
    }

    /// What is new in the page of that read. `None` if it takes [`next`](Self::next) to tell.
    pub fn accept(&mut self, mut page: Page) -> Option<Batch> {
        let era = self.last_id()?.era;
        page.entries.iter_mut().for_each(|entry| entry.id.era = era);
        (Seen::of(page.entries.first()?) == *self.trail.back()?).then(|| self.pass(page, 1))
    }

    /// The next entries, or `None` if the log does not continue from what was read.
    pub async fn next(
        &mut self,
        log: &dyn Log,
        session: &SessionId,
        Read { mut access, mut check }: Read,
    ) -> log::Result<Option<Batch>> {
        if let Some(last) = self.trail.back().filter(|last| last.bytes > TRAIL_BYTES) {
            // Downloading a large entry for every poll and request would cost too much, so it is
            // taken on trust while nothing follows it and the log keeps its length.
            let next = PageRequest { session, from: last.id.successor(), count: 1, access };
            let after = log.streams().read_live(next).await?;
            let length = Some(log.streams().length(session).await?);
            let is_at_rest = after.entries.is_empty()
                && std::mem::replace(&mut self.compared_at_length, length) == length;
            if is_at_rest
                && matches!(check, Check::LastEntry | Check::TrailIfNews)
                && log.archive_version(session).await? == self.state.version
            {
                return Ok(Some(Batch { overlapped: true, ..Batch::default() }));
            }
            access = Access::Bulk;
        }
        let held = self.trail.len();
        let mut overlap = if check == Check::Trail { held } else { held.min(1) };
        loop {
            let from = self.trail.get(held - overlap).map_or(EntryId::START, |seen| seen.id);
            let fresh =
                if access == Access::Bulk { self.page_size.get() } else { PageSize::BLIND - 1 };
            let page = log
                .read(
                    PageRequest { session, from, count: overlap + fresh, access },
                    &mut self.state,
                )
                .await
                // The entries may be far larger than those before, and too many to come in time.
                .inspect_err(|_| self.page_size.shrink())?;
            if self.trail.is_empty() {
                self.purged_at = self.state.purged_at();
            }
            // A replica that knew of no archive may have saved the checkpoint that this is from.
            if self.state.archived.is_some_and(|it| it.head.removed < self.missed)
                || self.state.purged_at() > self.purged_at
                || self.has_seam_moved(log, session).await?
            {
                return Ok(None);
            }
            let known = page.entries.partition_point(|entry| Some(entry.id) <= self.last_id());
            let has_news = known < page.entries.len();

            if known == 0 {
                let access = if page.more { Access::Bulk } else { access };
                let head = self.state.head(log.streams(), session, access).await?;
                match self.removed_before(&page.entries, head) {
                    Removed::Count(removed) => return Ok(self.pass_after(removed, page)),
                    Removed::Rewritten => return Ok(None),
                    Removed::Unknown => continue,
                }
            }
            // A page that was cut short for its size may end inside the trail.
            let last_known = page.entries[known - 1].id;
            let end = match page.more && !has_news {
                true => self.trail.partition_point(|seen| seen.id <= last_known),
                false => held,
            };
            let Some(start) = end.checked_sub(known).filter(|start| *start >= held - overlap)
            else {
                return Ok(None);
            };
            if !page.entries[..known].iter().map(Seen::of).eq(self.trail.range(start..end).cloned())
            {
                return Ok(None);
            } else if end < held {
                overlap = held - end + 1;
            } else if check == if has_news { Check::TrailIfNews } else { Check::TrailUnlessNews } {
                (check, overlap) = (Check::Trail, held);
            } else {
                return Ok(Some(self.pass(page, known)));
            }
        }
    }

    /// The same, unless that takes a large segment of the archive. Then it gives [`log::Error::Deferred`].
    pub async fn next_unless_large(
        &mut self,
        log: &dyn Log,
        session: &SessionId,
        read: Read,
    ) -> log::Result<Option<Batch>> {
        self.state.defers_large_reads = true;
        let batch = self.next(log, session, read).await;
        self.state.defers_large_reads = false;
        batch
    }

    /// A move that was under way when the old stream went puts its entries before the seam, where
    /// neither ids nor the trail need show them.
    async fn has_seam_moved(&mut self, log: &dyn Log, session: &SessionId) -> log::Result<bool> {
        let end = self.last_archived();
        let Some(before) = self.before_seam.filter(|before| Some(*before) != end) else {
            return Ok(false);
        };
        let page = log.read(PageRequest::bulk(session, before, 2), &mut self.state.clone()).await?;
        let is_in_place = matches!(&page.entries[..], [it, next, ..] if it.id == before && next.id.era > before.era);
        self.before_seam.take_if(|_| is_in_place);
        Ok(!is_in_place)
    }

    /// For a page with nothing known in it: how many entries came before it, all of them now gone.
    fn removed_before(&self, page: &[Entry], head: log::Head) -> Removed {
        if head.first.is_some() && head.first <= self.last_id() {
            return Removed::Rewritten;
        }
        // The head was asked for after the page, so a trim may have come between the two.
        match page.iter().position(|entry| Some(entry.id) == head.first) {
            Some(since) => Removed::Count(head.removed.saturating_sub(since as u64)),
            None if page.is_empty() => Removed::Count(head.removed),
            None => Removed::Unknown,
        }
    }

    /// Passes a page that comes after this many removed entries, unless some of those were unread.
    fn pass_after(&mut self, removed: u64, page: Page) -> Option<Batch> {
        if self.passed.is_none() {
            (self.passed, self.missed) = (Some(removed), removed);
            self.checksum.is_trimmed = removed > 0;
        }
        let trimmed = removed > 0 && self.trail.is_empty();
        (self.passed == Some(removed)).then(|| Batch { trimmed, ..self.pass(page, 0) })
    }

    /// Moves past a page, whose first `known` entries had been read before.
    fn pass(&mut self, Page { entries, more }: Page, known: usize) -> Batch {
        let new = &entries[known..];
        let bytes = new.iter().map(Entry::bytes).sum();
        if !new.is_empty() {
            self.compared_at_length = None;
            if let Some(&Entry { id, imported, .. }) =
                new.iter().rfind(|it| !it.changes_only_tags())
            {
                self.last_sign = Sign { id, imported };
            }
            self.passed = Some(self.passed.unwrap_or_default() + new.len() as u64);
            self.page_size.follow(new);
            self.checksum.add(new, self.state.erased.erasure().and_then(Erasure::purge));
        }
        for entry in &new[new.len().saturating_sub(TRAIL_ENTRIES)..] {
            self.trail_bytes += entry.bytes();
            while (self.trail.len() >= TRAIL_ENTRIES || self.trail_bytes > TRAIL_BYTES)
                && let Some(oldest) = self.trail.pop_front()
            {
                self.trail_bytes -= oldest.bytes;
            }
            self.trail.push_back(Seen::of(entry));
        }
        self.before_seam = self.last_id().and_then(|last| self.state.seam_before(last));
        // Archived entries cannot change, and comparing them again would take the store.
        while self.trail.get(1).is_some_and(|second| self.state.is_archived(second.id))
            && let Some(oldest) = self.trail.pop_front()
        {
            self.trail_bytes -= oldest.bytes;
        }
        Batch { entries, folded: known, bytes, trimmed: false, overlapped: known > 0, more }
    }
}

enum Removed {
    Count(u64),
    /// Older entries remain, so the last one read did not go in a trim.
    Rewritten,
    Unknown,
}
