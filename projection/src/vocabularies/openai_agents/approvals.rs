//! Calls that wait for a person. JS tells of the question, and a Python backend logs it. The answer is in
//! neither's stream.

use serde_json::{Value, json};

use super::state::state_of;
use crate::{
    conversation::{CallState, Kind, Row},
    event::ApprovalStatus,
    ledger::{Ledger, Question},
    vocabularies::json::filled,
};

/// The result of a call that a person has refused, unless the application has words of its own.
const REFUSAL: &str = "Tool execution was not approved.";

/// The call has no card if it is that of an agent which is used as a tool.
pub(super) fn ask(id: &str, call: &Value, ledger: &mut Ledger<'_>) {
    let state = state_of(id, ledger);
    let details = state.is_none().then(|| json!({ "arguments": call["arguments"] }));
    let (tool_name, details) = (filled(&call["name"]), details.as_ref());
    if state.is_none_or(CallState::is_open) {
        ledger.ask(id, Question { call_id: Some(id), tool_name, details, ..Question::default() });
    }
}

/// Takes what a call's result shows of an answer that was not logged.
pub(super) fn infer_answer(
    id: &str,
    output: &Value,
    was_run: Option<bool>,
    ledger: &mut Ledger<'_>,
) {
    if state_of(id, ledger) == Some(CallState::AwaitingApproval) {
        let status = match was_run {
            Some(true) => ApprovalStatus::Approved,
            None if output != REFUSAL => ApprovalStatus::Resolved,
            _ => ApprovalStatus::Denied,
        };
        ledger.decide(id, status);
    }
}

/// Stops waiting for the answers that the run has gone on without, whoever logged their questions. A new prompt
/// passes over any. The call of an agent that is used as a tool has no card, and is over once all others are.
pub(super) fn pass_over(ledger: &mut Ledger<'_>) {
    let open = &ledger.runs.current.open;
    let is_passed = |question: &&Row| {
        let Kind::Approval(approval) = &question.kind else { return false };
        match approval.call.and_then(|call| ledger.row(call)) {
            Some(call) => ledger.is_mine(call) && call.exchange != ledger.exchange(),
            None => {
                let is_over = question.exchange != ledger.exchange() || !open.has_calls();
                approval.call_id.is_some() && ledger.marks(question.turn) && is_over
            }
        }
    };
    let pending = open.approvals.values().flatten();
    let passed = pending.filter_map(|row| ledger.row(*row)).filter(is_passed);
    for id in passed.map(|question| question.id.clone()).collect::<Vec<_>>() {
        ledger.decide_pending(&id, ApprovalStatus::Resolved);
    }
}
