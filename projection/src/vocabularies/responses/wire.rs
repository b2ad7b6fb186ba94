//! Events and items of the Responses API as they are written.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use crate::{
    event::Delta,
    vocabularies::{
        json::{Str, decode_if, has_only, mentions},
        loose,
        scanner::Scanner,
    },
};

pub(in crate::vocabularies) enum Wire<'a> {
    Token(Channel, Token<'a>),
    Event(Kind, Box<Event>),
    /// A response that was not streamed.
    Whole(Box<Response>),
    /// An item of a request.
    Input(Value),
}

/// What a delta adds to.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::vocabularies) enum Channel {
    Summary,
    Reasoning,
    Text,
    Arguments,
}

impl Channel {
    /// That of the deltas with this type, less its `response.`.
    #[inline]
    fn of(name: &str) -> Option<Self> {
        match name {
            "output_text.delta" | "refusal.delta" => Some(Self::Text),
            "reasoning_summary_text.delta" => Some(Self::Summary),
            "reasoning_text.delta" | "reasoning.delta" => Some(Self::Reasoning),
            "function_call_arguments.delta"
            | "mcp_call_arguments.delta"
            | "custom_tool_call_input.delta"
            | "code_interpreter_call_code.delta"
            | "shell_call_command.delta"
            | "apply_patch_call_operation_diff.delta" => Some(Self::Arguments),
            _ => None,
        }
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(in crate::vocabularies) struct Token<'a> {
    #[serde(default, deserialize_with = "loose::value")]
    pub item_id: Option<Str<'a>>,
    #[serde(default, deserialize_with = "loose::index")]
    pub output_index: Option<u64>,
    #[serde(default, deserialize_with = "loose::index")]
    pub content_index: Option<u64>,
    #[serde(default, deserialize_with = "loose::index")]
    pub summary_index: Option<u64>,
    pub agent: Option<Box<Value>>,
    pub delta: Delta<'a>,
}

impl Token<'_> {
    /// The place of its part in the item. A server that writes both indexes leaves one at 0.
    pub(super) fn part(&self) -> u64 {
        self.content_index.max(self.summary_index).unwrap_or_default()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::vocabularies) enum Kind {
    Created,
    ItemAdded,
    ItemDone,
    TextDone,
    Annotation,
    Completed,
    Incomplete,
    Failed,
    /// It reports progress, or restates a part of what the item will give whole.
    Progress,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(in crate::vocabularies) struct Event {
    pub(super) item_id: Value,
    #[serde(deserialize_with = "loose::index")]
    pub(super) output_index: Option<u64>,
    #[serde(deserialize_with = "loose::index")]
    pub(super) content_index: Option<u64>,
    pub(super) agent: Value,
    pub item: Value,
    pub(super) annotation: Value,
    pub(super) text: Value,
    pub response: Option<Response>,
    sequence_number: Option<IgnoredAny>,
}

/// It leaves out the request that a response echoes, with its instructions and tools.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(in crate::vocabularies) struct Response {
    object: Option<String>,
    pub id: Value,
    pub(super) model: Value,
    pub(super) status: Value,
    pub output: Value,
    pub(super) usage: Value,
    pub(super) error: Value,
    pub(super) incomplete_details: Value,
}

pub(super) fn decode<'a>(name: &str, json: &'a str) -> serde_json::Result<Option<Wire<'a>>> {
    match name.strip_prefix("response.") {
        Some(name) => decode_event(name, json),
        None if name.is_empty() && mentions!(json, r#""output""#) => {
            let response = decode_if::<Box<Response>>(json, |it| it["object"] == "response")?;
            Ok(response.filter(|it| it.object.as_deref() == Some("response")).map(Wire::Whole))
        }
        None if name == "keepalive" && has_only(json, &["sequence_number"]) => {
            Ok(Some(Wire::Event(Kind::Progress, Box::default())))
        }
        None => decode_input(name, json),
    }
}

