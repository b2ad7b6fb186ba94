//! The order of the chat. Each node has an *anchor*, a number that sorts it.
//!
//! The order is kept apart from the rows, so a row can exist without a place in the chat.

use std::collections::BTreeMap;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::event::RowId;

/// The room between neighbours, for nodes that are later moved between them.
const STRIDE: u64 = 1 << 16;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Order {
    last: u64,
    /// What is at each anchor of the chat: a row, or some other node.
    chat: BTreeMap<u64, Option<RowId>>,
    /// By row, with 0 for one that is not in the chat.
    anchors: Vec<u64>,
}

impl Order {
    /// An anchor after all others, for something outside the chat.
    pub fn next(&mut self) -> u64 {
        self.last += STRIDE;
        self.last
    }

    /// Puts a row, or some other node, at the end of the chat.
    pub fn push(&mut self, row: Option<RowId>) -> u64 {
        let anchor = self.next();
        self.put(anchor, row);
        anchor
    }

    fn put(&mut self, anchor: u64, row: Option<RowId>) {
        self.chat.insert(anchor, row);
        if let Some(RowId(row)) = row {
            self.anchors.resize(self.anchors.len().max(row + 1), 0);
            self.anchors[row] = anchor;
        }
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

    /// The rows that sort at `anchor` or later.
    pub fn rows_from(&self, anchor: u64) -> impl Iterator<Item = RowId> {
        self.chat.range(anchor..).filter_map(|(_, row)| *row)
    }

    /// Takes out all that sorts at `anchor` or later, but for a row that `stays`.
    pub fn cut(&mut self, anchor: u64, stays: impl Fn(RowId) -> bool) {
        let later = self.chat.split_off(&anchor);
        self.chat.extend(later.into_iter().filter(|(_, row)| row.is_some_and(&stays)));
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
            let companions = self.chat.range(anchor + 1..).take_while(|(_, row)| row.is_none());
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
            let low = self.chat.range(..high).next_back().map_or(0, |(anchor, _)| *anchor);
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
        let row = self.chat.remove(&from).flatten();
        self.put(to, row);
        (from, to)
    }
}
