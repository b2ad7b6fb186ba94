//! The state that an AG-UI agent shares with its clients.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::support::{Document, singleton};
use crate::{
    Change, Context, Definition, Lens, Match, Target, View,
    event::{Body, Event},
};

pub(super) struct SharedState;

/// AG-UI's shared state.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct StateData {
    value: Value,
    /// How many patches did not apply since the value was last given whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    rejected_patches: Option<u64>,
}

impl Definition for SharedState {
    type State = Document;
    type Data = StateData;

    fn kind(&self) -> &str {
        "state"
    }

    fn target(&self) -> Target {
        Target::State
    }

    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>> {
        singleton(matches!(event.body, Body::State(_) | Body::StatePatch(_)))
    }

    fn start(&self, _: &Event<'_>, _: &Context<'_>) -> Document {
        Document::new(Value::Object(serde_json::Map::new()))
    }

    fn update(&self, state: &mut Document, event: &Event<'_>, _: &Context<'_>) -> Change {
        match event.body {
            Body::State(value) => Change::assign(state, Document::new(value.clone())),
            Body::StatePatch(patch) => {
                state.patch(patch);
                Change::ANY
            }
            _ => Change::NONE,
        }
    }

    fn view(&self, state: &Document, _: &mut Lens) -> Option<View<StateData>> {
        let Document { value, rejected } = state.clone();
        Some(View::new(StateData { value, rejected_patches: (rejected > 0).then_some(rejected) }))
    }
}
