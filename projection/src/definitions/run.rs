//! Whether the agent is working, and what it waits for.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    approval::ApprovalData,
    support::{owned, singleton},
};
use crate::{
    assembler::{Change, Context, Definition, Edit, Editor, Incremental, Lens, Match, View},
    event::{Body, Event, Item, RowId, RunState, TurnOutcome},
    selection::Target,
};

pub(crate) struct RunStatus;

/// The state of the agent.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RunData {
    state: RunState,
    /// The newest turn that is under way.
    #[serde(skip_serializing_if = "Option::is_none")]
    turn: Option<u64>,
    /// The step under way in that turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    step: Option<u64>,
    /// Every approval that waits for a person, whatever the viewer's window.
    pending_approvals: Vec<PendingApproval>,
    /// The turn of each run that is under way, oldest first.
    open_turns: Vec<OpenTurn>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
struct OpenTurn {
    /// As in the `location` of its nodes.
    turn: u64,
    /// The writer that began it. A `run/end` that names this ends that run alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    writer: Option<String>,
    /// The name that its run was claimed with.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Working {
    shown: Option<OpenTurn>,
    step: Option<u64>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
struct PendingApproval {
    /// The id to answer with.
    id: String,
    #[serde(flatten)]
    question: ApprovalData,
}

impl PendingApproval {
    fn through(&self, lens: &Lens) -> Self {
        Self { id: self.id.clone(), question: self.question.through(lens) }
    }

    fn heap_bytes(&self) -> usize {
        // The nodes of a B-tree that is filled in order are half empty.
        size_of::<Self>() + self.id.len() + self.question.heap_bytes()
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Activity {
    /// By the id of the turn. A step with no turn is here too: it shows that the agent runs, even if the
    /// start of its turn was trimmed away.
    #[serde(with = "crate::stored::pairs")]
    open: BTreeMap<Option<u64>, Working>,
    /// Whether the last turn to end has failed, and none has begun since.
    has_failed: bool,
    #[serde(with = "crate::stored::pairs")]
    pending: BTreeMap<Option<RowId>, PendingApproval>,
    pending_bytes: usize,
    /// The ending of the last turn.
    ending: Option<RowId>,
    /// Each time that the agent has stopped working, oldest first.
    pub halts: Vec<Halt>,
    /// The position of the last prompt or change of state.
    pub moved_at: Option<u64>,
}

/// The agent has finished, has failed, or has begun to wait for a person.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Halt {
    pub state: RunState,
    pub outcome: Option<TurnOutcome>,
    pub turn: Option<u64>,
    pub position: u64,
}

impl Activity {
    pub fn turn(&self) -> Option<u64> {
        Some(self.open.values().next_back()?.shown.as_ref()?.turn)
    }

    fn step(&self) -> Option<u64> {
        self.open.values().next_back()?.step
    }

    fn work(&mut self, event: &Event<'_>) {
        self.has_failed = false;
        self.open.remove(&None);
        let working = self.open.entry(event.turn_id).or_default();
        working.step = event.step;
        let (writer, name) = (owned(event.writer), owned(event.lane));
        match (&mut working.shown, event.turn) {
            (Some(shown), Some(turn)) => shown.turn = turn,
            (shown, turn) => *shown = turn.map(|turn| OpenTurn { turn, writer, name }),
        }
    }

    pub fn pending_approvals(&self) -> usize {
        self.pending.len()
    }

    /// Records what an event has done to the state, which was `before`.
    fn note(&mut self, before: RunState, event: &Event<'_>) {
        let (state, turn, position) = (self.state(), event.turn, event.position);
        let outcome =
            if let Body::TurnEnd { outcome, .. } = event.body { Some(outcome) } else { None };
        let is_halt = match state {
            RunState::Running => false,
            RunState::Waiting => before != state,
            // An answer can leave the agent idle too, until the run that it asks for begins.
            RunState::Idle => outcome.is_some(),
            RunState::Failed => outcome.is_some() || before != state,
        };
        if let Some(own) = outcome.filter(|_| event.has_company && !is_halt) {
            // Each of several runs is announced when it ends. One that waits has been already.
            let state = if own == TurnOutcome::Error { RunState::Failed } else { RunState::Idle };
            if own != TurnOutcome::Blocked || self.pending.is_empty() {
                self.halts.push(Halt { state, outcome, turn, position });
            }
            self.moved_at = Some(position);
        } else if state == RunState::Running && !event.has_company {
            // A run that is cut short by the start of the next has left the agent at work.
            let is_cut_short = |halt: &mut Halt| {
                halt.position == position
                    && matches!(halt.outcome, Some(TurnOutcome::Aborted | TurnOutcome::Interrupted))
            };
            self.halts.pop_if(is_cut_short);
        } else if is_halt {
            self.halts.push(Halt { state, outcome, turn, position });
        }
        if is_halt || before != state || matches!(event.body, Body::Input { .. }) {
            self.moved_at = Some(position);
        }
    }

