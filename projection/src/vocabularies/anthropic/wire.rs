//! Events of the Messages API as they are written. Claude Code wraps the same ones.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Deserializer, de};
use serde_json::{Value, value::RawValue};

use crate::{
    event::Delta,
    json_text,
    vocabularies::{
        json::{Payload, Str, decode_if, has_only},
        overlap::Sign,
        scanner::Scanner,
    },
};

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::vocabularies) enum Kind {
    MessageStart,
    ContentBlockStart,
    ContentBlockDelta,
    ContentBlockStop,
    MessageDelta,
    MessageStop,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(in crate::vocabularies) struct Event<'a> {
    #[serde(rename = "type")]
    pub kind: Kind,
    pub(super) index: Option<u64>,
    pub(super) delta: Option<Change<'a>>,
    pub(super) content_block: Option<Box<ContentBlock<'a>>>,
    pub message: Option<Box<Message<'a>>>,
    pub(super) usage: Option<Box<Value>>,
}

/// The `delta` of a block or of a message.
#[derive(Default, Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct Change<'a> {
    pub text: Option<Delta<'a>>,
    pub thinking: Option<Delta<'a>>,
    pub partial_json: Option<Delta<'a>>,
    /// More of a compaction's summary.
    pub content: Option<Str<'a>>,
    pub signature: Option<Str<'a>>,
    /// What a compaction has beside its summary.
    pub encrypted_content: Option<Str<'a>>,
    pub citation: Option<Box<Value>>,
    pub stop_reason: Option<Str<'a>>,
    pub stop_details: Option<Box<Value>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(in crate::vocabularies) struct Message<'a> {
    pub id: Option<Str<'a>>,
    pub role: Option<Str<'a>>,
    pub model: Option<Str<'a>>,
    #[serde(default, deserialize_with = "content")]
    pub content: Vec<ContentBlock<'a>>,
    pub stop_reason: Option<Str<'a>>,
    pub(super) stop_details: Option<Value>,
    pub(super) usage: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(remote = "Self", bound(deserialize = "'de: 'a"))]
pub(in crate::vocabularies) struct ContentBlock<'a> {
    /// All of it, for the model's history. Signatures and redacted thinking are only here.
    #[serde(skip)]
    json: &'a str,
    #[serde(rename = "type")]
    pub kind: Str<'a>,
    #[serde(alias = "thinking", alias = "refusal")]
    pub text: Option<Str<'a>>,
    pub(super) citations: Option<Vec<Value>>,
    pub id: Option<Str<'a>>,
    pub name: Option<Str<'a>>,
    pub input: Option<Payload>,
    pub(super) tool_use_id: Option<Str<'a>>,
    #[serde(default)]
    pub(super) content: Value,
    pub(super) is_error: Option<bool>,
    pub(super) file_id: Option<Str<'a>>,
    /// The model that takes over, in a `fallback`.
    pub(super) to: Option<Value>,
}

impl<'de: 'a, 'a> Deserialize<'de> for ContentBlock<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = <&RawValue>::deserialize(deserializer)?.get();
        let block = Self::deserialize(&mut serde_json::Deserializer::from_str(json));
        Ok(Self { json, ..block.map_err(de::Error::custom)? })
    }
}

impl ContentBlock<'_> {
    pub(super) fn whole(&self) -> Value {
        let mut block = json_text::parse(self.json).unwrap_or_default();
        // Python's SDK writes null for each member that the API left out.
        block.as_object_mut().into_iter().for_each(|it| it.retain(|_, value| !value.is_null()));
        block
    }

    /// The members of a block of text, thinking or a call that its row does not show, if they say anything.
    pub(super) fn others(&self) -> impl Iterator<Item = (String, Value)> {
        const SHOWN: [&str; 7] = ["type", "text", "thinking", "citations", "id", "name", "input"];
        let members: BTreeMap<String, &RawValue> =
            serde_json::from_str(self.json).unwrap_or_default();
        let is_others = matches!(&*self.kind, "output_text" | "refusal");
        // Python's SDK adds what it has parsed, which the API does not take back.
        let others = members.into_iter().filter(move |(name, value)| {
            !is_others
                && !SHOWN.contains(&&**name)
                && !name.starts_with("parsed")
                && value.get() != "\"\""
        });
        others.filter_map(|(name, value)| Some((name, json_text::parse(value.get())?)))
    }
}

