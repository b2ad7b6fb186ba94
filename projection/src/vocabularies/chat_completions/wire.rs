//! Chunks as OpenAI and the servers that imitate it write them. No odd field spoils the rest of one.

use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value, value::RawValue};
use smallvec::SmallVec;

use crate::{
    event::Delta,
    vocabularies::{
        json::{Str, decode_if, filled, items},
        loose,
        scanner::Scanner,
    },
};

/// A chunk, or a whole completion.
#[derive(Default)]
pub(in crate::vocabularies) struct Chunk<'a> {
    pub(super) id: Option<Str<'a>>,
    pub(super) model: Option<Str<'a>>,
    /// The parts of the first reply. A server that numbers no choices may spread one over several.
    pub(super) choices: SmallVec<[Choice<'a>; 1]>,
    /// It has choices of the other replies, which a request with `n` asks for.
    pub(super) has_other_choices: bool,
    pub(super) usage: Option<Box<Value>>,
    /// Perplexity's pages with their titles, and then their bare URLs.
    pub(super) citations: Vec<Value>,
    pub(super) error: Option<Box<Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct WrittenChunk<'a> {
    #[serde(deserialize_with = "loose::value")]
    id: Option<Str<'a>>,
    #[serde(deserialize_with = "loose::value")]
    object: Option<Str<'a>>,
    #[serde(deserialize_with = "loose::value")]
    model: Option<Str<'a>>,
    #[serde(deserialize_with = "loose::objects")]
    choices: Option<Vec<Choice<'a>>>,
    usage: Value,
    x_groq: Value,
    citations: Value,
    search_results: Value,
    error: Value,
    /// Only a request's message has one here.
    role: Option<de::IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Choice<'a> {
    #[serde(deserialize_with = "loose::index")]
    index: Option<u64>,
    #[serde(deserialize_with = "loose::object")]
    pub delta: Option<Change<'a>>,
    /// In place of `delta` in a whole completion. Perplexity has both.
    #[serde(deserialize_with = "loose::object")]
    pub message: Option<Box<Change<'a>>>,
    #[serde(deserialize_with = "loose::value")]
    pub finish_reason: Option<Str<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(from = "WrittenChange<'a>", bound(deserialize = "'de: 'a"))]
pub(super) struct Change<'a> {
    pub has_role: bool,
    pub text: Option<Delta<'a>>,
    /// With the name of its field.
    pub reasoning: Option<(Delta<'a>, &'static str)>,
    pub calls: Vec<Fragment<'a>>,
    pub extras: Option<Box<Extras<'a>>>,
}

/// What few changes have.
pub(super) struct Extras<'a> {
    /// Mistral's list of text and thinking, and then any images.
    pub parts: Vec<Value>,
    pub refusal: Option<Delta<'a>>,
    /// The words in `reasoning_details` and in `audio`, which may only repeat the usual fields.
    pub words_of_details: String,
    pub transcript: Option<Delta<'a>>,
    pub annotations: Vec<Value>,
    pub details: Vec<Value>,
    /// Signatures of the whole message.
    pub others: Map<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct WrittenChange<'a> {
    #[serde(deserialize_with = "loose::value")]
    role: Option<Str<'a>>,
    content: Option<Content<'a>>,
    #[serde(deserialize_with = "loose::value")]
    refusal: Option<Delta<'a>>,
    reasoning_content: Option<Content<'a>>,
    reasoning: Option<Content<'a>>,
    reasoning_text: Option<Content<'a>>,
    reasoning_details: Value,
    reasoning_opaque: Value,
    extra_content: Value,
    #[serde(deserialize_with = "loose::object")]
    audio: Option<Audio<'a>>,
    #[serde(deserialize_with = "loose::objects")]
    tool_calls: Option<Vec<Fragment<'a>>>,
    annotations: Value,
    images: Value,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Audio<'a> {
    #[serde(default, deserialize_with = "loose::value")]
    transcript: Option<Delta<'a>>,
}

impl<'a> From<WrittenChange<'a>> for Change<'a> {
    fn from(written: WrittenChange<'a>) -> Self {
        let (text, mut parts) = match written.content {
            Some(Content::Text(delta)) => (Some(delta), Vec::new()),
            Some(Content::Parts(parts)) => (None, parts),
            None => (None, Vec::new()),
        };
        parts.extend(into_items(written.images));
        let reasoning = [written.reasoning_content, written.reasoning, written.reasoning_text];
        let reasoning = reasoning.map(|content| match content {
            Some(Content::Text(delta)) => Some(delta),
            _ => None,
        });
        let details = items(&written.reasoning_details).iter();
        let details = details.filter_map(|it| filled(&it["text"]).or(filled(&it["summary"])));
        let others = [
            ("reasoning_opaque", written.reasoning_opaque),
            ("extra_content", written.extra_content),
        ];
        let extras = Extras {
            parts,
            refusal: if_filled(written.refusal),
            words_of_details: details.collect(),
            transcript: if_filled(written.audio.and_then(|audio| audio.transcript)),
            annotations: into_items(written.annotations),
            details: into_items(written.reasoning_details),
            others: others
                .into_iter()
                .filter(|(_, it)| has_substance(it))
                .map(|(name, it)| (name.into(), it))
                .collect(),
        };
        let has_extras = extras.has_words()
            || !extras.annotations.is_empty()
            || !extras.details.is_empty()
            || !extras.others.is_empty();
        let mut calls = written.tool_calls.unwrap_or_default();
        calls.retain(Fragment::says_anything);
        Self {
            has_role: given(&written.role).is_some(),
            text: if_filled(text),
            reasoning: first_reasoning(reasoning),
            calls,
            extras: has_extras.then(|| extras.into()),
        }
    }
}

