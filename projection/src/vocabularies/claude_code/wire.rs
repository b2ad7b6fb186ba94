//! Lines as the CLI and the Agent SDK write them, and as transcripts hold them.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use crate::vocabularies::{
    anthropic::{Event, Message},
    json::{Str, decode_if, has_only},
    scanner::Scanner,
};

/// The lines that belong to a session and show nothing.
const BOOKKEEPING: [&str; 22] = [
    "agent-name",
    "api-request",
    "api-request-blob",
    "api-request-route",
    "api-request-shape",
    "atis-latch",
    "auth_status",
    "call-started",
    "conversation_reset",
    "cost-state",
    "last-prompt",
    "mode",
    "permission-mode",
    "pr-link",
    "progress",
    "prompt_suggestion",
    "queue-operation",
    "rate_limit_event",
    "tag",
    "tool_progress",
    "tool_use_summary",
    "tools-used",
];

pub(in crate::vocabularies) enum Wire<'a> {
    Stream(Streamed<'a>),
    Assistant(Box<Line<'a, Message<'a>>>),
    User(Box<Line<'a, UserMessage<'a>>>),
    /// Any other line, with its fields unless it is bookkeeping.
    Other(Box<Line<'a, Option<IgnoredAny>>>, Value),
    Nothing,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(in crate::vocabularies) struct Streamed<'a> {
    pub(super) event: Event<'a>,
    pub(super) parent_tool_use_id: Option<Str<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a, M: Deserialize<'de>"))]
pub(in crate::vocabularies) struct Line<'a, M> {
    pub(super) message: M,
    pub(super) uuid: Option<Str<'a>>,
    #[serde(rename = "parent_tool_use_id")]
    pub(super) parent_tool_use_id: Option<Str<'a>>,
    #[serde(rename = "session_id")]
    live_session: Option<IgnoredAny>,

    pub(super) session_id: Option<Str<'a>>,
    pub(super) parent_uuid: Option<Str<'a>>,
    pub(super) is_sidechain: Option<bool>,
    pub(super) agent_id: Option<Str<'a>>,

    pub(super) is_meta: Option<bool>,
    pub(super) is_synthetic: Option<bool>,
    pub(super) is_compact_summary: Option<bool>,
    pub(super) is_replay: Option<bool>,
    pub(super) origin: Option<Value>,
    #[serde(alias = "tool_use_result")]
    pub(super) tool_use_result: Option<Value>,
    #[serde(rename = "local_command_run")]
    pub(super) local_command_run: Option<Value>,

    #[serde(alias = "supersedesUuids")]
    pub(super) supersedes: Option<Value>,
    pub(super) error: Option<Value>,
    pub(super) is_api_error_message: Option<bool>,
    #[serde(alias = "isAbortedMidStream")]
    pub(super) aborted: Option<bool>,
}

impl<M> Line<'_, M> {
    pub(super) fn is_from_transcript(&self) -> bool {
        self.is_sidechain.is_some() || self.session_id.is_some()
    }

    fn names_session(&self) -> bool {
        self.live_session.is_some() || self.session_id.is_some()
    }
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(in crate::vocabularies) struct UserMessage<'a> {
    role: Option<Str<'a>>,
    pub(super) content: Value,
}

/// Most of these types are words that an application might use, so each needs a field to confirm it.
pub(super) fn decode<'a>(name: &str, json: &'a str) -> serde_json::Result<Option<Wire<'a>>> {
    let has_role = |line: &Value| line["message"]["role"].is_string();
    Ok(match name {
        "stream_event" => match Scanner::whole(json, scan) {
            Some(streamed) => Some(streamed),
            None => decode_if(json, |line| line["event"]["type"].is_string())?,
        }
        .map(Wire::Stream),
        "assistant" => decode_if::<Box<Line<'_, Message<'_>>>>(json, has_role)?
            .filter(|line| line.message.role.is_some() || line.names_session())
            .map(Wire::Assistant),
        "user" => decode_if::<Box<Line<'_, UserMessage<'_>>>>(json, has_role)?
            .filter(|line| line.message.role.is_some() || line.names_session())
            .map(Wire::User),
        "system" => with_fields(json, &["subtype"])?,
        "result" => with_fields(json, &["subtype", "is_error"])?,
        "control_request" => with_fields(json, &["request_id", "request"])?,
        "control_response" => with_fields(json, &["response"])?,
        "control_cancel_request" => with_fields(json, &["request_id"])?,
        "attachment" => with_fields(json, &["attachment", "sessionId"])?,
        "custom-title" | "ai-title" => with_fields(json, &["sessionId"])?,
        "summary" => with_fields(json, &["leafUuid"])?,
        "file-history-snapshot" => with_fields(json, &["snapshot"])?,
        "keep_alive" => has_only(json, &[]).then_some(Wire::Nothing),
        _ if BOOKKEEPING.contains(&name) => decode_if::<Box<Line<'_, _>>>(json, |_| false)?
            .filter(|line| line.names_session())
            .map(|line| Wire::Other(line, Value::Null)),
        _ => None,
    })
}

fn with_fields<'a>(json: &'a str, needed: &[&str]) -> serde_json::Result<Option<Wire<'a>>> {
    let is_ours = |line: &Value| needed.iter().all(|field| !line[field].is_null());
    let Some(fields) = decode_if(json, is_ours)?.filter(is_ours) else { return Ok(None) };
    Ok(Some(Wire::Other(serde_json::from_str(json)?, fields)))
}

fn scan<'a>(next: &mut Scanner<'a>) -> Option<Streamed<'a>> {
    let (mut event, mut parent) = (None, None);
    next.object(|next| {
        next.read(r#""event""#, &mut event, Event::scan)
            .or_else(|| next.read_nullable(r#""parent_tool_use_id""#, &mut parent, Scanner::id))
            .or_else(|| next.pass_over(&["event", "parent_tool_use_id"]))
    })?;
    Some(Streamed { event: event?, parent_tool_use_id: parent.flatten() })
}
