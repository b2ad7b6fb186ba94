//! The point at which earlier history was replaced by a summary.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    assembler::{Change, Context, Definition, Lens, Match, View},
    event::{Body, Event},
    selection::Part,
};

pub(super) struct Compaction;

/// What the model now sees in place of earlier messages. Their nodes stay.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct CompactionData {
    /// Empty where the producer gives none that can be read.
    summary: String,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Summary {
    text: String,
    injected: bool,
}

impl Definition for Compaction {
    type State = Summary;
    type Data = CompactionData;

    fn kind(&self) -> &str {
        "compaction"
    }

    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>> {
        let Body::Compaction { id, amends, .. } = event.body else { return None };
        Some(if amends { Match::Update(id.into()) } else { Match::Start(id.into()) })
    }

    fn start(&self, _: &Event<'_>, _: &Context<'_>) -> Summary {
        Summary::default()
    }

    fn update(&self, state: &mut Summary, event: &Event<'_>, _: &Context<'_>) -> Change {
        let Body::Compaction { summary, injected, .. } = event.body else { return Change::NONE };
        Change::assign(state, Summary { text: summary.into(), injected })
    }

    fn view(&self, state: &Summary, lens: &mut Lens) -> Option<View<CompactionData>> {
        let is_hidden = state.injected && lens.hides(Part::Context);
        let summary = if is_hidden { String::new() } else { state.text.clone() };
        Some(View::new(CompactionData { summary }))
    }
}
