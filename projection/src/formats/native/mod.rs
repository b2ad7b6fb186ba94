//! Translates DeepSeek Harness's vocabulary, the native one.

mod history;
mod message;
mod packed;
mod reply;
mod report;
pub(super) mod token;
mod wire;

pub(super) use packed::members;
pub use packed::{Row, unpack};
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub(super) use wire::{Envelope, Wire, decode};

use self::{
    history::History,
    message::{Message, attachments_of, failure_text, text_of},
    reply::Replies,
    report::{report, subagent},
    wire::{Data, Dispatch, Kind, Retry, Span},
};
use super::{
    Out,
    timeline::{Question, Vocabulary},
};
use crate::event::{ApprovalStatus, Body, ToolOutput, ToolStatus, TurnOutcome, WorkStatus, Write};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Translator {
    replies: Replies,
    history: History,
    /// A compaction's summary, until the message that puts it into effect.
    summary: Option<String>,
}

impl Translator {
    pub fn translate(&mut self, wire: &Wire<'_>, seq: u64, mut out: Out<'_>) {
        (out.turn, out.step) = (wire.turn, wire.step);
        match &wire.payload {
            Kind::Chunk(chunk) => self.replies.chunk(chunk, &mut out),
            Kind::Other { data, replaces } => {
                self.record_history(data, seq, *replaces, &mut out);
                match (&**data, replaces) {
                    (Data::User(message), Some(_)) => self.compaction(message, &mut out),
                    // A replacement changes what the model sees, and nothing that the reader saw.
                    (_, Some(_)) => {}
                    (data, None) => self.event(data, &mut out),
                }
            }
        }
    }

    fn event(&mut self, data: &Data<'_>, out: &mut Out<'_>) {
        match data {
            Data::TurnStart => {
                self.replies.reach_boundary();
                out.start_turn(Vocabulary::Native);
            }
            Data::TurnEnd { reason } => {
                self.replies.reach_boundary();
                end_turn(reason.as_ref().unwrap_or(&Value::Null), out);
            }
            Data::StepStart => out.start_step(),
            Data::StepEnd => {
                self.replies.reach_boundary();
                out.emit(Body::StepEnd);
                out.timeline.step = None;
            }
            Data::User(message) => input(message, message.injected_by(), false, out),
            Data::Steering(message) => input(message, message.injected_by(), true, out),
            Data::Developer(message) if !text_of(message.content(), "").is_empty() => {
                input(message, Some("developer"), false, out);
            }
            Data::Assistant(message) => self.replies.settle(message, out),
            Data::Attempt { stream } => {
                self.replies.attempt(stream.as_deref().unwrap_or_default(), out)
            }
            Data::ToolCall { call_id, id, name, arguments } => {
                let id = call_id.as_deref().or(id.as_deref()).unwrap_or_default();
                if !self.replies.dispatch(id) {
                    out.emit(Body::ToolStart { id, name });
                }
                if let Some(arguments) = arguments {
                    out.set_arguments(id, Some(name), &arguments.text);
                }
                out.emit(Body::ToolRun { id });
            }
            Data::ToolResult(message) => {
                self.replies.dispatch(message.call_id().unwrap_or_default());
                tool_result(message, out);
            }
            Data::DispatchStart(dispatch) => sub_call(dispatch, false, out),
            Data::DispatchEnd(dispatch) => sub_call(dispatch, true, out),
            Data::Retry(Retry { retry_id, retry, failure }) => {
                self.replies.void(out);
                let message = failure.as_ref().and_then(failure_text).unwrap_or_default();
                let id = retry_id.as_deref().unwrap_or_default();
                out.emit(Body::RetryScheduled { id, attempt: retry.unwrap_or(1), message });
            }
            Data::CompactionSummary { summary } => self.summary = Some(text_of(summary, "")),
            Data::ApprovalAsked { id, tool_name, call_id, reason } => {
                let (call_id, tool_name, reason) =
                    (call_id.as_deref(), tool_name.as_deref(), reason.as_deref());
                let question = Question { call_id, tool_name, reason, ..Question::default() };
                out.ask(
                    Vocabulary::Native,
                    id.as_deref().or(call_id).unwrap_or_default(),
                    question,
                );
            }
            Data::ApprovalDecided { id, call_id, outcome } => {
                out.decide(
                    id.as_deref().or(call_id.as_deref()).unwrap_or_default(),
                    approval_status(outcome),
                );
            }
            data => report(data, out),
        }
    }

    fn record_history(
        &mut self,
        data: &Data<'_>,
        seq: u64,
        replaces: Option<Span>,
        out: &mut Out<'_>,
    ) {
        let (message, role, injected) = match data {
            Data::User(message) | Data::Steering(message) => {
                (message, "user", message.injected_by().is_some())
            }
            Data::System(message) => (message, "system", true),
            Data::Developer(message) => (message, "developer", true),
            Data::Assistant(message) => (message, "assistant", false),
            Data::ToolResult(message) => {
                let role = message.role().filter(|role| *role == "tool").unwrap_or("user");
                let (id, content) =
                    (&self.history.place(seq, replaces, out), &message.result_for_model());
                let call_id = Some(message.call_id().unwrap_or_default());
                out.emit(Body::History { id, role, content, call_id, injected: false });
                return;
            }
            _ => return,
        };
        let id = &self.history.place(seq, replaces, out);
        out.emit(Body::History { id, role, content: message.content(), call_id: None, injected });
    }

