//! Every context of a session, and the node that each one shows.

use std::{
    collections::{BTreeMap, BTreeSet},
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use compact_str::CompactString;
use foldhash::HashMap;
use serde_json::{json, value::RawValue};

use super::{
    Kinds, Lens, Rendering, View,
    erased::{Erased, State},
    incremental::ErasedIncremental,
    keys::{self, Name},
    kinds::Kind,
    renderings::Renderings,
    slot::{Owner, Slot, SlotId},
};
use crate::{
    event::{File, RowId},
    heap,
    node::Node,
    selection::{Selection, Target, Targets},
};

/// The contexts of one definition.
#[derive(Default)]
pub(crate) struct Index {
    pub latest: HashMap<CompactString, SlotId>,
    pub unfinished: BTreeSet<SlotId>,
    pub all: Vec<SlotId>,
}

pub(crate) struct Store {
    pub session: Arc<str>,
    pub kinds: Kinds,
    pub slots: Vec<Slot>,
    /// By slot: `None` once removed, and while the state is lent to its definition.
    pub states: Vec<Option<State>>,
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
    pub fn new(session: Arc<str>, kinds: Kinds) -> Self {
        let indexes = kinds.all().iter().map(|_| Index::default()).collect();
        let (slots, states, chat, by_row, others_by_turn, others_by_message) = Default::default();
        let (meta, renderings) = Default::default();
        Self {
            session,
            meta,
            kinds,
            slots,
            states,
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

    pub fn remove(&mut self, id: SlotId) {
        let slot = &self.slots[id];
        self.states[id] = None;
        self.indexes[slot.definition].unfinished.remove(&id);
        if slot.target == Target::Chat {
            self.chat.remove(&slot.anchor);
        }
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
        !self.indexes[self.slots[id].definition].unfinished.contains(&id)
    }

    pub fn definition(&self, id: SlotId) -> &dyn Erased {
        self.kinds.definition(self.slots[id].definition)
    }

    pub fn incremental(&self, id: SlotId) -> Option<&dyn ErasedIncremental> {
        self.kinds.all()[self.slots[id].definition].incremental.as_deref()
    }

    pub fn key(&self, id: SlotId) -> String {
        keys::of(self.definition(id).kind(), &self.slots[id])
    }

    pub fn render(&self, id: SlotId, mut lens: Lens) -> Option<Node> {
        self.render_through(id, &mut lens)
    }

    fn render_through(&self, id: SlotId, lens: &mut Lens) -> Option<Node> {
        let (slot, definition) = (&self.slots[id], self.definition(id));
        let state = self.states[id].as_ref()?;
        lens.session = slot.has_file.then(|| self.session.clone());
        let meta = slot.message.as_deref().and_then(|id| self.meta.get(id));
        let (kind, view) = match catch_unwind(AssertUnwindSafe(|| definition.view(state, lens))) {
            Ok(Ok(view)) => (definition.kind(), view?),
            _ => {
                let text =
                    format!("The {} definition failed to draw this node.", definition.kind());
                ("notice", View::new(json!({ "code": "bad-event", "text": text })))
            }
        };
        Some(Node {
            key: self.key(id),
            kind: kind.into(),
            id: slot.id.to_string(),
            message_id: slot.message.as_deref().map(Into::into),
            target: slot.target,
            anchor_seq: slot.anchor,
            location: slot.location(),
            at: slot.at.map(Into::into),
            meta: meta.and_then(|json| serde_json::from_str(json).ok()),
            visibility: view.visibility,
            label: view.label,
            truncated: std::mem::take(&mut lens.truncated),
            data: view.data,
        })
    }

    /// The context's node, for a feed to keep.
    pub fn share_node(&self, slot: SlotId, lens: Lens) -> Option<Rendering<Node>> {
        let render = || {
            let node = self.render(slot, lens)?;
            let bytes = size_of::<Node>() + node.key.len() + heap::bytes(&node.data);
            Some(Rendering { content: Arc::new(node), bytes, is_borrowed: false })
        };
        let is_shared = self.incremental(slot).is_some_and(|kind| kind.ignores_lens());
        if is_shared { self.renderings.node(slot, render) } else { render() }
    }

    /// What the context's node has at `path`, encoded.
    pub fn share_part(&self, slot: SlotId, path: &str) -> Option<Rendering<RawValue>> {
        let value = self.incremental(slot)?.part(self.states[slot].as_ref()?, path)?;
        Some(self.renderings.part(slot, path, value))
    }

    pub fn sweep_renderings(&mut self) {
        self.renderings.sweep();
    }

    /// The nodes of `targets` in order.
    pub fn render_all(&self, targets: Targets, lens: &Lens) -> Vec<Node> {
        let mut slots = Vec::new();
        for (Kind { definition, .. }, index) in self.kinds.all().iter().zip(&self.indexes) {
            if definition.target() != Target::Chat && targets.contains(definition.target()) {
                slots.extend(&index.all);
            }
        }
        if targets.contains(Target::Chat) {
            slots.extend(self.chat.values());
        }
        slots.sort_by_key(|id: &SlotId| self.slots[*id].anchor);
        slots.into_iter().filter_map(|id| self.render(id, lens.clone())).collect()
    }

    /// It draws the nodes that have files, so that it finds exactly those that a viewer could see.
    pub fn find_file(&self, hash: &str, selection: Selection) -> Option<File> {
        let mut lens = Lens::seeking(hash, selection.hide);
        let with_files = self.chat.values().rev().copied().filter(|id| self.slots[*id].has_file);
        let mut shown = with_files.filter(|_| selection.targets.contains(Target::Chat));
        shown.find_map(|id| self.render_through(id, &mut lens).and(lens.found.take()))
    }

    pub fn find(&self, key: &str, targets: Targets) -> Option<SlotId> {
        let (kind, name, reuse) = keys::parse(key)?;
        let index = &self.indexes[self.kinds.position(&kind)?];
        let latest =
            if let Name::Id(id) = &name { Some(index.latest.get(id.as_str())?) } else { None };
        let is_it =
            |id: &&SlotId| self.slots[**id].reuse == reuse && name.stands_for(&self.slots[**id].id);
        let found = latest.into_iter().chain(index.all.iter().rev()).find(is_it);
        found.copied().filter(|id| targets.contains(self.slots[*id].target) && self.key(*id) == key)
    }
}
