//! Tells a log from another that ends with the same id. A producer that chooses its ids may well write
//! two chats that end alike.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Entry, EntryId, Purge};

/// Each entry shifts those before it up by this many bits, so that the seventeenth from the end is gone.
const TAIL_SHIFT: u32 = 4;

/// Of the ids and events of a log, wherever they are kept and whatever they fold to.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Checksum {
    pub last: EntryId,
    whole: u64,
    /// Of the last entries alone.
    tail: u64,
    /// The log had lost its start when it was read, so `whole` depends on when that was.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_trimmed: bool,
    /// If nothing has followed a purge: the [`short`](Self::short) of the log that it replaced.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    replaced: Option<u16>,
}

impl Checksum {
    /// Takes in the next entries. `purge` is the session's last.
    pub fn add(&mut self, entries: &[Entry], purge: Option<&Purge>) {
        for Entry { id, event, .. } in entries {
            let seed = id.millis ^ id.counter.rotate_left(48);
            let hash = xxh3_64_with_seed(event.as_deref().unwrap_or_default(), seed);
            self.whole = mix(self.whole, hash);
            self.tail = (self.tail << TAIL_SHIFT).wrapping_add(hash);
        }
        if let Some(last) = entries.last() {
            let ends_here = |purge: &&Purge| last.purged_at.is_some() && purge.through == last.id;
            (self.last, self.replaced) =
                (last.id, purge.filter(ends_here).and_then(|purge| purge.replaced));
        }
    }

    /// Whether the log ends with the last entry that a purge wrote.
    pub fn ends_with_purge(&self) -> bool {
        self.replaced.is_some()
    }

    /// What a purge may keep, which is too short to confirm a guess at the text.
    pub fn short(&self) -> u16 {
        let [whole, tail] = self.shorts();
        self.replaced.unwrap_or(if self.is_trimmed { tail } else { whole })
    }

    /// Whether the log has had no entry since `earlier`. It may have been moved, trimmed or purged.
    pub fn is_same_log_as(&self, earlier: &Self) -> bool {
        let is_unchanged =
            self.whole == earlier.whole || (self.is_trimmed && self.tail == earlier.tail);
        let is_purged =
            |short| earlier.replaced == Some(short) || earlier.shorts().contains(&short);
        (self.last == earlier.last && is_unchanged)
            || (self.last == earlier.last.without_era() && self.replaced.is_some_and(is_purged))
    }

    fn shorts(&self) -> [u16; 2] {
        [self.whole, self.tail].map(|sum| mix(0, sum) as u16)
    }
}

fn mix(sum: u64, hash: u64) -> u64 {
    xxh3_64_with_seed(&hash.to_le_bytes(), sum)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Forty entries that differ from another such log's only in the first.
    fn log(first: &'static str) -> Vec<Entry> {
        let entry = |(id, event): (u64, &'static str)| Entry {
            id: EntryId::new(id, 0),
            event: Some(event.into()),
            ..Entry::default()
        };
        (1..).zip([first].into_iter().chain(["token"; 39])).map(entry).collect()
    }

    fn sum(entries: &[Entry], purge: Option<&Purge>) -> Checksum {
        let mut sum = Checksum::default();
        entries.chunks(7).for_each(|page| sum.add(page, purge));
        sum
    }

    fn purged(old: Checksum, settled: &'static str) -> Checksum {
        let purge = Purge { through: old.last, replaced: Some(old.short()), ..Purge::default() };
        let (event, purged_at) = (Some(settled.into()), 1.try_into().ok());
        sum(&[Entry { id: old.last, event, purged_at, ..Entry::default() }], Some(&purge))
    }

    #[test]
    fn a_trim_and_purges_leave_a_log_the_same_and_another_start_does_not() {
        let (old, other) = (sum(&log("a"), None), sum(&log("b"), None));
        let trimmed = Checksum { is_trimmed: true, ..sum(&log("a")[20..], None) };
        let (once, twice) = (purged(old, "1"), purged(purged(old, "1"), "2"));
        for same in [old, trimmed, once, twice, purged(trimmed, "1")] {
            assert!(same.is_same_log_as(&old));
        }
        assert!(twice.is_same_log_as(&once));
        for new in [other, purged(other, "3"), sum(&log("a")[..39], None)] {
            assert!(!new.is_same_log_as(&old) && !new.is_same_log_as(&once));
        }
    }
}
