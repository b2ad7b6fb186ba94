//! The messages that the model reads: prompts, context, results, and those that only it sees.

use super::{
    message::{Message, failure_text},
    report::subagent,
    wire::Data,
};
use crate::{
    conversation::{
        Spot,
        history::{Replaces, Role, Unshown},
    },
    event::{RowId, ToolOutput, ToolStatus, WorkStatus},
    ledger::{Ledger, Prompt},
    vocabularies::layout::Content,
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Arrival {
    New,
    /// Under a known id, it is an edit or an echo.
    MayRepeat,
    Steering,
}

pub(super) fn input(
    message: &Message<'_>,
    source: Option<&str>,
    arrival: Arrival,
    ledger: &mut Ledger<'_>,
) {
    let content = message.laid_out();
    let prompt =
        Prompt { source, steering: arrival == Arrival::Steering, ..content.prompt(message.id()) };
    let row = match arrival {
        Arrival::MayRepeat => ledger.add_prompt(&prompt).unwrap_or(RowId::DISCARDED),
        Arrival::New | Arrival::Steering => ledger.add_input(&prompt),
    };
    ledger.set_speaker(row, message.name());
    ledger.set_metadata(row, message.metadata());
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
        ledger.report(subagent(Some(sender), None, status));
    }
}

pub(super) fn tool_result(message: &Message<'_>, ledger: &mut Ledger<'_>) {
    let status = if message.is_error() { ToolStatus::Failed } else { ToolStatus::Completed };
    let content = message.result();
    let output = ToolOutput {
        text: message.has_content().then_some(&content.text),
        meta: message.meta.as_ref(),
        error: message.error.as_ref().and_then(failure_text),
        ..content.output()
    };
    let id = message.call_id().unwrap_or_default();
    let call = ledger.call_or_new(id);
    if ledger.admit_result(call, message.id()) {
        ledger.settle_call(id, status, output);
        if message.role() == Some("tool") {
            ledger.keep_member(call, Spot::RESULT, "role", &"tool".into());
        }
    }
}

/// Takes a message that has no row in the chat: a system prompt, or one that `replaces` others.
pub(super) fn add_unshown(data: &Data<'_>, replaces: Option<Replaces>, ledger: &mut Ledger<'_>) {
    let (message, role, is_injected) = match data {
        Data::User(message) | Data::Steering(message) => {
            (message, Role::User, message.injected_by().is_some())
        }
        Data::System(message) => (message, Role::System, true),
        Data::Developer(message) => (message, Role::Developer, true),
        Data::Assistant(message) => (message, Role::Assistant, false),
        Data::ToolResult(message) => (message, Role::User, false),
        _ => return,
    };
    let is_result = matches!(data, Data::ToolResult(_));
    let call = is_result
        .then(|| message.call_id().and_then(|id| ledger.find_call(id)).unwrap_or(RowId::DISCARDED));
    let Content { text, attachments, layout } =
        if is_result { message.result() } else { message.laid_out() };
    let unshown = Unshown { role, is_injected, text, attachments, call, ignored_by: None };
    ledger.add_unshown((message.id(), call), unshown, Some(&layout), replaces);
}
