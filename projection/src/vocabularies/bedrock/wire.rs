//! The events of `ConverseStream` as the SDKs yield them, and the reply of `Converse`.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, de};
use serde_json::{Value, value::RawValue};

use crate::{
    event::Delta,
    vocabularies::{
        json::{filled, mentions},
        keyed,
        overlap::Sign,
        scanner::Scanner,
    },
};

const EXCEPTIONS: [&str; 5] = [
    "internalServerException",
    "modelStreamErrorException",
    "serviceUnavailableException",
    "throttlingException",
    "validationException",
];

pub(in crate::vocabularies) enum Event<'a> {
    /// With the id that a backend may have added, so that it can name the reply later.
    Start(Option<String>),
    /// With its index, as the next two have.
    BlockStart(u64, Box<Value>),
    Change(u64, Change<'a>),
    BlockStop(u64),
    /// With its reason.
    Stop(Option<String>),
    /// The counts of tokens, which are all that is read of `metadata`.
    Usage(Box<Value>),
    Failure {
        code: String,
        message: Option<String>,
    },
    /// A reply that was not streamed.
    Whole(Box<Value>),
}

/// What a delta adds to its block.
pub(in crate::vocabularies) enum Change<'a> {
    Text(Delta<'a>),
    Reasoning(Delta<'a>),
    Input(Delta<'a>),
    /// Anything else, which is too rare to need a short cut.
    Other(Box<Other>),
}

#[derive(Default)]
pub(in crate::vocabularies) struct Other {
    /// Reasoning that came together with its signature.
    pub reasoning: Option<String>,
    pub signature: Option<String>,
    pub redacted: Option<Vec<u8>>,
    pub citation: Option<Value>,
    pub result: Option<Vec<Value>>,
    pub image: Option<Vec<u8>>,
}

impl Event<'_> {
    pub(super) fn sign(&self) -> Sign {
        match *self {
            Self::Start(_) => Sign::Start,
            Self::BlockStart(index, _) => Sign::BlockStart(index),
            Self::Change(index, Change::Input(_)) => Sign::Within(index),
            Self::Change(index, _) => Sign::StartOrWithin(index),
            Self::BlockStop(index) => Sign::BlockStop(index),
            Self::Stop(_) | Self::Failure { .. } => Sign::Stop,
            Self::Usage(_) | Self::Whole(_) => Sign::Nothing,
        }
    }
}

pub(super) fn decode(json: &str) -> serde_json::Result<Option<Event<'_>>> {
    if let Some(token) = Scanner::whole(json, scan) {
        return Ok(Some(token));
    } else if !may_be_event(json) && !mentions!(json, r#""stopReason""#) {
        return Ok(None);
    }
    let Ok(mut members) = serde_json::from_str::<BTreeMap<String, &RawValue>>(json) else {
        return Ok(None);
    };
    // A producer may number any event.
    members.remove("seq");
    match members.pop_first() {
        Some((key, fields)) if members.is_empty() => event(key, fields.get()),
        _ => {
            let reply: Value = serde_json::from_str(json)?;
            let is_reply =
                reply["output"]["message"]["content"].is_array() && reply["stopReason"].is_string();
            Ok(is_reply.then(|| Event::Whole(reply.into())))
        }
    }
}

/// Looks only at the first key, since the tokens of other vocabularies come this way too.
fn may_be_event(json: &str) -> bool {
    let key = json.split('"').nth(1).unwrap_or_default();
    key.starts_with("contentBlock")
        || matches!(key, "messageStart" | "messageStop" | "metadata" | "seq")
        || EXCEPTIONS.contains(&key)
}

