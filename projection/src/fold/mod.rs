//! One session's fold, which puts the layers below together.

mod charges;
mod checkpoint;
pub mod driver;
mod entries;
mod envelopes;
mod light;
mod notices;
mod origins;
mod outline;
mod registry;
mod settled;
mod stage;
mod state;
mod tags;
mod unclaimed;
mod viewer;
mod weight;

use xxhash_rust::xxh3::xxh3_64;

use self::state::FoldState;
pub use self::{checkpoint::UnusableCheckpoint, registry::Registry};
use crate::{
    assembler::Lens,
    entry::{Entry, Fault},
    event::File,
    history::{self, HistoryFormat},
    limits::Limits,
    node::Node,
    selection::Selection,
};

/// The view of one session's log, shared by all its viewers.
pub struct Fold {
    registry: Registry,
    state: FoldState,
}

impl Fold {
    /// An empty fold of the session with this id.
    pub fn new(session: &str, registry: Registry, limits: Limits) -> Self {
        let scope = format!(
            "{session} {} {} {}",
            registry.fingerprint(),
            limits.event_bytes,
            limits.nesting
        );
        Self {
            state: FoldState::new(session.into(), xxh3_64(scope.as_bytes()), &registry, limits),
            registry,
        }
    }

    /// Says that entries are missing from the start of the log. Call it before the first push.
    pub fn head_was_trimmed(&mut self) {
        self.state.bookkeeping.flaws.trimmed = true;
        self.state.bookkeeping.flaws.trim_unannounced = true;
    }

    /// Takes the log's next entry. If it is bad, the fold shows a notice and goes on.
    pub fn push(&mut self, entry: Entry<'_>) -> Option<Fault> {
        self.state.push(&entry, &self.registry.decoder)
    }

    /// When the entry just past the first open hole was received.
    pub fn waiting_since(&self) -> Option<u64> {
        self.state.bookkeeping.gap_buffer.first_hole().map(|(next, _)| next.received)
    }

    /// Stops waiting for each hole whose next entry was received at or before `deadline`. Call it
    /// on reaching the end of the log.
    pub fn skip_holes(&mut self, deadline: u64) {
        self.state.skip_holes(deadline);
    }

    /// If entries came after their hole was skipped: an empty fold that will put them in their
    /// place when it is given the same log again.
    pub fn refold(&self) -> Option<Self> {
        self.has_late_entries().then(|| {
            let mut fold = self.emptied();
            let (books, old) = (&mut fold.state.bookkeeping, &self.state.bookkeeping);
            books.gap_buffer = old.gap_buffer.with_hindsight();
            books.envelopes = old.envelopes.with_hindsight();
            if self.state.view.assembler.trails.is_some() {
                fold.prepare_to_settle();
            }
            fold
        })
    }

    fn emptied(&self) -> Self {
        let FoldState { view, limits, .. } = &self.state;
        let state = FoldState::new(
            view.assembler.store.session.clone(),
            view.scope,
            &self.registry,
            *limits,
        );
        Self { registry: self.registry.clone(), state }
    }

    /// Whether [`refold`](Self::refold) would give a more complete view.
    pub fn has_late_entries(&self) -> bool {
        self.state.bookkeeping.gap_buffer.found_late()
    }

    /// The count of events folded.
    pub fn position(&self) -> u64 {
        self.state.view.position
    }

    /// How many of them were of a type that no vocabulary or definition knows.
    pub fn unclaimed(&self) -> u64 {
        self.state.bookkeeping.unclaimed.count
    }

    /// The ten most frequent of those types, with their counts. Past a hundred types, a count may be too low.
    pub fn unclaimed_types(&self) -> Vec<(&str, u64)> {
        self.state.bookkeeping.unclaimed.most_frequent()
    }

    /// Every selected node, uncut and in order.
    pub fn nodes(&self, selection: Selection) -> Vec<Node> {
        self.state.view.assembler.store.render_all(selection.targets, &Lens::whole(selection.hide))
    }

    /// The selected node with this key, uncut.
    pub fn node(&self, key: &str, selection: Selection) -> Option<Node> {
        let store = &self.state.view.assembler.store;
        store.render(store.find(key, selection.targets)?, Lens::whole(selection.hide))
    }

    /// The inline file whose `href` ends with this hash, if a selected node shows it.
    pub fn file(&self, hash: &str, selection: Selection) -> Option<File> {
        self.state.view.assembler.store.find_file(hash, selection)
    }

    /// The conversation as a model's next request should have it, as the JSON of
    /// `{position, messages, incomplete?}`.
    pub fn history(&self, format: HistoryFormat) -> Vec<u8> {
        let FoldState { view, translator, .. } = &self.state;
        history::write(format, view.position, &view.assembler.store, &translator.state)
    }
}
