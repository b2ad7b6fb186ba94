//! Turns that nobody marks. A model's own API tells only of single responses, each of which is a step.
//!
//! The first response begins a turn, which goes on for as long as they leave the client something to
//! answer. A log may stop there for good, so the next prompt ends such a turn too.

use super::{Ledger, ending::Ending};
use crate::{
    conversation::Kind,
    event::{RowId, TurnOutcome},
    run::State,
};

impl Ledger<'_> {
    /// Begins a turn that the next prompt ends, unless something else has.
    pub(crate) fn start_unmarked_turn(&mut self) {
        self.start_turn();
        self.runs.current.turn.is_unmarked = true;
    }

    /// The same, unless a turn is open or this is the rest of a turn that was rewound.
    pub(crate) fn ensure_unmarked_turn(&mut self) {
        if !self.is_turn_open() && !self.is_hidden() {
            self.start_unmarked_turn();
        }
    }

    /// Opens the last turn again if it was only a response, and no mark, that seemed to end it.
    pub(crate) fn resume_responses(&mut self) {
        if matches!(self.runs.current.state, State::Paused(_))
            && (self.runs.current.turn.is_unmarked || self.runs.current.turn.wraps)
        {
            self.resume_turn();
        }
    }

    pub(crate) fn end_unmarked_turn(&mut self) {
        let outcome = match self.runs.current.turn.response {
            _ if !self.runs.current.turn.is_unmarked || !self.is_turn_open() => return,
            None => TurnOutcome::Completed,
            Some((_, first)) if self.runs.current.last_output >= Some(first) => {
                TurnOutcome::Interrupted
            }
            // Some backends log the prompt just after the start of its response.
            Some(_) if !self.runs.current.has_output() => return,
            Some(_) => {
                self.runs.current.turn.response = None;
                TurnOutcome::Completed
            }
        };
        let subagent = self.entry.subagent.take();
        self.close_turn(Ending::new(outcome));
        self.entry.subagent = subagent;
    }

    /// Begins a response. In a turn that another vocabulary has marked, it is just a step.
    pub(crate) fn start_response(&mut self) {
        self.find_turn_for_response();
        let answered = std::mem::take(&mut self.runs.current.turn.client_calls);
        let response = (self.entry.vocabulary, self.next_row());
        match self.runs.current.turn.response.replace(response) {
            Some((_, first)) => self.cut_off(first),
            None => answered.into_iter().for_each(|row| self.presume_result(row)),
        }
        self.presume_all_answers();
        self.start_step();
    }

    /// Begins a response beside any that other agents are writing. Their framework runs the calls, and
    /// gives their results.
    pub(crate) fn start_agents_response(&mut self) {
        self.find_turn_for_response();
        let response = (self.entry.vocabulary, self.next_row());
        self.runs.current.turn.response.get_or_insert(response);
        self.start_step();
    }

    fn find_turn_for_response(&mut self) {
        // A request that failed is often made again.
        if self.runs.current.state == State::Paused(TurnOutcome::Error) {
            self.resume_responses();
        }
        self.runs.current.closed.unfinished = None;
        let is_left_over = !self.runs.current.turn.is_unmarked
            && !self.runs.current.turn.wraps
            && self.runs.current.has_output()
            && self.runs.current.last_output < self.last_prompt();
        if !self.is_turn_open() || is_left_over {
            self.start_unmarked_turn();
        } else if self.is_responding() && self.is_others_run() {
            self.take_over();
        }
        self.join_run();
        if self.runs.current.turn.is_unmarked {
            self.mark_turn();
        }
    }

    /// Begins a response unless one is being written, for content whose start is missing.
    pub(crate) fn ensure_response(&mut self) {
        if !self.is_responding() && !self.is_hidden() && !self.is_late_response() {
            self.start_response();
        }
    }

    /// Ends a response and, with an `ending`, its turn.
    pub(crate) fn end_response(&mut self, ending: Option<Ending>) {
        if self.is_late_ending(false) || !self.is_turn_open() {
            return;
        }
        self.runs.current.turn.response = None;
        // Whoever marked the turn will end it, but knows nothing of why a response went wrong.
        match ending
            .filter(|it| self.runs.current.turn.is_unmarked || it.outcome != TurnOutcome::Completed)
        {
            Some(ending) => self.close_turn(ending),
            None => self.end_replies(true),
        }
    }

    /// Says that a request to the model failed. The vocabulary of the open turn, if any, ends it.
    pub(crate) fn fail_response(&mut self, error: Option<&str>, code: Option<&str>) {
        if self.is_late_ending(true) {
            return;
        } else if !self.is_turn_open() {
            self.start_unmarked_turn();
        }
        self.runs.current.turn.response = None;
        self.end_as_its_vocabulary_would(Ending {
            may_resume: true,
            ..Ending::failure(error, code)
        });
    }

    /// Says that the client runs this call, and not the API.
    pub(crate) fn leave_to_client(&mut self, call: RowId) {
        self.runs.current.turn.client_calls.push(call);
    }

    /// Whether the response leaves a call or an approval for the client.
    pub(crate) fn leaves_work(&self) -> bool {
        let is_open = |row: &RowId| self.call(*row).is_some_and(|call| call.state.is_open());
        let calls = &self.runs.current.turn.client_calls;
        calls.iter().any(is_open) || self.waits_for_person()
    }

    /// The calls that may yet have a result and wait for no person, oldest first.
    pub(crate) fn open_calls(&self) -> impl Iterator<Item = RowId> {
        self.run().open.handed_over.iter().chain(&self.run().open.calls).copied()
    }

    /// Whether the agent has said or done anything since the latest prompt, even if that is gone.
    pub(crate) fn has_answered(&self) -> bool {
        self.run().last_output > self.last_prompt()
    }

    pub(crate) fn is_responding(&self) -> bool {
        self.runs.current.turn.response.is_some()
    }

    /// Whether the turn waits for the client to send another request.
    pub(crate) fn is_between_responses(&self) -> bool {
        self.is_turn_open() && self.runs.current.turn.is_unmarked && !self.is_responding()
    }

    /// Whether a reply that a request sends back has been shown already, by another vocabulary: it
    /// has the text of a recent one, or nothing has asked for another since the model last wrote.
    pub(crate) fn has_streamed(&self, text: &str) -> bool {
        const RECENT_ROWS: usize = 32;
        let first = RowId(self.next_row().0.saturating_sub(RECENT_ROWS));
        let first = first.max(self.last_prompt().unwrap_or_default());
        self.rows_since(first).filter(|(_, row)| !self.is_mine(row)).any(|(id, row)| {
            matches!(&row.kind, Kind::Reply(reply) if (!reply.text.is_empty() || text.is_empty())
                && (id >= self.runs.current.after_results || reply.text.is_of(text)))
        })
    }

    /// Interrupts what the current agent has left open from this row on.
    pub(crate) fn cut_off(&mut self, first: RowId) {
        for row in self.own_rows_since(first) {
            self.settle_reply(row, true, None, None);
            self.supersede_call(row);
        }
    }

    /// The replies and calls of the current agent from this row on.
    pub(crate) fn own_rows_since(&self, first: RowId) -> Vec<RowId> {
        let rows = self.rows_since(first).filter(|(_, row)| {
            row.subagent == self.entry.subagent && (row.is_answer() || row.is_only_reasoning())
        });
        rows.map(|(row, _)| row).collect()
    }
}
