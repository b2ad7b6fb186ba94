//! What tools give back: the client's in a user's message, and the API's own in the reply.

use serde_json::Value;

use super::wire::ContentBlock;
use crate::{
    event::ToolOutput,
    ledger::Ledger,
    run::Role,
    vocabularies::{
        content::{attachments_of, text_in, text_of},
        json::{as_text, items},
    },
};

/// The `tool_result` blocks in a user's message, each with its call's id.
pub(in crate::vocabularies) fn results_in(content: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let results = items(content).iter().filter(|block| block["type"] == "tool_result");
    results.map(|result| (result["tool_use_id"].as_str().unwrap_or_default(), result))
}

/// Settles the call of each `tool_result` block in a user's message, and says whether there were any.
pub(in crate::vocabularies) fn settle_results(
    content: &Value,
    meta: Option<&Value>,
    ledger: &mut Ledger<'_>,
) -> bool {
    let results: Vec<_> = results_in(content).collect();
    for (id, result) in &results {
        let output = ToolOutput {
            text: Some(&text_of(&result["content"], "\n")),
            attachments: &attachments_of(&result["content"]),
            // With several results, nothing says whose it is.
            meta: meta.filter(|_| results.len() == 1),
            error: None,
            kept: None,
        };
        ledger.settle_or_deny(id, result["is_error"] == true, output);
    }
    !results.is_empty()
}

/// Settles a call that the API has run itself.
pub(super) fn settle_hosted(block: &ContentBlock<'_>, ledger: &mut Ledger<'_>) {
    let (content, parts) = (&block.content, items(&block.content));
    let is_error = content["type"].as_str().is_some_and(|kind| kind.ends_with("_error"));
    let text = if !parts.is_empty() && parts.iter().all(|part| text_in(part).is_some()) {
        text_of(content, "\n")
    } else {
        as_text(&without_encrypted(content)).into()
    };
    let error = content["error_message"].as_str().or(content["error_code"].as_str());
    let output = ToolOutput {
        text: (!is_error).then_some(&text),
        error: error.filter(|_| is_error),
        ..ToolOutput::default()
    };
    let id = block.tool_use_id.as_deref().unwrap_or_default();
    ledger.settle_or_deny(id, is_error || block.is_error == Some(true), output);
}

/// Results carry `encrypted_content`, `encrypted_stdout` and the like, which only the API can read.
fn without_encrypted(value: &Value) -> Value {
    match value {
        Value::Array(values) => values.iter().map(without_encrypted).collect(),
        Value::Object(members) => members
            .iter()
            .filter(|(key, _)| !key.starts_with("encrypted_") && *key != "signature")
            .map(|(key, value)| (key, without_encrypted(value)))
            .collect(),
        other => other.clone(),
    }
}

/// A user's message is a prompt, unless it carries the results of the run's calls.
pub(in crate::vocabularies) fn role_of(content: &Value) -> Role<'static> {
    if results_in(content).next().is_some() { Role::Output } else { Role::Opening }
}
