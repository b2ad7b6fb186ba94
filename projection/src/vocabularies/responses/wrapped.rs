//! What a framework needs that passes on some or all of this API's events, and ends the turn itself.

use serde_json::Value;

use super::{
    State,
    calls::settle_by_output,
    input,
    items::{Context, Item},
    matching::{Act, Key, Sort},
    routing::Stream,
    wire::{Event, Kind, Response},
};
use crate::{
    event::TurnOutcome,
    ledger::Ledger,
    vocabularies::{json::filled, recent::Recent},
};

impl State {
    pub fn wrapped() -> Self {
        Self { recent: Recent::wrapped(), ..Self::default() }
    }

    /// Begins a response that has no event of its own for that. Reasoning that does not stream comes
    /// after the text, so `is_at_text` keeps it a place above.
    pub fn open(&mut self, is_at_text: bool, ledger: &mut Ledger<'_>) {
        let mut stream = Stream::default();
        let key = Key::of_part(Act::Extend, Sort::Reasoning, None, None);
        let place = is_at_text.then(|| stream.table.add(&key));
        // Its items may have the same made-up ids as those of a response that was stopped.
        self.recent.list.clear();
        self.recent.start(None, stream, ledger);
        if let Some(Stream { table, context, .. }) = self.current()
            && let Some(held) = place.and_then(|at| table.held.get_mut(&at))
        {
            held.item.blank_row(context, ledger);
        }
    }

    /// Gives the current response an id, unless it has one.
    pub fn name(&mut self, id: &str, ledger: &mut Ledger<'_>) {
        let Some(response) = self.recent.list.last_mut().filter(|it| it.id.is_none()) else {
            return;
        };
        let Stream { table, context, .. } = &mut response.output;
        (response.id, context.response_id) = (Some(id.into()), Some(id.into()));
        for open in table.held.values().filter_map(|held| held.item.row()) {
            ledger.set_message(open.row, Some(id));
        }
    }

    /// Whether a recent response has had the whole of an item with this one's id.
    pub fn has_finished(&self, item: &Value) -> bool {
        let key = Key::of_item(Act::Finish, None, item);
        let mut tables = self.recent.list.iter().map(|response| &response.output.table);
        tables.any(|table| table.named(&key).is_some_and(|at| table.held[&at].is_done))
    }

    /// Takes the whole of an item of the current response.
    pub fn finish_item(&mut self, item: &Value, ledger: &mut Ledger<'_>) {
        let mut event = Event::default();
        event.item = item.clone();
        self.change_item(Kind::ItemDone, &event, ledger);
    }

    /// Whether the current response has text or arguments that have not come whole.
    pub fn is_writing(&mut self) -> bool {
        let table = self.current().map(|stream| &stream.table);
        table.is_some_and(|it| it.has_unfinished(Sort::Message) || it.has_unfinished(Sort::Call))
    }

    /// Ends the current response with the list of its items.
    pub fn complete(&mut self, output: Value, usage: Value, ledger: &mut Ledger<'_>) {
        let mut response = Response::default();
        (response.output, response.usage) = (output, usage);
        self.end(Kind::Completed, &response, false, ledger);
    }

    /// Ends the current response as it stands. Gives what any further items of it need.
    pub fn close(&mut self, ledger: &mut Ledger<'_>) -> Context {
        if self.recent.list.last().is_some_and(|response| response.is_live(ledger)) {
            self.finish_items(&[], &[], false, ledger);
            self.recent.end(Some(TurnOutcome::Completed), true, ledger);
        }
        Context::of_response(self.current().and_then(|it| it.context.response_id.as_deref()))
    }

    fn current(&mut self) -> Option<&mut Stream> {
        self.recent.list.last_mut().map(|response| &mut response.output)
    }
}

impl Context {
    /// Adds a whole item of a response that has not streamed.
    pub fn add(&mut self, item: &Value, ledger: &mut Ledger<'_>) {
        Item::default().finish(item, false, self, ledger);
    }
}

/// Takes the output of a call that the framework has run, or its answer to an approval.
pub(in crate::vocabularies) fn take_output(item: &Value, failed: bool, ledger: &mut Ledger<'_>) {
    match filled(&item["call_id"]) {
        Some(id) => _ = settle_by_output(id, item, failed, ledger),
        None => input(item, ledger),
    }
}
