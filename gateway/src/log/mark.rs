//! What a record may hold of an entry, which is none of its text.

use std::ops::RangeInclusive;

use foldgate_projection::driver::unpack;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{Entry, EntryId};

/// An entry's writer, or none for the count of `seq`, and the numbers of the events in it.
pub type EntryNumbers<'a> = (Option<&'a str>, RangeInclusive<u64>);

/// Knows an entry again, by its id and short hashes of its numbers and its event. The second is too short
/// to confirm a guess at the text.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark(pub EntryId, u16, u16);

impl Mark {
    pub fn of(entry: &Entry) -> Self {
        let numbers = numbers(entry).map(|(writer, numbers)| {
            xxh3_64(writer.unwrap_or_default().as_bytes()).wrapping_add(*numbers.start())
        });
        let event = entry.event.as_deref().map(xxh3_64);
        let short = |hash: Option<u64>| hash.unwrap_or_default() as u16;
        Self(entry.id.without_era(), short(numbers), short(event))
    }
}

pub fn numbers(entry: &Entry) -> Option<EntryNumbers<'_>> {
    if let Some((writer, number)) = entry.for_fold().number().ok()? {
        return Some((writer, number..=number));
    }
    let event = entry.event.as_deref()?;
    memchr::memmem::find(event, b"\"seq")?;
    let rows = unpack(event.into());
    let last = rows.last()?.seq?;
    Some((None, rows.first()?.seq.unwrap_or(last)..=last))
}
