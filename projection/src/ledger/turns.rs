//! Turns and steps. Each vocabulary marks them in its own way, and one log may mix several.

use serde_json::Value;

use super::{
    Ledger,
    ending::{Ending, is_cut_short},
};
use crate::{
    conversation::{Kind, Row, TurnRecord, VocabularyId},
    event::{Body, RowId, Timing, TurnFacts, TurnOutcome},
    run::{Silence, State, Turn, Wait},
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

    /// Makes sure that a side run has a turn, since only that tells its rows from those of the others.
    pub(crate) fn expect_output(&mut self) {
        if self.run().id.is_side && !self.run().has_begun && self.run().shown_turn().is_none() {
            self.begin_turn(false);
            self.runs.current.turn.wraps = true;
        }
    }

    pub(super) fn begin_turn(&mut self, is_announced: bool) {
        let (number, vocabulary) = (self.entry.turn.take(), self.entry.vocabulary);
        if self.is_turn_open() && self.run().turn.wraps && !self.marks_turn() {
            self.runs.current.turn.wraps = false;
            self.runs.current.closed.begin_turn(vocabulary);
            self.mark_turn();
            return self.join_run();
        } else if self.is_others_run() && !self.run().id.is_side {
            self.stop_lanes(&Ending::new(TurnOutcome::Interrupted));
        }
        if self.is_turn_open() {
            self.end_turn(Ending::new(TurnOutcome::Interrupted));
        }
        self.take_over();
        let run = &mut self.runs.current;
        let is_claimants =
            self.entry.writer.or(run.claimant).is_some_and(|it| Some(it) == run.writer);
        // A name was given to one writer's work, and does not pass to the next.
        run.name.take_if(|_| !run.id.is_side && !is_claimants);
        // A side run has one writer, whoever ends it before it has begun.
        let writer = if self.run().id.is_side { self.run().writer } else { self.entry.writer };
        self.runs.join(writer);
        self.runs.current.closed.begin_turn(vocabulary);
        if self.run().claimant != self.entry.writer {
            self.hear_latest_prompt();
        }

        let shared = self.turn_to_share();
        let (first_row, rows) = (self.next_row(), self.runs.current.early_rows..RowId::DISCARDED);
        let id = self.conversation.turns_begun() + 1;
        for row in (rows.start.0..first_row.0).map(RowId) {
            if let Some(row) = self.own_row_mut(row).filter(|row| row.turn == Row::NEXT_TURN) {
                row.turn = id;
            }
        }
        let anchor = self.order().next();
        // Producers count their own turns, so with several runs only the ledger's numbers are distinct.
        let is_renumbered =
            shared.is_some() || self.run().id.is_side || !self.runs.others.is_empty();
        let name = self.given_name();
        let (number, conversation) = (number.filter(|_| !is_renumbered), &mut *self.conversation);
        if shared.is_none() {
            conversation.last_number = number.unwrap_or(conversation.last_number.saturating_add(1));
            (self.runs.current.usage, self.runs.current.writer) = (None, writer);
        }
        let (whole, shown_number) = shared.unwrap_or((id, conversation.last_number));
        conversation.turns.push(TurnRecord { vocabulary, whole, name, rows });
        conversation.has_announced_turn |= is_announced;
        let run = &mut self.runs.current;
        (run.state, run.has_begun) = (State::Open, true);
        // With no claim, only the start of a turn tells one piece of work from the next.
        if is_announced && run.claimant.is_none() && shared.is_none() {
            run.silence = Silence::default();
        }
        run.turn = Turn {
            id,
            whole,
            number: shown_number,
            is_numbered: number.is_some(),
            is_renumbered,
            is_announced,
            first_row,
            previous_first_row: run.turn.first_row,
            anchor,
            timing: Timing { requested: self.entry.time, ..Timing::default() },
            facts: TurnFacts { model: run.model.clone(), ..TurnFacts::default() },
            ..Turn::default()
        };
        if shared.is_none() {
            self.report(Body::TurnStart);
        }
    }

    /// Ends the turn, and settles its replies, calls and approvals.
    pub fn end_turn(&mut self, ending: Ending) {
        let Ending { mut outcome, hands_over, .. } = ending;
        if let Some(writer) = self.entry.writer.filter(|_| self.is_own_run()) {
            self.runs.writer(writer).has_ended = true;
        }
        (self.runs.current.turn.step, self.entry.step, self.entry.subagent) = (None, None, None);
        let is_part = self.is_part_of_open_turn();
        if is_cut_short(outcome) {
            self.cancel_approvals_of_turn();
        }
        let waits_for_person = self.waits_for_person();
        if waits_for_person && hands_over && outcome == TurnOutcome::Completed {
            outcome = TurnOutcome::Blocked;
        }
        let waiting = self.run().open.has_approvals();
        self.end_inputs();
        self.end_replies(hands_over);
        let waits_for_client = if hands_over {
            self.hand_over_calls(waiting, ending.waiting_calls.as_deref())
        } else {
            self.end_calls();
            false
        };

        // The lanes of a turn that goes on may still have something to show.
        if !is_part || self.is_lane() {
            self.explain_silence(outcome);
        }
        let (error, error_code) = (ending.error.as_deref(), ending.error_code.as_deref());
        let message = self.run().turn.message.clone();
        if is_part {
            self.report_in(
                message.as_deref(),
                Body::LaneEnd { outcome, error, error_code, waiting },
            );
        } else {
            let number = self.place().0.unwrap_or_default().to_string();
            let footer = self.add(&number, message.as_deref(), Kind::Footer);
            let facts = &TurnFacts { usage: self.run().usage, ..self.run().turn.facts.clone() };
            let end = Body::TurnEnd { outcome, error, error_code, hands_over, waiting, facts };
            self.emit(Some(footer), self.row(footer).and(message.as_deref()), end);
            self.charge_turn(Some(outcome));
            let run = &mut self.runs.current;
            (run.turn.footer, run.last_output) = (Some(footer), Some(footer));
        }

        let (next_row, run) = (self.next_row(), &mut self.runs.current);
        if run.state == State::Open {
            let (part, whole) = (run.turn.id, run.turn.whole);
            for id in [part, whole].into_iter().filter(|id| !is_part || *id != whole) {
                self.conversation.turn_mut(id).into_iter().for_each(|it| it.rows.end = next_row);
            }
            run.early_rows = next_row;
        }
        run.waited =
            waits_for_person.then_some(Wait::Person).or(waits_for_client.then_some(Wait::Client));
        run.turn.awaits_usage = false;
        run.closed.end(run.turn.response.take().map(|(vocabulary, _)| vocabulary));
        (run.is_prompted, run.turn.client_calls, run.turn.open_message) = (false, Vec::new(), None);
        if ending.may_resume {
            run.state = State::Paused(outcome);
            run.turn.facts.has_error |= outcome == TurnOutcome::Error;
        } else {
            (run.state, run.turn.steps) = (State::Closed, 0);
            // A native log may end a turn whose start was lost, and that must not have these facts.
            (run.turn.message, run.turn.facts) = (None, TurnFacts::default());
        }
        if is_part {
            run.shared.iter_mut().for_each(|shared| shared.outcome = Some(ending.outcome));
            // A part that is cut short is about to be followed by another, or by the end of the run.
            if outcome != TurnOutcome::Interrupted {
                self.end_shared_turn_if_done();
            }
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
        } else if self.run().id.is_side && !self.is_turn_open() {
            self.begin_turn(false);
        }
        let turn = &mut self.runs.current.turn;
        turn.steps = self.entry.step.unwrap_or(turn.steps.saturating_add(1));
        (turn.step, turn.awaits_message) = (Some(turn.steps), true);
        turn.timing = Timing { requested: self.entry.time, ..Timing::default() };
        self.report(Body::StepStart);
    }

    /// Ends a step whose replies and calls cannot outlast it.
    pub(crate) fn end_step(&mut self) {
        self.end_replies(false);
        self.end_calls();
        self.report(Body::StepEnd);
        self.runs.current.turn.step = None;
    }

    /// How the last turn ended, if the current vocabulary may still resume it.
    pub(crate) fn paused_outcome(&self) -> Option<TurnOutcome> {
        let State::Paused(outcome) = self.runs.current.state else { return None };
        self.marks_turn().then_some(outcome)
    }

    /// Opens a paused turn again. Its footer goes, and its next ending gives another.
    pub(crate) fn resume_turn(&mut self) {
        if let Some(footer) = self.runs.current.turn.footer.take() {
            self.withdraw(footer);
        }
        for id in [self.run().turn.id, self.run().turn.whole] {
            self.conversation
                .turn_mut(id)
                .into_iter()
                .for_each(|it| it.rows.end = RowId::DISCARDED);
        }
        (self.runs.current.state, self.runs.current.waited) = (State::Open, None);
        self.join_run();
        self.report(Body::TurnResumed);
    }

    /// Says that two responses are being written at once, and cannot be told apart. It shows once a turn.
    pub(crate) fn report_overlap(&mut self) {
        if !self.is_hidden() && !std::mem::replace(&mut self.runs.current.turn.has_overlap, true) {
            self.report(Body::Overlap);
        }
    }

    /// Says which message the latest turn writes, and gives that message's metadata.
    pub(crate) fn describe_turn(&mut self, id: Option<&str>, metadata: Option<&Value>) {
        let turn = &mut self.runs.current.turn;
        (turn.message, turn.facts.metadata) = (id.map(Into::into), metadata.cloned());
        self.update_footer();
    }

    pub(super) fn update_footer(&self) {
        if let Some(footer) = self.runs.current.turn.footer {
            let facts = &TurnFacts { usage: self.run().usage, ..self.run().turn.facts.clone() };
            self.tell(footer, |_| Body::TurnUpdated(facts));
        }
    }

    pub(crate) fn is_turn_open(&self) -> bool {
        self.runs.current.state == State::Open
    }

    /// The id of the run's latest turn, or 0 if it has had none.
    pub(crate) fn turn_id(&self) -> u64 {
        self.runs.current.turn.id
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
        if let Some(record) = self.conversation.turn_mut(self.runs.current.turn.id) {
            record.vocabulary = self.entry.vocabulary;
        }
    }

    /// Whether the row belongs to the open turn or, between turns, to the next.
    pub(crate) fn is_of_current_turn(&self, row: &Row) -> bool {
        let is_next = || row.turn == Row::NEXT_TURN && row.run.is_same(self.run().id);
        self.run().open_turn().map_or_else(is_next, |turn| row.turn == turn)
    }

    /// Whether a step has begun since a turn last began or ended.
    pub(crate) fn has_steps(&self) -> bool {
        let turn = &self.runs.current.turn;
        turn.step.is_some()
            || (turn.steps > 0 && !matches!(self.runs.current.state, State::Paused(_)))
    }

    /// The message that the open turn writes, where it is one message.
    pub(super) fn open_message(&self) -> Option<Box<str>> {
        self.runs.current.turn.message.clone().filter(|_| self.is_turn_open())
    }
}
