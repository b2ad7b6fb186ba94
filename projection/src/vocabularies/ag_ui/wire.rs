//! AG-UI events as they are written, old names and Python's snake_case included.

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::{
    event::Delta,
    vocabularies::{
        json::{Millis, Payload, Str},
        loose,
        scanner::Scanner,
        tagged::decode_variant,
    },
};

#[expect(clippy::large_enum_variant, reason = "the large one is a token, which must not allocate")]
pub(in crate::vocabularies) enum Wire<'a> {
    Stream(Channel, Phase, Piece<'a>),
    Other(Box<(Kind<'a>, Common<'a>)>),
}

/// What any event may carry.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::vocabularies) struct Common<'a> {
    #[serde(default)]
    pub(super) timestamp: Millis,
    #[serde(borrow, alias = "subagent_run_id")]
    pub(super) subagent_run_id: Option<Str<'a>>,
}

/// The three things that stream.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, Deserialize)]
pub(in crate::vocabularies) enum Channel {
    Text,
    Reasoning,
    Call,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::vocabularies) enum Phase {
    Start,
    Content,
    End,
    /// The shorthand, which implies the other three.
    Chunk,
}

pub(super) fn decode<'a>(name: &str, text: &'a str) -> serde_json::Result<Option<Wire<'a>>> {
    if !name.starts_with(|first: char| first.is_ascii_uppercase()) {
        return Ok(None);
    }
    if let Some((channel, phase)) = stream_event(name) {
        let piece = scan(name, text).map_or_else(|| serde_json::from_str(text), Ok)?;
        if phase == Phase::Content && piece.delta.is_none() {
            return Err(serde::de::Error::missing_field("delta"));
        }
        return Ok(Some(Wire::Stream(channel, phase, piece)));
    }
    let Some(kind) = decode_variant(name, text)? else { return Ok(None) };
    // `RAW` is most of some logs' bytes, and none of it is used.
    let common = serde_json::from_str(if name == "RAW" { "{}" } else { text })?;
    Ok(Some(Wire::Other(Box::new((kind, common)))))
}

