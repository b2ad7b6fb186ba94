//! What a reply says as it ends: why it stopped, in its provider's words, and the tokens that it took.

use serde_json::Value;

use crate::{
    event::{TurnOutcome, Usage},
    vocabularies::json::{count, filled},
};

pub(super) fn reason(metadata: &Value) -> Option<&str> {
    let names =
        ["normalized_finish_reason", "finish_reason", "stop_reason", "stopReason", "done_reason"];
    filled(&metadata["incomplete_details"]["reason"])
        .or_else(|| names.iter().find_map(|it| filled(&metadata[it])))
}

/// `None` if the model stopped of its own accord.
pub(super) fn outcome(metadata: &Value) -> Option<TurnOutcome> {
    match &*reason(metadata)?.to_ascii_lowercase() {
        "length" | "max_tokens" | "max_output_tokens" | "context_exceeded" => {
            Some(TurnOutcome::MaxTokens)
        }
        "content_filter" | "refusal" | "safety" | "guardrail_intervened" => {
            Some(TurnOutcome::Blocked)
        }
        _ => None,
    }
}

pub(super) fn usage(counts: &Value) -> Usage {
    let of = |value| count(value).unwrap_or_default();
    let cache = &counts["input_token_details"];
    let (read, written) = (of(&cache["cache_read"]), of(&cache["cache_creation"]));
    Usage {
        input_tokens: of(&counts["input_tokens"]).saturating_sub(read).saturating_sub(written),
        output_tokens: of(&counts["output_tokens"]),
        cache_read_tokens: read,
        cache_write_tokens: written,
        reasoning_tokens: of(&counts["output_token_details"]["reasoning"]),
    }
}
