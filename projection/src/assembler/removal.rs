//! How contexts leave the view: for good, or until their version shows again.

use super::{Assembler, Publication, SlotId, Watcher, change::Effect};
use crate::{conversation::Order, ledger::Reach, selection::Target};

impl<W: Watcher> Assembler<W> {
    /// Takes a context out of the view. If it `is_kept`, its state is set aside.
    pub(super) fn remove(&mut self, slot: SlotId, is_kept: bool) {
        if self.store.states[slot].is_none() {
            return;
        }
        self.will_change(slot);
        if let Some(state) = self.store.remove(slot).filter(|_| is_kept) {
            self.store.aside.insert(self.store.slots[slot].anchor, (slot, state));
        } else {
            self.sizes.outdate(slot);
        }
        self.did_change(slot, Effect::Any, Publication::Immediate);
        if self.store.slots[slot].target == Target::Chat {
            self.marks.last_removal = self.marks.revision;
        }
    }

    /// Puts back the context that was set aside at this anchor. It has its old key.
    pub(super) fn bring_back(&mut self, anchor: u64) {
        let Some((slot, state)) = self.store.aside.remove(&anchor) else { return };
        self.warn_of_messages(slot, Publication::Immediate);
        self.will_change(slot);
        self.store.states[slot] = Some(state);
        self.store.chat.insert(anchor, slot);
        self.store.reindex(slot);
        self.did_change(slot, Effect::Any, Publication::Immediate);
    }

    pub(super) fn discard(&mut self, anchor: u64) {
        if let Some((slot, _)) = self.store.aside.remove(&anchor) {
            self.sizes.outdate(slot);
        }
    }

    /// Removes these for good, and gives those that were out of reach.
    pub(super) fn remove_all(
        &mut self,
        mut slots: Vec<SlotId>,
        reach: Reach,
        order: &mut Order,
    ) -> Vec<SlotId> {
        slots.retain(|slot| {
            let is_aside = self.store.states[*slot].is_none();
            if is_aside && reach == Reach::Shown {
                return self.store.kept_state(*slot).is_some();
            } else if self.store.kept_state(*slot).is_some() {
                let anchor = self.store.slots[*slot].anchor;
                self.remove(*slot, false);
                self.discard(anchor);
                order.set_aside(anchor);
                order.discard(anchor);
            }
            false
        });
        slots
    }
}
