//! Permission requests. The other control lines hold account details, and are never read.

use serde_json::Value;

use crate::{
    event::{Answer, ApprovalStatus, ToolOutput, ToolStatus},
    ledger::{Ledger, Question},
    vocabularies::json::{as_text, filled},
};

pub(super) fn request(line: &Value, ledger: &mut Ledger<'_>) {
    let request = &line["request"];
    if request["subtype"] != "can_use_tool" {
        return;
    }
    let call_id = filled(&request["tool_use_id"]);
    let call = call_id.and_then(|id| ledger.row(ledger.find_call(id)?));
    let subagent = call.and_then(|call| call.subagent.clone());
    ledger.set_subagent(subagent.as_deref());
    let question = Question {
        call_id,
        tool_name: filled(&request["tool_name"]),
        reason: ["title", "decision_reason"].iter().find_map(|field| filled(&request[field])),
        details: Some(request),
        ..Question::default()
    };
    ledger.ask(&as_text(&line["request_id"]), question);
}

pub(super) fn response(response: &Value, ledger: &mut Ledger<'_>) {
    let status = match response["response"]["behavior"].as_str() {
        Some("allow") => ApprovalStatus::Approved,
        Some("deny") => ApprovalStatus::Denied,
        _ => ApprovalStatus::Resolved,
    };
    let answer = Answer { by: None, reason: filled(&response["response"]["message"]) };
    ledger.decide_if_asked(&as_text(&response["request_id"]), status, answer);
}

pub(super) fn cancel(line: &Value, ledger: &mut Ledger<'_>) {
    ledger.decide_pending(&as_text(&line["request_id"]), ApprovalStatus::Cancelled);
}

/// A rule refused the call, with nobody asked.
pub(super) fn deny(line: &Value, ledger: &mut Ledger<'_>) {
    if let Some(id) = filled(&line["tool_use_id"]) {
        let output = ToolOutput { error: filled(&line["message"]), ..ToolOutput::default() };
        ledger.settle_call(id, ToolStatus::Denied, output);
    }
}
