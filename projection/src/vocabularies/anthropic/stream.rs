//! The blocks of one message, streamed or whole. It leaves turns and steps to its caller.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    compaction::Compaction,
    ending::{ending_for, revise},
    results::settle_hosted,
    wire::{Change, ContentBlock, Event, Kind, Message},
};
use crate::{
    conversation::Spot,
    event::{Attachment, Format, RowId, TurnOutcome, Usage, Write},
    ledger::{Ending, Ledger},
    vocabularies::losses::Losses,
    vocabularies::{
        arguments::Arguments,
        blocks::{Block, Blocks, Sources},
        content::{mark, source},
    },
};

#[derive(Default, Serialize, Deserialize)]
pub(in crate::vocabularies) struct Stream {
    blocks: Blocks,
    /// The blocks that have begun and not stopped, by index.
    open: BTreeMap<u64, Open>,
    /// Those that the latest block of text cites.
    sources: Sources,
    /// Whether any text, and any reasoning, has come in deltas.
    has_streamed: [bool; 2],
    /// The message's first row, from `message_start` until `message_stop`.
    streaming_from: Option<RowId>,
    /// Whether it has a call that may be for the client.
    has_calls: bool,
    /// What it has added since that was last asked.
    shown: Vec<Shown>,
    stop_reason: Option<String>,
    explanation: Option<String>,
    /// Names the message in reports of its usage.
    request: u64,
    usage: Option<Usage>,
}

/// A part of a message, by its place in the conversation.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(in crate::vocabularies) enum Shown {
    Block {
        reply: RowId,
        slot: u64,
    },
    Call(RowId),
    /// The result of this call.
    Result(RowId),
}

#[derive(Serialize, Deserialize)]
enum Open {
    /// With its citations.
    Text(Block, Vec<Value>),
    /// `input` stands for the arguments unless deltas bring others.
    Call {
        row: RowId,
        input: Option<String>,
        streamed: Arguments,
    },
    Compaction(Box<Compaction>),
}

impl Stream {
    /// Forgets the message, which is of this turn, if it may have lost anything.
    pub fn forget(&mut self, turn: u64, losses: &Losses<'_>) {
        if losses.touch(turn, self.blocks.message_id()) {
            *self = Self::default();
        }
    }

    pub fn new(message: &Message<'_>, ledger: &Ledger<'_>) -> Self {
        let blocks = Blocks::of_message(message.id.as_deref());
        let mut stream = Self { blocks, request: ledger.position(), ..Self::default() };
        stream.note(message);
        stream
    }

    pub fn is_of(&self, message: &Message<'_>) -> bool {
        message.id.is_some() && message.id.as_deref() == self.blocks.message_id()
    }

    pub fn streaming_from(&self) -> Option<RowId> {
        self.streaming_from
    }

    pub fn has_calls(&self) -> bool {
        self.has_calls
    }

    pub fn take_shown(&mut self) -> impl Iterator<Item = Shown> {
        self.shown.drain(..)
    }

    /// Takes what a message says of its usage and its end, unless its stream says that better.
    pub fn note(&mut self, message: &Message<'_>) {
        if self.has_streamed == [false; 2] && self.streaming_from.is_none() {
            self.note_stop(message.stop_reason.as_deref(), message.stop_details.as_ref());
            self.note_usage(message.usage.as_ref());
        }
    }

    /// Takes `message_start`, which may hold whole blocks already.
    pub fn start(&mut self, message: &Message<'_>, ledger: &mut Ledger<'_>) {
        self.streaming_from = Some(ledger.next_row());
        message.content.iter().for_each(|block| self.add_whole(block, ledger));
    }

    /// Puts the whole message in the place of what its stream, which broke off, had brought.
    pub fn restart(&mut self, message: &Message<'_>, ledger: &mut Ledger<'_>) {
        let rows = self.streaming_from.map(|first| ledger.own_rows_since(first));
        rows.into_iter().flatten().for_each(|row| ledger.withdraw(row));
        *self = Self { request: self.request, ..Self::new(message, ledger) };
        self.start(message, ledger);
    }

