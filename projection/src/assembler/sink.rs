//! What the ledger may ask of the assembler.

use super::{Assembler, Publication, Watcher, change::Effect, slot::Owner};
use crate::{
    event::{Event, Extent, RowId, Sink},
    selection::Target,
};

impl<W: Watcher> Sink for Assembler<W> {
    fn take(&mut self, event: &Event<'_>) -> bool {
        self.dispatch(event)
    }

    fn anchor(&self, row: RowId) -> Option<u64> {
        let slot = &self.store.slots[self.store.of_row(row)?];
        (slot.target == Target::Chat).then_some(slot.anchor)
    }

    fn rows_from(&self, anchor: u64) -> Vec<RowId> {
        self.store
            .chat
            .range(anchor..)
            .filter_map(|(_, slot)| self.store.slots[*slot].owner.row())
            .collect()
    }

    fn reorder(&mut self, rows: &[RowId], opening: Option<RowId>) {
        let slots = rows.iter().filter_map(|row| self.store.of_row(*row));
        let slots = slots.flat_map(|slot| self.with_companions(slot)).collect();
        self.arrange(slots, opening.and_then(|row| self.store.of_row(row)));
    }

    fn put_in_place_of(&mut self, row: RowId, other: RowId) {
        if let (Some(slot), Some(other)) = (self.store.of_row(row), self.store.of_row(other)) {
            self.move_to(slot, self.store.slots[other].anchor);
        }
    }

    fn set_message(&mut self, row: RowId, message_id: Option<&str>) {
        if let Some(slot) =
            self.store.of_row(row).filter(|slot| self.store.slots[*slot].target == Target::Chat)
        {
            self.will_change(slot);
            self.store.slots[slot].message = message_id.map(Into::into);
            self.did_change(slot, Effect::Any, Publication::Immediate);
        }
    }

    fn sweep(&mut self, extent: Extent<'_>) {
        let store = &mut self.store;
        let slots = match extent {
            Extent::From(anchor) => store.chat.range(anchor..).map(|(_, slot)| *slot).collect(),
            Extent::Run(run) => store.others_by_run.remove(&run).unwrap_or_default(),
            Extent::Message(id) => store.others_by_message.remove(id).unwrap_or_default(),
        };
        for slot in slots {
            if let Owner::Conversation { .. } = self.store.slots[slot].owner {
                self.remove(slot);
            }
        }
    }
}
