//! The four ways in which LangGraph streams, read as one kind of event: parts, bare messages, and
//! versions 2 and 3 of its event stream.

use std::borrow::Cow;

use serde_json::Value;

use super::{
    message::{Kind, Message},
    tree::Json,
};
use crate::{
    entry::Fault,
    event::TurnOutcome,
    ledger::Ending,
    vocabularies::json::{Millis, Str, items, mentions},
};

const MODES: [&str; 8] =
    ["messages", "updates", "values", "custom", "tools", "tasks", "checkpoints", "debug"];

pub(in crate::vocabularies) struct Event<'a> {
    pub(super) news: News<'a>,
    pub(super) origin: Origin<'a>,
    pub(super) time: Option<i64>,
}

pub(super) enum News<'a> {
    Chunk(Message<'a>),
    /// One of version 3's events about a message that streams.
    Block(Json<'a>),
    List(List<'a>),
    Tool(Json<'a>),
    Custom(Cow<'a, str>, Value),
    Start,
    End(Ending),
    Nothing,
}

pub(super) struct List<'a> {
    pub source: Source,
    pub messages: Vec<Message<'a>>,
    pub interrupts: Value,
}

/// Where whole messages come from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    /// The backend has logged one by itself.
    Bare,
    /// A model has written one. It may never reach the state, or do so under another id.
    Model,
    /// A node has returned them.
    Update,
    State,
    /// The state at the end of the run.
    Output,
}

impl Source {
    pub fn is_state(self) -> bool {
        matches!(self, Self::State | Self::Output)
    }
}

/// Where in the graph an event comes from.
#[derive(Default)]
pub(super) struct Origin<'a> {
    namespace: Json<'a>,
    pub metadata: Json<'a>,
    /// Names one call to a model, in the event streams.
    pub run_id: Option<Cow<'a, str>>,
}

impl Origin<'_> {
    pub fn is_root(&self) -> bool {
        !self.namespace.unread().contains('"')
    }

    /// The nodes that lead to the event's graph, as `NODE:TASK|NODE:TASK`.
    pub fn graph(&self) -> String {
        let namespace = self.namespace.open();
        namespace.items().iter().filter_map(Json::text).collect::<Vec<_>>().join("|")
    }

    /// The same with the event's own node, where that is known.
    pub fn task(&self) -> String {
        let path = self.metadata.open().get("langgraph_checkpoint_ns").text();
        path.map_or_else(|| self.graph(), Into::into)
    }
}

pub(super) fn decode<'a>(name: &str, json: &'a str) -> Result<Option<Event<'a>>, Fault> {
    let read: fn(&str, Json<'a>) -> Result<Option<Event<'a>>, Fault> = match name {
        _ if MODES.contains(&name) => part,
        "event" => |_, event| version_3(event),
        _ if name.is_empty() && mentions!(json, r#""run_id""#) => |_, event| Ok(version_2(event)),
        _ if name == "constructor" || Kind::named(name).is_some() => |_, event| Ok(bare(event)),
        _ => return Ok(None),
    };
    Json::parse(json).map_or(Ok(None), |event| read(name, event))
}

fn part<'a>(mode: &str, mut part: Json<'a>) -> Result<Option<Event<'a>>, Fault> {
    let mut origin = Origin { namespace: part.take("ns"), ..Origin::default() };
    if !origin.namespace.is_list() || !part.members().iter().any(|(key, _)| &**key == "data") {
        return Ok(None);
    }
    let news = in_mode(mode, part, &mut origin)?;
    Ok(Some(Event { news, origin, time: None }))
}

