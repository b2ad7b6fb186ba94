//! Gives every event a number, keeping the order, repeats and holes that a fold would find.
//!
//! An unnumbered event follows the highest number before it, and moves all higher ones up by one.

use anyhow::ensure;
use foldgate_projection::Limits;

pub struct Numbering {
    base: u64,
    /// What is added to the log's own numbers, once the first has shown where they start.
    offset: Option<u64>,
    /// One more than the highest of the log's own numbers.
    end: u64,
    /// From which of the log's own numbers on, how many unnumbered events come before.
    shifts: Vec<(u64, u64)>,
}

impl Numbering {
    /// No number is below `base`.
    pub fn new(base: u64) -> Self {
        Self { base, offset: None, end: 0, shifts: Vec::new() }
    }

    /// Call it before the first number.
    pub fn begin_at(&mut self, base: u64) {
        self.base = self.base.max(base);
    }

    /// Whether some number is taken before the log's own begin, which must then not begin at 1.
    pub fn has_begun_without_own(&self) -> bool {
        self.offset.is_none() && (self.base > 1 || !self.shifts.is_empty())
    }

    pub fn number(&mut self, own: Option<u64>) -> anyhow::Result<u64> {
        let number = match own {
            Some(own) => {
                // A log that already continues the session keeps its numbers.
                let offset =
                    *self.offset.get_or_insert(if own < self.base { self.base } else { 0 });
                ensure!(own + offset >= self.base, "its number, {own}, is taken in the session");
                self.end = self.end.max(own + 1);
                own + offset + self.shift_at(own)
            }
            None => {
                let shift = self.shift_at(self.end);
                self.shifts.pop_if(|(from, _)| *from == self.end);
                self.shifts.push((self.end, shift + 1));
                self.end + self.offset.unwrap_or(self.base) + shift
            }
        };
        ensure!(number < Limits::SEQ_END, "its number would not be below 2^53");
        Ok(number)
    }

    fn shift_at(&self, own: u64) -> u64 {
        let earlier = self.shifts.partition_point(|(from, _)| *from <= own);
        self.shifts[..earlier].last().map_or(0, |(_, shift)| *shift)
    }
}
