//! The arguments that the functions of `record.lua` take.

use sha1::{Digest, Sha1};

use crate::log::Erasure;

/// What `has_record` knows it by.
pub(super) fn record_name(record: Option<&Erasure>) -> String {
    record.map_or_else(String::new, |it| {
        format!("{}-{}-{}", it.at, it.step, it.edition().purged_at.unwrap_or_default())
    })
}

/// An event for `has_entry`. Its text would stay in Redis's log of slow commands.
pub(super) fn hash_of(event: Option<&[u8]>) -> String {
    event.map(|event| format!("{:x}", Sha1::digest(event))).unwrap_or_default()
}
