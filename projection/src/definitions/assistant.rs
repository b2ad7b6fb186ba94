//! A reply from the model: text and reasoning as they stream, and the files and sources among them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    assembler::{
        Change, Context, Definition, Edit, Editor, Incremental, Lens, Match, Path, ShownAttachment,
        View,
    },
    event::{Attachment, Body, Event, Item, Streamed, Timing, Usage, Write},
    selection::Part,
    stored::is_default,
};

pub(crate) struct Assistant;

/// A reply from the model. Its tool calls are nodes of their own.
#[derive(Serialize, JsonSchema)]
pub(crate) struct AssistantData {
    status: AssistantStatus,
    blocks: Vec<Block>,
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<Usage>,
    /// Who wrote it, where the producer says.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum AssistantStatus {
    #[default]
    Streaming,
    Complete,
    Interrupted,
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "kebab-case")]
enum Block {
    Text {
        text: String,
    },
    Reasoning {
        text: String,
    },
    #[serde(untagged)]
    Attachment(ShownAttachment),
}

/// What a reply publishes on its turn.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ReplyFacts {
    timing: Timing,
    output_tokens: Option<u64>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Reply {
    status: AssistantStatus,
    /// In the order of their slots.
    pub pieces: Vec<Piece>,
    /// Most replies have neither, so they are boxed.
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<Box<Usage>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    timing: Option<Box<Timing>>,
    has_ever_ended: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Piece {
    pub slot: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reasoning: bool,
    pub text: Streamed,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attachment: Option<Box<Attachment>>,
    /// Whether the text is more than white space.
    has_words: bool,
}

impl Piece {
    fn new(slot: u64, reasoning: bool, attachment: Option<Box<Attachment>>) -> Self {
        Self { slot, reasoning, text: Streamed::default(), attachment, has_words: false }
    }

    /// Applies `write`, and says whether the text changed.
    #[inline]
    fn write(&mut self, write: Write<'_>) -> bool {
        let is_replaced = matches!(write, Write::Replace(_));
        let kept = if is_replaced { 0 } else { self.text.as_str().len() };
        let changed = self.text.write(write);
        if is_replaced || !self.has_words {
            self.has_words = !self.text.as_str()[kept..].trim_start().is_empty();
        }
        changed
    }

    fn block(&self, index: usize, lens: &mut Lens) -> Block {
        match (&self.attachment, self.text.as_str().into()) {
            (Some(attachment), _) => {
                Block::Attachment(lens.attachment(attachment, || format!("/data/blocks/{index}")))
            }
            (None, text) if self.reasoning => Block::Reasoning { text },
            (None, text) => Block::Text { text },
        }
    }

    fn is_shown(&self, lens: &Lens) -> bool {
        !(self.reasoning && lens.hides(Part::Reasoning))
    }

    fn is_text_of(&self, reasoning: bool) -> bool {
        self.reasoning == reasoning && self.attachment.is_none()
    }

    fn is_blank(&self) -> bool {
        self.attachment.is_none() && !self.has_words
    }
}

impl Reply {
    pub fn is_streaming(&self) -> bool {
        self.status == AssistantStatus::Streaming
    }

    pub fn is_complete(&self) -> bool {
        self.status == AssistantStatus::Complete
    }

    fn place(&mut self, piece: Piece) -> usize {
        match self.pieces.binary_search_by_key(&piece.slot, |held| held.slot) {
            Ok(index) => {
                self.pieces[index] = piece;
                index
            }
            Err(index) => {
                // Most replies have one or two pieces, and a session has thousands of replies.
                if self.pieces.len() == self.pieces.capacity() {
                    self.pieces.reserve_exact(self.pieces.len().max(1));
                }
                self.pieces.insert(index, piece);
                index
            }
        }
    }

    /// Says whether the reply may look different.
    fn write(&mut self, slot: u64, reasoning: bool, write: Write<'_>) -> bool {
        let found = self.pieces.binary_search_by_key(&slot, |piece| piece.slot).ok();
        if let Write::Replace("") = write {
            return found.map(|index| self.pieces.remove(index)).is_some();
        }
        let alike = found.filter(|index| self.pieces[*index].is_text_of(reasoning));
        let index = alike.unwrap_or_else(|| self.place(Piece::new(slot, reasoning, None)));
        self.pieces[index].write(write) || alike.is_none()
    }

    /// Takes a token for a piece of its kind, or for a new last piece, and says whether it was that.
    fn append(
        &mut self,
        slot: u64,
        reasoning: bool,
        write: Write<'_>,
        editor: &mut Editor<'_>,
    ) -> bool {
        let (index, is_new) = match self.pieces.binary_search_by_key(&slot, |piece| piece.slot) {
            Ok(index) if self.pieces[index].is_text_of(reasoning) => (index, false),
            Err(index) if index == self.pieces.len() => {
                (self.place(Piece::new(slot, reasoning, None)), true)
            }
            _ => return false,
        };
        let piece = &mut self.pieces[index];
        let (before, had_words) = (piece.text.as_str().len(), piece.has_words);
        if !piece.write(write) && !is_new {
            return true;
        }
        let (pieces, piece) = (&self.pieces, &self.pieces[index]);
        editor.each(|lens, edits| {
            if !piece.is_shown(lens) {
                return;
            }
            let shows =
                |other: &Piece| other.slot != slot && other.is_shown(lens) && !other.is_blank();
            if !had_words && !pieces.iter().any(shows) {
                return edits.appear();
            }
            let block = match lens.hides(Part::Reasoning) {
                true => pieces[..index].iter().filter(|piece| !piece.reasoning).count(),
                false => index,
            };
            if is_new {
                edits.push(Edit::set(format!("/data/blocks/{block}"), &piece.block(block, lens)));
            } else {
                edits.append(text_pointer(block), &piece.text.as_str()[before..]);
            }
        });
        true
    }

    fn end(&mut self, status: AssistantStatus) {
        self.status = status;
        for piece in &mut self.pieces {
            piece.write(Write::End);
        }
    }
}

/// Every token needs one, and nearly all are in the first two blocks.
fn text_pointer(block: usize) -> Path {
    match block {
        0 => "/data/blocks/0/text".into(),
        1 => "/data/blocks/1/text".into(),
        _ => format!("/data/blocks/{block}/text").into(),
    }
}

impl Definition for Assistant {
    type State = Reply;
    type Data = AssistantData;

    fn kind(&self) -> &str {
        "assistant"
    }

    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>> {
        match event.body {
            Body::ReplyStart { id, fresh: true } => Some(Match::Start(id.into())),
            Body::ReplyStart { id, .. }
            | Body::ReplyText { id, .. }
            | Body::ReplyAttachment { id, .. } => Some(Match::Update(id.into())),
            Body::ReplyEnd { id, .. } | Body::Speaker { item: Item::Reply, id, .. } => {
                Some(Match::Known(id.into()))
            }
            Body::Retract { item: Item::Reply, id, .. } => Some(Match::Remove(id.into())),
            _ => None,
        }
    }

    fn start(&self, _: &Event<'_>, _: &Context<'_>) -> Reply {
        Reply::default()
    }

    fn update(&self, reply: &mut Reply, event: &Event<'_>, _: &Context<'_>) -> Change {
        match event.body {
            Body::ReplyText { slot, reasoning, write, .. } => {
                return Change::when(reply.write(slot, reasoning, write));
            }
            Body::ReplyStart { .. } => {
                return Change::assign(&mut reply.status, AssistantStatus::Streaming);
            }
            Body::ReplyAttachment { slot, reasoning, attachment, .. } => {
                let attachment = Some(Box::new(attachment.clone()));
                reply.place(Piece::new(slot, reasoning, attachment));
            }
            Body::Speaker { name, .. } => {
                return Change::assign(&mut reply.name, Some(name.into()));
            }
            Body::ReplyEnd { interrupted, blocks, usage, timing, .. } => {
                reply.pieces.retain(|piece| blocks.is_none_or(|blocks| piece.slot < blocks));
                reply.usage = usage.map(Box::new);
                if !std::mem::replace(&mut reply.has_ever_ended, true)
                    && timing != Timing::default()
                {
                    reply.timing = Some(timing.into());
                }
                reply.end(if interrupted {
                    AssistantStatus::Interrupted
                } else {
                    AssistantStatus::Complete
                });
            }
            _ => return Change::NONE,
        }
        Change::ANY
    }

    fn is_finished(&self, reply: &Reply) -> bool {
        !reply.is_streaming()
    }

    fn location_data(&self, reply: &Reply) -> Option<Value> {
        let facts = ReplyFacts {
            timing: reply
                .has_ever_ended
                .then(|| reply.timing.as_deref().copied().unwrap_or_default())?,
            output_tokens: reply.usage.as_ref().map(|usage| usage.output_tokens),
        };
        serde_json::to_value(facts).ok()
    }

    fn view(&self, reply: &Reply, lens: &mut Lens) -> Option<View<AssistantData>> {
        let shown: Vec<_> = reply.pieces.iter().filter(|piece| piece.is_shown(lens)).collect();
        if shown.iter().all(|piece| piece.is_blank()) {
            return None;
        }
        let blocks =
            shown.iter().enumerate().map(|(index, piece)| piece.block(index, lens)).collect();
        Some(View::new(AssistantData {
            status: reply.status,
            blocks,
            usage: reply.usage.as_deref().copied(),
            name: reply.name.clone(),
        }))
    }
}

impl Incremental for Assistant {
    fn edit(&self, reply: &mut Reply, event: &Event<'_>, editor: &mut Editor<'_>) -> bool {
        match event.body {
            Body::ReplyText { slot, reasoning, write: write @ Write::Append(_), .. } => {
                reply.append(slot, reasoning, write, editor)
            }
            // The rest is news that changes nothing, which is not worth a rendering.
            Body::ReplyText { slot, reasoning, write, .. } => {
                let found = reply.pieces.binary_search_by_key(&slot, |piece| piece.slot);
                match (found.map(|index| &mut reply.pieces[index]), write) {
                    (found, Write::Replace("")) => found.is_err(),
                    (Ok(piece), _) if piece.is_text_of(reasoning) && piece.text.stays(write) => {
                        !piece.write(write)
                    }
                    _ => false,
                }
            }
            Body::ReplyStart { .. } => reply.is_streaming(),
            Body::Speaker { name, .. } => reply.name.as_deref() == Some(name),
            _ => false,
        }
    }
}
