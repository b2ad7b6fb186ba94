//! Definitions that say what they change, so that a large node is not rendered to find that out.

use serde_json::Value;

use super::{
    Allowance, Definition, Edit, Lens, Path, Publication, SlotId, Watcher,
    kinds::{Erased, State},
    watcher::{Audience, Subject},
};
use crate::{event::Event, selection::Target};

/// What a built-in definition adds to [`Definition`] if its nodes can grow large.
pub(crate) trait Incremental: Definition {
    /// Whether its nodes look the same through every lens, so that feeds can share a rendering.
    const IGNORES_LENS: bool = false;

    /// Folds the event and tells `editor` exactly what that does to the node. If it cannot, it
    /// leaves the state alone and returns false; the event then goes to [`Definition::update`].
    /// A token folded here must not change whether the context is finished.
    fn edit(&self, _state: &mut Self::State, _event: &Event<'_>, _editor: &mut Editor<'_>) -> bool {
        false
    }

    /// What the node has at the path of an [`Edit::Resend`].
    fn part<'s>(&self, _state: &'s Self::State, _path: &str) -> Option<&'s Value> {
        None
    }

    /// The state's memory, where its encoding is a poor or a slow guide to that.
    fn heap_bytes(&self, _state: &Self::State) -> Option<usize> {
        None
    }
}

/// [`Incremental`] as a trait object.
pub(crate) trait ErasedIncremental: Erased {
    fn ignores_lens(&self) -> bool;
    fn edit(&self, state: &mut State, event: &Event<'_>, editor: &mut Editor<'_>) -> bool;
    fn part<'s>(&self, state: &'s State, path: &str) -> Option<&'s Value>;
    fn heap_bytes(&self, state: &State) -> Option<usize>;
}

impl<D: Incremental> ErasedIncremental for D {
    fn ignores_lens(&self) -> bool {
        D::IGNORES_LENS
    }

    fn edit(&self, state: &mut State, event: &Event<'_>, editor: &mut Editor<'_>) -> bool {
        editor.subject.publication = Definition::publication(self, event);
        state.downcast_mut().is_some_and(|state| Incremental::edit(self, state, event, editor))
    }

    fn part<'s>(&self, state: &'s State, path: &str) -> Option<&'s Value> {
        Incremental::part(self, state.downcast_ref()?, path)
    }

    fn heap_bytes(&self, state: &State) -> Option<usize> {
        Incremental::heap_bytes(self, state.downcast_ref()?)
    }
}

/// Passes the edits of one node to those who watch it. A definition that has changed its node calls
/// [`each`](Self::each) or [`all`](Self::all), whose closures run only if somebody needs them.
pub(crate) struct Editor<'a> {
    pub allowance: &'a mut Allowance,
    audience: &'a mut dyn Audience,
    target: Target,
    subject: Subject,
    pub(super) has_changed: bool,
}

impl<'a> Editor<'a> {
    pub(super) fn new(
        audience: &'a mut dyn Audience,
        allowance: &'a mut Allowance,
        slot: SlotId,
        target: Target,
        anchor: u64,
    ) -> Self {
        let anchor = if target == Target::Chat { anchor } else { u64::MAX };
        let subject = Subject { slot, anchor, publication: Publication::Immediate };
        Self { allowance, audience, target, subject, has_changed: false }
    }

    /// Has `describe` give the edits as each watcher's lens shows them.
    #[inline]
    pub fn each(&mut self, mut describe: impl FnMut(&mut Lens, &mut Edits<'_>)) {
        self.has_changed = true;
        let subject = self.subject;
        self.audience.each(self.target, subject, &mut |hide, watcher| {
            describe(&mut Lens::previews(hide), &mut Edits { watcher, subject });
        });
    }

    /// Gives every watcher the same edits, which are worked out once.
    pub fn all(&mut self, describe: impl FnOnce() -> Vec<Edit>) {
        let described = std::cell::LazyCell::new(describe);
        self.each(|_, edits| described.iter().for_each(|edit| edits.push(edit.clone())));
    }
}

/// One watcher's edits of one node.
pub(crate) struct Edits<'a> {
    watcher: &'a mut dyn Watcher,
    subject: Subject,
}

impl Edits<'_> {
    pub fn push(&mut self, edit: Edit) {
        self.watcher.edited(self.subject, edit);
    }

    /// Like an [`Edit::Append`], with no copy of the text made on the way.
    pub fn append(&mut self, path: impl Into<Path>, text: &str) {
        self.watcher.extended(self.subject, path.into(), text);
    }

    /// The node did not show until now, and may do so from now on.
    pub fn appear(&mut self) {
        self.watcher.born(self.subject.slot);
        self.watcher.changed(self.subject.slot, self.subject.publication);
    }
}
