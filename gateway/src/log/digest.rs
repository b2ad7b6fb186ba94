//! Sums up a log, so that a publisher can tell its own events from others without reading them.

use std::collections::HashMap;

use foldgate_projection::{
    Limits,
    driver::{Envelopes, unpack},
};
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use super::{
    Entry, Log, Numbers, PageRequest, Pager, ReadState, Renumberer, Result, streams::sum_up,
};
use crate::session_id::SessionId;

/// Covers a whole log and never a part: digests of parts would let a caller guess the content one
/// token at a time.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest {
    /// The events in the log, not counting those that repeat a number.
    pub events: u64,
    /// One more than the highest `seq`, or 0.
    pub next: u64,
    pub sha256: String,
}

impl Digest {
    pub async fn of(log: &dyn Log, session: &SessionId) -> Result<Self> {
        let (mut digester, mut state) = (Digester::default(), ReadState::default());
        let mut pager = Pager::default();
        while let Some((from, count)) = pager.next_read() {
            let page = log.read(PageRequest::bulk(session, from, count), &mut state).await?;
            digester = sum_up(pager.accept(page)?, digester, Digester::add_entry).await?;
        }
        Ok(digester.digest())
    }
}

#[derive(Default)]
pub struct Digester {
    events: u64,
    seen: Numbers,
    /// The same for each writer.
    indexes: HashMap<String, Numbers>,
    envelopes: Envelopes,
    renumberer: Renumberer,
    hash: Sha256,
}

impl Digester {
    fn add_entry(&mut self, entry: Entry) {
        let event = entry.event.as_deref().unwrap_or_default();
        self.renumberer.cross(entry.seam);
        match entry.for_fold().number() {
            Ok(Some((writer, own))) => {
                let number = self.renumberer.number(writer, own, writer.is_none(), event);
                self.add(writer, Some(number), event);
            }
            Err(_) => self.add(None, None, event),
            Ok(None) => unpack(event.into()).iter().for_each(|row| {
                let own = self.envelopes.number(row);
                let seq = own.map(|own| self.renumberer.number(None, own, false, &row.event));
                self.add(None, seq, &row.event);
            }),
        }
    }

    /// `number` is the writer's `index`, or with no writer, a `seq`. It ignores a repeated one, as a
    /// fold does, so that a retried append changes no digest.
    pub fn add(&mut self, writer: Option<&str>, number: Option<u64>, event: &[u8]) {
        let seq = number.filter(|seq| writer.is_none() && *seq < Limits::SEQ_END);
        let is_new = match writer.zip(number) {
            Some((writer, index)) => self.indexes.entry(writer.into()).or_default().insert(index),
            None => seq.is_none_or(|seq| self.seen.insert(seq)),
        };
        if !is_new {
            return;
        }
        self.events += 1;
        self.hash.update(seq.unwrap_or(u64::MAX).to_be_bytes());
        self.hash.update((event.len() as u64).to_be_bytes());
        self.hash.update(event);
        for (writer, next) in self.renumberer.carry(event, seq.is_some()) {
            let seen = writer.map_or(&mut self.seen, |it| self.indexes.entry(it).or_default());
            seen.insert_all_below(next);
        }
    }

    pub fn events(&self) -> u64 {
        self.events
    }

    pub fn digest(self) -> Digest {
        Digest {
            events: self.events,
            next: self.seen.end().saturating_sub(self.renumberer.seq_shift()),
            sha256: self.hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect(),
        }
    }
}
