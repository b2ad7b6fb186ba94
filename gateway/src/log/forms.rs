//! The two forms that an entry is read into: what a fold needs of it, and all of it.

use bytes::Bytes;

use super::{Entry, EntryId, RawEntry};

pub trait FromFields: Clone + Send + Sync + 'static {
    fn with_id(id: EntryId) -> Self;

    fn add_field(&mut self, name: &[u8], value: Bytes, event_field: &str);

    fn from_raw(entry: RawEntry, event_field: &str) -> Self;

    fn id(&self) -> EntryId;

    fn set_era(&mut self, era: u32);

    fn size(&self) -> usize;

    /// Whether they are one entry of a stream, wherever in a log each was found.
    fn is_same_as(&self, other: &Self) -> bool;
}

impl FromFields for Entry {
    fn with_id(id: EntryId) -> Self {
        Self { id, ..Self::default() }
    }

    fn add_field(&mut self, name: &[u8], value: Bytes, event_field: &str) {
        match name {
            name if name == event_field.as_bytes() => self.event = Some(value),
            b"seq" => self.seq = Some(value),
            b"writer" => self.writer = Some(value),
            b"index" => self.index = Some(value),
            b"opens" => self.opens = true,
            name if name == Self::IMPORTED.as_bytes() => {
                let time = str::from_utf8(&value).ok().and_then(|time| time.parse().ok());
                self.imported = time.or(self.imported);
            }
            name if name == Self::NOTICE.as_bytes() => {
                let notice = Self::NOTICES.into_iter().find(|(code, _)| value == code);
                self.copied_seam = notice.map(|(_, seam)| seam).or(self.copied_seam);
            }
            name if name == Self::PURGED_AT.as_bytes() => {
                self.purged_at = str::from_utf8(&value).ok().and_then(|time| time.parse().ok());
            }
            _ => {}
        }
    }

    fn from_raw(RawEntry { id, fields, seam }: RawEntry, event_field: &str) -> Self {
        let (mut entry, mut fields) = (Self { id, seam, ..Self::default() }, fields.into_iter());
        while let Some((name, value)) = fields.next().zip(fields.next()) {
            entry.add_field(&name, value, event_field);
        }
        entry
    }

    fn id(&self) -> EntryId {
        self.id
    }

    fn set_era(&mut self, era: u32) {
        self.id.era = era;
    }

    fn size(&self) -> usize {
        self.bytes()
    }

    fn is_same_as(&self, other: &Self) -> bool {
        self.id.without_era() == other.id.without_era()
            && (&self.event, self.purged_at) == (&other.event, other.purged_at)
    }
}

impl FromFields for RawEntry {
    fn with_id(id: EntryId) -> Self {
        Self { id, ..Self::default() }
    }

    fn add_field(&mut self, name: &[u8], value: Bytes, _: &str) {
        self.fields.extend([Bytes::copy_from_slice(name), value]);
    }

    fn from_raw(entry: RawEntry, _: &str) -> Self {
        entry
    }

    fn id(&self) -> EntryId {
        self.id
    }

    fn set_era(&mut self, era: u32) {
        self.id.era = era;
    }

    fn size(&self) -> usize {
        self.bytes()
    }

    fn is_same_as(&self, other: &Self) -> bool {
        self.id.without_era() == other.id.without_era() && self.fields == other.fields
    }
}
