//! Numbers a log that has seams as if it had none, for a reader that takes a number seen before for a retry.
//!
//! A writer that logs 0 1 2, and after a restart 0 1, is numbered 0 1 2 3 4. Whether a count has gone
//! back is for [`EarlierNumber`] to say, as it is in a fold.

use std::collections::{HashMap, VecDeque};

use foldgate_projection::driver::{EarlierNumber, Seam};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{Numbers, numbers::counts_carried_by};

#[derive(Default)]
pub struct Renumberer {
    /// By a hash of the writer's name.
    counts: HashMap<Option<u64>, Count>,
    /// Hashes of the latest entries, with their writers and numbers.
    recent: VecDeque<u64>,
}

#[derive(Default)]
struct Count {
    shift: u64,
    /// The numbers that have come, before `shift` is added.
    seen: Numbers,
    seam: Option<Seam>,
}

impl Renumberer {
    /// Takes the seam before the next entry, if there is one.
    pub fn cross(&mut self, seam: Option<Seam>) {
        if seam.is_some() {
            self.counts.values_mut().for_each(|count| count.seam = seam);
        }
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
        if own >= count.seen.end() {
            count.seam = None;
        } else if let Some(seam) = count.seam {
            let (is_missing, is_repeat) = (!count.seen.contains(own), self.recent.contains(&mark));
            if let Some(next) =
                (EarlierNumber { number: own, may_be_first, is_missing, is_repeat }).recount(seam)
            {
                // A fold forgives a count from 1 its missing 0, but not in the middle of a log.
                let next = if may_be_first { own } else { next };
                count.shift = count.shift.saturating_add(count.seen.end() - next);
                count.seam = None;
                count.seen.forget_from(next);
            }
        }
        count.seen.insert(own);
        self.recent.truncate(EarlierNumber::COMPARED - 1);
        self.recent.push_front(mark);
        own.saturating_add(count.shift)
    }

    /// Takes up the counts that an event carries over, if it ends a settled log, and gives them.
    pub fn carry(&mut self, event: &[u8], has_seq: bool) -> Vec<(Option<String>, u64)> {
        let counts = counts_carried_by(event, has_seq);
        for (writer, next) in &counts {
            let writer = writer.as_ref().map(|name| xxh3_64(name.as_bytes()));
            self.counts.entry(writer).or_default().seen.insert_all_below(*next);
        }
        counts
    }

    /// How much the latest `seq` was raised by.
    pub fn seq_shift(&self) -> u64 {
        self.counts.get(&None).map_or(0, |count| count.shift)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn renumbered(before: &[u64], seam: Seam, after: &[u64]) -> Vec<u64> {
        let mut renumberer = Renumberer::default();
        before.iter().for_each(|own| _ = renumberer.number(Some("w"), *own, false, b"before"));
        renumberer.cross(Some(seam));
        after.iter().map(|own| renumberer.number(Some("w"), *own, false, b"after")).collect()
    }

    #[test]
    fn a_count_that_goes_back_after_a_seam_is_moved_past_the_old_one() {
        assert_eq!(renumbered(&[0, 1, 2], Seam::Restart, &[0, 1]), [3, 4]);
        assert_eq!(renumbered(&[0, 1, 2], Seam::Fork, &[2, 3]), [3, 4]);
    }

    #[test]
    fn a_late_entry_after_a_seam_fills_its_hole_as_it_does_in_a_fold() {
        for seam in [Seam::Restart, Seam::Trimmed, Seam::Fork] {
            assert_eq!(renumbered(&[0, 1, 3], seam, &[2, 4]), [2, 4]);
        }
    }
}
