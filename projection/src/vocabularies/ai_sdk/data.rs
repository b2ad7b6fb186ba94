//! Data parts. One with an id is replaced in place, within its message.

use serde_json::Value;

use super::state::State;
use crate::{event::RowId, ledger::Ledger};

impl State {
    pub(super) fn data_part(
        &mut self,
        name: &str,
        id: Option<&str>,
        value: &Value,
        ledger: &mut Ledger<'_>,
    ) -> RowId {
        let key = id.map(|id| (name.to_owned(), id.to_owned()));
        let held = key.as_ref().and_then(|key| self.data.parts.get_mut(key));
        if let Some((row, json)) = held.filter(|(row, _)| ledger.row(*row).is_some()) {
            let before = std::mem::replace(json, value.to_string());
            if let Some(key) = key.filter(|_| *row < self.response_from && !ledger.is_turn_open()) {
                self.data.replaced_late.entry(key).or_insert(before);
            }
            ledger.set_custom(*row, name, value);
            return *row;
        }
        self.parts.seal(ledger);
        let row = ledger.add_custom(
            &ledger.position().to_string(),
            self.message_id.as_deref(),
            name,
            value,
        );
        self.data.parts.extend(key.map(|key| (key, (row, value.to_string()))));
        row
    }
}