/// A list of blocks, or a string that stands for one of text.
fn content<'de, D: Deserializer<'de>>(content: D) -> Result<Vec<ContentBlock<'de>>, D::Error> {
    struct Visitor;

    impl<'de> de::Visitor<'de> for Visitor {
        type Value = Vec<ContentBlock<'de>>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a string or a list of blocks")
        }

        fn visit_unit<E>(self) -> Result<Self::Value, E> {
            Ok(Vec::new())
        }

        fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
            let (kind, text) = (Str("text".into()), Some(Str(text.to_owned().into())));
            Ok(vec![ContentBlock { kind, text, ..ContentBlock::default() }])
        }

        fn visit_seq<A: de::SeqAccess<'de>>(self, blocks: A) -> Result<Self::Value, A::Error> {
            Vec::deserialize(de::value::SeqAccessDeserializer::new(blocks))
        }
    }

    content.deserialize_any(Visitor)
}

#[expect(clippy::large_enum_variant, reason = "a box would cost each token an allocation")]
pub(in crate::vocabularies) enum Wire<'a> {
    Event(Event<'a>),
    /// A reply that was not streamed.
    Whole(Box<Message<'a>>),
}

pub(super) fn decode<'a>(name: &str, json: &'a str) -> serde_json::Result<Option<Wire<'a>>> {
    let event = match name {
        "content_block_delta" => match scan(json) {
            Some(event) => Some(event),
            None => decode_if(json, |event| event["index"].is_u64())?,
        },
        "content_block_start" | "content_block_stop" => {
            decode_if(json, |event| event["index"].is_u64())?
        }
        "message_start" => decode_if(json, |event| event["message"]["role"] == "assistant")?,
        "message_delta" | "message_stop" => decode_if(json, |_| false)?,
        "ping" => has_only(json, &[]).then(Event::default),
        "message" if json.contains(r#""stop_reason""#) => {
            let message = decode_if::<Box<Message<'_>>>(json, |it| it["model"].is_string())?;
            return Ok(message.filter(|message| message.model.is_some()).map(Wire::Whole));
        }
        _ => None,
    };
    Ok(event.filter(Event::is_complete).map(Wire::Event))
}

impl<'a> Event<'a> {
    /// Whether it has what its type needs. An application's own event of that name will not.
    fn is_complete(&self) -> bool {
        match self.kind {
            Kind::MessageStart => self.message.is_some(),
            Kind::ContentBlockStart => self.content_block.is_some(),
            Kind::ContentBlockDelta | Kind::MessageDelta => self.delta.is_some(),
            Kind::ContentBlockStop => self.index.is_some(),
            Kind::MessageStop | Kind::Other => true,
        }
    }

    pub fn sign(&self) -> Sign {
        let index = self.index.unwrap_or_default();
        match (self.kind, &self.delta) {
            (Kind::MessageStart, _) => Sign::Start,
            (Kind::ContentBlockStart, _) => Sign::BlockStart(index),
            (Kind::ContentBlockDelta, _) => Sign::Within(index),
            (Kind::ContentBlockStop, _) => Sign::BlockStop(index),
            (Kind::MessageDelta, Some(Change { stop_reason: Some(_), .. })) => Sign::Reason,
            // Some servers send the usage in a `message_delta` of its own.
            (Kind::MessageDelta, _) => Sign::News,
            (Kind::MessageStop, _) => Sign::Stop,
            (Kind::Other, _) => Sign::Nothing,
        }
    }

    /// The short cut for a plainly written token, which may be part of a larger object.
    pub fn scan(next: &mut Scanner<'a>) -> Option<Self> {
        let (mut kind, mut index, mut delta) = (None, None, None);
        next.object(|next| {
            next.read(r#""type""#, &mut kind, Scanner::id)
                .or_else(|| next.read(r#""index""#, &mut index, Scanner::number))
                .or_else(|| next.read(r#""delta""#, &mut delta, scan_change))
        })?;
        let is_token = &*kind? == "content_block_delta" && delta.is_some();
        is_token.then(|| Self { kind: Kind::ContentBlockDelta, index, delta, ..Self::default() })
    }
}

fn scan(json: &str) -> Option<Event<'_>> {
    Scanner::whole(json, Event::scan)
}

fn scan_change<'a>(next: &mut Scanner<'a>) -> Option<Change<'a>> {
    let (mut kind, mut change) = (None, Change::default());
    next.object(|next| {
        next.read(r#""type""#, &mut kind, Scanner::id)
            .or_else(|| next.read(r#""text""#, &mut change.text, Scanner::delta))
            .or_else(|| next.read(r#""thinking""#, &mut change.thinking, Scanner::delta))
            .or_else(|| next.read(r#""partial_json""#, &mut change.partial_json, Scanner::delta))
    })?;
    Some(change)
}
