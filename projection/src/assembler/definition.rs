//! The trait behind every node kind, and what it may read of the rest of the session.

use std::{
    any::{Any, TypeId},
    borrow::Cow,
};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    change::{Change, Effect, Publication},
    lens::{Lens, View},
    slot::SlotId,
};
use crate::{
    event::Event,
    selection::{Selection, Target},
};

/// A small state machine that turns events into the nodes of one kind.
///
/// Each id that [`matches`](Self::matches) names has a *context* with a state of its own. Every
/// method must be a pure function of its arguments, or replicas will disagree.
pub trait Definition: Send + Sync + 'static {
    /// What a context remembers. Checkpoints hold it.
    type State: Serialize + DeserializeOwned + Send + Sync + 'static;
    /// The node's `data`.
    type Data: Serialize;

    /// The `kind` of its nodes: letters, digits, `-`, `_` and `.`.
    fn kind(&self) -> &str;

    /// The projection that its nodes belong to.
    fn target(&self) -> Target {
        Target::Chat
    }

    /// Change this with the definition's behaviour, to retire older cursors and checkpoints.
    fn version(&self) -> u64 {
        0
    }

    /// Which of its contexts the event is for, if any.
    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>>;

    /// A new context's state. [`update`](Self::update) gets the same event next.
    fn start(&self, event: &Event<'_>, context: &Context<'_>) -> Self::State;

    /// Folds one matched event.
    fn update(&self, state: &mut Self::State, event: &Event<'_>, context: &Context<'_>) -> Change;

    /// Whether another start for the same id should open a new context.
    fn is_finished(&self, _state: &Self::State) -> bool {
        true
    }

    /// How soon viewers should see what the event changed.
    fn publication(&self, event: &Event<'_>) -> Publication {
        if event.is_token() { Publication::Frame } else { Publication::Immediate }
    }

    /// A value for other definitions to read from the context's turn or step.
    fn location_data(&self, _state: &Self::State) -> Option<Value> {
        None
    }

    /// The context's node as seen through `lens`, or `None` if it has nothing to show.
    fn view(&self, state: &Self::State, lens: &mut Lens) -> Option<View<Self::Data>>;
}

/// The contexts that an event is for.
#[derive(Debug)]
#[non_exhaustive]
pub enum Match<'e> {
    /// Opens a context for the id, unless an unfinished one has it.
    Start(Cow<'e, str>),
    /// Goes to the latest context with the id, and opens one if its start was lost.
    Update(Cow<'e, str>),
    /// Goes to the latest context with the id, if there is one.
    Known(Cow<'e, str>),
    /// Goes to every unfinished context.
    Unfinished,
    /// Drops the latest context with the id, and its node.
    Remove(Cow<'e, str>),
}

/// The session around the context that is being started or updated. Definitions registered earlier
/// have already seen the current event.
pub struct Context<'a> {
    pub(super) others: &'a dyn Others,
    pub(super) watched: &'a [Selection],
    pub(super) target: Target,
    pub(super) event: &'a Event<'a>,
    pub(super) turn_began: SlotId,
    pub(super) changed: &'a [SlotId],
}

impl<'a> Context<'a> {
    /// The `data` of the most recently started other node of this kind, with nothing hidden.
    pub fn previous(&self, kind: &str) -> Option<Value> {
        self.others.last_data(kind)
    }

    /// The state of the most recently started other context of `D`.
    pub fn previous_state<D: Definition>(&self) -> Option<&'a D::State> {
        self.others.last_state_of(TypeId::of::<D>())?.downcast_ref()
    }

    /// The location data that contexts of this kind have published on the current turn.
    pub fn turn_data(&self, kind: &str) -> Vec<Value> {
        self.others.location_data(kind, self.turn_began, self.event.turn, None)
    }

    /// The location data that contexts of this kind have published on the current step.
    pub fn step_data(&self, kind: &str) -> Vec<Value> {
        self.others.location_data(kind, self.turn_began, self.event.turn, Some(self.event.step))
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
        let changed = self.changed.iter().filter(|id| self.others.is_of(**id, TypeId::of::<D>()));
        changed.map(|id| (*id, self.others.state_at(*id).and_then(<dyn Any>::downcast_ref)))
    }
}

/// The session's contexts, as a [`Context`] reads them. A definition is named by its type.
pub(super) trait Others {
    /// The `data` of the newest node of this kind.
    fn last_data(&self, kind: &str) -> Option<Value>;

    fn last_state_of(&self, definition: TypeId) -> Option<&dyn Any>;

    /// What contexts of this kind have published from `first` on and in no other turn, in any step or in the one given.
    fn location_data(
        &self,
        kind: &str,
        first: SlotId,
        turn: Option<u64>,
        step: Option<Option<u64>>,
    ) -> Vec<Value>;

    fn is_of(&self, slot: SlotId, definition: TypeId) -> bool;

    fn state_at(&self, slot: SlotId) -> Option<&dyn Any>;
}
