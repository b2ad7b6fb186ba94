//! Translates AG-UI.

mod chunks;
mod content;
mod messages;
mod run;
mod snapshot;
mod wire;

use std::collections::BTreeMap;

pub(super) use content::attachment;
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub(super) use wire::{Wire, decode};

use self::{
    chunks::Chunks,
    content::Content,
    messages::{Messages, Role},
    wire::{Channel, Kind, Phase, Piece},
};
use super::Out;
use crate::event::{ApprovalStatus, Body, ToolOutput, ToolStatus, TurnOutcome, WorkStatus};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Translator {
    messages: Messages,
    chunks: Chunks,
    /// The id given to the latest message that came without one, as old `THINKING_*` events do.
    unnamed: String,
    /// The call that each of this run's results answers, by message id.
    results: BTreeMap<String, String>,
    /// This run's `on_interrupt` events, as id and value.
    langgraph_interrupts: Vec<(String, String)>,
}

impl Translator {
    pub fn translate<'a>(&mut self, wire: &'a Wire<'_>, mut out: Out<'a>) {
        match wire {
            Wire::Stream(channel, phase, piece) => {
                out.subagent = piece.subagent_run_id.as_deref();
                self.stream(*channel, *phase, piece, &mut out);
            }
            Wire::Other(other) => {
                let (kind, agent) = (&other.0, other.1.as_deref());
                self.close_chunks_before(kind, agent, &mut out);
                out.subagent = agent;
                self.event(kind, &mut out);
            }
        }
    }

    fn stream(&mut self, channel: Channel, phase: Phase, piece: &Piece<'_>, out: &mut Out<'_>) {
        if phase == Phase::Chunk {
            return self.chunks.chunk(channel, piece, &mut self.messages, out);
        }
        self.chunks.close(
            |agent| agent == piece.subagent_run_id.as_deref(),
            &mut self.messages,
            out,
        );
        if piece.id(channel).is_none() && (phase == Phase::Start || self.unnamed.is_empty()) {
            self.unnamed = format!("@{}", out.position);
        }
        let id = piece.id(channel).unwrap_or(&self.unnamed);
        match (phase, &piece.delta) {
            (Phase::Start, _) => self.messages.start(channel, id, piece.role_or_name(channel), out),
            (Phase::Content, Some(delta)) => self.messages.append(channel, id, delta, out),
            _ => self.messages.end(channel, id, out),
        }
    }

    fn close_chunks_before(&mut self, kind: &Kind<'_>, agent: Option<&str>, out: &mut Out<'_>) {
        match kind {
            Kind::MessagesSnapshot { .. } => self.chunks.close(|_| true, &mut self.messages, out),
            Kind::RunStarted { .. }
            | Kind::RunFinished { .. }
            | Kind::RunError { .. }
            | Kind::Raw
            | Kind::ActivitySnapshot { .. }
            | Kind::ActivityDelta { .. }
            | Kind::ReasoningEncryptedValue { .. }
            | Kind::SubagentStarted { .. } => {}
            _ => self.chunks.close(|open| open == agent, &mut self.messages, out),
        }
    }

    fn event<'a>(&mut self, kind: &'a Kind<'_>, out: &mut Out<'a>) {
        match kind {
            Kind::RunStarted { input } => self.start_run(input.as_ref(), out),
            Kind::RunFinished { outcome, usage } => {
                self.finish_run(outcome.as_ref().unwrap_or(&Value::Null), usage.as_ref(), out);
            }
            Kind::RunError { message, usage } => {
                self.end_run(
                    TurnOutcome::Error,
                    message.as_ref().map(|message| &*message.text),
                    usage.as_ref(),
                    out,
                );
            }
            Kind::StepStarted if out.subagent.is_none() && out.timeline.opened_by.is_some() => {
                out.start_step()
            }
            Kind::ToolCallResult { message_id, tool_call_id, content } => {
                self.messages.result(tool_call_id, &Content::of(content.as_ref()), None, out);
                self.results
                    .extend(message_id.as_deref().map(|id| (id.into(), tool_call_id.to_string())));
            }
            Kind::ReasoningEncryptedValue { entity_id: Some(id), encrypted_value: Some(value) } => {
                self.pydantic_outcome(id, value, out);
            }
            Kind::StateSnapshot { snapshot } => _ = out.emit(Body::State(snapshot)),
            Kind::StateDelta { delta } => _ = out.emit(Body::StatePatch(delta)),
            Kind::MessagesSnapshot { messages, metadata } => {
                self.messages.replace(messages, metadata.as_ref(), out)
            }
            Kind::ActivitySnapshot { message_id: id, activity_type, content, replace }
                if *replace != Some(false) || !self.messages.held.contains_key(&**id) =>
            {
                self.messages.activity(id, activity_type, content, out);
            }
            Kind::ActivityDelta { message_id: id, activity_type, patch } => {
                if let Some(Role::Activity(name)) =
                    self.messages.held.get_mut(&**id).map(|held| &mut held.role)
                {
                    *name = activity_type.as_deref().unwrap_or(name).into();
                    out.emit(Body::CustomPatch { id, name: activity_type.as_deref(), patch });
                }
            }
            Kind::SubagentStarted { .. } | Kind::SubagentFinished { .. } => subagent(kind, out),
            Kind::SubagentError { .. } => {
                self.messages.interrupt_subagent(out);
                subagent(kind, out);
            }
            Kind::Custom { name, value } if &**name == "on_interrupt" => {
                let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
                self.langgraph_interrupts.push((out.position.to_string(), text));
            }
            Kind::Custom { name, value } => _ = out.emit(Body::Custom { id: None, name, value }),
            _ => {}
        }
    }

    /// A result has no error flag, so Pydantic AI follows it with its outcome as an "encrypted" value.
    fn pydantic_outcome(&self, message_id: &str, value: &str, out: &mut Out<'_>) {
        let Some(id) = self.results.get(message_id) else { return };
        let value: Value = serde_json::from_str(value).unwrap_or_default();
        let status = match value["pydantic_ai"]["outcome"].as_str() {
            Some("failed" | "retried") => ToolStatus::Failed,
            Some("denied") => {
                out.amend(id, ApprovalStatus::Denied);
                ToolStatus::Denied
            }
            _ => return,
        };
        out.emit(Body::ToolResult { id, status, output: ToolOutput::default() });
    }
}

fn subagent<'a>(kind: &'a Kind<'_>, out: &mut Out<'a>) {
    // The tag names the subagent itself, whose own node belongs to its parent.
    let id = out.subagent.take().unwrap_or_default();
    let (mut name, mut call_id, mut error) = (None, None, None);
    let status = match kind {
        Kind::SubagentStarted { name: given, parent_tool_call_id, parent_subagent_run_id } => {
            (name, call_id) = (given.as_deref(), parent_tool_call_id.as_deref());
            out.subagent = parent_subagent_run_id.as_deref();
            WorkStatus::Running
        }
        Kind::SubagentError { message } => {
            error = message.as_deref();
            WorkStatus::Failed
        }
        Kind::SubagentFinished { outcome: Some(outcome) } if outcome["type"] == "suspended" => {
            WorkStatus::Suspended
        }
        _ => WorkStatus::Completed,
    };
    out.emit(Body::Subagent {
        id,
        status,
        name,
        session_id: None,
        call_id,
        error,
        this_log: false,
    });
}
