//! Renderings that feeds share, so that many selections do not each hold a large document.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use foldhash::HashMap;
use serde_json::{Value, value::RawValue};

use super::{SlotId, edit::encode};
use crate::node::Node;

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

    /// Forgets those that no feed holds any more. Even a weak pointer keeps a part's buffer.
    pub fn sweep(&mut self) {
        let handed = self.0.get_mut().unwrap_or_else(PoisonError::into_inner);
        if !handed.is_empty() {
            handed.retain(|_, Handed { node, parts }| {
                parts.retain(|_, part| part.strong_count() > 0);
                node.0.strong_count() > 0 || !parts.is_empty()
            });
            handed.shrink_to(2 * handed.len());
        }
    }

    /// The context's node as another feed holds it, or else as `render` gives it.
    pub fn node(
        &self,
        slot: SlotId,
        render: impl FnOnce() -> Option<Rendering<Node>>,
    ) -> Option<Rendering<Node>> {
        let mut handed = self.lock();
        let (node, bytes) = &mut handed.entry(slot).or_default().node;
        if let Some(content) = node.upgrade() {
            return Some(Rendering { content, bytes: *bytes, is_borrowed: true });
        }
        render().inspect(|new| (*node, *bytes) = (Arc::downgrade(&new.content), new.bytes))
    }

    /// The same for `value`, which the node has at `path`.
    pub fn part(&self, slot: SlotId, path: &str, value: &Value) -> Rendering<RawValue> {
        let mut handed = self.lock();
        let parts = &mut handed.entry(slot).or_default().parts;
        let held = parts.get(path).and_then(Weak::upgrade);
        let is_borrowed = held.is_some();
        let content = held.unwrap_or_else(|| encode(value));
        parts.insert(path.into(), Arc::downgrade(&content));
        Rendering { bytes: content.get().len(), content, is_borrowed }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<SlotId, Handed>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
