//! Groups the AI SDK's neighbouring text, reasoning, file and source parts into replies.

use super::state::{OpenPart, State};
use crate::{
    event::{Attachment, Delta, RowId, Write},
    ledger::Ledger,
    vocabularies::blocks::MOST_PER_REPLY,
};

impl State {
    pub(super) fn delta(
        &mut self,
        id: &str,
        reasoning: bool,
        delta: &Delta<'_>,
        ledger: &mut Ledger<'_>,
    ) {
        if ledger.paused_outcome().is_some() {
            self.go_on(ledger);
        }
        let open = self.parts.find(id, reasoning).map(|index| &self.parts.open[index]);
        let (reply, slot) = match open.filter(|part| ledger.continue_reply(part.reply)) {
            Some(part) => (part.reply, part.slot),
            None => self.start_part(id, reasoning, ledger),
        };
        ledger.write_reply(reply, slot, reasoning, Write::Append(delta));
    }

    /// A backend may write sources after the `finish` of the stream that it merged, and then stop.
    /// So they do not resume the turn, which nothing would end.
    pub(super) fn attach(
        &mut self,
        attachment: &Attachment,
        reasoning: bool,
        ledger: &mut Ledger<'_>,
    ) {
        let is_late = ledger.paused_outcome().is_some();
        if !is_late {
            // Backends write these ahead of a `start`. After a prompt, they are no rewound turn's.
            ledger.run.closed.rewound.take_if(|_| ledger.run.is_prompted);
            self.go_on(ledger);
        }
        let (reply, slot) = self.next_slot(ledger);
        ledger.attach(reply, slot, reasoning, attachment);
        if is_late {
            ledger.end_reply(reply);
        }
    }

    pub(super) fn start_part(
        &mut self,
        id: &str,
        reasoning: bool,

        ledger: &mut Ledger<'_>,
    ) -> (RowId, u64) {
        self.parts.end(id, reasoning, ledger);
        self.go_on(ledger);
        let (reply, slot) = self.next_slot(ledger);
        self.parts.open.push(OpenPart { id: id.into(), reasoning, reply, slot });
        (reply, slot)
    }

    fn next_slot(&mut self, ledger: &mut Ledger<'_>) -> (RowId, u64) {
        let parts = &mut self.parts;
        if parts.slots >= MOST_PER_REPLY {
            parts.seal(ledger);
        }
        let reply =
            parts.reply.filter(|reply| ledger.continue_reply(*reply)).unwrap_or_else(|| {
                parts.slots = 0;
                ledger.start_named_reply(&ledger.position().to_string(), self.message_id.as_deref())
            });
        (parts.reply, parts.slots) = (Some(reply), parts.slots + 1);
        (reply, parts.slots)
    }
}
