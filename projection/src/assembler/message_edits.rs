//! How the assembler takes changes to the model's history, and tells those who watch `model`.

use foldhash::HashSet;

use super::{
    Assembler, Publication, SlotId, Watcher,
    messages::{Message, MessageId, StandIn},
};
use crate::{
    conversation::{
        Spot,
        history::{Heading, HistoryEdit, Note, Replaces, Unshown},
    },
    event::{Format, Layout, RowId, Shape},
    heap,
    selection::Target,
};

impl<W: Watcher> Assembler<W> {
    pub(super) fn edit_history(&mut self, edit: HistoryEdit<'_>) {
        match edit {
            HistoryEdit::Add { row, joins, heading } => {
                let messages = &self.store.messages;
                let joined = joins.and_then(|row| messages.of_row(row)[0]);
                let joined = joined.filter(|id| messages[*id].covered_by.is_none());
                let id = joined.unwrap_or_else(|| self.begin_message(heading));
                self.gather(&[row], id);
            }
            HistoryEdit::Regroup { rows, heading } => {
                let id = self.begin_message(heading);
                self.gather(rows, id);
            }
            HistoryEdit::Answer { call, heading, layout } => {
                let [Some(_), result] = self.store.messages.of_row(call) else { return };
                let id = result.unwrap_or_else(|| {
                    let id = self.begin_message(heading);
                    self.store.messages.list(call, id, true);
                    id
                });
                self.lay_out(id, Spot::new(call, Spot::RESULT), layout);
            }
            HistoryEdit::Restate { row, layout } => {
                if let [Some(id), _] = self.store.messages.of_row(row) {
                    self.lay_out(id, Spot::new(row, Spot::MAIN), layout);
                }
            }
            HistoryEdit::AddUnshown { row, heading, unshown, replaces } => {
                self.add_stand_in(row, heading, unshown, replaces);
            }
            HistoryEdit::Keep(spot, note) => {
                // `model` shows nothing of any other format's.
                if matches!(&note, Note::Original(original) if original.format == Format::Native) {
                    self.touch_row(spot.row);
                }
                self.store.messages.keep(spot, note);
            }
            HistoryEdit::Clear { row, slot } => {
                self.touch_row(row);
                self.store.messages.take_notes(row, slot..=slot);
            }
            HistoryEdit::Remove(row) => {
                self.touch_row(row);
                self.store.messages.take_notes(row, 0..=Spot::WHOLE);
                self.store.messages.take_notes(row, Spot::RESULT..=Spot::RESULT);
                if let [Some(id), _] = self.store.messages.of_row(row) {
                    let removed =
                        self.remove_stand_in(id).or(self.store.messages.aside.remove(&id));
                    self.store.messages.held_bytes -= removed.map_or(0, |it| bytes_of(&it.unshown));
                }
            }
            HistoryEdit::SetAside(row) => {
                self.touch_row(row);
                if let [Some(id), _] = self.store.messages.of_row(row)
                    && let Some(stand_in) = self.remove_stand_in(id)
                {
                    self.store.messages.aside.insert(id, stand_in);
                }
            }
            HistoryEdit::Restore(row) => {
                self.touch_row(row);
                if let [Some(id), _] = self.store.messages.of_row(row)
                    && let Some(stand_in) = self.store.messages.aside.remove(&id)
                {
                    self.restore_stand_in(id, stand_in);
                }
            }
        }
    }

    pub(super) fn begin_message(&mut self, heading: Heading) -> MessageId {
        let (born, messages) = (self.revision(), &mut self.store.messages);
        let id = MessageId::new(messages.all.len());
        heap::make_room(&mut messages.all);
        let (rows, notes, shape, covered_by) = Default::default();
        messages.all.push(Message { heading, rows, notes, shape, covered_by, born, changed: born });
        messages.uncovered.push(id);
        for watcher in self.watchers.of(Target::Model) {
            watcher.born(id.slot());
            watcher.changed(id.slot(), Publication::Immediate);
        }
        id
    }

    /// Puts these rows at the end of a message. They leave any other.
    fn gather(&mut self, rows: &[RowId], id: MessageId) {
        self.touch(id);
        let mut left = Vec::new();
        for row in rows {
            let old = self.store.messages.of_row(*row)[0];
            if old != Some(id) {
                old.into_iter().for_each(|old| self.touch(old));
                left.extend(old);
                let messages = &mut self.store.messages;
                let notes = messages.take_notes(*row, 0..=Spot::WHOLE);
                messages.list(*row, id, false);
                notes.into_iter().for_each(|(spot, note)| messages.keep(spot, note));
            }
        }
        left.dedup();
        for old in left {
            let mut rows = std::mem::take(&mut self.store.messages.get_mut(old).rows);
            rows.retain(|row| self.store.messages.of_row(*row)[0] == Some(old));
            self.store.messages.get_mut(old).rows = rows;
        }
    }

