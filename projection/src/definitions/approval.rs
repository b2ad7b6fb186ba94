//! A question that a person must answer before the agent goes on.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::support::owned;
use crate::{
    Change, Context, Definition, Lens, Match, Part, View,
    event::{ApprovalStatus, Body, Event},
};

pub(super) struct Approval;

/// A request for approval or input. The node's `id` is the one to answer with.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct ApprovalData {
    status: ApprovalStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    call_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    /// The JSON Schema of the answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    response_schema: Option<Value>,
}

impl ApprovalData {
    pub fn asked(event: &Event<'_>) -> Option<Self> {
        let Body::ApprovalAsked { call_id, tool_name, reason, response_schema, .. } = event.body
        else {
            return None;
        };
        Some(Self {
            status: ApprovalStatus::Pending,
            call_id: owned(call_id),
            tool_name: owned(tool_name),
            reason: owned(reason),
            response_schema: response_schema.cloned(),
        })
    }

    /// Producers quote a call's arguments in the reason for asking about it.
    pub fn through(&self, lens: &Lens) -> Self {
        let is_hidden = self.call_id.is_some() && lens.hides(Part::ToolArguments);
        Self { reason: self.reason.clone().filter(|_| !is_hidden), ..self.clone() }
    }
}

impl Definition for Approval {
    type State = ApprovalData;
    type Data = ApprovalData;

    fn kind(&self) -> &str {
        "approval"
    }

    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>> {
        match event.body {
            Body::ApprovalAsked { id, .. } => Some(Match::Start(id.into())),
            Body::ApprovalDecided { id, .. } => Some(Match::Update(id.into())),
            _ => None,
        }
    }

    fn start(&self, _: &Event<'_>, _: &Context<'_>) -> ApprovalData {
        ApprovalData::default()
    }

    fn update(&self, state: &mut ApprovalData, event: &Event<'_>, _: &Context<'_>) -> Change {
        if let Body::ApprovalDecided { status, .. } = event.body {
            return Change::assign(&mut state.status, status);
        }
        *state = ApprovalData::asked(event).unwrap_or_default();
        Change::ANY
    }

    fn is_finished(&self, state: &ApprovalData) -> bool {
        state.status != ApprovalStatus::Pending
    }

    fn view(&self, state: &ApprovalData, lens: &mut Lens) -> Option<View<ApprovalData>> {
        Some(View::new(state.through(lens)))
    }
}