fn scan<'a>(name: &str, json: &'a str) -> Option<Piece<'a>> {
    let mut piece = Piece::default();
    Scanner::event(json, name, |next| {
        next.read(r#""messageId""#, &mut piece.message_id, Scanner::id)
            .or_else(|| next.read(r#""delta""#, &mut piece.delta, Scanner::delta))
            .or_else(|| next.read(r#""timestamp""#, &mut piece.timestamp.0, Scanner::time))
            .or_else(|| next.read(r#""toolCallId""#, &mut piece.tool_call_id, Scanner::id))
    })?;
    Some(piece)
}

fn stream_event(name: &str) -> Option<(Channel, Phase)> {
    let (channel, phase) = name.split_at(name.bytes().rposition(|byte| byte == b'_')?);
    let channel = match channel {
        "TEXT_MESSAGE" => Channel::Text,
        "REASONING_MESSAGE" | "THINKING_TEXT_MESSAGE" => Channel::Reasoning,
        "TOOL_CALL" => Channel::Call,
        _ => return None,
    };
    let phase = match phase {
        "_START" => Phase::Start,
        "_CONTENT" | "_ARGS" => Phase::Content,
        "_END" => Phase::End,
        "_CHUNK" => Phase::Chunk,
        _ => return None,
    };
    Some((channel, phase))
}

/// Any start, delta, end or chunk.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::vocabularies) struct Piece<'a> {
    #[serde(borrow, alias = "message_id")]
    pub(super) message_id: Option<Str<'a>>,
    #[serde(alias = "tool_call_id")]
    pub(super) tool_call_id: Option<Str<'a>>,
    #[serde(alias = "tool_call_name")]
    pub(super) tool_call_name: Option<Str<'a>>,
    #[serde(alias = "parent_message_id")]
    pub(super) parent_message_id: Option<Str<'a>>,
    pub(super) role: Option<Str<'a>>,
    pub(super) name: Option<Str<'a>>,
    pub(super) delta: Option<Delta<'a>>,
    #[serde(alias = "subagent_run_id")]
    pub(super) subagent_run_id: Option<Str<'a>>,
    #[serde(default)]
    pub(super) timestamp: Millis,
    pub(super) metadata: Option<Box<Value>>,
}

impl Piece<'_> {
    pub(super) fn id(&self, channel: Channel) -> Option<&str> {
        if channel == Channel::Call {
            self.tool_call_id.as_deref()
        } else {
            self.message_id.as_deref()
        }
    }
}

#[derive(Deserialize)]
#[serde(
    rename_all = "SCREAMING_SNAKE_CASE",
    rename_all_fields = "camelCase",
    bound(deserialize = "'de: 'a")
)]
pub(in crate::vocabularies) enum Kind<'a> {
    RunStarted {
        #[serde(alias = "run_id")]
        run_id: Option<Str<'a>>,
        input: Option<Input<'a>>,
    },
    RunFinished {
        #[serde(alias = "run_id")]
        run_id: Option<Str<'a>>,
        outcome: Option<Value>,
        usage: Option<Value>,
    },
    RunError {
        #[serde(alias = "run_id")]
        run_id: Option<Str<'a>>,
        code: Option<Payload>,
        message: Option<Payload>,
        usage: Option<Value>,
    },
    StepStarted,
    ToolCallResult {
        #[serde(alias = "message_id")]
        message_id: Option<Str<'a>>,
        #[serde(alias = "tool_call_id")]
        tool_call_id: Str<'a>,
        content: Option<Payload>,
        metadata: Option<Value>,
    },
    ReasoningEncryptedValue {
        subtype: Option<Str<'a>>,
        #[serde(alias = "entity_id")]
        entity_id: Option<Str<'a>>,
        #[serde(alias = "encrypted_value")]
        encrypted_value: Option<Str<'a>>,
    },
    StateSnapshot {
        #[serde(default)]
        snapshot: Value,
    },
    StateDelta {
        delta: Vec<Value>,
    },
    MessagesSnapshot {
        messages: Vec<Message<'a>>,
        metadata: Option<Value>,
    },
    ActivitySnapshot {
        #[serde(alias = "message_id")]
        message_id: Str<'a>,
        #[serde(alias = "activity_type")]
        activity_type: Str<'a>,
        #[serde(default)]
        content: Value,
        replace: Option<bool>,
    },
    ActivityDelta {
        #[serde(alias = "message_id")]
        message_id: Str<'a>,
        #[serde(alias = "activity_type")]
        activity_type: Option<Str<'a>>,
        patch: Vec<Value>,
    },
    SubagentStarted {
        name: Option<Str<'a>>,
        #[serde(alias = "parent_tool_call_id")]
        parent_tool_call_id: Option<Str<'a>>,
        #[serde(alias = "parent_subagent_run_id")]
        parent_subagent_run_id: Option<Str<'a>>,
    },
    SubagentFinished {
        outcome: Option<Value>,
    },
    SubagentError {
        code: Option<Payload>,
        message: Option<Str<'a>>,
    },
    Custom {
        name: Str<'a>,
        #[serde(default)]
        value: Value,
        #[serde(borrow, alias = "raw_event")]
        raw_event: Option<&'a RawValue>,
    },
    Raw,
    /// Known, and shown by no node.
    #[serde(
        rename = "STEP_FINISHED",
        alias = "REASONING_START",
        alias = "REASONING_END",
        alias = "THINKING_START",
        alias = "THINKING_END"
    )]
    Silent,
}

/// The request, where `RUN_STARTED` echoes it.
#[derive(Deserialize)]
pub(in crate::vocabularies) struct Input<'a> {
    #[serde(borrow)]
    pub(super) messages: Option<Vec<Message<'a>>>,
    pub(super) resume: Option<Vec<Value>>,
    pub(super) state: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(in crate::vocabularies) struct Message<'a> {
    pub(super) id: Option<Str<'a>>,
    pub(super) role: Str<'a>,
    pub(super) name: Option<Str<'a>>,
    pub(super) content: Option<Payload>,
    #[serde(alias = "tool_calls")]
    pub(super) tool_calls: Option<Vec<ToolCall<'a>>>,
    #[serde(alias = "tool_call_id")]
    pub(super) tool_call_id: Option<Str<'a>>,
    pub(super) error: Option<Str<'a>>,
    #[serde(default, alias = "encrypted_value", deserialize_with = "loose::value")]
    pub(super) encrypted_value: Option<Str<'a>>,
    pub(super) metadata: Option<Value>,
    #[serde(alias = "activity_type")]
    pub(super) activity_type: Option<Str<'a>>,
    #[serde(alias = "subagent_run_id")]
    pub(super) subagent_run_id: Option<Str<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ToolCall<'a> {
    #[serde(borrow)]
    pub id: Str<'a>,
    pub function: Function<'a>,
    #[serde(default, alias = "encrypted_value", deserialize_with = "loose::value")]
    pub encrypted_value: Option<Str<'a>>,
    pub metadata: Option<Value>,
}

#[derive(Deserialize)]
pub(super) struct Function<'a> {
    #[serde(borrow)]
    pub name: Option<Str<'a>>,
    pub arguments: Option<Payload>,
}
