//! Turns and steps. Each vocabulary marks them in its own way, and one log may mix several.
//!
//! A *run* is a turn as the ledger counts it, from 1. The turn's *number* is what viewers see, and
//! a producer may choose it.

mod responses;
mod stops;
mod tails;
mod timing;
mod writers;

use serde_json::Value;

pub use self::writers::Role;
use super::{
    Kind, Ledger, Row,
    book::turns::{Responses, Run, Tail, TurnState, Wait},
    ending::{Ending, is_cut_short},
};
use crate::event::{Body, RowId, Timing, TurnFacts, TurnOutcome, Usage};

impl Ledger<'_> {
    /// Begins a turn. One that is open ends as `interrupted`.
    pub fn start_turn(&mut self) {
        let number = self.out.turn.take();
        let (is_open, turns) = (self.is_turn_open(), &mut self.book.turns);
        turns.tail.take_if(|tail| tail.voice == self.voice);
        match turns.runs.last_mut().filter(|_| is_open) {
            Some(run) if turns.wraps && run.voice != self.voice => {
                (run.voice, turns.wraps) = (self.voice, false);
                return self.join_run();
            }
            Some(_) => self.end_turn(Ending::new(TurnOutcome::Interrupted)),
            None => {}
        }
        self.replace_writers();
        self.join_run();
        let turns = &mut self.book.turns;
        turns.runs.push(Run {
            voice: self.voice,
            first_row: self.book.rows.next(),
            announced: true,
        });
        turns.number = number.unwrap_or(turns.number.saturating_add(1));
        (turns.state, turns.is_numbered, turns.wraps) = (TurnState::Open, number.is_some(), false);
        (turns.step, turns.steps, turns.muted) = (None, 0, None);
        (turns.responses, turns.is_unmarked) = (Responses::default(), false);
        turns.tail = turns.tail.filter(|tail| tail.voice != self.voice).map(Tail::passed);
        (turns.message, turns.facts, turns.footer) = (None, TurnFacts::default(), None);
        turns.timing = Timing { requested: self.out.time, ..Timing::default() };
        self.book.replies.forget_subagents();
        self.report(Body::TurnStart);
    }

    /// Begins a turn unless one is open, for content whose run was never announced.
    pub fn ensure_turn(&mut self) {
        if !self.is_turn_open() && !self.is_muted() {
            self.start_turn();
            self.book.turns.runs.last_mut().into_iter().for_each(|run| run.announced = false);
        }
    }

    /// Ends the turn, and settles its replies, calls and approvals.
    pub fn end_turn(&mut self, ending: Ending) {
        let Ending { mut outcome, hands_over, .. } = ending;
        self.note_ending();
        (self.book.turns.step, self.out.step, self.out.subagent) = (None, None, None);
        if is_cut_short(outcome) {
            self.cancel_approvals_of_turn();
        }
        let waits_for_person = self.waits_for_person();
        if waits_for_person && hands_over && outcome == TurnOutcome::Completed {
            outcome = TurnOutcome::Blocked;
        }
        let waiting = self.has_pending_approvals();
        self.end_inputs();
        self.end_replies(hands_over);
        let waits_for_client = if hands_over {
            self.hand_over_calls(waiting, ending.waiting_calls.as_deref())
        } else {
            self.end_calls();
            false
        };

        let number = self.place().0.unwrap_or_default().to_string();
        let message = self.book.turns.message.clone();
        let footer = self.add(&number, message.as_deref(), Kind::Footer);
        let (error, error_code) = (ending.error.as_deref(), ending.error_code.as_deref());
        let facts = &self.book.turns.facts;
        let end = Body::TurnEnd { outcome, error, error_code, hands_over, waiting, facts };
        self.out.emit(self.book, Some(footer), end);

        let turns = &mut self.book.turns;
        (turns.footer, turns.last_output) = (Some(footer), Some(footer));
        turns.waited =
            waits_for_person.then_some(Wait::Person).or(waits_for_client.then_some(Wait::Client));
        let writer = std::mem::take(&mut turns.responses).writing.map(|(voice, _)| voice);
        turns.tail = writer.map(|voice| Tail { voice, is_passed: false });
        turns.prompted = false;
        if ending.may_resume {
            turns.state = TurnState::Paused(outcome);
            turns.facts.has_error |= outcome == TurnOutcome::Error;
        } else {
            (turns.state, turns.steps) = (TurnState::Idle, 0);
            // A native log may end a turn whose start was lost, and that must not have these facts.
            (turns.message, turns.facts) = (None, TurnFacts::default());
        }
    }

    /// Ends a turn whose calls are all over, because its agent runs them itself or has stopped
    /// asking for them. Its replies are whole unless it was cut short.
    pub(in crate::formats) fn close_turn(&mut self, ending: Ending) {
        self.end_replies(!is_cut_short(ending.outcome));
        self.end_turn(Ending { hands_over: false, ..ending });
    }

    /// Begins a step: one request to the model, with the calls that it makes.
    pub fn start_step(&mut self) {
        if self.is_muted() {
            return;
        }
        let turns = &mut self.book.turns;
        turns.steps = self.out.step.unwrap_or(turns.steps.saturating_add(1));
        turns.step = Some(turns.steps);
        turns.timing = Timing { requested: self.out.time, ..Timing::default() };
        self.report(Body::StepStart);
    }

    /// Gives the tokens of one request to the model.
    pub fn report_usage(&mut self, usage: Usage) {
        self.report(Body::Usage { request: self.position(), usage, whole_turn: false });
    }

    /// Gives tokens that may be given again, and may come after the end of their turn. `request` is
    /// any number that names the request, and `None` stands for the whole turn.
    pub(in crate::formats) fn revise_usage(&mut self, request: Option<u64>, usage: Usage) {
        let (whole_turn, request) = (request.is_none(), request.unwrap_or(self.position()));
        self.report(Body::Usage { request, usage, whole_turn });
        if let Some(footer) = self.book.turns.footer.filter(|_| self.began_run(self.runs())) {
            self.out.emit(self.book, Some(footer), Body::TurnUpdated(&self.book.turns.facts));
        }
    }

    /// Ends a step whose replies and calls cannot outlast it.
    pub(in crate::formats) fn end_step(&mut self) {
        self.end_replies(false);
        self.end_calls();
        self.report(Body::StepEnd);
        self.book.turns.step = None;
    }

    /// Begins a turn that a run of another vocabulary may fill, in place of cutting it off.
    pub(in crate::formats) fn start_outer_turn(&mut self) {
        self.start_turn();
        self.book.turns.wraps = true;
    }

    /// How the last turn ended, if the current vocabulary may still resume it.
    pub(in crate::formats) fn paused_outcome(&self) -> Option<TurnOutcome> {
        let TurnState::Paused(outcome) = self.book.turns.state else { return None };
        self.began_run(self.runs()).then_some(outcome)
    }

    /// Opens the last turn again if it may resume. Its footer goes, and its next ending gives another.
    pub(in crate::formats) fn resume_turn(&mut self) {
        if self.paused_outcome().is_some() {
            self.reopen_turn();
        }
    }

    fn reopen_turn(&mut self) {
        if let Some(footer) = self.book.turns.footer.take() {
            self.withdraw(footer);
        }
        (self.book.turns.state, self.book.turns.waited) = (TurnState::Open, None);
        self.join_run();
        self.report(Body::TurnResumed);
    }

    /// Whether the last turn's ending is still in the chat.
    pub(in crate::formats) fn has_footer(&self) -> bool {
        self.book.turns.footer.is_some_and(|footer| self.row(footer).is_some())
    }

    /// Says which message the latest turn writes, and gives that message's metadata.
    pub(in crate::formats) fn describe_turn(&mut self, id: Option<&str>, metadata: Option<&Value>) {
        let turns = &mut self.book.turns;
        (turns.message, turns.facts.metadata) = (id.map(Into::into), metadata.cloned());
        if let Some(footer) = turns.footer {
            self.out.emit(self.book, Some(footer), Body::TurnUpdated(&self.book.turns.facts));
        }
    }

    pub(in crate::formats) fn is_turn_open(&self) -> bool {
        self.book.turns.state == TurnState::Open
    }

    /// Whether the agent has said or done anything since the latest run began.
    pub(in crate::formats) fn has_turn_output(&self) -> bool {
        self.book.turns.has_output()
    }

    /// How many runs have begun, which is also the latest one's count.
    pub(in crate::formats) fn runs(&self) -> u64 {
        self.book.turns.count()
    }

    pub(in crate::formats) fn first_row_of_previous_run(&self) -> RowId {
        let previous = self.book.turns.run(self.runs().saturating_sub(1));
        previous.map_or(RowId::default(), |run| run.first_row)
    }

    /// Whether the current vocabulary began this run.
    pub(in crate::formats) fn began_run(&self, run: u64) -> bool {
        self.book.turns.run(run).is_some_and(|run| run.voice == self.voice)
    }

    /// Whether the row belongs to the open run or, between runs, to the next.
    pub(in crate::formats) fn is_of_current_run(&self, row: &Row) -> bool {
        row.run == Some(self.book.turns.current_run())
    }

    /// Whether a step has begun since a turn last began or ended.
    pub(in crate::formats) fn has_steps(&self) -> bool {
        let turns = &self.book.turns;
        turns.step.is_some() || (turns.steps > 0 && !matches!(turns.state, TurnState::Paused(_)))
    }

    /// Whether the last turn ended waiting for a person or the client, with no prompt since.
    pub(in crate::formats) fn has_waited(&self) -> bool {
        self.book.turns.waited.is_some()
    }

    /// The number of the latest turn.
    pub(in crate::formats) fn turn_number(&self) -> u64 {
        self.book.turns.number
    }

    /// Whether the entry names a turn before the open one, by its producer's own numbers.
    pub(in crate::formats) fn names_earlier_turn(&self) -> bool {
        let turns = &self.book.turns;
        self.is_turn_open() && turns.is_numbered && self.out.turn.is_some_and(|n| n < turns.number)
    }

    /// The rows that belong to a run, oldest first.
    pub(super) fn rows_of_run(&self, run: u64) -> impl Iterator<Item = (RowId, &Row)> {
        // Its prompt may have come at any time since the run before it began.
        let first_row = |run| self.book.turns.run(run).map(|run| run.first_row);
        let (first, end) = (first_row(run - 1), first_row(run + 1));
        let rows =
            self.book.rows.between(first.unwrap_or_default(), end.unwrap_or(self.next_row()));
        rows.filter(move |(_, row)| row.run == Some(run))
    }
}
