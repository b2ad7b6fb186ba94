//! One item of a response. Each has a row of its own, so items may stream side by side.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    calls::{Call, Runner, keep_output, settle_by_output},
    parts::Parts,
    wire::{Channel, Token},
};
use crate::{
    conversation::Spot,
    event::{Answer, ApprovalStatus, Body, Delta, RowId, Write},
    ledger::{Ledger, OpenRow, Question},
    vocabularies::{arguments::Arguments, json::filled},
};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Item {
    reply: Option<Parts>,
    call: Option<RowId>,
    /// The row that has the item in the model's history, if that is neither of those: the call that it
    /// answers, or its question.
    about: Option<RowId>,
    is_for_client: bool,
    arguments: Arguments,
}

/// What an item needs of its response.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::vocabularies) struct Context {
    pub response_id: Option<String>,
    /// The latest call, which an output with no `call_id` answers.
    last_call: String,
}

impl Context {
    pub fn of_response(id: Option<&str>) -> Self {
        Self { response_id: id.map(Into::into), ..Self::default() }
    }
}

impl Item {
    pub fn row(&self) -> Option<OpenRow> {
        let row = self.call.or(self.reply.as_ref().map(|reply| reply.row))?;
        Some(OpenRow { row, is_for_client: self.is_for_client })
    }

    pub fn is_call(&self) -> bool {
        self.call.is_some()
    }

    pub fn start(&mut self, item: &Value, context: &mut Context, ledger: &mut Ledger<'_>) {
        if let Some(call) = Call::of(item).filter(|_| self.call.is_none()) {
            let row = self.start_call(&call, context, ledger);
            if call.runner == Runner::Hosted && item["type"] != "mcp_call" {
                // These have no arguments to wait for.
                ledger.dispatch(row);
            }
        } else if item["type"] == "message" || item["type"] == "reasoning" {
            // It takes its place now, though its text may come after later items have begun.
            self.parts(context, ledger);
        }
    }

    pub fn parts(&mut self, context: &Context, ledger: &mut Ledger<'_>) -> &mut Parts {
        let start = || Parts::new(ledger.start_reply(context.response_id.as_deref()));
        self.reply.get_or_insert_with(start)
    }

    #[inline]
    pub fn append(
        &mut self,
        channel: Channel,
        token: &Token<'_>,
        context: &Context,
        ledger: &mut Ledger<'_>,
    ) {
        match channel {
            Channel::Arguments => self.append_arguments(&token.delta, context, ledger),
            _ => self.parts(context, ledger).append(channel, token.part(), &token.delta, ledger),
        }
    }

    fn append_arguments(&mut self, delta: &Delta<'_>, context: &Context, ledger: &mut Ledger<'_>) {
        let start = || {
            ledger.add_call(&format!("@{}", ledger.position()), "", context.response_id.as_deref())
        };
        let row = *self.call.get_or_insert_with(start);
        ledger.write_arguments(row, None, self.arguments.add(delta));
    }

    /// Settles what only the end of its deltas can, for an item that does not come whole.
    pub fn end_deltas(&mut self, ledger: &mut Ledger<'_>) {
        self.reply.iter_mut().for_each(|reply| reply.flush(ledger));
        if let Some((row, arguments)) = self.call.zip(self.arguments.finish()) {
            ledger.write_arguments(row, None, Write::Replace(arguments));
        }
    }

    /// Takes the item as it is in the end. Its whole text wins over what the deltas made.
    pub fn finish(
        &mut self,
        item: &Value,
        was_done: bool,
        context: &mut Context,
        ledger: &mut Ledger<'_>,
    ) {
        match item["type"].as_str().unwrap_or_default() {
            "message" => self.parts(context, ledger).finish(item, Channel::Text, ledger),
            "reasoning" => self.parts(context, ledger).finish(item, Channel::Reasoning, ledger),
            "mcp_approval_request" => {
                let row = *self.about.get_or_insert_with(|| ask(item, ledger));
                ledger.keep(Spot::new(row, Spot::MAIN), item, &[]);
            }
            kind if kind.ends_with("_output") => match self.about.filter(|_| was_done) {
                Some(call) => keep_output(call, item, ledger),
                None => {
                    let id = filled(&item["call_id"]).unwrap_or(&context.last_call);
                    let call = *self.about.insert(settle_by_output(id, item, false, ledger));
                    let row = self.blank_row(context, ledger);
                    ledger.keep_place_of_result(Spot::new(row, 0), call);
                }
            },
            _ if let Some(call) = Call::of(item) => {
                if !was_done {
                    self.finish_call(&call, item, context, ledger);
                }
                self.call.into_iter().for_each(|row| call.keep(row, ledger));
            }
            "" => {}
            kind => {
                if kind == "compaction" && !was_done {
                    report_compaction(item, context.response_id.as_deref(), ledger);
                }
                let row = self.blank_row(context, ledger);
                ledger.keep(Spot::new(row, Spot::WHOLE), item, &[]);
            }
        }
    }

    /// A place for an item that the chat does not show.
    pub fn blank_row(&mut self, context: &Context, ledger: &mut Ledger<'_>) -> RowId {
        let row = self.parts(context, ledger).row;
        ledger.end_reply(row);
        row
    }

    fn finish_call(
        &mut self,
        call: &Call<'_>,
        item: &Value,
        context: &mut Context,
        ledger: &mut Ledger<'_>,
    ) {
        // The result will name the id that the call has now, which may not be the one it began with.
        let is_misnamed = |row: &mut RowId| {
            ledger.row(*row).is_some_and(|row| {
                *row.id != *call.id && (call.runner != Runner::Hosted || row.id.starts_with('@'))
            })
        };
        if let Some(row) = self.call.take_if(is_misnamed) {
            ledger.withdraw(row);
        }
        let row = self.call.unwrap_or_else(|| self.start_call(call, context, ledger));
        match call.arguments() {
            Some(whole) => ledger.write_arguments(row, Some(call.name), Write::Replace(&whole)),
            None => self.end_deltas(ledger),
        }
        self.arguments = Arguments::default();
        match (call.runner, ledger.row(row)) {
            (Runner::Hosted, Some(card)) => call.settle(&card.id.clone(), ledger),
            // The response ran out of tokens in the middle of it.
            _ if item["status"] == "incomplete" => {}
            _ => ledger.dispatch(row),
        }
    }

    fn start_call(
        &mut self,
        call: &Call<'_>,
        context: &mut Context,
        ledger: &mut Ledger<'_>,
    ) -> RowId {
        let row = ledger.add_call(call.id, call.name, context.response_id.as_deref());
        (self.call, self.is_for_client) = (Some(row), call.runner == Runner::Client);
        if self.is_for_client {
            ledger.leave_to_client(row);
        }
        if let Some(id) = call.approval_id() {
            ledger.decide_if_asked(id, ApprovalStatus::Approved, Answer::default());
        }
        context.last_call = call.id.into();
        row
    }
}

/// The call has no card yet: it is made in a later response, under another id, if it is allowed.
fn ask(item: &Value, ledger: &mut Ledger<'_>) -> RowId {
    let details = json!({ "server_label": item["server_label"], "arguments": item["arguments"] });
    let (tool_name, details) = (item["name"].as_str(), Some(&details));
    ledger.add_question(
        item["id"].as_str().unwrap_or_default(),
        Question { tool_name, details, ..Question::default() },
    )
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
