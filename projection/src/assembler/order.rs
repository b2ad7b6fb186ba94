//! Anchors: handing them out, and moving nodes when a producer restates its messages in order.

use foldhash::HashSet;

use super::{Assembler, Publication, SlotId, Watcher, change::Effect};
use crate::selection::Target;

/// The room between neighbours, for nodes that are later moved between them.
const STRIDE: u64 = 1 << 16;

impl<W: Watcher> Assembler<W> {
    pub(super) fn next_anchor(&mut self) -> u64 {
        self.marks.last_anchor += STRIDE;
        self.marks.last_anchor
    }

    /// A row's context and, if it is new, those that other definitions began from its events.
    pub(super) fn with_companions(&self, slot: SlotId) -> impl Iterator<Item = SlotId> {
        let slots = &self.store.slots;
        let is_new = slots[slot].born == self.marks.revision;
        let after = (slot + 1..slots.len())
            .take_while(move |other| is_new && slots[*other].owner.row().is_none());
        [slot].into_iter().chain(after.filter(|other| slots[*other].target == Target::Chat))
    }

    /// Puts these chat contexts into this order. `opening` is the one that began the current turn.
    pub(super) fn arrange(&mut self, mut listed: Vec<SlotId>, opening: Option<SlotId>) {
        let mut seen = HashSet::default();
        listed.retain(|slot| self.store.states[*slot].is_some() && seen.insert(*slot));
        let opening = opening.filter(|slot| self.belongs_before_turn(*slot, &listed));

        // Walking back keeps what streamed in place, and moves the question that arrived after it.
        let mut stays = vec![false; listed.len()];
        let mut lowest = u64::MAX;
        for (index, slot) in listed.iter().enumerate().rev() {
            if opening == Some(*slot) {
                lowest = lowest.min(self.marks.turn_anchor);
            }
            stays[index] = self.anchor_of(*slot) < lowest;
            lowest = lowest.min(self.anchor_of(*slot));
        }

        let mut run_start = 0_usize;
        for index in (0..=listed.len()).filter(|index| stays.get(*index) != Some(&false)) {
            let before =
                run_start.checked_sub(1).map_or(0, |previous| self.anchor_of(listed[previous]));
            let next =
                listed.get(index).map_or(self.marks.last_anchor + 1, |slot| self.anchor_of(*slot));
            if run_start < index && !self.fit(&listed[run_start..index], before, next) {
                for slot in &listed[run_start..] {
                    let anchor = self.next_anchor();
                    self.move_to(*slot, anchor);
                }
                return;
            }
            run_start = index + 1;
        }
    }

    /// Whether `slot` is new, and follows nothing that the turn had already shown.
    fn belongs_before_turn(&self, slot: SlotId, listed: &[SlotId]) -> bool {
        let is_new = |slot: SlotId| self.store.slots[slot].born == self.marks.revision;
        let turn = self.marks.turn_anchor;
        let mut earlier = listed.iter().take_while(|other| **other != slot);
        turn > 0
            && is_new(slot)
            && earlier.all(|other| is_new(*other) || self.anchor_of(*other) < turn)
    }

    /// Moves `run` between two anchors, if there is room. Where the current turn began between
    /// them it goes to the turn's start, ahead of nodes that the producer did not list.
    fn fit(&mut self, run: &[SlotId], after: u64, before: u64) -> bool {
        let turn = self.marks.turn_anchor;
        let high = if after < turn && turn < before { turn } else { before };
        let low = self.store.chat.range(..high).next_back().map_or(0, |(anchor, _)| *anchor);
        // Other targets and the turn itself hold the multiples of the stride.
        let low = low.max((high - 1) / STRIDE * STRIDE);
        let step = (high - low) / (run.len() as u64 + 1);
        if step > 0 {
            (1..).zip(run).for_each(|(place, slot)| self.move_to(*slot, low + place * step));
        }
        step > 0
    }

    fn anchor_of(&self, slot: SlotId) -> u64 {
        self.store.slots[slot].anchor
    }

    pub(super) fn move_to(&mut self, slot: SlotId, anchor: u64) {
        self.will_change(slot);
        if self.store.slots[slot].target == Target::Chat {
            self.store.chat.remove(&self.anchor_of(slot));
            self.store.chat.insert(anchor, slot);
        }
        self.store.slots[slot].anchor = anchor;
        self.store.slots[slot].moved = self.marks.revision;
        self.did_change(slot, Effect::Any, Publication::Immediate);
    }
}
