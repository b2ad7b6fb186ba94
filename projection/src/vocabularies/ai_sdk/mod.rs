//! The AI SDK's UI message stream.

mod calls;
mod data;
mod parts;
mod response;
mod state;
mod usage;
mod wire;

use serde::Deserialize;
use serde_json::{Value, json};

use self::{
    parts::keep_metadata,
    state::{DataParts, State},
    wire::{Chunk, DataPart, Resource, Wire},
};
use super::{json::items, layout::Content, losses::Losses, vocabulary::Vocabulary};
use crate::{
    conversation::Spot,
    entry::Fault,
    event::{Attachment, AttachmentType, Format, TurnOutcome},
    ledger::{Ending, Ledger, Prompt},
    run::Role,
};

pub(super) struct AiSdk;

impl Vocabulary for AiSdk {
    type State = State;
    type Event<'a> = Wire<'a>;

    fn name(&self) -> &str {
        "AI SDK"
    }

    fn decode<'a>(&self, name: &str, json: &'a str) -> Result<Option<Wire<'a>>, Fault> {
        Ok(wire::decode(name, json)?)
    }

    fn translate(&self, state: &mut State, wire: &Wire<'_>, ledger: &mut Ledger<'_>) {
        ledger.entry.format = Some(Format::AiSdk);
        if state.exchange != ledger.exchange() {
            state.after_prompt(ledger);
        }
        match wire {
            Wire::Chunk(chunk) => state.chunk(chunk, ledger),
            Wire::Data(_, DataPart { transient: Some(true), .. }) => {}
            Wire::Data(name, DataPart { id, data, .. }) => {
                let row = state.data_part(name, id.as_deref(), data, ledger);
                ledger.keep_member(row, Spot::MAIN, "id", &id.as_deref().into());
            }
        }
    }

    fn end_run(&self, state: &mut State, ending: Ending, ledger: &mut Ledger<'_>) {
        state.end(ending, ledger);
    }

    fn forget(&self, state: &mut State, losses: &Losses<'_>) {
        state.metadata.take_if(|_| losses.touch(state.started_turn, state.message_id.as_deref()));
        let DataParts { parts, replaced_late } = &mut state.data;
        parts.retain(|_, (row, _)| losses.is_kept(*row));
        replaced_late.retain(|key, _| parts.contains_key(key));
    }

    fn is_token(&self, wire: &Wire<'_>) -> bool {
        matches!(
            wire,
            Wire::Chunk(
                Chunk::TextDelta(_) | Chunk::ReasoningDelta(_) | Chunk::ToolInputDelta { .. }
            )
        )
    }

    fn role<'e>(&self, wire: &'e Wire<'_>) -> Role<'e> {
        match wire {
            Wire::Chunk(Chunk::Start { message_id, .. }) => Role::Start(message_id.as_deref()),
            Wire::Chunk(Chunk::Finish { .. } | Chunk::Abort | Chunk::Error { .. }) => Role::Ending,
            _ => Role::Output,
        }
    }
}

