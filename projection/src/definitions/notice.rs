//! Something that the reader should know went wrong, in the run or in its log.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::support::owned;
use crate::{
    assembler::{Change, Context, Definition, Lens, Match, View},
    entry::Fault,
    event::{Body, Event, TurnOutcome},
};

pub(crate) struct Notice;

/// A failure of the run, or a flaw in the log.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NoticeData {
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
    /// The writer whose numbers a `gap`, `conflict` or `stray` is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    writer: Option<String>,
    /// How many entries in a row a `bad-event` or `conflict` stands for. The text names the first.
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
    Conflict,
    Stray,
    Diverged,
    Overlap,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Said {
    data: NoticeData,
    /// Whether it tells of entries that the conversation may lack.
    pub is_loss: bool,
}

fn notice(code: NoticeCode, text: &str) -> NoticeData {
    NoticeData { code, text: text.into(), ..NoticeData::default() }
}

/// A notice about a writer's numbers, or the session's. `text` is given the words that say which.
fn about(writer: Option<&str>, code: NoticeCode, text: impl Fn(&str) -> String) -> NoticeData {
    let whose = writer.map(|writer| format!(" of writer {writer}")).unwrap_or_default();
    NoticeData { writer: owned(writer), ..notice(code, &text(&whose)) }
}

fn gap_id<'e>(writer: Option<&str>, from: u64) -> Cow<'e, str> {
    writer.map_or_else(|| format!("gap:{from}"), |writer| format!("gap:{writer}:{from}")).into()
}

impl Definition for Notice {
    type State = Said;
    type Data = NoticeData;

    fn kind(&self) -> &str {
        "notice"
    }

    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>> {
        match event.body {
            Body::TurnEnd { facts, .. } if facts.is_explained => None,
            Body::TurnEnd { outcome: TurnOutcome::Error, error: None, facts, .. }
                if facts.has_error =>
            {
                None
            }
            Body::TurnEnd { outcome, error, .. } | Body::LaneEnd { outcome, error, .. } => {
                let is_refusal = outcome == TurnOutcome::Blocked && error.is_some();
                (is_refusal || matches!(outcome, TurnOutcome::Error | TurnOutcome::MaxTokens))
                    .then(|| Match::Start(format!("end:{}", event.position).into()))
            }
            Body::Advisory { .. } => Some(Match::Start(format!("note:{}", event.position).into())),
            Body::Gap { from, writer, .. } => Some(Match::Start(gap_id(writer, from))),
            Body::Stray { from, writer, .. } => Some(Match::Update(gap_id(writer, from))),
            Body::Conflict { run, .. } => Some(Match::Update(format!("conflict:{run}").into())),
            Body::Overlap => Some(Match::Start(format!("overlap:{}", event.position).into())),
            Body::HistoryTrimmed => Some(Match::Start("trimmed".into())),
            Body::Diverged => Some(Match::Start("diverged".into())),
            Body::BadEvent { run, .. } => Some(Match::Update(format!("bad:{run}").into())),
            _ => None,
        }
    }

    fn start(&self, event: &Event<'_>, _: &Context<'_>) -> Said {
        Said { data: describe(event), is_loss: false }
    }

    fn update(&self, said: &mut Said, event: &Event<'_>, _: &Context<'_>) -> Change {
        said.is_loss = match event.body {
            Body::Stray { .. } => false,
            Body::BadEvent { fault: Fault::MetaTooLarge(_), .. } => said.is_loss,
            _ => event.is_flaw(),
        };
        let state = &mut said.data;
        match event.body {
            Body::BadEvent { .. } | Body::Conflict { .. } => {
                state.count = Some(state.count.unwrap_or(0).saturating_add(1))
            }
            Body::Stray { from, number, writer } => {
                *state = about(writer, NoticeCode::Stray, |whose| {
                    format!("An event{whose} was numbered {number} where {from} was due.")
                });
            }
            _ => return Change::NONE,
        }
        Change::ANY
    }

    fn view(&self, said: &Said, _: &mut Lens) -> Option<View<NoticeData>> {
        Some(View::new(said.data.clone()))
    }
}

fn describe(event: &Event<'_>) -> NoticeData {
    match event.body {
        Body::Gap { from, to, writer } => {
            let gap = about(writer, NoticeCode::Gap, |whose| {
                if from == to {
                    format!("Event {from}{whose} is missing from the log.")
                } else {
                    format!("Events {from} to {to}{whose} are missing from the log.")
                }
            });
            NoticeData { from: Some(from), to: Some(to), ..gap }
        }
        Body::Conflict { origin, number, writer, .. } => {
            about(writer, NoticeCode::Conflict, |whose| {
                format!("Skipped {origin}: another event already has the number {number}{whose}.")
            })
        }
        Body::HistoryTrimmed => {
            notice(NoticeCode::HistoryTrimmed, "Earlier events are no longer in the log.")
        }
        Body::Diverged => notice(
            NoticeCode::Diverged,
            "What follows was written while some of the events above were missing from the log.",
        ),
        Body::Overlap => notice(
            NoticeCode::Overlap,
            "Two responses were written to one run at the same time, so their words may be mixed. \
                 Give each a lane: use a library's `pipe`, or a `run/claim` with `within`.",
        ),
        Body::BadEvent { fault: Fault::AfterCutSettledLog, .. } => notice(
            NoticeCode::BadEvent,
            "The end of the conversation above is missing from the log.",
        ),
        Body::BadEvent { origin, fault, .. } => {
            notice(NoticeCode::BadEvent, &format!("Skipped {origin}: it {fault}."))
        }
        Body::Advisory { text } => notice(NoticeCode::Advisory, text),
        Body::TurnEnd { outcome, error, error_code, .. }
        | Body::LaneEnd { outcome, error, error_code, .. } => match (outcome, error) {
            (TurnOutcome::MaxTokens, _) => {
                notice(NoticeCode::MaxTokens, "The reply reached the model's output limit.")
            }
            (TurnOutcome::Blocked, Some(text)) => notice(NoticeCode::Refusal, text),
            _ => NoticeData {
                error_code: owned(error_code),
                ..notice(NoticeCode::Error, error.unwrap_or("The run failed."))
            },
        },
        _ => NoticeData::default(),
    }
}
