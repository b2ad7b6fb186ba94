//! The messages of the model's history. Each is a list of rows, whose contexts have its text, so one
//! takes a small part of a context's memory. The `model` target has a node for each.

use std::ops::{Range, RangeInclusive};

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
    heap,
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
    /// In the order of their spots.
    pub notes: Vec<(Spot, Note)>,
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
    /// Those that have been set aside with their versions, and cover nothing meanwhile.
    pub aside: HashMap<MessageId, StandIn>,
    /// Those that are not covered, in the order by which a compaction counts.
    pub uncovered: Vec<MessageId>,
    /// For each row, one more than the index of its message and of its result, or 0.
    by_row: Vec<[u32; 2]>,
    /// The memory of the notes and stand-ins.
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

    /// The message that holds the notes on these slots of a row, and where they are among its own.
    fn place_of(
        &self,
        row: RowId,
        slots: RangeInclusive<u64>,
    ) -> Option<(MessageId, Range<usize>)> {
        let [message, result] = self.of_row(row);
        let id = result.filter(|_| *slots.start() == Spot::RESULT).or(message)?;
        let notes = &self[id].notes;
        let start =
            notes.partition_point(|(spot, _)| (spot.row, spot.slot) < (row, *slots.start()));
        Some((
            id,
            start..notes.partition_point(|(spot, _)| (spot.row, spot.slot) <= (row, *slots.end())),
        ))
    }

    /// The notes on these slots of a row, in order. Those on a result must be asked for by themselves.
    pub fn notes(&self, row: RowId, slots: RangeInclusive<u64>) -> &[(Spot, Note)] {
        self.place_of(row, slots).map_or(&[], |(id, range)| &self[id].notes[range])
    }

    pub(super) fn keep(&mut self, spot: Spot, note: Note) {
        let Some((id, _)) = self.place_of(spot.row, spot.slot..=spot.slot) else { return };
        let (notes, new) = (&mut self.all[id.index()].notes, (spot, note));
        self.held_bytes += bytes_of(&new);
        match notes.binary_search_by(|(held, _)| held.cmp(&new.0)) {
            Ok(at) => self.held_bytes -= bytes_of(&std::mem::replace(&mut notes[at], new)),
            Err(at) => {
                heap::make_room(notes);
                notes.insert(at, new);
            }
        }
    }

    /// Takes out the notes that [`notes`](Self::notes) would give.
    pub(super) fn take_notes(
        &mut self,
        row: RowId,
        slots: RangeInclusive<u64>,
    ) -> Vec<(Spot, Note)> {
        let Some((id, range)) = self.place_of(row, slots) else { return Vec::new() };
        let taken: Vec<_> = self.get_mut(id).notes.drain(range).collect();
        self.held_bytes -= taken.iter().map(bytes_of).sum::<usize>();
        taken
    }

    /// An estimate of its memory.
    pub(super) fn bytes(&self) -> usize {
        self.all.capacity() * (size_of::<Message>() + size_of::<MessageId>())
            + self.by_row.capacity() * size_of::<[u32; 2]>()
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

fn bytes_of((spot, note): &(Spot, Note)) -> usize {
    size_of::<(Spot, Note)>() + spot.member.len() + note.bytes()
}
