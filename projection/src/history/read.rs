//! Makes the neutral form of one message from its rows and their notes.

use std::borrow::Cow;

use serde_json::Value;

use super::{
    files::quoted,
    message::{Approval, Call, Content, Message, Outcome, Own, Part, Role},
};
use crate::{
    assembler::{MessageId, SlotId, Store},
    conversation::{
        Spot,
        history::{Note, Sort},
    },
    definitions::{self, Assistant, Custom, InjectedContext, InputText, Reply, Tool, User},
    event::{Attachment, Format, Piece, RowId, Shows, hole},
};

/// Reads messages for one format, which is given its own notes and no others.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub store: &'a Store,
    pub format: Format,
}

/// The texts that the holes of a note stand for.
#[derive(Clone, Copy, Default)]
struct Held<'a> {
    text: &'a str,
    result: &'a str,
    file: Option<&'a Attachment>,
}

impl<'a> Held<'a> {
    fn get(self, number: u64) -> Option<Cow<'a, str>> {
        match number {
            hole::TEXT => Some(self.text.into()),
            hole::RESULT => Some(self.result.into()),
            hole::URL => Some(self.file?.url.as_deref()?.into()),
            hole::BASE64 => Some(self.file?.base64()?.into()),
            _ => Some(String::from_utf8(self.file?.file()?.bytes).ok()?.into()),
        }
    }
}

type Holes<'h, 'a> = &'h dyn Fn(u64) -> Option<Cow<'a, str>>;

