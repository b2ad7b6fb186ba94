//! Which reply an agent's chunk joins: that of its message, even if others have come between.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::repeats::{Repeat, Said};
use crate::{
    event::{Delta, Write},
    ledger::Ledger,
    vocabularies::blocks::{Block, Blocks},
};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Speaker {
    message: Message,
    /// Its other messages since its last call, by id.
    others: BTreeMap<String, Message>,
    /// For text, and for reasoning.
    said: [Said; 2],
}

#[derive(Default, Serialize, Deserialize)]
struct Message {
    blocks: Blocks,
    /// It has gone on after another began, so the next change of id is not its end either.
    alternates: bool,
    /// For text, and for reasoning.
    repeats: [Option<Box<Repeat>>; 2],
}

impl Speaker {
    pub fn blocks(&mut self) -> &mut Blocks {
        &mut self.message.blocks
    }

    /// Makes this the message that is being written.
    pub fn turn_to(&mut self, id: Option<&str>, ledger: &mut Ledger<'_>) {
        if self.message.blocks.message_id() == id {
            return;
        }
        let next = match id.and_then(|id| self.others.remove(id)) {
            Some(earlier) => {
                // What seemed to be repeated was not yet whole.
                let repeats = std::mem::take(&mut self.message.repeats);
                repeats.into_iter().flatten().for_each(|repeat| repeat.show(ledger));
                Message { alternates: true, ..earlier }
            }
            None => Message { blocks: Blocks::of_message(id), ..Message::default() },
        };
        let left = std::mem::replace(&mut self.message, next);
        if !left.alternates {
            left.blocks.rest(ledger);
        }
        if let Some(id) = left.blocks.message_id() {
            self.others.insert(id.into(), left);
        }
    }

    /// Gives the block that the text has begun, if it is a new one.
    pub fn append(
        &mut self,
        reasoning: bool,
        delta: &Delta<'_>,
        ledger: &mut Ledger<'_>,
    ) -> Option<Block> {
        let (Message { blocks, repeats, .. }, kind) = (&mut self.message, usize::from(reasoning));
        let before = blocks.latest();
        blocks.append(reasoning, delta, ledger);
        let begun = blocks.latest().filter(|block| Some(*block) != before);
        if let Some(block) = begun {
            repeats[kind] = self.said[kind].begin(block, ledger).map(Box::new);
        }
        repeats[kind].take_if(|repeat| !repeat.follow(Write::Append(delta), ledger));
        begun
    }

    /// Gives a block all of its text anew.
    pub fn replace(&mut self, block: Block, text: &str, ledger: &mut Ledger<'_>) {
        block.write(Write::Replace(text), ledger);
        self.message.repeats[usize::from(block.reasoning)]
            .take_if(|it| it.block == block && !it.follow(Write::Replace(text), ledger));
    }

    /// Ends its replies, so that its next text begins another.
    pub fn seal(&mut self, ledger: &mut Ledger<'_>) {
        std::mem::take(&mut self.others).into_values().for_each(|it| it.blocks.rest(ledger));
        self.message.blocks.seal(ledger);
    }
}
