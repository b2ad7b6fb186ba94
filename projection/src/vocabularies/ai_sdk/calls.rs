//! The chunks about tool calls and their approvals.

use super::{
    state::State,
    wire::{Call, Chunk, or_empty},
};
use crate::{
    event::{Answer, ApprovalStatus, ToolOutput, ToolStatus, Write},
    ledger::{Ledger, Question},
    vocabularies::json::filled,
};

impl State {
    pub(super) fn tool(&mut self, chunk: &Chunk<'_>, ledger: &mut Ledger<'_>) {
        match chunk {
            Chunk::ToolInputStart(call) => {
                self.start_call(&call.tool_call_id, or_empty(&call.tool_name), ledger);
                set_title(call, ledger);
            }
            Chunk::ToolInputDelta { tool_call_id: id, input_text_delta } => {
                let goes_on = |row| {
                    row >= self.step_from
                        || ledger.call(row).is_some_and(|call| call.state.is_open())
                };
                let row = ledger.find_call(id).filter(|row| goes_on(*row)).unwrap_or_else(|| {
                    if !ledger.is_call_undone(id) {
                        self.start_call(id, "", ledger);
                    }
                    ledger.call_or_new(id)
                });
                ledger.write_arguments(row, None, Write::Append(input_text_delta));
            }
            Chunk::ToolInputAvailable(call) => {
                self.input(call, ledger);
                ledger.dispatch_call(&call.tool_call_id);
            }
            Chunk::ToolInputError(call) | Chunk::ToolOutputError(call) => {
                if matches!(chunk, Chunk::ToolInputError(_)) {
                    self.input(call, ledger);
                }
                let output =
                    ToolOutput { error: call.error_text.as_deref(), ..ToolOutput::default() };
                ledger.settle_call(&call.tool_call_id, ToolStatus::Failed, output);
            }
            Chunk::ToolOutputAvailable { tool_call_id, output, preliminary } => {
                let status = if *preliminary == Some(true) {
                    ToolStatus::Running
                } else {
                    ToolStatus::Completed
                };
                let text = Some(output.as_ref().map_or("null", |output| &output.text));
                ledger.settle_call(
                    tool_call_id,
                    status,
                    ToolOutput { text, ..ToolOutput::default() },
                );
            }
            Chunk::ToolOutputDenied(call) => {
                ledger.settle_call(&call.tool_call_id, ToolStatus::Denied, ToolOutput::default())
            }
            Chunk::ToolApprovalRequest {
                approval_id,
                tool_call_id,
                reason,
                is_automatic,
                approval_descriptor,
            } => {
                let question = Question {
                    call_id: Some(tool_call_id),
                    reason: reason.as_deref(),
                    details: approval_descriptor.as_deref(),
                    automatic: *is_automatic == Some(true),
                    ..Question::default()
                };
                ledger.ask(approval_id.as_deref().unwrap_or(tool_call_id), question);
            }
            Chunk::ToolApprovalResponse { approval_id, approved, reason } => {
                ledger.decide_with(
                    approval_id,
                    if *approved { ApprovalStatus::Approved } else { ApprovalStatus::Denied },
                    Answer { by: None, reason: reason.as_deref() },
                );
            }
            _ => {}
        }
    }

    fn start_call(&mut self, id: &str, name: &str, ledger: &mut Ledger<'_>) {
        self.go_on(ledger);
        self.parts.seal(ledger);
        // A browser's tool gets no output. A later step that reuses its id means another call.
        if let Some(earlier) = ledger.find_call(id).filter(|row| *row < self.step_from)
            && ledger.call(earlier).is_some_and(|call| !call.asked && !call.is_being_written())
        {
            ledger.supersede_call(earlier);
        }
        ledger.start_call(id, name, self.message_id.as_deref());
    }

    fn input(&mut self, call: &Call<'_>, ledger: &mut Ledger<'_>) {
        let id = &call.tool_call_id;
        // A merged stream's steps may come between a call's start and its input.
        let is_begun = |row| {
            row >= self.step_from || ledger.call(row).is_some_and(|call| call.is_being_written())
        };
        if ledger.find_call(id).is_some_and(is_begun) {
            if ledger.paused_outcome().is_some() {
                self.go_on(ledger);
            }
        } else if !(ledger.runs.current.closed.is_stopped() && ledger.is_call_undone(id)) {
            self.start_call(id, or_empty(&call.tool_name), ledger);
        }
        let (row, arguments) =
            (ledger.call_or_new(id), call.input.as_ref().map_or("null", |input| &input.text));
        ledger.write_arguments(row, call.tool_name.as_deref(), Write::Replace(arguments));
        set_title(call, ledger);
    }
}

fn set_title(call: &Call<'_>, ledger: &mut Ledger<'_>) {
    if let Some(title) = call.title.as_deref().and_then(filled)
        && let Some(row) = ledger.find_call(&call.tool_call_id)
    {
        ledger.set_title(row, title);
    }
}
