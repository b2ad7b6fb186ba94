//! The lines of an export or an archive, each of which is a whole entry and not only its event.

use bytes::Bytes;
use memchr::memmem;

use crate::log::RawEntry;

/// The name `fields` comes within this many bytes, however the line has been laid out.
const HEAD: usize = 256;

/// How long such a line may be. Escapes can double an event, and there are other fields too.
pub fn longest_line(longest_event: usize) -> usize {
    longest_event.saturating_mul(2).saturating_add(4096)
}

/// `None` for any other line.
pub fn entry_in(line: &[u8]) -> Option<RawEntry> {
    memmem::find(&line[..line.len().min(HEAD)], br#""fields""#)?;
    let text = Bytes::copy_from_slice(line);
    RawEntry::from_line(&text, str::from_utf8(&text).ok()?)
}
