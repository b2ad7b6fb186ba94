//! What a message says as it ends: why it stopped, and the tokens that it took.

use serde_json::Value;

use crate::{
    event::{TurnOutcome, Usage},
    ledger::Ending,
    vocabularies::json::count,
};

/// How a `stop_reason` ends the turn, unless the client is to send the reply back.
pub(in crate::vocabularies) fn ending_for(stop_reason: &str) -> Option<Ending> {
    Some(Ending::new(match stop_reason {
        "tool_use" | "pause_turn" | "server_timeout" | "compaction" => return None,
        "schema_enforcement_failed" => {
            let error = Some("The model's output did not match its schema.");
            return Some(Ending { may_resume: true, ..Ending::failure(error, Some(stop_reason)) });
        }
        "end_turn" | "stop_sequence" => TurnOutcome::Completed,
        "max_tokens" | "model_context_window_exceeded" => TurnOutcome::MaxTokens,
        "refusal" => TurnOutcome::Blocked,
        _ => TurnOutcome::Unknown,
    }))
}

/// Each count that is given is a total, and replaces the one before.
pub(in crate::vocabularies) fn revise(usage: &mut Usage, counts: &Value) {
    let fields = [
        (&mut usage.input_tokens, &counts["input_tokens"]),
        (&mut usage.output_tokens, &counts["output_tokens"]),
        (&mut usage.cache_read_tokens, &counts["cache_read_input_tokens"]),
        (&mut usage.cache_write_tokens, &counts["cache_creation_input_tokens"]),
        (&mut usage.reasoning_tokens, &counts["output_tokens_details"]["thinking_tokens"]),
    ];
    for (held, given) in fields {
        *held = count(given).unwrap_or(*held);
    }
}
