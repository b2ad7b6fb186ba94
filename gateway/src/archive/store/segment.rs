//! A segment: a stretch of one log, as JSON Lines under zstd. This is a stored format.

use std::io;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;
use zstd::{
    bulk::Compressor,
    zstd_safe::{CParameter, Strategy},
};

use crate::log::{EntryId, Lines, RawEntry};

/// Lines that differ in a few digits gain a fifth from the optimal parser, and little from a deep search.
const COMPRESSION: [CParameter; 5] = [
    CParameter::Strategy(Strategy::ZSTD_btopt),
    CParameter::SearchLog(3),
    CParameter::MinMatch(6),
    CParameter::TargetLength(256),
    CParameter::ChecksumFlag(true),
];

/// What a manifest says of a segment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Segment {
    pub name: String,
    /// Of the object as it is stored.
    xxh3: u64,
    /// The length of its lines.
    pub bytes: usize,
    pub first: EntryId,
    pub last: EntryId,
    pub last_xxh3: u64,
    /// The lowest and highest of its ids, whatever their eras.
    ids: [EntryId; 2],
}

impl Segment {
    /// It ends with the entry that takes it past about this size, so that it can be read as one page.
    pub const BYTES: usize = 4 << 20;

    /// About how much an entry adds.
    pub fn line_bytes(entry: &RawEntry) -> usize {
        40 + 3 * entry.fields.len() + entry.bytes()
    }

    pub fn may_hold(&self, id: EntryId) -> bool {
        (self.ids[0]..=self.ids[1]).contains(&id.without_era())
    }

    /// With the object to store.
    pub fn encode(name: String, entries: &[RawEntry]) -> io::Result<(Self, Bytes)> {
        let (first, last) =
            entries.first().zip(entries.last()).ok_or(io::ErrorKind::InvalidInput)?;
        let mut text = Vec::new();
        entries.iter().for_each(|entry| entry.write_line(&mut text));
        let mut compressor = Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?;
        COMPRESSION.into_iter().try_for_each(|parameter| compressor.set_parameter(parameter))?;
        let object = compressor.compress(&text)?;
        let ids = entries.iter().map(|entry| entry.id.without_era());
        let segment = Self {
            name,
            xxh3: xxh3_64(&object),
            bytes: text.len(),
            first: first.id,
            last: last.id,
            last_xxh3: last.hash(),
            ids: [ids.clone().min(), ids.max()].map(Option::unwrap_or_default),
        };
        Ok((segment, object.into()))
    }

    /// `None` if that is not the object which was stored.
    pub fn decode(&self, object: &[u8]) -> Option<Lines> {
        if xxh3_64(object) != self.xxh3 {
            return None;
        }
        Some(Lines::new(zstd::bulk::decompress(object, self.bytes).ok()?.into(), self.first.era))
    }
}
