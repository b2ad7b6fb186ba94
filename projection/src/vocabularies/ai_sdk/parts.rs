//! Groups the AI SDK's neighbouring text, reasoning, file and source parts into replies.

use serde_json::Value;

use super::{
    state::{MOST_RIVALS, OpenPart, State},
    wire::{Mark, Text, or_empty},
};
use crate::{
    event::{Attachment, RowId, Write},
    ledger::Ledger,
    vocabularies::blocks::MOST_PER_REPLY,
};

impl State {
    pub(super) fn delta(&mut self, text: &Text<'_>, reasoning: bool, ledger: &mut Ledger<'_>) {
        let id = or_empty(&text.id);
        if ledger.paused_outcome().is_some() {
            self.go_on(ledger);
        }
        let open =
            self.parts.find(id, reasoning).or_else(|| self.find_rival(id, reasoning, ledger));
        let open = open.map(|index| &self.parts.open[index]);
        let (reply, slot) = match open.filter(|part| ledger.continue_reply(part.reply)) {
            Some(part) => (part.reply, part.slot),
            None => self.open_part(id, reasoning, false, ledger),
        };
        ledger.write_reply(reply, slot, reasoning, Write::Append(&text.delta));
        keep_metadata(&text.provider_metadata, (reply, slot), ledger);
    }

    /// A backend may write sources after the `finish` of the stream that it merged, and then stop.
    /// So they do not resume the turn, which nothing would end.
    pub(super) fn attach(
        &mut self,
        attachment: &Attachment,
        reasoning: bool,
        ledger: &mut Ledger<'_>,
    ) -> (RowId, u64) {
        let is_late = ledger.paused_outcome().is_some();
        if !is_late {
            // Backends write these ahead of a `start`. After a prompt, they are no rewound turn's.
            ledger.runs.current.closed.rewound.take_if(|_| ledger.runs.current.is_prompted);
            self.go_on(ledger);
        }
        let (reply, slot) = self.next_slot(ledger);
        ledger.attach(reply, slot, reasoning, attachment);
        if is_late {
            ledger.end_reply(reply);
        }
        (reply, slot)
    }

    pub(super) fn start_part(&mut self, mark: &Mark<'_>, reasoning: bool, ledger: &mut Ledger<'_>) {
        let (id, parts) = (or_empty(&mark.id), &mut self.parts);
        let was_cut_off = parts.take_cut_off(id, reasoning).is_some();
        if (was_cut_off || parts.find(id, reasoning).is_some()) && parts.doubled.len() < MOST_RIVALS
        {
            parts.doubled.push(id.into());
        }
        // The text of another response that is under way is no part of the same reply.
        if parts.has_rival && parts.open.iter().any(|part| !part.reasoning) {
            parts.leave_reply();
        }
        let (reply, slot) = self.open_part(id, reasoning, true, ledger);
        keep_metadata(&mark.provider_metadata, (reply, slot), ledger);
        if reasoning {
            ledger.keep_member(reply, slot, "id", &id.into());
        }
    }

    pub(super) fn end_part(&mut self, mark: &Mark<'_>, reasoning: bool, ledger: &mut Ledger<'_>) {
        let id = or_empty(&mark.id);
        let open =
            self.parts.find(id, reasoning).or_else(|| self.find_rival(id, reasoning, ledger));
        if let Some(&OpenPart { reply, slot, .. }) = open.map(|index| &self.parts.open[index]) {
            keep_metadata(&mark.provider_metadata, (reply, slot), ledger);
            mark.citations.iter().for_each(|it| ledger.keep_member(reply, slot, "citations", it));
        }
        self.parts.end(id, reasoning, ledger);
    }

    /// Takes more of a part that is not open. If another response had cut it off, it is open again. If
    /// it shared its id with one that has ended, their deltas have been mixed.
    fn find_rival(&mut self, id: &str, reasoning: bool, ledger: &mut Ledger<'_>) -> Option<usize> {
        if self.parts.doubled.iter().any(|doubled| doubled == id) {
            ledger.report_overlap();
        }
        let part = self.parts.take_cut_off(id, reasoning)?;
        self.go_on(ledger);
        ledger.revive_reply(part.reply).then(|| {
            self.parts.open.push(part);
            self.parts.open.len() - 1
        })
    }

    fn open_part(
        &mut self,
        id: &str,
        reasoning: bool,
        is_announced: bool,
        ledger: &mut Ledger<'_>,
    ) -> (RowId, u64) {
        self.parts.end(id, reasoning, ledger);
        self.go_on(ledger);
        let (reply, slot) = self.next_slot(ledger);
        self.parts.open.push(OpenPart { id: id.into(), reasoning, reply, slot, is_announced });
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

#[inline]
pub(super) fn keep_metadata(
    metadata: &Option<Box<Value>>,
    (row, slot): (RowId, u64),
    ledger: &Ledger<'_>,
) {
    if let Some(metadata) = metadata {
        ledger.keep_member(row, slot, "providerMetadata", metadata);
    }
}
