//! A run of several agents, started by one tool call.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::support::fill;
use crate::{
    assembler::{Change, Context, Definition, Lens, Match, View},
    event::{Body, Event, WorkStatus},
};

pub(super) struct Workflow;

/// A workflow, with its members in the order that they began.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct WorkflowData {
    name: String,
    status: WorkStatus,
    members: Vec<WorkflowMember>,
}

/// One agent of a workflow.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct WorkflowMember {
    number: u64,
    label: String,
    status: WorkStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    phase: Option<String>,
    /// The session that holds its log.
    #[serde(skip_serializing_if = "Option::is_none")]
    session_id: Option<String>,
}

impl WorkflowData {
    fn member(&mut self, number: u64) -> &mut WorkflowMember {
        let index =
            self.members.iter().rposition(|member| member.number == number).unwrap_or_else(|| {
                self.members.push(WorkflowMember { number, ..WorkflowMember::default() });
                self.members.len() - 1
            });
        &mut self.members[index]
    }

    fn end(&mut self, status: WorkStatus) {
        self.status = status;
        for member in self.members.iter_mut().filter(|member| member.status == WorkStatus::Running)
        {
            member.status = WorkStatus::Interrupted;
        }
    }
}

impl Definition for Workflow {
    type State = WorkflowData;
    type Data = WorkflowData;

    fn kind(&self) -> &str {
        "workflow"
    }

    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>> {
        match event.body {
            Body::Workflow { id, status: WorkStatus::Running, .. } => Some(Match::Start(id.into())),
            Body::Workflow { id, .. } | Body::WorkflowMember { id, .. } => {
                Some(Match::Update(id.into()))
            }
            Body::StepEnd | Body::TurnEnd { .. } => Some(Match::Unfinished),
            _ => None,
        }
    }

    fn start(&self, _: &Event<'_>, _: &Context<'_>) -> WorkflowData {
        WorkflowData::default()
    }

    fn update(&self, state: &mut WorkflowData, event: &Event<'_>, _: &Context<'_>) -> Change {
        match event.body {
            Body::Workflow { name, status: WorkStatus::Running, .. } => {
                state.name = name.unwrap_or_default().into()
            }
            Body::Workflow { status, .. } => state.end(status),
            Body::WorkflowMember { number, status, label, phase, session_id, .. } => {
                let member = state.member(number);
                member.status = status;
                member.label = label.unwrap_or(&member.label).into();
                fill(&mut member.phase, phase);
                fill(&mut member.session_id, session_id);
            }
            _ => state.end(WorkStatus::Interrupted),
        }
        Change::ANY
    }

    fn is_finished(&self, state: &WorkflowData) -> bool {
        state.status != WorkStatus::Running
    }

    fn view(&self, state: &WorkflowData, _: &mut Lens) -> Option<View<WorkflowData>> {
        Some(View::new(state.clone()))
    }
}
