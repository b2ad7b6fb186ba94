//! What it takes to give a series of like flaws one notice.

use serde::{Deserialize, Serialize};

use crate::entry::WriterId;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Flaws {
    pub trimmed: bool,
    pub trim_unannounced: bool,
    /// Where the current run of bad entries began, and the position that would continue it.
    pub bad_run: Option<(u64, u64)>,
    pub conflict_run: Option<ConflictRun>,
}

/// Another conflict continues it if no event has been folded since, or if it has the next number,
/// as when two workers both count from 0.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct ConflictRun {
    pub began: u64,
    pub position: u64,
    pub next: (Option<WriterId>, u64),
}
