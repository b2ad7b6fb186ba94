//! Tool calls: finding one, and moving it from state to state.

mod endings;
mod results;
mod starts;

use super::{Ledger, ownership::newest};
use crate::{
    conversation::{CallState, Kind, calls::Call},
    event::{Body, RowId},
};

impl Ledger<'_> {
    /// The current run's latest call with this id.
    pub(crate) fn find_call(&self, id: &str) -> Option<RowId> {
        self.own_among(self.conversation.calls.cards.get(id)).filter(|_| !self.is_call_undone(id))
    }

    /// The call that a result under this id is for. That may be another run's, such as a lane's.
    pub(super) fn call_for_result(&mut self, id: &str) -> Option<RowId> {
        let own = self.find_call(id);
        let is_open = |row: RowId| self.call(row).is_some_and(|call| call.state.is_open());
        let is_current = |row| is_open(row) || row >= self.run().turn.first_row;
        if self.runs.others.is_empty() || own.is_some_and(is_current) {
            return own;
        }
        let waits =
            |row| self.call(row).is_some_and(|it| it.asked || it.state == CallState::HandedOver);
        let others = newest(self.conversation.calls.cards.get(id))
            .filter(|row| !self.owns(*row) && is_open(*row) && self.may_settle(*row, waits(*row)));
        let likeliest = others.max_by_key(|row| (self.likelihood(*row), *row));
        likeliest.inspect(|row| self.resume_run_of(*row)).or(own)
    }

    /// How likely a result of the current run's is to be for this call of another's, where several have
    /// its id: by its message, then by its run's name, then by how much it is owed one.
    fn likelihood(&self, row: RowId) -> Option<(bool, u8, u8)> {
        let (held, call) = (self.row(row)?, self.call(row)?);
        let is_in_message = held.message.is_some() && held.message == self.open_message();
        let by_name = self.is_of_namesake(held).map_or(1, |is_same| 2 * u8::from(is_same));
        let by_state = match call.state {
            CallState::Allowed | CallState::Refused => 3,
            CallState::HandedOver => 2,
            CallState::Running => 1,
            _ => 0,
        };
        Some((is_in_message, by_name, by_state))
    }

    /// Gives a lane the open call with this id that an earlier turn has left, since it starts that again.
    fn adopt_left_call(&mut self, id: &str) -> Option<RowId> {
        self.run().parent?;
        let is_open = |row: RowId| self.call(row).is_some_and(|call| call.state.is_open());
        let left = newest(self.conversation.calls.cards.get(id))
            .filter(|row| is_open(*row) && self.is_left_for_lane(*row));
        let row = left.max_by_key(|row| (self.likelihood(*row), *row))?;
        let state = self.call(row)?.state;
        self.open_rows_with(row).forget(row);
        self.conversation.rows.get_mut(row)?.run = self.runs.current.id;
        self.enter(row, state);
        Some(row)
    }

    /// The current run's calls with this id, oldest first.
    pub(crate) fn calls_with(&self, id: &str) -> impl DoubleEndedIterator<Item = RowId> {
        self.conversation.calls.cards.get(id).iter().copied().filter(|row| self.owns(*row))
    }

    /// The calls that the current run can mean when it lists this id, oldest first.
    pub(crate) fn calls_listed_as(&self, id: &str) -> Vec<RowId> {
        let alike = self.conversation.calls.cards.get(id);
        alike.iter().copied().filter(|row| self.sees(*row, alike)).collect()
    }

    pub(crate) fn call(&self, row: RowId) -> Option<&Call> {
        match &self.row(row)?.kind {
            Kind::Call(call) => Some(call),
            _ => None,
        }
    }

    /// Whether the latest call with this id was rewound or deleted.
    pub(crate) fn is_call_undone(&self, id: &str) -> bool {
        let calls = &self.conversation.calls;
        // Another run's call may have had the id of one that is still open in this.
        let own = || self.own_among(calls.cards.get(id)).and_then(|row| self.call(row));
        calls.undone.contains(id)
            && !(self.run().id.is_side || !self.runs.others.is_empty())
                .then(own)
                .flatten()
                .is_some_and(|call| call.state.is_open())
    }

    /// The call, nested or not, that an approval with this call id is about.
    pub(super) fn find_asked_call(&self, id: &str) -> Option<RowId> {
        self.find_call(id).max(self.own_among(self.conversation.calls.nested.get(id)))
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
        let open = self.open_rows_with(row);
        open.forget(row);
        match state {
            CallState::HandedOver => _ = open.handed_over.insert(row),
            CallState::AwaitingApproval | CallState::Over(_) => {}
            _ => _ = open.calls.insert(row),
        }
    }
}
