//! How turns begin and end, and requests that are made again.

use serde_json::Value;

use super::state::{Retry, State};
use crate::{
    event::{Body, TurnOutcome, Usage, Write},
    ledger::{Ending, Ledger},
    vocabularies::{
        anthropic::{ending_for, revise},
        json::{as_text, filled, items},
        overlap::Overlap,
    },
};

impl State {
    pub(super) fn init(&mut self, line: &Value, ledger: &mut Ledger<'_>) {
        self.end_unmarked_turn(ledger);
        self.turn.ended_early = None;
        let is_fresh = ledger.is_turn_open() && ledger.marks_turn();
        if !is_fresh || ledger.runs.current.has_output() || ledger.is_others_run() {
            self.subagents.detach(ledger);
            ledger.start_turn();
        }
        self.turn.model = filled(&line["model"]).map(Into::into);
        ledger.report_model(self.turn.model.as_deref());
    }

    pub(super) fn result(&mut self, line: &Value, ledger: &mut Ledger<'_>) {
        let ending = ending_of(line);
        let is_failure = ending.outcome == TurnOutcome::Error;
        let has_ended = self.turn.ended_early.take() == Some(ledger.turn_id());
        if !ledger.is_late_ending(is_failure) && !has_ended && !ledger.is_turn_open() {
            // Nothing else of its turn was logged, as with `--output-format json`.
            ledger.start_turn();
            if let Some(text) = filled(&line["result"]).filter(|_| !is_failure) {
                let mut reply = ledger.start_reply(None);
                ledger.append_text(&mut reply, &text.into());
            }
        }
        let mut usage = Usage::default();
        revise(&mut usage, &line["usage"]);
        if usage != Usage::default() {
            ledger.revise_usage(None, usage);
        }
        if let Some(name) = &self.turn.model
            && let Some(window) = line["modelUsage"][name]["contextWindow"].as_u64()
        {
            ledger.report(Body::ContextSize { tokens: None, window: Some(window) });
        }
        if ledger.is_turn_open() {
            let waiting_calls = defer(&line["deferred_tool_use"], ledger).map(|id| vec![id.into()]);
            self.close(Ending { waiting_calls, may_resume: false, ..ending }, ledger);
        }
    }

    /// Ends the turn ahead of its `result`, which a transcript never has.
    pub(super) fn end_early(&mut self, ending: Ending, ledger: &mut Ledger<'_>) {
        if ledger.is_turn_open() {
            self.close(ending, ledger);
            self.turn.ended_early = Some(ledger.turn_id());
            ledger.expect_usage();
        }
    }

    pub(super) fn end_unmarked_turn(&mut self, ledger: &mut Ledger<'_>) {
        if ledger.is_between_responses() {
            self.close(Ending::new(TurnOutcome::Completed), ledger);
        }
    }

    pub(super) fn close(&mut self, mut ending: Ending, ledger: &mut Ledger<'_>) {
        self.early_results = Default::default();
        if !ending.hands_over {
            self.replies.main.overlap = Overlap::default();
        }
        let mut waiting_calls = self.subagents.detach(ledger);
        waiting_calls.extend(ending.waiting_calls.take().unwrap_or_default());
        if (self.subagents.is_any_running() || !waiting_calls.is_empty()) && ending.hands_over {
            ledger.end_turn(Ending { waiting_calls: Some(waiting_calls), ..ending });
        } else {
            if ending.hands_over {
                ledger.presume_all_answers();
            }
            ledger.close_turn(ending);
        }
    }

    /// Takes `api_retry`, or a transcript's `api_error`.
    pub(super) fn retry(&mut self, line: &Value, subagent: Option<&str>, ledger: &mut Ledger<'_>) {
        if subagent.is_some() || ledger.is_hidden() {
            return;
        }
        ledger.ensure_unmarked_turn();
        self.replies.withdraw_attempt(ledger);
        let error = &line["error"];
        let words =
            [error, &error["formatted"], &error["error"]["error"]["message"], &error["message"]];
        let words = words.into_iter().find_map(filled).unwrap_or("The request failed");
        let message = match line["error_status"].as_u64() {
            Some(status) => &format!("{words} ({status})"),
            None => words,
        };
        let attempt = line["attempt"].as_u64().or(line["retryAttempt"].as_u64()).unwrap_or(1);
        let earlier = self.turn.retry.take().filter(|retry| retry.run == ledger.turn_id());
        let id = earlier.map_or_else(|| ledger.position().to_string(), |retry| retry.id);
        ledger.report(Body::RetryScheduled { id: &id, attempt, message });
        self.turn.retry = Some(Retry { id, attempt, run: ledger.turn_id() });
    }
}

/// Gives the id of the call that a hook has put off until the session is resumed, and shows that call
/// if only the `result` has it.
fn defer<'c>(call: &'c Value, ledger: &mut Ledger<'_>) -> Option<&'c str> {
    let id = filled(&call["id"])?;
    if ledger.find_call(id).is_none() && !ledger.is_call_undone(id) {
        let row = ledger.add_call(id, call["name"].as_str().unwrap_or_default(), None);
        if let Some(input) = call.get("input") {
            ledger.write_arguments(row, None, Write::Replace(&as_text(input)));
        }
        ledger.dispatch(row);
    }
    Some(id)
}

fn ending_of(result: &Value) -> Ending {
    let reason = filled(&result["terminal_reason"]);
    let subtype = filled(&result["subtype"]).filter(|subtype| *subtype != "success");
    if reason.is_some_and(|reason| reason.starts_with("aborted")) {
        Ending::new(TurnOutcome::Aborted)
    } else if result["is_error"] == true {
        let errors: Vec<_> = items(&result["errors"]).iter().filter_map(filled).collect();
        let errors = errors.join("\n");
        let text = Some(&*errors).filter(|text| !text.is_empty()).or(filled(&result["result"]));
        Ending::failure(text, subtype.or(reason))
    } else {
        // A hook or a limit may stop a turn whose last message still asks for a tool.
        let stop =
            result["stop_reason"].as_str().filter(|it| *it != "tool_deferred").and_then(ending_for);
        stop.unwrap_or(Ending::new(TurnOutcome::Completed))
    }
}
