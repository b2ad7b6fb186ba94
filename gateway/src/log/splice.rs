//! Numbers a log that has seams as if it had none, for a reader that takes a number seen before for a retry.

use std::collections::{HashMap, VecDeque};

use foldgate_projection::driver::Seam;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// As many entries as a fold compares a repeat with.
const REMEMBERED: usize = 10_000;

#[derive(Default)]
pub struct Splice {
    /// By a hash of the writer's name.
    counts: HashMap<Option<u64>, Count>,
    /// Hashes of the latest entries, with their writers and numbers.
    recent: VecDeque<u64>,
}

#[derive(Default)]
struct Count {
    /// One more than the highest number, before `shift` is added.
    next: u64,
    shift: u64,
    seam: Option<Seam>,
}

impl Splice {
    pub fn cross(&mut self, seam: Seam) {
        self.counts.values_mut().for_each(|count| count.seam = Some(seam));
    }

    /// The number for an entry that its writer numbered `own`. `may_count_from_one` is for a `seq` field.
    pub fn number(
        &mut self,
        writer: Option<&str>,
        own: u64,
        may_count_from_one: bool,
        content: &[u8],
    ) -> u64 {
        let writer = writer.map(|name| xxh3_64(name.as_bytes()));
        let count = self.counts.entry(writer).or_default();
        let mark = xxh3_64_with_seed(content, writer.unwrap_or_default().wrapping_add(own));
        let may_be_first = own == 0 || (own == 1 && may_count_from_one);
        if own >= count.next {
            count.seam = None;
        } else if let Some(seam) = count.seam
            && let Some(next) = seam.recount(own, may_be_first, self.recent.contains(&mark))
        {
            // A fold forgives a count from 1 its missing 0, but not in the middle of a log.
            let next = if may_be_first { own } else { next };
            let shift = count.shift.saturating_add(count.next - next);
            *count = Count { next, shift, seam: None };
        }
        count.next = count.next.max(own.saturating_add(1));
        self.recent.truncate(REMEMBERED - 1);
        self.recent.push_front(mark);
        own.saturating_add(count.shift)
    }

    /// How much the latest `seq` was raised by.
    pub fn seq_shift(&self) -> u64 {
        self.counts.get(&None).map_or(0, |count| count.shift)
    }
}
