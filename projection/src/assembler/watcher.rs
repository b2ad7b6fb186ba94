//! Whoever follows the assembler's changes, so that it need not know what is made of them.

use super::{
    Publication, SlotId, Store,
    editor::{Listener, Listeners, Subject, Tell},
};
use crate::selection::{Selection, Target};

/// Hears of each change to the contexts of its selection's targets.
pub(crate) trait Watcher: Listener {
    /// The context is still as it was.
    fn will_change(&mut self, slot: SlotId, store: &Store);

    /// The only change was to add `text` to the string at `pointer`.
    fn appended(&mut self, slot: SlotId, pointer: String, text: String, publication: Publication);
    /// An estimate of its memory.
    fn bytes(&self) -> usize;
}

impl<W: Watcher> Listeners for Watchers<W> {
    fn each(&mut self, target: Target, subject: Subject, tell: &mut Tell<'_>) {
        for (selection, watcher) in self.selections.iter().zip(&mut self.all) {
            if selection.targets.contains(target) && watcher.wants_edits(subject) {
                tell(selection.hide, watcher);
            }
        }
    }
}

/// At most one watcher for each selection.
pub(crate) struct Watchers<W> {
    /// Apart from the watchers, so that a definition can be shown them whatever `W` is.
    pub(super) selections: Vec<Selection>,
    pub all: Vec<W>,
}

impl<W> Watchers<W> {
    pub(super) fn new() -> Self {
        Self { selections: Vec::new(), all: Vec::new() }
    }

    pub fn get(&self, selection: Selection) -> Option<&W> {
        self.all.get(self.selections.iter().position(|held| *held == selection)?)
    }

    pub fn get_or_insert(&mut self, selection: Selection, new: impl FnOnce() -> W) -> &mut W {
        let index =
            self.selections.iter().position(|held| *held == selection).unwrap_or_else(|| {
                self.selections.push(selection);
                self.all.push(new());
                self.all.len() - 1
            });
        &mut self.all[index]
    }

    pub fn retain(&mut self, is_wanted: impl Fn(&W) -> bool) {
        while let Some(index) = self.all.iter().position(|watcher| !is_wanted(watcher)) {
            self.selections.swap_remove(index);
            self.all.swap_remove(index);
        }
    }

    pub(super) fn of(&mut self, target: Target) -> impl Iterator<Item = &mut W> {
        let watchers = self.selections.iter().zip(&mut self.all);
        watchers
            .filter(move |(selection, _)| selection.targets.contains(target))
            .map(|(_, watcher)| watcher)
    }
}
