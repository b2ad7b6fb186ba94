//! JSON-RPC messages, told apart by their method or the shape of their result.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, value::RawValue};

use crate::{
    event::Delta,
    vocabularies::{
        json::{Payload, Str, as_text, decode_if, mentions},
        scanner::Scanner,
    },
};

pub(in crate::vocabularies) enum Wire<'a> {
    Update {
        session: Option<Str<'a>>,
        update: Update<'a>,
    },
    Permission {
        id: String,
        request: Box<Permission<'a>>,
    },
    /// Any other request, or with no `id`, a notification.
    Request {
        id: Option<String>,
        method: Str<'a>,
        params: Value,
    },
    Result {
        id: String,
        result: Value,
    },
    Error {
        id: String,
        error: Value,
    },
}

pub(in crate::vocabularies) enum Update<'a> {
    /// Text from the agent.
    Token {
        reasoning: bool,
        message_id: Option<Str<'a>>,
        delta: Delta<'a>,
    },
    Call {
        starts: bool,
        call: Box<Call<'a>>,
    },
    Other(Value),
}

/// A call, or the fields of one that change.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(in crate::vocabularies) struct Call<'a> {
    pub(super) tool_call_id: Str<'a>,
    pub(super) name: Option<Str<'a>>,
    pub(super) title: Option<Str<'a>>,
    pub(super) kind: Option<Str<'a>>,
    pub(super) status: Option<Str<'a>>,
    pub(super) raw_input: Option<Payload>,
    pub(super) raw_output: Option<Payload>,
    #[serde(default)]
    pub(super) content: Value,
    #[serde(default, rename = "_meta")]
    pub(super) meta: Value,
}

pub(in crate::vocabularies) struct Permission<'a> {
    pub(super) call: Option<Call<'a>>,
    pub(super) params: Value,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Message<'a> {
    #[serde(rename = "jsonrpc")]
    _version: IgnoredAny,
    id: Option<Value>,
    method: Option<Str<'a>>,
    params: Option<&'a RawValue>,
    #[serde(default)]
    result: Value,
    error: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Notification<'a> {
    session_id: Option<Str<'a>>,
    update: &'a RawValue,
}

/// Version 1 has the call beside the options, and version 2 in a `subject`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct About<'a> {
    tool_call: Option<Call<'a>>,
    subject: Option<Box<About<'a>>>,
}

pub(super) fn decode<'a>(name: &str, json: &'a str) -> serde_json::Result<Option<Wire<'a>>> {
    if !name.is_empty() {
        return Ok(None);
    } else if let Some(token) = Scanner::whole(json, scan) {
        return Ok(Some(token));
    } else if !mentions!(json, r#""jsonrpc""#) {
        return Ok(None);
    }
    let message = decode_if::<Message<'_>>(json, |line| line["jsonrpc"].is_string())?;
    let Some(Message { id, method, params, result, error, .. }) = message else { return Ok(None) };
    let (id, params) = (id.map(|id| as_text(&id).into()), params.map_or("null", RawValue::get));
    Ok(Some(match (method, error) {
        (Some(method), _) if &*method == "session/update" => {
            let Notification { session_id, update } = serde_json::from_str(params)?;
            Wire::Update { session: session_id, update: decode_update(update.get())? }
        }
        (Some(method), _) if &*method == "session/request_permission" => {
            let About { tool_call, subject } = serde_json::from_str(params)?;
            let call = tool_call.or_else(|| subject?.tool_call);
            let request = Box::new(Permission { call, params: serde_json::from_str(params)? });
            Wire::Permission { id: id.unwrap_or_default(), request }
        }
        (Some(method), _) => Wire::Request { id, method, params: serde_json::from_str(params)? },
        (None, Some(error)) => Wire::Error { id: id.unwrap_or_default(), error },
        (None, None) => Wire::Result { id: id.unwrap_or_default(), result },
    }))
}

fn decode_update(json: &str) -> serde_json::Result<Update<'_>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
    struct Head<'a> {
        session_update: Str<'a>,
        message_id: Option<Str<'a>>,
        content: Option<&'a RawValue>,
    }

    #[derive(Deserialize)]
    #[serde(bound(deserialize = "'de: 'a"))]
    struct Block<'a> {
        text: Option<Delta<'a>>,
    }

    let Head { session_update: kind, message_id, content } = serde_json::from_str(json)?;
    if let Some(reasoning) = is_reasoning(&kind)
        && let Some(delta) =
            serde_json::from_str::<Block<'_>>(content.map_or("", RawValue::get))?.text
    {
        return Ok(Update::Token { reasoning, message_id, delta });
    }
    Ok(match &*kind {
        "tool_call" => Update::Call { starts: true, call: serde_json::from_str(json)? },
        "tool_call_update" => Update::Call { starts: false, call: serde_json::from_str(json)? },
        _ => Update::Other(serde_json::from_str(json)?),
    })
}

/// `None` unless this kind of update is a chunk from the agent.
fn is_reasoning(kind: &str) -> Option<bool> {
    match kind {
        "agent_message_chunk" => Some(false),
        "agent_thought_chunk" => Some(true),
        _ => None,
    }
}

fn scan<'a>(next: &mut Scanner<'a>) -> Option<Wire<'a>> {
    let (mut version, mut method, mut token) = (None, None, None);
    next.object(|next| {
        next.read(r#""jsonrpc""#, &mut version, Scanner::id)
            .or_else(|| next.read(r#""method""#, &mut method, Scanner::id))
            .or_else(|| next.read(r#""params""#, &mut token, scan_params))
    })?;
    version.and(method).filter(|method| &**method == "session/update").and(token)
}

fn scan_params<'a>(next: &mut Scanner<'a>) -> Option<Wire<'a>> {
    let (mut session, mut update) = (None, None);
    next.object(|next| {
        next.read(r#""sessionId""#, &mut session, Scanner::id)
            .or_else(|| next.read(r#""update""#, &mut update, scan_update))
    })?;
    Some(Wire::Update { session, update: update? })
}

fn scan_update<'a>(next: &mut Scanner<'a>) -> Option<Update<'a>> {
    let (mut kind, mut message_id, mut delta) = (None, None, None);
    next.object(|next| {
        next.read(r#""sessionUpdate""#, &mut kind, Scanner::id)
            .or_else(|| next.read(r#""content""#, &mut delta, scan_text))
            .or_else(|| next.read_nullable(r#""messageId""#, &mut message_id, Scanner::id))
    })?;
    let (reasoning, message_id) = (is_reasoning(&kind?)?, message_id.flatten());
    Some(Update::Token { reasoning, message_id, delta: delta? })
}

fn scan_text<'a>(next: &mut Scanner<'a>) -> Option<Delta<'a>> {
    let (mut kind, mut text) = (None, None);
    next.object(|next| {
        next.read(r#""type""#, &mut kind, Scanner::id)
            .or_else(|| next.read(r#""text""#, &mut text, Scanner::delta))
    })?;
    text
}
