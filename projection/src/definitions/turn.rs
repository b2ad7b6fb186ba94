//! The footer of a turn.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    assembler::{Change, Context, Definition, Lens, Match, View},
    event::{Body, Event, Item, Speed, TurnOutcome, Usage},
};

pub(crate) struct Turn;

/// How a turn ended, and what it cost.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TurnData {
    reason: TurnOutcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<Usage>,
    /// Milliseconds from the first step's start to its first token.
    #[serde(skip_serializing_if = "Option::is_none")]
    ttft_ms: Option<u64>,
    /// Output tokens over the time spent writing them.
    #[serde(skip_serializing_if = "Option::is_none")]
    tokens_per_second: Option<f64>,
    /// The AI SDK's message metadata.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Value>,
    /// The model that wrote it, or the last of several.
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<String>,
}

impl Definition for Turn {
    type State = TurnData;
    type Data = TurnData;

    fn kind(&self) -> &str {
        "turn"
    }

    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>> {
        let id = || event.turn.unwrap_or_default().to_string().into();
        match event.body {
            Body::TurnEnd { .. } => Some(Match::Start(id())),
            Body::TurnUpdated(_) => Some(Match::Known(id())),
            Body::Retract { item: Item::Turn, id, .. } => Some(Match::Remove(id.into())),
            _ => None,
        }
    }

    fn start(&self, event: &Event<'_>, _: &Context<'_>) -> TurnData {
        let (reason, Speed { first_token_ms, tokens, millis }) = match event.body {
            Body::TurnEnd { outcome, facts, .. } => (outcome, facts.speed),
            _ => (TurnOutcome::Unknown, Speed::default()),
        };
        TurnData {
            reason,
            usage: None,
            ttft_ms: first_token_ms,
            tokens_per_second: (millis > 0)
                .then(|| (tokens as f64 * 10_000.0 / millis as f64).round() / 10.0),
            metadata: None,
            model: None,
        }
    }

    fn update(&self, state: &mut TurnData, event: &Event<'_>, _: &Context<'_>) -> Change {
        match event.body {
            Body::TurnEnd { facts, .. } | Body::TurnUpdated(facts) => {
                state.usage = facts.usage;
                state.metadata.clone_from(&facts.metadata);
                state.model.clone_from(&facts.model);
                Change::ANY
            }
            _ => Change::NONE,
        }
    }

    fn view(&self, state: &TurnData, _: &mut Lens) -> Option<View<TurnData>> {
        Some(View::new(state.clone()))
    }
}
