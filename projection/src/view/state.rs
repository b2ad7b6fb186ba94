//! All that viewers read of a fold: its contexts, their feeds, and the hashes behind its cursors.

use std::{collections::VecDeque, sync::Arc};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::feed::Feed;
use crate::{
    assembler::{Assembler, Publication, Store},
    selection::Selection,
};

/// How many revisions back a cursor can be checked.
const REMEMBERED_REVISIONS: usize = 100_001;

pub(crate) struct ViewState {
    pub assembler: Assembler<Feed>,
    /// A hash of everything folded, as of each recent revision.
    pub digests: VecDeque<u64>,
    /// Identifies all that the view depends on besides the log.
    pub scope: u64,
    /// The count of events folded.
    pub position: u64,
    /// Tells this view from any that replaces it.
    pub(super) identity: Arc<()>,
}

impl ViewState {
    pub fn new(scope: u64, store: Store) -> Self {
        Self {
            assembler: Assembler::new(store),
            digests: VecDeque::from([0]),
            scope,
            position: 0,
            identity: Arc::default(),
        }
    }

    pub fn revision(&self) -> u64 {
        self.assembler.revision()
    }

    /// Begins the next revision, whose content is `content`.
    pub fn advance(&mut self, content: &[u8], seq: u64) {
        let (revision, Assembler { watchers, store, .. }) = (self.revision(), &mut self.assembler);
        watchers.all.iter_mut().for_each(|feed| feed.before_event(store, revision, content.len()));
        let previous = self.digests.back().copied().unwrap_or_default();
        if self.digests.len() == REMEMBERED_REVISIONS {
            self.digests.pop_front();
        } else if self.digests.len() == REMEMBERED_REVISIONS / 2 {
            // Doubling would leave a quarter of it unused.
            self.digests.reserve_exact(REMEMBERED_REVISIONS - self.digests.len());
        }
        self.digests.push_back(xxh3_64_with_seed(content, previous.wrapping_add(seq)));
        self.assembler.begin_revision();
    }

    pub fn urgency(&mut self, selection: Selection, revision: u64) -> Option<Publication> {
        match self.put_off(selection) {
            Some(urgency) => (revision < self.revision()).then_some(urgency),
            None => self.feed(selection).urgency_after(revision),
        }
    }

    /// How soon the selection's feed should be brought up to date, if that has been put off.
    pub(super) fn put_off(&self, selection: Selection) -> Option<Publication> {
        self.assembler.watchers.get(selection)?.put_off()
    }

    pub fn tidy(&mut self, now: u64) {
        let feeds = &mut self.assembler.watchers;
        feeds.retain(|feed| Arc::strong_count(&feed.interest) > 1);
        feeds.all.iter_mut().for_each(|feed| feed.age(now));
        self.assembler.store.sweep_renderings();
    }

    pub(super) fn digest_at(&self, revision: u64) -> Option<u64> {
        let age = usize::try_from(self.revision().checked_sub(revision)?).ok()?;
        self.digests.get(self.digests.len().checked_sub(age)?.checked_sub(1)?).copied()
    }

    /// The selection's feed, brought up to date.
    pub(super) fn feed(&mut self, selection: Selection) -> &mut Feed {
        let revision = self.revision();
        let feed =
            self.assembler.watchers.get_or_insert(selection, || Feed::new(selection, revision));
        feed.commit(&self.assembler.store, revision);
        feed
    }
}
