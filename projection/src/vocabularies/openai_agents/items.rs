//! The items of a run. Those that the model wrote repeat its response, as far as the log has had that.

use serde_json::Value;

use super::{
    approvals,
    state::{Stage, State, is_unused, state_of},
    wire::{Item, is_no_id},
};
use crate::{
    conversation::{CallState, Kind},
    ledger::Ledger,
    vocabularies::{
        json::filled,
        responses::{self, Context},
    },
};

impl State {
    pub(super) fn item(&mut self, item: &Item<'_>, ledger: &mut Ledger<'_>) {
        for part in &item.parts {
            let (kind, call_id) =
                (part["type"].as_str().unwrap_or_default(), filled(&part["call_id"]));
            match call_id {
                Some(id) if item.needs_approval => approvals::ask(id, part, ledger),
                Some(_) if kind.ends_with("_output") => self.answer(part, item.was_run, ledger),
                None if kind == "mcp_approval_response" => self.answer(part, None, ledger),
                _ => {
                    if !call_id.is_some_and(|id| is_waiting(id, ledger)) && !self.is_repeat(part) {
                        self.add(part, ledger);
                    }
                    self.name_replies(item.agent.as_deref(), ledger);
                }
            }
        }
    }

    /// The SDK adds a message with no id when the application handles an error.
    fn is_repeat(&mut self, item: &Value) -> bool {
        let is_message = item["type"] == "message";
        match &mut self.stage {
            Stage::Chunks => !is_message || !item["id"].is_null(),
            Stage::Whole { messages } if is_message => {
                let is_listed = *messages > 0;
                *messages = messages.saturating_sub(1);
                is_listed || id_of(item).is_some()
            }
            Stage::Whole { .. } => true,
            // Another run in the same log may have begun a response since.
            Stage::Streaming => id_of(item).is_some() && self.responses.has_finished(item),
            _ => false,
        }
    }

    fn add(&mut self, item: &Value, ledger: &mut Ledger<'_>) {
        let id = filled(&item["provider_data"]["response_id"]).or(id_of(item));
        let id = id.filter(|id| is_unused(id, ledger));
        match &mut self.stage {
            Stage::Streaming => self.responses.finish_item(item, ledger),
            Stage::Deltas { .. } => {
                id.into_iter().for_each(|id| self.responses.name(id, ledger));
                self.responses.finish_item(item, ledger);
                if ledger.is_responding() && !self.responses.is_writing() {
                    let context = self.responses.close(ledger);
                    self.enter(Stage::Items { turn: ledger.turn_id(), context });
                }
            }
            Stage::Items { turn, context }
                if ledger.is_turn_open() && *turn == ledger.turn_id() =>
            {
                context.add(item, ledger);
            }
            _ => {
                // No item says that it is the last, so the response is never left open.
                let mut context = Context::of_response(id);
                ledger.start_response();
                context.add(item, ledger);
                ledger.end_response(None);
                self.enter(Stage::Items { turn: ledger.turn_id(), context });
            }
        }
    }

    /// Takes a call's result, or the answer to an MCP server's question.
    fn answer(&mut self, item: &Value, was_run: Option<bool>, ledger: &mut Ledger<'_>) {
        let id = item["call_id"].as_str().unwrap_or_default();
        let state = state_of(id, ledger);
        match self.stage {
            // The provider has run it, and the response had the result.
            Stage::Whole { .. } if state.is_some_and(|it| !it.is_open() && !it.is_given_up()) => {
                return;
            }
            Stage::Deltas { .. } if !ledger.is_responding() => {}
            Stage::Deltas { .. } | Stage::Items { .. } => self.leave(ledger),
            _ => {}
        }
        approvals::infer_answer(id, &item["output"], was_run, ledger);
        let failed = state_of(id, ledger) == Some(CallState::Refused) || item["status"] == "failed";
        match item.as_object().filter(|it| it.contains_key("shell_output")) {
            // Python has these for itself, and the API refuses them.
            Some(members) => {
                let mut members = members.clone();
                members.retain(|name, _| name != "shell_output" && name != "status");
                responses::take_output(&members.into(), failed, ledger);
            }
            None => responses::take_output(item, failed, ledger),
        }
        if !ledger.runs.current.open.has_calls() {
            approvals::pass_over(ledger);
        }
    }

    /// Only an item says which agent has written the response.
    fn name_replies(&mut self, agent: Option<&str>, ledger: &mut Ledger<'_>) {
        let first = std::mem::replace(&mut self.named, ledger.next_row());
        for row in ledger.own_rows_since(first.max(ledger.runs.current.turn.first_row)) {
            if ledger
                .row(row)
                .is_some_and(|it| ledger.is_mine(it) && matches!(it.kind, Kind::Reply(_)))
            {
                ledger.set_speaker(row, agent);
            }
        }
    }
}

/// Whether this call has been written already. A run that is resumed may give it again.
fn is_waiting(call_id: &str, ledger: &Ledger<'_>) -> bool {
    ledger.find_call(call_id).and_then(|row| ledger.row(row)).is_some_and(|row| {
        let is_written =
            matches!(&row.kind, Kind::Call(it) if it.state.is_open() && !it.is_being_written());
        is_written && row.exchange == ledger.exchange()
    })
}

fn id_of(item: &Value) -> Option<&str> {
    filled(&item["id"]).filter(|_| !is_no_id(&item["id"]))
}