    /// Takes an event that comes between a message's start and its stop.
    pub fn take(&mut self, event: &Event<'_>, ledger: &mut Ledger<'_>) {
        let index = event.index.unwrap_or_default();
        match (event.kind, &event.delta, &event.content_block) {
            (Kind::ContentBlockDelta, Some(change), _) => self.extend(index, change, ledger),
            (Kind::ContentBlockStart, _, Some(block)) => {
                close(self.open.remove(&index), ledger);
                let open = self.begin(block, ledger);
                self.open.extend(open.map(|open| (index, open)));
            }
            (Kind::ContentBlockStop, ..) => close(self.open.remove(&index), ledger),
            (Kind::MessageDelta, Some(change), _) => {
                self.note_stop(change.stop_reason.as_deref(), change.stop_details.as_deref());
                self.note_usage(event.usage.as_deref());
            }
            _ => {}
        }
    }

    pub fn would_open_block(&self, event: &Event<'_>) -> bool {
        let is_open = || self.open.contains_key(&event.index.unwrap_or_default());
        event.kind == Kind::ContentBlockStart
            || (event.kind == Kind::ContentBlockDelta && !is_open())
    }

    /// Takes `message_stop`. Gives the ending of the turn, unless that goes on.
    pub fn stop(&mut self, ledger: &mut Ledger<'_>) -> Option<Ending> {
        std::mem::take(&mut self.open).into_values().for_each(|open| close(Some(open), ledger));
        self.blocks.seal(ledger);
        self.streaming_from = None;
        let completed = Ending::new(TurnOutcome::Completed);
        // Servers that imitate the API may give a reason which the calls contradict.
        let mut ending = match self.stop_reason.take().as_deref() {
            Some("tool_use") if !self.has_calls => Ending { may_resume: true, ..completed },
            Some(reason) => ending_for(reason)?,
            None if ledger.leaves_work() => return None,
            None => completed,
        };
        let explanation = self.explanation.take();
        match ending.outcome {
            TurnOutcome::Blocked => ending.error = explanation,
            TurnOutcome::Error => ending.error = explanation.or(ending.error),
            TurnOutcome::MaxTokens => {}
            _ if self.has_calls && ledger.leaves_work() => return None,
            _ => {}
        }
        Some(ending)
    }

    /// Adds a block that is given whole.
    pub fn add_whole(&mut self, block: &ContentBlock<'_>, ledger: &mut Ledger<'_>) {
        let open = self.begin(block, ledger);
        close(open, ledger);
    }

    /// Takes a whole block as a repeat of what deltas have brought. Says whether it is one.
    pub fn restate(&mut self, block: &ContentBlock<'_>, ledger: &mut Ledger<'_>) -> bool {
        let reasoning = &*block.kind == "thinking";
        let is_text = reasoning || &*block.kind == "text";
        for open in self.open.values_mut().rev() {
            match (open, &block.text, &block.input) {
                (Open::Text(open, citations), Some(text), _)
                    if is_text && open.reasoning == reasoning =>
                {
                    block
                        .others()
                        .for_each(|(name, value)| open.keep_member(&name, &value, ledger));
                    block.citations.iter().for_each(|whole| citations.clone_from(whole));
                    if !text.is_empty() {
                        open.write(Write::Replace(text), ledger);
                    }
                }
                (Open::Call { row, input, streamed }, _, Some(whole))
                    if ledger.row(*row).map(|row| &*row.id) == block.id.as_deref() =>
                {
                    ledger.write_arguments(*row, None, Write::Replace(&whole.text));
                    // Its result or its approval may come before its block stops.
                    ledger.dispatch(*row);
                    (*input, *streamed) = Default::default();
                }
                _ => continue,
            }
            return true;
        }
        let is_open = |row: &RowId| ledger.call(*row).is_some_and(|call| call.state.is_open());
        let call = block.id.as_deref().and_then(|id| ledger.find_call(id));
        let call =
            call.filter(|row| is_open(row) || self.streaming_from.is_some_and(|it| it <= *row));
        let call = call.and_then(|row| ledger.row(row));
        call.is_some_and(|call| call.message.as_deref() == self.blocks.message_id())
            || (is_text && self.has_streamed[usize::from(reasoning)])
    }

