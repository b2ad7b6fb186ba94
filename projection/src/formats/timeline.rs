//! What the vocabularies share, so that one log can mix them: turns, steps and open approvals.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Decoded;
use crate::{
    assembler::Assembler,
    event::{
        ApprovalStatus, Body, Event, Source, Timing, ToolOutput, ToolStatus, TurnOutcome, Write,
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Vocabulary {
    Native,
    AgUi,
    AiSdk,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Approval {
    pub id: String,
    pub call_id: Option<String>,
    pub asked_in: Vocabulary,
    pub turn: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Timeline {
    /// The current turn's number or, between turns, the last one's.
    pub turn: u64,
    /// Which vocabulary began the current turn; `None` between turns.
    pub opened_by: Option<Vocabulary>,
    /// Counts turns, whatever numbers the producer gave them.
    pub turns: u64,
    pub step: Option<u64>,
    /// The number of the latest step since a turn began or ended.
    pub steps: u64,
    timing: Timing,
    pub approvals: Vec<Approval>,
    /// Those that this turn took as answered without hearing how. The answer may yet be logged.
    presumed: Vec<Approval>,
    /// Counts the prompts logged as native events.
    pub prompts: u64,
}

/// The question in an approval.
#[derive(Default)]
pub(super) struct Question<'a> {
    pub call_id: Option<&'a str>,
    pub tool_name: Option<&'a str>,
    pub reason: Option<&'a str>,
    pub response_schema: Option<&'a Value>,
    pub automatic: bool,
}

/// Where a translator sends the typed events of one entry.
pub(crate) struct Out<'a> {
    pub(super) timeline: &'a mut Timeline,
    assembler: &'a mut Assembler,
    pub(super) position: u64,
    pub(super) time: Option<i64>,
    /// The entry's own turn and step, where it names them.
    pub(super) turn: Option<u64>,
    pub(super) step: Option<u64>,
    pub(super) subagent: Option<&'a str>,
    /// Whether the order of the events is the order that their nodes should have.
    pub(super) ranked: bool,
}

impl<'a> Out<'a> {
    pub(super) fn new(
        timeline: &'a mut Timeline,
        assembler: &'a mut Assembler,
        position: u64,
        time: Option<i64>,
    ) -> Self {
        Self {
            timeline,
            assembler,
            position,
            time,
            turn: None,
            step: None,
            subagent: None,
            ranked: false,
        }
    }

    /// Says whether any definition took the event.
    pub fn emit(&mut self, body: Body<'_>) -> bool {
        let (turn, step) = self.place();
        let event = Event {
            body,
            position: self.position,
            time: self.time,
            turn,
            step,
            subagent: self.subagent,
        };
        self.assembler.dispatch(&event, self.ranked)
    }

    pub fn offer(&mut self, decoded: &Decoded<'_>, source: &Source<'_>) -> bool {
        self.time = decoded.time;
        self.emit(Body::Source(source))
    }

    pub(super) fn for_subagent<'b>(&'b mut self, subagent: Option<&'b str>) -> Out<'b> {
        Out { subagent, ..Out::new(self.timeline, self.assembler, self.position, self.time) }
    }

    pub(super) fn place(&self) -> (Option<u64>, Option<u64>) {
        let open = self.timeline.opened_by.map(|_| self.timeline.turn);
        (self.turn.or(open), self.step.or(self.timeline.step))
    }

    /// Says that the last ranked node is what began the current turn.
    pub(super) fn rank_as_opening(&mut self) {
        self.assembler.rank_as_opening();
    }

    pub(super) fn reorder(&mut self) {
        self.ranked = false;
        self.assembler.reorder();
    }

    pub(super) fn interrupt_call(&mut self, id: &str) {
        let (status, output) = (ToolStatus::Interrupted, ToolOutput::default());
        self.emit(Body::ToolResult { id, status, output });
    }

    /// Begins a turn, cutting off one that is open. A native turn may wrap another vocabulary's run.
    pub(super) fn start_turn(&mut self, by: Vocabulary) {
        let number = self.turn.take();
        match self.timeline.opened_by {
            Some(Vocabulary::Native) if by != Vocabulary::Native => {
                self.timeline.opened_by = Some(by);
                return;
            }
            Some(_) => self.end_turn(TurnOutcome::Interrupted, None, false),
            None => {}
        }
        let timeline = &mut *self.timeline;
        timeline.turn = number.unwrap_or(timeline.turn.saturating_add(1));
        timeline.turns += 1;
        timeline.opened_by = Some(by);
        (timeline.step, timeline.steps) = (None, 0);
        timeline.timing = Timing { requested: self.time, ..Timing::default() };
        self.emit(Body::TurnStart);
    }

    /// Begins a turn for content whose run was never announced.
    pub(super) fn ensure_turn(&mut self, by: Vocabulary) {
        if self.timeline.opened_by.is_none() {
            self.start_turn(by);
        }
    }

    pub(super) fn end_turn(&mut self, outcome: TurnOutcome, error: Option<&str>, hands_over: bool) {
        (self.timeline.step, self.step, self.subagent) = (None, None, None);
        if matches!(outcome, TurnOutcome::Aborted | TurnOutcome::Interrupted | TurnOutcome::Error) {
            let turn = self.timeline.turns;
            self.decide_all(|approval| approval.turn == turn, ApprovalStatus::Cancelled);
        }
        let waiting = !self.timeline.approvals.is_empty();
        self.emit(Body::TurnEnd { outcome, error, hands_over, waiting });
        (self.timeline.opened_by, self.timeline.steps) = (None, 0);
        self.timeline.presumed.clear();
    }

    pub(super) fn start_step(&mut self) {
        self.timeline.steps = self.step.unwrap_or(self.timeline.steps.saturating_add(1));
        self.timeline.step = Some(self.timeline.steps);
        self.timeline.timing = Timing { requested: self.time, ..Timing::default() };
        self.emit(Body::StepStart);
    }

    pub(super) fn saw_token(&mut self, time: Option<i64>) {
        self.timeline.timing.first_token = self.timeline.timing.first_token.or(time);
    }

    /// The timing of a reply that ends now. The next reply's clock starts here.
    pub(super) fn take_timing(&mut self) -> Timing {
        let timing = self.timeline.timing;
        // Some producers open with an empty message, which must not use up the request's time.
        if timing.first_token.is_some() {
            self.timeline.timing = Timing::default();
        }
        Timing { completed: self.time, ..timing }
    }

    pub(super) fn end_reply(&mut self, id: &str) {
        self.close_reply(id, false);
    }

    pub(super) fn interrupt_reply(&mut self, id: &str) {
        self.close_reply(id, true);
    }

    fn close_reply(&mut self, id: &str, interrupted: bool) {
        let timing = self.take_timing();
        self.emit(Body::ReplyEnd { id, interrupted, blocks: None, usage: None, timing });
    }

    pub(super) fn set_arguments(&mut self, id: &str, name: Option<&str>, arguments: &str) {
        self.emit(Body::ToolArguments { id, name, write: Write::Replace(arguments) });
    }

    /// Gives a call its outcome, which also answers an approval that is still open for it.
    pub(super) fn settle_call(
        &mut self,
        id: &str,
        status: ToolStatus,
        output: ToolOutput<'_>,
        answer: ApprovalStatus,
    ) {
        self.decide_all(|approval| approval.call_id.as_deref() == Some(id), answer);
        self.emit(Body::ToolResult { id, status, output });
    }

    pub(super) fn ask(&mut self, asked_in: Vocabulary, id: &str, question: Question<'_>) {
        let Question { call_id, tool_name, reason, response_schema, automatic } = question;
        if self.timeline.approvals.iter().all(|approval| approval.id != id) {
            let turn = self.timeline.turns;
            self.timeline.approvals.push(Approval {
                id: id.into(),
                call_id: call_id.map(Into::into),
                asked_in,
                turn,
            });
        }
        self.emit(Body::ApprovalAsked {
            id,
            call_id,
            tool_name,
            reason,
            response_schema,
            automatic,
        });
    }

    /// `id` may also be the call's, which is all that some backends know of an approval.
    pub(super) fn decide(&mut self, id: &str, status: ApprovalStatus) {
        let by_id = self.timeline.approvals.iter().any(|approval| approval.id == id);
        let is_it = |approval: &Approval| {
            if by_id { approval.id == id } else { approval.call_id.as_deref() == Some(id) }
        };
        if !self.decide_all(is_it, status) && !self.amend(id, status) {
            self.emit(Body::ApprovalDecided { id, call_id: None, status });
        }
    }

    /// Gives the answer to an approval that was only presumed answered. Says whether there was one.
    pub(super) fn amend(&mut self, id: &str, status: ApprovalStatus) -> bool {
        let is_it =
            |approval: &Approval| approval.id == id || approval.call_id.as_deref() == Some(id);
        let Some(index) = self.timeline.presumed.iter().rposition(is_it) else { return false };
        let Approval { id, call_id, .. } = &self.timeline.presumed.swap_remove(index);
        self.emit(Body::ApprovalDecided { id, call_id: call_id.as_deref(), status });
        true
    }

    /// Says whether there were any.
    pub(super) fn decide_all(
        &mut self,
        chosen: impl Fn(&Approval) -> bool,
        status: ApprovalStatus,
    ) -> bool {
        let decided: Vec<_> =
            self.timeline.approvals.extract_if(.., |approval| chosen(approval)).collect();
        for Approval { id, call_id, .. } in &decided {
            self.emit(Body::ApprovalDecided { id, call_id: call_id.as_deref(), status });
        }
        let any = !decided.is_empty();
        if status == ApprovalStatus::Resolved {
            self.timeline.presumed.extend(decided);
        }
        any
    }
}
