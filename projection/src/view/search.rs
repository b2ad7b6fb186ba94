//! Finds the newest chat nodes that show, one at a time, in a chat that may change meanwhile.

use std::collections::BTreeSet;

use crate::assembler::{SlotId, Store};

/// Walks down the chat from an anchor. Only rendering a context tells whether it shows, so the
/// caller does that, and reports again on any context that changes after it was passed.
#[derive(Default)]
pub(super) struct Search {
    below: u64,
    wanted: usize,
    /// The anchors from this one up to `below` have been passed.
    reached: u64,
    shown: BTreeSet<(u64, SlotId)>,
}

impl Search {
    /// A search for `wanted` nodes with anchors less than `below`.
    pub fn new(below: u64, wanted: usize) -> Self {
        Self { below, wanted, reached: below, shown: BTreeSet::new() }
    }

    /// The context to look at next, unless enough have shown or none is left.
    pub fn next(&self, store: &Store) -> Option<SlotId> {
        let next = || store.chat.range(..self.reached).next_back().map(|(_, id)| *id);
        (self.shown.len() < self.wanted).then(next)?
    }

    pub fn pass(&mut self, anchor: u64) {
        self.reached = anchor;
    }

    pub fn has_passed(&self, anchor: u64) -> bool {
        (self.reached..self.below).contains(&anchor)
    }

    pub fn note_shown(&mut self, anchor: u64, id: SlotId) {
        if self.has_passed(anchor) {
            self.shown.insert((anchor, id));
        }
    }

    pub fn forget(&mut self, anchor: u64, id: SlotId) {
        self.shown.remove(&(anchor, id));
    }

    /// The anchor of the oldest node that was wanted, if there are that many.
    pub fn last_wanted(&self) -> Option<u64> {
        self.shown.iter().nth(self.shown.len().checked_sub(self.wanted)?).map(|(anchor, _)| *anchor)
    }

    pub fn has_found_below(&self, floor: u64) -> bool {
        self.shown.first().is_some_and(|(anchor, _)| *anchor < floor)
    }
}
