//! Counts for the whole session.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    support::singleton,
    tools::{Tools, concerns_cards},
};
use crate::{
    assembler::{Change, Context, Definition, Lens, Match, Publication, View},
    event::{Body, Event, Usage},
    selection::Target,
};

pub(super) struct Analytics;

/// What the session has used so far.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct UsageData {
    turns: u64,
    steps: u64,
    tool_calls: u64,
    retries: u64,
    tokens: Usage,
    /// The input of the latest request, cached tokens included.
    #[serde(skip_serializing_if = "Option::is_none")]
    context_tokens: Option<u64>,
    /// The most input that the model takes.
    #[serde(skip_serializing_if = "Option::is_none")]
    context_window: Option<u64>,
}

impl Definition for Analytics {
    type State = UsageData;
    type Data = UsageData;

    fn kind(&self) -> &str {
        "usage"
    }

    fn target(&self) -> Target {
        Target::Analytics
    }

    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>> {
        singleton(
            concerns_cards(event)
                || matches!(
                    event.body,
                    Body::TurnStart
                        | Body::StepStart
                        | Body::RetryScheduled { .. }
                        | Body::Usage { .. }
                        | Body::Model { .. }
                        | Body::ContextSize { .. }
                ),
        )
    }

    fn start(&self, _: &Event<'_>, _: &Context<'_>) -> UsageData {
        UsageData::default()
    }

    fn update(&self, state: &mut UsageData, event: &Event<'_>, context: &Context<'_>) -> Change {
        match event.body {
            Body::TurnStart => state.turns = state.turns.saturating_add(1),
            Body::StepStart => state.steps = state.steps.saturating_add(1),
            Body::RetryScheduled { .. } => state.retries = state.retries.saturating_add(1),
            Body::Model { context_window, .. } => {
                state.context_window = context_window.or(state.context_window)
            }
            Body::ContextSize { tokens, window } => {
                state.context_tokens = tokens.or(state.context_tokens);
                state.context_window = window.or(state.context_window);
            }
            Body::Usage { usage, whole_turn, session, .. } => {
                state.tokens = session;
                // A sum over several requests says nothing of how full the context is.
                if !whole_turn {
                    let cached = usage.cache_read_tokens.saturating_add(usage.cache_write_tokens);
                    state.context_tokens = Some(usage.input_tokens.saturating_add(cached));
                }
            }
            _ => {
                let calls = context.previous_state::<Tools>().map_or(0, |tally| tally.total());
                return Change::assign(&mut state.tool_calls, calls);
            }
        }
        Change::ANY
    }

    fn publication(&self, event: &Event<'_>) -> Publication {
        if matches!(event.body, Body::TurnStart | Body::TurnEnd { .. }) {
            Publication::Immediate
        } else {
            Publication::Frame
        }
    }

    fn view(&self, state: &UsageData, _: &mut Lens) -> Option<View<UsageData>> {
        Some(View::new(state.clone()))
    }
}
