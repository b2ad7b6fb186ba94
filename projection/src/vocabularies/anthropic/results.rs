//! What tools give back: the client's in a user's message, and the API's own in the reply.

use serde_json::Value;

use super::wire::ContentBlock;
use crate::{
    conversation::Spot,
    event::{Format, Original, RowId, ToolOutput, hole},
    ledger::Ledger,
    run::Role,
    vocabularies::{
        content::{text_in, text_of, without_secrets},
        json::{as_text, items},
        layout::Content,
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
        let content = Content::in_format(&result["content"], Some(Format::Anthropic));
        // With several results, nothing says whose the `meta` is.
        let output = ToolOutput { meta: meta.filter(|_| results.len() == 1), ..content.output() };
        let row = ledger.settle_or_deny(id, result["is_error"] == true, output);
        if let Some(mark) = result.get("cache_control").filter(|mark| !mark.is_null()) {
            let spot = Spot { row, slot: Spot::RESULT, member: "cache_control".into() };
            ledger.keep_original(spot, Original::new(Format::Anthropic, mark, &[]));
        }
    }
    !results.is_empty()
}

/// Settles a call that the API has run itself, and gives its row.
pub(super) fn settle_hosted(block: &ContentBlock<'_>, ledger: &mut Ledger<'_>) -> RowId {
    let (content, parts) = (&block.content, items(&block.content));
    let is_error = content["type"].as_str().is_some_and(|kind| kind.ends_with("_error"));
    let text = if !parts.is_empty() && parts.iter().all(|part| text_in(part).is_some()) {
        text_of(content, "\n")
    } else {
        as_text(without_secrets(content).as_ref().unwrap_or(content)).into()
    };
    let error = content["error_message"].as_str().or(content["error_code"].as_str());
    let output = ToolOutput {
        text: (!is_error).then_some(&text),
        error: error.filter(|_| is_error),
        ..ToolOutput::default()
    };
    let id = block.tool_use_id.as_deref().unwrap_or_default();
    let call = ledger.settle_or_deny(id, is_error || block.is_error == Some(true), output);
    ledger.keep(
        Spot::new(call, Spot::RESULT),
        &block.whole(),
        output.text.map(|it| (hole::RESULT, it)).as_slice(),
    );
    call
}

/// A user's message is a prompt, unless it carries the results of the run's calls.
pub(in crate::vocabularies) fn role_of(content: &Value) -> Role<'static> {
    if results_in(content).next().is_some() { Role::Output } else { Role::Opening }
}