    pub fn state(&self) -> RunState {
        match self {
            _ if !self.pending.is_empty() => RunState::Waiting,
            _ if !self.open.is_empty() => RunState::Running,
            Self { has_failed: true, .. } => RunState::Failed,
            _ => RunState::Idle,
        }
    }

    fn ask(&mut self, id: &str, event: &Event<'_>) {
        self.settle(event.row);
        let question = ApprovalData::asked(event).unwrap_or_default();
        let approval = PendingApproval { id: id.into(), question };
        self.pending_bytes += approval.heap_bytes();
        self.pending.insert(event.row, approval);
    }

    fn settle(&mut self, row: Option<RowId>) {
        let bytes = self.pending.remove(&row).map_or(0, |approval| approval.heap_bytes());
        self.pending_bytes = self.pending_bytes.saturating_sub(bytes);
    }
}

/// Whether the event may change the run's state, or shows that the session has begun.
pub(super) fn concerns_run(event: &Event<'_>) -> bool {
    matches!(
        event.body,
        Body::TurnStart
            | Body::TurnResumed
            | Body::TurnEnd { .. }
            | Body::Retract { item: Item::Approval | Item::Turn, .. }
            | Body::StepStart
            | Body::StepEnd
            | Body::ApprovalAsked { .. }
            | Body::ApprovalDecided { .. }
            | Body::Input { source: None, fresh: true, .. }
    )
}

impl Definition for RunStatus {
    type State = Activity;
    type Data = RunData;

    fn kind(&self) -> &str {
        "run"
    }

    fn target(&self) -> Target {
        Target::Status
    }

    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>> {
        singleton(concerns_run(event))
    }

    fn start(&self, _: &Event<'_>, _: &Context<'_>) -> Activity {
        Activity::default()
    }

    fn update(&self, state: &mut Activity, event: &Event<'_>, _: &Context<'_>) -> Change {
        let before = state.state();
        match event.body {
            Body::TurnStart | Body::TurnResumed | Body::StepStart => state.work(event),
            Body::StepEnd => {
                state.open.get_mut(&event.turn_id).into_iter().for_each(|it| it.step = None)
            }
            Body::TurnEnd { outcome, .. } => {
                state.open.remove(&event.turn_id);
                (state.has_failed, state.ending) = (outcome == TurnOutcome::Error, event.row);
            }
            // A failure that has left the chat is no longer the state of the agent.
            Body::Retract { item: Item::Turn, .. }
                if state.has_failed && state.ending == event.row =>
            {
                state.has_failed = false;
            }
            Body::ApprovalAsked { id, automatic: false, .. } => state.ask(id, event),
            Body::ApprovalDecided { .. } | Body::Retract { item: Item::Approval, .. } => {
                state.settle(event.row)
            }
            _ => {
                state.note(before, event);
                return Change::NONE;
            }
        }
        state.note(before, event);
        Change::ANY
    }

    fn view(&self, state: &Activity, lens: &mut Lens) -> Option<View<RunData>> {
        Some(View::new(RunData {
            state: state.state(),
            turn: state.turn(),
            step: state.step(),
            open_turns: state.open.values().filter_map(|it| it.shown.clone()).collect(),
            pending_approvals: state.pending.values().map(|it| it.through(lens)).collect(),
        }))
    }
}

/// No operation takes away an approval, a turn or a step, so the end of one is no edit.
impl Incremental for RunStatus {
    const NOT_SETTLED: &[&str] = &["/pending_bytes", "/halts", "/moved_at"];

    fn edit(&self, state: &mut Activity, event: &Event<'_>, editor: &mut Editor<'_>) -> bool {
        let Some((&last, _)) = state.pending.last_key_value() else { return false };
        match event.body {
            Body::ApprovalAsked { id, automatic: false, .. } if event.row > last => {
                let index = state.pending.len();
                state.ask(id, event);
                editor.each(|lens, edits| {
                    let shown = state.pending.get(&event.row).map(|it| it.through(lens));
                    edits.push(Edit::set(format!("/data/pendingApprovals/{index}"), &shown));
                });
                true
            }
            Body::ApprovalAsked { automatic: true, .. } => true,
            Body::Input { .. } => {
                state.moved_at = Some(event.position);
                true
            }
            Body::ApprovalDecided { .. } => !state.pending.contains_key(&event.row),
            Body::StepEnd => state.open.get(&event.turn_id).is_none_or(|it| it.step.is_none()),
            Body::StepStart
                if event.step.is_some()
                    && event.turn == state.turn()
                    && state.open.keys().next_back() == Some(&event.turn_id) =>
            {
                state.work(event);
                editor.all(|| vec![Edit::set("/data/step", &event.step)]);
                true
            }
            _ => false,
        }
    }

    fn heap_bytes(&self, state: &Activity) -> Option<usize> {
        Some(state.pending_bytes + size_of_val(&state.halts[..]))
    }

    fn rebuild(&self, state: &mut Activity) {
        state.pending_bytes = state.pending.values().map(PendingApproval::heap_bytes).sum();
        (state.halts, state.moved_at) = Default::default();
    }
}