/// A server that has several names for reasoning gives the same text under each.
#[inline]
fn first_reasoning(deltas: [Option<Delta<'_>>; 3]) -> Option<(Delta<'_>, &'static str)> {
    let fields = ["reasoning_content", "reasoning", "reasoning_text"];
    deltas.into_iter().zip(fields).find_map(|(delta, field)| Some((if_filled(delta)?, field)))
}

#[inline]
fn if_filled(delta: Option<Delta<'_>>) -> Option<Delta<'_>> {
    delta.filter(|delta| !delta.is_empty())
}

fn into_items(list: Value) -> Vec<Value> {
    if let Value::Array(items) = list { items } else { Vec::new() }
}

enum Content<'a> {
    Text(Delta<'a>),
    Parts(Vec<Value>),
}

impl<'de: 'a, 'a> Deserialize<'de> for Content<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = <&RawValue>::deserialize(deserializer)?.get();
        let content = match json.as_bytes().first() {
            Some(b'"') => serde_json::from_str(json).map(Self::Text),
            Some(b'[') => serde_json::from_str(json).map(Self::Parts),
            Some(b'{') => serde_json::from_str(json).map(|part| Self::Parts(vec![part])),
            Some(b't' | b'f') => Ok(Self::Parts(Vec::new())),
            // A token of digits, which the server has taken for a number.
            _ => Ok(Self::Text(json.into())),
        };
        content.map_err(de::Error::custom)
    }
}

/// A piece of a call.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Fragment<'a> {
    #[serde(deserialize_with = "loose::index")]
    pub index: Option<u64>,
    #[serde(deserialize_with = "loose::value")]
    pub id: Option<Str<'a>>,
    #[serde(deserialize_with = "loose::object")]
    function: Option<Function<'a>>,
    #[serde(deserialize_with = "loose::object")]
    custom: Option<Box<Function<'a>>>,
    /// Gemini's signature, as Google and as LiteLLM give it.
    pub extra_content: Option<Box<Value>>,
    pub provider_specific_fields: Option<Box<Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Function<'a> {
    #[serde(deserialize_with = "loose::value")]
    name: Option<Str<'a>>,
    arguments: Option<Input<'a>>,
    input: Option<Input<'a>>,
}

impl<'a> Fragment<'a> {
    pub fn name(&self) -> Option<&str> {
        self.functions().find_map(|function| given(&function.name))
    }

    pub fn input(&self) -> Option<&Input<'a>> {
        let mut inputs = self.functions().flat_map(|it| [&it.arguments, &it.input]).flatten();
        inputs.find(|input| !matches!(input, Input::Text(delta) if delta.is_empty()))
    }

    /// Whether its input is free text, and not JSON.
    pub fn is_custom(&self) -> bool {
        self.custom.as_ref().is_some_and(|custom| given(&custom.name).is_some())
    }

    fn says_anything(&self) -> bool {
        self.extra_content.is_some()
            || self.input().is_some()
            || self.name().is_some()
            || given(&self.id).is_some()
    }

    /// Some servers write both, and leave one empty.
    fn functions(&self) -> impl Iterator<Item = &Function<'a>> {
        self.function.iter().chain(self.custom.as_deref())
    }
}

pub(super) enum Input<'a> {
    Text(Delta<'a>),
    /// Some servers give the object itself, and not its text.
    Json(&'a str),
}

impl<'de: 'a, 'a> Deserialize<'de> for Input<'a> {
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
    const MARKS: [&str; 3] = [r#""choices""#, r#""chat.completion"#, r#""prompt_tokens""#];
    if !name.is_empty() {
        Ok(None)
    } else if let Some(chunk) = Scanner::whole(json, scan) {
        Ok(Some(chunk))
    } else if json.trim_ascii_start().starts_with('{') && MARKS.iter().any(|it| json.contains(it)) {
        let written = decode_if(json, |chunk| chunk["choices"].is_array())?;
        Ok(written.filter(WrittenChunk::is_ours).map(Chunk::from))
    } else {
        Ok(None)
    }
}

impl WrittenChunk<'_> {
    fn is_ours(&self) -> bool {
        let mut counts = [&self.usage, &self.x_groq["usage"]].into_iter();
        self.choices.is_some()
            || self.object.as_ref().is_some_and(|object| object.starts_with("chat.completion"))
            || (self.role.is_none() && counts.any(|it| it.get("prompt_tokens").is_some()))
    }
}

