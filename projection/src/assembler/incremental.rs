//! Definitions that say what they change, so that a large node is not rendered to find that out.

use serde_json::Value;

use super::{
    Definition,
    editor::Editor,
    erased::{Erased, State},
};
use crate::event::Event;

/// What a built-in definition adds to [`Definition`] if its nodes can grow large.
pub(crate) trait Incremental: Definition {
    /// Whether its nodes look the same through every lens, so that feeds can share a rendering.
    const IGNORES_LENS: bool = false;
    /// JSON Pointers to the members of its state that a settled log leaves out.
    const NOT_SETTLED: &[&str] = &[];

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

    /// Works out afresh whatever follows from the rest of a state that a settled log has brought.
    /// Anybody may write one, so its indexes and sizes cannot be trusted.
    fn rebuild(&self, _state: &mut Self::State) {}
}

/// [`Incremental`] as a trait object.
pub(crate) trait ErasedIncremental: Erased {
    fn ignores_lens(&self) -> bool;
    fn edit(&self, state: &mut State, event: &Event<'_>, editor: &mut Editor<'_>) -> bool;
    fn part<'s>(&self, state: &'s State, path: &str) -> Option<&'s Value>;
    fn heap_bytes(&self, state: &State) -> Option<usize>;
    fn not_settled(&self) -> &'static [&'static str];
    fn rebuild(&self, state: &mut State);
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

    fn not_settled(&self) -> &'static [&'static str] {
        D::NOT_SETTLED
    }

    fn rebuild(&self, state: &mut State) {
        state.downcast_mut().into_iter().for_each(|state| Incremental::rebuild(self, state));
    }
}
