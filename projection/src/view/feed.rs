//! The recent operations of one selection, worked out once for all viewers that share it.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use foldhash::HashMap;
use json_patch::jsonptr::Pointer;
use serde_json::Value;

use super::{diff::diff, frame::Op};
use crate::{
    assembler::{Lens, Publication, SlotId, Store, Watcher},
    node::Node,
    selection::{Selection, Target},
};

/// A viewer further behind than this gets whole nodes instead. It is above the slowest cadence.
const JOURNAL_MILLIS: u64 = 3_000;
const JOURNAL_ITEMS: usize = 16_384;

/// A node as the journal leaves it.
#[derive(Default)]
struct Image {
    node: Option<Node>,
    /// Set if the node must be rendered and compared at the next commit.
    stale: Option<Publication>,
}

pub(super) struct Item {
    revision: u64,
    time: u64,
    slot: SlotId,
    /// The lowest anchor that the node had before or after; the maximum outside the chat.
    pub anchor: u64,
    pub moved: bool,
    pub op: Op,
}

/// An encoded patch from some revision to the last commit, good for floors up to `floor`.
pub(super) struct Shared {
    pub from: u64,
    pub floor: u64,
    pub data: Arc<str>,
}

pub(crate) struct Feed {
    selection: Selection,
    /// Each viewer holds a clone. The feed is dropped when the last has gone.
    pub(super) interest: Arc<()>,
    /// Only of nodes that are changing, so memory does not follow the size of the view.
    images: BTreeMap<SlotId, Image>,
    touched: Vec<SlotId>,
    appends: Vec<(SlotId, String, String)>,
    append_urgency: Option<Publication>,
    journal: VecDeque<Item>,
    /// The journal has every operation after this revision.
    complete_after: u64,
    committed: u64,
    time: u64,
    /// The last revision with an operation, for each level of publication.
    latest: [u64; 3],
    pub(super) shared: Vec<Shared>,
}

impl Feed {
    pub(super) fn new(selection: Selection, revision: u64) -> Self {
        Self {
            selection,
            interest: Arc::default(),
            images: BTreeMap::new(),
            touched: Vec::new(),
            appends: Vec::new(),
            append_urgency: None,
            journal: VecDeque::new(),
            complete_after: revision,
            committed: revision,
            time: 0,
            latest: [0; 3],
            shared: Vec::new(),
        }
    }

    fn lens(&self) -> Lens {
        Lens::previews(self.selection.hide)
    }

    fn touch(&mut self, slot: SlotId) {
        if self.touched.last() != Some(&slot) {
            self.touched.push(slot);
        }
    }

    /// Turns what has changed since the last commit into operations.
    pub(super) fn commit(&mut self, store: &Store, revision: u64) {
        if revision == self.committed {
            return;
        }
        self.committed = revision;
        self.shared.clear();
        let urgency = self.append_urgency.take().unwrap_or(Publication::None);
        for (slot, path, text) in std::mem::take(&mut self.appends) {
            if let Some(node) = self.images.get(&slot).and_then(|image| image.node.as_ref()) {
                let op = Op::Append { key: node.key.clone(), path, text };
                self.record(slot, floor_anchor(node), false, op, urgency);
            }
        }
        let mut touched = std::mem::take(&mut self.touched);
        touched.sort_unstable();
        touched.dedup();
        for slot in touched.drain(..) {
            if let Some(publication) = self.images.get(&slot).and_then(|image| image.stale) {
                self.compare(slot, store, publication);
            }
            if store.is_finished(slot) {
                self.images.remove(&slot);
            }
        }
        self.touched = touched;
    }

    fn compare(&mut self, slot: SlotId, store: &Store, publication: Publication) {
        let old = self.images.remove(&slot).and_then(|image| image.node);
        let new = store.render(slot, self.lens());
        let anchors = || old.iter().chain(&new).map(floor_anchor);
        let (lowest, highest) = (anchors().min(), anchors().max());
        for op in diff(old.as_ref(), new.as_ref()) {
            self.record(slot, lowest.unwrap_or_default(), lowest != highest, op, publication);
        }
        self.images.insert(slot, Image { node: new, stale: None });
    }

