//! Something that the reader should know went wrong, in the run or in its log.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::support::owned;
use crate::{
    assembler::{Change, Context, Definition, Lens, Match, View},
    event::{Body, Event, TurnOutcome},
};

pub(super) struct Notice;

/// A failure of the run, or a flaw in the log.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct NoticeData {
    code: NoticeCode,
    text: String,
    /// The producer's own code for an `error`.
    #[serde(skip_serializing_if = "Option::is_none")]
    error_code: Option<String>,
    /// The first missing number of a `gap`.
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<u64>,
    /// The last missing number of a `gap`.
    #[serde(skip_serializing_if = "Option::is_none")]
    to: Option<u64>,
    /// How many entries in a row a `bad-event` stands for. The text names the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<u64>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum NoticeCode {
    #[default]
    Error,
    MaxTokens,
    Gap,
    HistoryTrimmed,
    BadEvent,
    Refusal,
    Advisory,
}

impl Definition for Notice {
    type State = NoticeData;
    type Data = NoticeData;

    fn kind(&self) -> &str {
        "notice"
    }

    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>> {
        match event.body {
            Body::TurnEnd { outcome: TurnOutcome::Error, error: None, facts, .. }
                if facts.has_error =>
            {
                None
            }
            Body::TurnEnd { outcome: TurnOutcome::Error | TurnOutcome::MaxTokens, .. }
            | Body::TurnEnd { outcome: TurnOutcome::Blocked, error: Some(_), .. } => {
                Some(Match::Start(format!("end:{}", event.position).into()))
            }
            Body::Advisory { .. } => Some(Match::Start(format!("note:{}", event.position).into())),
            Body::Gap { from, .. } => Some(Match::Start(format!("gap:{from}").into())),
            Body::HistoryTrimmed => Some(Match::Start("trimmed".into())),
            Body::BadEvent { run, .. } => Some(Match::Update(format!("bad:{run}").into())),
            _ => None,
        }
    }

    fn start(&self, event: &Event<'_>, _: &Context<'_>) -> NoticeData {
        let notice =
            |code, text: &str| NoticeData { code, text: text.into(), ..NoticeData::default() };
        match event.body {
            Body::Gap { from, to } => {
                let text = if from == to {
                    format!("Event {from} is missing from the log.")
                } else {
                    format!("Events {from} to {to} are missing from the log.")
                };
                NoticeData { from: Some(from), to: Some(to), ..notice(NoticeCode::Gap, &text) }
            }
            Body::HistoryTrimmed => {
                notice(NoticeCode::HistoryTrimmed, "Earlier events are no longer in the log.")
            }
            Body::BadEvent { origin, fault, .. } => {
                notice(NoticeCode::BadEvent, &format!("Skipped {origin}: it {fault}."))
            }
            Body::TurnEnd { outcome: TurnOutcome::MaxTokens, .. } => {
                notice(NoticeCode::MaxTokens, "The reply reached the model's output limit.")
            }
            Body::TurnEnd { outcome: TurnOutcome::Blocked, error: Some(text), .. } => {
                notice(NoticeCode::Refusal, text)
            }
            Body::Advisory { text } => notice(NoticeCode::Advisory, text),
            Body::TurnEnd { error, error_code, .. } => NoticeData {
                error_code: owned(error_code),
                ..notice(NoticeCode::Error, error.unwrap_or("The run failed."))
            },
            _ => NoticeData::default(),
        }
    }

    fn update(&self, state: &mut NoticeData, event: &Event<'_>, _: &Context<'_>) -> Change {
        let Body::BadEvent { .. } = event.body else { return Change::NONE };
        *state.count.get_or_insert(0) += 1;
        Change::ANY
    }

    fn view(&self, state: &NoticeData, _: &mut Lens) -> Option<View<NoticeData>> {
        Some(View::new(state.clone()))
    }
}
