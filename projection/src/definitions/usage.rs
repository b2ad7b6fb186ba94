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

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Totals {
    /// Its `tokens` leave out the latest turn, whose reports may yet be replaced.
    data: UsageData,
    /// The requests of that turn, but for the latest.
    turn: Option<Usage>,
    latest: Option<(u64, Usage)>,
}

impl Totals {
    /// The tokens of the current turn, if any were reported.
    pub fn of_turn(&self) -> Option<Usage> {
        self.turn.into_iter().chain(self.latest.map(|(_, usage)| usage)).reduce(|mut sum, usage| {
            sum += usage;
            sum
        })
    }
}

impl Definition for Analytics {
    type State = Totals;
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

    fn start(&self, _: &Event<'_>, _: &Context<'_>) -> Totals {
        Totals::default()
    }

    fn update(&self, state: &mut Totals, event: &Event<'_>, context: &Context<'_>) -> Change {
        match event.body {
            Body::TurnStart => {
                let last_turn = state.of_turn().unwrap_or_default();
                state.data.tokens += last_turn;
                (state.turn, state.latest) = (None, None);
                state.data.turns += 1;
            }
            Body::StepStart => state.data.steps += 1,
            Body::RetryScheduled { .. } => state.data.retries += 1,
            Body::Model { context_window, .. } => {
                state.data.context_window = context_window.or(state.data.context_window)
            }
            Body::ContextSize { tokens, window } => {
                state.data.context_tokens = tokens.or(state.data.context_tokens);
                state.data.context_window = window.or(state.data.context_window);
            }
            Body::Usage { request, usage, whole_turn } => {
                if whole_turn {
                    state.turn = None;
                } else if state.latest.is_some_and(|(latest, _)| latest != request) {
                    state.turn = state.of_turn();
                }
                state.latest = Some((request, usage));
                // A sum over several requests says nothing of how full the context is.
                if !whole_turn {
                    let cached = usage.cache_read_tokens.saturating_add(usage.cache_write_tokens);
                    state.data.context_tokens = Some(usage.input_tokens.saturating_add(cached));
                }
            }
            _ => {
                let calls = context.previous_state::<Tools>().map_or(0, |tally| tally.total());
                return Change::assign(&mut state.data.tool_calls, calls);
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

    fn view(&self, state: &Totals, _: &mut Lens) -> Option<View<UsageData>> {
        let mut data = state.data.clone();
        data.tokens += state.of_turn().unwrap_or_default();
        Some(View::new(data))
    }
}
