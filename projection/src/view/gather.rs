//! Gathers the nodes that a client lacks, in short steps between which the fold may change.
//!
//! Each context that matters is rendered into a *piece*. Once all have one, a *round* finds those
//! that have changed since, and renders them again. The work is complete when a step ends with
//! nothing left of a round that reaches the current revision. So a reply that streams throughout
//! is rendered once on the way, and once more in the last step.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    ViewState,
    feed::Missed,
    frame::{Op, json},
    search::Search,
    size::{Budget, PER_NODE, PER_VALUE, SHORT},
};
use crate::{
    assembler::{Lens, SlotId, Store},
    node::Node,
    selection::{Selection, Target},
};

/// What a client has to begin with.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Base {
    /// It holds the view as of this revision. With `None` it holds nothing, and gets a snapshot.
    pub revision: Option<u64>,
    /// It keeps the chat nodes from this anchor on, even if its window has fewer.
    pub floor: u64,
}

impl Base {
    pub const NOTHING: Self = Self { revision: None, floor: u64::MAX };
}

/// What one context adds to the frame.
struct Piece {
    /// The revision at which the context had last changed.
    changed: u64,
    anchor: u64,
    is_chat: bool,
    definition: usize,
    /// Whether the client has had every operation for it up to the revision of its base.
    is_followed: bool,
    /// Its node or its operations, once they are encoded. It is empty if the client lacks nothing.
    json: Option<Box<str>>,
    /// Its key, if the client may hold it and must drop it unless the frame has the node.
    held_key: Option<Box<str>>,
}

pub(super) struct Gather {
    selection: Selection,
    base: Base,
    missed: Option<Missed>,
    /// Looks for the window's nodes, and the first one that it leaves out.
    window: Search,
    /// Whether the window may lower the floor.
    has_window: bool,
    /// Looks for any node below the floor of `base`.
    earlier: Search,
    pieces: BTreeMap<SlotId, Piece>,
    unencoded: Vec<(SlotId, Option<Node>)>,
    /// What is left of the round, which has the changes up to the revision `checked`.
    round: Vec<SlotId>,
    checked: u64,
    last_round_len: usize,
    step: Budget,
}

impl Gather {
    /// With no `window`, the floor stays that of `base`.
    pub fn new(view: &ViewState, selection: Selection, window: Option<Window>, base: Base) -> Self {
        let has_chat = selection.targets.contains(Target::Chat);
        let base = Base { floor: if has_chat { base.floor } else { 0 }, ..base };
        let keeps_floor = base.floor < u64::MAX && window != Some(Window::All);
        let store = &view.assembler.store;
        let mut round = Vec::new();
        if base.revision.is_none() {
            round.extend(store.outside_chat(selection.targets));
            if has_chat {
                round.extend(store.chat.range(base.floor..).map(|(_, id)| id));
            }
        }
        Self {
            selection,
            base,
            missed: None,
            window: match window.filter(|_| base.floor > 0) {
                Some(Window::Newest(count)) => Search::new(u64::MAX, count.saturating_add(1)),
                Some(Window::All) => Search::new(base.floor, usize::MAX),
                None => Search::default(),
            },
            has_window: window.is_some(),
            earlier: Search::new(base.floor, keeps_floor.into()),
            pieces: BTreeMap::new(),
            unencoded: Vec::new(),
            round,
            checked: base.revision.unwrap_or(view.revision()),
            last_round_len: usize::MAX,
            step: Budget(SHORT),
        }
    }

    /// Where it is known what the client has missed, no other node need be looked at, and those that it
    /// holds need not be sent whole. The fold must not change before this is complete.
    pub fn with(self, missed: Option<Missed>, view: &ViewState) -> Self {
        let Some(missed) = missed else { return self };
        let (round, checked) = (missed.slots().collect(), view.revision());
        Self { missed: Some(missed), round, checked, ..self }
    }

    /// Does all that is left.
    pub fn complete(mut self, view: &ViewState) -> Self {
        while !self.advance(view) {
            self.encode();
        }
        self
    }

    /// Takes one step, and says whether the pieces are now those of the view's revision.
    pub fn advance(&mut self, view: &ViewState) -> bool {
        let (store, mut budget) = (&view.assembler.store, self.step);
        loop {
            let (in_window, earlier) = (self.window.next(store), self.earlier.next(store));
            let Some(id) = in_window.or(earlier).or(self.round.last().copied()) else {
                if self.checked == view.revision() {
                    return true;
                }
                self.begin_round(view);
                continue;
            };
            if budget.is_spent() {
                return false;
            }
            if in_window.is_some() {
                self.window.pass(store.slots[id].anchor);
            } else if earlier.is_some() {
                self.earlier.pass(store.slots[id].anchor);
            } else if self.round.pop().is_some_and(|id| self.is_current(store, id)) {
                budget.spend(PER_VALUE);
                continue;
            }
            self.render(store, id, &mut budget);
        }
    }

