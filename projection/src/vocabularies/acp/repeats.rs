//! Some agents stream a reply, and then send all of it again under a new id.
//!
//! A block is hidden for as long as its text is exactly that of the reply before it. So it does not
//! matter how either was cut into chunks, and one that only begins alike loses nothing.

use serde::{Deserialize, Serialize};

use crate::{
    conversation::{Fingerprint, Kind},
    event::{RowId, Streamed, Write},
    ledger::Ledger,
    vocabularies::blocks::Block,
};

/// An agent's latest reply with text, or with reasoning, and the one before in case that is hidden.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Said([Option<RowId>; 2]);

/// A block that may turn out to be a repeat.
#[derive(Serialize, Deserialize)]
pub(super) struct Repeat {
    pub block: Block,
    original: Fingerprint,
    text: Streamed,
    is_hidden: bool,
}

impl Said {
    /// Takes a block that has just begun.
    pub fn begin(&mut self, block: Block, ledger: &Ledger<'_>) -> Option<Repeat> {
        let shown = |row: RowId| match &ledger.row(row)?.kind {
            Kind::Reply(reply) => Some((row, *reply.content(block.reasoning))),
            _ => None,
        };
        let earlier = self.0.into_iter().flatten().filter_map(shown).find(|(_, it)| !it.is_empty());
        self.0 = [Some(block.reply), earlier.map(|(row, _)| row)];
        let (row, original) = earlier?;
        let (old, new) = (ledger.row(row)?, ledger.row(block.reply)?);
        // After a call, a model may well say the same again. Its messages then all have ids.
        let follows = match old.message {
            Some(_) => !ledger.is_passed(row),
            None => (old.turn, old.exchange) == (new.turn, new.exchange),
        };
        (follows && new.message.is_some() && new.message != old.message).then(|| Repeat {
            block,
            original,
            text: Streamed::default(),
            is_hidden: false,
        })
    }
}

impl Repeat {
    /// Takes what has just been written to the block, and says whether it may still be a repeat.
    pub fn follow(&mut self, write: Write<'_>, ledger: &mut Ledger<'_>) -> bool {
        if self.is_hidden {
            self.show(ledger);
            self.block.write(write, ledger);
        }
        self.text.write(write);
        self.is_hidden = self.original.is_of(self.text.as_str());
        if self.is_hidden {
            self.block.write(Write::Replace(""), ledger);
        }
        self.text.as_str().len() <= self.original.bytes()
    }

    pub fn show(&self, ledger: &mut Ledger<'_>) {
        if self.is_hidden {
            self.block.write(Write::Replace(self.text.as_str()), ledger);
        }
    }
}
