//! A run of several agents, started by one tool call.

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::support::fill;
use crate::{
    assembler::{Change, Context, Definition, Edit, Editor, Incremental, Lens, Match, View},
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

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Team {
    data: WorkflowData,
    /// Where each member is, by its number.
    places: HashMap<u64, usize>,
    text_bytes: usize,
}

impl WorkflowMember {
    fn text_bytes(&self) -> usize {
        [&self.label].into_iter().chain(&self.phase).chain(&self.session_id).map(String::len).sum()
    }
}

impl WorkflowData {
    fn end(&mut self, status: WorkStatus) {
        self.status = status;
        for member in self.members.iter_mut().filter(|member| member.status == WorkStatus::Running)
        {
            member.status = WorkStatus::Interrupted;
        }
    }
}

impl Definition for Workflow {
    type State = Team;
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
            Body::StepEnd | Body::TurnEnd { .. } | Body::LaneEnd { .. } => Some(Match::Unfinished),
            _ => None,
        }
    }

    fn start(&self, _: &Event<'_>, _: &Context<'_>) -> Team {
        Team::default()
    }

    fn update(
        &self,
        Team { data: state, .. }: &mut Team,
        event: &Event<'_>,
        _: &Context<'_>,
    ) -> Change {
        match event.body {
            Body::Workflow { name, status: WorkStatus::Running, .. } => {
                state.name = name.unwrap_or_default().into()
            }
            Body::Workflow { status, .. } => state.end(status),
            // News of a member is always an edit.
            Body::WorkflowMember { .. } => return Change::NONE,
            _ => state.end(WorkStatus::Interrupted),
        }
        Change::ANY
    }

    fn is_finished(&self, team: &Team) -> bool {
        team.data.status != WorkStatus::Running
    }

    fn view(&self, team: &Team, _: &mut Lens) -> Option<View<WorkflowData>> {
        Some(View::new(team.data.clone()))
    }
}

impl Incremental for Workflow {
    const NOT_SETTLED: &[&str] = &["/places", "/text_bytes"];

    fn edit(&self, team: &mut Team, event: &Event<'_>, editor: &mut Editor<'_>) -> bool {
        let Body::WorkflowMember { number, status, label, phase, session_id, .. } = event.body
        else {
            return false;
        };
        let members = &mut team.data.members;
        let index = *team.places.entry(number).or_insert(members.len());
        let old = members.get(index).cloned();
        if old.is_none() {
            members.push(WorkflowMember { number, ..WorkflowMember::default() });
        }
        let member = &mut members[index];
        member.status = status;
        member.label = label.unwrap_or(&member.label).into();
        fill(&mut member.phase, phase);
        fill(&mut member.session_id, session_id);
        team.text_bytes += member.text_bytes();
        team.text_bytes -= old.as_ref().map_or(0, WorkflowMember::text_bytes);
        editor.all(|| {
            let mut edits = Vec::new();
            Edit::between(
                &json!(old),
                &json!(member),
                &format!("/data/members/{index}"),
                &mut edits,
            );
            edits
        });
        true
    }

    fn heap_bytes(&self, team: &Team) -> Option<usize> {
        let members = team.data.members.capacity() * size_of::<WorkflowMember>();
        let places = team.places.capacity() * size_of::<(u64, usize)>();
        Some(size_of::<Team>() + team.data.name.len() + members + places + team.text_bytes)
    }

    fn rebuild(&self, team: &mut Team) {
        let members = &team.data.members;
        team.places = members.iter().enumerate().map(|(index, it)| (it.number, index)).collect();
        team.text_bytes = members.iter().map(WorkflowMember::text_bytes).sum();
    }
}
