//! The keys of claims, by which only the first of several alike goes ahead.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::entry::{Origin, WriterId};

const WINDOW_MILLIS: u64 = 10 * 60 * 1000;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Keys {
    /// The stream that they were claimed in. A worker can look back only in its own, and must come to
    /// the same verdict, so an earlier stream's do not count.
    era: u32,
    /// The latest claim with each, by a hash of the key. Those that lost count too, since a worker
    /// would have to read the whole log to know which those are.
    #[serde(serialize_with = "crate::stored::sorted")]
    claims: HashMap<u64, (u64, Option<WriterId>)>,
}

impl Keys {
    /// Takes a claim, and says whether an earlier one has its key.
    pub fn is_taken(&mut self, key: &str, writer: Option<WriterId>, origin: Origin) -> bool {
        let (era, time) = match origin {
            Origin::Stream(millis, _) => (0, millis),
            Origin::Detailed { era, id, imported } => {
                (era, imported.filter(|time| *time > 0).unwrap_or(id.0))
            }
            Origin::Line(_) | Origin::Key => (0, 0),
        };
        if era != self.era {
            *self = Self { era, ..Self::default() };
        }
        let key = xxh3_64(key.as_bytes());
        let earlier = self.claims.get(&key).copied();
        self.claims.insert(key, (earlier.map_or(time, |(then, _)| then.max(time)), writer));
        earlier.is_some_and(|(then, other)| {
            (writer.is_none() || other != writer) && time.saturating_sub(then) <= WINDOW_MILLIS
        })
    }

    /// Keeps only those that a later claim could still lose to.
    pub(super) fn keep_recent(&mut self) {
        let newest = self.claims.values().map(|(time, _)| *time).max().unwrap_or_default();
        self.claims.retain(|_, (time, _)| newest - *time <= WINDOW_MILLIS);
    }

    /// Moves them to the stream that has this entry, in which writers have other ids.
    pub(super) fn resume(&mut self, origin: Origin, id: impl Fn(WriterId) -> Option<WriterId>) {
        self.era = if let Origin::Detailed { era, .. } = origin { era } else { 0 };
        self.claims.values_mut().for_each(|(_, writer)| *writer = writer.and_then(&id));
    }

    pub fn bytes(&self) -> usize {
        self.claims.capacity() * size_of::<(u64, (u64, Option<WriterId>))>()
    }
}
