//! Renderings that feeds share, so that many selections do not each hold a large document.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use foldhash::HashMap;
use serde_json::value::RawValue;

use super::{Lens, SlotId, Store, edit::encode};
use crate::{heap, node::Node};

/// A node or a part of one, and its memory.
pub(crate) struct Rendering<T: ?Sized> {
    pub content: Arc<T>,
    pub bytes: usize,
    /// Another feed had it first, and accounts for its memory.
    pub is_borrowed: bool,
}

/// What feeds have asked for of each context since it last changed. It keeps none of that alive.
#[derive(Default)]
pub(super) struct Renderings(Mutex<HashMap<SlotId, Handed>>);

#[derive(Default)]
struct Handed {
    node: (Weak<Node>, usize),
    parts: HashMap<Box<str>, Weak<RawValue>>,
}

impl Renderings {
    #[inline]
    pub fn forget(&mut self, slot: SlotId) {
        let handed = self.0.get_mut().unwrap_or_else(PoisonError::into_inner);
        if !handed.is_empty() {
            handed.remove(&slot);
        }
    }

    fn sweep(&mut self) {
        let handed = self.0.get_mut().unwrap_or_else(PoisonError::into_inner);
        if !handed.is_empty() {
            handed.retain(|_, Handed { node, parts }| {
                parts.retain(|_, part| part.strong_count() > 0);
                node.0.strong_count() > 0 || !parts.is_empty()
            });
            handed.shrink_to(2 * handed.len());
        }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<SlotId, Handed>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Store {
    /// Forgets those that no feed holds any more. Even a weak pointer keeps a part's buffer.
    pub fn sweep_renderings(&mut self) {
        self.renderings.sweep();
    }

    /// The context's node, for a feed to keep.
    pub fn share_node(&self, slot: SlotId, lens: Lens) -> Option<Rendering<Node>> {
        let render = || {
            let node = self.render(slot, lens)?;
            let bytes = size_of::<Node>() + node.key.len() + heap::bytes(&node.data);
            Some(Rendering { content: Arc::new(node), bytes, is_borrowed: false })
        };
        if !self.incremental(slot).is_some_and(|kind| kind.ignores_lens()) {
            return render();
        }
        let mut handed = self.renderings.lock();
        let (node, bytes) = &mut handed.entry(slot).or_default().node;
        if let Some(content) = node.upgrade() {
            return Some(Rendering { content, bytes: *bytes, is_borrowed: true });
        }
        render().inspect(|new| (*node, *bytes) = (Arc::downgrade(&new.content), new.bytes))
    }

    /// What the context's node has at `path`, encoded.
    pub fn share_part(&self, slot: SlotId, path: &str) -> Option<Rendering<RawValue>> {
        let value = self.incremental(slot)?.part(self.states[slot].as_ref()?, path)?;
        let mut handed = self.renderings.lock();
        let parts = &mut handed.entry(slot).or_default().parts;
        let held = parts.get(path).and_then(Weak::upgrade);
        let is_borrowed = held.is_some();
        let content = held.unwrap_or_else(|| encode(value));
        parts.insert(path.into(), Arc::downgrade(&content));
        Some(Rendering { bytes: content.get().len(), content, is_borrowed })
    }
}
