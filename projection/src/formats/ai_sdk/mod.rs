//! Translates the AI SDK's UI message stream.

mod parts;
mod wire;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;
pub(super) use wire::{Wire, decode};

use self::{
    parts::Parts,
    wire::{Call, Chunk, DataPart, Resource, Text},
};
use super::{
    Out,
    json::Str,
    timeline::{Question, Vocabulary::AiSdk},
};
use crate::event::{
    ApprovalStatus, Attachment, AttachmentType, Body, Item, ToolOutput, ToolStatus, TurnOutcome,
    Write,
};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Translator {
    message_id: Option<String>,
    /// The prompts logged before this message. A new one begins a new message.
    prompts: u64,
    /// The node of each of this message's data parts, by name and id.
    data: BTreeMap<(String, String), String>,
    parts: Parts,
    /// The name of each call that has no output yet, and whether it asked for approval.
    open_calls: BTreeMap<String, (String, bool)>,
    /// A call's id names it only within its step.
    step_calls: BTreeSet<String>,
    /// A step is under way or a prompt has come, so a `start` with no id is another response.
    mid_step: bool,
    /// The latest turn that has had a `start`.
    started_turn: u64,
}

impl Translator {
    pub fn translate(&mut self, wire: &Wire<'_>, mut out: Out<'_>) {
        if self.prompts != out.timeline.prompts {
            self.prompts = out.timeline.prompts;
            self.parts.seal(&mut out);
            self.data.clear();
            self.mid_step = true;
        }
        match wire {
            Wire::Chunk(chunk) => self.chunk(chunk, &mut out),
            Wire::Data(_, DataPart { transient: Some(true), .. }) => {}
            Wire::Data(name, DataPart { id, data, .. }) => {
                self.data(name, id.as_deref(), data, &mut out)
            }
        }
    }

    fn chunk(&mut self, chunk: &Chunk<'_>, out: &mut Out<'_>) {
        match chunk {
            Chunk::TextDelta(Text { id, delta }) => {
                self.parts.delta(or_empty(id), false, delta, out)
            }
            Chunk::ReasoningDelta(Text { id, delta }) => {
                self.parts.delta(or_empty(id), true, delta, out)
            }
            Chunk::TextStart { id } => _ = self.parts.start(or_empty(id), false, out),
            Chunk::ReasoningStart { id } => _ = self.parts.start(or_empty(id), true, out),
            Chunk::ReasoningEnd { id } => self.parts.end(or_empty(id), true, out),
            Chunk::TextEnd { id, citations } => {
                for source in
                    citations.iter().flatten().filter_map(|citation| citation.source.as_ref())
                {
                    self.parts.attach(&attachment(source, AttachmentType::Source), false, out);
                }
                self.parts.end(or_empty(id), false, out);
            }
            Chunk::SourceUrl(source) => {
                self.parts.attach(&attachment(source, AttachmentType::Source), false, out)
            }
            Chunk::File(resource) => self.parts.attach(&file(resource), false, out),
            Chunk::ReasoningFile(resource) => self.parts.attach(&file(resource), true, out),
            Chunk::Custom { kind } => self.data(kind, None, &Value::Null, out),
            Chunk::SteeringMessage { id, parts } => self.steer(id.as_deref(), parts, out),

            Chunk::Start { message_id } => self.start(message_id.as_deref(), out),
            Chunk::StartStep => self.start_step(out),
            Chunk::FinishStep => {
                self.mid_step = false;
                self.parts.seal(out);
            }
            Chunk::ResetStep => self.reset_step(out),
            Chunk::Finish { finish_reason } => match finish_reason.as_deref() {
                Some("error") => self.end(TurnOutcome::Error, None, out),
                Some("length") => self.end(TurnOutcome::MaxTokens, None, out),
                Some("content-filter") => self.end(TurnOutcome::Blocked, None, out),
                Some("interrupted") => self.end(TurnOutcome::Interrupted, None, out),
                _ => self.end(TurnOutcome::Completed, None, out),
            },
            Chunk::Abort => self.end(TurnOutcome::Aborted, None, out),
            Chunk::Error { error_text } => {
                out.ensure_turn(AiSdk);
                self.end(TurnOutcome::Error, error_text.as_ref().map(|error| &*error.text), out);
            }
            chunk => self.tool(chunk, out),
        }
    }

