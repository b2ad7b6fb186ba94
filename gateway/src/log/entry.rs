//! An entry of a log, and its id.

use std::{fmt, num::NonZeroU64, str::FromStr, sync::Arc};

use bytes::Bytes;
use foldgate_projection::{
    self as projection, Origin,
    driver::{Seam, changes_only_tags},
};
use serde::{Deserialize, Serialize};

use crate::clock::unix_millis;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct EntryId {
    /// How many seams come before it. Ids may begin again after one, and this keeps them in order.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub era: u32,
    pub millis: u64,
    pub counter: u64,
}

/// The number, if it could be a time up to now, in Unix milliseconds.
pub fn as_time(millis: u64) -> Option<u64> {
    const YEAR_2001: u64 = 1_000_000_000_000;
    const CLOCK_SKEW: u64 = 60_000;
    Some(millis).filter(|millis| (YEAR_2001..unix_millis() + CLOCK_SKEW).contains(millis))
}

fn is_zero(era: &u32) -> bool {
    *era == 0
}

impl EntryId {
    /// Below every real id. An entry that has it stands for a key that holds no stream.
    pub const START: Self = Self::new(0, 0);
    /// The highest that a stream can have.
    pub const LAST: Self = Self::new(u64::MAX, u64::MAX);

    pub const fn new(millis: u64, counter: u64) -> Self {
        Self { era: 0, millis, counter }
    }

    /// As its stream has it.
    pub fn without_era(self) -> Self {
        Self { era: 0, ..self }
    }

    /// When the entry was logged, in Unix milliseconds, unless the id is a producer's own number.
    pub fn time(self) -> Option<u64> {
        as_time(self.millis)
    }

    pub fn successor(self) -> Self {
        match self.counter.checked_add(1) {
            Some(counter) => Self { counter, ..self },
            None => self.millis.checked_add(1).map_or(self, |millis| Self {
                millis,
                counter: 0,
                ..self
            }),
        }
    }
}

impl fmt::Display for EntryId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.millis, self.counter)
    }
}

impl FromStr for EntryId {
    type Err = &'static str;

    fn from_str(id: &str) -> Result<Self, Self::Err> {
        let parse = |(millis, counter): (&str, &str)| {
            Some(Self::new(millis.parse().ok()?, counter.parse().ok()?))
        };
        id.split_once('-').and_then(parse).ok_or("an entry's id is two numbers with a dash between")
    }
}

/// Its fields are slices of the reply that it came in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    pub id: EntryId,
    pub event: Option<Bytes>,
    pub seq: Option<Bytes>,
    pub writer: Option<Bytes>,
    pub index: Option<Bytes>,
    /// It has a field named `opens`: its writer means to begin the session, and is not merely late.
    pub opens: bool,
    /// If it is a copy from another log: when it was first logged, in Unix milliseconds, or 0.
    pub imported: Option<u64>,
    /// The seam that came before it in that log.
    pub copied_seam: Option<Seam>,
    pub seam: Option<Seam>,
    /// If a purge wrote it: when that was, in Unix milliseconds.
    pub purged_at: Option<NonZeroU64>,
}

impl Entry {
    /// The field that holds [`imported`](Self::imported).
    pub const IMPORTED: &str = "imported";
    /// The field that holds [`copied_seam`](Self::copied_seam), as the code of its notice.
    pub const NOTICE: &str = "notice";
    /// The field that holds [`purged_at`](Self::purged_at).
    pub const PURGED_AT: &str = "purgedAt";
    pub const NOTICES: [(&str, Seam); 2] =
        [("history-trimmed", Seam::Trimmed), ("diverged", Seam::Fork)];

    pub fn bytes(&self) -> usize {
        self.event.as_ref().map_or(0, Bytes::len)
    }

    /// Whether it only labels the session or changes its `meta`, and so is no sign that an agent lives.
    pub fn changes_only_tags(&self) -> bool {
        self.event.as_deref().is_some_and(changes_only_tags)
    }

    /// If it has both, and both are well formed.
    pub fn writer_and_index(&self) -> Option<(&str, u64)> {
        let (writer, index) = self.for_fold().number().ok()??;
        Some((writer?, index))
    }

    pub fn for_fold(&self) -> projection::Entry<'_> {
        let origin = match (self.id, self.imported) {
            (EntryId::START, _) => Origin::Key,
            (EntryId { era: 0, millis, counter }, None) => Origin::Stream(millis, counter),
            (EntryId { era, millis, counter }, imported) => {
                Origin::Detailed { era, id: (millis, counter), imported }
            }
        };
        let mut entry = projection::Entry::new(origin, self.event.as_deref());
        (entry.seq, entry.writer, entry.index) =
            (self.seq.as_deref(), self.writer.as_deref(), self.index.as_deref());
        (entry.seam, entry.copied_seam) = (self.seam, self.copied_seam);
        entry
    }
}

#[derive(Clone, Debug, Default)]
pub struct NewEvent {
    pub event: Vec<u8>,
    /// Its `seq`, or with a writer, its `index`.
    pub number: Option<u64>,
    pub writer: Option<Arc<str>>,
    /// See [`Entry::opens`].
    pub opens: bool,
    /// Any further fields, by name.
    pub fields: Vec<(Bytes, Bytes)>,
}

impl NewEvent {
    pub fn bytes(&self) -> usize {
        let fields = self.fields.iter().map(|(name, value)| name.len() + value.len());
        self.event.len() + fields.sum::<usize>()
    }

    /// Takes further fields, given as names and values in turn. It leaves out those that would be
    /// read as its event, its number or `opens`, and says whether it took all.
    pub fn add_fields(&mut self, fields: &[Bytes], event_field: &str) -> bool {
        let pairs = fields.as_chunks().0;
        let has = |wanted: &str| pairs.iter().any(|[name, _]| name == wanted);
        // Either of these two means nothing without the other.
        let has_writer = self.writer.is_some() || (has("writer") && has("index"));
        let is_taken = |name: &[u8]| match name {
            b"seq" | b"opens" => true,
            b"writer" | b"index" if has_writer => true,
            name => name == event_field.as_bytes(),
        };
        let free = pairs.iter().filter(|[name, _]| !is_taken(name));
        self.fields.extend(free.clone().map(|[name, value]| (name.clone(), value.clone())));
        free.count() == pairs.len()
    }
}
