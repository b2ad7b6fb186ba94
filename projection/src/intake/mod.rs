//! Puts a log's entries in order: by their numbers, without repeats, and waiting for those that are late.

pub(crate) mod gap_buffer;
pub(crate) mod numbering;
mod recent;
