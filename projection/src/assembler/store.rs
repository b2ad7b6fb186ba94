//! Every context of a session, and the messages of its model's history.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use compact_str::CompactString;
use foldhash::HashMap;
use serde_json::Value;

use super::{
    erased::{Erased, State},
    incremental::ErasedIncremental,
    kinds::Kinds,
    lens::Lens,
    messages::{MessageId, Messages},
    renderings::Renderings,
    slot::{Owner, Slot, SlotId},
};
use crate::{event::RowId, selection::Target};

/// The contexts of one definition.
#[derive(Default)]
pub(crate) struct Index {
    pub latest: HashMap<CompactString, SlotId>,
    pub unfinished: BTreeSet<SlotId>,
    pub all: Vec<SlotId>,
}

/// Gives a message's `data`, or `None` if it has nothing to show.
pub(crate) type DrawMessage = fn(&Store, MessageId, &mut Lens) -> Option<Value>;

pub(crate) struct Store {
    pub session: Arc<str>,
    pub kinds: Kinds,
    pub messages: Messages,
    pub(super) draw_message: DrawMessage,
    pub slots: Vec<Slot>,
    /// By slot: `None` once removed, and while the state is lent to its definition.
    pub states: Vec<Option<State>>,
    /// The chat contexts that have been set aside, by anchor. Their states are here and not in `states`, so
    /// nothing that draws nodes can come upon them.
    pub aside: HashMap<u64, (SlotId, State)>,
    pub indexes: Vec<Index>,
    /// The live chat contexts by anchor.
    pub chat: BTreeMap<u64, SlotId>,
    /// With `SlotId::MAX` for a row that has none.
    by_row: Vec<SlotId>,
    /// The chat contexts that are not rows.
    pub(super) others_by_turn: HashMap<u64, Vec<SlotId>>,
    pub(super) others_by_message: HashMap<Box<str>, Vec<SlotId>>,
    /// The `meta` of each message that has any, as JSON.
    pub(super) meta: HashMap<Box<str>, Arc<str>>,
    pub(super) renderings: Renderings,
}

impl Store {
    pub fn new(session: Arc<str>, kinds: Kinds, draw_message: DrawMessage) -> Self {
        let indexes = kinds.all().iter().map(|_| Index::default()).collect();
        let (slots, states, chat, by_row, others_by_turn, others_by_message) = Default::default();
        let (messages, meta, renderings, aside) = Default::default();
        Self {
            session,
            messages,
            draw_message,
            meta,
            kinds,
            slots,
            states,
            aside,
            indexes,
            chat,
            by_row,
            others_by_turn,
            others_by_message,
            renderings,
        }
    }

    /// The context that shows this row, unless it has been removed.
    pub fn of_row(&self, row: RowId) -> Option<SlotId> {
        self.by_row
            .get(row.0)
            .copied()
            .filter(|slot| matches!(self.states.get(*slot), Some(Some(_))))
    }

    /// The anchor of the context that this row has or had.
    pub(super) fn anchor_of_row(&self, row: RowId) -> Option<u64> {
        Some(self.slots.get(*self.by_row.get(row.0)?)?.anchor)
    }

    /// The context's state, whether it shows or has been set aside.
    pub fn kept_state(&self, id: SlotId) -> Option<&State> {
        let aside = || self.aside.get(&self.slots[id].anchor).filter(|(its, _)| *its == id);
        self.states[id].as_ref().or_else(|| Some(&aside()?.1))
    }

    pub fn insert(&mut self, slot: Slot, state: Option<State>) -> SlotId {
        let id = self.slots.len();
        let index = &mut self.indexes[slot.definition];
        index.latest.insert(slot.id.clone(), id);
        index.all.push(id);
        if state.is_some() && slot.target == Target::Chat {
            self.chat.insert(slot.anchor, id);
        }
        match slot.owner {
            Owner::Row(RowId(row)) => {
                self.by_row.resize(self.by_row.len().max(row + 1), SlotId::MAX);
                self.by_row[row] = id;
            }
            Owner::Conversation { turn } => {
                if turn > 0 {
                    self.others_by_turn.entry(turn).or_default().push(id);
                }
                if let Some(message) = &slot.message {
                    self.others_by_message.entry(message.clone()).or_default().push(id);
                }
            }
            Owner::Session => {}
        }
        self.slots.push(slot);
        self.states.push(state);
        id
    }

    /// Takes a context out of the view, and gives its state.
    pub fn remove(&mut self, id: SlotId) -> Option<State> {
        let slot = &self.slots[id];
        self.indexes[slot.definition].unfinished.remove(&id);
        if slot.target == Target::Chat {
            self.chat.remove(&slot.anchor);
        }
        self.states[id].take()
    }

    /// Brings the set of unfinished contexts up to date with this one's state.
    pub fn reindex(&mut self, id: SlotId) {
        let finished =
            self.states[id].as_ref().is_none_or(|state| self.definition(id).is_finished(state));
        let unfinished = &mut self.indexes[self.slots[id].definition].unfinished;
        if finished {
            unfinished.remove(&id);
        } else {
            unfinished.insert(id);
        }
    }

    pub fn is_finished(&self, id: SlotId) -> bool {
        self.slots
            .get(id)
            .is_none_or(|slot| !self.indexes[slot.definition].unfinished.contains(&id))
    }

    pub fn definition(&self, id: SlotId) -> &dyn Erased {
        self.kinds.definition(self.slots[id].definition)
    }

    pub fn incremental(&self, id: SlotId) -> Option<&dyn ErasedIncremental> {
        self.kinds.all()[self.slots.get(id)?.definition].incremental.as_deref()
    }
}
