//! Gives each entry of a stream its place in the order of folding, or knows it for a repeat.
//!
//! Every writer has a count, and so has the session's own `seq`. An entry that is ahead of its count
//! takes the next *range*, and keeps room there for the numbers that it passed over. When writer `a`
//! logs 0 and 3, `b` logs 0, and `a` then logs 1, the ranges are `[a0]`, `[a1 _ a3]` and `[b0]`.
//!
//! All of this follows from the stream alone. Time only comes in with the gap buffer, which decides how
//! long to wait for an empty place.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::recent::{Mark, Recent};
use crate::{
    entry::{WriterId, WriterNames},
    seam::{EarlierNumber, Seam},
};

/// A number further than this ahead of its count may be a mistake, such as a timestamp.
pub const LEAP: u64 = 10_000;
/// It was one, if the next number is within this many of where the count stood.
const NEAR: u64 = 100;

/// A `seq`, or with a writer, an `index`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Number {
    pub writer: Option<WriterId>,
    pub value: u64,
    /// A `seq` field may count from 1, so a log that starts there has no hole.
    pub may_count_from_one: bool,
}

/// The entry numbered `last`, with room before it for the numbers from `first` on.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct NumberRange {
    /// Ranges are folded in the order of their ids.
    pub id: u64,
    pub first: u64,
    pub last: u64,
    /// A hash of the writer's name.
    pub owner: u64,
}

impl NumberRange {
    /// Nothing waits for the numbers that a leap passed over.
    pub fn is_leap(self) -> bool {
        self.last - self.first > LEAP
    }
}

/// A count that stood at `from` met the number `to`, and no neighbour has borne that out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Leap {
    pub from: u64,
    pub to: u64,
}

/// What a numbered entry turns out to be.
pub(crate) enum Arrival {
    New(NumberRange),
    Repeat,
    /// A repeat of the number, with other content.
    Conflict,
}

#[derive(Default, Serialize, Deserialize)]
struct Count {
    /// A hash of the writer's name, which changes whenever the count goes back.
    owner: u64,
    /// One more than the highest number.
    next: u64,
    /// The ranges that have not come, by their first number: the last, and the range that awaits them.
    missing: BTreeMap<u64, (u64, NumberRange)>,
    leap: Option<Leap>,
    /// The seam that has come since its last new number.
    seam: Option<Seam>,
}

/// What a settled log keeps of a count. A hash of each recent entry would tell a conflict from a repeat,
/// but would also give away a deleted word to anybody who tried enough of them.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SettledCount {
    pub next: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    leap: Option<Leap>,
    #[serde(skip_serializing_if = "Option::is_none")]
    seam: Option<Seam>,
}