    /// Shows the reply as complete, unless the message is being streamed.
    pub fn rest(&self, ledger: &mut Ledger<'_>) {
        if self.streaming_from.is_none() {
            self.blocks.rest(ledger);
        }
    }

    pub fn report_usage(&self, ledger: &mut Ledger<'_>) {
        // A message that only relays a call from the model's own code reports zeros.
        if let Some(usage) = self.usage.filter(|usage| *usage != Usage::default()) {
            ledger.revise_usage(Some(self.request), usage);
        }
    }

    fn begin(&mut self, block: &ContentBlock<'_>, ledger: &mut Ledger<'_>) -> Option<Open> {
        match &*block.kind {
            kind @ ("text" | "output_text" | "refusal" | "thinking") => {
                let text = self.open_text(kind == "thinking", ledger);
                if let Some(start) = block.text.as_deref().filter(|start| !start.is_empty()) {
                    text.write(Write::Append(&start.into()), ledger);
                }
                block.citations.iter().flatten().for_each(|citation| self.cite(citation, ledger));
                block.others().for_each(|(name, value)| text.keep_member(&name, &value, ledger));
                return Some(Open::Text(text, block.citations.clone().unwrap_or_default()));
            }
            kind if kind.ends_with("tool_use") => {
                let row = self.open_call(block.id.as_deref(), block.name.as_deref(), ledger);
                if kind == "tool_use" {
                    self.has_calls = true;
                    ledger.leave_to_client(row);
                } else {
                    ledger.keep_member(row, Spot::MAIN, "type", &kind.into());
                }
                block
                    .others()
                    .for_each(|(name, value)| ledger.keep_member(row, Spot::MAIN, &name, &value));
                let input = block.input.as_ref().map_or("{}", |input| &input.text);
                return Some(Open::Call {
                    row,
                    input: Some(input.into()),
                    streamed: Arguments::default(),
                });
            }
            kind if kind.ends_with("_tool_result") => {
                let call = settle_hosted(block, ledger);
                let place = self.blocks.next_spot(ledger);
                ledger.keep_place_of_result(place, call);
            }
            "compaction" => {
                return Some(Open::Compaction(
                    Compaction::begin(block, &mut self.blocks, ledger).into(),
                ));
            }
            _ => self.add_other(block, ledger),
        }
        None
    }

    /// Takes a block that the model's history has just as it came.
    fn add_other(&mut self, block: &ContentBlock<'_>, ledger: &mut Ledger<'_>) {
        ledger.report_model(block.to.as_ref().and_then(|to| to["model"].as_str()));
        let spot = match &*block.kind {
            "fallback" | "redacted_thinking" | "mcp_tool_listing" => self.blocks.next_spot(ledger),
            "container_upload" => {
                let id = block.file_id.as_deref().map(Into::into);
                self.blocks.attach(&Attachment { id, ..Attachment::default() }, false, ledger)
            }
            kind => self.blocks.attach(&mark(kind), false, ledger),
        };
        self.shown.push(Shown::Block { reply: spot.row, slot: spot.slot });
        if ledger.entry.format == Some(Format::Anthropic) {
            ledger.keep(spot, &block.whole(), &[]);
        }
    }

