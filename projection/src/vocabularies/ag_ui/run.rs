//! The start and end of an AG-UI run, with its usage.

use serde_json::Value;

use super::{RunScope, State, interrupts, wire::Input};
use crate::{
    event::{ApprovalStatus, Body, TurnOutcome, Usage},
    ledger::{Ending, Ledger},
    vocabularies::json::{field, text_field},
};

impl State {
    pub(super) fn start_run(
        &mut self,
        id: Option<&str>,
        input: Option<&Input<'_>>,
        ledger: &mut Ledger<'_>,
    ) {
        let messages = input.and_then(|input| input.messages.as_deref()).unwrap_or_default();
        let request = super::list::read_request(messages, ledger);
        self.run = RunScope::default();
        let cuts_off = ledger.is_turn_open() && !ledger.is_others_run();
        ledger.start_turn();
        self.messages.begin_run(cuts_off, ledger);
        self.runs.extend(id.map(|id| (id.into(), ledger.turn_id())));
        for answer in input.and_then(|input| input.resume.as_ref()).into_iter().flatten() {
            let status =
                match (text_field(answer, "status"), answer["payload"]["approved"].as_bool()) {
                    (Some("cancelled"), _) => ApprovalStatus::Cancelled,
                    (_, Some(true)) => ApprovalStatus::Approved,
                    (_, Some(false)) => ApprovalStatus::Denied,
                    (_, None) => ApprovalStatus::Resolved,
                };
            ledger.decide_pending(text_field(answer, "interruptId").unwrap_or_default(), status);
        }
        // A client may only start a run once it has answered every interrupt.
        ledger.presume_answers();
        if let Some(state) = input.and_then(|input| input.state.as_ref()) {
            ledger.report(Body::State(state));
        }
        self.add_request(request, ledger);
    }

    /// Whether `id` names a run that a later one has replaced. What a run writes after it was stopped
    /// implies another, which is still its own to end.
    pub(super) fn is_over(&self, id: Option<&str>, ledger: &Ledger<'_>) -> bool {
        let is_implied = ledger.marks_turn() && !ledger.runs.current.turn.is_announced;
        id.and_then(|id| self.runs.get(id))
            .is_some_and(|run| *run < ledger.turn_id() && !is_implied)
    }

    pub(super) fn finish_run(
        &mut self,
        outcome: &Value,
        usage: Option<&Value>,
        ledger: &mut Ledger<'_>,
    ) {
        if ledger.is_late_ending(false) || (!ledger.is_turn_open() && ledger.turn_id() > 0) {
            return;
        }
        let mut ending = Ending::new(match outcome.as_str().or(outcome["type"].as_str()) {
            None | Some("success" | "interrupt") => TurnOutcome::Completed,
            Some("cancelled") => TurnOutcome::Aborted,
            Some(_) => TurnOutcome::Unknown,
        });
        let pending = field(outcome, "pendingToolCallIds")
            .and_then(Value::as_array)
            .filter(|ids| !ids.is_empty());
        ending.waiting_calls =
            pending.map(|ids| ids.iter().filter_map(|id| Some(id.as_str()?.into())).collect());
        ledger.ensure_turn();
        usage.into_iter().for_each(|usage| report_usage(usage, ledger));
        self.end_run(ending, outcome["interrupts"].as_array().map_or(&[], Vec::as_slice), ledger);
    }

    pub(super) fn fail_run(
        &mut self,
        is_named: bool,
        error: Option<String>,
        code: Option<String>,
        usage: Option<&Value>,
        ledger: &mut Ledger<'_>,
    ) {
        if ledger.is_late_ending(!is_named) {
            return;
        }
        let mut ending = Ending::new(TurnOutcome::Error);
        (ending.error, ending.error_code) = (error, code);
        ledger.ensure_turn();
        usage.into_iter().for_each(|usage| report_usage(usage, ledger));
        self.end_run(ending, &[], ledger);
    }

    pub(super) fn end_run(
        &mut self,
        ending: Ending,
        interrupts: &[Value],
        ledger: &mut Ledger<'_>,
    ) {
        let mut run = std::mem::take(&mut self.run);
        if ending.hands_over {
            run.chunks.close(|_| true, &mut self.messages, ledger);
            run.unlisted.into_iter().for_each(|row| ledger.withdraw(row));
            interrupts::ask(interrupts, &run.interrupts, ledger);
        }
        ledger.end_turn(ending);
    }
}

fn report_usage(usage: &Value, ledger: &mut Ledger<'_>) {
    let mut total = Usage::default();
    for usage in usage.as_array().map_or(std::slice::from_ref(usage), Vec::as_slice) {
        let count = |name| field(usage, name).and_then(Value::as_u64).unwrap_or_default();
        let (cache_read_tokens, cache_write_tokens) =
            (count("cachedInputTokens"), count("cacheWriteInputTokens"));
        total += Usage {
            // AG-UI's input count includes the cached tokens.
            input_tokens: count("inputTokens")
                .saturating_sub(cache_read_tokens)
                .saturating_sub(cache_write_tokens),
            output_tokens: count("outputTokens"),
            reasoning_tokens: count("reasoningTokens"),
            cache_read_tokens,
            cache_write_tokens,
        };
        ledger.report_model(text_field(usage, "model"));
        // After each, so that its tokens count under its own model.
        ledger.count_usage(None, total);
    }
}
