//! The state that an AG-UI agent shares with its clients.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::support::{Document, singleton};
use crate::{
    assembler::{Change, Context, Definition, Lens, Match, View},
    event::{Body, Event},
    selection::Target,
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
    /// Present if an event that may have changed the value was lost since it was last given whole.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    incomplete: bool,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Shared {
    /// `None` until an event concerns the state.
    document: Option<Document>,
    incomplete: bool,
}

impl Definition for SharedState {
    type State = Shared;
    type Data = StateData;

    fn kind(&self) -> &str {
        "state"
    }

    fn target(&self) -> Target {
        Target::State
    }

    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>> {
        singleton(match event.body {
            Body::BadEvent { may_change_state, .. } | Body::Conflict { may_change_state, .. } => {
                may_change_state
            }
            Body::Stray { .. } => false,
            _ => event.is_flaw() || matches!(event.body, Body::State(_) | Body::StatePatch(_)),
        })
    }

    fn start(&self, _: &Event<'_>, _: &Context<'_>) -> Shared {
        Shared::default()
    }

    fn update(&self, state: &mut Shared, event: &Event<'_>, _: &Context<'_>) -> Change {
        match event.body {
            Body::State(value) => Change::assign(
                state,
                Shared { document: Some(Document::new(value.clone())), incomplete: false },
            ),
            Body::StatePatch(patch) => {
                state.document.get_or_insert_with(|| Document::new(Map::new().into())).patch(patch);
                Change::ANY
            }
            _ => Change::assign(&mut state.incomplete, true),
        }
    }

    fn view(&self, state: &Shared, _: &mut Lens) -> Option<View<StateData>> {
        let Document { value, rejected } = state.document.clone()?;
        let rejected_patches = (rejected > 0).then_some(rejected);
        Some(View::new(StateData { value, rejected_patches, incomplete: state.incomplete }))
    }
}
