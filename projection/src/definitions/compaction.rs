//! The point at which earlier history was replaced by a summary.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    assembler::{Change, Context, Definition, Lens, Match, View},
    event::{Body, Event},
};

pub(super) struct Compaction;

/// What the model now sees in place of earlier messages. Their nodes stay.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct CompactionData {
    summary: String,
}

impl Definition for Compaction {
    type State = CompactionData;
    type Data = CompactionData;

    fn kind(&self) -> &str {
        "compaction"
    }

    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>> {
        let Body::Compaction { id, .. } = event.body else { return None };
        Some(Match::Start(id.into()))
    }

    fn start(&self, _: &Event<'_>, _: &Context<'_>) -> CompactionData {
        CompactionData::default()
    }

    fn update(&self, state: &mut CompactionData, event: &Event<'_>, _: &Context<'_>) -> Change {
        let Body::Compaction { summary, .. } = event.body else { return Change::NONE };
        Change::assign(&mut state.summary, summary.into())
    }

    fn view(&self, state: &CompactionData, _: &mut Lens) -> Option<View<CompactionData>> {
        Some(View::new(state.clone()))
    }
}
