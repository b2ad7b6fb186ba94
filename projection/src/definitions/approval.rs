//! A question that a person must answer before the agent goes on.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::support::owned;
use crate::{
    assembler::{Change, Context, Definition, Incremental, Lens, Match, View},
    event::{Answer, ApprovalOption, ApprovalStatus, Body, Event, Item},
    heap,
    selection::Part,
};

pub(crate) struct Approval;

/// A request for approval or input. The node's `id` is the one to answer with.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ApprovalData {
    pub status: ApprovalStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    call_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_name: Option<String>,
    /// The question.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The JSON Schema of the answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    response_schema: Option<Value>,
    /// The producer's own payload.
    #[serde(skip_serializing_if = "Option::is_none")]
    details: Option<Value>,
    /// Until when it can be answered, as the producer wrote that.
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_at: Option<String>,
    /// The answers to choose from, where the producer lists them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    options: Vec<ApprovalOption>,
    /// Who answered it.
    #[serde(skip_serializing_if = "Option::is_none")]
    by: Option<String>,
    /// The reason that was given with the answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
}

impl ApprovalData {
    pub fn asked(event: &Event<'_>) -> Option<Self> {
        let Body::ApprovalAsked {
            call_id,
            tool_name,
            reason,
            response_schema,
            details,
            expires_at,
            options,
            ..
        } = event.body
        else {
            return None;
        };
        // A checkpoint cannot tell a null from no value, so neither may a viewer.
        let given = |value: Option<&Value>| value.filter(|value| !value.is_null()).cloned();
        Some(Self {
            status: ApprovalStatus::Pending,
            call_id: owned(call_id),
            tool_name: owned(tool_name),
            reason: owned(reason),
            response_schema: given(response_schema),
            details: given(details),
            expires_at: owned(expires_at),
            options: options.into(),
            by: None,
            answer: None,
        })
    }

    pub fn heap_bytes(&self) -> usize {
        let texts = [
            &self.call_id,
            &self.tool_name,
            &self.reason,
            &self.expires_at,
            &self.by,
            &self.answer,
        ];
        let values = [&self.response_schema, &self.details];
        let option = |option: &ApprovalOption| {
            size_of_val(option) + option.id.len() + option.name.len() + option.kind.len()
        };
        size_of::<Self>()
            + texts.into_iter().flatten().map(String::len).sum::<usize>()
            + values.into_iter().flatten().map(heap::bytes).sum::<usize>()
            + self.options.iter().map(option).sum::<usize>()
    }

    /// Producers quote a call's arguments in the reason for asking about it, in any payload, and in
    /// the names of options, such as "Always allow `rm -r build`".
    pub fn through(&self, lens: &Lens) -> Self {
        let mut shown = self.clone();
        if lens.hides(Part::ToolArguments) {
            shown.reason.take_if(|_| self.call_id.is_some());
            shown.details = None;
            shown.options.iter_mut().for_each(|option| option.name.clear());
        }
        shown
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
            Body::Retract { item: Item::Approval, id, .. } => Some(Match::Remove(id.into())),
            _ => None,
        }
    }

    fn start(&self, _: &Event<'_>, _: &Context<'_>) -> ApprovalData {
        ApprovalData::default()
    }

    fn update(&self, state: &mut ApprovalData, event: &Event<'_>, _: &Context<'_>) -> Change {
        if let Body::ApprovalDecided { status, answer, .. } = event.body {
            let Some(Answer { by, reason }) = answer else {
                return Change::assign(&mut state.status, status);
            };
            (state.status, state.by, state.answer) = (status, owned(by), owned(reason));
            return Change::ANY;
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

impl Incremental for Approval {
    fn heap_bytes(&self, state: &ApprovalData) -> Option<usize> {
        Some(state.heap_bytes())
    }
}
