//! Groups the AI SDK's neighbouring text, reasoning, file and source parts into replies.

use serde::{Deserialize, Serialize};

use crate::{
    event::{Attachment, Body, Delta, Item, Write},
    formats::{Out, timeline::Vocabulary},
};

/// A new block costs a step for each one in its reply, so a long run of parts is split.
const MOST_PARTS_PER_REPLY: u64 = 100;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Parts {
    /// The reply that the next part joins, until something of another kind comes between.
    reply: Option<String>,
    open: Vec<OpenPart>,
    /// The parts in `reply` so far.
    slots: u64,
    /// What the current step has shown, which `reset-step` takes back.
    pub in_step: Vec<(Item, String)>,
}

/// A part's id means something only while the part is open.
#[derive(Serialize, Deserialize)]
struct OpenPart {
    id: String,
    reasoning: bool,
    reply: String,
    slot: u64,
}

impl Parts {
    fn next_slot(&mut self, out: &mut Out<'_>) -> (String, u64) {
        out.ensure_turn(Vocabulary::AiSdk);
        if self.slots >= MOST_PARTS_PER_REPLY {
            self.seal(out);
        }
        let fresh = self.reply.is_none();
        let id = self.reply.get_or_insert_with(|| out.position.to_string()).clone();
        if fresh {
            self.slots = 0;
            self.in_step.push((Item::Reply, id.clone()));
        }
        out.emit(Body::ReplyStart { id: &id, fresh });
        self.slots += 1;
        (id, self.slots)
    }

    fn find(&self, id: &str, reasoning: bool) -> Option<usize> {
        self.open.iter().rposition(|part| part.reasoning == reasoning && part.id == id)
    }

    pub fn start(&mut self, id: &str, reasoning: bool, out: &mut Out<'_>) -> usize {
        self.end(id, reasoning, out);
        let (reply, slot) = self.next_slot(out);
        self.open.push(OpenPart { id: id.into(), reasoning, reply, slot });
        self.open.len() - 1
    }

    pub fn delta(&mut self, id: &str, reasoning: bool, delta: &Delta<'_>, out: &mut Out<'_>) {
        let index = self.find(id, reasoning).unwrap_or_else(|| self.start(id, reasoning, out));
        let part = &self.open[index];
        out.emit(Body::ReplyText {
            id: &part.reply,
            slot: part.slot,
            reasoning,
            write: Write::Append(delta),
        });
    }

    pub fn end(&mut self, id: &str, reasoning: bool, out: &mut Out<'_>) {
        let Some(part) = self.find(id, reasoning).map(|index| self.open.remove(index)) else {
            return;
        };
        // The answer follows its reasoning in the same reply, which should not flicker meanwhile.
        if !reasoning || self.reply.as_ref() != Some(&part.reply) {
            self.end_if_idle(&part.reply, out);
        }
    }

    pub fn attach(&mut self, attachment: &Attachment, reasoning: bool, out: &mut Out<'_>) {
        let (id, slot) = self.next_slot(out);
        out.emit(Body::ReplyAttachment { id: &id, slot, reasoning, attachment });
    }

    /// Makes the next part begin a new reply.
    pub fn seal(&mut self, out: &mut Out<'_>) {
        if let Some(reply) = self.reply.take() {
            self.end_if_idle(&reply, out);
        }
    }

    fn end_if_idle(&self, reply: &str, out: &mut Out<'_>) {
        if self.open.iter().all(|part| part.reply != reply) {
            out.end_reply(reply);
        }
    }

    /// Leaves the replies as they are, for the end of the turn to settle.
    pub fn leave_reply(&mut self) {
        self.reply = None;
    }

    pub fn has_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn forget_open(&mut self) {
        self.reply = None;
        self.open.clear();
    }
}