fn decode_event<'a>(name: &str, json: &'a str) -> serde_json::Result<Option<Wire<'a>>> {
    let is_ours =
        |event: &Value| event["output_index"].is_u64() || event["sequence_number"].is_u64();
    if let Some(channel) = Channel::of(name) {
        return Ok(match Scanner::whole(json, scan) {
            None => decode_if(json, is_ours)?.map(|token| Wire::Token(channel, token)),
            token => token,
        });
    }
    let Some(event) = decode_if::<Box<Event>>(json, is_ours)? else { return Ok(None) };
    let (has_item, has_response) = (event.item.is_object(), event.response.is_some());
    let is_placed = event.output_index.is_some() || !event.item_id.is_null();
    let kind = match name {
        "created" if has_response => Kind::Created,
        "completed" | "done" if has_response => Kind::Completed,
        "incomplete" if has_response => Kind::Incomplete,
        "failed" if has_response => Kind::Failed,
        "output_item.added" if has_item => Kind::ItemAdded,
        "output_item.done" if has_item => Kind::ItemDone,
        "output_text.done" if is_placed => Kind::TextDone,
        "output_text.annotation.added" if event.annotation.is_object() => Kind::Annotation,
        _ if is_placed || has_response || event.sequence_number.is_some() => Kind::Progress,
        // An application's own event may begin with `response.` too.
        _ => return Ok(None),
    };
    Ok(Some(Wire::Event(kind, event)))
}

/// The short cut for a delta.
#[inline]
pub(in crate::vocabularies) fn scan<'a>(next: &mut Scanner<'a>) -> Option<Wire<'a>> {
    const NEEDED: [&str; 7] =
        ["type", "delta", "item_id", "output_index", "content_index", "summary_index", "agent"];
    let (mut item_id, mut output_index, mut content_index, mut delta) = (None, None, None, None);
    let (mut channel, mut agent) = (None, None::<Option<()>>);
    let of_type = |next: &mut Scanner<'a>| Channel::of(next.id()?.strip_prefix("response.")?);
    next.object(|next| {
        next.read(r#""type""#, &mut channel, of_type)
            .or_else(|| next.pass(r#""sequence_number""#))
            .or_else(|| next.read(r#""delta""#, &mut delta, Scanner::delta))
            .or_else(|| next.read_nullable(r#""item_id""#, &mut item_id, Scanner::id))
            .or_else(|| next.read(r#""output_index""#, &mut output_index, Scanner::number))
            .or_else(|| next.read(r#""content_index""#, &mut content_index, Scanner::number))
            .or_else(|| next.read(r#""summary_index""#, &mut content_index, Scanner::number))
            .or_else(|| next.pass(r#""logprobs""#))
            .or_else(|| next.pass(r#""obfuscation""#))
            .or_else(|| next.read_nullable(r#""agent""#, &mut agent, |_| None))
            .or_else(|| next.pass_over(&NEEDED))
    })?;
    let (item_id, delta) = (item_id.flatten(), delta?);
    let token = Token { item_id, output_index, content_index, delta, ..Token::default() };
    Some(Wire::Token(channel?, token))
}

/// A request's messages are the same in every API, so they are read elsewhere.
fn decode_input<'a>(name: &str, json: &'a str) -> serde_json::Result<Option<Wire<'a>>> {
    #[derive(Deserialize)]
    struct Named<'a> {
        #[serde(borrow)]
        id: Option<Str<'a>>,
        call_id: Option<Str<'a>>,
        approval_request_id: Option<Str<'a>>,
        summary: Option<Vec<IgnoredAny>>,
        encrypted_content: Option<Str<'a>>,
    }

    let is_confirmed: fn(&Named<'_>) -> bool = match name {
        "function_call" | "custom_tool_call" | "tool_search_output" | "program_output" => {
            |item| item.call_id.is_some()
        }
        "local_shell_call_output" => |item| item.call_id.is_some() || item.id.is_some(),
        "mcp_approval_response" => |item| item.approval_request_id.is_some(),
        "reasoning" => |item| item.summary.is_some(),
        "compaction" => |item| item.encrypted_content.is_some(),
        _ if name.ends_with("_call_output") => |item| item.call_id.is_some(),
        _ => return Ok(None),
    };
    match decode_if(json, |item| item["call_id"].is_string())? {
        Some(item) if is_confirmed(&item) => Ok(Some(Wire::Input(serde_json::from_str(json)?))),
        _ => Ok(None),
    }
}
