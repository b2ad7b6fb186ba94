//! What only a model's provider can read, such as signatures. It is kept beside a row, in the entry's
//! format, and goes when the row does.

use serde_json::Value;

use super::Ledger;
use crate::{
    conversation::{
        Spot,
        history::{HistoryEdit, Note},
    },
    event::{Original, RowId},
};

impl Ledger<'_> {
    /// Keeps a block or an item whole, but for the texts in `held`, which its row has.
    pub(crate) fn keep(&self, spot: Spot, value: &Value, held: &[(u64, &str)]) {
        if let Some(format) = self.entry.format {
            self.keep_original(spot, Original::new(format, value, held));
        }
    }

    pub(crate) fn keep_original(&self, spot: Spot, original: Original) {
        if self.row(spot.row).is_some() {
            self.edit_history(HistoryEdit::Keep(spot, Note::Original(original)));
        }
    }

    /// Keeps one member of it, unless that is null.
    pub(crate) fn keep_member(&self, row: RowId, slot: u64, member: &str, value: &Value) {
        if !value.is_null() && !member.is_empty() {
            self.keep(Spot { row, slot, member: member.into() }, value, &[]);
        }
    }

    /// Says that the provider gave the result of a call of its own at this place in a reply.
    pub(crate) fn keep_place_of_result(&self, place: Spot, call: RowId) {
        if self.row(place.row).is_some() {
            self.edit_history(HistoryEdit::Keep(place, Note::AnswerTo(call)));
        }
    }
}