impl Count {
    /// Strikes `value` from the missing numbers.
    fn fill(&mut self, value: u64) -> Option<NumberRange> {
        let (&from, &(to, range)) = self.missing.range(..=value).next_back()?;
        if value > to {
            return None;
        }
        self.missing.remove(&from);
        self.missing.extend((from < value).then(|| (from, (value - 1, range))));
        self.missing.extend((value < to).then(|| (value + 1, (to, range))));
        Some(range)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Numbering {
    ranges: u64,
    session: Count,
    /// In the order in which they first wrote, which is their id.
    writers: Vec<(Box<str>, Count)>,
    /// Rebuilt from `writers` after a checkpoint.
    #[serde(skip)]
    ids: HashMap<Box<str>, WriterId>,
    recent: Recent,
    /// A `seq` that the session's count may begin with, with no hole before it.
    start: u64,
}

impl WriterNames for Numbering {
    fn name(&self, writer: Option<WriterId>) -> Option<&str> {
        Some(&self.writers.get(writer?.0)?.0)
    }

    fn id(&self, name: &str) -> Option<WriterId> {
        let is_it = |id: &usize| *self.writers[*id].0 == *name;
        let newest = self.writers.len().checked_sub(1).filter(is_it);
        let unindexed = || (self.ids.len()..self.writers.len()).rev().find(is_it);
        newest.or_else(|| Some(self.ids.get(name)?.0)).or_else(unindexed).map(WriterId)
    }
}

impl Numbering {
    pub fn writer(&mut self, name: &str) -> WriterId {
        if self.writers.last().is_some_and(|(newest, _)| **newest == *name) {
            return WriterId(self.writers.len() - 1);
        }
        let unindexed = self.writers.iter().enumerate().skip(self.ids.len());
        self.ids.extend(unindexed.map(|(id, (name, _))| (name.clone(), WriterId(id))));
        self.ids.get(name).copied().unwrap_or_else(|| {
            let count = Count { owner: xxh3_64(name.as_bytes()), ..Count::default() };
            self.writers.push((name.into(), count));
            WriterId(self.writers.len() - 1)
        })
    }

    /// The number that would continue the count of this writer, or with none, of the session.
    pub fn next_of(&self, writer: Option<&str>) -> u64 {
        let Some(name) = writer else { return self.session.next };
        self.id(name).map_or(0, |id| self.writers[id.0].1.next)
    }

    /// Stands for the writer's name, which can show in the view.
    pub fn hash_of(&self, writer: Option<WriterId>) -> u64 {
        writer.and_then(|writer| self.writers.get(writer.0)).map_or(0, |(_, count)| count.owner)
    }

    /// The range of an entry with no number.
    pub fn next_range(&mut self) -> NumberRange {
        self.ranges += 1;
        NumberRange { id: self.ranges, first: 0, last: 0, owner: 0 }
    }

    pub fn cross(&mut self, seam: Seam) {
        let writers = self.writers.iter_mut().map(|(_, count)| count);
        writers.chain([&mut self.session]).for_each(|count| count.seam = Some(seam));
    }

    /// Takes the count back, if `number` is the first since a seam and shows that it has gone back.
    pub fn recount(&mut self, number: Number, content: &[u8]) {
        let (value, count) = (number.value, self.count(number.writer));
        let Some(seam) = count.seam else { return };
        if value >= count.next {
            count.seam = None;
            return;
        }
        let owner = count.owner;
        let earlier = EarlierNumber {
            number: value,
            may_be_first: value == 0 || number.may_count_from_one,
            is_missing: count.missing.range(..=value).any(|(_, (to, _))| value <= *to),
            is_repeat: self.recent.contains(Mark::new(owner.wrapping_add(value), content)),
        };
        if let Some(next) = earlier.recount(seam) {
            let count = self.count(number.writer);
            count.missing.retain(|_, (to, _)| *to < next);
            // The hashes of the old numbers must not be taken for those of the new ones.
            count.owner = xxh3_64(&owner.to_le_bytes());
            (count.next, count.leap, count.seam) = (next, None, None);
        }
    }

    /// If `number` goes on from where its count stood before a leap, the count does too.
    pub fn undo_leap(&mut self, number: Number) -> Option<Leap> {
        let count = self.count(number.writer);
        let leap =
            count.leap.take_if(|leap| (leap.from..leap.from + NEAR).contains(&number.value))?;
        count.next = leap.from;
        count.missing.split_off(&leap.from);
        Some(leap)
    }

    pub fn place(&mut self, number: Number, content: &[u8]) -> Arrival {
        if number.writer.is_none() && self.session.next == 0 && number.value == self.start {
            self.session.next = self.start;
        }
        let Count { owner, next, .. } = *self.count(number.writer);
        let value = number.value;
        let mark = Mark::new(owner.wrapping_add(value), content);
        let range = if value < next {
            let count = self.count(number.writer);
            let Some(range) = count.fill(value) else { return self.compare(mark) };
            count.leap.take_if(|leap| value >= leap.from);
            range
        } else if value - next > LEAP && self.recent.contains(mark) {
            // A stray number that is retried, after the count has gone back.
            return Arrival::Repeat;
        } else {
            let range = NumberRange { first: next, last: value, owner, ..self.next_range() };
            let count = self.count(number.writer);
            count.next = value + 1;
            if value == next {
                count.leap = None;
            } else {
                count.missing.insert(next, (value - 1, range));
                count.leap =
                    count.leap.or(range.is_leap().then_some(Leap { from: next, to: value }));
            }
            range
        };
        self.recent.push(mark);
        Arrival::New(range)
    }

    /// Each writer's name, in the order of their ids.
    pub fn writers(&self) -> impl Iterator<Item = &str> {
        self.writers.iter().map(|(name, _)| &**name)
    }

    pub fn settled(&self, writer: Option<WriterId>) -> SettledCount {
        let count = writer.and_then(|writer| self.writers.get(writer.0)).map(|(_, count)| count);
        let Count { next, leap, seam, .. } = *count.unwrap_or(&self.session);
        SettledCount { next, leap, seam }
    }

    /// Goes on with a count of the log that was settled, unless this one has begun its own.
    pub fn resume(
        &mut self,
        writer: Option<WriterId>,
        SettledCount { next, leap, seam }: SettledCount,
    ) {
        let count = self.count(writer);
        if count.next == 0 {
            (count.next, count.leap, count.seam) =
                (next, leap.filter(|leap| leap.from <= next), seam);
        }
    }

    /// For a settled log that stands for so many events. Those that follow it are named by their position,
    /// so `foldgate publish` gives them that as their `seq`.
    pub fn may_start_at(&mut self, position: u64) {
        self.start = position;
    }

    /// Whether the `seq` 0 has come, after which the log cannot be one that counts from 1.
    pub fn has_seq_zero(&self) -> bool {
        self.session.next > 0 && !self.session.missing.contains_key(&0)
    }

    /// For a log whose `seq`s so far turn out to be no numbers.
    pub fn forget_seqs(&mut self) {
        self.session = Count::default();
    }

    pub fn bytes(&self) -> usize {
        const BYTES_PER_WRITER: usize = 250;
        self.recent.bytes() + self.writers.len() * BYTES_PER_WRITER
    }

    /// About how much of a checkpoint serves only to compare repeats.
    pub fn saved_hash_bytes(&self) -> usize {
        self.recent.saved_bytes()
    }

    fn compare(&self, mark: Mark) -> Arrival {
        if self.recent.contradicts(mark) { Arrival::Conflict } else { Arrival::Repeat }
    }

    fn count(&mut self, writer: Option<WriterId>) -> &mut Count {
        match writer.and_then(|writer| self.writers.get_mut(writer.0)) {
            Some((_, count)) => count,
            None => &mut self.session,
        }
    }
}
