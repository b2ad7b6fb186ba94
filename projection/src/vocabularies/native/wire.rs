//! DeepSeek Harness events as they are written: format 0, its older shapes, and format 4.

use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value};

use super::{
    chunk::{Chunk, StreamItem},
    message::Message,
};
use crate::{
    conversation::Span,
    event::{Goal, TagChanges},
    vocabularies::{
        json::{Payload, Str},
        loose,
    },
};

pub(in crate::vocabularies) struct Wire<'a> {
    pub(super) seq: Option<u64>,
    pub(super) time: Option<i64>,
    pub(super) turn: Option<u64>,
    pub(super) step: Option<u64>,
    pub(super) payload: Kind<'a>,
}

pub(super) enum Kind<'a> {
    Chunk(Chunk<'a>),
    Other { data: Box<Data<'a>>, surface: Surface },
}

/// What a message does to the model's history. DeepSeek Harness says so on every message.
#[derive(Clone, Copy)]
pub(super) enum Surface {
    Unstated,
    Append,
    Replace(Span),
}

/// The `data` of every type but `assistant/chunk`.
#[derive(Deserialize)]
#[serde(rename_all_fields = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) enum Data<'a> {
    #[serde(rename = "chat/rewind")]
    Rewind { from: Str<'a>, discard: Option<bool> },
    #[serde(rename = "chat/switch")]
    Switch { version: Str<'a> },
    #[serde(rename = "chat/delete")]
    Delete { id: Str<'a> },
    #[serde(rename = "message/update")]
    Update {
        id: Str<'a>,
        /// Null clears it, so it must not be left out by mistake.
        #[serde(deserialize_with = "Option::deserialize")]
        meta: Option<Map<String, Value>>,
    },
    #[serde(rename = "run/end")]
    RunEnd {
        reason: Option<Str<'a>>,
        message: Option<Payload>,
        code: Option<Str<'a>>,
        turn: Option<u64>,
        writer: Option<Str<'a>>,
        own: Option<bool>,
    },
    #[serde(rename = "run/claim")]
    RunClaim(Option<ClaimData>),
    #[serde(rename = "prompt/queued")]
    PromptQueued {
        id: Str<'a>,
        #[serde(default)]
        content: Value,
    },
    #[serde(rename = "turn/start")]
    TurnStart,
    #[serde(rename = "turn/end")]
    TurnEnd { reason: Option<Value> },
    #[serde(rename = "step/start")]
    StepStart,
    #[serde(rename = "step/end")]
    StepEnd,
    #[serde(rename = "user/message")]
    User(Message<'a>),
    #[serde(rename = "steering/message")]
    Steering(Message<'a>),
    #[serde(rename = "system/message")]
    System(Message<'a>),
    #[serde(rename = "developer/message")]
    Developer(Message<'a>),
    #[serde(rename = "assistant/message")]
    Assistant(Message<'a>),
    #[serde(rename = "assistant/attempt")]
    Attempt { stream: Option<Vec<StreamItem<'a>>> },
    #[serde(rename = "tool/call")]
    ToolCall {
        #[serde(alias = "call_id")]
        call_id: Option<Str<'a>>,
        id: Option<Str<'a>>,
        name: Str<'a>,
        arguments: Option<Payload>,
    },
    #[serde(rename = "tool/result")]
    ToolResult(Message<'a>),
    #[serde(rename = "tool/code-dispatch-start", alias = "tool/ptc-dispatch-start")]
    DispatchStart(Dispatch<'a>),
    #[serde(rename = "tool/code-dispatch", alias = "tool/ptc-dispatch")]
    DispatchEnd(Dispatch<'a>),
    #[serde(rename = "llm/retry")]
    Retry(Retry<'a>),
    #[serde(rename = "llm/retry-started")]
    RetryStarted(Retry<'a>),
    #[serde(rename = "command/run")]
    CommandRun {
        #[serde(alias = "command_id")]
        command_id: Option<Str<'a>>,
        name: Str<'a>,
        args: Option<Str<'a>>,
    },
    #[serde(rename = "command/done")]
    CommandDone {
        #[serde(alias = "command_id")]
        command_id: Option<Str<'a>>,
        kind: Option<Str<'a>>,
        text: Option<Str<'a>>,
    },
    #[serde(rename = "compaction/summary")]
    CompactionSummary { summary: Value },
    #[serde(rename = "tool-workflow/run-start")]
    WorkflowStart(Workflow<'a>),
    #[serde(rename = "tool-workflow/run-end")]
    WorkflowEnd(Workflow<'a>),
    #[serde(rename = "tool-workflow/agent-start")]
    MemberStart(Workflow<'a>),
    #[serde(rename = "tool-workflow/agent-end")]
    MemberEnd(Workflow<'a>),
    #[serde(rename = "agent/inbox/spliced")]
    Inbox {
        target: Option<Str<'a>>,
        start: Option<usize>,
        #[serde(alias = "removed_count")]
        removed_count: Option<usize>,
        inserted: Option<Vec<Message<'a>>>,
        outcome: Option<Str<'a>>,
    },
    #[serde(rename = "approval/asked")]
    ApprovalAsked {
        id: Option<Str<'a>>,
        #[serde(alias = "tool_name")]
        tool_name: Option<Str<'a>>,
        #[serde(alias = "call_id")]
        call_id: Option<Str<'a>>,
        reason: Option<Str<'a>>,
        #[serde(alias = "response_schema")]
        response_schema: Option<Value>,
        details: Option<Value>,
        #[serde(alias = "expires_at")]
        expires_at: Option<Str<'a>>,
    },
    #[serde(rename = "approval/decided")]
    ApprovalDecided {
        id: Option<Str<'a>>,
        #[serde(alias = "call_id")]
        call_id: Option<Str<'a>>,
        outcome: Str<'a>,
        #[serde(default, deserialize_with = "loose::value")]
        by: Option<Str<'a>>,
        #[serde(default, deserialize_with = "loose::value")]
        answer: Option<Str<'a>>,
    },
    #[serde(rename = "todo/write")]
    Todos { todos: Vec<Todo> },
    #[serde(rename = "plan/mode")]
    PlanMode { active: bool },
    #[serde(rename = "goal/change")]
    Goal { goal: Option<Goal> },
    #[serde(rename = "subagent/descriptor")]
    Descriptor { label: Option<Str<'a>>, provider: Option<Str<'a>> },
    #[serde(rename = "subagent/catalog")]
    Catalog {
        #[serde(alias = "child_id")]
        child_id: Str<'a>,
        label: Option<Str<'a>>,
    },
    #[serde(rename = "session/title")]
    Title { title: Str<'a> },
    #[serde(rename = "session/update")]
    Tags(TagChanges),
    #[serde(rename = "request/header")]
    Header { header: Option<Header<'a>> },
    #[serde(rename = "request/context", alias = "model/selection")]
    Model(Model<'a>),
    /// Known, and of no concern to any view.
    #[serde(
        rename = "heartbeat",
        alias = "approval/policy",
        alias = "sandbox/mode",
        alias = "permission/preset",
        alias = "agent-preset/selected",
        alias = "compaction/start",
        alias = "compaction/end",
        alias = "compaction/prune",
        alias = "session/end-seed",
        alias = "session/title-llm-request",
        alias = "hook/invoked",
        alias = "hook/result"
    )]
    Silent,
}

#[derive(Deserialize)]
pub(super) struct ClaimData {
    pub beside: Option<bool>,
    pub within: Option<String>,
    #[serde(default, deserialize_with = "short_name")]
    pub name: Option<String>,
    pub key: Option<String>,
}

/// A run's name is copied to each of its nodes.
fn short_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    match Option::<String>::deserialize(deserializer)? {
        Some(name) if name.chars().nth(100).is_some() => {
            Err(de::Error::invalid_length(name.len(), &"a name of at most 100 characters"))
        }
        name => Ok(name),
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Dispatch<'a> {
    #[serde(borrow, alias = "root_call_id")]
    pub root_call_id: Str<'a>,
    #[serde(alias = "parent_call_id")]
    pub parent_call_id: Option<Str<'a>>,
    #[serde(alias = "sub_call_id")]
    pub sub_call_id: Str<'a>,
    pub name: Option<Str<'a>>,
    pub arguments: Option<Payload>,
    #[serde(alias = "is_error")]
    pub is_error: Option<bool>,
    pub content: Option<Value>,
    pub error: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Retry<'a> {
    #[serde(borrow, alias = "retry_id")]
    pub retry_id: Option<Str<'a>>,
    pub retry: Option<u64>,
    pub failure: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Workflow<'a> {
    #[serde(borrow, alias = "run_id")]
    pub run_id: Str<'a>,
    pub name: Option<Str<'a>>,
    pub seq: Option<u64>,
    pub label: Option<Str<'a>>,
    pub phase: Option<Str<'a>>,
    #[serde(alias = "child_id")]
    pub child_id: Option<Str<'a>>,
    #[serde(alias = "stopReason", alias = "stop_reason")]
    pub outcome: Option<Str<'a>>,
}

#[derive(Deserialize)]
pub(super) struct Todo {
    #[serde(alias = "text")]
    pub content: String,
    pub status: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Header<'a> {
    #[serde(borrow)]
    pub config: Option<Model<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Model<'a> {
    #[serde(borrow)]
    pub model: Option<Str<'a>>,
    #[serde(alias = "context_window")]
    pub context_window: Option<u64>,
}
