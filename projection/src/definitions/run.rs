//! Whether the agent is working, and what it waits for.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{approval::ApprovalData, support::singleton};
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
    /// The turn under way.
    #[serde(skip_serializing_if = "Option::is_none")]
    turn: Option<u64>,
    /// The step under way.
    #[serde(skip_serializing_if = "Option::is_none")]
    step: Option<u64>,
    /// Every approval that waits for a person, whatever the viewer's window.
    pending_approvals: Vec<PendingApproval>,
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
pub(crate) struct Activity {
    /// The state if no approval were pending.
    activity: RunState,
    turn: Option<u64>,
    step: Option<u64>,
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
        self.turn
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
        if state == RunState::Running {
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
        if self.pending.is_empty() { self.activity } else { RunState::Waiting }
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
            // A step shows that the agent runs, even if the start of its turn was trimmed away.
            Body::TurnStart | Body::TurnResumed | Body::StepStart => {
                (state.activity, state.turn, state.step) =
                    (RunState::Running, event.turn, event.step)
            }
            Body::StepEnd => state.step = None,
            Body::TurnEnd { outcome, .. } => {
                state.activity =
                    if outcome == TurnOutcome::Error { RunState::Failed } else { RunState::Idle };
                (state.turn, state.step, state.ending) = (None, None, event.row);
            }
            // A failure that has left the chat is no longer the state of the agent.
            Body::Retract { item: Item::Turn, .. }
                if state.activity == RunState::Failed && state.ending == event.row =>
            {
                state.activity = RunState::Idle;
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
        let (turn, step) = (state.turn, state.step);
        Some(View::new(RunData {
            state: state.state(),
            turn,
            step,
            pending_approvals: state.pending.values().map(|it| it.through(lens)).collect(),
        }))
    }
}

/// No operation takes away an approval, a turn or a step, so the end of one is no edit.
impl Incremental for RunStatus {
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
            Body::StepEnd => state.step.is_none(),
            Body::TurnStart | Body::TurnResumed | Body::StepStart => {
                let fields = [
                    ("/data/turn", state.turn, event.turn),
                    ("/data/step", state.step, event.step),
                ];
                let changed = || fields.into_iter().filter(|(_, old, new)| old != new);
                if changed().any(|(_, _, new)| new.is_none()) {
                    return false;
                }
                (state.activity, state.turn, state.step) =
                    (RunState::Running, event.turn, event.step);
                editor.all(|| changed().map(|(path, _, new)| Edit::set(path, &new)).collect());
                true
            }
            _ => false,
        }
    }

    fn heap_bytes(&self, state: &Activity) -> Option<usize> {
        Some(state.pending_bytes + size_of_val(&state.halts[..]))
    }
}
