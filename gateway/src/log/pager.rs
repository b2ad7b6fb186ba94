//! Goes through a log once, a page at a time. Each page must begin with the end of the one before,
//! or entries may have been missed.

use super::{EntryId, Error, FromFields, Page, PageSize, Result};

#[derive(Default)]
pub struct Pager<E> {
    last: Option<E>,
    size: PageSize,
    is_done: bool,
}

impl<E: FromFields> Pager<E> {
    /// Where the next read begins, and its count. `None` after the last page.
    pub fn next_read(&self) -> Option<(EntryId, usize)> {
        let from = self.last.as_ref().map_or(EntryId::START, E::id);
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
