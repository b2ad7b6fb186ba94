//! What an application adds to a message after the fact, such as a rating.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::{Amendment, Ledger};
use crate::entry::Fault;

/// Every node of the message carries it.
pub(crate) const MOST_META_BYTES: usize = 4 << 10;

impl Ledger<'_> {
    /// Applies a JSON merge patch to the `meta` of a message that the chat has. `None` clears it.
    pub(crate) fn update_meta(&mut self, id: &str, patch: Option<&Map<String, Value>>) {
        let held = self.conversation.meta.get(id).and_then(|json| serde_json::from_str(json).ok());
        let mut meta: Value = held.unwrap_or_default();
        json_patch::merge(&mut meta, &patch.cloned().into());
        let is_empty = meta.as_object().is_none_or(Map::is_empty);
        let json = (!is_empty).then(|| meta.to_string());
        if json.as_ref().is_some_and(|json| json.len() > MOST_META_BYTES) {
            self.entry.fault = Some(Fault::MetaTooLarge(MOST_META_BYTES).into());
        } else if self.all_rows_of(id).next().is_some() {
            self.set_meta(id, json.map(Into::into));
        }
    }

    pub(super) fn set_meta(&mut self, id: &str, meta: Option<Arc<str>>) {
        let before = match &meta {
            Some(meta) => self.conversation.meta.insert(id.into(), meta.clone()),
            None => self.conversation.meta.remove(id),
        };
        if before != meta {
            let rows = self.conversation.rows.by_message.get(id);
            self.amend(Amendment::SetMeta { id, rows, meta: meta.as_ref() });
        }
    }
}
