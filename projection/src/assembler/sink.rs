//! How the assembler takes what the ledger tells it.

use std::sync::Arc;

use super::{Assembler, Publication, SlotId, Watcher, change::Effect, slot::Slot};
use crate::{
    conversation::Order,
    event::{Event, RowId},
    ledger::{Amendment, Sink},
    run::Runs,
};

impl<W: Watcher> Sink for Assembler<W> {
    fn take(&mut self, event: &Event<'_>, runs: &Runs, order: &mut Order) -> bool {
        self.dispatch(event, runs, order)
    }

    fn amend(&mut self, amendment: Amendment<'_>, order: &mut Order) {
        let (revision, store) = (self.revision(), &mut self.store);
        match amendment {
            Amendment::Move { from, to } => {
                let Some(slot) = store.chat.get(&from).copied() else { return };
                self.warn_of_messages(slot, Publication::Immediate);
                self.change(slot, |slot| (slot.anchor, slot.moved) = (to, revision));
                self.store.chat.remove(&from);
                self.store.chat.insert(to, slot);
            }
            Amendment::History(edit) => self.edit_history(edit),
            Amendment::SetMessage { row, id } => {
                let Some(slot) = store.of_row(row) else { return };
                self.change(slot, |slot| slot.message = id.map(Into::into));
            }
            Amendment::SetMeta { id, rows, meta } => self.set_meta(id, rows, meta),
            Amendment::SetAside(anchor) => {
                store
                    .chat
                    .get(&anchor)
                    .copied()
                    .into_iter()
                    .for_each(|slot| self.remove(slot, true));
            }
            Amendment::Restore(anchor) => self.bring_back(anchor),
            Amendment::Discard(anchor) => self.discard(anchor),
            Amendment::RemoveTurn(turn, reach) => {
                let Some(slots) = store.others_by_turn.remove(&turn) else { return };
                let left = self.remove_all(slots, reach, order);
                self.store.others_by_turn.extend((!left.is_empty()).then_some((turn, left)));
            }
            Amendment::RemoveMessage(id, reach) => {
                let Some((id, slots)) = store.others_by_message.remove_entry(id) else { return };
                let left = self.remove_all(slots, reach, order);
                self.store.others_by_message.extend((!left.is_empty()).then_some((id, left)));
            }
        }
    }
}

impl<W: Watcher> Assembler<W> {
    fn set_meta(&mut self, id: &str, rows: &[RowId], meta: Option<&Arc<str>>) {
        let others = self.store.others_by_message.get(id).into_iter().flatten().copied();
        let of_rows = rows.iter().filter_map(|row| self.store.of_row(*row));
        let slots: Vec<_> = of_rows.chain(others).collect();
        slots.iter().for_each(|slot| self.will_change(*slot));
        let old = match meta {
            Some(meta) => self.store.meta.insert(id.into(), meta.clone()),
            None => self.store.meta.remove(id),
        };
        let bytes = |meta: Option<&Arc<str>>| meta.map_or(0, |meta| meta.len() + 2 * id.len());
        self.marks.meta_bytes = self.marks.meta_bytes + bytes(meta) - bytes(old.as_ref());
        slots
            .into_iter()
            .for_each(|slot| self.did_change(slot, Effect::Any, Publication::Immediate));
    }

    fn change(&mut self, slot: SlotId, change: impl FnOnce(&mut Slot)) {
        self.will_change(slot);
        change(&mut self.store.slots[slot]);
        self.did_change(slot, Effect::Any, Publication::Immediate);
    }
}
