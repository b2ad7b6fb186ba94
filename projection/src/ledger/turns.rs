//! Turns and steps. Each vocabulary marks them in its own way, and one log may mix several.

use serde_json::Value;

use super::{
    Ledger,
    ending::{Ending, is_cut_short},
};
use crate::{
    conversation::{Kind, Row, TurnRecord, VocabularyId},
    event::{Body, RowId, Timing, TurnFacts, TurnOutcome},
    run::{State, Turn, Wait},
};

impl Ledger<'_> {
    /// Begins a turn. One that is open ends as `interrupted`.
    pub fn start_turn(&mut self) {
        self.begin_turn(true);
    }

    /// Begins a turn unless one is open, for content whose run was never announced.
    pub fn ensure_turn(&mut self) {
        if !self.is_turn_open() && !self.is_hidden() {
            self.begin_turn(false);
        }
    }

    fn begin_turn(&mut self, is_announced: bool) {
        let (number, vocabulary) = (self.entry.turn.take(), self.entry.vocabulary);
        if self.is_turn_open() && self.run.turn.wraps && !self.marks_turn() {
            self.run.turn.wraps = false;
            self.run.closed.begin_turn(vocabulary);
            self.mark_turn();
            return self.join_run();
        } else if self.is_turn_open() {
            self.end_turn(Ending::new(TurnOutcome::Interrupted));
        }
        self.take_over();
        self.join_run();
        self.run.closed.begin_turn(vocabulary);

        let (first_row, rows) = (self.next_row(), self.run.early_rows..RowId::DISCARDED);
        let id = self.conversation.turns_begun() + 1;
        for row in (rows.start.0..first_row.0).map(RowId) {
            if let Some(row) = self.own_row_mut(row).filter(|row| row.turn == Row::NEXT_TURN) {
                row.turn = id;
            }
        }
        let anchor = self.order().next();
        let conversation = &mut *self.conversation;
        conversation.turns.push(TurnRecord { vocabulary, rows });
        conversation.last_number = number.unwrap_or(conversation.last_number.saturating_add(1));
        conversation.has_announced_turn |= is_announced;
        self.run.state = State::Open;
        self.run.turn = Turn {
            id,
            number: conversation.last_number,
            is_numbered: number.is_some(),
            is_announced,
            first_row,
            previous_first_row: self.run.turn.first_row,
            anchor,
            timing: Timing { requested: self.entry.time, ..Timing::default() },
            ..Turn::default()
        };
        self.report(Body::TurnStart);
    }

    /// Ends the turn, and settles its replies, calls and approvals.
    pub fn end_turn(&mut self, ending: Ending) {
        let Ending { mut outcome, hands_over, .. } = ending;
        if let Some(writer) = self.entry.writer.filter(|_| self.is_own_run()) {
            self.routes.writer(writer).has_ended = true;
        }
        (self.run.turn.step, self.entry.step, self.entry.subagent) = (None, None, None);
        if is_cut_short(outcome) {
            self.cancel_approvals_of_turn();
        }
        let waits_for_person = self.waits_for_person();
        if waits_for_person && hands_over && outcome == TurnOutcome::Completed {
            outcome = TurnOutcome::Blocked;
        }
        let waiting = self.run.open.has_approvals();
        self.end_inputs();
        self.end_replies(hands_over);
        let waits_for_client = if hands_over {
            self.hand_over_calls(waiting, ending.waiting_calls.as_deref())
        } else {
            self.end_calls();
            false
        };

        let number = self.place().0.unwrap_or_default().to_string();
        let message = self.run.turn.message.clone();
        let footer = self.add(&number, message.as_deref(), Kind::Footer);
        let (error, error_code) = (ending.error.as_deref(), ending.error_code.as_deref());
        let facts = &self.run.turn.facts;
        let end = Body::TurnEnd { outcome, error, error_code, hands_over, waiting, facts };
        self.emit(Some(footer), self.row(footer).and(message.as_deref()), end);

        let (next_row, run) = (self.next_row(), &mut *self.run);
        if let Some(record) = run.open_turn().and_then(|id| self.conversation.turn_mut(id)) {
            (record.rows.end, run.early_rows) = (next_row, next_row);
        }
        (run.turn.footer, run.last_output, run.is_prompted) = (Some(footer), Some(footer), false);
        run.waited =
            waits_for_person.then_some(Wait::Person).or(waits_for_client.then_some(Wait::Client));
        run.closed.end(run.turn.response.take().map(|(vocabulary, _)| vocabulary));
        run.turn.client_calls.clear();
        if ending.may_resume {
            run.state = State::Paused(outcome);
            run.turn.facts.has_error |= outcome == TurnOutcome::Error;
        } else {
            (run.state, run.turn.steps) = (State::Closed, 0);
            // A native log may end a turn whose start was lost, and that must not have these facts.
            (run.turn.message, run.turn.facts) = (None, TurnFacts::default());
        }
    }

    /// Ends a turn whose calls are all over, because its agent runs them itself or has stopped
    /// asking for them. Its replies are whole unless it was cut short.
    pub(crate) fn close_turn(&mut self, ending: Ending) {
        self.end_replies(!is_cut_short(ending.outcome));
        self.end_turn(Ending { hands_over: false, ..ending });
    }

    /// Begins a step: one request to the model, with the calls that it makes.
    pub fn start_step(&mut self) {
        if self.is_hidden() {
            return;
        }
        let turn = &mut self.run.turn;
        turn.steps = self.entry.step.unwrap_or(turn.steps.saturating_add(1));
        turn.step = Some(turn.steps);
        turn.timing = Timing { requested: self.entry.time, ..Timing::default() };
        self.report(Body::StepStart);
    }

    /// Ends a step whose replies and calls cannot outlast it.
    pub(crate) fn end_step(&mut self) {
        self.end_replies(false);
        self.end_calls();
        self.report(Body::StepEnd);
        self.run.turn.step = None;
    }

    /// How the last turn ended, if the current vocabulary may still resume it.
    pub(crate) fn paused_outcome(&self) -> Option<TurnOutcome> {
        let State::Paused(outcome) = self.run.state else { return None };
        self.marks_turn().then_some(outcome)
    }

    /// Opens a paused turn again. Its footer goes, and its next ending gives another.
    pub(crate) fn resume_turn(&mut self) {
        if let Some(footer) = self.run.turn.footer.take() {
            self.withdraw(footer);
        }
        if let Some(record) = self.conversation.turn_mut(self.run.turn.id) {
            record.rows.end = RowId::DISCARDED;
        }
        (self.run.state, self.run.waited) = (State::Open, None);
        self.join_run();
        self.report(Body::TurnResumed);
    }

    /// Says that two responses are being written at once, and cannot be told apart. It shows once a turn.
    pub(crate) fn report_overlap(&mut self) {
        if !self.is_hidden() && !std::mem::replace(&mut self.run.turn.has_overlap, true) {
            self.report(Body::Overlap);
        }
    }

    /// Says which message the latest turn writes, and gives that message's metadata.
    pub(crate) fn describe_turn(&mut self, id: Option<&str>, metadata: Option<&Value>) {
        let turn = &mut self.run.turn;
        (turn.message, turn.facts.metadata) = (id.map(Into::into), metadata.cloned());
        self.update_footer();
    }

    pub(super) fn update_footer(&self) {
        if let Some(footer) = self.run.turn.footer {
            self.tell(footer, |_| Body::TurnUpdated(&self.run.turn.facts));
        }
    }

    pub(crate) fn is_turn_open(&self) -> bool {
        self.run.state == State::Open
    }

    /// The id of the run's latest turn, or 0 if it has had none.
    pub(crate) fn turn_id(&self) -> u64 {
        self.run.turn.id
    }

    pub(super) fn vocabulary_of(&self, turn: u64) -> Option<VocabularyId> {
        Some(self.conversation.turn(turn)?.vocabulary)
    }

    /// Whether the current vocabulary began this turn.
    pub(crate) fn marks(&self, turn: u64) -> bool {
        self.vocabulary_of(turn) == Some(self.entry.vocabulary)
    }

    /// The same for the run's latest turn.
    pub(crate) fn marks_turn(&self) -> bool {
        self.marks(self.turn_id())
    }

    pub(super) fn mark_turn(&mut self) {
        if let Some(record) = self.conversation.turn_mut(self.run.turn.id) {
            record.vocabulary = self.entry.vocabulary;
        }
    }

    /// Whether the row belongs to the open turn or, between turns, to the next.
    pub(crate) fn is_of_current_turn(&self, row: &Row) -> bool {
        row.turn == self.run.open_turn().unwrap_or(Row::NEXT_TURN)
    }

    /// Whether a step has begun since a turn last began or ended.
    pub(crate) fn has_steps(&self) -> bool {
        let turn = &self.run.turn;
        turn.step.is_some() || (turn.steps > 0 && !matches!(self.run.state, State::Paused(_)))
    }

    /// The message that the open turn writes, where it is one message.
    pub(super) fn open_message(&self) -> Option<Box<str>> {
        self.run.turn.message.clone().filter(|_| self.is_turn_open())
    }
}
