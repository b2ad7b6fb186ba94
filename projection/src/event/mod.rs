//! The one typed set of events that every vocabulary is translated into.

mod attachment;
mod content;
mod delta;
mod original;
mod row;
mod source;
mod tags;
mod tokens;

use std::num::NonZeroU64;

use serde_json::Value;

pub use attachment::{Attachment, AttachmentType, File};
pub(crate) use content::Speed;
pub use content::{
    Answer, ApprovalOption, ApprovalStatus, Goal, PlanItem, PlanStatus, QueuedPrompt, RunState,
    Timing, ToolStatus, TurnFacts, TurnOutcome, Usage, VersionList, VersionLists, WorkStatus,
};
pub(crate) use delta::Streamed;
pub use delta::{Delta, Write};
pub(crate) use original::{Format, Layout, Original, Piece, Shape, Shows, hole};
pub use row::RowId;
pub use source::Source;
pub(crate) use tags::{MOST_META_BYTES, TagChanges, merge_meta};
pub use tags::{Tags, check_label};
pub use tokens::Tokens;

use crate::{
    entry::{Fault, Origin},
    limits::Limits,
};

/// Something that happened in a session. One log entry gives any number of these.
#[derive(Debug)]
#[non_exhaustive]
pub struct Event<'a> {
    /// What happened.
    pub body: Body<'a>,
    /// The count of log events folded before this one's entry.
    pub position: u64,
    /// The producer's timestamp, in Unix milliseconds.
    pub time: Option<i64>,
    /// The turn that it belongs to.
    pub turn: Option<u64>,
    /// The step that it belongs to.
    pub step: Option<u64>,
    /// The subagent that caused it.
    pub subagent: Option<&'a str>,
    /// The name of the run or lane that caused it.
    pub lane: Option<&'a str>,
    /// The producer's id for the message that it is part of.
    pub message_id: Option<&'a str>,
    /// Its entry.
    pub(crate) origin: &'a Origin,
    /// The row that it is about. Producers reuse their ids, so only this says exactly which.
    pub(crate) row: Option<RowId>,
    /// The turn that is open, counted from 1 whatever number its producer gave it.
    pub(crate) turn_id: Option<u64>,
    /// For the start of a turn, whose it is.
    pub(crate) writer: Option<&'a str>,
    /// Whether the session has another run, at work or waiting. A lane is no company to its parent.
    pub(crate) has_company: bool,
    /// The length of the log's known events, up to and including this one's entry.
    pub(crate) log_bytes: u64,
    /// For a [`Body::Plan`] that its vocabulary keeps item by item.
    pub(crate) plan_edit: Option<&'a PlanEdit>,
}

/// How a plan differs from the version before it.
#[derive(Debug)]
pub(crate) struct PlanEdit {
    /// It counts up by one.
    pub version: u64,
    /// The one item that is new or changed, if that is all.
    pub index: Option<usize>,
}

impl<'a> Event<'a> {
    /// An event that is in no run.
    pub(crate) fn bare(
        body: Body<'a>,
        origin: &'a Origin,
        position: u64,
        time: Option<i64>,
    ) -> Self {
        let (turn, step, subagent, lane, message_id, row, turn_id, writer, plan_edit) =
            Default::default();
        Self {
            body,
            position,
            time,
            turn,
            step,
            subagent,
            lane,
            message_id,
            origin,
            row,
            turn_id,
            writer,
            has_company: false,
            log_bytes: 0,
            plan_edit,
        }
    }

    /// The log's own event, if this is one and its `type` is among `names`.
    pub fn source_named(&self, names: &[impl AsRef<str>]) -> Option<&'a Source<'a>> {
        match self.body {
            Body::Source(source) if names.iter().any(|name| name.as_ref() == source.name()) => {
                Some(source)
            }
            _ => None,
        }
    }

    /// When it was logged, or else when its producer says that it happened.
    pub(crate) fn at(&self) -> Option<NonZeroU64> {
        let own = || u64::try_from(self.time?).ok().filter(|time| *time < Limits::SEQ_END);
        self.origin.time().or_else(own).and_then(NonZeroU64::new)
    }

