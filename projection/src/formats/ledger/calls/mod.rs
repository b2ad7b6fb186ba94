//! Tool calls: finding one, and moving it from state to state.

mod endings;
mod results;
mod starts;

use super::{
    Kind, Ledger, Row,
    book::calls::{Call, CallState},
};
use crate::event::{Body, RowId};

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