    fn compaction(&mut self, message: &Message<'_>, out: &mut Out<'_>) {
        if message.source("kind") == Some("compact-checkpoint")
            || message.source("plugin") == Some("compact")
        {
            let summary = self.summary.take().unwrap_or_else(|| text_of(message.content(), "\n"));
            out.emit(Body::Compaction {
                id: message.source("compactionId").unwrap_or_default(),
                summary: &summary,
            });
        }
    }
}

fn end_turn(reason: &Value, out: &mut Out<'_>) {
    let outcome = match reason.as_str().or(reason["kind"].as_str()) {
        Some("blocked") => TurnOutcome::Blocked,
        Some("max-tokens") => TurnOutcome::MaxTokens,
        Some("interrupted") => TurnOutcome::Interrupted,
        Some("aborted" | "disposed") => TurnOutcome::Aborted,
        Some("error") => TurnOutcome::Error,
        Some("forked") => TurnOutcome::Forked,
        _ => TurnOutcome::Completed,
    };
    // The run that this turn wrapped has already ended it.
    let timeline = &out.timeline;
    if outcome == TurnOutcome::Completed
        && timeline.opened_by.is_none()
        && timeline.turns > 0
        && timeline.steps == 0
        && out.turn.is_none_or(|turn| turn == timeline.turn)
    {
        return;
    }
    let failure = reason.get("error").or(reason.get("failure")).unwrap_or(reason);
    out.end_turn(outcome, failure_text(failure).filter(|_| outcome == TurnOutcome::Error), false);
}

fn input(message: &Message<'_>, source: Option<&str>, steering: bool, out: &mut Out<'_>) {
    out.timeline.prompts += u64::from(source.is_none());
    out.emit(Body::Input {
        id: message.id().unwrap_or(&out.position.to_string()),
        fresh: true,
        source,
        write: Write::Replace(&text_of(message.content(), "\n")),
        attachments: &attachments_of(message.content()),
        steering,
    });
    let status = match source {
        Some("subagent-report") => WorkStatus::Running,
        // Only the summary's words say how it ended.
        Some("subagent-settled") => match message.source("summary").unwrap_or_default() {
            summary if summary.contains(" failed ") => WorkStatus::Failed,
            summary if summary.contains("before it finished") => WorkStatus::Interrupted,
            _ => WorkStatus::Completed,
        },
        _ => return,
    };
    if let Some(sender) = message.source("senderSessionId") {
        out.emit(subagent(Some(sender), None, status));
    }
}

fn tool_result(message: &Message<'_>, out: &mut Out<'_>) {
    let (status, answer) = if message.is_error() {
        (ToolStatus::Failed, ApprovalStatus::Cancelled)
    } else {
        (ToolStatus::Completed, ApprovalStatus::Approved)
    };
    let text = text_of(message.result_content(), "\n");
    let output = ToolOutput {
        text: message.has_content().then_some(&text),
        attachments: &attachments_of(message.result_content()),
        meta: message.meta.as_ref(),
        error: message.error.as_ref().and_then(failure_text),
    };
    out.settle_call(message.call_id().unwrap_or_default(), status, output, answer);
}

fn sub_call(dispatch: &Dispatch<'_>, ended: bool, out: &mut Out<'_>) {
    let content = dispatch.content.as_ref().unwrap_or(&Value::Null);
    let text = text_of(content, "\n");
    out.emit(Body::SubCall {
        root: &dispatch.root_call_id,
        parent: dispatch.parent_call_id.as_deref().unwrap_or(&dispatch.root_call_id),
        id: &dispatch.sub_call_id,
        name: dispatch.name.as_deref().unwrap_or_default(),
        arguments: dispatch.arguments.as_ref().map_or("", |arguments| &arguments.text),
        status: match (ended, dispatch.is_error) {
            (false, _) => ToolStatus::Running,
            (true, Some(true)) => ToolStatus::Failed,
            (true, _) => ToolStatus::Completed,
        },
        output: ToolOutput {
            text: ended.then_some(&text),
            attachments: &attachments_of(content),
            meta: None,
            error: dispatch.error.as_ref().and_then(failure_text),
        },
    });
}

fn approval_status(outcome: &str) -> ApprovalStatus {
    match outcome {
        "allowed-once" | "allowed" | "approved" => ApprovalStatus::Approved,
        "rejected" | "denied" => ApprovalStatus::Denied,
        "cancelled" | "canceled" | "unavailable" => ApprovalStatus::Cancelled,
        _ => ApprovalStatus::Resolved,
    }
}