fn event(key: String, json: &str) -> serde_json::Result<Option<Event<'_>>> {
    if key == "contentBlockDelta" {
        let DeltaEvent { content_block_index, delta } = serde_json::from_str(json)?;
        return Ok(Some(Event::Change(content_block_index.unwrap_or_default(), delta.into())));
    }
    let mut fields: Value = serde_json::from_str(json)?;
    if !fields.is_object() {
        return Ok(None);
    }
    let index = fields["contentBlockIndex"].as_u64().unwrap_or_default();
    let text = |name: &str| filled(&fields[name]).map(String::from);
    Ok(Some(match &*key {
        "messageStart" => Event::Start(text("id")),
        "contentBlockStart" => Event::BlockStart(index, fields["start"].take().into()),
        "contentBlockStop" => Event::BlockStop(index),
        "messageStop" => Event::Stop(text("stopReason")),
        "metadata" if fields["usage"].is_object() || fields["metrics"].is_object() => {
            Event::Usage(fields["usage"].take().into())
        }
        _ if EXCEPTIONS.contains(&&*key) => {
            Event::Failure { code: key, message: text("message").or(text("originalMessage")) }
        }
        _ => return Ok(None),
    }))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DeltaEvent<'a> {
    content_block_index: Option<u64>,
    #[serde(borrow)]
    delta: Fields<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Fields<'a> {
    text: Option<Delta<'a>>,
    reasoning_content: Option<Reasoning<'a>>,
    tool_use: Option<ToolUse<'a>>,
    tool_result: Option<Vec<Value>>,
    citation: Option<Value>,
    image: Option<Image>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Reasoning<'a> {
    text: Option<Delta<'a>>,
    signature: Option<String>,
    redacted_content: Option<Bytes>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct ToolUse<'a> {
    input: Option<Delta<'a>>,
}

#[derive(Deserialize)]
struct Image {
    source: Option<Source>,
}

#[derive(Deserialize)]
struct Source {
    bytes: Option<Bytes>,
}

struct Bytes(Vec<u8>);

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = keyed::bytes(&Value::deserialize(deserializer)?);
        bytes.map(Self).ok_or(de::Error::custom("bytes must be Base64, a Uint8Array or a Buffer"))
    }
}

impl<'a> From<Fields<'a>> for Change<'a> {
    fn from(delta: Fields<'a>) -> Self {
        let Reasoning { text, signature, redacted_content } =
            delta.reasoning_content.unwrap_or_default();
        match (delta.text, delta.tool_use, text) {
            (Some(text), ..) => Self::Text(text),
            (_, Some(call), _) => Self::Input(call.input.unwrap_or_default()),
            (.., Some(text)) if signature.is_none() => Self::Reasoning(text),
            (.., text) => Self::Other(Box::new(Other {
                reasoning: text.map(|it| it.text().into()),
                signature,
                redacted: redacted_content.map(|it| it.0),
                citation: delta.citation,
                result: delta.tool_result,
                image: delta.image.and_then(|it| Some(it.source?.bytes?.0)),
            })),
        }
    }
}

/// The short cut for a plainly written token.
fn scan<'a>(next: &mut Scanner<'a>) -> Option<Event<'a>> {
    let (mut index, mut change) = (None, None);
    only(next, r#""contentBlockDelta""#, |next| {
        next.object(|next| {
            next.read(r#""delta""#, &mut change, scan_change)
                .or_else(|| next.read(r#""contentBlockIndex""#, &mut index, Scanner::number))
                .or_else(|| next.pass(r#""p""#))
        })
    })?;
    Some(Event::Change(index?, change?))
}

fn scan_change<'a>(next: &mut Scanner<'a>) -> Option<Change<'a>> {
    let mut change = None;
    next.object(|next| {
        next.read(r#""text""#, &mut change, |next| next.delta().map(Change::Text))
            .or_else(|| {
                next.read(r#""reasoningContent""#, &mut change, |next| {
                    only(next, r#""text""#, Scanner::delta).map(Change::Reasoning)
                })
            })
            .or_else(|| {
                next.read(r#""toolUse""#, &mut change, |next| {
                    only(next, r#""input""#, Scanner::delta).map(Change::Input)
                })
            })
    })?;
    change
}

/// Reads an object that has just this key.
#[inline(always)]
fn only<'a, T>(
    next: &mut Scanner<'a>,
    key: &str,
    mut value: impl FnMut(&mut Scanner<'a>) -> Option<T>,
) -> Option<T> {
    let mut found = None;
    next.object(|next| next.read(key, &mut found, &mut value))?;
    found
}
