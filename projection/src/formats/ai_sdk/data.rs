//! Data parts. One with an id is replaced in place, within its message.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::State;
use crate::{event::RowId, formats::ledger::Ledger};

/// A part's name and id.
type Key = (String, String);

/// The data parts of the current message.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct DataParts {
    /// Each one's row, and its value as JSON.
    parts: BTreeMap<Key, (RowId, String)>,
    /// The earlier values of those that were replaced after their response had ended. That is a late
    /// update, or else the next response writing ahead of its `start`. It shows as an update, and is
    /// undone if another message starts.
    replaced_late: BTreeMap<Key, String>,
}

impl DataParts {
    pub fn stay_in_message(&mut self) {
        self.replaced_late.clear();
    }

    /// Begins a message that keeps the parts from `first` on, and those that were replaced late.
    pub fn begin_message(
        &mut self,
        first: RowId,
        message_id: Option<&str>,
        ledger: &mut Ledger<'_>,
    ) {
        let parse = |json: &str| serde_json::from_str(json).unwrap_or_default();
        for (key, before) in std::mem::take(&mut self.replaced_late) {
            let Some((row, json)) = self.parts.get_mut(&key) else { continue };
            ledger.set_custom(*row, &key.0, &parse(&before));
            *row =
                ledger.add_custom(&ledger.position().to_string(), message_id, &key.0, &parse(json));
        }
        self.parts.retain(|_, (row, _)| *row >= first);
    }
}

impl State {
    pub(super) fn data_part(
        &mut self,
        name: &str,
        id: Option<&str>,
        value: &Value,
        ledger: &mut Ledger<'_>,
    ) {
        let key = id.map(|id| (name.to_owned(), id.to_owned()));
        let held = key.as_ref().and_then(|key| self.data.parts.get_mut(key));
        if let Some((row, json)) = held.filter(|(row, _)| ledger.row(*row).is_some()) {
            let before = std::mem::replace(json, value.to_string());
            if let Some(key) = key.filter(|_| *row < self.response_from && !ledger.is_turn_open()) {
                self.data.replaced_late.entry(key).or_insert(before);
            }
            return ledger.set_custom(*row, name, value);
        }
        self.parts.seal(ledger);
        let row = ledger.add_custom(
            &ledger.position().to_string(),
            self.message_id.as_deref(),
            name,
            value,
        );
        self.data.parts.extend(key.map(|key| (key, (row, value.to_string()))));
    }
}
