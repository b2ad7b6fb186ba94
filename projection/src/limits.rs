//! The settings that keep one log from taking a replica's memory or stack.

/// The most memory that a session's JSON Patches may `copy` at a stretch.
pub(crate) const COPY_BYTES: usize = 32 << 20;
/// How much of that each byte of log gives back. Plain JSON can take about as much, byte for byte.
pub(crate) const COPY_BYTES_PER_LOG_BYTE: u64 = 32;

/// Bounds on what one log can make the fold do.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// The largest event, in bytes.
    pub event_bytes: usize,
    /// The deepest nesting in an event, up to [`Limits::MAX_NESTING`].
    pub nesting: usize,
    /// The most entries that wait behind a hole.
    pub gap_entries: usize,
    /// The most bytes that wait behind a hole, and the most that are kept of late entries.
    pub gap_bytes: usize,
}

impl Limits {
    /// The deepest nesting that the JSON parser can be asked for.
    pub const MAX_NESTING: usize = 120;
    /// Event numbers stay below this, so that they are exact in JavaScript.
    pub const SEQ_END: u64 = 1 << 53;
}

impl Default for Limits {
    fn default() -> Self {
        Self { event_bytes: 32 << 20, nesting: 100, gap_entries: 10_000, gap_bytes: 64 << 20 }
    }
}
