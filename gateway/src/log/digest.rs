//! Sums up a log, so that a publisher can tell its own events from others without reading them.

use foldgate_projection::{
    Limits,
    driver::{Envelopes, unpack},
};
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use super::{Access, Entry, EntryId, Error, Log, Numbers, Result};
use crate::{offload::offload, session_id::SessionId};

const ENTRIES_PER_READ: usize = 500;

/// Covers a whole log and never a part: digests of parts would let a caller guess the content one
/// token at a time.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest {
    /// The events in the log, not counting those that repeat a number.
    pub events: u64,
    /// One more than the highest number, or 0.
    pub next: u64,
    pub sha256: String,
}

impl Digest {
    pub async fn of(log: &dyn Log, session: &SessionId) -> Result<Self> {
        let (mut digester, mut last) = (Digester::default(), None);
        loop {
            let from = last.unwrap_or(EntryId::START);
            let mut entries = log.read(session, from, ENTRIES_PER_READ, Access::Bulk).await?;
            entries.retain(|entry| Some(entry.id) != last);
            last = match entries.last() {
                None => return Ok(digester.digest()),
                Some(entry) if entry.id == EntryId::START => return Err(Error::NotAStream),
                Some(entry) => Some(entry.id),
            };
            digester = offload(move || {
                entries.into_iter().for_each(|entry| digester.add_entry(entry));
                digester
            })
            .await;
        }
    }
}

#[derive(Default)]
pub struct Digester {
    events: u64,
    seen: Numbers,
    envelopes: Envelopes,
    hash: Sha256,
}

impl Digester {
    fn add_entry(&mut self, entry: Entry) {
        let event = entry.event.unwrap_or_default();
        match entry.seq {
            Some(seq) => {
                let seq = str::from_utf8(&seq).ok().and_then(|seq| seq.parse().ok());
                self.add(seq, &event);
            }
            None => unpack(event).iter().for_each(|row| {
                let seq = self.envelopes.number(row);
                self.add(seq, &row.event);
            }),
        }
    }

    /// Ignores a repeated number, as a fold does, so that a retried append changes no digest.
    pub fn add(&mut self, seq: Option<u64>, event: &[u8]) {
        let seq = seq.filter(|seq| *seq < Limits::SEQ_END);
        if seq.is_some_and(|seq| !self.seen.insert(seq)) {
            return;
        }
        self.events += 1;
        self.hash.update(seq.unwrap_or(u64::MAX).to_be_bytes());
        self.hash.update((event.len() as u64).to_be_bytes());
        self.hash.update(event);
    }

    pub fn events(&self) -> u64 {
        self.events
    }

    pub fn digest(self) -> Digest {
        Digest {
            events: self.events,
            next: self.seen.end(),
            sha256: self.hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect(),
        }
    }
}
