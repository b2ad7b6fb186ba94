//! Tool calls: finding one, and moving it from state to state.

mod endings;
mod results;
mod starts;

use super::Ledger;
use crate::{
    conversation::{CallState, Kind, calls::Call},
    event::{Body, RowId},
};

impl Ledger<'_> {
    /// The latest call with this id.
    pub(crate) fn find_call(&self, id: &str) -> Option<RowId> {
        self.calls_with(id).last().copied().filter(|_| !self.is_call_undone(id))
    }

    /// Every call with this id, oldest first.
    pub(crate) fn calls_with(&self, id: &str) -> &[RowId] {
        self.conversation.calls.cards.get(id)
    }

    pub(crate) fn call(&self, row: RowId) -> Option<&Call> {
        match &self.row(row)?.kind {
            Kind::Call(call) => Some(call),
            _ => None,
        }
    }

    /// Whether the latest call with this id was rewound or deleted.
    pub(crate) fn is_call_undone(&self, id: &str) -> bool {
        self.conversation.calls.undone.contains(id)
    }

    /// The call, nested or not, that an approval with this call id is about.
    pub(super) fn find_asked_call(&self, id: &str) -> Option<RowId> {
        self.find_call(id).max(self.conversation.calls.nested.get(id).last().copied())
    }

    /// Changes a call's state for a reason other than its own events, and tells its card.
    pub(super) fn move_call(&mut self, row: RowId, state: CallState) {
        let Some(before) = self.call(row).map(|call| call.state.status()) else { return };
        self.enter(row, state);
        if let Some((held, call)) = self.row(row).zip(self.call(row))
            && before != state.status()
        {
            let (id, nested, status) = (&*held.id, call.is_nested(), state.status());
            self.tell(call.card.unwrap_or(row), |_| Body::ToolState { id, nested, status });
        }
    }

    pub(super) fn call_mut(&mut self, row: RowId) -> Option<&mut Call> {
        match self.conversation.rows.kind_mut(row)? {
            Kind::Call(call) => Some(call),
            _ => None,
        }
    }

    fn enter(&mut self, row: RowId, state: CallState) {
        let turn = self.turn_id();
        let Some(call) = self.call_mut(row) else { return };
        let was_being_written = call.is_being_written() && !call.is_nested();
        (call.state, call.changed_in, call.may_repeat) = (state, turn, None);
        if was_being_written {
            self.note_written(row);
        }
        let open = &mut self.run.open;
        open.forget(row);
        match state {
            CallState::HandedOver => _ = open.handed_over.insert(row),
            CallState::AwaitingApproval | CallState::Over(_) => {}
            _ => _ = open.calls.insert(row),
        }
    }
}
