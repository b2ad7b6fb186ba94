//! The start and end of an AG-UI run, with its interrupts and usage.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    Translator,
    wire::{Input, field, text_field},
};
use crate::{
    event::{ApprovalStatus, Body, TurnOutcome, Usage},
    formats::{
        Out,
        timeline::{Question, Vocabulary::AgUi},
    },
};

impl Translator {
    pub(super) fn start_run<'a>(&mut self, input: Option<&'a Input<'_>>, out: &mut Out<'a>) {
        self.forget_run();
        out.start_turn(AgUi);
        for answer in input.and_then(|input| input.resume.as_ref()).into_iter().flatten() {
            let status =
                match (text_field(answer, "status"), answer["payload"]["approved"].as_bool()) {
                    (Some("cancelled"), _) => ApprovalStatus::Cancelled,
                    (_, Some(true)) => ApprovalStatus::Approved,
                    (_, Some(false)) => ApprovalStatus::Denied,
                    (_, None) => ApprovalStatus::Resolved,
                };
            out.decide_all(
                |approval| Some(&*approval.id) == text_field(answer, "interruptId"),
                status,
            );
        }
        // A client may only start a run once it has answered every interrupt.
        out.decide_all(|approval| approval.asked_in == AgUi, ApprovalStatus::Resolved);
        if let Some(messages) = input.and_then(|input| input.messages.as_ref()) {
            self.messages.echo(messages, out);
        }
    }

    pub(super) fn finish_run(&mut self, outcome: &Value, usage: Option<&Value>, out: &mut Out<'_>) {
        if out.timeline.opened_by.is_none() && out.timeline.turns > 0 {
            return;
        }
        out.ensure_turn(AgUi);
        let kind = outcome.as_str().or(outcome["type"].as_str());
        if kind == Some("cancelled") {
            return self.end_run(TurnOutcome::Aborted, None, usage, out);
        }
        self.chunks.close(|_| true, &mut self.messages, out);
        if let Some(Value::Array(pending)) = field(outcome, "pendingToolCallIds")
            && !pending.is_empty()
        {
            self.interrupt_unlisted(pending, out);
        }
        let interrupts = outcome["interrupts"].as_array().map_or(&[][..], Vec::as_slice);
        // LangGraph sends its own event whether or not it also sends the outcome.
        for (id, value) in
            std::mem::take(&mut self.langgraph_interrupts).iter().filter(|_| interrupts.is_empty())
        {
            out.ask(AgUi, id, Question { reason: Some(value), ..Question::default() });
        }
        for (index, interrupt) in interrupts.iter().enumerate() {
            self.ask(interrupt, index, out);
        }
        let asked = out.timeline.approvals.iter().any(|approval| approval.asked_in == AgUi);
        self.end_run(
            if asked { TurnOutcome::Blocked } else { TurnOutcome::Completed },
            None,
            usage,
            out,
        );
    }

    fn forget_run(&mut self) {
        self.chunks.abandon();
        self.langgraph_interrupts.clear();
        self.results.clear();
        self.messages.delegated.clear();
    }

    /// Where a run lists the calls that wait for the client, its other unanswered calls do not.
    fn interrupt_unlisted(&self, pending: &[Value], out: &mut Out<'_>) {
        let pending: BTreeSet<_> = pending.iter().filter_map(Value::as_str).collect();
        let calls = self.messages.calls.iter().filter(|(_, call)| !call.answered);
        let unanswered: BTreeSet<_> = calls.map(|(id, _)| id.as_str()).collect();
        unanswered.difference(&pending).for_each(|id| out.interrupt_call(id));
    }

    fn ask(&self, interrupt: &Value, index: usize, out: &mut Out<'_>) {
        let call_id = text_field(interrupt, "toolCallId");
        let question = Question {
            call_id,
            tool_name: call_id.and_then(|id| self.messages.calls.get(id)).map(|call| &*call.name),
            reason: text_field(interrupt, "message").or(text_field(interrupt, "reason")),
            response_schema: field(interrupt, "responseSchema"),
            automatic: false,
        };
        let mut out = out.for_subagent(text_field(interrupt, "subagentRunId"));
        out.ask(
            AgUi,
            text_field(interrupt, "id").unwrap_or(&format!("{}:{index}", out.position)),
            question,
        );
    }

    pub(super) fn end_run(
        &mut self,
        outcome: TurnOutcome,
        error: Option<&str>,
        usage: Option<&Value>,
        out: &mut Out<'_>,
    ) {
        self.forget_run();
        out.ensure_turn(AgUi);
        if let Some(usage) = usage {
            report_usage(usage, out);
        }
        out.end_turn(
            outcome,
            error,
            matches!(outcome, TurnOutcome::Completed | TurnOutcome::Blocked),
        );
    }
}

fn report_usage(usage: &Value, out: &mut Out<'_>) {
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
        if let Some(name) = text_field(usage, "model") {
            out.emit(Body::Model { name, context_window: None });
        }
    }
    out.emit(Body::Usage { request: out.position, usage: total, whole_turn: true });
}