impl<'a> From<WrittenChunk<'a>> for Chunk<'a> {
    fn from(mut written: WrittenChunk<'a>) -> Self {
        let mut choices = written.choices.unwrap_or_default();
        let count = choices.len();
        choices.retain(Choice::is_first);
        let of_groq = written.x_groq.get_mut("usage").map(Value::take).filter(has_substance);
        let usage = match of_groq {
            Some(usage) if !has_substance(&written.usage) => usage,
            _ => written.usage,
        };
        let mut citations = into_items(written.search_results);
        citations.extend(into_items(written.citations));
        Self {
            id: written.id,
            model: written.model,
            has_other_choices: choices.len() < count,
            choices: choices.into(),
            usage: usage.is_object().then(|| usage.into()),
            citations,
            error: has_substance(&written.error).then(|| written.error.into()),
        }
    }
}

/// Some servers fill every field that they have nothing for with empty values.
pub(super) fn has_substance(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(is_set) => *is_set,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => items.iter().any(has_substance),
        Value::Object(members) => members.values().any(has_substance),
    }
}

/// The short cut for a chunk that has only text, reasoning or more of a call's arguments.
pub(in crate::vocabularies) fn scan<'a>(next: &mut Scanner<'a>) -> Option<Chunk<'a>> {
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
    let choices = SmallVec::from_buf([choice.filter(Choice::is_first)?]);
    Some(Chunk { id, model, choices, ..Chunk::default() })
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
    let mut call = None;
    next.object(|next| {
        next.read_nullable(r#""content""#, &mut content, Scanner::delta)
            .or_else(|| {
                next.read_nullable(r#""reasoning_content""#, &mut reasoning_content, Scanner::delta)
            })
            .or_else(|| next.read_nullable(r#""reasoning""#, &mut reasoning, Scanner::delta))
            .or_else(|| next.read(r#""role""#, &mut role, Scanner::id))
            .or_else(|| next.read(r#""tool_calls""#, &mut call, |next| next.only_item(scan_call)))
    })?;
    Some(Change {
        has_role: given(&role).is_some(),
        text: if_filled(content.flatten()),
        reasoning: first_reasoning([reasoning_content.flatten(), reasoning.flatten(), None]),
        calls: call.map_or_else(Vec::new, |call| vec![call]),
        extras: None,
    })
}

fn scan_call<'a>(next: &mut Scanner<'a>) -> Option<Fragment<'a>> {
    let (mut index, mut delta) = (None, None);
    next.object(|next| {
        next.read(r#""index""#, &mut index, Scanner::number).or_else(|| {
            next.read(r#""function""#, &mut delta, |next| {
                let mut delta = None;
                next.object(|next| next.read(r#""arguments""#, &mut delta, Scanner::delta))?;
                delta.filter(|delta| !delta.is_empty())
            })
        })
    })?;
    let function = Function { arguments: Some(Input::Text(delta?)), ..Function::default() };
    Some(Fragment { index, function: Some(function), ..Fragment::default() })
}

impl<'a> Chunk<'a> {
    /// More text of the completion with this id.
    pub fn of_text(id: Option<&'a str>, text: Delta<'a>) -> Self {
        let delta = Some(Change { text: if_filled(Some(text)), ..Change::default() });
        let choices = SmallVec::from_buf([Choice { delta, ..Choice::default() }]);
        Self { id: id.map(|id| Str(id.into())), choices, ..Self::default() }
    }

    pub fn id(&self) -> Option<&str> {
        given(&self.id)
    }

    pub fn text(&self) -> Option<&Delta<'a>> {
        self.choices.first()?.delta.as_ref()?.text.as_ref()
    }
}

impl Choice<'_> {
    fn is_first(&self) -> bool {
        self.index.unwrap_or_default() == 0
    }
}

impl Change<'_> {
    /// Whether it adds words or calls.
    pub fn has_output(&self) -> bool {
        self.text.is_some()
            || self.reasoning.is_some()
            || !self.calls.is_empty()
            || self.extras.as_ref().is_some_and(|extras| extras.has_words())
    }
}

impl Extras<'_> {
    fn has_words(&self) -> bool {
        !self.parts.is_empty()
            || !self.words_of_details.is_empty()
            || self.refusal.is_some()
            || self.transcript.is_some()
    }
}

/// Null and `""` both mean absent.
pub(super) fn given<'a>(text: &'a Option<Str<'_>>) -> Option<&'a str> {
    text.as_deref().filter(|text| !text.is_empty())
}