    fn tool(&mut self, chunk: &Chunk<'_>, out: &mut Out<'_>) {
        match chunk {
            Chunk::ToolInputStart(call) => {
                self.start_call(&call.tool_call_id, or_empty(&call.tool_name), out)
            }
            Chunk::ToolInputDelta { tool_call_id: id, input_text_delta } => {
                if !self.open_calls.contains_key(&**id) && !self.step_calls.contains(&**id) {
                    self.start_call(id, "", out);
                }
                out.emit(Body::ToolArguments {
                    id,
                    name: None,
                    write: Write::Append(input_text_delta),
                });
            }
            Chunk::ToolInputAvailable(call) => {
                self.input(call, out);
                out.emit(Body::ToolRun { id: &call.tool_call_id });
            }
            Chunk::ToolInputError(call) | Chunk::ToolOutputError(call) => {
                if matches!(chunk, Chunk::ToolInputError(_)) {
                    self.input(call, out);
                }
                let output =
                    ToolOutput { error: call.error_text.as_deref(), ..ToolOutput::default() };
                self.output(&call.tool_call_id, ToolStatus::Failed, output, out);
            }
            Chunk::ToolOutputAvailable { tool_call_id, output, preliminary } => {
                let status = if *preliminary == Some(true) {
                    ToolStatus::Running
                } else {
                    ToolStatus::Completed
                };
                let text = Some(output.as_ref().map_or("null", |output| &output.text));
                self.output(
                    tool_call_id,
                    status,
                    ToolOutput { text, ..ToolOutput::default() },
                    out,
                );
            }
            Chunk::ToolOutputDenied(call) => {
                self.output(&call.tool_call_id, ToolStatus::Denied, ToolOutput::default(), out)
            }
            Chunk::ToolApprovalRequest { approval_id, tool_call_id, reason, is_automatic } => {
                let tool_name = self.open_calls.get_mut(&**tool_call_id).map(|(name, asked)| {
                    *asked = true;
                    name.as_str()
                });
                let (call_id, reason, automatic) =
                    (Some(&**tool_call_id), reason.as_deref(), *is_automatic == Some(true));
                let question =
                    Question { call_id, tool_name, reason, automatic, response_schema: None };
                out.ask(AiSdk, approval_id.as_deref().unwrap_or(tool_call_id), question);
            }
            Chunk::ToolApprovalResponse { approval_id, approved } => {
                out.decide(
                    approval_id,
                    if *approved { ApprovalStatus::Approved } else { ApprovalStatus::Denied },
                );
            }
            _ => {}
        }
    }

    fn start(&mut self, message_id: Option<&str>, out: &mut Out<'_>) {
        let running = out.timeline.opened_by == Some(AiSdk);
        let mid_step = std::mem::take(&mut self.mid_step) || self.parts.has_open();
        // A backend may send sources or a greeting before it begins the model's stream.
        let began_early = running
            && self.started_turn != out.timeline.turns
            && out.timeline.steps == 0
            && !self.parts.has_open();
        if began_early {
            self.parts.seal(out);
        }
        let same_message = match message_id {
            Some(_) => message_id == self.message_id.as_deref(),
            None => running && !mid_step,
        };
        if !same_message {
            self.parts.forget_open();
            self.leave_step();
        }
        if !same_message && message_id.is_some() {
            self.message_id = message_id.map(Into::into);
            self.data.clear();
        }
        // Merged streams repeat `start` inside one response.
        if !running || !(same_message || began_early) {
            out.start_turn(AiSdk);
        }
        self.started_turn = out.timeline.turns;
    }

    /// Returns what the step has shown.
    fn leave_step(&mut self) -> Vec<(Item, String)> {
        self.step_calls.clear();
        std::mem::take(&mut self.parts.in_step)
    }

    fn start_step(&mut self, out: &mut Out<'_>) {
        out.ensure_turn(AiSdk);
        self.parts.seal(out);
        self.leave_step();
        self.mid_step = true;
        // The model is only asked again once earlier approvals have their answers.
        let turn = out.timeline.turns;
        out.decide_all(
            |approval| approval.asked_in == AiSdk && approval.turn < turn,
            ApprovalStatus::Resolved,
        );
        out.start_step();
    }

