//! A value of the application's own: an AG-UI activity or custom event, or an AI SDK data part.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::support::Document;
use crate::{
    assembler::{Change, Context, Definition, Edit, Editor, Incremental, Lens, Match, View},
    event::{Body, Event, Item},
};

pub(crate) struct Custom;

/// A named value whose shape the application chooses.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CustomData {
    name: String,
    value: Arc<Value>,
    /// How many patches did not apply since the value was last given whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    rejected_patches: Option<u64>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Named {
    name: String,
    document: Document,
}

impl Named {
    pub fn parts(&self) -> (&str, Arc<Value>) {
        (&self.name, self.document.value())
    }
}

impl Definition for Custom {
    type State = Named;
    type Data = CustomData;

    fn kind(&self) -> &str {
        "custom"
    }

    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>> {
        match event.body {
            Body::Custom { id: None, .. } => {
                Some(Match::Start(format!("@{}", event.position).into()))
            }
            Body::Custom { id: Some(id), .. } => Some(Match::Update(id.into())),
            Body::CustomPatch { id, .. } => Some(Match::Known(id.into())),
            Body::Retract { item: Item::Custom, id, .. } => Some(Match::Remove(id.into())),
            _ => None,
        }
    }

    fn start(&self, _: &Event<'_>, _: &Context<'_>) -> Named {
        Named::default()
    }

    fn update(&self, state: &mut Named, event: &Event<'_>, _: &Context<'_>) -> Change {
        match event.body {
            Body::Custom { name, value, .. } => {
                *state = Named { name: name.into(), document: Document::new(value) };
                Change::ANY
            }
            // Patches are all edits.
            _ => Change::NONE,
        }
    }

    fn view(&self, state: &Named, _: &mut Lens) -> Option<View<CustomData>> {
        let data = CustomData {
            name: state.name.clone(),
            value: state.document.value(),
            rejected_patches: state.document.rejected(),
        };
        Some(View::new(data).label(&state.name))
    }
}

impl Incremental for Custom {
    const IGNORES_LENS: bool = true;
    const NOT_SETTLED: &[&str] = &["/document/bytes", "/document/depth"];

    fn edit(&self, state: &mut Named, event: &Event<'_>, editor: &mut Editor<'_>) -> bool {
        match event.body {
            Body::Custom { name, value, .. } => {
                name == state.name && state.document.replace(value, editor)
            }
            Body::CustomPatch { name, patch, .. } => {
                if state.document.patch(patch, event, editor)
                    && let Some(name) = name.filter(|name| *name != state.name)
                {
                    state.name = name.into();
                    let label = View::new(()).label(name).label;
                    editor
                        .all(|| vec![Edit::set("/data/name", &name), Edit::set("/label", &label)]);
                }
                true
            }
            _ => false,
        }
    }

    fn part<'s>(&self, state: &'s Named, path: &str) -> Option<&'s Value> {
        state.document.part(path)
    }

    fn heap_bytes(&self, state: &Named) -> Option<usize> {
        Some(size_of::<Named>() + state.name.len() + state.document.bytes())
    }

    fn rebuild(&self, state: &mut Named) {
        state.document.measure();
    }
}
