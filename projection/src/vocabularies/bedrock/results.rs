//! What tools give back: the client's in a user's message, and Bedrock's own in the reply.

use serde_json::Value;

use crate::{
    conversation::Spot,
    event::{Format, RowId},
    ledger::Ledger,
    vocabularies::{json::items, layout::Content},
};

/// The ids of the calls that a user's message answers.
pub(in crate::vocabularies) fn answered_in(content: &Value) -> impl Iterator<Item = &str> {
    items(content).iter().filter_map(|block| block.get("toolResult")?["toolUseId"].as_str())
}

/// Settles the call of each `toolResult` block in a user's message.
pub(in crate::vocabularies) fn settle_results(content: &Value, ledger: &mut Ledger<'_>) {
    let blocks = items(content);
    // A message with no words has no row of its own to keep its cache points.
    let has_no_row =
        blocks.iter().all(|it| it.get("toolResult").or(it.get("cachePoint")).is_some());
    for (at, block) in blocks.iter().enumerate() {
        if block["toolResult"]["toolUseId"].is_string() {
            // By this, the history knows that any words in the message were sent beside its results.
            ledger.entry.format = Some(Format::Bedrock);
            let row = settle(&block["toolResult"], ledger);
            if let Some(next) = blocks.get(at + 1).filter(|_| has_no_row) {
                ledger.keep_member(row, Spot::RESULT, "cachePoint", &next["cachePoint"]);
            }
        }
    }
}

/// Takes the fields of a `toolResult`, and gives its call's row.
pub(super) fn settle(result: &Value, ledger: &mut Ledger<'_>) -> RowId {
    let content = match items(&result["content"]) {
        [only] if only["json"].is_object() => Content::json(only["json"].to_string()),
        _ => Content::in_format(&result["content"], Some(Format::Bedrock)),
    };
    let id = result["toolUseId"].as_str().unwrap_or_default();
    let row = ledger.settle_or_deny(id, result["status"] == "error", content.output());
    for member in ["status", "type"] {
        ledger.keep_member(row, Spot::RESULT, member, &result[member]);
    }
    row
}
