//! A failed request to the model that is being made again.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    assembler::{Change, Context, Definition, Lens, Match, View},
    event::{Body, Event},
};

pub(super) struct Retry;

/// The latest attempt to repeat a request.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct RetryData {
    /// Counts from 1.
    attempt: u64,
    status: RetryStatus,
    /// Why the request before it failed.
    message: String,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum RetryStatus {
    #[default]
    Scheduled,
    Started,
    Cancelled,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Attempts {
    data: RetryData,
    step_over: bool,
}

impl Definition for Retry {
    type State = Attempts;
    type Data = RetryData;

    fn kind(&self) -> &str {
        "retry"
    }

    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>> {
        match event.body {
            Body::RetryScheduled { id, .. } => Some(Match::Start(id.into())),
            Body::RetryStarted { id, .. } => Some(Match::Update(id.into())),
            Body::StepEnd | Body::TurnEnd { .. } | Body::LaneEnd { .. } => Some(Match::Unfinished),
            _ => None,
        }
    }

    fn start(&self, _: &Event<'_>, _: &Context<'_>) -> Attempts {
        Attempts::default()
    }

    fn update(&self, state: &mut Attempts, event: &Event<'_>, _: &Context<'_>) -> Change {
        let data = &mut state.data;
        match event.body {
            Body::RetryScheduled { attempt, message, .. } => {
                *data =
                    RetryData { attempt, status: RetryStatus::Scheduled, message: message.into() }
            }
            Body::RetryStarted { attempt, .. } => {
                (data.attempt, data.status) = (attempt, RetryStatus::Started)
            }
            _ => {
                state.step_over = true;
                if data.status != RetryStatus::Scheduled {
                    return Change::NONE;
                }
                data.status = RetryStatus::Cancelled;
            }
        }
        Change::ANY
    }

    fn is_finished(&self, state: &Attempts) -> bool {
        state.step_over
    }

    fn view(&self, state: &Attempts, _: &mut Lens) -> Option<View<RetryData>> {
        Some(View::new(state.data.clone()))
    }
}
