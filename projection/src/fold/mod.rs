//! One session's fold, which puts the layers below together.

mod checkpoint;
pub mod driver;
mod entries;
mod envelopes;
mod flaws;
mod gap_buffer;
mod intake;
mod light;
mod notices;
mod numbering;
mod origins;
mod outline;
mod recent;
mod registry;
mod viewer;
mod weight;

use xxhash_rust::xxh3::xxh3_64;

use self::intake::Intake;
pub use self::{checkpoint::UnusableCheckpoint, registry::Registry};
use crate::{
    assembler::Lens,
    entry::{Entry, Fault},
    limits::Limits,
    node::Node,
    selection::Selection,
};

/// The view of one session's log, shared by all its viewers.
pub struct Fold {
    registry: Registry,
    intake: Intake,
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
        Self { intake: Intake::new(xxh3_64(scope.as_bytes()), &registry, limits), registry }
    }

    /// Says that entries are missing from the start of the log. Call it before the first push.
    pub fn head_was_trimmed(&mut self) {
        self.intake.bookkeeping.flaws.trimmed = true;
        self.intake.bookkeeping.flaws.trim_unannounced = true;
    }

    /// Takes the log's next entry. If it is bad, the fold shows a notice and goes on.
    pub fn push(&mut self, entry: Entry<'_>) -> Option<Fault> {
        self.intake.push(entry, &self.registry.reader)
    }

    /// When the entry just past the first open hole was received.
    pub fn waiting_since(&self) -> Option<u64> {
        self.intake.bookkeeping.gap_buffer.first_hole().map(|(next, _)| next.received)
    }

    /// Stops waiting for each hole whose next entry was received at or before `deadline`. Call it
    /// on reaching the end of the log.
    pub fn skip_holes(&mut self, deadline: u64) {
        self.intake.skip_holes(deadline);
    }

    /// If entries came after their hole was skipped: an empty fold that will put them in their
    /// place when it is given the same log again.
    pub fn refold(&self) -> Option<Self> {
        self.has_late_entries().then(|| {
            let mut intake =
                Intake::new(self.intake.stage.scope, &self.registry, self.intake.limits);
            intake.bookkeeping.gap_buffer = self.intake.bookkeeping.gap_buffer.with_hindsight();
            intake.bookkeeping.envelopes = self.intake.bookkeeping.envelopes.with_hindsight();
            Self { registry: self.registry.clone(), intake }
        })
    }

    /// Whether [`refold`](Self::refold) would give a more complete view.
    pub fn has_late_entries(&self) -> bool {
        self.intake.bookkeeping.gap_buffer.found_late()
    }

    /// The count of events folded.
    pub fn position(&self) -> u64 {
        self.intake.stage.position
    }

    /// How many of them were of a type that no vocabulary or definition knows.
    pub fn unclaimed(&self) -> u64 {
        self.intake.bookkeeping.unclaimed
    }

    /// Every selected node, uncut and in order.
    pub fn nodes(&self, selection: Selection) -> Vec<Node> {
        self.intake
            .stage
            .assembler
            .store
            .render_all(selection.targets, &Lens::whole(selection.hide))
    }

    /// The selected node with this key, uncut.
    pub fn node(&self, key: &str, selection: Selection) -> Option<Node> {
        let store = &self.intake.stage.assembler.store;
        store.render(store.find(key, selection.targets)?, Lens::whole(selection.hide))
    }
}
