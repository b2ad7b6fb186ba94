//! The footer of a turn, built from what other definitions published on it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{assistant::ReplyFacts, usage::Analytics};
use crate::{
    Change, Context, Definition, Lens, Match, View,
    event::{Body, Event, Timing, TurnOutcome, Usage},
};

pub(super) struct Turn;

/// How a turn ended, and what it cost.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct TurnData {
    reason: TurnOutcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<Usage>,
    /// Milliseconds from the first step's start to its first token.
    #[serde(skip_serializing_if = "Option::is_none")]
    ttft_ms: Option<u64>,
    /// Output tokens over the time spent writing them.
    #[serde(skip_serializing_if = "Option::is_none")]
    tokens_per_second: Option<f64>,
}

impl Definition for Turn {
    type State = TurnData;
    type Data = TurnData;

    fn kind(&self) -> &str {
        "turn"
    }

    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>> {
        matches!(event.body, Body::TurnEnd { .. })
            .then(|| Match::Start(event.turn.unwrap_or_default().to_string().into()))
    }

    fn start(&self, event: &Event<'_>, context: &Context<'_>) -> TurnData {
        let parse = |data| serde_json::from_value::<ReplyFacts>(data).ok();
        let replies: Vec<_> =
            context.turn_data("assistant").into_iter().filter_map(parse).collect();
        TurnData {
            reason: match event.body {
                Body::TurnEnd { outcome, .. } => outcome,
                _ => TurnOutcome::Completed,
            },
            usage: context.previous_state::<Analytics>().and_then(|totals| totals.of_turn()),
            ttft_ms: replies
                .iter()
                .find_map(|reply| elapsed(reply.timing.requested, reply.timing.first_token)),
            tokens_per_second: tokens_per_second(&replies),
        }
    }

    fn update(&self, _: &mut TurnData, _: &Event<'_>, _: &Context<'_>) -> Change {
        Change::NONE
    }

    fn view(&self, state: &TurnData, _: &mut Lens) -> Option<View<TurnData>> {
        Some(View::new(state.clone()))
    }
}

fn elapsed(from: Option<i64>, to: Option<i64>) -> Option<u64> {
    to?.checked_sub(from?)?.try_into().ok()
}

fn tokens_per_second(replies: &[ReplyFacts]) -> Option<f64> {
    let measured = replies.iter().filter_map(|reply| {
        let Timing { first_token, completed, .. } = reply.timing;
        Some((reply.output_tokens? as f64, elapsed(first_token, completed)? as f64))
    });
    let (tokens, millis) =
        measured.fold((0.0, 0.0), |sum, reply| (sum.0 + reply.0, sum.1 + reply.1));
    (millis > 0.0).then(|| (tokens * 10_000.0 / millis).round() / 10.0)
}
