//! The prompts and injected context that have been logged.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{event::RowId, formats::ledger::Fingerprint};

#[derive(Serialize, Deserialize)]
pub(in crate::formats) struct Input {
    pub injected: bool,
    pub text: Fingerprint,
    pub streaming: bool,
    pub(in crate::formats::ledger) source: Option<String>,
    /// A hash of its attachments.
    pub(in crate::formats::ledger) files: u64,
    /// How many runs had begun before it was written.
    pub(in crate::formats::ledger) runs_before: u64,
    /// It came while a run was answering something else, so that run is no answer to it.
    pub(in crate::formats::ledger) queued: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub(in crate::formats::ledger) struct Inputs {
    /// Counts the prompts that were logged as they were sent.
    pub exchange: u64,
    /// The prompts that a run of this log answers.
    pub prompts: BTreeSet<RowId>,
    pub streaming: BTreeSet<RowId>,
}

impl Inputs {
    pub fn forget(&mut self, row: RowId) {
        self.prompts.remove(&row);
        self.streaming.remove(&row);
    }
}
