//! An event as it is logged, in camelCase or in snake_case.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{
    event::TurnOutcome,
    ledger::Ending,
    vocabularies::{
        gemini::{Content, Counts, Part, ending_for, given},
        json::{Str, decode_if, field, mentions},
        loose,
        scanner::Scanner,
    },
};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::vocabularies) struct Event<'a> {
    #[serde(borrow)]
    pub(super) author: Str<'a>,
    #[serde(borrow, alias = "invocation_id")]
    pub(super) invocation_id: Str<'a>,
    #[serde(borrow)]
    pub(super) id: Option<Str<'a>>,
    #[serde(borrow)]
    pub(super) branch: Option<Str<'a>>,
    /// In seconds.
    #[serde(default, deserialize_with = "loose::value")]
    pub(super) timestamp: Option<f64>,
    #[serde(borrow)]
    pub(super) content: Option<Content<'a>>,
    partial: Option<bool>,
    #[serde(borrow)]
    pub(super) actions: Option<Actions<'a>>,
    #[serde(borrow, alias = "model_version")]
    pub(super) model_version: Option<Str<'a>>,
    #[serde(alias = "usage_metadata")]
    pub(super) usage_metadata: Option<Counts>,
    #[serde(alias = "grounding_metadata")]
    pub(super) grounding_metadata: Option<Box<Value>>,
    #[serde(alias = "citation_metadata")]
    pub(super) citation_metadata: Option<Box<Value>>,
    #[serde(borrow, alias = "finish_reason")]
    finish_reason: Option<Str<'a>>,
    #[serde(borrow, alias = "error_code")]
    error_code: Option<Str<'a>>,
    #[serde(borrow, alias = "error_message")]
    error_message: Option<Str<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Actions<'a> {
    #[serde(alias = "state_delta")]
    pub state_delta: Option<Map<String, Value>>,
    /// These two are by the id of the call that must wait.
    #[serde(alias = "requested_tool_confirmations")]
    requested_tool_confirmations: Option<Map<String, Value>>,
    #[serde(alias = "requested_auth_configs")]
    requested_auth_configs: Option<Map<String, Value>>,
    #[serde(borrow)]
    pub compaction: Option<Box<Compaction<'a>>>,
    #[serde(borrow, alias = "rewind_before_invocation_id")]
    pub rewind_before_invocation_id: Option<Str<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Compaction<'a> {
    #[serde(alias = "start_timestamp")]
    pub start_timestamp: Option<f64>,
    #[serde(alias = "end_timestamp")]
    pub end_timestamp: Option<f64>,
    #[serde(borrow, alias = "compacted_content")]
    pub compacted_content: Option<Content<'a>>,
}

pub(super) fn decode(json: &str) -> serde_json::Result<Option<Event<'_>>> {
    if let Some(event) = Scanner::whole(json, scan) {
        return Ok(Some(event));
    } else if !mentions!(json, r#""author""#) || !json.trim_ascii_start().starts_with('{') {
        return Ok(None);
    }
    decode_if(json, |event| {
        event["author"].is_string()
            && field(event, "invocationId").is_some()
            && (event["actions"].is_object() || event["content"].is_object())
    })
}

/// Reads a partial event that has one piece of text, in camelCase.
fn scan<'a>(next: &mut Scanner<'a>) -> Option<Event<'a>> {
    const NO_ACTIONS: &str = r#"{"stateDelta":{},"artifactDelta":{},"requestedAuthConfigs":{},"requestedToolConfirmations":{}}"#;
    let (mut event, mut author, mut invocation_id, mut actions) =
        (Event::default(), None, None, None);
    next.object(|next| {
        next.read(r#""modelVersion""#, &mut event.model_version, Scanner::id)
            .or_else(|| next.read(r#""content""#, &mut event.content, Content::scan))
            .or_else(|| {
                next.read(r#""partial""#, &mut event.partial, |it| {
                    it.literal("true").then_some(true)
                })
            })
            .or_else(|| next.read(r#""usageMetadata""#, &mut event.usage_metadata, Counts::scan))
            .or_else(|| next.read(r#""id""#, &mut event.id, Scanner::id))
            .or_else(|| next.read(r#""invocationId""#, &mut invocation_id, Scanner::id))
            .or_else(|| next.read(r#""author""#, &mut author, Scanner::id))
            .or_else(|| {
                next.read(r#""actions""#, &mut actions, |it| it.literal(NO_ACTIONS).then_some(()))
            })
            .or_else(|| {
                next.read(r#""nodeInfo""#, &mut None, |it| it.object(|it| it.pass_over(&[])))
            })
            .or_else(|| next.read(r#""branch""#, &mut event.branch, Scanner::id))
            .or_else(|| next.read(r#""timestamp""#, &mut event.timestamp, Scanner::decimal))
    })?;
    (event.author, event.invocation_id) = (author?, invocation_id?);
    Some(event)
}

impl<'a> Event<'a> {
    pub(super) fn is_partial(&self) -> bool {
        self.partial == Some(true)
    }

    pub(super) fn is_persons(&self) -> bool {
        &*self.author == "user"
    }

    pub(super) fn parts(&self) -> &[Part<'a>] {
        self.content.as_ref().map_or(&[], Content::parts)
    }

    /// Whether its content goes to the model, and does not come from it.
    pub(super) fn is_input(&self) -> bool {
        let parts = self.parts();
        // ADK gives its questions the role of the results that led to them.
        let is_users = || self.content.as_ref().and_then(Content::role) == Some("user");
        parts.iter().any(Part::is_result)
            || (!parts.iter().any(Part::is_call) && (self.is_persons() || is_users()))
    }

    /// Whether its result for this call only fills the gap until a person has answered.
    pub(super) fn is_stand_in(&self, call_id: &str) -> bool {
        let requests = self.actions.iter();
        let requests =
            requests.flat_map(|it| [&it.requested_tool_confirmations, &it.requested_auth_configs]);
        requests.flatten().any(|requests| requests.contains_key(call_id))
    }

    pub(super) fn has_finished(&self) -> bool {
        self.finish_reason.is_some()
    }

    /// How it ends the turn if nothing follows, unless all went well.
    pub(super) fn shortfall(&self) -> Option<Ending> {
        let (code, message) = (given(&self.error_code), given(&self.error_message));
        let ending = match code.or(given(&self.finish_reason)) {
            Some("INVOCATION_ABORTED") => Some(Ending::new(TurnOutcome::Aborted)),
            // With no finish reason, it is the reason for blocking the prompt.
            Some("OTHER") if !self.has_finished() => Some(Ending::new(TurnOutcome::Blocked)),
            reason => reason.and_then(|reason| ending_for(reason, message)),
        };
        let ending = ending.or_else(|| code.or(message).map(|_| Ending::failure(message, code)));
        ending.filter(|ending| ending.outcome != TurnOutcome::Completed)
    }
}
