//! What the task that drives a fold needs, to decide when its viewers should poll.

use std::sync::Arc;

use super::{Feed, cursor::Cursor};
use crate::{Fold, Publication, Selection};

impl Fold {
    /// Grows with everything that is folded.
    #[doc(hidden)]
    pub fn revision(&self) -> u64 {
        self.assembler.revision()
    }

    /// How urgent the changes after `revision` are to viewers of `selection`, if there are any.
    #[doc(hidden)]
    pub fn urgency(&mut self, selection: Selection, revision: u64) -> Option<Publication> {
        self.feed(selection).urgency_after(revision)
    }

    /// Frees what viewers no longer need. Call it before each batch of entries, with a time in
    /// milliseconds.
    pub fn tidy(&mut self, now: u64) {
        self.assembler.feeds.retain(|feed| Arc::strong_count(&feed.interest) > 1);
        self.assembler.feeds.iter_mut().for_each(|feed| feed.age(now));
    }

    /// Stops waiting for holes that the client with this cursor has already been shown past.
    #[doc(hidden)]
    pub fn catch_up_with(&mut self, cursor: &str) {
        if let Some(cursor) = Cursor::parse(cursor).filter(|cursor| cursor.is_in_scope(self)) {
            while self.revision() < cursor.revision && self.waiting_since().is_some() {
                self.skip_hole();
            }
        }
    }

    /// The selection's feed, brought up to date.
    pub(super) fn feed(&mut self, selection: Selection) -> &mut Feed {
        let revision = self.revision();
        let feeds = &mut self.assembler.feeds;
        let index =
            feeds.iter().position(|feed| feed.selection == selection).unwrap_or_else(|| {
                feeds.push(Feed::new(selection, revision));
                feeds.len() - 1
            });
        feeds[index].commit(&self.assembler.store, revision);
        &mut feeds[index]
    }
}
