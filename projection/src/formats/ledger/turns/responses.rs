//! Turns that nobody marks. A model's own API tells only of single responses, each of which is a step.
//!
//! The first response begins a turn, which goes on for as long as they leave the client something to
//! answer. A log may stop there for good, so the next prompt ends such a turn too.

use crate::{
    event::{RowId, TurnOutcome},
    formats::ledger::{Kind, Ledger, book::turns::TurnState, ending::Ending},
};

impl Ledger<'_> {
    /// Begins a turn that the next prompt ends, unless something else has.
    pub(in crate::formats) fn start_unmarked_turn(&mut self) {
        self.start_turn();
        self.book.turns.is_unmarked = true;
    }

    /// The same, unless a turn is open or this is the rest of a run that was rewound.
    pub(in crate::formats) fn ensure_unmarked_turn(&mut self) {
        if !self.is_turn_open() && !self.is_muted() {
            self.start_unmarked_turn();
        }
    }

    /// Opens the last turn again if it was only a response, and no mark, that seemed to end it.
    pub(in crate::formats) fn resume_responses(&mut self) {
        let turns = &self.book.turns;
        if matches!(turns.state, TurnState::Paused(_)) && (turns.is_unmarked || turns.wraps) {
            self.reopen_turn();
        }
    }

    pub(in crate::formats) fn end_unmarked_turn(&mut self) {
        let turns = &self.book.turns;
        let outcome = match turns.responses.writing {
            _ if !turns.is_unmarked || !self.is_turn_open() => return,
            None => TurnOutcome::Completed,
            Some((_, first)) if turns.last_output >= Some(first) => TurnOutcome::Interrupted,
            // Some backends log the prompt just after the start of its response.
            Some(_) if !turns.has_output() => return,
            Some(_) => {
                self.book.turns.responses.writing = None;
                TurnOutcome::Completed
            }
        };
        let subagent = self.out.subagent.take();
        self.close_turn(Ending::new(outcome));
        self.out.subagent = subagent;
    }

    /// Begins a response. In a turn that another vocabulary has marked, it is just a step.
    pub(in crate::formats) fn start_response(&mut self) {
        // A request that failed is often made again.
        if self.book.turns.state == TurnState::Paused(TurnOutcome::Error) {
            self.resume_responses();
        }
        self.book.turns.tail = None;
        let turns = &self.book.turns;
        let is_left_over = !turns.is_unmarked
            && !turns.wraps
            && turns.has_output()
            && turns.last_output < self.last_prompt();
        if !self.is_turn_open() || is_left_over {
            self.start_unmarked_turn();
        } else if self.is_responding() && self.is_others_run() {
            self.replace_writers();
        }
        self.join_run();
        let turns = &mut self.book.turns;
        let answered = std::mem::take(&mut turns.responses.client_calls);
        if let Some(run) = turns.runs.last_mut().filter(|_| turns.is_unmarked) {
            run.voice = self.voice;
        }
        match turns.responses.writing.replace((self.voice, self.book.rows.next())) {
            Some((_, first)) => self.cut_off(first),
            None => answered.into_iter().for_each(|row| self.presume_result(row)),
        }
        self.presume_all_answers();
        self.start_step();
    }

    /// Begins a response unless one is being written, for content whose start is missing.
    pub(in crate::formats) fn ensure_response(&mut self) {
        if !self.is_responding() && !self.is_muted() && !self.is_tail() {
            self.start_response();
        }
    }

    /// Ends a response and, with an `ending`, its turn.
    pub(in crate::formats) fn end_response(&mut self, ending: Option<Ending>) {
        if self.is_late_ending(false) || !self.is_turn_open() {
            return;
        }
        let turns = &mut self.book.turns;
        turns.responses.writing = None;
        // Whoever marked the turn will end it, but knows nothing of why a response went wrong.
        match ending.filter(|it| turns.is_unmarked || it.outcome != TurnOutcome::Completed) {
            Some(ending) => self.close_turn(ending),
            None => self.end_replies(true),
        }
    }

    /// Says that a request to the model failed. The vocabulary of the open turn, if any, ends it.
    pub(in crate::formats) fn fail_response(&mut self, error: Option<&str>, code: Option<&str>) {
        if self.is_late_ending(true) {
            return;
        } else if !self.is_turn_open() {
            self.start_unmarked_turn();
        }
        self.book.turns.responses.writing = None;
        self.request_end(Ending { may_resume: true, ..Ending::failure(error, code) }, None);
    }

    /// Says that the client runs this call, and not the API.
    pub(in crate::formats) fn leave_to_client(&mut self, call: RowId) {
        self.book.turns.responses.client_calls.push(call);
    }

    /// Whether the response leaves a call or an approval for the client.
    pub(in crate::formats) fn leaves_work(&self) -> bool {
        let is_open = |row: &RowId| self.call(*row).is_some_and(|call| call.state.is_open());
        let calls = &self.book.turns.responses.client_calls;
        calls.iter().any(is_open) || self.waits_for_person()
    }

    pub(in crate::formats) fn is_responding(&self) -> bool {
        self.book.turns.responses.writing.is_some()
    }

    /// Whether the turn waits for the client to send another request.
    pub(in crate::formats) fn is_between_responses(&self) -> bool {
        self.is_turn_open() && self.book.turns.is_unmarked && !self.is_responding()
    }

    /// Whether a reply that a request sends back has been shown already, by another vocabulary: it
    /// has the text of a recent one, or nothing has asked for another since the model last wrote.
    pub(in crate::formats) fn has_streamed(&self, text: &str) -> bool {
        const RECENT_ROWS: usize = 32;
        let first = RowId(self.next_row().0.saturating_sub(RECENT_ROWS));
        let first = first.max(self.last_prompt().unwrap_or_default());
        self.rows_since(first).filter(|(_, row)| !self.is_mine(row)).any(|(id, row)| {
            matches!(&row.kind, Kind::Reply(reply) if !reply.text.is_empty()
                && (id >= self.book.turns.after_results || reply.text.is_of(text)))
        })
    }

    /// Interrupts what the current agent has left open from this row on.
    pub(in crate::formats) fn cut_off(&mut self, first: RowId) {
        for row in self.own_rows_since(first) {
            self.settle_reply(row, true, None, None);
            self.supersede_call(row);
        }
    }

    /// The replies and calls of the current agent from this row on.
    pub(in crate::formats) fn own_rows_since(&self, first: RowId) -> Vec<RowId> {
        let rows = self.rows_since(first).filter(|(_, row)| {
            row.subagent == self.out.subagent && (row.is_answer() || row.is_only_reasoning())
        });
        rows.map(|(row, _)| row).collect()
    }
}
