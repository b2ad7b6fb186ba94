//! The events of a response as it streams.

use serde_json::{Value, value::RawValue};

use super::{
    js_items,
    state::{Stage, State, is_unused},
    twins::{News, Twin, Twins},
    wire::{Done, is_no_id},
};
use crate::{
    json_text,
    ledger::Ledger,
    vocabularies::{
        chat_completions::{ChatCompletions, Chunk},
        json::{filled, items},
        responses::{self, Channel, Kind, Responses, Token},
        vocabulary::Vocabulary,
    },
};

impl State {
    /// Takes an event of the Responses API.
    pub(super) fn event(&mut self, wire: &responses::Wire<'_>, ledger: &mut Ledger<'_>) {
        match wire {
            responses::Wire::Token(channel, token) => {
                return self.token(Twin::Provider, *channel, token, ledger);
            }
            responses::Wire::Event(Kind::Created, _) => {
                self.has_starts = true;
                self.enter(Stage::Streaming);
            }
            responses::Wire::Event(Kind::Completed | Kind::Incomplete | Kind::Failed, event) => {
                let output = event.response.iter().flat_map(|response| items(&response.output));
                self.enter(whole(output));
            }
            responses::Wire::Event(Kind::ItemAdded | Kind::ItemDone, event) => {
                self.ensure_response(false, ledger);
                self.twins = Twins::default();
                // This is where Python leaves the id of a completion.
                self.name(&event.item["provider_data"]["response_id"], ledger);
            }
            _ => {}
        }
        Responses.translate(&mut self.responses, wire, ledger);
    }

    pub(super) fn chunk(&mut self, chunk: &Chunk<'_>, ledger: &mut Ledger<'_>) {
        // Twins follow each other closely, so any other chunk lets the count begin again.
        if chunk.text().is_none() || !matches!(self.stage, Stage::Chunks) {
            self.enter(Stage::Chunks);
        }
        match chunk.text().map_or(News::All, |text| self.twins.take(Twin::Provider, text)) {
            News::All => ChatCompletions.translate(&mut self.chat, chunk, ledger),
            News::Rest(text) => {
                ChatCompletions.translate(
                    &mut self.chat,
                    &Chunk::of_text(chunk.id(), text),
                    ledger,
                );
            }
            News::Nothing => {}
        }
    }

    pub(super) fn token(
        &mut self,
        twin: Twin,
        channel: Channel,
        token: &Token<'_>,
        ledger: &mut Ledger<'_>,
    ) {
        let is_text = channel == Channel::Text;
        let is_of_chunk = matches!((&self.stage, twin), (Stage::Chunks, Twin::Sdk));
        if !is_of_chunk {
            self.ensure_response(is_text, ledger);
        }
        let rest;
        let token = match if is_text { self.twins.take(twin, &token.delta) } else { News::All } {
            News::All => token,
            News::Rest(delta) => {
                rest = Token { delta, ..token.clone() };
                &rest
            }
            News::Nothing => return,
        };
        if is_of_chunk {
            let chunk = Chunk::of_text(token.item_id.as_deref(), token.delta.clone());
            ChatCompletions.translate(&mut self.chat, &chunk, ledger);
        } else {
            self.responses.append(channel, token, ledger);
        }
    }

    /// Takes the end of a response as JS gives it. The provider's own events say more, if they are there.
    pub(super) fn done(&mut self, done: &Done<'_>, ledger: &mut Ledger<'_>) {
        match self.stage {
            Stage::Streaming | Stage::Whole { .. } => return,
            Stage::Chunks => return self.chat.close(ledger),
            _ => self.ensure_response(false, ledger),
        }
        let parse = |json: Option<&RawValue>| json_text::parse(json?.get());
        let output = match parse(done.output) {
            Some(Value::Array(list)) => list.into_iter().flat_map(js_items::convert).collect(),
            _ => Vec::new(),
        };
        let usage = parse(done.usage).as_ref().map(js_items::usage).unwrap_or_default();
        self.name(&done.id, ledger);
        ledger.report_model(done.provider_data.as_ref().and_then(|it| it.model.as_deref()));
        self.enter(whole(&output));
        self.responses.complete(output.into(), usage, ledger);
    }

    /// Begins a response whose start the provider's events do not have.
    #[inline]
    fn ensure_response(&mut self, is_at_text: bool, ledger: &mut Ledger<'_>) {
        let has_one = match self.stage {
            Stage::Streaming => true,
            // With no start to go by, a prompt must tell the next answer from the rest of a stopped one.
            Stage::Deltas { exchange } => self.has_starts || exchange == ledger.exchange(),
            // Another run in the same log may still be writing.
            Stage::Whole { .. } => ledger.is_responding(),
            _ => false,
        };
        if !has_one {
            self.enter(Stage::Deltas { exchange: ledger.exchange() });
            self.responses.open(is_at_text, ledger);
        }
    }

    pub(super) fn name(&mut self, id: &Value, ledger: &mut Ledger<'_>) {
        if let Some(id) = filled(id).filter(|it| !is_no_id(id) && is_unused(it, ledger)) {
            self.responses.name(id, ledger);
        }
    }
}

fn whole<'a>(output: impl IntoIterator<Item = &'a Value>) -> Stage {
    Stage::Whole { messages: output.into_iter().filter(|it| it["type"] == "message").count() }
}
