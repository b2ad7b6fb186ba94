//! The agent's to-do list: one node a turn, updated in place.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    assembler::{Change, Context, Definition, Edit, Editor, Incremental, Lens, Match, View},
    event::{Body, Event, PlanEdit, PlanItem},
};

pub(super) struct Plan;

/// The agent's plan for a turn.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct PlanData {
    items: Vec<PlanItem>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct TurnPlan {
    items: Vec<PlanItem>,
    /// Which version of its vocabulary's list the items are, where that counts them.
    version: Option<u64>,
    text_bytes: usize,
    turn_over: bool,
}

impl Definition for Plan {
    type State = TurnPlan;
    type Data = PlanData;

    fn kind(&self) -> &str {
        "plan"
    }

    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>> {
        match event.body {
            Body::Plan(_) => Some(Match::Start(event.turn.unwrap_or_default().to_string().into())),
            Body::TurnEnd { .. } | Body::LaneEnd { .. } => Some(Match::Unfinished),
            _ => None,
        }
    }

    fn start(&self, _: &Event<'_>, _: &Context<'_>) -> TurnPlan {
        TurnPlan::default()
    }

    fn update(&self, state: &mut TurnPlan, event: &Event<'_>, _: &Context<'_>) -> Change {
        match event.body {
            Body::Plan(items) => {
                state.version = event.plan_edit.map(|edit| edit.version);
                state.text_bytes = items.iter().map(|item| item.text.len()).sum();
                Change::assign(&mut state.items, items.into())
            }
            _ => {
                state.turn_over = true;
                Change::NONE
            }
        }
    }

    fn is_finished(&self, state: &TurnPlan) -> bool {
        state.turn_over
    }

    fn view(&self, state: &TurnPlan, _: &mut Lens) -> Option<View<PlanData>> {
        Some(View::new(PlanData { items: state.items.clone() }))
    }
}

impl Incremental for Plan {
    const NOT_SETTLED: &[&str] = &["/version", "/text_bytes"];

    fn edit(&self, state: &mut TurnPlan, event: &Event<'_>, editor: &mut Editor<'_>) -> bool {
        let (Body::Plan(items), Some(&PlanEdit { version, index: Some(index) })) =
            (&event.body, event.plan_edit)
        else {
            return false;
        };
        let is_next = state.version.is_some_and(|held| held + 1 == version);
        let Some(item) = items.get(index).filter(|_| is_next) else { return false };
        let old = state.items.get_mut(index).map(|old| std::mem::replace(old, item.clone()));
        state.version = Some(version);
        state.text_bytes += item.text.len();
        match &old {
            Some(old) => state.text_bytes -= old.text.len(),
            None => state.items.push(item.clone()),
        }
        editor.all(|| {
            let mut edits = Vec::new();
            Edit::between(&json!(old), &json!(item), &format!("/data/items/{index}"), &mut edits);
            edits
        });
        true
    }

    fn heap_bytes(&self, state: &TurnPlan) -> Option<usize> {
        Some(state.items.capacity() * size_of::<PlanItem>() + state.text_bytes)
    }

    fn rebuild(&self, state: &mut TurnPlan) {
        state.version = None;
        state.text_bytes = state.items.iter().map(|item| item.text.len()).sum();
    }
}
