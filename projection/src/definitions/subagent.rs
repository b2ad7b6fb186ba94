//! An agent that works for this one.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::support::{fill, owned};
use crate::{
    assembler::{Change, Context, Definition, Lens, Match, View},
    event::{Body, Event, TurnOutcome, WorkStatus},
};

pub(super) struct Subagent;

/// A subagent. Nodes that it produces in this log name it in `location.subagent`.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct SubagentData {
    name: String,
    status: WorkStatus,
    /// The session that holds its own log.
    #[serde(skip_serializing_if = "Option::is_none")]
    session_id: Option<String>,
    /// The tool call that started it.
    #[serde(skip_serializing_if = "Option::is_none")]
    call_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    /// The producer's own code for that error.
    #[serde(skip_serializing_if = "Option::is_none")]
    error_code: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Child {
    data: SubagentData,
    this_log: bool,
}

impl Definition for Subagent {
    type State = Child;
    type Data = SubagentData;

    fn kind(&self) -> &str {
        "subagent"
    }

    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>> {
        match event.body {
            Body::Subagent { id, status: WorkStatus::Running, session_id: None, .. } => {
                Some(Match::Start(id.into()))
            }
            Body::Subagent { id, .. } => Some(Match::Update(id.into())),
            Body::TurnEnd { .. } | Body::LaneEnd { .. } => Some(Match::Unfinished),
            _ => None,
        }
    }

    fn start(&self, _: &Event<'_>, _: &Context<'_>) -> Child {
        Child {
            data: SubagentData { name: "subagent".into(), ..SubagentData::default() },
            this_log: false,
        }
    }

    fn update(&self, state: &mut Child, event: &Event<'_>, _: &Context<'_>) -> Change {
        let data = &mut state.data;
        match event.body {
            Body::Subagent {
                status,
                name,
                session_id,
                call_id,
                error,
                error_code,
                this_log,
                ..
            } => {
                data.name = name.unwrap_or(&data.name).into();
                (data.status, data.error, state.this_log) = (status, owned(error), this_log);
                data.error_code = owned(error_code);
                fill(&mut data.session_id, session_id);
                fill(&mut data.call_id, call_id);
            }
            Body::TurnEnd { outcome, waiting, .. } | Body::LaneEnd { outcome, waiting, .. } => {
                data.status = match (data.status, outcome) {
                    (WorkStatus::Suspended, _) if waiting => return Change::NONE,
                    _ if data.session_id.is_some() => WorkStatus::Detached,
                    (_, TurnOutcome::Completed) if state.this_log => WorkStatus::Completed,
                    (_, TurnOutcome::Error) if state.this_log => WorkStatus::Failed,
                    _ => WorkStatus::Interrupted,
                };
            }
            _ => {}
        }
        Change::ANY
    }

    fn is_finished(&self, state: &Child) -> bool {
        !matches!(state.data.status, WorkStatus::Running | WorkStatus::Suspended)
    }

    fn view(&self, state: &Child, _: &mut Lens) -> Option<View<SubagentData>> {
        Some(View::new(state.data.clone()))
    }
}
