//! Reads a stream from its start, an entry at a time, with every field.

use std::collections::VecDeque;

use crate::{
    log::{Access, EntryId, Error, PageSize, RedisLog, Result, Verbatim},
    session_id::SessionId,
};

pub struct Live<'a> {
    redis: &'a RedisLog,
    session: &'a SessionId,
    page: VecDeque<Verbatim>,
    /// The end of the last page. The next must begin with it, or entries may have been missed.
    last: Option<Verbatim>,
    more: bool,
    size: PageSize,
}

impl<'a> Live<'a> {
    pub fn new(redis: &'a RedisLog, session: &'a SessionId) -> Self {
        let mut size = PageSize::default();
        // Most readers need only the first two entries.
        size.shrink();
        Self { redis, session, page: VecDeque::new(), last: None, more: true, size }
    }

    pub async fn peek(&mut self) -> Result<Option<&Verbatim>> {
        while self.page.is_empty() && self.more {
            let from = self.last.as_ref().map_or(EntryId::START, |last| last.id);
            let count = self.size.get() + 1;
            let page = self.redis.read_as(self.session, from, count, Access::Bulk).await?;
            let (mut entries, known) = (VecDeque::from(page.entries), self.last.take());
            self.last = entries.back().cloned();
            if known.is_some() && known != entries.pop_front() {
                return Err(Error::Changing);
            }
            self.size.follow_sizes(entries.len(), entries.iter().map(Verbatim::bytes).sum());
            (self.page, self.more) = (entries, page.more);
        }
        Ok(self.page.front())
    }

    pub async fn next(&mut self) -> Result<Option<Verbatim>> {
        self.peek().await?;
        Ok(self.page.pop_front())
    }
}
