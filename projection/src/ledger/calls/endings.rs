//! What becomes of calls that have no result when their step or turn ends.

use foldhash::HashSet;

use crate::{
    conversation::CallState,
    event::{RowId, ToolStatus},
    ledger::Ledger,
};

impl Ledger<'_> {
    /// Gives up on an open call whose id now means another.
    pub(crate) fn supersede_call(&mut self, row: RowId) {
        self.release_approvals(row);
        self.give_up(row);
    }

    /// Ends a call, if it is open, as one that has run and will have no result.
    pub(crate) fn interrupt_call(&mut self, row: RowId) {
        if self.call(row).is_some_and(|call| call.state.is_open()) {
            self.move_call(row, CallState::Over(ToolStatus::Interrupted));
        }
    }

    /// Settles a call that the client has answered without logging its result. No model's API takes
    /// another request until each call has one.
    pub(crate) fn presume_result(&mut self, row: RowId) {
        if self.call(row).is_some_and(|call| call.state == CallState::Running) {
            self.move_call(row, CallState::Over(ToolStatus::Completed));
        } else {
            self.supersede_call(row);
        }
    }

    /// Gives up on every call that runs, at the end of a step or of a turn that was cut short.
    pub(crate) fn end_calls(&mut self) {
        let rows = [&mut self.runs.current.open.handed_over, &mut self.runs.current.open.calls]
            .map(std::mem::take);
        rows.into_iter().flatten().for_each(|row| self.give_up(row));
    }

    /// Leaves the calls of a turn that ended in good order to the client, or of them only `listed`.
    /// Those of earlier turns stay while an approval is `waiting`. Says whether it left any.
    pub(crate) fn hand_over_calls(&mut self, waiting: bool, listed: Option<&[String]>) -> bool {
        let listed: Option<HashSet<RowId>> =
            listed.map(|ids| ids.iter().filter_map(|id| self.find_call(id)).collect());
        let mut rows = std::mem::take(&mut self.runs.current.open.calls);
        if !waiting || listed.is_some() {
            rows.extend(std::mem::take(&mut self.runs.current.open.handed_over));
        }
        let mut left_any = false;
        for row in rows {
            let waits = match (self.call(row).map(|call| call.state), &listed) {
                (Some(CallState::Writing | CallState::Refused), _) => false,
                (_, Some(listed)) => listed.contains(&row),
                (state, None) => state == Some(CallState::Running),
            };
            if waits {
                self.enter(row, CallState::HandedOver);
            } else {
                self.give_up(row);
            }
            left_any |= waits;
        }
        left_any
    }

    fn give_up(&mut self, row: RowId) {
        if let Some(call) = self.call(row) {
            self.move_call(row, call.state.given_up());
        }
    }
}
