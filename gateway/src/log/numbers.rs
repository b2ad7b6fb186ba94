//! A set of event numbers, which stays small because they mostly come in order.

use foldgate_projection::{Limits, driver::carried_counts};
use rangemap::RangeSet;

/// Each is below 2^53.
#[derive(Default)]
pub struct Numbers(RangeSet<u64>);

impl Numbers {
    /// Says whether `number` is new.
    pub fn insert(&mut self, number: u64) -> bool {
        let is_new = !self.contains(number);
        self.0.insert(number..number + 1);
        is_new
    }

    pub fn insert_all_below(&mut self, end: u64) {
        self.0.extend((end > 0).then_some(0..end));
    }

    pub fn contains(&self, number: u64) -> bool {
        self.0.contains(&number)
    }

    pub fn forget_from(&mut self, first: u64) {
        self.0.remove(first..u64::MAX);
    }

    /// One more than the highest, or 0.
    pub fn end(&self) -> u64 {
        self.0.last().map_or(0, |run| run.end)
    }
}

/// The next number of each count that a fold takes up from this event. A settled log whose entries have a `seq`
/// of their own does not go on with the old one.
pub fn counts_carried_by(event: &[u8], has_seq: bool) -> Vec<(Option<String>, u64)> {
    let mut counts = carried_counts(event).unwrap_or_default();
    counts.retain(|(writer, next)| *next <= Limits::SEQ_END && (writer.is_some() || !has_seq));
    counts
}
