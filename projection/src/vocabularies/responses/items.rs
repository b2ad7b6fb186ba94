//! The items of one response. Each has a row of its own, so items may stream side by side.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    calls::{Call, Runner, settle_by_output},
    wire::Channel,
};
use crate::{
    event::{ApprovalStatus, Body, RowId, Write},
    ledger::{Ledger, Question},
    vocabularies::{
        blocks::Sources,
        content::source,
        json::{filled, items},
    },
};

/// The blocks of a reply sort by channel and then by index, and its sources follow them all.
const SLOTS_PER_CHANNEL: u64 = 1 << 32;
const FIRST_SOURCE_SLOT: u64 = 4 * SLOTS_PER_CHANNEL;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Items {
    pub response_id: Option<String>,
    /// By `output_index`. Ids will not do, since some servers change them with every event.
    by_index: BTreeMap<u64, Item>,
    /// The latest call, which an output with no `call_id` answers.
    last_call: String,
}

#[derive(Default, Serialize, Deserialize)]
struct Item {
    id: Option<String>,
    reply: Option<RowId>,
    call: Option<RowId>,
    sources: Sources,
    is_done: bool,
}

impl Items {
    pub fn of_response(response_id: Option<String>) -> Self {
        Self { response_id, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.by_index.is_empty()
    }

    pub fn has(&self, index: u64) -> bool {
        self.by_index.contains_key(&index)
    }

    pub fn add(&mut self, index: u64, item: &Value, ledger: &mut Ledger<'_>) {
        let id = filled(&item["id"]).map(Into::into);
        self.by_index.insert(index, Item { id, ..Item::default() });
        if let Some(call) = Call::of(item) {
            let row = self.call(index, &call, ledger);
            if call.runner == Runner::Hosted && item["type"] != "mcp_call" {
                // These have no arguments to wait for.
                ledger.dispatch(row);
            }
        } else if item["type"] == "message" || item["type"] == "reasoning" {
            // It takes its place now, though its text may come after later items have begun.
            self.reply(index, ledger);
        }
    }

    /// Writes to the part at `part` of the item at `index`.
    pub fn write(
        &mut self,
        index: u64,
        channel: Channel,
        part: u64,
        write: Write<'_>,
        ledger: &mut Ledger<'_>,
    ) {
        if channel == Channel::Arguments {
            let start = || {
                ledger.add_call(&format!("@{}", ledger.position()), "", self.response_id.as_deref())
            };
            let row = *self.by_index.entry(index).or_default().call.get_or_insert_with(start);
            return ledger.write_arguments(row, None, write);
        } else if let Write::Replace("") = write {
            return;
        }
        let slot = channel as u64 * SLOTS_PER_CHANNEL + part.min(SLOTS_PER_CHANNEL - 1);
        let reply = self.reply(index, ledger);
        ledger.write_reply(reply, slot, channel != Channel::Text, write);
    }

    pub fn cite(&mut self, index: u64, annotation: &Value, ledger: &mut Ledger<'_>) {
        let (reply, source) = (self.reply(index, ledger), source(annotation));
        let sources = &mut self.by_index.entry(index).or_default().sources;
        if sources.insert(&source) {
            ledger.attach(reply, FIRST_SOURCE_SLOT + sources.count(), false, &source);
        }
    }

    /// Takes an item as it is in the end. Its whole text wins over what the deltas made.
    pub fn finish(&mut self, index: u64, item: &Value, ledger: &mut Ledger<'_>) {
        let held = self.by_index.entry(index).or_default();
        held.id = filled(&item["id"]).map(Into::into);
        let was_done = std::mem::replace(&mut held.is_done, true);
        match item["type"].as_str().unwrap_or_default() {
            "message" => self.finish_reply(index, item, Channel::Text, ledger),
            "reasoning" => self.finish_reply(index, item, Channel::Reasoning, ledger),
            _ if was_done => {}
            "mcp_approval_request" => ask(item, ledger),
            "compaction" => report_compaction(item, self.response_id.as_deref(), ledger),
            kind if kind.ends_with("_output") => {
                settle_by_output(filled(&item["call_id"]).unwrap_or(&self.last_call), item, ledger)
            }
            _ => Call::of(item)
                .into_iter()
                .for_each(|call| self.finish_call(index, &call, item, ledger)),
        }
    }

    /// Takes the list that ends a response, in case any event was lost or never sent.
    pub fn finish_all(&mut self, output: &[Value], ledger: &mut Ledger<'_>) {
        let by_id: BTreeMap<_, _> = self
            .by_index
            .iter()
            .filter_map(|(index, item)| Some((item.id.clone()?, *index)))
            .collect();
        let find = |item: &Value| by_id.get(filled(&item["id"])?).copied();
        let has_stable_ids = output.iter().any(|item| find(item).is_some());
        // The indexes of events may skip, and those of the list cannot.
        let indexes: Vec<_> = self.by_index.keys().copied().collect();
        for (place, item) in output.iter().enumerate() {
            let unnamed = || {
                let index =
                    if indexes.len() == output.len() { indexes[place] } else { place as u64 };
                let held = self.by_index.get(&index)?;
                (held.id.is_none() || !has_stable_ids).then_some(index)
            };
            let unused =
                || self.by_index.last_key_value().map_or(0, |(it, _)| it.saturating_add(1));
            let index = find(item).or_else(unnamed).unwrap_or_else(unused);
            self.finish(index, item, ledger);
        }
    }

    fn finish_reply(
        &mut self,
        index: u64,
        item: &Value,
        channel: Channel,
        ledger: &mut Ledger<'_>,
    ) {
        for (channel, parts) in [(Channel::Summary, &item["summary"]), (channel, &item["content"])]
        {
            for (place, part) in (0..).zip(items(parts)) {
                let text = part["text"].as_str().or(part["refusal"].as_str()).unwrap_or_default();
                self.write(index, channel, place, Write::Replace(text), ledger);
                items(&part["annotations"]).iter().for_each(|it| self.cite(index, it, ledger));
            }
        }
        if let Some(reply) = self.by_index.get(&index).and_then(|item| item.reply) {
            ledger.end_reply(reply);
        }
    }

    fn finish_call(&mut self, index: u64, call: &Call<'_>, item: &Value, ledger: &mut Ledger<'_>) {
        let held = &mut self.by_index.entry(index).or_default().call;
        // The result will name the id that the call has now, which may not be the one it began with.
        let is_misnamed = |row: &mut RowId| {
            ledger.row(*row).is_some_and(|row| {
                *row.id != *call.id && (call.runner != Runner::Hosted || row.id.starts_with('@'))
            })
        };
        if let Some(row) = held.take_if(is_misnamed) {
            ledger.withdraw(row);
        }
        let row = held.unwrap_or_else(|| self.call(index, call, ledger));
        if let Some(arguments) = call.arguments() {
            ledger.write_arguments(row, Some(call.name), Write::Replace(&arguments));
        }
        match (call.runner, ledger.row(row)) {
            (Runner::Hosted, Some(card)) => call.settle(&card.id.clone(), ledger),
            // The response ran out of tokens in the middle of it.
            _ if item["status"] == "incomplete" => {}
            _ => ledger.dispatch(row),
        }
    }

    fn call(&mut self, index: u64, call: &Call<'_>, ledger: &mut Ledger<'_>) -> RowId {
        let row = ledger.add_call(call.id, call.name, self.response_id.as_deref());
        if call.runner == Runner::Client {
            ledger.leave_to_client(row);
        }
        if let Some(id) = call.approval_id() {
            ledger.decide_if_asked(id, ApprovalStatus::Approved);
        }
        self.by_index.entry(index).or_default().call = Some(row);
        self.last_call = call.id.into();
        row
    }

    fn reply(&mut self, index: u64, ledger: &mut Ledger<'_>) -> RowId {
        let reply = &mut self.by_index.entry(index).or_default().reply;
        *reply.get_or_insert_with(|| ledger.start_reply(self.response_id.as_deref()))
    }
}

/// The call has no card yet: it is made in a later response, under another id, if it is allowed.
fn ask(item: &Value, ledger: &mut Ledger<'_>) {
    let details = json!({ "server_label": item["server_label"], "arguments": item["arguments"] });
    let (tool_name, details) = (item["name"].as_str(), Some(&details));
    ledger.ask(
        item["id"].as_str().unwrap_or_default(),
        Question { tool_name, details, ..Question::default() },
    );
}

/// Its summary is encrypted. The next request sends the same item back, under the same id.
pub(super) fn report_compaction(item: &Value, response_id: Option<&str>, ledger: &mut Ledger<'_>) {
    let id = &filled(&item["id"]).map_or_else(|| ledger.position().to_string(), Into::into);
    if !ledger.is_hidden() {
        ledger.report_in(
            response_id,
            Body::Compaction { id, summary: "", amends: true, injected: false },
        );
    }
}
