//! The state that an AG-UI agent shares with its clients.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::support::{Document, singleton};
use crate::{
    assembler::{Change, Context, Definition, Edit, Editor, Incremental, Lens, Match, View},
    event::{Body, Event},
    selection::Target,
};

pub(super) struct SharedState;

/// AG-UI's shared state.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct StateData {
    value: Arc<Value>,
    /// How many patches did not apply since the value was last given whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    rejected_patches: Option<u64>,
    /// Present if an event that may have changed the value was lost since it was last given whole.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    incomplete: bool,
}

#[derive(Default, Serialize, Deserialize)]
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
            Body::State(value) => {
                *state = Shared { document: Some(Document::new(value)), incomplete: false };
                Change::ANY
            }
            // Patches and losses are all edits.
            _ => Change::NONE,
        }
    }

    fn view(&self, state: &Shared, _: &mut Lens) -> Option<View<StateData>> {
        let document = state.document.as_ref()?;
        let (value, rejected_patches) = (document.value(), document.rejected());
        Some(View::new(StateData { value, rejected_patches, incomplete: state.incomplete }))
    }
}

impl Incremental for SharedState {
    const IGNORES_LENS: bool = true;
    const NOT_SETTLED: &[&str] = &["/document/bytes", "/document/depth"];

    fn edit(&self, state: &mut Shared, event: &Event<'_>, editor: &mut Editor<'_>) -> bool {
        match (&event.body, &mut state.document) {
            (Body::State(value), document) => {
                return !state.incomplete
                    && document.as_mut().is_some_and(|document| document.replace(value, editor));
            }
            (Body::StatePatch(patch), document) => {
                let document = document.get_or_insert_with(|| {
                    editor.each(|_, edits| edits.appear());
                    Document::new(&Map::new().into())
                });
                document.patch(patch, event, editor);
            }
            (_, document) => {
                if !std::mem::replace(&mut state.incomplete, true) && document.is_some() {
                    editor.all(|| vec![Edit::set("/data/incomplete", &true)]);
                }
            }
        }
        true
    }

    fn part<'s>(&self, state: &'s Shared, path: &str) -> Option<&'s Value> {
        state.document.as_ref()?.part(path)
    }

    fn heap_bytes(&self, state: &Shared) -> Option<usize> {
        state.document.as_ref().map(Document::bytes)
    }

    fn rebuild(&self, state: &mut Shared) {
        state.document.iter_mut().for_each(Document::measure);
    }
}
