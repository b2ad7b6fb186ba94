//! The agent's to-do list: one node a turn, updated in place.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    assembler::{Change, Context, Definition, Lens, Match, View},
    event::{Body, Event, PlanItem},
};

pub(super) struct Plan;

/// The agent's plan for a turn.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct PlanData {
    items: Vec<PlanItem>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct TurnPlan {
    items: Vec<PlanItem>,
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
            Body::TurnEnd { .. } => Some(Match::Unfinished),
            _ => None,
        }
    }

    fn start(&self, _: &Event<'_>, _: &Context<'_>) -> TurnPlan {
        TurnPlan::default()
    }

    fn update(&self, state: &mut TurnPlan, event: &Event<'_>, _: &Context<'_>) -> Change {
        match event.body {
            Body::Plan(items) => Change::assign(&mut state.items, items.into()),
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
