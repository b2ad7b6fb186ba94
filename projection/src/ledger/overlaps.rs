//! Responses that go on after they had seemed to be over: cut off by another's start, or ended too soon.

use serde::{Deserialize, Serialize};

use super::Ledger;
use crate::{
    conversation::{CallState, RunId},
    event::{RowId, ToolStatus},
    run::State,
};

/// Where the conversation stood when a response began.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct ResponseStart {
    run: RunId,
    pub turn: u64,
    pub exchange: u64,
    pub position: u64,
    first_row: RowId,
}

/// A reply or a call of one response.
#[derive(Clone, Copy)]
pub(crate) struct OpenRow {
    pub row: RowId,
    /// It is a call that the client runs.
    pub is_for_client: bool,
}

impl Ledger<'_> {
    pub(crate) fn response_start(&self) -> ResponseStart {
        ResponseStart {
            run: self.runs.current.id,
            turn: self.turn_id(),
            exchange: self.exchange(),
            position: self.position(),
            first_row: self.next_row(),
        }
    }

    /// Begins a response, and leaves alone the rows of those that are being written or have just ended.
    pub(crate) fn start_response_among_others(&mut self) {
        let (vocabulary, next_row) = (self.entry.vocabulary, self.next_row());
        let response = self.runs.current.turn.response.as_mut().filter(|it| it.0 == vocabulary);
        let Some((_, first)) = response else { return self.start_response() };
        *first = next_row;
        let mut waiting = std::mem::take(&mut self.runs.current.turn.client_calls);
        waiting.retain(|row| self.call(*row).is_some_and(|call| call.state.is_open()));
        self.start_response();
        self.runs.current.turn.client_calls = waiting;
    }

    /// Interrupts those of these rows that are open.
    pub(crate) fn cut_off_rows(&mut self, rows: &[OpenRow]) {
        for OpenRow { row, .. } in rows {
            self.settle_reply(*row, true, None, None);
            self.supersede_call(*row);
        }
    }

    /// Says that what follows is another response's, so the calls so far do not split its reply.
    pub(crate) fn switch_response(&mut self) {
        (self.runs.current.turn.agent.last_call, self.runs.current.turn.agent.last_written) =
            (None, None);
    }

    /// Whether the turn of a response is open, or has only seemed to end.
    pub(crate) fn may_reopen(&self, start: &ResponseStart) -> bool {
        let turn = &self.runs.current.turn;
        let is_paused =
            matches!(self.runs.current.state, State::Paused(_)) && (turn.is_unmarked || turn.wraps);
        start.run == self.runs.current.id
            && start.turn == turn.id
            && (self.is_turn_open() || is_paused)
    }

    /// Whether a prompt, or the result of a call, has been logged since a response began to write.
    pub(crate) fn has_input_since(&self, start: &ResponseStart) -> bool {
        start.exchange != self.exchange() || self.runs.current.after_results > start.first_row
    }

    /// Goes on with a response, and with those of its rows that were given up.
    pub(crate) fn reopen_response(&mut self, start: &ResponseStart, rows: &[OpenRow]) {
        self.runs.current.turn.step = Some(self.runs.current.turn.steps);
        self.resume_responses();
        self.switch_response();
        let response =
            self.runs.current.turn.response.get_or_insert((self.entry.vocabulary, start.first_row));
        response.1 = response.1.min(start.first_row);
        rows.iter().for_each(|row| self.reopen_row(*row));
    }

    pub(crate) fn reopen_row(&mut self, OpenRow { row, is_for_client }: OpenRow) {
        let state = match self.call(row).map(|call| call.state) {
            Some(CallState::Over(ToolStatus::Abandoned)) => CallState::Writing,
            Some(CallState::Over(ToolStatus::Interrupted)) => CallState::Running,
            Some(_) => return,
            None => {
                self.continue_reply(row);
                return;
            }
        };
        self.move_call(row, state);
        if is_for_client {
            self.leave_to_client(row);
        }
    }
}
