//! A manifest: which segments are one session's archive. This is a stored format.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::{json, value::RawValue};
use xxhash_rust::xxh3::xxh3_64;

use super::segment::Segment;
use crate::{
    log::{Archived, Edition, EntryId, Erasure, Head, RawEntry},
    session_id::SessionId,
};

/// It covers names, manifests and segments. A manifest says the lowest that can hold it: 2 added
/// erasures, and 3 purges.
const FORMAT: u32 = 3;

/// One with no segments begins an archive, or is the tombstone of one that was erased.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub session: String,
    /// The highest one counts.
    pub version: u64,
    /// How many entries the log had lost before the first that is here.
    pub missed: u64,
    pub segments: Vec<Segment>,
    /// The session's last erasure and purge, which all of the segments come after.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub erasure: Option<Erasure>,
}

#[derive(Deserialize)]
struct Format {
    format: u32,
}

#[derive(Deserialize)]
struct Sealed<'a> {
    xxh3: u64,
    #[serde(borrow)]
    manifest: &'a RawValue,
}

impl Manifest {
    pub fn empty(session: &SessionId, version: u64) -> Self {
        Self {
            session: session.to_string(),
            version,
            missed: 0,
            segments: Vec::new(),
            erasure: None,
        }
    }

    pub fn tombstone(session: &SessionId, version: u64, erasure: &Erasure) -> Self {
        Self { erasure: Some(erasure.clone()), ..Self::empty(session, version) }
    }

    pub fn edition(&self) -> Edition {
        Erasure::edition_of(self.erasure.as_ref())
    }

    /// Whether it is from before that record's erasure or purge, and so holds nothing that may be read.
    pub fn is_erased_by(&self, erasure: &Erasure) -> bool {
        self.edition() < erasure.edition()
    }

    /// `None` if it holds no entry.
    pub fn archived(&self) -> Option<Archived> {
        let head = Head { first: Some(self.segments.first()?.first), removed: self.missed };
        Some(Archived { head, last: self.segments.last()?.last })
    }

    pub fn ends_with(&self, entry: &RawEntry) -> bool {
        self.segments.last().is_some_and(|segment| segment.last_xxh3 == entry.hash())
    }

    /// Those with any entry from `from` on.
    pub fn segments_from(&self, from: EntryId) -> &[Segment] {
        &self.segments[self.segments.partition_point(|segment| segment.last < from)..]
    }

    pub fn encode(&self) -> Bytes {
        let manifest = json!(self).to_string();
        let hash = xxh3_64(manifest.as_bytes());
        // A release that would drop either from the next manifest must not read this one.
        let format =
            self.erasure.as_ref().map_or(1, |it| if it.purge.is_some() { FORMAT } else { 2 });
        format!("{{\"format\":{format},\"xxh3\":{hash},\"manifest\":{manifest}}}\n").into()
    }

    /// The error says what is wrong with it.
    pub fn decode(stored: &[u8], session: &SessionId, version: u64) -> Result<Self, &'static str> {
        if serde_json::from_slice(stored).is_ok_and(|Format { format }| format > FORMAT) {
            return Err("has a format that only a later release reads");
        }
        let sealed = serde_json::from_slice::<Sealed>(stored).ok();
        let sealed = sealed.filter(|it| xxh3_64(it.manifest.get().as_bytes()) == it.xxh3);
        let manifest = sealed.and_then(|it| serde_json::from_str::<Self>(it.manifest.get()).ok());
        let is_in_place = |it: &Self| it.session == session.as_str() && it.version == version;
        manifest.filter(is_in_place).ok_or("is damaged")
    }
}