    /// The images and files that it brings.
    pub(crate) fn attachments(&self) -> &[Attachment] {
        match &self.body {
            Body::Input { attachments, .. } => attachments,
            Body::ReplyAttachment { attachment, .. } => std::slice::from_ref(attachment),
            Body::ToolResult { output, .. } | Body::SubCall { output, .. } => output.attachments,
            _ => &[],
        }
    }

    /// Whether this tells of a flaw in the log, and not of the conversation.
    pub(crate) fn is_flaw(&self) -> bool {
        use Body::{BadEvent, Conflict, Diverged, Gap, HistoryTrimmed, Stray};
        matches!(
            self.body,
            Gap { .. }
                | HistoryTrimmed
                | BadEvent { .. }
                | Conflict { .. }
                | Stray { .. }
                | Diverged
        )
    }

    /// Whether this adds a piece to streamed text.
    pub fn is_token(&self) -> bool {
        self.token().is_some()
    }

    /// What it adds a piece to, if it does.
    pub(crate) fn token(&self) -> Option<Token> {
        match self.body {
            Body::Input { write: Write::Append(_), .. } => Some(Token::Input),
            Body::ReplyText { write: Write::Append(_), .. } => Some(Token::Reply),
            Body::ToolArguments { write: Write::Append(_), .. } => Some(Token::Arguments),
            _ => None,
        }
    }
}

/// The three things whose text streams.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Token {
    Input,
    Reply,
    Arguments,
}

impl Token {
    pub const ALL: [Self; 3] = [Self::Input, Self::Reply, Self::Arguments];
}

/// The thing that a [`Body::Retract`] takes back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Item {
    /// A prompt or a piece of context.
    Input,
    /// A reply from the model.
    Reply,
    /// A tool call.
    Call,
    /// A custom value.
    Custom,
    /// A question to a person.
    Approval,
    /// The ending of a turn.
    Turn,
}

