//! Contexts and messages on their way into a settled log, and out of one.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::Value;

use super::{
    Assembler, MessageId, Publication, Slot, SlotId, StandIn, State, Store, Watcher,
    change::Effect, message_edits::bytes_of,
};
use crate::{
    conversation::{
        Spot,
        history::{Heading, Note, Sort},
    },
    event::{Event, RowId, Shape},
    selection::Target,
};

impl Store {
    /// The context's state as a settled log has it.
    pub fn settled_state(&self, slot: SlotId) -> Option<Value> {
        let mut json = self.definition(slot).to_json(self.kept_state(slot)?)?;
        for pointer in self.incremental(slot).map_or(&[][..], |kind| kind.not_settled()) {
            let (parent, name) = pointer.rsplit_once('/')?;
            json.pointer_mut(parent).and_then(Value::as_object_mut).map(|it| it.shift_remove(name));
        }
        Some(json)
    }

    pub fn read_state(&self, definition: usize, json: Value) -> serde_json::Result<State> {
        let kind = &self.kinds.all()[definition];
        let mut state = kind.definition.read_json(json)?;
        kind.incremental.iter().for_each(|kind| kind.rebuild(&mut state));
        Ok(state)
    }
}

impl<W: Watcher> Assembler<W> {
    pub(super) fn begin_trail(&mut self, slot: SlotId, events: Vec<Box<str>>) {
        let is_extension = !self.store.kinds.is_built_in(self.store.slots[slot].definition);
        if let Some(trails) = self.trails.as_mut().filter(|_| is_extension) {
            trails.begin(slot, events);
        }
    }

    /// Gives an event to a context that is not in the store yet, and to no other.
    pub fn replay(&mut self, slot: &Slot, state: &mut Option<State>, event: &Event<'_>) {
        let definition = self.store.kinds.definition(slot.definition);
        let context = self.context(slot.target, event);
        let replay = || {
            if definition.matches(event).is_some() {
                let state = state.get_or_insert_with(|| definition.start(event, &context));
                definition.update(state, event, &context);
            }
        };
        if catch_unwind(AssertUnwindSafe(replay)).is_err() {
            self.note_panic(slot.definition);
        }
    }

    /// Adds a context that a settled log has brought, with the events that it was made of, if any.
    pub fn place(&mut self, mut slot: Slot, state: State, is_aside: bool, events: Vec<Box<str>>) {
        let (definition, target, anchor) = (slot.definition, slot.target, slot.anchor);
        if let Some(&earlier) = self.store.indexes[definition].latest.get(&slot.id) {
            slot.reuse = slot.reuse.max(self.store.slots[earlier].reuse.saturating_add(1));
            // A session has one of each of these, and a notice may have begun it already.
            if target != Target::Chat && self.store.kinds.is_built_in(definition) {
                self.remove(earlier, false);
            }
        }
        (slot.born, slot.changed) = (self.revision(), self.revision());
        let id = if is_aside {
            let id = self.store.insert(slot, None);
            self.store.aside.insert(anchor, (id, state));
            id
        } else {
            let id = self.store.insert(slot, Some(state));
            if catch_unwind(AssertUnwindSafe(|| self.store.reindex(id))).is_err() {
                self.note_panic(definition);
            }
            self.watchers.of(target).for_each(|watcher| watcher.born(id));
            self.did_change(id, Effect::Any, Publication::Immediate);
            id
        };
        if !events.is_empty() {
            self.begin_trail(id, events);
        }
        self.marks.ended.1 = self.store.slots.len();
    }

    /// Adds the next message. It takes only rows that are in no other.
    pub fn place_message(
        &mut self,
        (heading, shape): (Heading, Shape),
        rows: impl Iterator<Item = RowId>,
        notes: impl Iterator<Item = (Spot, Note)>,
    ) -> MessageId {
        let (id, is_result) = (self.begin_message(heading), heading.sort == Sort::Result);
        let messages = &mut self.store.messages;
        messages.get_mut(id).shape = shape;
        // It is listed once it stands in for others, which it may have ceased to do.
        messages.uncovered.pop_if(|_| heading.sort == Sort::Unshown);
        for row in rows {
            if messages.of_row(row)[usize::from(is_result)].is_none() {
                messages.list(row, id, is_result);
            }
        }
        for (spot, note) in notes {
            if messages.of_row(spot.row).contains(&Some(id)) {
                messages.keep(spot, note);
            }
        }
        id
    }

    pub fn place_stand_in(&mut self, id: MessageId, stand_in: StandIn, is_aside: bool) {
        self.store.messages.held_bytes += bytes_of(&stand_in.unshown);
        if is_aside {
            self.store.messages.aside.insert(id, stand_in);
        } else {
            self.restore_stand_in(id, stand_in);
        }
    }

    /// Removes the nodes that do not belong in a copy.
    pub fn remove_where(&mut self, is_unwanted: impl Fn(&str, &Slot) -> bool) {
        for id in 0..self.store.slots.len() {
            if is_unwanted(self.store.definition(id).kind(), &self.store.slots[id]) {
                self.remove(id, false);
            }
        }
    }

    /// The same for notes. Nobody may be watching.
    pub fn remove_notes(&mut self, is_unwanted: impl Fn(&Note) -> bool) {
        for message in &mut self.store.messages.all {
            message.notes.retain(|(_, note)| !is_unwanted(note));
        }
    }
}