    fn extend(&mut self, index: u64, change: &Change<'_>, ledger: &mut Ledger<'_>) {
        if let Some(delta) = change.text.as_ref().or(change.thinking.as_ref()) {
            let reasoning = change.text.is_none();
            let block = match self.open.get(&index) {
                Some(Open::Text(block, _)) if block.reasoning == reasoning => *block,
                _ => {
                    let block = self.open_text(reasoning, ledger);
                    self.open.insert(index, Open::Text(block, Vec::new()));
                    block
                }
            };
            self.has_streamed[usize::from(reasoning)] = true;
            block.write(Write::Append(delta), ledger);
        } else if let Some(delta) = change.partial_json.as_ref().filter(|delta| !delta.is_empty()) {
            if !matches!(self.open.get(&index), Some(Open::Call { .. })) {
                self.has_calls = true;
                let row = self.open_call(None, None, ledger);
                self.open
                    .insert(index, Open::Call { row, input: None, streamed: Arguments::default() });
            }
            if let Some(Open::Call { row, input, streamed }) = self.open.get_mut(&index) {
                *input = None;
                ledger.write_arguments(*row, None, streamed.add(delta));
            }
        } else if let Some(citation) = &change.citation {
            self.cite(citation, ledger);
            if let Some(Open::Text(_, citations)) = self.open.get_mut(&index) {
                citations.push((**citation).clone());
            }
        } else {
            match (self.open.get_mut(&index), change.signature.as_deref()) {
                (Some(Open::Text(block, _)), Some(signature)) if block.reasoning => {
                    block.keep_member("signature", &signature.into(), ledger);
                }
                (Some(Open::Compaction(compaction)), _) => compaction.extend(change, ledger),
                _ => {}
            }
        }
    }

    fn open_text(&mut self, reasoning: bool, ledger: &mut Ledger<'_>) -> Block {
        self.sources = Sources::default();
        let block = self.blocks.open(reasoning, ledger);
        self.shown.push(Shown::Block { reply: block.reply, slot: block.slot });
        block
    }

    fn open_call(
        &mut self,
        id: Option<&str>,
        name: Option<&str>,
        ledger: &mut Ledger<'_>,
    ) -> RowId {
        self.blocks.seal(ledger);
        let id = id.map_or_else(|| format!("@{}", ledger.position()), Into::into);
        let (name, message_id) = (name.unwrap_or_default(), self.blocks.message_id());
        let row = ledger.name_early_result(&id, name, message_id);
        let row = row.unwrap_or_else(|| ledger.add_call(&id, name, message_id));
        self.shown.push(Shown::Call(row));
        row
    }

    /// Citations come before their text, but its block has its place by then, so they show below it.
    fn cite(&mut self, citation: &Value, ledger: &mut Ledger<'_>) {
        let source = source(citation);
        if self.sources.insert(&source) {
            self.blocks.attach(&source, false, ledger);
        }
    }

    fn note_stop(&mut self, reason: Option<&str>, details: Option<&Value>) {
        if let Some(reason) = reason {
            self.stop_reason = Some(reason.into());
            self.explanation = details.and_then(|it| it["explanation"].as_str()).map(Into::into);
        }
    }

    fn note_usage(&mut self, counts: Option<&Value>) {
        if let Some(counts) = counts {
            revise(self.usage.get_or_insert_default(), counts);
        }
    }
}

fn close(open: Option<Open>, ledger: &mut Ledger<'_>) {
    match open {
        Some(Open::Call { row, input, mut streamed }) => {
            if let Some(input) = input.as_deref().or_else(|| streamed.finish()) {
                ledger.write_arguments(row, None, Write::Replace(input));
            }
            ledger.dispatch(row);
        }
        Some(Open::Text(block, mut citations)) if !citations.is_empty() => {
            // Python's SDK writes a `file_id` of null, which a request may not have.
            citations
                .iter_mut()
                .filter_map(Value::as_object_mut)
                .for_each(|it| it.retain(|name, value| name != "file_id" || !value.is_null()));
            block.keep_member("citations", &citations.into(), ledger);
        }
        Some(Open::Compaction(compaction)) => compaction.close(ledger),
        _ => {}
    }
}