/// What an [`Event`] says. An `id` names the thing that the event is about.
#[derive(Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Body<'a> {
    /// The log's own event, whatever its type. It follows the events translated from it.
    Source(&'a Source<'a>),

    /// The agent woke.
    TurnStart,
    /// The agent stopped. With `hands_over`, it did so in good order and its unanswered calls
    /// wait for the client; with `waiting`, an approval is pending too.
    #[non_exhaustive]
    TurnEnd {
        outcome: TurnOutcome,
        error: Option<&'a str>,
        error_code: Option<&'a str>,
        hands_over: bool,
        waiting: bool,
        facts: &'a TurnFacts,
    },
    /// A request to the model began.
    StepStart,
    /// A step ended, and whatever it left open will not finish.
    StepEnd,

    /// A person's prompt or, with a `source`, injected context. `fresh` starts a new message.
    #[non_exhaustive]
    Input {
        id: &'a str,
        fresh: bool,
        source: Option<&'a str>,
        write: Write<'a>,
        attachments: &'a [Attachment],
        steering: bool,
    },
    /// A reply began or, without `fresh`, went on after it had ended.
    #[non_exhaustive]
    ReplyStart { id: &'a str, fresh: bool },
    /// Text or reasoning for the block of a reply that sorts at `slot`.
    #[non_exhaustive]
    ReplyText { id: &'a str, slot: u64, reasoning: bool, write: Write<'a> },
    /// A file, image or source for the block at `slot`. `reasoning` marks one made while thinking.
    #[non_exhaustive]
    ReplyAttachment { id: &'a str, slot: u64, reasoning: bool, attachment: &'a Attachment },
    /// A reply ended. With `blocks`, only the slots below that number remain.
    #[non_exhaustive]
    ReplyEnd {
        id: &'a str,
        interrupted: bool,
        blocks: Option<u64>,
        usage: Option<Usage>,
        timing: Timing,
    },
    /// Something left the conversation. It is `spent` if it had really happened and was then edited
    /// away, and not if the producer took it back, as for a retry. If it is `kept` in a version, it may
    /// be [restored](Self::Restore).
    #[non_exhaustive]
    Retract { item: Item, id: &'a str, spent: bool, kept: bool },

    /// The model began to write a call, or began an open one again.
    #[non_exhaustive]
    ToolStart { id: &'a str, name: &'a str },
    /// A call's arguments, and its name where that is given again. They are `verbatim` if their
    /// producer has them as text, and not as JSON whose spacing means nothing.
    #[non_exhaustive]
    ToolArguments { id: &'a str, name: Option<&'a str>, write: Write<'a>, verbatim: bool },
    /// A call was dispatched.
    #[non_exhaustive]
    ToolRun { id: &'a str },
    /// A call's status, with its output if there is any.
    #[non_exhaustive]
    ToolResult { id: &'a str, status: ToolStatus, output: ToolOutput<'a> },
    /// A call nested under `parent`, somewhere in the card of `root`.
    #[non_exhaustive]
    SubCall {
        root: &'a str,
        parent: &'a str,
        id: &'a str,
        name: &'a str,
        arguments: &'a str,
        status: ToolStatus,
        output: ToolOutput<'a>,
    },

    /// A person was asked. Nobody waits for an `automatic` approval, which a policy decides.
    #[non_exhaustive]
    ApprovalAsked {
        id: &'a str,
        call_id: Option<&'a str>,
        tool_name: Option<&'a str>,
        reason: Option<&'a str>,
        response_schema: Option<&'a Value>,
        details: Option<&'a Value>,
        expires_at: Option<&'a str>,
        options: &'a [ApprovalOption],
        automatic: bool,
    },
    /// An approval was settled. There is no `answer` where that is only inferred.
    #[non_exhaustive]
    ApprovalDecided {
        id: &'a str,
        call_id: Option<&'a str>,
        status: ApprovalStatus,
        answer: Option<Answer<'a>>,
    },

    /// A failed request will be made again.
    #[non_exhaustive]
    RetryScheduled { id: &'a str, attempt: u64, message: &'a str },
    /// The wait before a retry is over.
    #[non_exhaustive]
    RetryStarted { id: &'a str, attempt: u64 },
    /// The agent's whole plan.
    Plan(&'a [PlanItem]),
    /// News of a subagent. `this_log` says that the log being folded is the subagent's own.
    #[non_exhaustive]
    Subagent {
        id: &'a str,
        status: WorkStatus,
        name: Option<&'a str>,
        session_id: Option<&'a str>,
        call_id: Option<&'a str>,
        error: Option<&'a str>,
        error_code: Option<&'a str>,
        this_log: bool,
    },
    /// A workflow began or ended.
    #[non_exhaustive]
    Workflow { id: &'a str, name: Option<&'a str>, status: WorkStatus },
    /// A workflow's member began or ended.
    #[non_exhaustive]
    WorkflowMember {
        id: &'a str,
        number: u64,
        status: WorkStatus,
        label: Option<&'a str>,
        phase: Option<&'a str>,
        session_id: Option<&'a str>,
    },
    /// A person ran a slash command.
    #[non_exhaustive]
    CommandRun { id: &'a str, name: &'a str, args: &'a str },
    /// A command finished.
    #[non_exhaustive]
    CommandDone { id: &'a str, failed: bool, text: Option<&'a str> },
    /// Earlier history was replaced by a summary. One that `amends` gives a known compaction its
    /// summary, and an `injected` summary was logged as context.
    #[non_exhaustive]
    Compaction { id: &'a str, summary: &'a str, amends: bool, injected: bool },

    /// A value of the application's own. With no `id` it never changes.
    #[non_exhaustive]
    Custom { id: Option<&'a str>, name: &'a str, value: &'a Value },
    /// A JSON Patch to a custom value.
    #[non_exhaustive]
    CustomPatch { id: &'a str, name: Option<&'a str>, patch: &'a [Value] },
    /// The whole shared state.
    State(&'a Value),
    /// A JSON Patch to the shared state.
    StatePatch(&'a [Value]),

    /// An edit to the prompts that wait for the next turn or, with `next_step`, the next step.
    /// `taken` says that the agent consumed those removed.
    #[non_exhaustive]
    Inbox {
        next_step: bool,
        start: usize,
        removed: usize,
        inserted: &'a [QueuedPrompt],
        taken: bool,
    },
    /// The tokens of one `request`. A later report on the same request replaces this one, and one
    /// on the `whole_turn` replaces all those of its turn. `session` is the sum so far.
    #[non_exhaustive]
    Usage { request: u64, usage: Usage, whole_turn: bool, session: Usage },
    /// The session's title.
    Title(&'a str),
    /// All of the session's labels and `meta`, after a change to them.
    Tags(&'a Tags),
    /// The session's goal, or its removal.
    Goal(Option<&'a Goal>),
    /// Whether the agent only plans.
    PlanMode(bool),
    /// The model in use, and the tokens that it can take.
    #[non_exhaustive]
    Model { name: &'a str, context_window: Option<u64> },

    /// The events numbered `from` to `to`, inclusive, never came. With a `writer`, those are its
    /// own numbers.
    #[non_exhaustive]
    Gap { from: u64, to: u64, writer: Option<&'a str> },
    /// The start of the log is gone.
    HistoryTrimmed,
    /// An entry could not be used. `run` is the position of the first in an unbroken run of such.
    /// With `may_change_state`, it cannot be told that the entry left the shared state alone.
    #[non_exhaustive]
    BadEvent { origin: Origin, fault: &'a Fault, run: u64, may_change_state: bool },

    /// The turn that had ended goes on. Its ending has been retracted, and it will have another.
    TurnResumed,
    /// More is known of a turn that has ended.
    TurnUpdated(&'a TurnFacts),
    /// The name of whoever wrote an input or a reply.
    #[non_exhaustive]
    Speaker { item: Item, id: &'a str, name: &'a str },
    /// A call's status changed for a reason other than its own events: an approval, or the end of
    /// its step or turn. A `nested` call began with a [`SubCall`](Self::SubCall).
    #[non_exhaustive]
    ToolState { id: &'a str, nested: bool, status: ToolStatus },
    /// A message was deleted for good. Each of its rows has been retracted.
    #[non_exhaustive]
    MessageDeleted { id: &'a str },
    /// What a call does, in words for people.
    #[non_exhaustive]
    ToolTitle { id: &'a str, title: &'a str },
    /// How many tokens the model's context holds, and how many it can.
    #[non_exhaustive]
    ContextSize { tokens: Option<u64>, window: Option<u64> },
    /// Something that the reader should know, and that does not end the run.
    #[non_exhaustive]
    Advisory { text: &'a str },
    /// An entry was dropped because an earlier one, with other content, had its number. `run` and
    /// `may_change_state` are as for a [`BadEvent`](Self::BadEvent).
    #[non_exhaustive]
    Conflict {
        origin: Origin,
        number: u64,
        writer: Option<&'a str>,
        run: u64,
        may_change_state: bool,
    },
    /// The [`Gap`](Self::Gap) that began at `from` was none: one entry had a wrong `number`.
    #[non_exhaustive]
    Stray { from: u64, number: u64, writer: Option<&'a str> },
    /// What follows was written by a producer that had lost the entries just before it.
    Diverged,
    /// Two responses were written to one run at once, and nothing tells their pieces apart.
    Overlap,
    /// A lane stopped, or its parent did while lanes were at work. The turn goes on. The fields are
    /// those of a [`TurnEnd`](Self::TurnEnd).
    #[non_exhaustive]
    LaneEnd {
        outcome: TurnOutcome,
        error: Option<&'a str>,
        error_code: Option<&'a str>,
        waiting: bool,
    },
    /// A backend has accepted a prompt, and will log it when its turn comes.
    #[non_exhaustive]
    PromptQueued { id: &'a str, text: &'a str },
    /// The application's own JSON about a prompt.
    #[non_exhaustive]
    PromptMetadata { id: &'a str, metadata: &'a Value },
    /// Something is back as it was, since its version shows again.
    #[non_exhaustive]
    Restore { item: Item, id: &'a str },
    /// A settled log has brought this call, with all that had happened to it.
    #[non_exhaustive]
    SettledCall { id: &'a str },
    /// The versions that begin at a prompt, if it has any.
    #[non_exhaustive]
    PromptVersions { id: &'a str, versions: Option<&'a VersionLists> },
}

/// What a tool gave back.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct ToolOutput<'a> {
    /// The result as text; `None` if the producer gave no result.
    pub text: Option<&'a str>,
    /// Images and files in the result.
    pub attachments: &'a [Attachment],
    /// Free JSON from the tool.
    pub meta: Option<&'a Value>,
    /// What went wrong.
    pub error: Option<&'a str>,
    /// How many bytes at the start of `text` are the call's previous result, if it streams.
    pub(crate) kept: Option<usize>,
    /// How it was written, unless that was as plain text.
    pub(crate) layout: Option<&'a Layout>,
}
