//! Routes events to definitions, and owns their contexts: identity, order, state and publication.

mod context;
mod definition;
mod order;
mod persist;
mod registry;
mod store;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use context::Context;
pub use definition::{Change, Definition, Lens, Match, Publication, View};
pub(crate) use persist::Saved;
pub(crate) use registry::Erased;
pub use registry::{DuplicateKind, Registry};
use serde::{Deserialize, Serialize};
pub(crate) use store::{SlotId, Store};

use self::{definition::Effect, store::Slot};
use crate::{
    Location, Target,
    event::{Body, Event},
    view::Feed,
};

#[derive(Clone, Default, Serialize, Deserialize)]
struct Marks {
    /// Counts events and notices about the log. Cursors and feeds refer to it.
    revision: u64,
    last_anchor: u64,
    /// An unused anchor just before the current turn's first node.
    turn_anchor: u64,
    turn_began: SlotId,
}

pub(crate) struct Assembler {
    pub store: Store,
    pub feeds: Vec<Feed>,
    marks: Marks,
    /// The contexts that the current event has changed.
    changed: Vec<SlotId>,
    /// The chat contexts that the current entry has listed, in its order.
    ranked: Vec<SlotId>,
    /// The one among them that began the current turn.
    opening: Option<SlotId>,
    panicked: Option<String>,
    sizes: persist::Sizes,
}

impl Assembler {
    pub fn new(registry: Registry) -> Self {
        Self {
            store: Store::new(registry),
            feeds: Vec::new(),
            marks: Marks::default(),
            changed: Vec::new(),
            ranked: Vec::new(),
            opening: None,
            panicked: None,
            sizes: persist::Sizes::default(),
        }
    }

    pub fn revision(&self) -> u64 {
        self.marks.revision
    }

    pub fn begin_revision(&mut self) {
        self.marks.revision += 1;
    }

    /// The kind of a definition that has panicked since the last call.
    pub fn take_panicked(&mut self) -> Option<String> {
        self.panicked.take()
    }

    /// Offers the event to every definition, and says whether any took it. The chat contexts that
    /// a `ranked` event matches take part in the next [`reorder`](Self::reorder).
    pub fn dispatch(&mut self, event: &Event<'_>, ranked: bool) -> bool {
        if let Body::TurnStart = event.body {
            self.marks.turn_anchor = self.next_anchor();
            self.marks.turn_began = self.store.slots.len();
        }
        self.changed.clear();
        let mut claimed = false;
        let is_token = event.is_token();
        for nth in 0.. {
            let Some(definition) = self.store.registry.reader(nth, is_token) else { break };
            let offer = || {
                let matched = self.store.registry.all()[definition].matches(event);
                matched.map(|matched| self.route(definition, matched, event, ranked)).is_some()
            };
            match catch_unwind(AssertUnwindSafe(offer)) {
                Ok(matched) => claimed |= matched,
                Err(_) => self.note_panic(definition),
            }
        }
        if let Body::TurnEnd { .. } = event.body {
            self.marks.turn_began = self.store.slots.len();
        }
        claimed
    }

    fn route(&mut self, definition: usize, matched: Match<'_>, event: &Event<'_>, ranked: bool) {
        let index = &self.store.indexes[definition];
        let live = |id: &str| {
            index.latest.get(id).copied().filter(|slot| self.store.states[*slot].is_some())
        };
        let slot = match &matched {
            Match::Start(id) => match live(id).filter(|slot| !self.store.is_finished(*slot)) {
                Some(slot) => slot,
                None => self.start(definition, id, event),
            },
            Match::Update(id) => live(id).unwrap_or_else(|| self.start(definition, id, event)),
            Match::Known(id) => match live(id) {
                Some(slot) => slot,
                None => return,
            },
            Match::Unfinished => {
                let slots: Vec<_> = index.unfinished.iter().copied().collect();
                return slots.into_iter().for_each(|slot| self.update(slot, event));
            }
            Match::Remove(id) => {
                if let Some(slot) = live(id) {
                    self.will_change(slot);
                    self.store.remove(slot);
                    self.did_change(slot, Effect::Any, Publication::Immediate);
                }
                return;
            }
        };
        self.update(slot, event);
        if ranked && self.store.slots[slot].target == Target::Chat {
            self.ranked.push(slot);
        }
    }

    fn start(&mut self, definition: usize, id: &str, event: &Event<'_>) -> SlotId {
        let erased = &self.store.registry.all()[definition];
        let (target, publication) = (erased.target(), erased.publication(event));
        let state = erased.start(event, &self.context(target, event));
        let earlier = self.store.indexes[definition].latest.get(id);
        let revision = self.revision();
        let slot = Slot {
            definition,
            target,
            id: id.into(),
            reuse: earlier.map_or(0, |earlier| self.store.slots[*earlier].reuse + 1),
            location: Location {
                turn: event.turn,
                step: event.step,
                subagent: event.subagent.map(Into::into),
            },
            anchor: self.next_anchor(),
            born: revision,
            changed: revision,
            moved: 0,
        };
        let slot = self.store.insert(slot, Some(state));
        self.feeds.iter_mut().filter(|feed| feed.watches(target)).for_each(|feed| feed.born(slot));
        self.did_change(slot, Effect::Any, publication);
        slot
    }

    fn update(&mut self, slot: SlotId, event: &Event<'_>) {
        self.will_change(slot);
        let Some(mut state) = self.store.states[slot].take() else { return };
        let definition = self.store.definition(slot);
        let context = self.context(self.store.slots[slot].target, event);
        // Caught here as well, so that the state goes back and the node survives.
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            (definition.update(&mut state, event, &context).0, definition.publication(event))
        }));
        self.store.states[slot] = Some(state);
        let (effect, publication) = outcome.unwrap_or_else(|_| {
            self.note_panic(self.store.slots[slot].definition);
            (Effect::Any, Publication::Immediate)
        });
        self.did_change(slot, effect, publication);
        self.store.reindex(slot);
    }

    fn context<'a>(&'a self, target: Target, event: &'a Event<'a>) -> Context<'a> {
        Context {
            store: &self.store,
            feeds: &self.feeds,
            target,
            event,
            turn_began: self.marks.turn_began,
            changed: &self.changed,
        }
    }

    fn will_change(&mut self, slot: SlotId) {
        let target = self.store.slots[slot].target;
        for feed in self.feeds.iter_mut().filter(|feed| feed.watches(target)) {
            feed.will_change(slot, &self.store);
        }
    }

    fn did_change(&mut self, slot: SlotId, effect: Effect, publication: Publication) {
        match effect {
            Effect::None => return,
            Effect::Any => {
                let target = self.store.slots[slot].target;
                for feed in self.feeds.iter_mut().filter(|feed| feed.watches(target)) {
                    feed.changed(slot, publication);
                }
            }
            Effect::Appended(appends) => {
                for (feed, append) in self.feeds.iter_mut().zip(appends) {
                    if let Some((pointer, text)) = append {
                        feed.appended(slot, pointer, text, publication);
                    }
                }
            }
        }
        self.store.slots[slot].changed = self.marks.revision;
        self.changed.push(slot);
    }

    fn note_panic(&mut self, definition: usize) {
        self.panicked = Some(self.store.registry.all()[definition].kind().into());
    }
}
