//! How a definition's own account of a change reaches those who watch its node.

use super::{Allowance, Edit, Lens, Path, Publication, SlotId};
use crate::selection::{Parts, Target};

/// The part of a [`Watcher`](super::Watcher) that never reads the store, and so can be told of a change
/// while the definition holds its state.
pub(crate) trait Listener {
    fn born(&mut self, slot: SlotId);

    fn changed(&mut self, slot: SlotId, publication: Publication);

    /// The context has changed with no warning, and its definition offers to say how. A listener that
    /// is going to look at the whole node anyway declines.
    fn wants_edits(&mut self, subject: Subject) -> bool;
    fn edited(&mut self, subject: Subject, edit: Edit);
    /// Like an [`Edit::Append`].
    fn extended(&mut self, subject: Subject, path: Path, text: &str);
}

/// The context that an edit is of, and how soon that should be seen.
#[derive(Clone, Copy)]
pub(crate) struct Subject {
    pub slot: SlotId,
    /// The maximum outside the chat.
    pub anchor: u64,
    pub publication: Publication,
}

/// Listeners of whatever type.
pub(super) trait Listeners {
    /// Calls `tell` with each listener that wants the edits, and the parts that are hidden from it.
    fn each(&mut self, target: Target, subject: Subject, tell: &mut Tell<'_>);
}

pub(super) type Tell<'a> = dyn FnMut(Parts, &mut dyn Listener) + 'a;

/// Passes the edits of one node to those who watch it. A definition that has changed its node calls
/// [`each`](Self::each) or [`all`](Self::all), whose closures run only if somebody needs them.
pub(crate) struct Editor<'a> {
    pub allowance: &'a mut Allowance,
    listeners: &'a mut dyn Listeners,
    target: Target,
    pub(super) subject: Subject,
    pub(super) has_changed: bool,
}

impl<'a> Editor<'a> {
    pub(super) fn new(
        listeners: &'a mut dyn Listeners,
        allowance: &'a mut Allowance,
        slot: SlotId,
        target: Target,
        anchor: u64,
    ) -> Self {
        let anchor = if target == Target::Chat { anchor } else { u64::MAX };
        let subject = Subject { slot, anchor, publication: Publication::Immediate };
        Self { allowance, listeners, target, subject, has_changed: false }
    }

    /// Has `describe` give the edits as each listener's lens shows them.
    #[inline]
    pub fn each(&mut self, mut describe: impl FnMut(&mut Lens, &mut Edits<'_>)) {
        self.has_changed = true;
        let subject = self.subject;
        self.listeners.each(self.target, subject, &mut |hide, listener| {
            describe(&mut Lens::previews(hide), &mut Edits { listener, subject });
        });
    }

    /// Gives every listener the same edits, which are worked out once.
    pub fn all(&mut self, describe: impl FnOnce() -> Vec<Edit>) {
        let described = std::cell::LazyCell::new(describe);
        self.each(|_, edits| described.iter().for_each(|edit| edits.push(edit.clone())));
    }
}

/// One listener's edits of one node.
pub(crate) struct Edits<'a> {
    listener: &'a mut dyn Listener,
    subject: Subject,
}

impl Edits<'_> {
    pub fn push(&mut self, edit: Edit) {
        self.listener.edited(self.subject, edit);
    }

    /// Like an [`Edit::Append`], with no copy of the text made on the way.
    pub fn append(&mut self, path: impl Into<Path>, text: &str) {
        self.listener.extended(self.subject, path.into(), text);
    }

    /// The node did not show until now, and may do so from now on.
    pub fn appear(&mut self) {
        self.listener.born(self.subject.slot);
        self.listener.changed(self.subject.slot, self.subject.publication);
    }
}
