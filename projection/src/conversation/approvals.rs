//! The questions that have been asked.

use std::collections::BTreeSet;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::event::{ApprovalStatus, RowId};

#[derive(Serialize, Deserialize)]
pub(crate) struct Approval {
    pub state: ApprovalState,
    pub call_id: Option<String>,
    pub call: Option<RowId>,
    /// A hash of the question.
    pub question: u64,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum ApprovalState {
    Pending,
    /// The agent went on, so there was an answer. The log may yet say which.
    Presumed,
    /// The log has an answer, but one that is neither yes nor no. It may yet say which.
    Unspecified,
    /// It was withdrawn, or its call has shown the answer, or the answer was no more than "resolved".
    Answered,
    /// The log has said yes or no, or it has been set aside. That stands, whatever a second tab or a retry says later.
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
pub(crate) struct Asked {
    pub pending: BTreeSet<RowId>,
    pub latest: RowId,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Approvals {
    /// The latest with each id, after any that other runs still have pending under it. It may have
    /// been removed, and then its answer shows nothing.
    pub by_id: HashMap<String, SmallVec<[RowId; 2]>>,
    pub by_call: HashMap<String, Asked>,
}

impl Approvals {
    pub fn unlist(&mut self, row: RowId, call_id: Option<&str>) {
        if let Some(asked) = call_id.and_then(|id| self.by_call.get_mut(id)) {
            asked.pending.remove(&row);
        }
    }

    pub fn pending_about(&self, call_id: &str) -> Vec<RowId> {
        self.by_call.get(call_id).into_iter().flat_map(|asked| &asked.pending).copied().collect()
    }
}
