//! What a definition may read of the rest of the session.

use serde_json::Value;

use super::{
    Change, Definition, Lens,
    definition::Effect,
    store::{SlotId, Store},
};
use crate::{
    event::Event,
    selection::{Parts, Selection, Target},
};

/// The session around the context that is being started or updated. Definitions registered earlier
/// have already seen the current event.
pub struct Context<'a> {
    pub(super) store: &'a Store,
    pub(super) watched: &'a [Selection],
    pub(super) target: Target,
    pub(super) event: &'a Event<'a>,
    pub(super) turn_began: SlotId,
    pub(super) changed: &'a [SlotId],
}

impl<'a> Context<'a> {
    /// The `data` of the most recently started other node of this kind, with nothing hidden.
    pub fn previous(&self, kind: &str) -> Option<Value> {
        let index = &self.store.indexes[self.store.kinds.position(kind)?];
        let mut nodes = index
            .all
            .iter()
            .rev()
            .filter_map(|id| self.store.render(*id, Lens::whole(Parts::NONE)));
        nodes.next().map(|node| node.data)
    }

    /// The state of the most recently started other context of `D`.
    pub fn previous_state<D: Definition>(&self) -> Option<&'a D::State> {
        self.store.last_state::<D>()
    }

    /// The location data that contexts of this kind have published on the current turn.
    pub fn turn_data(&self, kind: &str) -> Vec<Value> {
        self.location_data(kind, None)
    }

    /// The location data that contexts of this kind have published on the current step.
    pub fn step_data(&self, kind: &str) -> Vec<Value> {
        self.location_data(kind, Some(self.event.step))
    }

    fn location_data(&self, kind: &str, step: Option<Option<u64>>) -> Vec<Value> {
        let Some(position) = self.store.kinds.position(kind) else { return Vec::new() };
        let all = &self.store.indexes[position].all;
        let is_here = |id: &&SlotId| {
            **id >= self.turn_began
                && step.is_none_or(|step| self.store.slots[**id].location.step == step)
        };
        all[all.len() - all.iter().rev().take_while(is_here).count()..]
            .iter()
            .filter_map(|id| {
                self.store.definition(*id).location_data(self.store.states[*id].as_ref()?)
            })
            .collect()
    }

    /// Reports that the update did nothing but add `text` to one string of the node, which spares
    /// viewers' feeds a comparison of the whole node. `pointer` gives that string's JSON Pointer
    /// under a lens, or `None` if the lens hides it.
    pub fn appended(&self, text: &str, pointer: impl Fn(&Lens) -> Option<String>) -> Change {
        let append = |selection: &Selection| {
            let is_watched = selection.targets.contains(self.target);
            let pointer = is_watched.then(|| pointer(&Lens::previews(selection.hide)))??;
            Some((pointer, text.to_owned()))
        };
        Change(Effect::Appended(self.watched.iter().map(append).collect()))
    }

    /// The contexts of `D` that the current event changed; a removed one has no state.
    pub(crate) fn changed<D: Definition>(
        &self,
    ) -> impl Iterator<Item = (SlotId, Option<&'a D::State>)> {
        let position = self.store.position::<D>();
        let of_definition = move |id: &&SlotId| Some(self.store.slots[**id].definition) == position;
        self.changed.iter().filter(of_definition).map(|id| (*id, self.store.state::<D>(*id)))
    }
}
