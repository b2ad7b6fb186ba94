//! Tool calls, and the states on their way from written to settled.
//!
//! Open calls are kept in sets by what ends them, so the end of a step or turn visits only those
//! that it changes.

use std::collections::BTreeSet;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::{index::Index, removal::Removal};
use crate::{
    event::{RowId, ToolStatus},
    formats::ledger::Fingerprint,
};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(in crate::formats) enum CallState {
    /// The model is writing it.
    Writing,
    /// It was dispatched in the current run.
    Running,
    /// Its run has ended, and the client may be running it. The client's result is seldom logged,
    /// so it is given up on when a later run ends with nobody left to wait for.
    HandedOver,
    AwaitingApproval,
    /// A person allowed it after its run had ended. The run that resumes owes its result.
    Allowed,
    /// A person refused it, and its producer may yet report that as a result.
    Refused,
    Over(ToolStatus),
}

impl CallState {
    pub fn status(self) -> ToolStatus {
        match self {
            Self::Writing => ToolStatus::Preparing,
            Self::Running | Self::HandedOver | Self::Allowed | Self::Refused => ToolStatus::Running,
            Self::AwaitingApproval => ToolStatus::AwaitingApproval,
            Self::Over(status) => status,
        }
    }

    pub fn is_open(self) -> bool {
        self.status().is_open()
    }

    /// What it becomes when no result will come.
    pub fn given_up(self) -> Self {
        Self::Over(match self {
            Self::Writing => ToolStatus::Abandoned,
            Self::Refused => ToolStatus::Denied,
            Self::Over(status) => status,
            _ => ToolStatus::Interrupted,
        })
    }

    pub(in crate::formats::ledger) fn is_given_up(self) -> bool {
        matches!(self, Self::Over(ToolStatus::Abandoned | ToolStatus::Interrupted))
    }
}

#[derive(Serialize, Deserialize)]
pub(in crate::formats) struct Call {
    pub name: String,
    pub state: CallState,
    /// Whether a person or a policy was asked about it.
    pub asked: bool,
    /// A hash of its result, if it has one.
    pub result: Option<u64>,
    /// For a nested call, the call whose card shows it.
    pub(in crate::formats::ledger) card: Option<RowId>,
    pub(in crate::formats::ledger) arguments: Fingerprint,
    /// How many runs had begun when its state last changed.
    pub(in crate::formats::ledger) changed_in: u64,
    /// A finished call with its id, which it may turn out to be a second run of.
    pub(in crate::formats::ledger) may_repeat: Option<RowId>,
}

impl Call {
    pub fn is_being_written(&self) -> bool {
        self.state == CallState::Writing
    }

    pub fn is_nested(&self) -> bool {
        self.card.is_some()
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(in crate::formats::ledger) struct Calls {
    pub cards: Index,
    pub nested: Index,
    /// By the id of the message that holds the call's result, where that is one of its own.
    pub results: Index,
    /// The open calls that the next end of a step or turn decides.
    pub active: BTreeSet<RowId>,
    pub handed_over: BTreeSet<RowId>,
    /// The ids of rewound and deleted calls, whose late news must not make a card.
    pub undone: HashSet<String>,
}

impl Calls {
    pub fn forget(&mut self, row: RowId, id: &str, why: Removal) {
        self.cards.remove(id, row);
        self.nested.remove(id, row);
        self.active.remove(&row);
        self.handed_over.remove(&row);
        if why == Removal::Undone {
            self.undone.insert(id.into());
        }
    }

    pub fn is_undone(&self, id: &str) -> bool {
        self.undone.contains(id)
    }
}
