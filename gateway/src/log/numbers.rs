//! A set of event numbers, which stays small because they mostly come in order.

use std::collections::BTreeMap;

#[derive(Default)]
pub struct Numbers {
    /// The first of each run, and one past its last.
    runs: BTreeMap<u64, u64>,
}

impl Numbers {
    /// Whether `seq`, which is below 2^53, is new.
    pub fn insert(&mut self, seq: u64) -> bool {
        match self.runs.range_mut(..=seq).next_back() {
            Some((_, end)) if seq < *end => return false,
            Some((_, end)) if seq == *end => *end += 1,
            _ => _ = self.runs.insert(seq, seq + 1),
        }
        true
    }

    /// One more than the highest, or 0.
    pub fn end(&self) -> u64 {
        self.runs.last_key_value().map_or(0, |(_, end)| *end)
    }
}
