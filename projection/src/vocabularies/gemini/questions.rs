//! The calls with which ADK asks a person. They are read here because a backend logs the answer as it
//! sends it, in a content like any other.

use serde_json::{Value, json};

use super::wire::{FunctionCall, FunctionResponse, given};
use crate::{
    event::{Answer, ApprovalStatus},
    ledger::{Ledger, Question},
    vocabularies::json::{Payload, field, filled, text_field},
};

const CONFIRMATION: &str = "adk_request_confirmation";
const CREDENTIAL: &str = "adk_request_credential";
/// A model may call this one itself, and reads the answer as its result. So it has a card too.
const INPUT: &str = "adk_request_input";

/// Whether a call or a result of this name is only a question or its answer, which the model never sees.
pub(super) fn has_no_card(name: Option<&str>) -> bool {
    matches!(name, Some(CONFIRMATION | CREDENTIAL))
}

/// Asks the question in a whole call, if it is one.
pub(super) fn ask(call: &FunctionCall<'_>, ledger: &mut Ledger<'_>) {
    let (Some(id), Some(name @ (CONFIRMATION | CREDENTIAL | INPUT))) =
        (given(&call.id), given(&call.name))
    else {
        return;
    };
    let args = &parse(call.args.as_ref());
    let at = |path: &[&str]| path.iter().try_fold(args, |object, name| field(object, name));
    let text = |path| at(path).and_then(filled);
    // The rest of a request for a credential holds the client's secret.
    let link = at(&["authConfig", "exchangedAuthCredential", "oauth2", "authUri"]);
    let link = link.map(|link| json!({ "authUri": link }));
    let question = match name {
        CONFIRMATION => Question {
            call_id: text(&["originalFunctionCall", "id"]),
            tool_name: text(&["originalFunctionCall", "name"]),
            reason: text(&["toolConfirmation", "hint"]),
            details: at(&["toolConfirmation", "payload"]),
            ..Question::default()
        },
        CREDENTIAL => Question {
            // A whole toolset or a workflow's node may ask, under an id that is no call's.
            call_id: text_field(args, "functionCallId")
                .filter(|id| ledger.find_call(id).is_some() || ledger.is_call_undone(id)),
            reason: text(&["message"]).or(Some("Sign in to continue.")),
            details: link.as_ref(),
            ..Question::default()
        },
        _ => Question {
            call_id: Some(id),
            reason: text(&["message"]),
            response_schema: at(&["responseSchema"]),
            details: at(&["payload"]),
            ..Question::default()
        },
    };
    ledger.ask(id, question);
}

/// Takes a result as the answer to a question, if it is one. Nothing else of it is kept.
pub(super) fn answer(result: &FunctionResponse<'_>, ledger: &mut Ledger<'_>) {
    let (Some(id), Some(name @ (CONFIRMATION | CREDENTIAL | INPUT))) =
        (given(&result.id), given(&result.name))
    else {
        return;
    };
    let answer = parse(result.response.as_ref());
    // ADK's web interface wraps the answer, as JSON in a string.
    let answer = match &answer["response"] {
        Value::String(json) => serde_json::from_str(json).unwrap_or_default(),
        wrapped @ Value::Object(_) => wrapped.clone(),
        _ => answer,
    };
    let status = match answer["confirmed"].as_bool() {
        Some(false) => ApprovalStatus::Denied,
        None if name == CONFIRMATION => ApprovalStatus::Resolved,
        _ => ApprovalStatus::Approved,
    };
    ledger.decide_if_asked(id, status, Answer::default());
}

fn parse(json: Option<&Payload>) -> Value {
    json.and_then(|json| serde_json::from_str(&json.text).ok()).unwrap_or_default()
}
