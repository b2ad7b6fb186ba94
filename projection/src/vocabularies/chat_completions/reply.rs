//! What one response writes: its text, reasoning, sources and calls.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    calls::Calls,
    kept::{Kept, TEXT_FIELD},
    wire::{Change, Extras},
};
use crate::{
    event::{Delta, Write},
    ledger::{Ledger, OpenRow},
    vocabularies::{
        blocks::{Blocks, Sources},
        content::{attachment_or_mark, source, text_in, text_of},
        think::{Piece, Think},
    },
};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Reply {
    blocks: Blocks,
    calls: Calls,
    sources: Sources,
    think: Think,
    kept: Kept,
    /// The usual fields have had these, so a transcript or `reasoning_details` only repeats them.
    has_text: bool,
    has_reasoning: bool,
}

impl Reply {
    pub fn of_message(id: Option<&str>) -> Self {
        Self { blocks: Blocks::of_message(id), ..Self::default() }
    }

    pub fn rows(&self) -> Vec<OpenRow> {
        let reply = self.blocks.reply().map(|row| OpenRow { row, is_for_client: false });
        self.calls.rows().chain(reply).collect()
    }

    pub fn has_calls(&self) -> bool {
        !self.calls.is_empty()
    }

    pub fn is_at_text(&self) -> bool {
        self.blocks.latest().is_some_and(|block| !block.reasoning)
    }

    pub fn write(&mut self, change: &Change<'_>, ledger: &mut Ledger<'_>) {
        if let Some((delta, field)) = &change.reasoning {
            self.has_reasoning = true;
            self.add_reasoning(delta, field, ledger);
        } else if let Some(extras) = change.extras.as_ref().filter(|_| !self.has_reasoning) {
            self.add_reasoning(
                &extras.words_of_details.as_str().into(),
                "reasoning_details",
                ledger,
            );
        }
        if let Some(delta) = &change.text {
            self.add_text(delta, ledger);
        }
        if let Some(extras) = &change.extras {
            self.add_extras(extras, ledger);
        }
        self.kept.row = self.kept.row.or(self.blocks.reply());
        if !change.calls.is_empty() {
            let is_first = self.calls.is_empty();
            self.flush(ledger);
            self.calls.add_all(&change.calls, &mut self.blocks, ledger);
            // A response that is cut off in a call must still have the signature of its reasoning.
            if is_first {
                self.kept.row = self.kept.row.or(self.calls.rows().next().map(|it| it.row));
                self.kept.save(ledger);
            }
        }
    }

    fn add_reasoning(&mut self, delta: &Delta<'_>, field: &str, ledger: &mut Ledger<'_>) {
        self.blocks.append(true, delta, ledger);
        self.kept.reason(self.blocks.latest(), field, ledger);
    }

    pub fn cite(&mut self, citation: &Value, ledger: &mut Ledger<'_>) {
        let source = source(citation);
        if self.sources.insert(&source) {
            self.blocks.attach(&source, false, ledger);
        }
    }

    /// Writes what was held back as the start of a tag.
    pub fn flush(&mut self, ledger: &mut Ledger<'_>) {
        self.think.flush(&mut |piece| add_piece(piece, &mut self.blocks, &mut self.kept, ledger));
    }

    pub fn finish(&mut self, is_whole: bool, ledger: &mut Ledger<'_>) {
        self.flush(ledger);
        self.calls.finish(is_whole, ledger);
        self.kept.save(ledger);
    }

    fn add_text(&mut self, delta: &Delta<'_>, ledger: &mut Ledger<'_>) {
        self.has_text = true;
        self.think
            .read(delta, &mut |piece| add_piece(piece, &mut self.blocks, &mut self.kept, ledger));
    }

    fn add_extras(&mut self, extras: &Extras<'_>, ledger: &mut Ledger<'_>) {
        extras.parts.iter().for_each(|part| self.add_part(part, ledger));
        let transcript = extras.transcript.as_ref().filter(|_| !self.has_text);
        for delta in transcript.into_iter().chain(&extras.refusal) {
            self.blocks.append(false, delta, ledger);
        }
        extras.annotations.iter().for_each(|citation| self.cite(citation, ledger));
        self.kept.add(extras);
        if extras.refusal.is_some() && !self.has_text {
            self.kept.row = self.kept.row.or(self.blocks.reply());
            self.kept.note(TEXT_FIELD, "refusal", ledger);
        }
    }

    fn add_part(&mut self, part: &Value, ledger: &mut Ledger<'_>) {
        if part["type"] == "thinking" {
            self.add_reasoning(&text_of(&part["thinking"], "").as_str().into(), "content", ledger);
        } else if let Some(text) = text_in(part).or(part.as_str()) {
            self.add_text(&text.into(), ledger);
        } else if let Some(attachment) = attachment_or_mark(part) {
            self.blocks.attach(&attachment, false, ledger);
        }
    }
}

#[inline]
fn add_piece(piece: Piece<'_>, blocks: &mut Blocks, kept: &mut Kept, ledger: &mut Ledger<'_>) {
    match piece {
        Piece::Text(delta) => blocks.append(false, delta, ledger),
        Piece::Reasoning(delta) => {
            blocks.append(true, delta, ledger);
            kept.reason(blocks.latest(), "<think>", ledger);
        }
        Piece::Opened => {
            if let Some(blank) = blocks.latest().filter(|block| !block.reasoning) {
                blank.write(Write::Replace(""), ledger);
                blocks.close();
            }
        }
    }
}
