//! The order of the chat. Each node has an *anchor*, a number that sorts it.
//!
//! The order is kept apart from the rows, so a row can exist without a place in the chat.

use std::{collections::BTreeMap, ops::RangeBounds};

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::event::RowId;

/// The room between neighbours, for nodes that are later moved between them.
const STRIDE: u64 = 1 << 16;

/// What is at an anchor of the chat.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Place {
    Row(RowId),
    /// Another node, such as a plan, and the id of the turn that it began in, or 0.
    Node {
        turn: u64,
    },
    /// A notice about the log, which no edit moves.
    Flaw,
}

impl Place {
    pub fn row(self) -> Option<RowId> {
        if let Self::Row(row) = self { Some(row) } else { None }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Order {
    last: u64,
    chat: BTreeMap<u64, Place>,
    /// What has been set aside keeps its anchor, and nothing else may take that.
    aside: BTreeMap<u64, Place>,
    /// By row, with 0 for one that is not in the chat.
    anchors: Vec<u64>,
}

impl Order {
    /// An anchor after all others, for something outside the chat.
    pub fn next(&mut self) -> u64 {
        self.last += STRIDE;
        self.last
    }

    /// The highest anchor so far.
    pub fn last(&self) -> u64 {
        self.last
    }

    /// Says that no anchor up to this one is free for a new node.
    pub fn reach(&mut self, anchor: u64) {
        self.last = self.last.max(anchor.next_multiple_of(STRIDE));
    }

    /// Puts a node at an anchor that a settled log gives, or just after it if a notice has taken that.
    pub fn place(&mut self, mut anchor: u64, place: Place, is_aside: bool) -> u64 {
        let is_taken = |anchor| self.chat.contains_key(&anchor) || self.aside.contains_key(&anchor);
        // The two anchors after a node's are those of its messages.
        if anchor == 0 || is_taken(anchor) {
            anchor = if is_taken(anchor + 3) { self.next() } else { anchor + 3 };
        }
        self.reach(anchor);
        if is_aside {
            self.aside.insert(anchor, place);
        } else {
            self.put(anchor, place);
        }
        anchor
    }

    /// Puts a node at the end of the chat.
    pub fn push(&mut self, place: Place) -> u64 {
        let anchor = self.next();
        self.put(anchor, place);
        anchor
    }

    fn put(&mut self, anchor: u64, place: Place) {
        self.chat.insert(anchor, place);
        if let Place::Row(RowId(row)) = place {
            self.anchors.resize(self.anchors.len().max(row + 1), 0);
            self.anchors[row] = anchor;
        }
    }

    pub fn set_aside(&mut self, anchor: u64) {
        let Some(place) = self.chat.remove(&anchor) else { return };
        place.row().into_iter().for_each(|row| self.remove(row));
        self.aside.insert(anchor, place);
    }

    /// Puts back what was set aside at this anchor, and says whether anything was.
    pub fn restore(&mut self, anchor: u64) -> bool {
        self.aside.remove(&anchor).map(|place| self.put(anchor, place)).is_some()
    }

    /// The same, but it is gone for good.
    pub fn discard(&mut self, anchor: u64) -> bool {
        self.aside.remove(&anchor).is_some()
    }

    pub fn remove(&mut self, row: RowId) {
        if let Some(anchor) = self.anchors.get_mut(row.0) {
            self.chat.remove(&std::mem::take(anchor));
        }
    }

    /// Where the row sorts, if it is in the chat.
    pub fn anchor(&self, row: RowId) -> Option<u64> {
        self.anchors.get(row.0).copied().filter(|anchor| *anchor > 0)
    }

    /// What the chat has at these anchors, in order.
    pub fn within(
        &self,
        anchors: impl RangeBounds<u64>,
    ) -> impl DoubleEndedIterator<Item = (u64, Place)> {
        self.chat.range(anchors).map(|(anchor, place)| (*anchor, *place))
    }

    /// Puts these rows in this order, and gives each move as the anchors before and after. Rows from
    /// `first_new` on have only just been added. `opening` is the prompt of the turn that began at
    /// the anchor `turn`.
    pub fn arrange(
        &mut self,
        rows: &[RowId],
        first_new: RowId,
        opening: Option<RowId>,
        turn: u64,
    ) -> Vec<(u64, u64)> {
        let mut seen = HashSet::default();
        let mut listed = Vec::new();
        // The prompt goes above its turn, unless it follows something that the turn had already shown.
        let (mut opening_at, mut may_open) = (None, turn > 0);
        for row in rows.iter().copied().filter(|row| seen.insert(*row)) {
            let Some(anchor) = self.anchor(row) else { continue };
            listed.push(anchor);
            if row < first_new {
                may_open &= anchor < turn;
                continue;
            }
            opening_at = opening_at.or((may_open && opening == Some(row)).then_some(anchor));
            // The nodes that plugins began from a new row's events go with it.
            let companions = self.chat.range(anchor + 1..).take_while(|(_, it)| it.row().is_none());
            listed.extend(companions.map(|(anchor, _)| *anchor));
        }

        // Walking back keeps what streamed in place, and moves the question that arrived after it.
        let mut stays = vec![false; listed.len()];
        let mut lowest = u64::MAX;
        for (index, anchor) in listed.iter().copied().enumerate().rev() {
            if opening_at == Some(anchor) {
                lowest = lowest.min(turn);
            }
            stays[index] = anchor < lowest;
            lowest = lowest.min(anchor);
        }

        let (mut moves, mut start) = (Vec::new(), 0_usize);
        for end in (0..=listed.len()).filter(|end| stays.get(*end) != Some(&false)) {
            let movers = &listed[start..end];
            let after = start.checked_sub(1).map_or(0, |previous| listed[previous]);
            let before = listed.get(end).copied().unwrap_or(self.last + 1);
            // Where the turn began between the two, they go to its start, ahead of unlisted nodes.
            let high = if after < turn && turn < before { turn } else { before };
            let below = [&self.chat, &self.aside].map(|it| it.range(..high).next_back());
            let low = below.into_iter().flatten().map(|(anchor, _)| *anchor).max().unwrap_or(0);
            // Other targets and the turn itself hold the multiples of the stride.
            let low = low.max((high - 1) / STRIDE * STRIDE);
            let step = (high - low) / (movers.len() as u64 + 1);
            if step == 0 && !movers.is_empty() {
                for from in &listed[start..] {
                    let to = self.next();
                    moves.push(self.shift(*from, to));
                }
                break;
            }
            moves.extend((1..).zip(movers).map(|(nth, from)| self.shift(*from, low + nth * step)));
            start = end + 1;
        }
        moves
    }

    fn shift(&mut self, from: u64, to: u64) -> (u64, u64) {
        if let Some(place) = self.chat.remove(&from) {
            self.put(to, place);
        }
        (from, to)
    }
}
