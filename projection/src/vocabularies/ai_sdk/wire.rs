//! Chunks of the AI SDK's UI message stream, as they are written.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use crate::{
    event::Delta,
    json_text,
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
    } else if name == "custom" && json_text::parse(text).is_some_and(|it| it["ns"].is_array()) {
        // That is one of LangGraph's parts.
        return Ok(None);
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
    Some(Text { id, delta: delta?, provider_metadata: None })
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
    TextStart(Mark<'a>),
    ReasoningStart(Mark<'a>),
    TextEnd(Mark<'a>),
    ReasoningEnd(Mark<'a>),
    ToolInputStart(Call<'a>),
    ToolInputAvailable(Call<'a>),
    ToolInputError(Call<'a>),
    ToolOutputAvailable(Call<'a>),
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
        signature: Option<Box<Value>>,
        #[serde(alias = "input_schema_input")]
        input_schema_input: Option<Box<Value>>,
    },
    ToolApprovalResponse {
        #[serde(alias = "approval_id")]
        approval_id: Str<'a>,
        approved: bool,
        #[serde(default, deserialize_with = "loose::value")]
        reason: Option<Str<'a>>,
    },
    SourceUrl(Resource),
    SourceDocument(Resource),
    File(Resource),
    ReasoningFile(Resource),
    Custom {
        kind: Str<'a>,
        #[serde(alias = "provider_metadata")]
        provider_metadata: Option<Box<Value>>,
    },
    SteeringMessage {
        id: Option<Str<'a>>,
        parts: Vec<Value>,
    },
    MessageMetadata {
        #[serde(alias = "message_metadata")]
        message_metadata: Option<Value>,
    },
}

/// The start or the end of text or reasoning.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::vocabularies) struct Mark<'a> {
    #[serde(borrow)]
    pub(super) id: Option<Str<'a>>,
    pub(super) citations: Option<Box<Value>>,
    #[serde(alias = "provider_metadata")]
    pub(super) provider_metadata: Option<Box<Value>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::vocabularies) struct Text<'a> {
    #[serde(borrow)]
    pub(super) id: Option<Str<'a>>,
    pub(super) delta: Delta<'a>,
    #[serde(alias = "provider_metadata")]
    pub(super) provider_metadata: Option<Box<Value>>,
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
    pub(super) output: Option<Payload>,
    pub(super) preliminary: Option<bool>,
    #[serde(default, deserialize_with = "loose::value")]
    pub(super) dynamic: Option<bool>,
    #[serde(default, alias = "provider_executed", deserialize_with = "loose::value")]
    pub(super) provider_executed: Option<bool>,
    #[serde(alias = "tool_metadata")]
    pub(super) tool_metadata: Option<Box<Value>>,
    #[serde(alias = "provider_metadata")]
    pub(super) provider_metadata: Option<Box<Value>>,
}

/// A source or a file.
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
    #[serde(alias = "provider_metadata")]
    pub(super) provider_metadata: Option<Box<Value>>,
}

pub(super) fn or_empty<'a>(text: &'a Option<Str<'_>>) -> &'a str {
    text.as_deref().unwrap_or_default()
}
