//! Every context of a session, and the node that each one shows.

use std::{
    any::Any,
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
    panic::{AssertUnwindSafe, catch_unwind},
};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use serde_json::json;
use xxhash_rust::xxh3::xxh3_128;

use super::{
    Definition, Kinds, Lens, View,
    incremental::ErasedIncremental,
    kinds::{Erased, Kind, State},
    renderings::Renderings,
};
use crate::{
    event::RowId,
    node::{Location, Node},
    selection::{Target, Targets},
};

/// A key has a hash in place of a longer id.
const LONGEST_ID: usize = 100;

/// A context's index in the store. It never changes.
pub(crate) type SlotId = usize;

/// One context. A removed one stays as a tombstone, for viewers that still hold its node.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Slot {
    pub definition: usize,
    pub target: Target,
    pub id: Box<str>,
    /// How many earlier contexts of the definition had this id.
    pub reuse: u32,
    pub owner: Owner,
    /// The `messageId` of its node.
    pub message: Option<Box<str>>,
    pub location: Location,
    pub anchor: u64,
    /// The revisions at which it began, last changed, and last changed its anchor.
    pub born: u64,
    pub changed: u64,
    pub moved: u64,
}

/// What a context belongs to, and so what removes it when the conversation is edited.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Owner {
    /// It shows this row of the ledger, which retracts it.
    Row(RowId),
    /// It is another chat node, such as a plan or a plugin's. It goes with its place in the chat,
    /// with its message, or with the run that it began in.
    Conversation { run: Option<u64> },
    /// It is a notice about the log, or is outside the chat. It stays.
    Session,
}

impl Owner {
    pub fn row(self) -> Option<RowId> {
        if let Self::Row(row) = self { Some(row) } else { None }
    }
}

/// The contexts of one definition.
#[derive(Default)]
pub(crate) struct Index {
    pub latest: HashMap<Box<str>, SlotId>,
    pub unfinished: BTreeSet<SlotId>,
    pub all: Vec<SlotId>,
}

pub(crate) struct Store {
    pub kinds: Kinds,
    pub slots: Vec<Slot>,
    /// By slot: `None` once removed, and while the state is lent to its definition.
    pub states: Vec<Option<State>>,
    pub indexes: Vec<Index>,
    /// The live chat contexts by anchor.
    pub chat: BTreeMap<u64, SlotId>,
    by_row: Vec<Option<SlotId>>,
    /// The chat contexts that are not rows.
    pub(super) others_by_run: HashMap<u64, Vec<SlotId>>,
    pub(super) others_by_message: HashMap<Box<str>, Vec<SlotId>>,
    pub(super) renderings: Renderings,
}

impl Store {
    pub fn new(kinds: Kinds) -> Self {
        let indexes = kinds.all().iter().map(|_| Index::default()).collect();
        let (slots, states, chat, by_row, others_by_run, others_by_message) = Default::default();
        let renderings = Renderings::default();
        Self {
            kinds,
            slots,
            states,
            indexes,
            chat,
            by_row,
            others_by_run,
            others_by_message,
            renderings,
        }
    }

    /// The context that shows this row, unless it has been removed.
    pub fn of_row(&self, row: RowId) -> Option<SlotId> {
        (*self.by_row.get(row.0)?).filter(|slot| self.states[*slot].is_some())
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
                self.by_row.resize(self.by_row.len().max(row + 1), None);
                self.by_row[row] = Some(id);
            }
            Owner::Conversation { run } => {
                run.into_iter().for_each(|run| self.others_by_run.entry(run).or_default().push(id));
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

    pub fn position<D: Definition>(&self) -> Option<usize> {
        self.kinds.all().iter().position(|kind| (&*kind.definition as &dyn Any).is::<D>())
    }

    /// `None` if the context is another definition's, or has been removed.
    pub fn state<D: Definition>(&self, id: SlotId) -> Option<&D::State> {
        self.states[id].as_ref()?.downcast_ref()
    }

    /// The state of the most recently started context of `D`.
    pub fn last_state<D: Definition>(&self) -> Option<&D::State> {
        self.indexes[self.position::<D>()?].all.iter().rev().find_map(|id| self.state::<D>(*id))
    }

    pub fn incremental(&self, id: SlotId) -> Option<&dyn ErasedIncremental> {
        self.kinds.all()[self.slots[id].definition].incremental.as_deref()
    }

    pub fn key(&self, id: SlotId) -> String {
        let slot = &self.slots[id];
        let mut key = String::new();
        escape(self.definition(id).kind(), b"-_.", &mut key);
        key.push(':');
        // `~` starts an escape, so the two suffixes cannot be mistaken for part of an id.
        if slot.id.len() > LONGEST_ID {
            let _ = write!(key, "~h{:032x}", xxh3_128(slot.id.as_bytes()));
        } else {
            escape(&slot.id, b"-_.:", &mut key);
        }
        if slot.reuse > 0 {
            let _ = write!(key, "~n{}", slot.reuse + 1);
        }
        key
    }

    pub fn render(&self, id: SlotId, mut lens: Lens) -> Option<Node> {
        let (slot, definition) = (&self.slots[id], self.definition(id));
        let state = self.states[id].as_ref()?;
        let (kind, view) =
            match catch_unwind(AssertUnwindSafe(|| definition.view(state, &mut lens))) {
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
            location: slot.location.clone(),
            visibility: view.visibility,
            label: view.label,
            truncated: lens.truncated,
            data: view.data,
        })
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

    pub fn find(&self, key: &str, targets: Targets) -> Option<SlotId> {
        let (kind, name) = key.split_once(':')?;
        let index = &self.indexes[self.kinds.position(&unescape(kind)?)?];
        let (name, reuse) = match name.split_once("~n") {
            Some((name, nth)) => (name, nth.parse::<u32>().ok()?.checked_sub(1)?),
            None => (name, 0),
        };
        let mut alike = index.all.iter().rev().filter(|id| self.slots[**id].reuse == reuse);
        let found = if let Some(hash) = name.strip_prefix("~h") {
            let hash = u128::from_str_radix(hash, 16).ok()?;
            let has_hash = |id: &str| id.len() > LONGEST_ID && xxh3_128(id.as_bytes()) == hash;
            alike.find(|id| has_hash(&self.slots[**id].id))
        } else {
            let name = unescape(name)?;
            let latest =
                Some(index.latest.get(&*name)?).filter(|id| self.slots[**id].reuse == reuse);
            latest.or_else(|| alike.find(|id| *self.slots[**id].id == *name))
        };
        found.copied().filter(|id| targets.contains(self.slots[*id].target) && self.key(*id) == key)
    }
}

fn unescape(text: &str) -> Option<String> {
    let mut parts = text.split('~');
    let mut bytes = Vec::from(parts.next()?);
    for part in parts {
        let (code, rest) = part.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(code, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).ok()
}

fn escape(text: &str, allowed: &[u8], into: &mut String) {
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || allowed.contains(&byte) {
            into.push(char::from(byte));
        } else {
            let _ = write!(into, "~{byte:02X}");
        }
    }
}