fn version_3(mut event: Json<'_>) -> Result<Option<Event<'_>>, Fault> {
    let mut params = event.take("params");
    let mut origin = Origin { namespace: params.take("namespace"), ..Origin::default() };
    let method = event.get("method").text().filter(|_| origin.namespace.is_list());
    let Some(method) = method else { return Ok(None) };
    let time = params.get("timestamp").unread().parse().ok().and_then(|it| Millis::of(it).0);
    let data = params.get("data");
    let news = match &*method {
        // Python has a subgraph's namespace in the data.
        "lifecycle" if origin.is_root() && data.get("namespace").open().items().is_empty() => {
            lifecycle(data)
        }
        "updates" if let Some(node) = data.get("node").text() => {
            updates(Json::Object(vec![(Str(node), data.get("values").clone())]))
        }
        "custom" if data.members().len() == 1 && !data.get("payload").is_null() => {
            News::Custom(method, data.get("payload").value())
        }
        mode => in_mode(mode, params, &mut origin)?,
    };
    Ok(Some(Event { news, origin, time }))
}

fn lifecycle(data: &Json<'_>) -> News<'static> {
    match data.get("event").text().as_deref() {
        Some("started" | "running") => News::Start,
        Some("completed" | "interrupted") => News::End(Ending::new(TurnOutcome::Completed)),
        Some("failed") => News::End(Ending::failure(data.get("error").text().as_deref(), None)),
        _ => News::Nothing,
    }
}

/// Reads the `data` of `part`.
fn in_mode<'a>(mode: &str, mut part: Json<'a>, origin: &mut Origin<'a>) -> Result<News<'a>, Fault> {
    let data = part.take("data");
    Ok(match mode {
        "messages" => in_messages_mode(data, origin)?,
        "updates" => updates(data),
        "values" => state(Source::State, data, part.get("interrupts")),
        "custom" => News::Custom("custom".into(), data.value()),
        "tools" => News::Tool(data),
        _ => News::Nothing,
    })
}

fn in_messages_mode<'a>(mut data: Json<'a>, origin: &mut Origin<'a>) -> Result<News<'a>, Fault> {
    if data.is_list() {
        let mut pair = data.into_items().into_iter();
        (data, origin.metadata) =
            (pair.next().unwrap_or_default(), pair.next().unwrap_or_default());
    }
    if !data.get("event").is_null() {
        origin.run_id = data.get("run_id").text().or_else(|| origin.metadata.get("run_id").text());
        return Ok(News::Block(data));
    } else if data.any(&["type", "role"]).is_null() {
        return Err(Fault::Malformed("expected a message and its metadata".into()));
    }
    Ok(match Message::read(data) {
        Some(message) if message.is_chunk => News::Chunk(message),
        message if origin.metadata.get("ls_model_type").is_null() => one(Source::Update, message),
        message => one(Source::Model, message),
    })
}

fn one(source: Source, message: Option<Message<'_>>) -> News<'_> {
    let list = |message| List { source, messages: vec![message], interrupts: Value::Null };
    message.map(list).map_or(News::Nothing, News::List)
}

fn updates(mut data: Json<'_>) -> News<'_> {
    let (interrupts, mut messages) = (data.take("__interrupt__").value(), Vec::new());
    let Json::Object(nodes) = data else { return News::Nothing };
    for update in nodes.into_iter().map(|(_, update)| update.opened()) {
        // A node that writes several times has a list of updates.
        let writes = if update.is_list() { update.into_items() } else { vec![update] };
        messages.extend(writes.into_iter().flat_map(|mut write| Message::all_in(&mut write)));
    }
    News::List(List { source: Source::Update, messages, interrupts })
}

/// Nothing else of a state is read. It is the graph's own memory, and may hold instructions and keys.
fn state<'a>(source: Source, mut state: Json<'a>, beside: &Json<'a>) -> News<'a> {
    let lists = [beside, state.get("__interrupt__")].map(Json::value);
    let interrupts = lists.into_iter().find(|list| !items(list).is_empty()).unwrap_or_default();
    News::List(List { source, messages: Message::all_in(&mut state), interrupts })
}

fn bare(message: Json<'_>) -> Option<Event<'_>> {
    let is_marked =
        message.members().iter().any(|(key, _)| matches!(&**key, "additional_kwargs" | "lc"));
    let message = Message::read(message).filter(|message| is_marked || message.is_chunk)?;
    let news =
        if message.is_chunk { News::Chunk(message) } else { one(Source::Bare, Some(message)) };
    Some(Event { news, origin: Origin::default(), time: None })
}

fn version_2(mut event: Json<'_>) -> Option<Event<'_>> {
    let name = event.get("event").text().filter(|name| name.starts_with("on_"))?;
    let (run_id, metadata) = (Some(event.get("run_id").text()?), event.take("metadata"));
    let (mut data, tags) = (event.take("data"), event.get("tags").unread());
    // JavaScript lists no parents, but a graph and a chain both leave marks on their steps.
    let is_root = || {
        !event.get("parent_ids").unread().contains('"')
            && !metadata.unread().contains(r#""langgraph_node""#)
            && !["\"seq:", "\"map:"].iter().any(|mark| tags.contains(mark))
    };
    let news = match &*name {
        // The other streams leave these calls out themselves.
        _ if tags.contains("nostream\"") => News::Nothing,
        "on_chat_model_stream" => {
            Message::read(data.take("chunk")).map_or(News::Nothing, News::Chunk)
        }
        "on_chat_model_end" => one(Source::Model, Message::read(data.take("output"))),
        "on_tool_end" | "on_tool_error" => {
            let Json::Object(mut members) = data else { return None };
            members.extend(["event", "name"].map(|key| (Str(key.into()), event.take(key))));
            News::Tool(Json::Object(members))
        }
        "on_custom_event" => {
            News::Custom(event.get("name").text().unwrap_or("custom".into()), data.value())
        }
        "on_chain_start" if is_root() => {
            state(Source::State, data.take("input").opened(), &Json::Null)
        }
        "on_chain_stream" if is_root() && data.get("chunk").get("messages").is_list() => {
            state(Source::State, data.take("chunk"), &Json::Null)
        }
        "on_chain_stream" if is_root() => updates(data.take("chunk")),
        "on_chain_end" if is_root() => {
            state(Source::Output, data.take("output").opened(), &Json::Null)
        }
        _ => News::Nothing,
    };
    Some(Event { news, origin: Origin { namespace: Json::Null, metadata, run_id }, time: None })
}
