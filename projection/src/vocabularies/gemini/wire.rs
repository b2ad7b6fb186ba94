//! Chunks and contents as they are logged: in camelCase, or in Python's snake_case, where every
//! absent field is null.

use std::fmt;

use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value, value::RawValue};
use smallvec::SmallVec;

use crate::{
    event::{Delta, Usage},
    vocabularies::json::{Payload, Str, decode_if, field, items, mentions},
};

/// A chunk or, with `parts`, a content that is logged by itself.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(in crate::vocabularies) struct Line<'a> {
    #[serde(borrow)]
    pub(super) candidates: Option<SmallVec<[Candidate<'a>; 1]>>,
    #[serde(alias = "prompt_feedback")]
    pub(super) prompt_feedback: Option<Box<Value>>,
    #[serde(alias = "usage_metadata")]
    pub(super) usage_metadata: Option<Counts>,
    #[serde(borrow, alias = "model_version")]
    pub(super) model_version: Option<Str<'a>>,
    #[serde(borrow, alias = "response_id")]
    pub(super) response_id: Option<Str<'a>>,
    /// Every chunk repeats it, so it is only read where it has news.
    #[serde(borrow, alias = "automatic_function_calling_history")]
    pub(super) automatic_function_calling_history: Option<&'a RawValue>,
    #[serde(borrow)]
    pub(super) role: Option<Str<'a>>,
    #[serde(borrow)]
    pub(super) parts: Option<Vec<Part<'a>>>,
    #[serde(borrow)]
    pub(super) id: Option<Str<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Candidate<'a> {
    #[serde(borrow)]
    pub content: Option<Content<'a>>,
    #[serde(borrow, alias = "finish_reason")]
    pub finish_reason: Option<Str<'a>>,
    #[serde(borrow, alias = "finish_message")]
    pub finish_message: Option<Str<'a>>,
    #[serde(alias = "grounding_metadata")]
    pub grounding_metadata: Option<Box<Value>>,
    #[serde(alias = "citation_metadata")]
    pub citation_metadata: Option<Box<Value>>,
    #[serde(alias = "continuation_token")]
    pub continuation_token: Option<de::IgnoredAny>,
    pub index: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(in crate::vocabularies) struct Content<'a> {
    #[serde(borrow)]
    pub(super) role: Option<Str<'a>>,
    #[serde(borrow)]
    pub(super) parts: Option<Vec<Part<'a>>>,
}

#[derive(Default)]
pub(in crate::vocabularies) struct Part<'a> {
    pub(super) text: Option<Delta<'a>>,
    pub(super) is_thought: bool,
    pub(super) call: Option<Box<FunctionCall<'a>>>,
    pub(super) result: Option<Box<FunctionResponse<'a>>>,
    /// Its other members, as a request spells them.
    pub(super) rest: Map<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct FunctionCall<'a> {
    #[serde(borrow)]
    pub id: Option<Str<'a>>,
    #[serde(borrow)]
    pub name: Option<Str<'a>>,
    pub args: Option<Payload>,
    #[serde(borrow, alias = "partial_args")]
    pub partial_args: Option<Vec<PartialArg<'a>>>,
    #[serde(alias = "will_continue")]
    pub will_continue: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct PartialArg<'a> {
    #[serde(borrow, alias = "json_path")]
    pub json_path: Option<Str<'a>>,
    #[serde(borrow, alias = "string_value")]
    pub string_value: Option<Str<'a>>,
    #[serde(alias = "number_value")]
    pub number_value: Option<f64>,
    #[serde(alias = "bool_value")]
    pub bool_value: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct FunctionResponse<'a> {
    #[serde(borrow)]
    pub id: Option<Str<'a>>,
    #[serde(borrow)]
    pub name: Option<Str<'a>>,
    pub response: Option<Payload>,
    /// Its images and files.
    #[serde(borrow)]
    pub parts: Option<Vec<Part<'a>>>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(in crate::vocabularies) struct Counts {
    #[serde(alias = "prompt_token_count")]
    pub(super) prompt_token_count: Option<u64>,
    #[serde(alias = "cached_content_token_count")]
    pub(super) cached_content_token_count: Option<u64>,
    #[serde(alias = "candidates_token_count")]
    pub(super) candidates_token_count: Option<u64>,
    #[serde(alias = "thoughts_token_count")]
    pub(super) thoughts_token_count: Option<u64>,
}

