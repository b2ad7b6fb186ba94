//! A reply from the model: text and reasoning as they stream, and the files and sources among them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::support::preview;
use crate::{
    assembler::{Change, Context, Definition, Lens, Match, View},
    event::{Attachment, Body, Event, Item, Streamed, Timing, Usage, Write},
    selection::Part,
};

pub(super) struct Assistant;

/// A reply from the model. Its tool calls are nodes of their own.
#[derive(Serialize, JsonSchema)]
pub(super) struct AssistantData {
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
    Attachment(Attachment),
}

/// What a reply publishes on its turn.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ReplyFacts {
    timing: Timing,
    output_tokens: Option<u64>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Reply {
    status: AssistantStatus,
    /// In the order of their slots.
    pieces: Vec<Piece>,
    usage: Option<Usage>,
    timing: Option<Timing>,
    name: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Piece {
    slot: u64,
    reasoning: bool,
    text: Streamed,
    attachment: Option<Box<Attachment>>,
}

impl Piece {
    fn is_shown(&self, lens: &Lens) -> bool {
        !(self.reasoning && lens.hides(Part::Reasoning))
    }

    fn is_blank(&self) -> bool {
        self.attachment.is_none() && self.text.as_str().trim_start().is_empty()
    }
}

impl Reply {
    fn place(&mut self, piece: Piece) -> usize {
        match self.pieces.binary_search_by_key(&piece.slot, |held| held.slot) {
            Ok(index) => {
                self.pieces[index] = piece;
                index
            }
            Err(index) => {
                // Most replies have one or two pieces, and a session has thousands of replies.
                self.pieces.reserve_exact(self.pieces.len().max(1));
                self.pieces.insert(index, piece);
                index
            }
        }
    }

    fn write(
        &mut self,
        slot: u64,
        reasoning: bool,
        write: Write<'_>,
        context: &Context<'_>,
    ) -> Change {
        let found = self.pieces.binary_search_by_key(&slot, |piece| piece.slot).ok();
        if let Write::Replace("") = write {
            return Change::when(found.map(|index| self.pieces.remove(index)).is_some());
        }
        let is_alike = |piece: &Piece| piece.reasoning == reasoning && piece.attachment.is_none();
        let Some(index) = found.filter(|index| is_alike(&self.pieces[*index])) else {
            let index =
                self.place(Piece { slot, reasoning, text: Streamed::default(), attachment: None });
            self.pieces[index].text.write(write);
            return Change::ANY;
        };
        let before = self.pieces[index].text.as_str().len();
        let changed = self.pieces[index].text.write(write);
        if !changed || !matches!(write, Write::Append(_)) {
            return Change::when(changed);
        }
        context.appended(&self.pieces[index].text.as_str()[before..], |lens| {
            let shown_before =
                self.pieces[..index].iter().filter(|piece| piece.is_shown(lens)).count();
            self.pieces[index].is_shown(lens).then(|| text_pointer(shown_before))
        })
    }

    fn end(&mut self, status: AssistantStatus) {
        self.status = status;
        for piece in &mut self.pieces {
            piece.text.write(Write::End);
        }
    }
}

/// Every token needs one, and nearly all are in the first two blocks.
fn text_pointer(block: usize) -> String {
    match block {
        0 => "/data/blocks/0/text".into(),
        1 => "/data/blocks/1/text".into(),
        _ => format!("/data/blocks/{block}/text"),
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

    fn update(&self, reply: &mut Reply, event: &Event<'_>, context: &Context<'_>) -> Change {
        match event.body {
            Body::ReplyText { slot, reasoning, write, .. } => {
                return reply.write(slot, reasoning, write, context);
            }
            Body::ReplyStart { .. } => {
                return Change::assign(&mut reply.status, AssistantStatus::Streaming);
            }
            Body::ReplyAttachment { slot, reasoning, attachment, .. } => {
                let attachment = Some(Box::new(attachment.clone()));
                reply.place(Piece { slot, reasoning, text: Streamed::default(), attachment });
            }
            Body::Speaker { name, .. } => {
                return Change::assign(&mut reply.name, Some(name.into()));
            }
            Body::ReplyEnd { interrupted, blocks, usage, timing, .. } => {
                reply.pieces.retain(|piece| blocks.is_none_or(|blocks| piece.slot < blocks));
                (reply.usage, reply.timing) = (usage, reply.timing.or(Some(timing)));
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
        reply.status != AssistantStatus::Streaming
    }

    fn location_data(&self, reply: &Reply) -> Option<Value> {
        let facts = ReplyFacts {
            timing: reply.timing?,
            output_tokens: reply.usage.map(|usage| usage.output_tokens),
        };
        serde_json::to_value(facts).ok()
    }

    fn view(&self, reply: &Reply, lens: &mut Lens) -> Option<View<AssistantData>> {
        let shown: Vec<_> = reply.pieces.iter().filter(|piece| piece.is_shown(lens)).collect();
        if shown.iter().all(|piece| piece.is_blank()) {
            return None;
        }
        let block = |(index, piece): (usize, &&Piece)| match (
            &piece.attachment,
            piece.text.as_str().into(),
        ) {
            (Some(attachment), _) => {
                Block::Attachment(preview(attachment, lens, || format!("/data/blocks/{index}")))
            }
            (None, text) if piece.reasoning => Block::Reasoning { text },
            (None, text) => Block::Text { text },
        };
        let blocks = shown.iter().enumerate().map(block).collect();
        Some(View::new(AssistantData {
            status: reply.status,
            blocks,
            usage: reply.usage,
            name: reply.name.clone(),
        }))
    }
}
