//! Proof of how long a log has been as it is.

use serde::{Deserialize, Serialize};

use crate::log::{Checksum, Entry};

/// This log was in the deployment by this time. An entry's id proves nothing, since a producer may choose
/// it, and a key may be restored or migrated from elsewhere.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Arrival {
    /// In Unix milliseconds.
    pub at: u64,
    pub log: Checksum,
}

impl Arrival {
    /// The same proof for the log as it is now, unless that has had an entry since, or is another.
    pub fn carried_to(self, log: Checksum) -> Option<Self> {
        log.is_same_log_as(&self.log).then_some(Self { log, ..self })
    }

    /// The proof for the log with these entries added to it, which have just been read.
    pub fn after(mut self, entries: &[Entry], now: u64) -> Self {
        self.log.add(entries, None);
        if entries.is_empty() { self } else { Self { at: now, ..self } }
    }
}