    fn reset_step(&mut self, out: &mut Out<'_>) {
        self.parts.forget_open();
        let shown = self.leave_step();
        let customs: BTreeSet<_> =
            shown.iter().filter(|(item, _)| *item == Item::Custom).map(|(_, id)| id).collect();
        if !customs.is_empty() {
            self.data.retain(|_, node| !customs.contains(&*node));
        }
        for (item, id) in shown {
            if item == Item::Call {
                self.open_calls.remove(&id);
                out.decide_all(
                    |approval| approval.call_id.as_ref() == Some(&id),
                    ApprovalStatus::Cancelled,
                );
            }
            out.emit(Body::Retract { item, id: &id });
        }
    }

    fn end(&mut self, outcome: TurnOutcome, error: Option<&str>, out: &mut Out<'_>) {
        self.parts.leave_reply();
        if out.timeline.opened_by.is_some() {
            let hands_over = matches!(outcome, TurnOutcome::Completed | TurnOutcome::MaxTokens);
            out.end_turn(outcome, error, hands_over);
        }
    }

    fn data(&mut self, name: &str, id: Option<&str>, value: &Value, out: &mut Out<'_>) {
        let known = id.and_then(|id| self.data.get(&(name.into(), id.into()))).cloned();
        let node = known.clone().unwrap_or_else(|| out.position.to_string());
        if known.is_none() {
            self.parts.seal(out);
            self.parts.in_step.push((Item::Custom, node.clone()));
            self.data.extend(id.map(|id| ((name.into(), id.into()), node.clone())));
        }
        out.emit(Body::Custom { id: Some(&node), name, value });
    }

    fn steer(&mut self, id: Option<&str>, parts: &[Resource], out: &mut Out<'_>) {
        self.parts.seal(out);
        let texts: Vec<_> = parts.iter().filter_map(|part| part.text.as_deref()).collect();
        let files: Vec<_> = parts.iter().filter(|part| part.url.is_some()).map(file).collect();
        out.emit(Body::Input {
            id: id.unwrap_or(&out.position.to_string()),
            fresh: true,
            source: None,
            write: Write::Replace(&texts.join("\n")),
            attachments: &files,
            steering: true,
        });
    }

    fn start_call(&mut self, id: &str, name: &str, out: &mut Out<'_>) {
        out.ensure_turn(AiSdk);
        self.parts.seal(out);
        let earlier = self.open_calls.insert(id.into(), (name.into(), false));
        if self.step_calls.insert(id.into()) {
            self.parts.in_step.push((Item::Call, id.into()));
            // A browser's tool gets no output. A later step that reuses its id means another call.
            if earlier.is_some_and(|(_, asked)| !asked) {
                out.interrupt_call(id);
            }
        }
        out.emit(Body::ToolStart { id, name });
    }

    fn input(&mut self, call: &Call<'_>, out: &mut Out<'_>) {
        if !self.step_calls.contains(&*call.tool_call_id) {
            self.start_call(&call.tool_call_id, or_empty(&call.tool_name), out);
        }
        let arguments = call.input.as_ref().map_or("null", |input| &input.text);
        out.set_arguments(&call.tool_call_id, call.tool_name.as_deref(), arguments);
    }

    fn output(&mut self, id: &str, status: ToolStatus, output: ToolOutput<'_>, out: &mut Out<'_>) {
        if !status.is_open() {
            self.open_calls.remove(id);
        }
        let answer = if status == ToolStatus::Denied {
            ApprovalStatus::Denied
        } else {
            ApprovalStatus::Approved
        };
        out.settle_call(id, status, output, answer);
    }
}

fn or_empty<'a>(text: &'a Option<Str<'_>>) -> &'a str {
    text.as_deref().unwrap_or_default()
}

fn file(resource: &Resource) -> Attachment {
    attachment(resource, AttachmentType::of(resource.media_type.as_deref()))
}

fn attachment(resource: &Resource, kind: AttachmentType) -> Attachment {
    Attachment {
        kind,
        media_type: resource.media_type.clone(),
        name: resource.title.clone().or(resource.filename.clone()),
        url: resource.url.clone(),
        id: resource.source_id.clone(),
    }
}
