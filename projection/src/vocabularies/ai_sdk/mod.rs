//! The AI SDK's UI message stream.

mod calls;
mod data;
mod parts;
mod response;
mod state;
mod wire;

use serde_json::Value;

use self::{
    state::State,
    wire::{Chunk, DataPart, Resource, Text, Wire, or_empty},
};
use super::vocabulary::Vocabulary;
use crate::{
    entry::Fault,
    event::{Attachment, AttachmentType, TurnOutcome},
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
        if state.exchange != ledger.exchange() {
            state.after_prompt(ledger);
        }
        match wire {
            Wire::Chunk(chunk) => state.chunk(chunk, ledger),
            Wire::Data(_, DataPart { transient: Some(true), .. }) => {}
            Wire::Data(name, DataPart { id, data, .. }) => {
                state.data_part(name, id.as_deref(), data, ledger)
            }
        }
    }

    fn end_run(&self, state: &mut State, ending: Ending, ledger: &mut Ledger<'_>) {
        state.end(ending, ledger);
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
            Chunk::TextDelta(Text { id, delta }) => self.delta(or_empty(id), false, delta, ledger),
            Chunk::ReasoningDelta(Text { id, delta }) => {
                self.delta(or_empty(id), true, delta, ledger)
            }
            Chunk::TextStart { id } => self.start_part(or_empty(id), false, ledger),
            Chunk::ReasoningStart { id } => self.start_part(or_empty(id), true, ledger),
            Chunk::ReasoningEnd { id } => self.end_part(or_empty(id), true, ledger),
            Chunk::TextEnd { id, citations } => {
                for source in
                    citations.iter().flatten().filter_map(|citation| citation.source.as_ref())
                {
                    self.attach(&attachment(source, AttachmentType::Source), false, ledger);
                }
                self.end_part(or_empty(id), false, ledger);
            }
            Chunk::SourceUrl(source) => {
                self.attach(&attachment(source, AttachmentType::Source), false, ledger)
            }
            Chunk::File(resource) => self.attach(&file(resource), false, ledger),
            Chunk::ReasoningFile(resource) => self.attach(&file(resource), true, ledger),
            Chunk::Custom { kind } => self.data_part(kind, None, &Value::Null, ledger),
            Chunk::SteeringMessage { id, parts } => self.steer(id.as_deref(), parts, ledger),

            Chunk::Start { message_id, message_metadata } => {
                self.start(message_id.as_deref(), ledger);
                self.add_metadata(message_metadata.as_ref(), ledger);
            }
            Chunk::MessageMetadata { message_metadata } => {
                self.add_metadata(message_metadata.as_ref(), ledger)
            }
            Chunk::StartStep => self.start_step(ledger),
            Chunk::FinishStep => {
                self.mid_step = false;
                self.parts.seal(ledger);
            }
            Chunk::ResetStep => self.reset_step(ledger),
            Chunk::Finish { finish_reason, message_metadata } => {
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

    fn steer(&mut self, id: Option<&str>, parts: &[Resource], ledger: &mut Ledger<'_>) {
        self.parts.seal(ledger);
        let texts: Vec<_> = parts.iter().filter_map(|part| part.text.as_deref()).collect();
        let attachments: &Vec<_> =
            &parts.iter().filter(|part| part.url.is_some()).map(file).collect();
        ledger.add_input(&Prompt {
            id,
            source: None,
            text: &texts.join("\n"),
            attachments,
            steering: true,
        });
        // It is a part of the message under way, and begins no other.
        self.exchange = ledger.exchange();
    }
}

fn file(resource: &Resource) -> Attachment {
    attachment(resource, AttachmentType::of(resource.media_type.as_deref()))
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
