//! The SDK's events as Python and JS write them.

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{envelopes, js_items};
use crate::{
    entry::Fault,
    event::Delta,
    vocabularies::{
        chat_completions::{ChatCompletions, Chunk, scan_chunk},
        json::{Str, decode_if, filled, mentions},
        loose,
        responses::{self, Responses, Token, scan_token},
        scanner::Scanner,
        typed::type_of,
        vocabulary::Vocabulary,
    },
};

pub(in crate::vocabularies) enum Wire<'a> {
    /// An agent has taken over. In Python, every run begins with this.
    Agent,
    Responses(responses::Wire<'a>),
    Chunk(Chunk<'a>),
    Failure(Value),
    /// JS tells of a response's start, text and end in its own words too, whatever the provider.
    Started,
    Text(Token<'a>),
    Done(Box<Done<'a>>),
    Item(Box<Item<'a>>),
    /// An event of a provider that is not known, or of a later SDK.
    Nothing,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(in crate::vocabularies) struct Done<'a> {
    pub id: Value,
    /// It is only read if the provider's own events are missing.
    pub output: Option<&'a RawValue>,
    pub usage: Option<&'a RawValue>,
    #[serde(deserialize_with = "loose::object")]
    pub provider_data: Option<Named<'a>>,
}

/// All that is read of an agent or a response, since the rest may have instructions.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(in crate::vocabularies) struct Named<'a> {
    #[serde(deserialize_with = "loose::value")]
    pub name: Option<Str<'a>>,
    #[serde(deserialize_with = "loose::value")]
    pub model: Option<Str<'a>>,
}

pub(in crate::vocabularies) struct Item<'a> {
    /// In the form of the Responses API. That may take a call and its output.
    pub parts: Vec<Value>,
    pub agent: Option<Str<'a>>,
    pub needs_approval: bool,
    /// For a result, whether its tool was run. Only JS says, and only of functions.
    pub was_run: Option<bool>,
}

/// Whether this stands for the id that a provider did not give.
pub(super) fn is_no_id(id: &Value) -> bool {
    id == "__fake_id__" || id == "FAKE_ID"
}

pub(super) fn decode<'a>(name: &str, json: &'a str) -> Result<Option<Wire<'a>>, Fault> {
    #[derive(Deserialize)]
    struct Raw<T> {
        data: T,
    }

    let has = |member: &'static str| move |event: &Value| event.get(member).is_some();
    match name {
        "raw_response_event" | "raw_model_stream_event"
            if let Some((event, is_of_responses)) = envelopes::open(json)
                && let Ok(Some(wire)) = of_provider(event, is_of_responses) =>
        {
            Ok(Some(wire))
        }
        "raw_response_event" => {
            let raw = decode_if::<Raw<&RawValue>>(json, has("data"))?;
            raw.map(|raw| Ok(of_provider(raw.data.get(), true)?.unwrap_or(Wire::Nothing)))
                .transpose()
        }
        "raw_model_stream_event" => {
            decode_if::<Raw<Data<'_>>>(json, has("data"))?.map(|raw| raw.data.read()).transpose()
        }
        "run_item_stream_event" => Ok(decode_if(json, has("item"))?.map(WrittenItem::read)),
        "agent_updated_stream_event" => {
            serde_json::from_str::<serde::de::IgnoredAny>(json)?;
            Ok(Some(Wire::Agent))
        }
        _ => Ok(None),
    }
}

/// Reads an event of the model's own API. Many have an `error`, so that must be known to be OpenAI's.
#[inline]
fn of_provider(json: &str, is_of_responses: bool) -> Result<Option<Wire<'_>>, Fault> {
    if is_of_responses && let Some(token) = Scanner::whole(json, scan_token) {
        return Ok(Some(Wire::Responses(token)));
    } else if !is_of_responses && let Some(chunk) = Scanner::whole(json, scan_chunk) {
        return Ok(Some(Wire::Chunk(chunk)));
    }
    Ok(match type_of(json).ok().flatten().as_deref().unwrap_or_default() {
        "error" | "response.error" if is_of_responses => {
            Some(Wire::Failure(serde_json::from_str(json)?))
        }
        name if name.starts_with("response.") => {
            let mut wire = Responses.decode(name, json)?;
            if let Some(responses::Wire::Event(_, event)) = &mut wire
                && let Some(response) = event.response.as_mut().filter(|it| is_no_id(&it.id))
            {
                response.id = Value::Null;
            }
            wire.map(Wire::Responses)
        }
        name if name.is_empty() && mentions!(json, r#""choices""#) => {
            ChatCompletions.decode("", json)?.map(Wire::Chunk)
        }
        _ => None,
    })
}

/// The `data` of JS.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Data<'a> {
    r#type: Str<'a>,
    event: Option<&'a RawValue>,
    delta: Option<Delta<'a>>,
    #[serde(default, deserialize_with = "loose::value")]
    item_id: Option<Str<'a>>,
    response: Option<Box<Done<'a>>>,
    #[serde(default, deserialize_with = "loose::object")]
    provider_data: Option<ProviderData<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct ProviderData<'a> {
    #[serde(deserialize_with = "loose::index")]
    output_index: Option<u64>,
    #[serde(deserialize_with = "loose::index")]
    content_index: Option<u64>,
    #[serde(rename = "rawModelEventSource", deserialize_with = "loose::value")]
    source: Option<Str<'a>>,
}

impl<'a> Data<'a> {
    fn read(self) -> Result<Wire<'a>, Fault> {
        let ProviderData { output_index, content_index, source } =
            self.provider_data.unwrap_or_default();
        Ok(match (&*self.r#type, self.event, self.delta, self.response) {
            ("model", Some(event), ..) => {
                let is_of_responses = source.as_deref() == Some("openai-responses");
                of_provider(event.get(), is_of_responses)?.unwrap_or(Wire::Nothing)
            }
            ("response_started", ..) => Wire::Started,
            ("output_text_delta", _, Some(delta), _) => Wire::Text(Token {
                delta,
                item_id: self.item_id,
                output_index,
                content_index,
                ..Token::default()
            }),
            ("response_done", .., Some(response)) => Wire::Done(response),
            _ => Wire::Nothing,
        })
    }
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct WrittenItem<'a> {
    name: Str<'a>,
    item: RunItem<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct RunItem<'a> {
    raw_item: Value,
    #[serde(rename = "rawItem")]
    js_item: Value,
    #[serde(deserialize_with = "loose::object")]
    agent: Option<Named<'a>>,
    #[serde(rename = "executionStatus")]
    execution_status: Value,
}

impl<'a> WrittenItem<'a> {
    fn read(self) -> Wire<'a> {
        let RunItem { raw_item, js_item, agent, execution_status } = self.item;
        let was_run =
            (js_item["type"] == "function_call_result").then(|| execution_status == "executed");
        let mut parts =
            if js_item.is_object() { js_items::convert(js_item) } else { vec![raw_item] };
        parts.retain(|part| filled(&part["type"]).is_some());
        let needs_approval = &*self.name == "tool_approval_requested";
        Wire::Item(
            Item { parts, agent: agent.and_then(|it| it.name), needs_approval, was_run }.into(),
        )
    }
}
