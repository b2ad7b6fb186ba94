//! The order of the model's history, which a compaction edits by position.

use serde::{Deserialize, Serialize};

use super::wire::Span;
use crate::{
    event::{Body, Item},
    formats::Out,
};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct History {
    /// Each entry's `seq`, and the id of the context that shows it.
    entries: Vec<(u64, u64)>,
}

impl History {
    /// Makes room for the message numbered `seq`, and returns the id that it should have.
    pub fn place(&mut self, seq: u64, replaces: Option<Span>, out: &mut Out<'_>) -> String {
        let find = |seq| self.entries.iter().rposition(|entry| entry.0 == seq);
        // Where a trim took the start of the span, the rest of it still goes.
        let span = replaces.and_then(|span| Some(find(span.start).unwrap_or(0)..=find(span.end)?));
        let Some(span) = span.filter(|span| !span.is_empty()) else {
            self.entries.push((seq, out.position));
            return out.position.to_string();
        };
        let id = self.entries[*span.start()].1;
        for (_, removed) in self.entries.splice(span, [(seq, id)]).skip(1) {
            out.emit(Body::Retract { item: Item::History, id: &removed.to_string() });
        }
        id.to_string()
    }
}
