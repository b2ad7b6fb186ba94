//! Which vocabulary is speaking.

/// A vocabulary, by its place among those registered.
pub(in crate::formats) type Voice = usize;
