//! How the store answers a definition that asks about other contexts.

use std::any::{Any, TypeId};

use serde_json::Value;

use super::{Definition, Lens, SlotId, Store, definition::Others};
use crate::selection::Parts;

impl Others for Store {
    fn last_data(&self, kind: &str) -> Option<Value> {
        let mut newest_first = self.indexes[self.kinds.position(kind)?].all.iter().rev();
        newest_first.find_map(|id| self.render(*id, Lens::whole(Parts::NONE))).map(|node| node.data)
    }

    fn last_state_of(&self, definition: TypeId) -> Option<&dyn Any> {
        let index = &self.indexes[self.kinds.all().iter().position(|kind| kind.is(definition))?];
        index.all.iter().rev().find_map(|id| self.state_at(*id))
    }

    fn location_data(
        &self,
        kind: &str,
        first: SlotId,
        turn: Option<u64>,
        step: Option<Option<u64>>,
    ) -> Vec<Value> {
        let Some(position) = self.kinds.position(kind) else { return Vec::new() };
        let slot = |id: &SlotId| &self.slots[*id];
        let recent = self.indexes[position].all.iter().rev().take_while(|id| **id >= first);
        let here = recent
            .filter(|id| slot(id).turn.zip(turn).is_none_or(|(its, turn)| its == turn))
            .take_while(|id| step.is_none_or(|step| slot(id).step == step));
        let data =
            here.filter_map(|id| self.definition(*id).location_data(self.states[*id].as_ref()?));
        let mut data: Vec<_> = data.collect();
        data.reverse();
        data
    }

    fn is_of(&self, slot: SlotId, definition: TypeId) -> bool {
        self.kinds.all()[self.slots[slot].definition].is(definition)
    }

    fn state_at(&self, slot: SlotId) -> Option<&dyn Any> {
        Some(self.states[slot].as_deref()?)
    }
}

impl Store {
    /// `None` if the context is another definition's, or has been removed.
    pub fn state<D: Definition>(&self, slot: SlotId) -> Option<&D::State> {
        self.state_at(slot)?.downcast_ref()
    }

    /// The contexts of `D` that have not been removed, oldest first.
    pub fn all_of<D: Definition>(&self) -> impl Iterator<Item = (SlotId, &D::State)> {
        let kinds = self.kinds.all().iter().zip(&self.indexes);
        let slots =
            kinds.filter(|(kind, _)| kind.is(TypeId::of::<D>())).flat_map(|(_, index)| &index.all);
        slots.filter_map(|slot| Some((*slot, self.state::<D>(*slot)?)))
    }

    /// The same as [`last_state`](Self::last_state), for a change that no node shows or nobody watches.
    pub fn last_state_mut<D: Definition>(&mut self) -> Option<&mut D::State> {
        let (slot, _) = self.all_of::<D>().last()?;
        self.states[slot].as_mut()?.downcast_mut()
    }

    /// The state of the most recently started context of `D`.
    pub fn last_state<D: Definition>(&self) -> Option<&D::State> {
        self.last_state_of(TypeId::of::<D>())?.downcast_ref()
    }
}
