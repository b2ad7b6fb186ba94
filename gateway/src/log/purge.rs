//! What the record of a session says of its last purge. It holds no text, and is a stored format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Entry, EntryId, mark::Mark};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Purge {
    /// In Unix milliseconds. A session's next purge always has a later time.
    pub at: u64,
    /// The id of the last entry that was replaced, which the last of the new ones has too.
    pub through: EntryId,
    /// With an archive, the new entries from this one on are in the stream as well.
    pub kept: EntryId,
    /// The entries that the old log's streams began with.
    pub starts: Vec<Mark>,
    /// The version of the old archive, if its stream had been trimmed or had gone.
    pub left: Option<u64>,
    /// The old log's [short checksum](super::Checksum::short), by which the index keeps its age.
    pub replaced: Option<u16>,
    /// When the store took the last entry that was replaced, if it had.
    pub archived_at: Option<u64>,
    /// Those who may yet look for their entries. The producer libraries read this too.
    pub writers: BTreeMap<String, PurgedWriter>,
}

/// What a writer would have learnt from the entries that were replaced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PurgedWriter {
    pub next: u64,
    pub stopped: bool,
    pub duplicate: bool,
}

impl Purge {
    /// Whether a stream, in a Redis that lacks this record, begins with entries of the old log.
    pub fn is_of_stream(&self, first: &Entry, is_trimmed: bool) -> bool {
        // Redis gives out a time only once, but a producer may choose ids again for a new stream.
        first.id <= self.through
            && (first.id.time().is_some() || is_trimmed || self.starts.contains(&Mark::of(first)))
    }
}