impl<'a> Reader<'a> {
    /// The message, with those of its rows that `shows`. A result is read as the call that it is of.
    pub fn message(self, id: MessageId, shows: impl Fn(SlotId) -> bool) -> Message<'a> {
        let (store, held) = (self.store, &self.store.messages[id]);
        let mut message = Message {
            role: Role::Assistant,
            key: id.index(),
            is_own: held.heading.format == Some(self.format),
            is_step: held.heading.sort == Sort::Response { is_step: true },
            shape: held.shape,
            ..Message::default()
        };
        if let Some((stand_in, &row)) = store.messages.stand_ins.get(&id).zip(held.rows.first()) {
            let unshown = &stand_in.unshown;
            (message.role, message.is_injected) = (unshown.role, unshown.is_injected);
            message.leads_on = unshown.role == Role::Assistant;
            message.parts.extend(self.whole(row, &|_| None));
            message.parts.extend(self.pieces(
                Spot::new(row, Spot::MAIN),
                &unshown.text,
                &unshown.attachments,
            ));
            return message;
        }
        for slot in store.contexts_of(id).filter(|slot| shows(*slot)) {
            let (first, message_id) = (message.parts.len(), store.slots[slot].message.as_deref());
            self.add_row(slot, &mut message);
            message.parts[first..].iter_mut().for_each(|part| part.message_id = message_id);
            message.id = message.id.or(message_id);
        }
        message
    }

    fn add_row(self, slot: SlotId, message: &mut Message<'a>) {
        let (store, Some(row)) = (self.store, self.store.slots[slot].row()) else { return };
        let main = || self.own(row, Spot::MAIN, &|_| None);
        if let Some(reply) = store.state::<Assistant>(slot) {
            message.name = message.name.or(reply.name.as_deref());
            self.add_reply(row, reply, &mut message.parts);
        } else if let Some(card) = store.state::<Tool>(slot) {
            message.parts.extend(self.whole(row, &|_| None));
            message.parts.push(self.call(row, &card.root));
        } else if let Some(prompt) = store.state::<User>(slot) {
            (message.role, message.metadata) = (Role::User, prompt.metadata());
            self.add_input(row, &prompt.input, message);
        } else if let Some(context) = store.state::<InjectedContext>(slot) {
            message.is_injected = true;
            message.role = match &*context.source {
                "system" => Role::System,
                "developer" => Role::Developer,
                _ => Role::User,
            };
            self.add_input(row, &context.input, message);
        } else if let Some((name, value)) = store.state::<Custom>(slot).map(|it| it.parts()) {
            message.parts.push(Part { own: main(), ..Part::new(Content::Data(name, value), row) });
        } else if let Some(approval) = self.approval(row, row) {
            message.parts.push(Part { own: main(), ..Part::new(Content::Question(approval), row) });
        }
    }

    fn add_input(self, row: RowId, input: &'a InputText, message: &mut Message<'a>) {
        message.name = input.name.as_deref();
        message.parts.extend(self.whole(row, &|_| None));
        message.parts.extend(self.pieces(
            Spot::new(row, Spot::MAIN),
            input.text.as_str(),
            &input.attachments,
        ));
    }

    fn add_reply(self, row: RowId, reply: &'a Reply, parts: &mut Vec<Part<'a>>) {
        let piece = |slot| {
            Some(&reply.pieces[reply.pieces.binary_search_by_key(&slot, |it| it.slot).ok()?])
        };
        parts.extend(self.whole(row, &|slot| Some(piece(slot)?.text.as_str().into())));
        // A block may have a note and no text, as reasoning does of which only the signature is sent.
        let noted =
            self.store.messages.notes(row, 0..=Spot::WHOLE - 1).iter().map(|(spot, _)| spot.slot);
        let mut slots: Vec<_> = reply.pieces.iter().map(|piece| piece.slot).chain(noted).collect();
        slots.sort_unstable();
        slots.dedup();
        for slot in slots {
            let (mut held, mut content) = (Held::default(), Content::Opaque);
            if let Some(piece) = piece(slot) {
                (held.text, held.file) = (piece.text.as_str(), piece.attachment.as_deref());
                content = match held.file {
                    Some(file) => Content::File { file, is_reasoning: piece.reasoning },
                    None if piece.reasoning => Content::Reasoning(held.text),
                    None => Content::Text(held.text),
                };
            } else if let Some((_, Note::AnswerTo(call))) =
                self.store.messages.notes(row, slot..=slot).first()
            {
                content = Content::AnswerTo(*call);
            }
            let own = self.own(row, slot, &|hole| held.get(hole));
            if !own.is_empty() || !matches!(content, Content::Opaque) {
                parts.push(Part { own, is_cut: !reply.is_complete(), ..Part::new(content, row) });
            }
        }
    }

    fn call(self, row: RowId, call: &'a definitions::Call) -> Part<'a> {
        let (text, files) =
            call.result.as_ref().map_or(("", &[][..]), |it| (&*it.text, &*it.attachments));
        let held = Held { text: call.verbatim_arguments(), result: text, file: files.first() };
        let result = self.store.messages.of_row(row)[1].map(|id| {
            let error = call.error.as_deref();
            let told = error.filter(|_| text.is_empty()).unwrap_or(text);
            let has_content = call.result.is_some();
            let parts = if has_content {
                self.pieces(Spot::new(row, Spot::RESULT), text, files)
            } else {
                Vec::new()
            };
            let own = self.own(row, Spot::RESULT, &|hole| held.get(hole));
            Outcome { text: told, error, shape: self.store.messages[id].shape, parts, own }
        });
        let call = Call {
            id: &call.id,
            name: &call.name,
            title: call.title.as_deref(),
            arguments: held.text,
            status: call.status,
            approval: None,
            result,
            is_waiting: call.status.is_open(),
            repair: None,
            is_answered_in_place: false,
        };
        let own = self.own(row, Spot::MAIN, &|hole| held.get(hole));
        Part { own, ..Part::new(Content::Call(call.into()), row) }
    }

    /// The approval in this row. Its notes are on the row `noted_on`.
    pub fn approval(self, row: RowId, noted_on: RowId) -> Option<Approval<'a>> {
        let slot = self.store.of_row(row)?;
        let state = self.store.state::<definitions::Approval>(slot)?;
        Some(Approval {
            id: &self.store.slots[slot].id,
            status: state.status,
            question: state.reason.as_deref(),
            answer: state.answer.as_deref(),
            own: self.own(noted_on, Spot::APPROVAL, &|_| None),
        })
    }

    /// The parts of an input or a result, in the order in which they were written.
    fn pieces(self, spot: Spot, text: &'a str, files: &'a [Attachment]) -> Vec<Part<'a>> {
        let of_file = |file| Content::File { file, is_reasoning: false };
        let laid_out = match self.store.messages.notes(spot.row, spot.slot..=spot.slot).first() {
            Some((_, Note::Pieces(pieces))) => Some(pieces).filter(|pieces| fit(pieces, text)),
            _ => None,
        };
        let Some(pieces) = laid_out else {
            let text = (!text.is_empty() || files.is_empty()).then_some(Content::Text(text));
            let contents = text.into_iter().chain(files.iter().map(of_file));
            return contents.map(|content| Part::new(content, spot.row)).collect();
        };
        let (mut start, mut files) = (0, files.iter());
        let part = |Piece { shows, original }: &Piece| {
            let mut held = Held::default();
            let content = match *shows {
                Shows::Text(length) => {
                    held.text = text.get(start..start + length).unwrap_or_default();
                    start += length + 1;
                    Content::Text(held.text)
                }
                Shows::File => {
                    held.file = files.next();
                    let foreign = original.as_ref().filter(|it| it.format != self.format);
                    // A viewer is shown no more of a block than its row has.
                    let foreign = foreign.filter(|_| self.format != Format::Native);
                    match held.file.zip(foreign).and_then(|(file, it)| quoted(file, it)) {
                        Some(text) => Content::Quoted(text),
                        None => held.file.map_or(Content::Opaque, of_file),
                    }
                }
                Shows::Nothing => Content::Opaque,
            };
            let original = original.as_ref().filter(|original| original.format == self.format);
            let own = original.map(|original| members(original.read(&|hole| held.get(hole))));
            Part { own: own.unwrap_or_default(), ..Part::new(content, spot.row) }
        };
        pieces.iter().map(part).collect()
    }

    fn whole(self, row: RowId, holes: Holes<'_, 'a>) -> Option<Part<'a>> {
        let own = self.own(row, Spot::WHOLE, holes);
        (!own.is_empty()).then(|| Part { own, ..Part::new(Content::Whole, row) })
    }

    /// The format's notes on one slot, as one object.
    fn own(self, row: RowId, slot: u64, holes: Holes<'_, 'a>) -> Own {
        let mut own = Own::new();
        for (spot, note) in self.store.messages.notes(row, slot..=slot) {
            let Note::Original(original) = note else { continue };
            if original.format != self.format {
                continue;
            }
            let value = original.read(holes);
            match spot.member.split_once('/') {
                _ if spot.member.is_empty() => own = members(value),
                None => _ = own.insert(spot.member.to_string(), value),
                Some((outer, inner)) => {
                    let outer = own.entry(outer).or_insert_with(|| Own::new().into());
                    outer.as_object_mut().map(|outer| outer.insert(inner.into(), value));
                }
            }
        }
        own
    }
}

fn members(value: Value) -> Own {
    if let Value::Object(members) = value { members } else { Own::new() }
}

/// Whether the pieces are still those of this text, to which more may have streamed.
fn fit(pieces: &[Piece], text: &str) -> bool {
    let length = |piece: &Piece| if let Shows::Text(length) = piece.shows { length + 1 } else { 0 };
    pieces.iter().map(length).sum::<usize>().saturating_sub(1) == text.len()
}
