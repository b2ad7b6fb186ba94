//! OpenAI's Responses API.

mod calls;
mod items;
mod wire;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::{
    calls::{Call, settle_by_output},
    items::{Items, report_compaction},
    wire::{Channel, Event, Kind, Response, Token, Wire},
};
use super::{
    json::{self, filled},
    vocabulary::Vocabulary,
};
use crate::{
    entry::Fault,
    event::{ApprovalStatus, TurnOutcome, Usage, Write},
    ledger::{Ending, Ledger},
    run::Role,
};

pub(super) struct Responses;

/// The latest response.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    items: Items,
    /// The run that it is in, until it ends.
    run: Option<u64>,
    /// Once it has ended, whether its items came in events of their own.
    was_streamed: bool,
}

impl Vocabulary for Responses {
    type State = State;
    type Event<'a> = Wire<'a>;

    fn name(&self) -> &str {
        "OpenAI Responses"
    }

    fn decode<'a>(&self, name: &str, json: &'a str) -> Result<Option<Wire<'a>>, Fault> {
        Ok(wire::decode(name, json)?)
    }

    fn translate(&self, state: &mut State, wire: &Wire<'_>, ledger: &mut Ledger<'_>) {
        match wire {
            Wire::Token(channel, Token { output_index, content_index, delta }) => {
                let index = state.reach(*output_index, ledger);
                let part = content_index.unwrap_or_default();
                state.items.write(index, *channel, part, Write::Append(delta), ledger);
            }
            Wire::Event(kind, event) => state.event(*kind, event, ledger),
            Wire::Whole(response) => {
                let kind = match response.status.as_deref() {
                    Some("queued" | "in_progress") => return,
                    Some("failed") => Kind::Failed,
                    Some("incomplete") => Kind::Incomplete,
                    _ => Kind::Completed,
                };
                state.end(kind, response, ledger);
            }
            Wire::Input(item) => input(item, ledger),
        }
    }

    fn is_token(&self, wire: &Wire<'_>) -> bool {
        matches!(wire, Wire::Token(..))
    }

    fn role<'e>(&self, wire: &'e Wire<'_>) -> Role<'e> {
        match wire {
            Wire::Event(Kind::Created, _) | Wire::Whole(_) => Role::Start(None),
            _ => Role::Output,
        }
    }
}

impl State {
    fn event(&mut self, kind: Kind, event: &Event, ledger: &mut Ledger<'_>) {
        match (kind, &event.response) {
            (Kind::Progress, _) => {}
            (Kind::Created, Some(response)) => self.start(response, ledger),
            (Kind::Completed | Kind::Incomplete | Kind::Failed, Some(response)) => {
                self.end(kind, response, ledger)
            }
            _ => {
                let index = self.reach(event.output_index, ledger);
                match kind {
                    Kind::ItemAdded => self.items.add(index, &event.item, ledger),
                    Kind::ItemDone => self.items.finish(index, &event.item, ledger),
                    Kind::Annotation => self.items.cite(index, &event.annotation, ledger),
                    _ => {
                        let text = Write::Replace(event.text.as_deref().unwrap_or_default());
                        let part = event.content_index.unwrap_or_default();
                        self.items.write(index, Channel::Text, part, text, ledger);
                    }
                }
            }
        }
    }

    fn start(&mut self, response: &Response, ledger: &mut Ledger<'_>) {
        ledger.start_response();
        (self.items, self.run) = (Items::of_response(response.id.clone()), Some(ledger.turn_id()));
        ledger.report_model(response.model.as_deref());
    }

    /// Makes sure of a response for an item to be in, in case its start was lost. Gives the index.
    fn reach(&mut self, index: Option<u64>, ledger: &mut Ledger<'_>) -> u64 {
        let index = index.unwrap_or_default();
        if ledger.is_late_response() {
            return index;
        } else if self.run != Some(ledger.turn_id()) {
            self.items = Items::default();
        }
        if !ledger.is_responding() && !self.items.has(index) {
            ledger.ensure_response();
        }
        self.run = Some(ledger.turn_id());
        index
    }

    fn end(&mut self, kind: Kind, response: &Response, ledger: &mut Ledger<'_>) {
        let has_same_id = response.id.is_some() && response.id == self.items.response_id;
        if self.run != Some(ledger.turn_id()) && !(ledger.is_late_response() && has_same_id) {
            // A backend may log the response that its SDK has put together, after the stream.
            if has_same_id && self.was_streamed {
                return;
            }
            self.start(response, ledger);
        }
        // If it is not, an `error` or something from outside has ended it.
        let is_current = ledger.is_responding();
        let was_streamed = !self.items.is_empty();
        if is_current {
            self.items.finish_all(response.output.as_deref().unwrap_or_default(), ledger);
        }
        *self = Self { items: Items::of_response(response.id.clone()), run: None, was_streamed };
        if response.usage.is_object() {
            ledger.revise_usage(Some(ledger.position()), usage(&response.usage));
        }
        let outcome = match (kind, response.incomplete_details["reason"].as_str()) {
            (Kind::Failed, _) if is_current => {
                let error = &response.error;
                return ledger.fail_response(filled(&error["message"]), filled(&error["code"]));
            }
            _ if response.status.as_deref() == Some("cancelled") => TurnOutcome::Aborted,
            (_, Some("max_output_tokens")) => TurnOutcome::MaxTokens,
            (_, Some("content_filter")) => TurnOutcome::Blocked,
            (Kind::Incomplete, _) => TurnOutcome::Unknown,
            _ if ledger.leaves_work() => return ledger.end_response(None),
            _ => TurnOutcome::Completed,
        };
        ledger.end_response(Some(Ending::new(outcome)));
    }
}

/// Takes an item that a backend sends. Some are only a response's own items, sent back.
fn input(item: &Value, ledger: &mut Ledger<'_>) {
    match (item["type"].as_str().unwrap_or_default(), Call::of(item)) {
        ("mcp_approval_response", _) => {
            let is_yes = item["approve"] == true;
            let status = if is_yes { ApprovalStatus::Approved } else { ApprovalStatus::Denied };
            ledger.decide(item["approval_request_id"].as_str().unwrap_or_default(), status);
        }
        ("compaction", _) => report_compaction(item, None, ledger),
        ("reasoning", _) => {}
        (_, Some(call))
            if ledger.find_call(call.id).is_some() || ledger.is_call_undone(call.id) => {}
        (_, Some(_)) if ledger.leaves_work() => Items::default().finish(0, item, ledger),
        (_, Some(_)) => {
            ledger.resume_responses();
            ledger.start_response();
            Items::default().finish(0, item, ledger);
            ledger.end_response(None);
        }
        (_, None) => {
            let id = filled(&item["call_id"]).or(filled(&item["id"]));
            settle_by_output(id.unwrap_or_default(), item, ledger);
        }
    }
}

fn usage(counts: &Value) -> Usage {
    let count = |value| json::count(value).unwrap_or_default();
    let cache_read_tokens = count(&counts["input_tokens_details"]["cached_tokens"]);
    let cache_write_tokens = count(&counts["input_tokens_details"]["cache_write_tokens"]);
    let cached = cache_read_tokens.saturating_add(cache_write_tokens);
    Usage {
        input_tokens: count(&counts["input_tokens"]).saturating_sub(cached),
        output_tokens: count(&counts["output_tokens"]),
        cache_read_tokens,
        cache_write_tokens,
        reasoning_tokens: count(&counts["output_tokens_details"]["reasoning_tokens"]),
    }
}
