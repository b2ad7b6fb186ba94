//! The messages of the model's history. Each is a list of rows, whose contexts have its text, so one
//! takes a small part of a context's memory. The `model` target has a node for each.

use std::{
    collections::BTreeMap,
    ops::{Range, RangeInclusive},
};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::SlotId;
use crate::{
    conversation::{
        Span, Spot,
        history::{Heading, Note, Replaces, Unshown},
    },
    event::{RowId, Shape},
};

/// A message's place in [`Messages::all`]. It never changes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct MessageId(u32);

impl MessageId {
    /// Feeds and viewers know a message's node by a slot from here on, which no context has.
    const FIRST_SLOT: SlotId = 1 << (SlotId::BITS - 1);

    pub fn new(index: usize) -> Self {
        Self(u32::try_from(index).unwrap_or(u32::MAX))
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn of_slot(slot: SlotId) -> Option<Self> {
        slot.checked_sub(Self::FIRST_SLOT).map(Self::new)
    }

    pub fn slot(self) -> SlotId {
        Self::FIRST_SLOT + self.index()
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Message {
    pub heading: Heading,
    /// Some may have been removed. A result has its call.
    pub rows: SmallVec<[RowId; 2]>,
    pub shape: Shape,
    /// The message that stands in for it. It is kept in case a rewind undoes that.
    pub covered_by: Option<MessageId>,
    /// The revisions at which it began, and last changed other than by a change to a row.
    pub born: u64,
    pub changed: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StandIn {
    pub unshown: Unshown,
    /// The messages that it replaces, in order, and the `seq` of the first that it stands for.
    pub covers: Vec<MessageId>,
    pub stands_for: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Messages {
    pub all: Vec<Message>,
    pub stand_ins: HashMap<MessageId, StandIn>,
    /// Those that are not covered, in the order by which a compaction counts.
    pub uncovered: Vec<MessageId>,
    /// For each row, one more than the index of its message and of its result, or 0.
    by_row: Vec<[u32; 2]>,
    notes: BTreeMap<Spot, Note>,
    /// The memory that the notes and stand-ins point to.
    pub(super) held_bytes: usize,
}

impl std::ops::Index<MessageId> for Messages {
    type Output = Message;

    fn index(&self, id: MessageId) -> &Message {
        &self.all[id.index()]
    }
}

impl Messages {
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = MessageId> {
        (0..self.all.len()).map(MessageId::new)
    }

    pub(super) fn get_mut(&mut self, id: MessageId) -> &mut Message {
        &mut self.all[id.index()]
    }

    /// The message that has this row, and for a call, its result.
    pub fn of_row(&self, row: RowId) -> [Option<MessageId>; 2] {
        let ids = self.by_row.get(row.0).copied().unwrap_or_default();
        ids.map(|id| id.checked_sub(1).map(MessageId))
    }

    pub(super) fn list(&mut self, row: RowId, message: MessageId, is_result: bool) {
        self.by_row.resize(self.by_row.len().max(row.0 + 1), [0; 2]);
        self.by_row[row.0][usize::from(is_result)] = message.0.saturating_add(1);
        self.get_mut(message).rows.push(row);
    }

    /// The notes on these slots of a row, in order.
    pub fn notes(
        &self,
        row: RowId,
        slots: RangeInclusive<u64>,
    ) -> impl Iterator<Item = (&Spot, &Note)> {
        let from_first = self.notes.range(Spot::new(row, *slots.start())..);
        from_first.take_while(move |(spot, _)| spot.row == row && spot.slot <= *slots.end())
    }

    pub(super) fn has_note(&self, spot: &Spot, note: &Note) -> bool {
        self.notes.get(spot) == Some(note)
    }

    pub(super) fn keep(&mut self, spot: Spot, note: Note) {
        let name_bytes = spot.member.len();
        self.held_bytes += note.bytes() + name_bytes;
        self.held_bytes -= self.notes.insert(spot, note).map_or(0, |old| old.bytes() + name_bytes);
    }

    pub(super) fn forget(&mut self, row: RowId, slots: RangeInclusive<u64>) {
        for spot in self.notes(row, slots).map(|(spot, _)| spot.clone()).collect::<Vec<_>>() {
            self.held_bytes -=
                self.notes.remove(&spot).map_or(0, |old| old.bytes() + spot.member.len());
        }
    }

    /// An estimate of its memory.
    pub(super) fn bytes(&self) -> usize {
        // The nodes of a B-tree that is filled in order are half empty.
        let per_note = 2 * size_of::<(Spot, Note)>();
        self.all.capacity() * (size_of::<Message>() + size_of::<MessageId>())
            + self.by_row.capacity() * size_of::<[u32; 2]>()
            + self.notes.len() * per_note
            + self.held_bytes
    }

    pub(super) fn stands_for(&self, id: MessageId) -> u64 {
        self.stand_ins.get(&id).map_or(self[id].heading.seq, |stand_in| stand_in.stands_for)
    }

    /// Where these messages are among those that are not covered.
    pub(super) fn find(&self, replaces: Replaces) -> Range<usize> {
        let list = &self.uncovered;
        let Span { start, end } = match replaces {
            Replaces::Span(span) => span,
            Replaces::Before(None) => return 0..list.len(),
            Replaces::Before(Some(row)) => {
                return 0..list
                    .iter()
                    .rposition(|id| Some(*id) == self.of_row(row)[0])
                    .unwrap_or(0);
            }
        };
        // Where an end of the span was lost to a trim, a gap or an edit, what lies within it still goes.
        let exact = |seq| list.iter().rposition(|id| self[*id].heading.seq == seq);
        let last = exact(end).or_else(|| list.iter().rposition(|id| self.stands_for(*id) <= end));
        let past_last = last.map_or(0, |last| last + 1);
        // One entry may hold several messages.
        let before = match exact(start) {
            Some(at) => list[..at].iter().rposition(|id| self[*id].heading.seq != start),
            None => list[..past_last].iter().rposition(|id| self.stands_for(*id) < start),
        };
        before.map_or(0, |at| at + 1)..past_last
    }
}
