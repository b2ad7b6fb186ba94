//! A Redis that has gone back has the titles of sessions that were erased or purged since. The keeper would come to
//! those in time, but no list may show them meanwhile.

use super::{RedisStore, Store};
use crate::{
    archive::Removal,
    log::{EntryId, Result, Streams},
};

/// An erasure may have been under way at the index's last change, and clocks differ.
const MARGIN_MILLIS: u64 = 60_000;
const RECORDS_AT_ONCE: usize = 1000;

impl RedisStore {
    /// Call it before the index is read. After each new connection, it asks the archive's store for the
    /// erasures since the index last changed, which are usually none.
    pub(super) async fn repeat_erasures(&self) -> Result<()> {
        let Some(archive) = &self.archive else { return Ok(()) };
        let doubts = self.redis.signals().doubts();
        let mut checked = self.checked.lock().await;
        if *checked >= doubts {
            return Ok(());
        }
        let changed =
            self.changed_ids(None).await?.pop().and_then(|it| it.id.parse::<EntryId>().ok());
        if let Some(changed) = changed {
            let erasures =
                archive.removals_since(changed.millis.saturating_sub(MARGIN_MILLIS)).await?;
            for erasures in erasures.chunks(RECORDS_AT_ONCE) {
                let sessions = Vec::from_iter(erasures.iter().map(|(.., session)| session.clone()));
                for ((removal, at, session), record) in
                    erasures.iter().zip(self.stored(&sessions).await?)
                {
                    match (removal, record) {
                        // A later one is of a new log with that id.
                        (Removal::Erasure, Some(record)) if record.quiet_since <= *at => {
                            self.forget(session).await?
                        }
                        // It has no title until the keeper has read the new log.
                        (Removal::Purge, Some(record)) if record.is_from_before(*at) => {
                            self.retitle(session, *at, None).await?
                        }
                        _ => {}
                    }
                }
            }
        }
        *checked = doubts;
        Ok(())
    }
}