impl State {
    fn chunk(&mut self, chunk: &Chunk<'_>, ledger: &mut Ledger<'_>) {
        match chunk {
            Chunk::TextDelta(text) => self.delta(text, false, ledger),
            Chunk::ReasoningDelta(text) => self.delta(text, true, ledger),
            Chunk::TextStart(mark) => self.start_part(mark, false, ledger),
            Chunk::ReasoningStart(mark) => self.start_part(mark, true, ledger),
            Chunk::ReasoningEnd(mark) => self.end_part(mark, true, ledger),
            Chunk::TextEnd(mark) => {
                let citations = mark.citations.iter().flat_map(|list| items(list));
                for source in citations.filter_map(|it| Resource::deserialize(&it["source"]).ok()) {
                    self.attach(&attachment(&source, AttachmentType::Source), false, ledger);
                }
                self.end_part(mark, false, ledger);
            }
            Chunk::SourceUrl(source) => self.add_source(source, "source-url", ledger),
            Chunk::SourceDocument(source) => self.add_source(source, "source-document", ledger),
            Chunk::File(file) => self.add_file(file, false, ledger),
            Chunk::ReasoningFile(file) => self.add_file(file, true, ledger),
            Chunk::Custom { kind, provider_metadata } => {
                let row = self.data_part(kind, None, &Value::Null, ledger);
                ledger.keep(
                    Spot::new(row, Spot::MAIN),
                    &json!({ "type": "custom", "kind": &**kind }),
                    &[],
                );
                keep_metadata(provider_metadata, (row, Spot::MAIN), ledger);
            }
            Chunk::SteeringMessage { id, parts } => self.steer(id.as_deref(), parts, ledger),

            Chunk::Start { message_id, message_metadata } => {
                self.start(message_id.as_deref(), ledger);
                // Any counts here are those of the message that it goes on with.
                message_metadata.iter().for_each(|it| usage::name_model(it, ledger));
                self.add_metadata(message_metadata.as_ref(), ledger);
            }
            Chunk::MessageMetadata { message_metadata } => {
                // The same goes for any between a prompt and its `start`.
                if self.has_started || ledger.is_turn_open() || ledger.paused_outcome().is_some() {
                    message_metadata.iter().for_each(|it| self.counts.read(it, ledger));
                }
                self.add_metadata(message_metadata.as_ref(), ledger)
            }
            Chunk::StartStep => {
                self.start_step(ledger);
                self.counts.start_step(ledger);
            }
            Chunk::FinishStep => {
                self.mid_step = false;
                self.parts.seal(ledger);
            }
            Chunk::ResetStep => self.reset_step(ledger),
            Chunk::Finish { finish_reason, message_metadata } => {
                self.counts.finish(message_metadata.as_ref(), ledger);
                self.add_metadata(message_metadata.as_ref(), ledger);
                self.finish(finish_reason.as_deref(), ledger);
            }
            Chunk::Abort => self.end(Ending::new(TurnOutcome::Aborted), ledger),
            Chunk::Error { error_text, .. } => {
                self.fail(error_text.as_ref().map(|error| &*error.text), ledger)
            }
            chunk => self.tool(chunk, ledger),
        }
    }

    fn add_source(&mut self, source: &Resource, kind: &str, ledger: &mut Ledger<'_>) {
        let (row, slot) = self.attach(&attachment(source, AttachmentType::Source), false, ledger);
        ledger.keep_member(row, slot, "type", &kind.into());
        ledger.keep_member(row, slot, "filename", &source.filename.as_deref().into());
        keep_metadata(&source.provider_metadata, (row, slot), ledger);
    }

    fn add_file(&mut self, file: &Resource, reasoning: bool, ledger: &mut Ledger<'_>) {
        let kind = AttachmentType::of(file.media_type.as_deref());
        let place = self.attach(&attachment(file, kind), reasoning, ledger);
        keep_metadata(&file.provider_metadata, place, ledger);
    }

    fn steer(&mut self, id: Option<&str>, parts: &[Value], ledger: &mut Ledger<'_>) {
        self.parts.seal(ledger);
        let mut content = Content::of(&parts.into());
        for file in content.attachments.iter_mut().filter(|it| it.kind == AttachmentType::File) {
            file.kind = AttachmentType::of(file.media_type.as_deref());
        }
        ledger.add_input(&Prompt { steering: true, ..content.prompt(id) });
        // It is a part of the message under way, and begins no other.
        self.exchange = ledger.exchange();
    }
}

fn attachment(resource: &Resource, kind: AttachmentType) -> Attachment {
    Attachment {
        kind,
        media_type: resource.media_type.clone(),
        name: resource.title.clone().or(resource.filename.clone()),
        url: resource.url.clone(),
        id: resource.source_id.clone(),
        ..Attachment::default()
    }
}
