//! The record of an erasure, and of a purge since. It holds no text. Redis and the archive store it, so this is a stored format.

use std::{collections::BTreeMap, time::Duration};

use bytes::Bytes;
use foldgate_projection::driver::{LEAP, Seam};
use serde::{Deserialize, Serialize};

use crate::{
    clock::unix_millis,
    log::{
        Entry, EntryId, Head, Purge, RawEntry, RunEvent,
        mark::{EntryNumbers, Mark, numbers},
        numbers::counts_carried_by,
    },
};

/// For this long after an erasure, an entry may be late.
const DAY: u64 = 24 * 60 * 60 * 1000;
/// A writer that is still at work is among the latest.
const MOST_WRITERS: usize = 256;
const MOST_STARTS: usize = 64;
const MOST_DROPPED: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Erasure {
    /// In Unix milliseconds. A session's next erasure always has a later time. 0 if it has only been purged.
    pub at: u64,
    /// How many times the record has been changed since.
    pub step: u32,
    /// The least version of its tombstone, or 0 with no archive.
    pub version: u64,
    /// The highest id that an erased log of this session had.
    end: EntryId,
    /// The entries that its streams began with, the latest first.
    starts: Vec<Mark>,
    /// The late entries that have been removed, the latest first. A Redis that goes back may have them
    /// again, when their counts have been forgotten.
    pub dropped: Vec<Mark>,
    /// Its writers, each with the id of its last entry. The producer libraries look for their own name.
    writers: BTreeMap<String, EntryId>,
    seq: Option<Seq>,
    /// The entry that a new log has begun with.
    pub reopened_by: Option<EntryId>,
    /// A copy has been published, and it may be of the erased log, with its writers and numbers.
    is_copied: bool,
    /// The log was erased for its age. No worker was at work, and no producer was told, so what comes next
    /// is a new log, whatever it holds.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_for_age: bool,
    /// Only erased and late entries were removed from a stream that begins with this one. With none, that
    /// goes for whichever stream comes next.
    pub first: Option<EntryId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub purge: Option<Box<Purge>>,
}

/// Which of a session's logs something is of. Each erasure and each purge begins a later one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edition {
    pub erased_at: Option<u64>,
    pub purged_at: Option<u64>,
}

/// The erased log's count of `seq`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Seq {
    next: u64,
    has_restarted: bool,
    /// While the erased log is read: the last number was a stray, unless the next is as far ahead.
    #[serde(skip)]
    has_leapt: bool,
}

/// A change to a session's record and its stream, which is made whole or not at all.
pub struct ErasureUpdate<'a> {
    /// Nothing is done unless this is still the record.
    pub old: Option<&'a Erasure>,
    pub new: &'a Erasure,
    /// Nor unless the stream still has an entry with this id and event. Another stream may have the same ids.
    pub seen: Option<(EntryId, Bytes)>,
    pub removal: Removal,
}

/// A purge's change to a session's record and its stream, which is made whole or not at all.
pub struct Replacement<'a> {
    /// Nothing is done unless this is still the record.
    pub old: Option<&'a Erasure>,
    pub new: &'a Erasure,
    /// Nor unless the stream still begins with this, or still has no entry.
    pub first: Option<&'a Entry>,
    /// Nor unless it still has this, and no consumer group needs it. `None` if an archive has committed the purge.
    pub last: Option<&'a Entry>,
    /// They take the place of all up to the last one's id. Later entries stay.
    pub entries: Vec<RawEntry>,
}

pub enum Removal {
    /// The whole stream, which was read up to `last`. Nothing is done if an entry has come since, unless
    /// it is by one of the record's writers or, with `takes_unnamed`, names none.
    Stream { last: Option<EntryId>, takes_unnamed: bool },
    /// The whole stream, if it still ends with these entries, or still has none. The key of the archiver's
    /// permit must still hold this too, since entries may have come, moved and expired meanwhile.
    Unchanged { end: Vec<Entry>, permit: Option<String> },
    /// The entries before `before`, and those with these ids, which are in order.
    Entries { before: Option<EntryId>, ids: Vec<EntryId> },
}

impl Removal {
    /// Whether this entry of the stream means that nothing is done. `amend.lua` has the same rule.
    pub fn is_barred_by(&self, entry: &Entry, record: &Erasure) -> bool {
        if let Self::Unchanged { end, .. } = self {
            return Some(entry.id) > end.last().map(|last| last.id);
        }
        let Self::Stream { last, takes_unnamed } = self else { return false };
        let is_named = |writer| str::from_utf8(writer).is_ok_and(|writer| record.names(writer));
        Some(entry.id) > *last && !entry.writer.as_deref().map_or(*takes_unnamed, is_named)
    }
}