pub(super) fn decode(json: &str) -> serde_json::Result<Option<Line<'_>>> {
    let may_be_ours = mentions!(json, r#""candidates""#)
        || mentions!(json, r#""parts""#)
        || mentions!(json, r#""prompt"#)
        || mentions!(json, r#""usage"#);
    if !may_be_ours || !json.trim_ascii_start().starts_with('{') {
        return Ok(None);
    }
    let is_ours = |line: &Value| {
        let has_parts = |candidate: &Value| candidate["content"]["parts"].is_array();
        items(&line["candidates"]).iter().any(has_parts)
            || (field(line, "candidates").is_some() && field(line, "modelVersion").is_some())
            || (line["role"] == "model" && line["parts"].is_array())
    };
    Ok(decode_if::<Line<'_>>(json, is_ours)?.filter(Line::is_ours))
}

impl<'a> Line<'a> {
    /// An application may have `candidates` of its own, and the messages of the AI SDK and A2A have `parts`.
    fn is_ours(&self) -> bool {
        if let Some(parts) = &self.parts {
            let has = |part: &Part<'_>, keys: [&str; 2]| {
                keys.iter().any(|key| part.rest.contains_key(*key))
            };
            let is_input = |part: &Part<'_>| {
                part.text.is_some() || part.is_result() || has(part, ["inlineData", "fileData"])
            };
            let fits_role = match given(&self.role) {
                Some("user" | "system" | "function" | "tool") => parts.iter().any(is_input),
                role => role == Some("model"),
            };
            return fits_role && !parts.iter().any(|part| has(part, ["type", "kind"]));
        }
        let says_anything = |it: &Candidate<'_>| it.content.is_some() || it.finish_reason.is_some();
        let is_named = self.model_version.is_some() || self.response_id.is_some();
        self.candidates.iter().flatten().any(says_anything)
            || self.block_reason().is_some()
            || self.usage().is_some()
            || (is_named && (self.candidates.is_some() || self.usage_metadata.is_some()))
    }

    /// With several, a chunk may have only one of the others.
    pub(super) fn candidate(&self) -> Option<&Candidate<'a>> {
        self.candidates.as_ref()?.iter().find(|it| it.index.unwrap_or_default() == 0)
    }

    pub(super) fn reply(&self) -> &[Part<'a>] {
        self.candidate().and_then(|it| it.content.as_ref()).map_or(&[], Content::parts)
    }

    pub(super) fn finish_reason(&self) -> Option<&str> {
        given(&self.candidate()?.finish_reason).filter(|it| *it != "FINISH_REASON_UNSPECIFIED")
    }

    pub(super) fn block_reason(&self) -> Option<&Value> {
        let reason = field(self.prompt_feedback.as_ref()?, "blockReason");
        reason.filter(|it| !it.as_str().is_some_and(|it| it.ends_with("_UNSPECIFIED")))
    }

    pub(super) fn usage(&self) -> Option<Usage> {
        self.usage_metadata?.usage()
    }
}

impl<'a> Content<'a> {
    pub fn parts(&self) -> &[Part<'a>] {
        self.parts.as_deref().unwrap_or_default()
    }

    pub fn role(&self) -> Option<&str> {
        given(&self.role)
    }
}

impl Part<'_> {
    /// Whether it is text or reasoning, and nothing else.
    pub fn is_token(&self) -> bool {
        self.text.is_some() && self.rest.is_empty() && self.call.is_none()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rest.is_empty()
            && self.call.is_none()
            && self.text.as_ref().is_none_or(Delta::is_empty)
    }

    pub fn is_thought(&self) -> bool {
        self.is_thought
    }

    pub fn is_call(&self) -> bool {
        self.call.is_some()
    }

    pub fn is_result(&self) -> bool {
        self.result.is_some()
    }

    pub fn words(&self) -> &str {
        self.text.as_ref().map_or("", Delta::text)
    }
}

impl Counts {
    /// `None` for the early chunks of Vertex AI, which have no counts.
    pub fn usage(self) -> Option<Usage> {
        self.prompt_token_count.or(self.candidates_token_count)?;
        let [prompt, cached, answer, thoughts] = [
            self.prompt_token_count,
            self.cached_content_token_count,
            self.candidates_token_count,
            self.thoughts_token_count,
        ]
        .map(Option::unwrap_or_default);
        Some(Usage {
            input_tokens: prompt.saturating_sub(cached),
            output_tokens: answer.saturating_add(thoughts),
            cache_read_tokens: cached,
            cache_write_tokens: 0,
            reasoning_tokens: thoughts,
        })
    }
}

/// A string that says something.
pub(in crate::vocabularies) fn given<'s>(text: &'s Option<Str<'_>>) -> Option<&'s str> {
    text.as_deref().filter(|text| !text.is_empty())
}

impl<'de: 'a, 'a> Deserialize<'de> for Part<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Part<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a part")
            }

            fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Part<'de>, A::Error> {
                let mut part = Part::default();
                while let Some(name) = map.next_key::<Str<'_>>()? {
                    match &*name {
                        "text" => part.text = map.next_value()?,
                        "thought" => part.is_thought = map.next_value::<Option<_>>()? == Some(true),
                        "functionCall" | "function_call" => part.call = map.next_value()?,
                        "functionResponse" | "function_response" => {
                            part.result = map.next_value()?;
                        }
                        name => part.rest.extend(respell(name, map.next_value()?)),
                    }
                }
                Ok(part)
            }
        }

        deserializer.deserialize_map(Visitor)
    }
}

/// A member in camelCase and without nulls, all the way down to what is the application's own.
fn respell(name: &str, value: Value) -> Option<(String, Value)> {
    if value.is_null() {
        return None;
    }
    let mut words = name.split('_');
    let mut name = words.next().unwrap_or_default().to_owned();
    for mut letters in words.map(str::chars) {
        name.extend(letters.next().map(|first| first.to_ascii_uppercase()));
        name.extend(letters);
    }
    let value = match value {
        _ if matches!(&*name, "args" | "response" | "partMetadata") => value,
        Value::Object(members) => {
            members.into_iter().filter_map(|(name, it)| respell(&name, it)).collect()
        }
        // Python writes bytes in the URL-safe alphabet, which a `data:` URL cannot have.
        Value::String(bytes) if name == "data" => bytes.replace('-', "+").replace('_', "/").into(),
        other => other,
    };
    Some((name, value))
}
