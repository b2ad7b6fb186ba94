//! Chunks as OpenAI and the servers that imitate it write them.

use serde::{Deserialize, Deserializer, de};
use serde_json::{Value, value::RawValue};

use crate::{
    event::Delta,
    vocabularies::{
        json::{Str, decode_if},
        scanner::Scanner,
    },
};

/// A chunk, or a whole completion.
#[derive(Default, Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(in crate::vocabularies) struct Chunk<'a> {
    pub(super) id: Option<Str<'a>>,
    pub(super) model: Option<Str<'a>>,
    pub(super) choices: Vec<Choice<'a>>,
    pub(super) usage: Option<Box<Value>>,
    /// Perplexity's URLs, and the same with their titles.
    pub(super) citations: Option<Box<Value>>,
    pub(super) search_results: Option<Box<Value>>,
    pub(super) error: Option<Box<Value>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct Choice<'a> {
    pub index: Option<u64>,
    pub delta: Option<Change<'a>>,
    /// In place of `delta` in a whole completion. Perplexity has both.
    pub message: Option<Box<Change<'a>>>,
    pub finish_reason: Option<Str<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct Change<'a> {
    pub role: Option<Str<'a>>,
    pub content: Option<Content<'a>>,
    pub refusal: Option<Delta<'a>>,
    pub reasoning_content: Option<Delta<'a>>,
    pub reasoning: Option<Delta<'a>>,
    pub tool_calls: Option<Vec<Fragment<'a>>>,
    pub annotations: Option<Vec<Value>>,
    pub images: Option<Vec<Value>>,
}

pub(super) enum Content<'a> {
    Text(Delta<'a>),
    /// Mistral's list of text and thinking.
    Parts(Vec<Value>),
}

impl<'de: 'a, 'a> Deserialize<'de> for Content<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = <&RawValue>::deserialize(deserializer)?.get();
        let content = if json.starts_with('[') {
            serde_json::from_str(json).map(Self::Parts)
        } else {
            serde_json::from_str(json).map(Self::Text)
        };
        content.map_err(de::Error::custom)
    }
}

/// A piece of a call.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct Fragment<'a> {
    pub index: Option<u64>,
    pub id: Option<Str<'a>>,
    #[serde(alias = "custom")]
    pub function: Option<Function<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct Function<'a> {
    pub name: Option<Str<'a>>,
    #[serde(alias = "input")]
    pub arguments: Option<Arguments<'a>>,
}

pub(super) enum Arguments<'a> {
    Text(Delta<'a>),
    /// Some servers give the object itself, and not its text.
    Json(&'a str),
}

impl<'de: 'a, 'a> Deserialize<'de> for Arguments<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match <&RawValue>::deserialize(deserializer)?.get() {
            json if json.starts_with('"') => {
                serde_json::from_str(json).map(Self::Text).map_err(de::Error::custom)
            }
            json => Ok(Self::Json(json)),
        }
    }
}

pub(super) fn decode<'a>(name: &str, json: &'a str) -> serde_json::Result<Option<Chunk<'a>>> {
    if !name.is_empty() {
        Ok(None)
    } else if let Some(chunk) = Scanner::whole(json, scan) {
        Ok(Some(chunk))
    } else if json.contains(r#""choices""#) {
        decode_if(json, |chunk| chunk["choices"].is_array())
    } else {
        Ok(None)
    }
}

/// The short cut for a chunk that has only text or reasoning.
fn scan<'a>(next: &mut Scanner<'a>) -> Option<Chunk<'a>> {
    const NEEDED: [&str; 7] =
        ["id", "model", "choices", "usage", "citations", "search_results", "error"];
    let (mut id, mut model, mut choice, mut usage) = (None, None, None, None::<Option<()>>);
    next.object(|next| {
        next.read(r#""id""#, &mut id, Scanner::id)
            .or_else(|| next.read(r#""model""#, &mut model, Scanner::id))
            .or_else(|| next.read(r#""choices""#, &mut choice, |next| next.only_item(scan_choice)))
            .or_else(|| next.read_nullable(r#""usage""#, &mut usage, |_| None))
            .or_else(|| next.pass_over(&NEEDED))
    })?;
    Some(Chunk { id, model, choices: vec![choice?], ..Chunk::default() })
}

fn scan_choice<'a>(next: &mut Scanner<'a>) -> Option<Choice<'a>> {
    let (mut index, mut delta, mut finish) = (None, None, None);
    next.object(|next| {
        next.read(r#""index""#, &mut index, Scanner::number)
            .or_else(|| next.read(r#""delta""#, &mut delta, scan_change))
            .or_else(|| next.read_nullable(r#""finish_reason""#, &mut finish, Scanner::id))
            .or_else(|| next.pass_over(&["index", "delta", "finish_reason", "message"]))
    })?;
    Some(Choice { index, delta, message: None, finish_reason: finish.flatten() })
}

fn scan_change<'a>(next: &mut Scanner<'a>) -> Option<Change<'a>> {
    let (mut content, mut reasoning_content, mut reasoning, mut role) = (None, None, None, None);
    next.object(|next| {
        next.read_nullable(r#""content""#, &mut content, Scanner::delta)
            .or_else(|| {
                next.read_nullable(r#""reasoning_content""#, &mut reasoning_content, Scanner::delta)
            })
            .or_else(|| next.read_nullable(r#""reasoning""#, &mut reasoning, Scanner::delta))
            .or_else(|| next.read(r#""role""#, &mut role, Scanner::id))
    })?;
    Some(Change {
        role,
        content: content.flatten().map(Content::Text),
        reasoning_content: reasoning_content.flatten(),
        reasoning: reasoning.flatten(),
        ..Change::default()
    })
}

impl Change<'_> {
    /// Whether it adds text or reasoning.
    pub fn has_words(&self) -> bool {
        let others = [&self.refusal, &self.reasoning_content, &self.reasoning];
        others.into_iter().flatten().any(|delta| !delta.is_empty())
            || self.content.as_ref().is_some_and(|content| match content {
                Content::Text(delta) => !delta.is_empty(),
                Content::Parts(parts) => !parts.is_empty(),
            })
    }

    pub fn calls(&self) -> &[Fragment<'_>] {
        self.tool_calls.as_deref().unwrap_or_default()
    }
}

/// Null and `""` both mean absent.
pub(super) fn given<'a>(text: &'a Option<Str<'_>>) -> Option<&'a str> {
    text.as_deref().filter(|text| !text.is_empty())
}
