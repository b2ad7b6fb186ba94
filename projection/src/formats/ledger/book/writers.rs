//! Which writers own the latest run, and how the others stand.

use serde::{Deserialize, Serialize};

use crate::entry::WriterId;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(in crate::formats::ledger) struct Standing {
    pub is_replaced: bool,
    /// It had claimed the session and was stopped, so not even a start brings it back.
    pub is_called_off: bool,
    /// The writer itself has ended its latest run.
    pub has_ended: bool,
    /// A hash of the message that its latest start named.
    pub message: Option<u64>,
}

#[derive(Default, Serialize, Deserialize)]
pub(in crate::formats::ledger) struct Writers {
    /// By id.
    pub standings: Vec<Standing>,
    /// Those whose run is the latest. There are two if one marks the turn and another fills it.
    pub owners: Vec<WriterId>,
    /// The writer that has logged `run/claim`, and not yet `run/end`.
    pub claimant: Option<WriterId>,
}

impl Writers {
    pub fn standing(&mut self, writer: WriterId) -> &mut Standing {
        if self.standings.len() <= writer.0 {
            self.standings.resize_with(writer.0 + 1, Standing::default);
        }
        &mut self.standings[writer.0]
    }
}
