//! The events of plugins' nodes, which a settled log keeps as they are.

use foldhash::HashMap;

use super::SlotId;
use crate::event::{Body, Event};

/// The events of each context that has been made of nothing but a plugin's own events.
#[derive(Default)]
pub(crate) struct Trails {
    by_slot: HashMap<SlotId, Vec<Box<str>>>,
    bytes: usize,
}

impl Trails {
    pub fn of(&self, slot: SlotId) -> &[Box<str>] {
        self.by_slot.get(&slot).map_or(&[], Vec::as_slice)
    }

    pub(super) fn begin(&mut self, slot: SlotId, events: Vec<Box<str>>) {
        self.bytes += events.iter().map(|event| event.len()).sum::<usize>();
        self.by_slot.insert(slot, events);
    }

    /// A vocabulary's event may repeat any message, so a context that takes one cannot keep its events.
    pub(super) fn follow(&mut self, slot: SlotId, event: &Event<'_>) {
        match (&event.body, self.by_slot.get_mut(&slot)) {
            (Body::Source(source), Some(trail)) if !source.is_known => {
                self.bytes += size_of::<Box<str>>() + source.text.len();
                trail.push(source.text.into());
            }
            (_, Some(_)) => _ = self.by_slot.remove(&slot),
            (_, None) => {}
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }
}
