//! How the assembler takes what the ledger tells it.

use super::{
    Assembler, Publication, SlotId, Watcher,
    change::Effect,
    slot::{Owner, Slot},
};
use crate::{
    conversation::Order,
    event::Event,
    ledger::{Amendment, Sink},
    run::Runs,
    selection::Target,
};

impl<W: Watcher> Sink for Assembler<W> {
    fn take(&mut self, event: &Event<'_>, runs: &Runs, order: &mut Order) -> bool {
        self.dispatch(event, runs, order)
    }

    fn amend(&mut self, amendment: Amendment<'_>) {
        let (revision, store) = (self.revision(), &mut self.store);
        let removed = match amendment {
            Amendment::Move { from, to } => {
                let Some(slot) = store.chat.get(&from).copied() else { return };
                self.change(slot, |slot| (slot.anchor, slot.moved) = (to, revision));
                self.store.chat.remove(&from);
                self.store.chat.insert(to, slot);
                return;
            }
            Amendment::PutInPlaceOf { row, other } => {
                let Some((slot, other)) = store.of_row(row).zip(store.of_row(other)) else {
                    return;
                };
                let to = store.slots[other].anchor;
                return self.change(slot, |slot| (slot.anchor, slot.moved) = (to, revision));
            }
            Amendment::SetMessage { row, id } => {
                let slot = store.of_row(row).filter(|it| store.slots[*it].target == Target::Chat);
                let Some(slot) = slot else { return };
                return self.change(slot, |slot| slot.message = id.map(Into::into));
            }
            Amendment::RemoveFrom(anchor) => store.chat.range(anchor..).map(|it| *it.1).collect(),
            Amendment::RemoveTurn(turn) => store.others_by_turn.remove(&turn).unwrap_or_default(),
            Amendment::RemoveMessage(id) => store.others_by_message.remove(id).unwrap_or_default(),
        };
        for slot in removed {
            if let Owner::Conversation { .. } = self.store.slots[slot].owner {
                self.remove(slot);
            }
        }
    }
}

impl<W: Watcher> Assembler<W> {
    fn change(&mut self, slot: SlotId, change: impl FnOnce(&mut Slot)) {
        self.will_change(slot);
        change(&mut self.store.slots[slot]);
        self.did_change(slot, Effect::Any, Publication::Immediate);
    }
}
