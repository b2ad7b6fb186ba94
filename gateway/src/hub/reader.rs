//! Reads on through a log, and notices when it is no longer the log that was being read.
//!
//! Every read begins with entries that were already read. If they come back unchanged, nothing
//! between them and the new ones was trimmed, and the key was not rewritten.

use std::collections::VecDeque;

use foldgate_projection::Fold;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{
    log::{self, Access, Entry, EntryId, Log},
    session_id::SessionId,
    telemetry::METRICS,
};

/// How much a thorough read compares.
const TRAIL_ENTRIES: usize = 64;
const TRAIL_BYTES: usize = 256 << 10;
/// Pages are sized by their entries so far, to stay near `PAGE_BYTES`.
const TAIL_PAGE: usize = 128;
const LARGEST_PAGE: usize = 1000;
const PAGE_BYTES: usize = 4 << 20;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Reader {
    trail: VecDeque<Seen>,
    /// How many entries the log has ever had, up to the last one read. `None` before any read.
    passed: Option<u64>,
    #[serde(skip)]
    bulk_page: usize,
    /// The log's length when its last entry, a large one, was last compared.
    #[serde(skip)]
    compared_at_length: Option<u64>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Seen {
    id: EntryId,
    hash: u64,
    bytes: usize,
}

impl Seen {
    fn of(entry: &Entry) -> Self {
        let fields = [&entry.seq, &entry.writer, &entry.index, &entry.event].into_iter().flatten();
        let hash = fields.fold(0, |hash, field| xxh3_64_with_seed(field, hash));
        Self { id: entry.id, hash, bytes: entry.bytes() }
    }
}

/// How much of what was already read to compare.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Check {
    LastEntry,
    /// The last entry, and the whole trail too if there is anything new.
    TrailIfNews,
    /// The last entry, and the whole trail too if there is nothing new.
    TrailUnlessNews,
    Trail,
}

#[derive(Default)]
pub(super) struct Batch {
    pub entries: Vec<Entry>,
    pub bytes: usize,
    /// The log did not start with the first of these.
    pub trimmed: bool,
    /// An entry that had been read before is still there.
    pub overlapped: bool,
    pub more: bool,
}

impl Reader {
    pub fn last_id(&self) -> Option<EntryId> {
        self.trail.back().map(|seen| seen.id)
    }

    /// The next entries, or `None` if the log does not continue from what was read.
    pub async fn next(
        &mut self,
        log: &dyn Log,
        session: &SessionId,
        mut access: Access,
        mut check: Check,
    ) -> log::Result<Option<Batch>> {
        if let Some(last) = self.trail.back().filter(|last| last.bytes > TRAIL_BYTES) {
            // Downloading a large entry for every poll and request would cost too much, so it is
            // taken on trust while nothing follows it and the log keeps its length.
            let is_last = log.read(session, last.id.successor(), 1, access).await?.is_empty();
            let length = Some(log.length(session).await?);
            let is_at_rest =
                is_last && std::mem::replace(&mut self.compared_at_length, length) == length;
            if is_at_rest && matches!(check, Check::LastEntry | Check::TrailIfNews) {
                return Ok(Some(Batch { overlapped: true, ..Batch::default() }));
            }
            access = Access::Bulk;
        }
        loop {
            let overlap =
                if check == Check::Trail { self.trail.len() } else { self.trail.len().min(1) };
            let from =
                self.trail.get(self.trail.len() - overlap).map_or(EntryId::START, |seen| seen.id);
            let count = overlap
                + if access == Access::Bulk && self.bulk_page > 0 {
                    self.bulk_page
                } else {
                    TAIL_PAGE
                };
            let mut entries = log
                .read(session, from, count, access)
                .await
                // The entries may be far larger than those before, and too many to come in time.
                .inspect_err(|_| self.bulk_page = 1)?;
            let more = entries.len() == count;
            let known = entries.partition_point(|entry| Some(entry.id) <= self.last_id());

            let mut trimmed = false;
            if known == 0 {
                match self.removed_before(&entries, log.head(session).await?) {
                    Removed::Count(removed) if *self.passed.get_or_insert(removed) == removed => {
                        trimmed = removed > 0 && self.trail.is_empty()
                    }
                    Removed::Unknown => continue,
                    _ => return Ok(None),
                }
            } else if known > overlap
                || !entries[..known]
                    .iter()
                    .map(Seen::of)
                    .eq(self.trail.range(self.trail.len() - known..).cloned())
            {
                return Ok(None);
            } else if check
                == if known < entries.len() { Check::TrailIfNews } else { Check::TrailUnlessNews }
            {
                check = Check::Trail;
                continue;
            }
            entries.drain(..known);
            let bytes = self.pass(&entries);
            return Ok(Some(Batch { entries, bytes, trimmed, overlapped: known > 0, more }));
        }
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

    fn pass(&mut self, entries: &[Entry]) -> usize {
        let bytes = entries.iter().map(Entry::bytes).sum::<usize>();
        if entries.is_empty() {
            return bytes;
        }
        self.compared_at_length = None;
        self.passed = Some(self.passed.unwrap_or_default() + entries.len() as u64);
        self.bulk_page = (PAGE_BYTES * entries.len() / bytes.max(1)).clamp(1, LARGEST_PAGE);
        self.trail
            .extend(entries[entries.len().saturating_sub(TRAIL_ENTRIES)..].iter().map(Seen::of));
        let mut held = self.trail.iter().map(|seen| seen.bytes).sum::<usize>();
        while self.trail.len() > TRAIL_ENTRIES || (held > TRAIL_BYTES && self.trail.len() > 1) {
            held -= self.trail.pop_front().map_or(0, |seen| seen.bytes);
        }
        bytes
    }
}

enum Removed {
    Count(u64),
    /// Older entries remain, so the last one read did not go in a trim.
    Rewritten,
    Unknown,
}

impl Batch {
    /// `received` gives the time from which a hole before an entry is waited for.
    pub fn fold_into(self, fold: &mut Fold, received: impl Fn(EntryId) -> u64) {
        if self.trimmed && fold.revision() == 0 {
            fold.head_was_trimmed();
        }
        for stored in &self.entries {
            let mut entry = stored.for_fold();
            entry.received = received(stored.id);
            if let Some(fault) = fold.push(entry) {
                tracing::debug!("skipped {}: it {fault}", entry.origin);
            }
        }
        METRICS.count(fold.take_counts());
    }
}