    fn record(&mut self, slot: SlotId, anchor: u64, moved: bool, op: Op, publication: Publication) {
        self.latest[publication as usize] = self.committed;
        self.journal.push_back(Item {
            revision: self.committed,
            time: self.time,
            slot,
            anchor,
            moved,
            op,
        });
    }

    /// Forgets operations that every viewer who keeps up has had. `now` stamps the next ones.
    pub(super) fn age(&mut self, now: u64) {
        self.time = now;
        while let Some(oldest) = self.journal.front()
            && (oldest.time + JOURNAL_MILLIS < now || self.journal.len() > JOURNAL_ITEMS)
        {
            self.complete_after = oldest.revision;
            self.journal.pop_front();
        }
        if self.journal.is_empty() {
            self.journal = VecDeque::new();
            self.shared = Vec::new();
        }
    }

    pub(super) fn urgency_after(&self, revision: u64) -> Option<Publication> {
        let levels = [Publication::Immediate, Publication::Frame, Publication::None];
        levels.into_iter().find(|level| self.latest[*level as usize] > revision)
    }

    /// `None` if the journal no longer goes back that far.
    pub(super) fn items_after(&self, revision: u64) -> Option<impl Iterator<Item = &Item> + Clone> {
        let newer = self.journal.iter().rev().take_while(|item| item.revision > revision);
        let first = self.journal.len() - newer.count();
        (revision >= self.complete_after).then(|| self.journal.range(first..))
    }
}

impl Watcher for Feed {
    fn born(&mut self, slot: SlotId) {
        self.images.insert(slot, Image::default());
    }

    fn will_change(&mut self, slot: SlotId, store: &Store) {
        let lens = self.lens();
        self.images
            .entry(slot)
            .or_insert_with(|| Image { node: store.render(slot, lens), stale: None });
        self.touch(slot);
    }

    fn changed(&mut self, slot: SlotId, publication: Publication) {
        let image = self.images.entry(slot).or_default();
        image.stale = image.stale.max(Some(publication));
        self.touch(slot);
    }

    fn appended(&mut self, slot: SlotId, pointer: String, text: String, publication: Publication) {
        // Until the node shows this string, only a fresh rendering can tell what changed.
        let image = self.images.get_mut(&slot).filter(|image| image.stale.is_none());
        let data = image.and_then(|image| image.node.as_mut()).map(|node| &mut node.data);
        let string = data.and_then(|data| resolve(data, &pointer));
        let Some(Value::String(string)) = string else { return self.changed(slot, publication) };
        if text.is_empty() {
            return;
        }
        string.push_str(&text);
        self.append_urgency = self.append_urgency.max(Some(publication));
        match self.appends.last_mut() {
            Some(last) if last.0 == slot && last.1 == pointer => last.2.push_str(&text),
            _ => self.appends.push((slot, pointer, text)),
        }
    }
}

/// Unlike `Value::pointer_mut`, this does not allocate for each token of the pointer.
fn resolve<'v>(data: &'v mut Value, pointer: &str) -> Option<&'v mut Value> {
    Pointer::parse(pointer.strip_prefix("/data")?).ok()?.resolve_mut(data).ok()
}

fn floor_anchor(node: &Node) -> u64 {
    if node.target == Target::Chat { node.anchor_seq } else { u64::MAX }
}

/// The items' operations, with each node's consecutive writes to one path made into one.
pub(super) fn merge<'a>(items: impl Iterator<Item = &'a Item>) -> Vec<Op> {
    let mut ops: Vec<Op> = Vec::new();
    let mut last_of: HashMap<SlotId, usize> = HashMap::default();
    let mut items = items.peekable();
    while let Some(item) = items.next() {
        match (last_of.get(&item.slot).map(|index| &mut ops[*index]), &item.op) {
            (Some(Op::Append { path: last, text, .. }), Op::Append { path, text: more, .. })
                if last == path =>
            {
                text.push_str(more);
            }
            (Some(Op::Set { path: last, value, .. }), Op::Set { path, value: next, .. })
                if last == path =>
            {
                value.clone_from(next);
            }
            _ => {
                // Most patches have one operation, and so need no table.
                if items.peek().is_some() {
                    last_of.insert(item.slot, ops.len());
                }
                ops.push(item.op.clone());
            }
        }
    }
    ops
}
