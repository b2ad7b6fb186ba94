//! One read's worth of a log, and how many entries to ask for.

use super::{Entry, EntryId, Error, FromFields, Result};
use crate::session_id::SessionId;

/// Asks for up to `count` entries, starting at `from` inclusive.
#[derive(Clone, Copy)]
pub struct PageRequest<'a> {
    pub session: &'a SessionId,
    pub from: EntryId,
    pub count: usize,
    pub access: Access,
}

impl<'a> PageRequest<'a> {
    pub fn bulk(session: &'a SessionId, from: EntryId, count: usize) -> Self {
        Self { session, from, count, access: Access::Bulk }
    }
}

#[derive(Debug, Default)]
pub struct Page<E = Entry> {
    pub entries: Vec<E>,
    /// The read stopped at a limit, so the log may go on.
    pub more: bool,
}

impl<E> Page<E> {
    /// What a read that was limited only by `count` gave.
    pub fn of(entries: Vec<E>, count: usize) -> Self {
        Self { more: entries.len() == count, entries }
    }
}

/// What a read is for. Each has a connection of its own, so that none queues behind another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// The tail of a quiet log. The next change after this read is signalled.
    Watch,
    /// The tail of a busy log, which will be read again shortly anyway, and other short commands.
    Poll,
    /// A long read.
    Bulk,
}

/// What has become of the start of a log. One that does not exist has the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Head {
    pub first: Option<EntryId>,
    /// How many entries were ever added and are gone.
    pub removed: u64,
}

/// The count for the next bulk read of a log, judged by the entries before it.
#[derive(Clone, Copy)]
pub struct PageSize(usize);

impl PageSize {
    /// How many entries of unknown size are asked for at once. A frame's tokens usually fit.
    pub const BLIND: usize = 12;
    pub const BYTES: usize = 1 << 20;
    pub const LARGEST: usize = 1000;
    const GROWTH: usize = 10;

    pub fn get(self) -> usize {
        self.0
    }

    pub fn shrink(&mut self) {
        self.0 = 1;
    }

    pub fn follow(&mut self, entries: &[impl FromFields]) {
        let bytes = entries.iter().map(FromFields::size).sum::<usize>();
        let fitting = Self::BYTES.saturating_mul(entries.len()) / bytes.max(1);
        self.0 = fitting.clamp(1, Self::LARGEST.min(self.0 * Self::GROWTH));
    }
}

impl Default for PageSize {
    fn default() -> Self {
        Self(Self::BLIND)
    }
}

/// Goes through a log once, a page at a time. Each page must begin with the end of the one before,
/// or entries may have been missed.
#[derive(Default)]
pub struct Pager<E> {
    start: EntryId,
    last: Option<E>,
    size: PageSize,
    is_done: bool,
}

impl<E: FromFields> Pager<E> {
    pub fn starting_at(start: EntryId) -> Self {
        Self { start, last: None, size: PageSize::default(), is_done: false }
    }

    /// Where the next read begins, and its count. `None` after the last page.
    pub fn next_read(&self) -> Option<(EntryId, usize)> {
        let from = self.last.as_ref().map_or(self.start, E::id);
        (!self.is_done).then(|| (from, self.size.get() + 1))
    }

    /// What is new in the page of that read.
    pub fn accept(&mut self, Page { mut entries, more }: Page<E>) -> Result<Vec<E>> {
        if let Some(last) = std::mem::replace(&mut self.last, entries.last().cloned()) {
            entries.first().filter(|first| first.is_same_as(&last)).ok_or(Error::Changing)?;
            entries.remove(0);
        }
        self.size.follow(&entries);
        self.is_done = !more;
        Ok(entries)
    }
}
