//! The settled log that a saved log may begin with.
//!
//! Its events are numbered under a writer of their own. They must leave `seq` alone, since the session's
//! producer goes on counting from where it was.

use std::sync::Arc;

use bytes::Bytes;
use foldgate_projection::driver::Row;
use serde_json::Value;

use crate::log::Entry;

const WRITER: &str = "settled";

#[derive(Default)]
pub struct SettledStart {
    /// The next `seq` of the log that it stands for, or 0 if that had none.
    pub seq: u64,
    /// How many events that log had, until the first event after it has been numbered.
    position: Option<u64>,
    index: u64,
}

impl SettledStart {
    /// The writer and index of its next event.
    pub fn number(&mut self, row: &Row, fields: &mut Vec<Bytes>) -> (Option<Arc<str>>, u64) {
        if self.index == 0 {
            let start: Value = serde_json::from_slice(&row.event).unwrap_or_default();
            self.position = Some(start["data"]["position"].as_u64().unwrap_or_default());
        }
        // Every such log has this writer, and only a copy's entries may repeat those of an erased log.
        if !fields.iter().step_by(2).any(|name| name == Entry::IMPORTED) {
            fields.extend([Entry::IMPORTED.into(), "0".into()]);
        }
        self.index += 1;
        (Some(WRITER.into()), self.index - 1)
    }

    pub fn awaits_seq(&self) -> bool {
        self.position.is_some()
    }

    /// For the first event after it: the lowest `seq` that is free. In a log with no numbers, a compaction
    /// names an event by its position, so that is the number which it gets.
    pub fn take_base(&mut self, has_own_number: bool) -> Option<u64> {
        let position = self.position.take()?;
        Some(if self.seq > 0 || has_own_number { self.seq } else { position })
    }
}
