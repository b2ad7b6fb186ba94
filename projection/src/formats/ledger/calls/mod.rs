//! Tool calls, and the states on their way from written to settled.
//!
//! Open calls are kept in sets by what ends them, so the end of a step or turn visits only those
//! that it changes.

mod endings;
mod results;
mod starts;

use std::collections::BTreeSet;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::{
    Fingerprint, Kind, Ledger, Row,
    rows::{Index, Removal},
};
use crate::event::{Body, RowId, ToolStatus};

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
    fn status(self) -> ToolStatus {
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
    fn given_up(self) -> Self {
        Self::Over(match self {
            Self::Writing => ToolStatus::Abandoned,
            Self::Refused => ToolStatus::Denied,
            Self::Over(status) => status,
            _ => ToolStatus::Interrupted,
        })
    }

    pub(super) fn is_given_up(self) -> bool {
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
    card: Option<RowId>,
    arguments: Fingerprint,
    /// How many runs had begun when its state last changed.
    changed_in: u64,
    /// A finished call with its id, which it may turn out to be a second run of.
    may_repeat: Option<RowId>,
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
pub(super) struct Calls {
    cards: Index,
    nested: Index,
    /// By the id of the message that holds the call's result, where that is one of its own.
    results: Index,
    /// The open calls that the next end of a step or turn decides.
    active: BTreeSet<RowId>,
    handed_over: BTreeSet<RowId>,
    /// The ids of rewound and deleted calls, whose late news must not make a card.
    undone: HashSet<String>,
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

impl Ledger<'_> {
    /// The latest call with this id.
    pub(in crate::formats) fn find_call(&self, id: &str) -> Option<RowId> {
        self.calls_with(id).last().copied().filter(|_| !self.book.calls.is_undone(id))
    }

    /// Every call with this id, oldest first.
    pub(in crate::formats) fn calls_with(&self, id: &str) -> &[RowId] {
        self.book.calls.cards.get(id)
    }

    pub(in crate::formats) fn call(&self, row: RowId) -> Option<&Call> {
        match &self.row(row)?.kind {
            Kind::Call(call) => Some(call),
            _ => None,
        }
    }

    /// Whether the latest call with this id was rewound or deleted.
    pub(in crate::formats) fn is_call_undone(&self, id: &str) -> bool {
        self.book.calls.is_undone(id)
    }

    /// The call, nested or not, that an approval with this call id is about.
    pub(super) fn find_asked_call(&self, id: &str) -> Option<RowId> {
        self.find_call(id).max(self.book.calls.nested.get(id).last().copied())
    }

    /// Changes a call's state for a reason other than its own events, and tells its card.
    pub(super) fn move_call(&mut self, row: RowId, state: CallState) {
        let Some(before) = self.call(row).map(|call| call.state.status()) else { return };
        self.enter(row, state);
        if let Some(Row { id, kind: Kind::Call(call), .. }) = self.book.rows.get(row)
            && before != state.status()
        {
            let news = Body::ToolState { id, nested: call.is_nested(), status: state.status() };
            self.out.emit(self.book, call.card.or(Some(row)), news);
        }
    }

    pub(super) fn call_mut(&mut self, row: RowId) -> Option<&mut Call> {
        match self.book.rows.kind_mut(row)? {
            Kind::Call(call) => Some(call),
            _ => None,
        }
    }

    fn enter(&mut self, row: RowId, state: CallState) {
        let runs = self.runs();
        let Some(call) = self.call_mut(row) else { return };
        let was_being_written = call.is_being_written() && !call.is_nested();
        (call.state, call.changed_in, call.may_repeat) = (state, runs, None);
        if was_being_written {
            self.note_written(row);
        }
        let calls = &mut self.book.calls;
        calls.active.remove(&row);
        calls.handed_over.remove(&row);
        match state {
            CallState::HandedOver => _ = calls.handed_over.insert(row),
            CallState::AwaitingApproval | CallState::Over(_) => {}
            _ => _ = calls.active.insert(row),
        }
    }
}
