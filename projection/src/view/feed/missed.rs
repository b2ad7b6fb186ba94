//! What a viewer has missed, once the journal no longer has the operations themselves.
//!
//! Only the places that changed are kept. Their content is read from the nodes when the viewer is
//! ready for it, so a thousand tokens of one reply take one entry, and arrive as one `append`.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::{Value, value::to_raw_value};

use crate::{
    assembler::{Path, SlotId},
    node::Node,
    view::frame::Op,
};

/// Roughly the memory of an entry in one of the maps below.
const BYTES_PER_ENTRY: usize = 128;

#[derive(Default)]
pub(in crate::view) struct Missed {
    /// `None` for a node that has come, gone or been replaced.
    nodes: BTreeMap<SlotId, Option<Places>>,
    /// Counts the changes, to put them in order.
    count: u64,
    entries: usize,
}

/// Where a node has changed, and when each place first did. No place is inside another, so there
/// are never more of them than the node has values.
type Places = BTreeMap<Path, (u64, Change)>;

#[derive(Clone, Copy)]
enum Change {
    /// The string has grown by this many bytes.
    Grown(usize),
    Set,
}

impl Missed {
    pub fn bytes(&self) -> usize {
        (self.nodes.len() + self.entries) * BYTES_PER_ENTRY
    }

    pub fn note(&mut self, slot: SlotId, op: &Op) {
        match op {
            Op::Put { .. } | Op::Remove { .. } => self.note_whole(slot),
            Op::Set { path, .. } => self.note_place(slot, path, Change::Set),
            Op::Append { path, text, .. } => self.note_place(slot, path, Change::Grown(text.len())),
        }
    }

    /// Adds what was missed just after this.
    pub fn extend(&mut self, later: &Self) {
        for (slot, places) in &later.nodes {
            let Some(places) = places else {
                self.note_whole(*slot);
                continue;
            };
            for (path, change) in in_order(places) {
                self.note_place(*slot, path, change);
            }
        }
    }

    pub fn slots(&self) -> impl Iterator<Item = SlotId> {
        self.nodes.keys().copied()
    }

    /// Whether the viewer has missed anything of this node.
    pub fn has(&self, slot: SlotId) -> bool {
        self.nodes.contains_key(&slot)
    }

    /// The operations that make `node` of what the viewer holds, or `None` if that takes a `put`.
    pub fn ops(&self, slot: SlotId, node: &Node) -> Option<Vec<Op>> {
        let Some(places) = self.nodes.get(&slot) else { return Some(Vec::new()) };
        let places = places.as_ref()?;
        let (key, whole) = (Arc::<str>::from(&*node.key), serde_json::to_value(node).ok()?);
        let op = |(path, change): (&Path, Change)| {
            let (key, path, value) = (key.clone(), path.clone(), whole.pointer(path)?);
            match (change, value) {
                (Change::Grown(bytes), Value::String(text)) => {
                    let text = text.get(text.len().checked_sub(bytes)?..)?.into();
                    Some(Op::Append { key, path, text })
                }
                _ => Some(Op::Set { key, path, value: to_raw_value(value).ok()?.into() }),
            }
        };
        in_order(places).map(op).collect()
    }

    fn note_whole(&mut self, slot: SlotId) {
        self.entries -= self.nodes.insert(slot, None).flatten().map_or(0, |places| places.len());
    }

    fn note_place(&mut self, slot: SlotId, path: &Path, change: Change) {
        let Some(places) = self.nodes.entry(slot).or_insert(Some(Places::new())) else { return };
        if let Some((_, known)) = places.get_mut(path) {
            *known = match (*known, change) {
                (Change::Grown(bytes), Change::Grown(more)) => Change::Grown(bytes + more),
                _ => Change::Set,
            };
            return;
        }
        if path.match_indices('/').any(|(end, _)| places.contains_key(&path[..end])) {
            return;
        }
        // `0` comes right after `/`, so this range has just the paths inside this one.
        let inside = Path::from(format!("{path}/"))..Path::from(format!("{path}0"));
        self.entries -= places.extract_if(inside, |_, _| true).count();
        self.entries += 1;
        self.count += 1;
        places.insert(path.clone(), (self.count, change));
    }
}

/// The order matters where a `set` adds an item to an array.
fn in_order(places: &Places) -> impl Iterator<Item = (&Path, Change)> {
    let mut places: Vec<_> = places.iter().collect();
    places.sort_unstable_by_key(|(_, (nth, _))| *nth);
    places.into_iter().map(|(path, (_, change))| (path, *change))
}