    /// Gives an input or a result another layout, in place of all notes on it.
    fn lay_out(&mut self, id: MessageId, spot: Spot, layout: Option<&Layout>) {
        let shape = layout.map_or(Shape::Text, |layout| layout.shape);
        let pieces = layout.and_then(|layout| layout.pieces.clone()).map(Note::Pieces);
        let (messages, slots) = (&self.store.messages, spot.slot..=spot.slot);
        let is_same =
            messages.notes(spot.row, slots.clone()).iter().map(|(_, note)| note).eq(&pieces);
        // Each snapshot of the messages repeats every prompt and result.
        if messages[id].shape == shape && is_same {
            return;
        }
        self.touch(id);
        let messages = &mut self.store.messages;
        messages.get_mut(id).shape = shape;
        messages.take_notes(spot.row, slots);
        pieces.into_iter().for_each(|pieces| messages.keep(spot.clone(), pieces));
    }

    fn add_stand_in(
        &mut self,
        row: RowId,
        mut heading: Heading,
        unshown: Unshown,
        replaces: Option<Replaces>,
    ) {
        let messages = &self.store.messages;
        let span = replaces.map(|it| messages.find(it)).filter(|span| !span.is_empty());
        let span = span.unwrap_or(messages.uncovered.len()..messages.uncovered.len());
        let covers = messages.uncovered[span.clone()].to_vec();
        let stands_for = covers.first().map_or(heading.seq, |first| messages.stands_for(*first));
        let first_anchor = covers.iter().filter_map(|id| self.store.anchor_of(*id)).min();
        heading.anchor = first_anchor.unwrap_or(heading.anchor);
        let id = self.begin_message(heading);
        self.cover(&covers, Some(id));
        let messages = &mut self.store.messages;
        messages.uncovered.pop();
        messages.uncovered.splice(span, [id]);
        messages.list(row, id, false);
        messages.held_bytes += bytes_of(&unshown);
        messages.stand_ins.insert(id, StandIn { unshown, covers, stands_for });
    }

    /// Puts back what the message stood in for.
    fn remove_stand_in(&mut self, id: MessageId) -> Option<StandIn> {
        let stand_in = self.store.messages.stand_ins.remove(&id)?;
        let heir = self.store.messages.get_mut(id).covered_by.take();
        self.cover(&stand_in.covers, heir);
        let messages = &mut self.store.messages;
        let list = match heir.and_then(|heir| messages.stand_ins.get_mut(&heir)) {
            Some(heir) => &mut heir.covers,
            None => &mut messages.uncovered,
        };
        if let Some(at) = list.iter().rposition(|listed| *listed == id) {
            list.splice(at..=at, stand_in.covers.iter().copied());
        }
        Some(stand_in)
    }

    /// Has it stand in again for those of its messages that nothing else has covered since.
    pub(super) fn restore_stand_in(&mut self, id: MessageId, mut stand_in: StandIn) {
        let wanted: HashSet<_> = stand_in.covers.iter().copied().collect();
        let list = &mut self.store.messages.uncovered;
        // Most stand in for recent messages, so the search ends as soon as it has found them all.
        let found = list.iter().enumerate().rev().filter(|(_, listed)| wanted.contains(listed));
        let at = found.take(wanted.len()).last().map_or(list.len(), |(at, _)| at);
        stand_in.covers = list.extract_if(at.., |listed| wanted.contains(listed)).collect();
        list.insert(at, id);
        self.cover(&stand_in.covers, Some(id));
        self.store.messages.stand_ins.insert(id, stand_in);
    }

    fn cover(&mut self, ids: &[MessageId], by: Option<MessageId>) {
        for id in ids {
            self.touch(*id);
            self.store.messages.get_mut(*id).covered_by = by;
        }
    }

    /// Says that the message is about to change.
    fn touch(&mut self, id: MessageId) {
        self.warn(id, Publication::Immediate);
        self.store.messages.get_mut(id).changed = self.marks.revision;
    }

    fn touch_row(&mut self, row: RowId) {
        self.store.messages.of_row(row).into_iter().flatten().for_each(|id| self.touch(id));
    }

    /// Says that a context is about to change, and with it any message that has its row.
    pub(super) fn warn_of_messages(&mut self, slot: SlotId, publication: Publication) {
        if let Some(row) = self.store.slots[slot].row() {
            self.store
                .messages
                .of_row(row)
                .into_iter()
                .flatten()
                .for_each(|id| self.warn(id, publication));
        }
    }

    /// A watcher compares the node with what it is by the next frame, so it needs no second call.
    fn warn(&mut self, id: MessageId, publication: Publication) {
        for watcher in self.watchers.of(Target::Model) {
            watcher.will_change(id.slot(), &self.store);
            watcher.changed(id.slot(), publication);
        }
    }
}

pub(super) fn bytes_of(unshown: &Unshown) -> usize {
    let urls = unshown.attachments.iter().filter_map(|file| file.url.as_ref());
    size_of::<StandIn>() + unshown.text.len() + urls.map(String::len).sum::<usize>()
}
