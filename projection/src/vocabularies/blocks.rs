//! Groups one agent's neighbouring blocks of text, reasoning and attachments into replies.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    conversation::Spot,
    event::{Attachment, Delta, RowId, Write},
    ledger::Ledger,
};

/// A new block costs a step for each one in its reply, so a long run of them is split.
pub(super) const MOST_PER_REPLY: u64 = 100;

/// One block of text or reasoning.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Block {
    pub reply: RowId,
    pub slot: u64,
    pub reasoning: bool,
}

impl Block {
    pub fn write(self, write: Write<'_>, ledger: &mut Ledger<'_>) {
        ledger.write_reply(self.reply, self.slot, self.reasoning, write);
    }

    pub fn keep_member(self, member: &str, value: &Value, ledger: &Ledger<'_>) {
        ledger.keep_member(self.reply, self.slot, member, value);
    }
}

/// The sources that have been shown, since producers repeat them.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Sources(BTreeSet<String>);

impl Sources {
    /// Adds the source, and says whether it is new.
    pub fn insert(&mut self, source: &Attachment) -> bool {
        let key = source.url.as_ref().or(source.id.as_ref()).or(source.name.as_ref());
        self.0.insert(key.cloned().unwrap_or_default())
    }

    pub fn count(&self) -> u64 {
        self.0.len() as u64
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Blocks {
    message_id: Option<String>,
    /// The reply that the next block joins, and how many it has.
    reply: Option<RowId>,
    slots: u64,
    latest: Option<Block>,
}

impl Blocks {
    pub fn of_message(id: Option<&str>) -> Self {
        Self { message_id: id.map(Into::into), ..Self::default() }
    }

    pub fn message_id(&self) -> Option<&str> {
        self.message_id.as_deref()
    }

    /// Makes its later replies a part of another message.
    pub fn rename(&mut self, message_id: Option<&str>) {
        self.message_id = message_id.map(Into::into);
    }

    pub fn latest(&self) -> Option<Block> {
        self.latest
    }

    /// The reply that the next block would join.
    pub fn reply(&self) -> Option<RowId> {
        self.reply
    }

    pub fn open(&mut self, reasoning: bool, ledger: &mut Ledger<'_>) -> Block {
        if self.slots >= MOST_PER_REPLY {
            self.seal(ledger);
        }
        let (reply, slot) = self.next_slot(ledger);
        *self.latest.insert(Block { reply, slot, reasoning })
    }

    /// A block below the latest one, which stays open.
    pub fn open_aside(&mut self, reasoning: bool, ledger: &mut Ledger<'_>) -> Block {
        let latest = self.latest;
        let block = self.open(reasoning, ledger);
        self.latest = latest.filter(|latest| latest.reply == block.reply);
        block
    }

    /// For a producer that marks no blocks, so that a change of kind begins one.
    pub fn append(&mut self, reasoning: bool, delta: &Delta<'_>, ledger: &mut Ledger<'_>) {
        if delta.is_empty() {
            return;
        }
        let latest = self.latest.filter(|block| block.reasoning == reasoning);
        // A late response completes its block, though the conversation has moved past that.
        let block =
            latest.filter(|block| ledger.is_late_response() || ledger.continue_reply(block.reply));
        block.unwrap_or_else(|| self.open(reasoning, ledger)).write(Write::Append(delta), ledger);
    }

    /// Adds an attachment below the latest block, which stays open.
    pub fn attach(
        &mut self,
        attachment: &Attachment,
        reasoning: bool,
        ledger: &mut Ledger<'_>,
    ) -> Spot {
        let spot = self.next_spot(ledger);
        ledger.attach(spot.row, spot.slot, reasoning, attachment);
        spot
    }

    /// A place below the latest block, for one that only the model's history has.
    pub fn next_spot(&mut self, ledger: &mut Ledger<'_>) -> Spot {
        let (reply, slot) = self.next_slot(ledger);
        Spot::new(reply, slot)
    }

    /// Makes the next text begin a block.
    pub fn close(&mut self) {
        self.latest = None;
    }

    /// Ends the reply as complete for now. Another block would open it again.
    pub fn rest(&self, ledger: &mut Ledger<'_>) {
        self.reply.into_iter().for_each(|reply| ledger.end_reply(reply));
    }

    /// Ends the reply, so that the next block begins another.
    pub fn seal(&mut self, ledger: &mut Ledger<'_>) {
        self.rest(ledger);
        (self.reply, self.slots, self.latest) = (None, 0, None);
    }

    fn next_slot(&mut self, ledger: &mut Ledger<'_>) -> (RowId, u64) {
        let reply = self.reply.filter(|reply| ledger.continue_reply(*reply)).unwrap_or_else(|| {
            (self.slots, self.latest) = (0, None);
            ledger.start_reply(self.message_id.as_deref())
        });
        (self.reply, self.slots) = (Some(reply), self.slots + 1);
        (reply, self.slots)
    }
}
