//! The chunks about tool calls and their approvals.

use super::{
    state::State,
    wire::{Call, Chunk, or_empty},
};
use crate::{
    conversation::Spot,
    event::{Answer, ApprovalStatus, Layout, RowId, Shape, ToolOutput, ToolStatus, Write, hole},
    json_text,
    ledger::{Ledger, Question},
    vocabularies::{content::without_secrets, json::filled},
};

impl State {
    pub(super) fn tool(&mut self, chunk: &Chunk<'_>, ledger: &mut Ledger<'_>) {
        match chunk {
            Chunk::ToolInputStart(call) => {
                self.start_call(&call.tool_call_id, or_empty(&call.tool_name), ledger);
                describe(call, true, ledger);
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
                describe_result(call, ledger);
            }
            Chunk::ToolOutputAvailable(call) => give_output(call, ledger),
            Chunk::ToolOutputDenied(call) => {
                ledger.settle_call(&call.tool_call_id, ToolStatus::Denied, ToolOutput::default())
            }
            Chunk::ToolApprovalRequest {
                approval_id,
                tool_call_id,
                reason,
                is_automatic,
                approval_descriptor,
                signature,
                input_schema_input,
            } => {
                let question = Question {
                    call_id: Some(tool_call_id),
                    reason: reason.as_deref(),
                    details: approval_descriptor.as_deref(),
                    automatic: *is_automatic == Some(true),
                    ..Question::default()
                };
                ledger.ask(approval_id.as_deref().unwrap_or(tool_call_id), question);
                let call = ledger.find_call(tool_call_id).unwrap_or(RowId::DISCARDED);
                let is_automatic = question.automatic.then(|| Box::new(true.into()));
                let members = [
                    ("signature", signature),
                    ("descriptor", approval_descriptor),
                    ("inputSchemaInput", input_schema_input),
                    ("isAutomatic", &is_automatic),
                ];
                for (name, value) in members {
                    value
                        .iter()
                        .for_each(|value| ledger.keep_member(call, Spot::APPROVAL, name, value));
                }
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
        let is_first = !ledger.find_call(id).is_some_and(is_begun);
        if !is_first {
            if ledger.paused_outcome().is_some() {
                self.go_on(ledger);
            }
        } else if !(ledger.runs.current.closed.is_stopped() && ledger.is_call_undone(id)) {
            self.start_call(id, or_empty(&call.tool_name), ledger);
        }
        let (row, arguments) =
            (ledger.call_or_new(id), call.input.as_ref().map_or("null", |input| &input.text));
        ledger.write_arguments(row, call.tool_name.as_deref(), Write::Replace(arguments));
        // The SDK gives what it could not parse as a string.
        if call.input.as_ref().is_some_and(|input| !input.is_json) {
            let spot = Spot { member: "input".into(), ..Spot::new(row, Spot::MAIN) };
            ledger.keep(spot, &arguments.into(), &[(hole::TEXT, arguments)]);
        }
        describe(call, is_first, ledger);
    }
}

fn give_output(call: &Call<'_>, ledger: &mut Ledger<'_>) {
    let status =
        if call.preliminary == Some(true) { ToolStatus::Running } else { ToolStatus::Completed };
    let (text, is_json) = call.output.as_ref().map_or(("null", true), |it| (&*it.text, it.is_json));
    let may_have_secrets = is_json && call.provider_executed == Some(true);
    let whole = may_have_secrets.then(|| json_text::parse(text)).flatten().unwrap_or_default();
    let shown = without_secrets(&whole).map(|shown| shown.to_string());
    let layout = Layout { shape: if is_json { Shape::Json } else { Shape::Text }, pieces: None };
    let output = ToolOutput {
        text: Some(shown.as_deref().unwrap_or(text)),
        layout: Some(&layout),
        ..ToolOutput::default()
    };
    ledger.settle_call(&call.tool_call_id, status, output);
    let row = describe_result(call, ledger);
    if shown.is_some() {
        ledger.keep_member(row, Spot::RESULT, "output", &whole);
    }
}

/// Takes what a chunk about a call's input says beside that. Only the first says whether its tool is dynamic.
fn describe(call: &Call<'_>, is_first: bool, ledger: &mut Ledger<'_>) {
    let Some(row) = ledger.find_call(&call.tool_call_id) else { return };
    if let Some(title) = call.title.as_deref().and_then(filled) {
        ledger.set_title(row, title);
    }
    ledger.keep_member(
        row,
        Spot::MAIN,
        "dynamic",
        &call.dynamic.filter(|it| *it && is_first).into(),
    );
    keep_others(call, row, (Spot::MAIN, "callProviderMetadata"), ledger);
}

/// The same for one about its outcome. Gives the call's row.
fn describe_result(call: &Call<'_>, ledger: &mut Ledger<'_>) -> RowId {
    let row = ledger.call_or_new(&call.tool_call_id);
    keep_others(call, row, (Spot::RESULT, "resultProviderMetadata"), ledger);
    row
}

fn keep_others(call: &Call<'_>, row: RowId, (slot, name): (u64, &str), ledger: &Ledger<'_>) {
    ledger.keep_member(row, Spot::MAIN, "providerExecuted", &call.provider_executed.into());
    call.tool_metadata
        .iter()
        .for_each(|it| ledger.keep_member(row, Spot::MAIN, "toolMetadata", it));
    call.provider_metadata.iter().for_each(|it| ledger.keep_member(row, slot, name, it));
}