    fn begin_round(&mut self, view: &ViewState) {
        let store = &view.assembler.store;
        let changed = store.changed_after(self.checked, self.selection.targets);
        self.round = changed.filter(|id| !self.is_current(store, *id)).collect();
        self.checked = view.revision();
        // The fold changes as fast as it is rendered, so only longer steps will catch up with it.
        if self.round.len() >= self.last_round_len {
            self.step = Budget(self.step.0.saturating_mul(2));
        }
        self.last_round_len = self.round.len();
    }

    fn is_current(&self, store: &Store, id: SlotId) -> bool {
        self.pieces.get(&id).is_some_and(|piece| piece.changed == store.stamp(id).changed)
    }

    /// Makes the context's piece anew.
    fn render(&mut self, store: &Store, id: SlotId, budget: &mut Budget) {
        let slot = store.stamp(id);
        let (anchor, is_chat) = (slot.anchor, slot.target == Target::Chat);
        let is_kept = !is_chat || anchor >= self.base.floor;
        let is_news = self.base.revision.is_none_or(|revision| slot.changed > revision);
        let is_in_window = is_chat && self.window.has_passed(anchor);
        let is_searched = is_in_window || (is_chat && self.earlier.has_passed(anchor));
        let is_needed = if is_kept { is_news } else { is_in_window };
        let may_be_held = self.base.revision.is_some_and(|revision| {
            is_news && slot.born <= revision && (is_kept || slot.moved > revision)
        });
        let piece = Piece {
            changed: slot.changed,
            anchor,
            is_chat,
            definition: slot.definition,
            is_followed: is_kept && Some(slot.moved.max(slot.born)) <= self.base.revision,
            json: None,
            held_key: may_be_held.then(|| store.key(id).into()),
        };
        if let Some(old) = self.pieces.insert(id, piece) {
            self.window.forget(old.anchor, id);
            self.earlier.forget(old.anchor, id);
        }
        let lens = Lens::previews(self.selection.hide);
        let node = (is_needed || is_searched).then(|| store.render(id, lens)).flatten();
        match &node {
            Some(node) => budget.spend_on_node(node),
            None => budget.spend(PER_NODE),
        }
        if node.is_some() && is_chat {
            self.window.note_shown(anchor, id);
            self.earlier.note_shown(anchor, id);
        }
        self.unencoded.push((id, node.filter(|_| is_needed)));
    }

    /// Encodes and frees the nodes that have been rendered. Of two for one context, the later stands.
    pub fn encode(&mut self) {
        for (id, node) in self.unencoded.drain(..) {
            let Some(piece) = self.pieces.get_mut(&id) else { continue };
            let missed = self.missed.as_ref().filter(|_| piece.is_followed);
            // A node that did not show then and does not now needs no removal.
            piece
                .held_key
                .take_if(|_| node.is_none() && missed.is_some_and(|missed| !missed.has(id)));
            piece.json = node.map(|node| match self.base.revision {
                Some(_) => {
                    let edits = missed.and_then(|missed| missed.ops(id, &node));
                    shorter(edits, &Op::Put { node: Arc::new(node) }).as_str().into()
                }
                None => json(&node).as_str().into(),
            });
        }
    }

    /// The anchor from which the client will hold the chat.
    pub fn floor(&self) -> u64 {
        let of_window = self.window.last_wanted().map_or(0, |left_out| left_out + 1);
        if self.has_window { of_window.min(self.base.floor) } else { self.base.floor }
    }

    pub fn has_earlier(&self) -> bool {
        let floor = self.floor();
        self.window.has_found_below(floor) || self.earlier.has_found_below(floor)
    }

    /// A snapshot's nodes or a patch's operations, encoded and in order.
    pub fn into_items(mut self) -> Vec<Box<str>> {
        self.encode();
        let floor = self.floor();
        let mut pieces: Vec<_> = self.pieces.into_values().collect();
        if self.base.revision.is_none() {
            pieces.sort_by_key(|piece| (piece.anchor, piece.is_chat, piece.definition));
        }
        let item = |piece: Piece| {
            let removal = || Some(json(&Op::Remove { key: piece.held_key?.into() }).into());
            piece.json.filter(|_| !piece.is_chat || piece.anchor >= floor).or_else(removal)
        };
        pieces.into_iter().filter_map(item).filter(|json| !json.is_empty()).collect()
    }
}

/// Encodes the edits, unless they are so many that the `put` is shorter.
fn shorter(edits: Option<Vec<Op>>, put: &Op) -> String {
    let edits = edits.map(|edits| edits.iter().map(json).collect::<Vec<_>>().join(","));
    let put = json(put);
    edits.filter(|edits| edits.len() < put.len()).unwrap_or(put)
}

/// How many of the newest chat nodes a viewer starts with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Window {
    /// This many.
    Newest(usize),
    /// All of them.
    All,
}
