//! Tool calls, and the states on their way from written to settled.

use compact_str::CompactString;
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::{fingerprint::Fingerprint, ids::Index};
use crate::event::{RowId, ToolStatus, Write};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum CallState {
    /// The model is writing it.
    Writing,
    /// It was dispatched in the open turn.
    Running,
    /// Its turn has ended, and the client may be running it. The client's result is seldom logged,
    /// so it is given up on when a later turn ends with nobody left to wait for.
    HandedOver,
    AwaitingApproval,
    /// A person allowed it after its turn had ended. The turn that resumes owes its result.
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

    pub fn is_given_up(self) -> bool {
        matches!(self, Self::Over(ToolStatus::Abandoned | ToolStatus::Interrupted))
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Call {
    pub name: CompactString,
    pub state: CallState,
    /// Whether a person or a policy was asked about it.
    pub asked: bool,
    /// A hash of its result, if it has one.
    pub result: Option<u64>,
    /// For a nested call, the call whose card shows it.
    pub card: Option<RowId>,
    pub arguments: Fingerprint,
    /// The latest turn when its state last changed.
    pub changed_in: u64,
    /// A finished call with its id, which it may turn out to be a second run of.
    pub may_repeat: Option<RowId>,
}

impl Call {
    pub fn is_being_written(&self) -> bool {
        self.state == CallState::Writing
    }

    /// Whether it has these arguments, however they are spaced.
    pub fn has_arguments(&self, text: &str) -> bool {
        let mut arguments = Fingerprint::default();
        arguments.write_unspaced(Write::Replace(text));
        self.arguments == arguments
    }

    pub fn is_nested(&self) -> bool {
        self.card.is_some()
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Calls {
    pub cards: Index,
    pub nested: Index,
    /// By the id of the message that holds the call's result, where that is one of its own.
    pub results: Index,
    /// The ids of rewound and deleted calls, whose late news must not make a card.
    pub undone: HashSet<String>,
}
