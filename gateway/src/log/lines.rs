//! Entries that are still lines of text. Parsed, they take several times the memory, so a long text
//! is parsed a page at a time.

use bytes::Bytes;

use super::{EntryId, RawEntry};

#[derive(Clone, Default)]
pub struct Lines {
    text: Bytes,
    /// That of the last entry that was taken, or before any, of the first.
    era: u32,
    is_begun: bool,
}

impl Lines {
    /// A page ends with the line that takes it past this size.
    const PAGE_BYTES: usize = 256 << 10;

    /// The first line's entry is in this `era`.
    pub fn new(text: Bytes, era: u32) -> Self {
        Self { text, era, is_begun: false }
    }

    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// Takes a page of the entries from `start` on. `None` if a line is no entry.
    pub fn take_page(&mut self, start: EntryId) -> Option<Vec<RawEntry>> {
        let (mut entries, mut bytes) = (Vec::new(), 0);
        while !self.is_empty() && bytes < Self::PAGE_BYTES {
            let before = self.bytes();
            let entry = self.take_entry()?;
            if entry.id >= start {
                bytes += before - self.bytes();
                entries.push(entry);
            }
        }
        Some(entries)
    }

    /// `None` if a line is no entry.
    pub fn into_entries(mut self) -> Option<Vec<RawEntry>> {
        std::iter::from_fn(|| (!self.is_empty()).then(|| self.take_entry())).collect()
    }

    fn take_entry(&mut self) -> Option<RawEntry> {
        let end = memchr::memchr(b'\n', &self.text).map_or(self.bytes(), |at| at + 1);
        let mut entry = RawEntry::from_line(&self.text, str::from_utf8(&self.text[..end]).ok()?)?;
        // Unlike `advance`, this lets go of the whole text with its last line.
        self.text = self.text.slice(end..);
        self.era += u32::from(std::mem::replace(&mut self.is_begun, true) && entry.seam.is_some());
        entry.id.era = self.era;
        Some(entry)
    }
}

#[cfg(test)]
mod tests {
    use foldgate_projection::driver::Seam;

    use super::*;

    #[test]
    fn pages_add_up_to_the_entries_from_their_start_in_their_eras() {
        let entry = |nth: u64| RawEntry {
            id: EntryId { era: 3 + (nth / 400) as u32, millis: 1 + nth % 400, counter: 0 },
            fields: vec!["event".into(), "x".repeat(1000).into()],
            seam: nth.is_multiple_of(400).then_some(Seam::Restart),
        };
        let (entries, mut text) = (Vec::from_iter((0..1000).map(entry)), Vec::new());
        entries.iter().for_each(|entry| entry.write_line(&mut text));
        let mut lines = Lines::new(text.into(), 3);
        assert!(lines.clone().into_entries().unwrap() == entries);

        let mut pages = Vec::new();
        while !lines.is_empty() {
            pages.push(lines.take_page(entries[300].id).unwrap());
        }
        assert_eq!(pages.len(), 3);
        assert!(pages.concat() == entries[300..]);
    }
}
