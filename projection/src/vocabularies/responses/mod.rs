//! OpenAI's Responses API.

mod agents;
mod calls;
mod items;
mod matching;
mod parts;
mod routing;
mod wire;
mod wrapped;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::{
    agents::Agents,
    calls::{Call, settle_by_output},
    items::{Item, report_compaction},
    matching::{Act, Key, Sort},
    routing::Stream,
    wire::{Event, Response},
};
pub(super) use self::{
    items::Context,
    wire::{Channel, Kind, Token, Wire, scan as scan_token},
    wrapped::take_output,
};
use super::{
    json::{self, filled, items},
    losses::Losses,
    recent::{Phase, Recent},
    vocabulary::Vocabulary,
};
use crate::{
    conversation::{
        Spot,
        history::{self, Unshown},
    },
    entry::Fault,
    event::{Answer, ApprovalStatus, Format, TurnOutcome, Usage},
    ledger::Ledger,
    run::Role,
};

pub(super) struct Responses;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    recent: Recent<Stream>,
    agents: Agents,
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
        ledger.entry.format = Some(Format::Responses);
        match wire {
            Wire::Token(channel, token) => _ = state.append(*channel, token, ledger),
            Wire::Event(kind, event) => state.event(*kind, event, ledger),
            Wire::Whole(response) => {
                let kind = match response.status.as_str() {
                    Some("queued" | "in_progress") => return,
                    Some("failed") => Kind::Failed,
                    Some("incomplete") => Kind::Incomplete,
                    _ => Kind::Completed,
                };
                state.end(kind, response, true, ledger);
            }
            Wire::Input(item) => input(item, ledger),
        }
    }

    fn forget(&self, state: &mut State, losses: &Losses<'_>) {
        state.recent.forget(losses);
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
    pub fn append(
        &mut self,
        channel: Channel,
        token: &Token<'_>,
        ledger: &mut Ledger<'_>,
    ) -> Option<()> {
        let sort = match channel {
            Channel::Text => Sort::Message,
            Channel::Summary | Channel::Reasoning => Sort::Reasoning,
            Channel::Arguments => Sort::Call,
        };
        let key = Key::of_part(Act::Extend, sort, token.output_index, token.item_id.as_deref());
        if let Some(current) = self.recent.list.last_mut().filter(|it| it.is_live(ledger))
            && let Some(item) = current.output.table.latest_as(&key).filter(|it| it.row().is_some())
        {
            item.append(channel, token, &current.output.context, ledger);
            return Some(());
        }
        let (at, is_named) = self.recent.find_item(&key, ledger)?;
        let Stream { table, context, .. } = &mut self.recent.list.last_mut()?.output;
        let item = table.extend(at, is_named)?;
        // A row keeps its agent, so only the delta that begins one needs it.
        match token.agent.as_deref().filter(|_| item.row().is_none()) {
            Some(agent) => self
                .agents
                .act([agent], ledger, |ledger| item.append(channel, token, context, ledger)),
            None => item.append(channel, token, context, ledger),
        }
        Some(())
    }

    fn event(&mut self, kind: Kind, event: &Event, ledger: &mut Ledger<'_>) {
        match (kind, &event.response) {
            (Kind::Progress, Some(response)) => self.recent.hear_of(filled(&response.id), ledger),
            (Kind::Progress, None) => {}
            (Kind::Created, Some(response)) => self.recent.begin(response, ledger),
            (Kind::Completed | Kind::Incomplete | Kind::Failed, Some(response)) => {
                self.end(kind, response, false, ledger)
            }
            _ => _ = self.change_item(kind, event, ledger),
        }
    }

    fn change_item(&mut self, kind: Kind, event: &Event, ledger: &mut Ledger<'_>) -> Option<()> {
        let key = match kind {
            Kind::ItemAdded => Key::of_item(Act::Add, event.output_index, &event.item),
            Kind::ItemDone => Key::of_item(Act::Finish, event.output_index, &event.item),
            _ => {
                Key::of_part(Act::Amend, Sort::Message, event.output_index, event.item_id.as_str())
            }
        };
        let (at, _) = self.recent.find_item(&key, ledger)?;
        let Stream { table, context, .. } = &mut self.recent.list.last_mut()?.output;
        let was_done = key.act == Act::Finish && table.finish(at, &key);
        let item = &mut table.held.get_mut(&at)?.item;
        self.agents.act([&event.item["agent"], &event.agent], ledger, |ledger| match kind {
            Kind::ItemAdded => item.start(&event.item, context, ledger),
            Kind::ItemDone => item.finish(&event.item, was_done, context, ledger),
            Kind::Annotation => item.parts(context, ledger).cite(&event.annotation, ledger),
            _ => {
                let part = event.content_index.unwrap_or_default();
                let text = event.text.as_str().unwrap_or_default();
                item.parts(context, ledger).replace(Channel::Text, part, text, ledger);
            }
        });
        Some(())
    }

    /// Takes the end of a stream or, if it `stands_alone`, a response that was not streamed.
    fn end(
        &mut self,
        kind: Kind,
        response: &Response,
        stands_alone: bool,
        ledger: &mut Ledger<'_>,
    ) {
        if !self.recent.find_ending(response, kind == Kind::Failed, stands_alone, ledger) {
            return;
        }
        // If it is not, an `error` or something from outside has ended it.
        let is_current = ledger.is_responding();
        let Some(at) = self.recent.list.len().checked_sub(1) else { return };
        let list = items(&response.output);
        let keys: Vec<_> = list.iter().map(|item| Key::of_item(Act::Finish, None, item)).collect();
        if is_current && !stands_alone {
            self.recent.claim_items(&keys, ledger);
        }
        let ended = &mut self.recent.list[at];
        ended.output.was_streamed = !ended.output.table.held.is_empty();
        ended.id = filled(&response.id).map(Into::into).or(ended.id.take());
        if is_current {
            self.finish_items(list, &keys, stands_alone, ledger);
        }
        if response.usage.is_object() {
            self.recent.count(at, usage(&response.usage), ledger);
        }
        let (outcome, is_whole) = match (kind, response.incomplete_details["reason"].as_str()) {
            (Kind::Failed, _) if is_current => {
                self.recent.list[at].phase = Phase::Ended;
                let error = &response.error;
                return ledger.fail_response(filled(&error["message"]), filled(&error["code"]));
            }
            _ if response.status == "cancelled" => (Some(TurnOutcome::Aborted), false),
            (_, Some("max_output_tokens")) => (Some(TurnOutcome::MaxTokens), false),
            (_, Some("content_filter")) => (Some(TurnOutcome::Blocked), false),
            // The server goes on by itself, in a response that has the person's words.
            (_, Some("steered")) => (None, true),
            (Kind::Incomplete, _) => (Some(TurnOutcome::Unknown), false),
            _ => (Some(TurnOutcome::Completed), true),
        };
        let is_last = outcome.is_some() && !self.recent.has_others_open() && !ledger.leaves_work();
        if is_current && is_whole && is_last {
            self.agents.finish(ledger);
        }
        self.recent.end(outcome, is_whole, ledger);
    }

    /// Takes the list that ends a response, in case any event was lost or never sent.
    fn finish_items(
        &mut self,
        list: &[Value],
        keys: &[Key<'_>],
        stands_alone: bool,
        ledger: &mut Ledger<'_>,
    ) {
        let Some(response) = self.recent.list.last_mut() else { return };
        let Stream { table, context, .. } = &mut response.output;
        let (found, are_all_named) = table.match_list(keys);
        for ((item, key), found) in list.iter().zip(keys).zip(found) {
            let at = found.unwrap_or_else(|| table.add(key));
            let was_done = table.finish(at, key);
            let Some(held) = table.held.get_mut(&at) else { continue };
            held.is_listed = true;
            let finish =
                |ledger: &mut Ledger<'_>| held.item.finish(item, was_done, context, ledger);
            self.agents.act([&item["agent"]], ledger, finish);
        }
        if !stands_alone && !list.is_empty() {
            self.recent.pass_on_items(are_all_named, ledger);
        }
        let Some(response) = self.recent.list.last_mut() else { return };
        let unfinished = response.output.table.held.values_mut().filter(|held| !held.is_done);
        unfinished.for_each(|held| held.item.end_deltas(ledger));
    }
}

/// Takes an item that a backend sends. Some are only a response's own items, sent back.
fn input(item: &Value, ledger: &mut Ledger<'_>) {
    let add = |ledger: &mut Ledger<'_>| {
        Item::default().finish(item, false, &mut Context::default(), ledger)
    };
    match (item["type"].as_str().unwrap_or_default(), Call::of(item)) {
        ("mcp_approval_response", _) => {
            let is_yes = item["approve"] == true;
            let status = if is_yes { ApprovalStatus::Approved } else { ApprovalStatus::Denied };
            let answer = Answer { by: None, reason: filled(&item["reason"]) };
            ledger.decide_with(
                item["approval_request_id"].as_str().unwrap_or_default(),
                status,
                answer,
            );
        }
        (kind @ ("compaction" | "reasoning"), _) => {
            if kind == "compaction" {
                report_compaction(item, None, ledger);
            }
            let unshown = Unshown { role: history::Role::Assistant, ..Unshown::default() };
            let row = ledger.add_unshown((None, None), unshown, None, None);
            ledger.keep(Spot::new(row, Spot::WHOLE), item, &[]);
        }
        (_, Some(call))
            if ledger.find_call(call.id).is_some() || ledger.is_call_undone(call.id) => {}
        (_, Some(_)) if ledger.leaves_work() => add(ledger),
        (_, Some(_)) => {
            ledger.resume_responses();
            ledger.start_response();
            add(ledger);
            ledger.end_response(None);
        }
        (_, None) => {
            let id = filled(&item["call_id"]).or(filled(&item["id"]));
            settle_by_output(id.unwrap_or_default(), item, false, ledger);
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
