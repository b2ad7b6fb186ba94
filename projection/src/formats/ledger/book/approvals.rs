//! The questions that have been asked, and which of them wait for an answer.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::{
    event::{ApprovalStatus, RowId},
    formats::ledger::voice::Voice,
};

#[derive(Serialize, Deserialize)]
pub(in crate::formats) struct Approval {
    pub(in crate::formats::ledger) state: ApprovalState,
    pub(in crate::formats::ledger) call_id: Option<String>,
    pub(in crate::formats::ledger) call: Option<RowId>,
    /// A hash of the question.
    pub(in crate::formats::ledger) question: u64,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(in crate::formats::ledger) enum ApprovalState {
    Pending,
    /// The agent went on, so there was an answer. The log may yet say which.
    Presumed,
    /// The log has an answer, but one that is neither yes nor no. It may yet say which.
    Unspecified,
    /// It was withdrawn, or its call has shown the answer, or the answer was no more than "resolved".
    Answered,
    /// The log has said yes or no. That stands, whatever a second tab or a retry says later.
    Decided,
}

impl ApprovalState {
    /// Once the log has given this answer.
    pub fn after(status: ApprovalStatus) -> Self {
        match status {
            ApprovalStatus::Approved | ApprovalStatus::Denied => Self::Decided,
            _ => Self::Answered,
        }
    }
}

/// The approvals about one call id.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::formats::ledger) struct Asked {
    pub pending: BTreeSet<RowId>,
    pub latest: RowId,
}

#[derive(Default, Serialize, Deserialize)]
pub(in crate::formats::ledger) struct Approvals {
    /// The latest with each id. It may have been removed, and then its answer shows nothing.
    pub by_id: HashMap<String, RowId>,
    pub by_call: HashMap<String, Asked>,
    /// By the vocabulary that asked.
    pub pending: BTreeMap<Voice, BTreeSet<RowId>>,
}

impl Approvals {
    pub fn unlist(&mut self, row: RowId, voice: Voice, call_id: Option<&str>) {
        self.pending.entry(voice).or_default().remove(&row);
        if let Some(asked) = call_id.and_then(|id| self.by_call.get_mut(id)) {
            asked.pending.remove(&row);
        }
    }

    pub fn pending_about(&self, call_id: &str) -> Vec<RowId> {
        self.by_call.get(call_id).into_iter().flat_map(|asked| &asked.pending).copied().collect()
    }
}
