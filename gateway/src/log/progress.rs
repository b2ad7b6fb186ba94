//! What a writer at work needs to know of its log: that its entries are there, and whether to stop.

use serde::{Deserialize, Serialize};

use super::{Entry, EntryId, Log, Result, sum_up};
use crate::session_id::SessionId;

#[derive(Serialize)]
pub struct Progress {
    #[serde(skip)]
    writer: String,
    /// The first of the writer's indexes that was not found.
    next: u64,
    /// Somebody else has cut short whichever run is open.
    stopped: bool,
}

impl Progress {
    /// Reads on from the entry `from`, which the writer gave this `index`.
    pub async fn of(
        log: &dyn Log,
        session: &SessionId,
        writer: &str,
        from: EntryId,
        index: u64,
    ) -> Result<Self> {
        let start = Self { writer: writer.into(), next: index, stopped: false };
        sum_up(log, session, from, start, Self::add_entry).await
    }

    fn add_entry(&mut self, entry: Entry) {
        match entry.for_fold().number() {
            Ok(Some((Some(writer), index))) if writer == self.writer => {
                self.next += u64::from(index == self.next)
            }
            _ => self.stopped |= entry.event.as_deref().is_some_and(is_stop),
        }
    }
}

/// A `run/end` that is for one `turn`, or for its writer's `own` run, may not be meant for this one.
fn is_stop(event: &[u8]) -> bool {
    #[derive(Deserialize)]
    #[serde(tag = "type", content = "data")]
    enum Event {
        #[serde(rename = "run/end")]
        End { reason: String, turn: Option<u64>, own: Option<bool> },
    }

    matches!(
        serde_json::from_slice(event),
        Ok(Event::End { reason, turn: None, own: None | Some(false) })
            if matches!(&*reason, "aborted" | "interrupted" | "error")
    )
}
