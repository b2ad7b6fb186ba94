//! What an application adds after the fact, such as a rating to a message or a pin to the session.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::{Amendment, Ledger};
use crate::event::{Body, TagChanges, merge_meta};

impl Ledger<'_> {
    pub(crate) fn update_tags(&mut self, changes: &TagChanges) {
        let mut tags = self.conversation.tags.clone();
        match tags.change(changes) {
            Ok(()) if tags == self.conversation.tags => {}
            Ok(()) => {
                self.report(Body::Tags(&tags));
                self.conversation.tags = tags;
            }
            Err(fault) => self.entry.fault = Some(fault.into()),
        }
    }

    /// Applies a JSON merge patch to the `meta` of a message that the chat has. `None` clears it.
    pub(crate) fn update_meta(&mut self, id: &str, patch: Option<&Map<String, Value>>) {
        match merge_meta(self.conversation.meta.get(id).map(|json| &**json), patch) {
            Ok(meta) if self.all_rows_of(id).next().is_some() => self.set_meta(id, meta),
            Ok(_) => {}
            Err(fault) => self.entry.fault = Some(fault.into()),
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
