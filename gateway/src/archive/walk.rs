//! Reads a stream from its start, an entry at a time, with every field.

use std::collections::VecDeque;

use crate::{
    log::{Access, Head, PageRequest, Pager, RedisLog, Result, Sifting, Streams, Verbatim},
    session_id::SessionId,
};

pub struct Walk<'a> {
    redis: &'a RedisLog,
    session: &'a SessionId,
    pub sifting: Sifting,
    pager: Pager<Verbatim>,
    page: VecDeque<Verbatim>,
}

impl<'a> Walk<'a> {
    pub fn new(redis: &'a RedisLog, session: &'a SessionId) -> Self {
        let (sifting, pager, page) = Default::default();
        Self { redis, session, sifting, pager, page }
    }

    pub async fn peek(&mut self) -> Result<Option<&Verbatim>> {
        while self.page.is_empty()
            && let Some((from, count)) = self.pager.next_read()
        {
            let request = PageRequest::bulk(self.session, from, count);
            let page = self.redis.read_as(request, &mut self.sifting);
            self.page = self.pager.accept(page.await?)?.into();
        }
        Ok(self.page.front())
    }

    /// Call it after a `peek`.
    pub async fn head(&self) -> Result<Head> {
        Ok(self.sifting.head(self.redis.head(self.session, Access::Bulk).await?))
    }

    pub async fn next(&mut self) -> Result<Option<Verbatim>> {
        self.peek().await?;
        Ok(self.page.pop_front())
    }
}