impl Erasure {
    /// The record that follows `old` when its log is purged, and then begins with `first`.
    pub fn after_purge(old: Option<&Self>, purge: Purge, first: Option<EntryId>) -> Self {
        let never_erased = || Self { reopened_by: first, ..Self::default() };
        Self { purge: Some(purge.into()), first, ..old.cloned().unwrap_or_else(never_erased) }
    }

    pub fn purge(&self) -> Option<&Purge> {
        self.purge.as_deref()
    }

    pub fn edition(&self) -> Edition {
        let erased_at = Some(self.at).filter(|at| *at > 0);
        Edition { erased_at, purged_at: self.purge().map(|purge| purge.at) }
    }

    pub fn edition_of(record: Option<&Self>) -> Edition {
        record.map(Self::edition).unwrap_or_default()
    }

    pub fn into_starts(self) -> Vec<Mark> {
        self.starts
    }

    /// Takes in the next entry of the log that is to be erased. `is_start` says that a stream began with it.
    /// `earlier` is the session's last erasure, whose late entries may still be among the log's own.
    pub fn add(&mut self, entry: &Entry, is_start: bool, earlier: Option<&mut Self>) {
        let id = entry.id.without_era();
        // A stream that forks from the archive, or begins with its last entry, goes on with its count.
        let is_new_stream = is_start && id != self.end && entry.seam != Some(Seam::Fork);
        if is_start {
            remember(&mut self.starts, [Mark::of(entry)], MOST_STARTS);
        }
        self.end = self.end.max(id);
        let numbers = numbers(entry);
        let is_late = earlier.is_some_and(|it| it.is_continued_by(entry, numbers.as_ref()));
        let carried =
            counts_carried_by(entry.event.as_deref().unwrap_or_default(), numbers.is_some());
        match numbers {
            Some((Some(writer), _)) => self.note_writer(writer, id),
            Some((None, _)) if is_late => {}
            Some((None, numbers)) => {
                let next = numbers.end().saturating_add(1);
                self.seq.take_if(|_| is_new_stream && *numbers.start() <= 1);
                self.seq = Some(match self.seq {
                    Some(it) if !it.has_leapt && next.saturating_sub(it.next) > LEAP => {
                        Seq { has_leapt: true, ..it }
                    }
                    Some(it) => Seq { next: next.max(it.next), ..Seq::default() },
                    None => Seq { next, ..Seq::default() },
                });
            }
            None => {}
        }
        for (writer, next) in carried {
            match writer {
                Some(writer) => self.note_writer(&writer, id),
                None => self.seq = Some(Seq { next, ..Seq::default() }),
            }
        }
    }

    /// Dates it, and takes over from the session's erasure before it, whose log Redis may still go back to.
    pub fn follow(&mut self, earlier: Option<&Self>) {
        self.at = self.at.max(unix_millis());
        if let Some(earlier) = earlier {
            (self.at, self.end) = (self.at.max(earlier.at + 1), self.end.max(earlier.end));
            let own = std::mem::replace(&mut self.starts, earlier.starts.clone());
            let purged = earlier.purge().into_iter().flat_map(|purge| purge.starts.clone());
            remember(&mut self.starts, own.into_iter().chain(purged).rev(), MOST_STARTS);
            self.dropped.clone_from(&earlier.dropped);
            if !earlier.time_left().is_zero() {
                for (writer, last) in &earlier.writers {
                    self.writers.entry(writer.clone()).or_insert(*last);
                }
                self.seq = self.seq.or(earlier.seq);
            }
        }
        self.seq = self.seq.map(|it| Seq { next: it.next, ..Seq::default() });
        self.forget_writers_past(MOST_WRITERS);
    }

    /// The same for an erasure for age. Only the workers of that earlier one can still be late.
    pub fn follow_for_age(&mut self, earlier: Option<&Self>) {
        self.forget_counts();
        self.is_for_age = true;
        self.follow(earlier);
    }

    /// Whether an entry that comes within its day may be late.
    pub fn may_hide_entries(&self) -> bool {
        !self.is_for_age || !self.writers.is_empty() || self.seq.is_some()
    }

    fn note_writer(&mut self, writer: &str, id: EntryId) {
        match self.writers.get_mut(writer) {
            Some(last) => *last = id,
            None => {
                self.forget_writers_past(2 * MOST_WRITERS);
                self.writers.insert(writer.into(), id);
            }
        }
    }

    fn forget_writers_past(&mut self, most: usize) {
        if self.writers.len() > most {
            let mut writers = Vec::from_iter(std::mem::take(&mut self.writers));
            writers.sort_by_key(|(_, last)| *last);
            self.writers = writers.into_iter().rev().take(MOST_WRITERS).collect();
        }
    }

    /// Whether it knows something of an erasure that `other` does not.
    pub fn is_ahead_of(&self, other: Option<&Self>) -> bool {
        let progress = |it: &Self| (it.at, it.is_reopened(), it.step);
        self.at > 0 && Some(progress(self)) > other.map(progress)
    }

