//! The model's history, which a compaction edits by position and a rewind edits back.

use serde_json::Value;

use super::{Amendment, Ledger};
use crate::{
    conversation::{
        Kind, Row,
        history::{Covered, Place, Span},
    },
    event::{Body, Item, RowId},
};

/// A message as the model sees it.
pub(crate) struct HistoryEntry<'a> {
    pub message_id: Option<&'a str>,
    pub role: &'a str,
    pub content: &'a Value,
    pub call_id: Option<&'a str>,
    pub injected: bool,
    /// The prompt, reply or call that it goes with.
    pub owner: Option<RowId>,
    pub replaces: Option<Span>,
}

impl Ledger<'_> {
    pub(crate) fn record_history(&mut self, entry: &HistoryEntry<'_>) {
        let row = self.history_of_restated_prompt(entry).unwrap_or_else(|| self.add_history(entry));
        let Some(Row { id, kind: Kind::History(covered), .. }) = self.row(row) else {
            return;
        };
        let HistoryEntry { role, content, call_id, injected, .. } = *entry;
        self.tell(row, |_| Body::History { id, role, content, call_id, injected });
        if let Some(first) = covered.places.first() {
            self.amend(Amendment::PutInPlaceOf { row, other: first.row });
        }
    }

    fn history_of_restated_prompt(&self, entry: &HistoryEntry<'_>) -> Option<RowId> {
        self.row(entry.owner?).filter(|row| row.is_prompt())?.dependents.first().copied()
    }

    fn add_history(&mut self, entry: &HistoryEntry<'_>) -> RowId {
        if entry.owner.is_some_and(|owner| self.row(owner).is_none()) {
            return RowId::DISCARDED;
        }
        let history = &self.conversation.history;
        let span = entry.replaces.map(|span| history.find(span)).filter(|span| !span.is_empty());
        let span = span.unwrap_or(history.0.len()..history.0.len());
        let places = history.0[span.clone()].to_vec();
        let first = places
            .first()
            .and_then(|first| Some((self.row(first.row)?.id.clone(), first.stands_for)));
        let (id, stands_for) =
            first.unwrap_or_else(|| (self.position().to_string().into(), self.log.seq));

        let is_owned = entry.owner.is_some() && entry.replaces.is_none();
        let covered = Covered { places: places.clone(), is_owned };
        let row = self.add(&id, entry.message_id, Kind::History(covered));
        if row == RowId::DISCARDED {
            return row;
        }
        if let Some(owner) = entry.owner {
            self.conversation.rows.depend(row, owner);
        }
        self.conversation.history.0.splice(span, [Place { row, seq: self.log.seq, stands_for }]);
        for (index, place) in places.iter().enumerate() {
            self.cover(place.row, true);
            // To a definition that goes by ids, the first is replaced in place and the rest go.
            if let Some(Row { id, .. }) = self.row(place.row).filter(|_| index > 0) {
                self.emit(None, None, Body::Retract { item: Item::History, id, spent: true });
            }
        }
        row
    }

    /// Takes a removed row out of the history, and puts back what it stood in for.
    pub(super) fn uncover(&mut self, row: RowId, covered: &Covered) {
        let Some(index) = self.conversation.history.0.iter().rposition(|place| place.row == row)
        else {
            return;
        };
        let left: Vec<_> =
            covered.places.iter().filter(|place| self.row(place.row).is_some()).collect();
        self.conversation.history.0.splice(index..=index, left.iter().copied().copied());
        left.into_iter().for_each(|place| self.cover(place.row, false));
    }

    fn cover(&mut self, row: RowId, covered: bool) {
        self.tell(row, |id| Body::HistoryCovered { id, covered });
    }
}
