//! All that a fold keeps from one entry to the next. `entries`, `notices` and `light` work on it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    charges::Charges, envelopes::Envelopes, origins::Origins, registry::Registry, stage::Stage,
    unclaimed::Unclaimed, weight::Weight,
};
use crate::{
    assembler::Store,
    entry::WriterId,
    history,
    intake::{gap_buffer::GapBuffer, numbering::Numbering},
    ledger::Ledger,
    limits::Limits,
    view::ViewState,
    vocabularies::Translator,
};

/// What a fold has met.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// Events folded, bad and unclaimed ones included.
    pub events: u64,
    /// Entries that could not be used.
    pub bad: u64,
    /// Events on which a definition or vocabulary panicked. They count as `bad` too.
    pub panics: u64,
    /// Events of a type that no vocabulary or plugin knows.
    pub unclaimed: u64,
    /// Entries whose number had been seen.
    pub repeats: u64,
    /// Holes that were filled while the fold waited.
    pub holes_filled: u64,
    /// Holes that were given up on.
    pub holes_skipped: u64,
    /// Repeats whose content was not that of the first write.
    pub conflicts: u64,
}

/// How far the log has been read.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Bookkeeping {
    pub numbering: Numbering,
    pub gap_buffer: GapBuffer,
    pub envelopes: Envelopes,
    pub unclaimed: Unclaimed,
    pub flaws: Flaws,
    pub weight: Weight,
    pub origins: Origins,
    pub charges: Charges,
    pub settled: Stage,
}

/// What it takes to give a series of like flaws one notice.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Flaws {
    pub trimmed: bool,
    pub trim_unannounced: bool,
    /// Where the current run of bad entries began, and the position that would continue it.
    pub bad_run: Option<(u64, u64)>,
    pub conflict_run: Option<ConflictRun>,
}

/// Another conflict continues it if no event has been folded since, or if it has the next number,
/// as when two workers both count from 0.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct ConflictRun {
    pub began: u64,
    pub position: u64,
    pub next: (Option<WriterId>, u64),
}

pub(super) struct FoldState {
    pub bookkeeping: Bookkeeping,
    pub translator: Translator,
    pub view: ViewState,
    pub limits: Limits,
    pub counts: Counts,
}

impl FoldState {
    pub fn new(session: Arc<str>, scope: u64, registry: &Registry, limits: Limits) -> Self {
        Self {
            bookkeeping: Bookkeeping::default(),
            translator: Translator::new(registry.decoder.clone(), registry.repeated_prompt),
            view: ViewState::new(
                scope,
                Store::new(session, registry.kinds.clone(), history::draw_message),
            ),
            limits,
            counts: Counts::default(),
        }
    }

    pub fn with_ledger<T>(&mut self, work: impl FnOnce(&mut Ledger<'_>) -> T) -> T {
        let ViewState { assembler, position, .. } = &mut self.view;
        self.translator.with_ledger(&self.bookkeeping.numbering, *position, assembler, work)
    }
}
