//! Whether the agent is working, and what it waits for.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{approval::ApprovalData, support::singleton};
use crate::{
    assembler::{Change, Context, Definition, Lens, Match, View},
    event::{Body, Event, Item, RowId, TurnOutcome},
    selection::Target,
};

pub(super) struct Run;

/// The state of the agent.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct RunData {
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

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum RunState {
    #[default]
    Idle,
    Running,
    Waiting,
    Failed,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
struct PendingApproval {
    /// The id to answer with.
    id: String,
    #[serde(flatten)]
    question: ApprovalData,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Activity {
    /// The state if no approval were pending.
    activity: RunState,
    turn: Option<u64>,
    step: Option<u64>,
    pending: BTreeMap<Option<RowId>, PendingApproval>,
    /// The ending of the last turn.
    ending: Option<RowId>,
}

impl Activity {
    pub fn state(&self) -> RunState {
        if self.pending.is_empty() { self.activity } else { RunState::Waiting }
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

impl Definition for Run {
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
            Body::ApprovalAsked { id, automatic: false, .. } => {
                let question = ApprovalData::asked(event).unwrap_or_default();
                state.pending.insert(event.row, PendingApproval { id: id.into(), question });
            }
            Body::ApprovalDecided { .. } | Body::Retract { item: Item::Approval, .. } => {
                _ = state.pending.remove(&event.row)
            }
            _ => return Change::NONE,
        }
        Change::ANY
    }

    fn view(&self, state: &Activity, lens: &mut Lens) -> Option<View<RunData>> {
        let (turn, step) = (state.turn, state.step);
        let show = |PendingApproval { id, question }: &PendingApproval| PendingApproval {
            id: id.clone(),
            question: question.through(lens),
        };
        Some(View::new(RunData {
            state: state.state(),
            turn,
            step,
            pending_approvals: state.pending.values().map(show).collect(),
        }))
    }
}
