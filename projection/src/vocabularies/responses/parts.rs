//! The text, reasoning and sources of one item, which make one reply.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::wire::Channel;
use crate::{
    conversation::{Kind, Spot},
    event::{Delta, RowId, Write},
    ledger::Ledger,
    vocabularies::{
        blocks::Sources,
        content::source,
        json::items,
        think::{self, Piece, Think},
    },
};

/// The blocks of a reply sort by channel and then by index, and its sources follow them all.
const SLOTS_PER_CHANNEL: u64 = 1 << 32;
const FIRST_SOURCE_SLOT: u64 = 4 * SLOTS_PER_CHANNEL;
/// For the reasoning that a message's text opens with.
const THINK_SLOT: u64 = Channel::Reasoning as u64 * SLOTS_PER_CHANNEL;

#[derive(Serialize, Deserialize)]
pub(super) struct Parts {
    pub row: RowId,
    /// The slots that have been written to, and the first of them that holds text.
    slots: BTreeSet<u64>,
    first_text: Option<u64>,
    think: Think,
    sources: Sources,
}

fn slot(channel: Channel, part: u64) -> u64 {
    channel as u64 * SLOTS_PER_CHANNEL + part.min(SLOTS_PER_CHANNEL - 1)
}

fn text_of(part: &Value) -> &str {
    part["text"].as_str().or(part["refusal"].as_str()).unwrap_or_default()
}

impl Parts {
    pub fn new(row: RowId) -> Self {
        let (slots, think, sources) = Default::default();
        Self { row, slots, first_text: None, think, sources }
    }

    pub fn append(
        &mut self,
        channel: Channel,
        part: u64,
        delta: &Delta<'_>,
        ledger: &mut Ledger<'_>,
    ) {
        let (row, slot) = (self.row, slot(channel, part));
        if self.slots.last() != Some(&slot) {
            self.slots.insert(slot);
        }
        if channel == Channel::Text && *self.first_text.get_or_insert(slot) == slot {
            self.think.read(delta, &mut |piece| add_piece(piece, row, slot, ledger));
        } else {
            ledger.write_reply(row, slot, channel != Channel::Text, Write::Append(delta));
        }
    }

    /// Gives the whole text of a part, unless that is empty.
    pub fn replace(&mut self, channel: Channel, part: u64, text: &str, ledger: &mut Ledger<'_>) {
        let (slot, mut text) = (slot(channel, part), text);
        if text.is_empty() {
            return;
        }
        self.slots.insert(slot);
        if channel == Channel::Text && self.first_text.is_none_or(|first| slot <= first) {
            (self.first_text, self.think) = (Some(slot), Think::After);
            if let Some((reasoning, answer)) = think::split(text) {
                ledger.write_reply(self.row, THINK_SLOT, true, Write::Replace(reasoning));
                text = answer;
            }
        }
        ledger.write_reply(self.row, slot, channel != Channel::Text, Write::Replace(text));
    }

    pub fn cite(&mut self, annotation: &Value, ledger: &mut Ledger<'_>) {
        let source = source(annotation);
        if self.sources.insert(&source) {
            ledger.attach(self.row, FIRST_SOURCE_SLOT + self.sources.count(), false, &source);
        }
    }

    /// Writes what was held back as the start of a tag.
    pub fn flush(&mut self, ledger: &mut Ledger<'_>) {
        let (row, slot) = (self.row, self.first_text.unwrap_or_default());
        self.think.flush(&mut |piece| add_piece(piece, row, slot, ledger));
    }

    /// Takes the item as it is in the end, whose `content` is of this channel.
    pub fn finish(&mut self, item: &Value, channel: Channel, ledger: &mut Ledger<'_>) {
        let lists =
            [(Channel::Summary, items(&item["summary"])), (channel, items(&item["content"]))];
        // The same reasoning may stream as a summary and end as content, or the other way round.
        let is_restated = channel == Channel::Reasoning && {
            let whole: String = lists.iter().flat_map(|(_, parts)| *parts).map(text_of).collect();
            let kind = ledger.row(self.row).map(|row| &row.kind);
            !whole.is_empty() && matches!(kind, Some(Kind::Reply(it)) if it.reasoning.is_of(&whole))
        };
        for (channel, parts) in lists {
            for (place, part) in (0..).zip(parts) {
                self.replace(channel, place, text_of(part), ledger);
                items(&part["annotations"]).iter().for_each(|it| self.cite(it, ledger));
            }
            // Deltas may number their parts in another way than the list does.
            if is_restated || parts.iter().any(|part| !text_of(part).is_empty()) {
                let beyond = slot(channel, parts.len() as u64)..=slot(channel, u64::MAX);
                for slot in self.slots.range(beyond).copied().collect::<Vec<_>>() {
                    self.slots.remove(&slot);
                    ledger.clear_block(self.row, slot);
                }
            }
        }
        self.flush(ledger);
        ledger.end_reply(self.row);
        let texts = lists.iter().flat_map(|(channel, parts)| {
            (0..).zip(*parts).map(|(place, part)| (slot(*channel, place), text_of(part)))
        });
        // The row has a text that opens with reasoning as two blocks.
        let is_held = |(slot, text): &(u64, &str)| {
            Some(*slot) != self.first_text || think::split(text).is_none()
        };
        let says_anything = texts.clone().any(|(_, text)| !text.is_empty());
        // A message that ends empty says less than its deltas did.
        if says_anything || self.first_text.is_none() {
            ledger.keep(
                Spot::new(self.row, Spot::WHOLE),
                item,
                &texts.filter(is_held).collect::<Vec<_>>(),
            );
        }
    }
}

#[inline]
fn add_piece(piece: Piece<'_>, row: RowId, slot: u64, ledger: &mut Ledger<'_>) {
    match piece {
        Piece::Text(delta) => ledger.write_reply(row, slot, false, Write::Append(delta)),
        Piece::Reasoning(delta) => ledger.write_reply(row, THINK_SLOT, true, Write::Append(delta)),
        Piece::Opened => ledger.write_reply(row, slot, false, Write::Replace("")),
    }
}
