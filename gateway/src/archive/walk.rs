//! Reads a stream from its start, an entry at a time, with every field.

use std::collections::VecDeque;

use crate::{
    log::{Access, Pager, RedisLog, Result, Verbatim},
    session_id::SessionId,
};

pub struct Walk<'a> {
    redis: &'a RedisLog,
    session: &'a SessionId,
    pager: Pager<Verbatim>,
    page: VecDeque<Verbatim>,
}

impl<'a> Walk<'a> {
    pub fn new(redis: &'a RedisLog, session: &'a SessionId) -> Self {
        Self { redis, session, pager: Pager::default(), page: VecDeque::new() }
    }

    pub async fn peek(&mut self) -> Result<Option<&Verbatim>> {
        while self.page.is_empty()
            && let Some((from, count)) = self.pager.next_read()
        {
            let page = self.redis.read_as(self.session, from, count, Access::Bulk).await?;
            self.page = self.pager.accept(page)?.into();
        }
        Ok(self.page.front())
    }

    pub async fn next(&mut self) -> Result<Option<Verbatim>> {
        self.peek().await?;
        Ok(self.page.pop_front())
    }
}
