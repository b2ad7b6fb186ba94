//! What a writer at work needs to know of its log: that its entries are there, and whether to stop.

use serde::Serialize;
use serde_json::Value;

use super::{Access, Entry, EntryId, Log, Page, PageSize, Result, sum_up};
use crate::session_id::SessionId;

#[derive(Serialize)]
pub struct Progress {
    #[serde(skip)]
    writer: String,
    /// The first of the writer's indexes that was not found.
    next: u64,
    /// Somebody else has stopped the run, or claimed the session.
    stopped: bool,
}

impl Progress {
    /// Reads on from `from`, where the writer's entries begin with this `index`. They are among the
    /// newest, which the archive leaves where they are.
    pub async fn of(
        log: &dyn Log,
        session: &SessionId,
        writer: &str,
        mut from: EntryId,
        index: u64,
    ) -> Result<Self> {
        let mut progress = Self { writer: writer.into(), next: index, stopped: false };
        let mut size = PageSize::default();
        loop {
            let Page { entries, more } =
                log.read_live(session, from, size.get(), Access::Bulk).await?;
            size.follow(&entries);
            from = entries.last().map_or(from, |last| last.id.successor());
            progress = sum_up(entries, progress, Self::add_entry).await?;
            if !more {
                return Ok(progress);
            }
        }
    }

    fn add_entry(&mut self, entry: Entry) {
        match entry.for_fold().number() {
            Ok(Some((Some(writer), index))) if writer == self.writer => {
                self.next += u64::from(index == self.next)
            }
            // A writer with earlier entries may be a replaced worker that is ending its own run.
            Ok(Some((Some(_), 1..))) => {}
            // What came before this writer's first entry was meant for another.
            _ if self.next == 0 => {}
            _ => self.stopped |= entry.event.as_deref().is_some_and(is_stop),
        }
    }
}

/// Whether the event ends whichever run is open. One for a `turn`, or its writer's `own`, may not.
fn is_stop(event: &[u8]) -> bool {
    let event: Value = serde_json::from_slice(event).unwrap_or_default();
    let data = &event["data"];
    event["type"] == "run/claim"
        || (event["type"] == "run/end"
            && matches!(data["reason"].as_str(), Some("aborted" | "interrupted" | "error"))
            && data["turn"].is_null()
            && data["own"] != true)
}
