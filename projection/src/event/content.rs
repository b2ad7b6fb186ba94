//! Values that events carry and nodes show unchanged.

use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Tokens by kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Usage {
    /// Input that came from no cache.
    pub input_tokens: u64,
    /// Output, reasoning included.
    pub output_tokens: u64,
    /// Input read from the provider's cache.
    pub cache_read_tokens: u64,
    /// Input written to the provider's cache.
    pub cache_write_tokens: u64,
    /// The part of the output that was reasoning.
    pub reasoning_tokens: u64,
}

impl Usage {
    /// Counts `new` in place of `old`, which is a part of this sum.
    pub(crate) fn revise(&mut self, old: Self, new: Self) {
        self.input_tokens = self.input_tokens.saturating_sub(old.input_tokens);
        self.output_tokens = self.output_tokens.saturating_sub(old.output_tokens);
        self.cache_read_tokens = self.cache_read_tokens.saturating_sub(old.cache_read_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_sub(old.cache_write_tokens);
        self.reasoning_tokens = self.reasoning_tokens.saturating_sub(old.reasoning_tokens);
        *self += new;
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cache_read_tokens = self.cache_read_tokens.saturating_add(other.cache_read_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(other.cache_write_tokens);
        self.reasoning_tokens = self.reasoning_tokens.saturating_add(other.reasoning_tokens);
    }
}

/// The producer's timestamps for one reply, in Unix milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Timing {
    /// When its step began.
    pub requested: Option<i64>,
    /// When its first token came.
    pub first_token: Option<i64>,
    /// When it ended.
    pub completed: Option<i64>,
}

/// How fast the replies of a turn came.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Speed {
    /// Milliseconds from the first request to its first token.
    pub first_token_ms: Option<u64>,
    /// The output tokens of the replies that were timed, and the milliseconds that they took.
    pub tokens: u64,
    pub millis: u64,
}

/// What a turn's footer shows beside the outcome.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TurnFacts {
    /// The AI SDK's message metadata.
    pub metadata: Option<Value>,
    pub(crate) speed: Speed,
    /// The model that last wrote in it.
    pub(crate) model: Option<String>,
    /// It has already ended once with an error, which was shown then.
    pub(crate) has_error: bool,
    /// Its ending has had its notice already, while lanes were still at work.
    pub(crate) is_explained: bool,
    pub(crate) usage: Option<Usage>,
}

/// Why a turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum TurnOutcome {
    /// The agent finished.
    Completed,
    /// The agent needs an answer, or a policy stopped it.
    Blocked,
    /// The model reached its output limit.
    MaxTokens,
    /// Somebody stopped it.
    Aborted,
    /// The agent crashed, or the next turn cut this one off.
    Interrupted,
    /// It failed.
    Error,
    /// The session was forked here.
    Forked,
    /// The producer gave a reason that Foldgate does not know.
    Unknown,
}

/// What the agent is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum RunState {
    /// No turn is under way.
    #[default]
    Idle,
    /// It is working.
    Running,
    /// An approval waits for a person.
    Waiting,
    /// Its last turn ended in an error.
    Failed,
}

/// How far a tool call has come.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ToolStatus {
    /// The model is writing the call.
    #[default]
    Preparing,
    /// It was dispatched.
    Running,
    /// A person must allow it.
    AwaitingApproval,
    /// It gave a result.
    Completed,
    /// It gave an error.
    Failed,
    /// It was refused.
    Denied,
    /// It ran, and its step or run ended first.
    Interrupted,
    /// It was never dispatched.
    Abandoned,
}

impl ToolStatus {
    /// Whether the call has yet to reach an outcome.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Preparing | Self::Running | Self::AwaitingApproval)
    }
}

/// What became of a question to a person.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ApprovalStatus {
    /// It has no answer yet.
    #[default]
    Pending,
    /// The answer was yes.
    Approved,
    /// The answer was no.
    Denied,
    /// It was withdrawn.
    Cancelled,
    /// It was answered, and the log does not say how.
    Resolved,
}

/// What comes with the answer to an approval.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Answer<'a> {
    /// Who gave it.
    pub by: Option<&'a str>,
    /// Why, in that person's words.
    pub reason: Option<&'a str>,
}

/// One of the answers that an approval offers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ApprovalOption {
    /// The id to answer with.
    pub id: String,
    /// The answer in words.
    pub name: String,
    /// What it does: `allow-once`, `allow-always`, `reject-once` or `reject-always`.
    pub kind: String,
}

/// How far a subagent, a workflow or one of its members has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum WorkStatus {
    /// It is at work.
    #[default]
    Running,
    /// It waits for an answer.
    Suspended,
    /// It finished.
    Completed,
    /// It failed.
    Failed,
    /// Somebody stopped it.
    Cancelled,
    /// Its step or run ended first.
    Interrupted,
    /// The turn ended while it worked on in the background, or in a log of its own.
    Detached,
}

/// One line of a plan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct PlanItem {
    /// What is to be done.
    pub text: String,
    /// How far that has come.
    pub status: PlanStatus,
}

impl PlanItem {
    /// An item whose status is in a producer's own spelling.
    pub(crate) fn new(text: &str, status: Option<&str>) -> Self {
        let status = match status {
            Some("in_progress" | "in-progress") => PlanStatus::InProgress,
            Some("completed") => PlanStatus::Completed,
            _ => PlanStatus::Pending,
        };
        Self { text: text.into(), status }
    }
}

/// How far a [`PlanItem`] has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum PlanStatus {
    /// Not begun.
    Pending,
    /// Under way.
    InProgress,
    /// Done.
    Completed,
}

/// What the agent works towards over many turns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Goal {
    /// The goal in words.
    pub objective: String,
    /// `active`, `paused`, `blocked` or `complete`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<String>,
}

/// A message that waits in the agent's inbox.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct QueuedPrompt {
    /// The id that its `user` node will have.
    pub id: String,
    /// What the person wrote; `None` for injected context.
    pub text: Option<String>,
}

/// The other versions of the conversation that begin at a prompt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct VersionLists {
    /// The edits of the prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<VersionList>,
    /// The different things that have followed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<VersionList>,
}

/// Two or more versions, of which `chat/switch` can show any.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct VersionList {
    /// Opaque, and oldest first.
    pub ids: Vec<String>,
    /// The index of the one that the chat shows.
    pub shown: usize,
}