    pub fn is_reopened(&self) -> bool {
        self.reopened_by.is_some()
    }

    pub fn names(&self, writer: &str) -> bool {
        self.writers.contains_key(writer)
    }

    fn names_parent_of(&self, entry: &Entry) -> bool {
        let Some(RunEvent::Claim(claim)) = RunEvent::of(entry) else { return false };
        claim.within.is_some_and(|parent| self.names(&parent))
    }

    /// Whether a stream is one that was erased, in a Redis that lacks this record and so may have gone back.
    pub fn is_of_stream(&self, first: &Entry, is_trimmed: bool) -> bool {
        // A stream may have begun with a late entry, which was removed before this erasure.
        let known = Vec::from_iter(self.starts.iter().chain(&self.dropped));
        // Redis gives out a time only once, but a producer may choose ids again for a new log.
        let is_new = first.id.time().is_none() || known.iter().any(|mark| mark.0 == first.id);
        first.id <= self.last_erased(first.id)
            && (is_trimmed || known.contains(&&Mark::of(first)) || !is_new)
    }

    /// Whether a stream with this head has lost nothing but erased and late entries.
    pub fn vouches_for(&self, head: Head) -> bool {
        head.removed == 0 || self.first.is_none() || self.first == head.first
    }

    /// Where the erased part ends, in a stream that begins with `first`. Going back may have restored
    /// entries that were lost before the erasure, and so come after the log's own end.
    pub fn last_erased(&self, first: EntryId) -> EntryId {
        first.time().map_or(self.end, |_| self.end.max(EntryId::new(self.at, 0)))
    }

    /// For how much longer an entry that comes may be late.
    pub fn time_left(&self) -> Duration {
        Duration::from_millis(self.at.saturating_add(DAY).saturating_sub(unix_millis()))
    }

    /// Whether the entry came within a day of the erasure, as far as its id tells.
    pub fn is_in_its_day(&self, id: EntryId) -> bool {
        match id.time().and_then(|time| time.checked_sub(self.at)) {
            Some(since) => since < DAY,
            None => !self.time_left().is_zero(),
        }
    }

    /// Whether it can still make any entry late, or has yet to learn where a stream begins.
    pub fn is_active(&self) -> bool {
        !self.is_reopened()
            || self.first.is_none()
            || !self.writers.is_empty()
            || self.seq.is_some()
    }

    /// Whether it is needed after its day: to show that Redis has not gone back behind a tombstone, or
    /// that a stream has lost nothing.
    pub fn is_lasting(&self) -> bool {
        self.version > 0 || (self.at > 0 && self.is_reopened())
    }

    pub fn note_dropped(&mut self, marks: impl IntoIterator<Item = Mark>) {
        remember(&mut self.dropped, marks, MOST_DROPPED);
    }

    pub fn forget_counts(&mut self) {
        (self.writers, self.seq) = Default::default();
    }

    /// Whether the next entry, which has these numbers, goes on with a count of the erased log within its day.
    pub fn is_continued_by(&mut self, entry: &Entry, numbers: Option<&EntryNumbers>) -> bool {
        if !self.is_in_its_day(entry.id) {
            return false;
        }
        self.is_copied |= entry.opens && entry.imported.is_some();
        let opens = entry.opens || (self.is_copied && entry.imported.is_some());
        let Some((writer, numbers)) = numbers else { return false };
        let (first, last) = (*numbers.start(), *numbers.end());
        // A worker that has yet to hear of the erasure may open a lane, which is a new writer.
        if let Some(lane) = writer.filter(|_| first == 0 && !opens && self.names_parent_of(entry)) {
            self.note_writer(lane, entry.id.without_era());
            return true;
        }
        match (*writer, &mut self.seq) {
            (Some(writer), _) if first == 0 || opens => {
                self.writers.remove(writer);
                false
            }
            (Some(writer), _) => self.names(writer),
            (None, None) => false,
            (None, Some(Seq { next, has_restarted, .. })) => {
                let is_below = first < *next;
                // A number just below the end is a retry of an erased entry, and no new start.
                *has_restarted |= opens || (is_below && first <= *next / 2);
                let is_new = opens || (*has_restarted && is_below);
                // A long count is forgotten a little early, so that a hole in the new one at just
                // that place cannot make all the rest of it late.
                if is_new && last.saturating_add(1 + *next / 8) >= *next {
                    self.seq = None;
                }
                !is_new
            }
        }
    }
}

/// Puts each mark in turn at the front, and keeps the `most` latest.
fn remember(known: &mut Vec<Mark>, marks: impl IntoIterator<Item = Mark>, most: usize) {
    for mark in marks {
        known.retain(|other| *other != mark);
        known.insert(0, mark);
        known.truncate(most);
    }
}
