//! Chunks of the AI SDK's UI message stream, as they are written.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use crate::{
    event::Delta,
    vocabularies::{
        json::{Payload, Str},
        loose,
        scanner::Scanner,
        tagged::decode_variant,
    },
};

pub(in crate::vocabularies) enum Wire<'a> {
    Chunk(Chunk<'a>),
    Data(String, DataPart<'a>),
}

pub(super) fn decode<'a>(name: &str, text: &'a str) -> serde_json::Result<Option<Wire<'a>>> {
    let token = match name {
        "text-delta" => scan("text-delta", text).map(Chunk::TextDelta),
        "reasoning-delta" => scan("reasoning-delta", text).map(Chunk::ReasoningDelta),
        _ => None,
    };
    if let Some(token) = token {
        return Ok(Some(Wire::Chunk(token)));
    } else if let Some(name) = name.strip_prefix("data-") {
        return Ok(Some(Wire::Data(name.into(), serde_json::from_str(text)?)));
    }
    let chunk = decode_variant(name, text)?;
    // The model APIs have an `error` too, whose words are elsewhere.
    let is_foreign = |chunk: &Chunk<'_>| matches!(chunk, Chunk::Error { error_text: None, error, message } if error.or(*message).is_some());
    Ok(chunk.filter(|chunk| !is_foreign(chunk)).map(Wire::Chunk))
}

#[inline(always)]
fn scan<'a>(name: &str, json: &'a str) -> Option<Text<'a>> {
    let (mut id, mut delta) = (None, None);
    Scanner::event(json, name, |next| {
        next.read(r#""id""#, &mut id, Scanner::id)
            .or_else(|| next.read(r#""delta""#, &mut delta, Scanner::delta))
    })?;
    Some(Text { id, delta: delta? })
}

#[derive(Deserialize)]
pub(in crate::vocabularies) struct DataPart<'a> {
    #[serde(borrow)]
    pub(super) id: Option<Str<'a>>,
    #[serde(default)]
    pub(super) data: Value,
    pub(super) transient: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", rename_all_fields = "camelCase", bound(deserialize = "'de: 'a"))]
pub(in crate::vocabularies) enum Chunk<'a> {
    TextDelta(Text<'a>),
    ReasoningDelta(Text<'a>),
    ToolInputDelta {
        #[serde(alias = "tool_call_id")]
        tool_call_id: Str<'a>,
        #[serde(alias = "input_text_delta")]
        input_text_delta: Delta<'a>,
    },
    Start {
        #[serde(alias = "message_id")]
        message_id: Option<Str<'a>>,
        #[serde(alias = "message_metadata")]
        message_metadata: Option<Value>,
    },
    Finish {
        #[serde(alias = "finish_reason")]
        finish_reason: Option<Str<'a>>,
        #[serde(alias = "message_metadata")]
        message_metadata: Option<Value>,
    },
    Abort,
    Error {
        #[serde(alias = "error_text")]
        error_text: Option<Payload>,
        error: Option<IgnoredAny>,
        message: Option<IgnoredAny>,
    },
    StartStep,
    FinishStep,
    ResetStep,
    TextStart {
        id: Option<Str<'a>>,
    },
    ReasoningStart {
        id: Option<Str<'a>>,
    },
    TextEnd {
        id: Option<Str<'a>>,
        citations: Option<Vec<Citation>>,
    },
    ReasoningEnd {
        id: Option<Str<'a>>,
    },
    ToolInputStart(Call<'a>),
    ToolInputAvailable(Call<'a>),
    ToolInputError(Call<'a>),
    ToolOutputAvailable {
        #[serde(alias = "tool_call_id")]
        tool_call_id: Str<'a>,
        output: Option<Payload>,
        preliminary: Option<bool>,
    },
    ToolOutputError(Call<'a>),
    ToolOutputDenied(Call<'a>),
    ToolApprovalRequest {
        #[serde(alias = "approval_id")]
        approval_id: Option<Str<'a>>,
        #[serde(alias = "tool_call_id")]
        tool_call_id: Str<'a>,
        reason: Option<Str<'a>>,
        #[serde(alias = "is_automatic")]
        is_automatic: Option<bool>,
        #[serde(alias = "approval_descriptor")]
        approval_descriptor: Option<Box<Value>>,
    },
    ToolApprovalResponse {
        #[serde(alias = "approval_id")]
        approval_id: Str<'a>,
        approved: bool,
        #[serde(default, deserialize_with = "loose::value")]
        reason: Option<Str<'a>>,
    },
    #[serde(alias = "source-document")]
    SourceUrl(Resource),
    File(Resource),
    ReasoningFile(Resource),
    Custom {
        kind: Str<'a>,
    },
    SteeringMessage {
        id: Option<Str<'a>>,
        parts: Vec<Resource>,
    },
    MessageMetadata {
        #[serde(alias = "message_metadata")]
        message_metadata: Option<Value>,
    },
}

#[derive(Deserialize)]
pub(in crate::vocabularies) struct Text<'a> {
    #[serde(borrow)]
    pub(super) id: Option<Str<'a>>,
    pub(super) delta: Delta<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::vocabularies) struct Call<'a> {
    #[serde(borrow, alias = "tool_call_id")]
    pub(super) tool_call_id: Str<'a>,
    #[serde(alias = "tool_name")]
    pub(super) tool_name: Option<Str<'a>>,
    pub(super) title: Option<Box<Value>>,
    pub(super) input: Option<Payload>,
    #[serde(alias = "error_text")]
    pub(super) error_text: Option<Str<'a>>,
}

/// A source, a file, or a part of a steering message.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::vocabularies) struct Resource {
    #[serde(alias = "source_id", alias = "id")]
    pub(super) source_id: Option<String>,
    pub(super) url: Option<String>,
    pub(super) title: Option<String>,
    pub(super) filename: Option<String>,
    #[serde(alias = "media_type")]
    pub(super) media_type: Option<String>,
    pub(super) text: Option<String>,
}

#[derive(Deserialize)]
pub(in crate::vocabularies) struct Citation {
    pub(super) source: Option<Resource>,
}

pub(super) fn or_empty<'a>(text: &'a Option<Str<'_>>) -> &'a str {
    text.as_deref().unwrap_or_default()
}
