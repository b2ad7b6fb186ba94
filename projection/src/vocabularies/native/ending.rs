//! How a native turn ends.

use serde_json::Value;

use super::message::failure_text;
use crate::{
    event::TurnOutcome,
    ledger::{Ending, Ledger},
};

/// `turn/end`, which shows even if the start of its turn was lost.
pub(super) fn turn_end(reason: &Value, ledger: &mut Ledger<'_>) {
    let failure = reason.get("error").or(reason.get("failure")).unwrap_or(reason);
    let kind = reason.as_str().or(reason["kind"].as_str());
    let ending = named(kind, failure_text(failure), failure["code"].as_str());
    if ending.outcome != TurnOutcome::Completed {
        ledger.resume_responses();
    }
    // The run that this turn wrapped has already ended it.
    let is_over = ending.outcome == TurnOutcome::Completed
        && !ledger.is_turn_open()
        && ledger.turn_id() > 0
        && !ledger.has_steps()
        && ledger.place().0.is_none_or(|turn| turn == ledger.runs.current.turn.number);
    if !ledger.is_late_ending(ending.outcome == TurnOutcome::Error) && !is_over {
        end_turn(ending, ledger);
    }
}

/// A native agent runs its own tools, so nothing waits for a client. Chunks that no message has
/// settled are whole only if the turn completed.
pub(super) fn end_turn(ending: Ending, ledger: &mut Ledger<'_>) {
    if ending.outcome == TurnOutcome::Completed {
        ledger.close_turn(ending);
    } else {
        ledger.end_turn(Ending { hands_over: false, ..ending });
    }
}

/// The ending that a `reason` stands for.
pub(super) fn named(reason: Option<&str>, error: Option<&str>, code: Option<&str>) -> Ending {
    Ending::new(match reason {
        None | Some("completed") => TurnOutcome::Completed,
        Some("blocked") => TurnOutcome::Blocked,
        Some("max-tokens") => TurnOutcome::MaxTokens,
        Some("interrupted") => TurnOutcome::Interrupted,
        Some("aborted" | "disposed") => TurnOutcome::Aborted,
        Some("error") => return Ending::failure(error, code),
        Some("forked") => TurnOutcome::Forked,
        Some(_) => TurnOutcome::Unknown,
    })
}
