//! Reads one page of a stream, without making Redis build a huge reply.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use redis::{Cmd, Value};

use super::{commands::refusal_as_none, link::Link, reply};
use crate::log::{Access, Error, FromFields, Page, PageRequest, PageSize, Result};

const SCRIPT: &str = include_str!("page.lua");
/// Without the script, a page can be so large that Redis closes the connection. The next try must
/// not ask for the same again, so pages stay short for this long.
const CAUTION: Duration = Duration::from_secs(60);
/// The script costs Redis five times what a plain read does, and no page of a small log needs it.
const SMALL_LOG_BYTES: usize = 4 << 20;
/// Redis adds up at most this many of a stream's nodes. A log that has more is not small anyway.
const MOST_NODES: usize = SMALL_LOG_BYTES / 256;
/// For fewer entries, the script costs less than a round trip to ask for the log's size.
const LONG_PAGE: usize = 200;
/// How many large logs are remembered, so that each page of one does not ask again.
const REMEMBERED: usize = 64;

#[derive(Default)]
pub(super) struct Pages {
    lost_long_page: Mutex<Option<Instant>>,
    large_logs: Mutex<VecDeque<String>>,
}

impl Pages {
    pub async fn read<E: FromFields>(
        &self,
        link: &Link,
        request: PageRequest<'_>,
    ) -> Result<Page<E>> {
        let PageRequest { session, from, count, access } = request;
        let key = link.key(session);
        if access == Access::Bulk
            && link.current().is_some_and(|current| current.has_scripts)
            && (count < LONG_PAGE || !self.is_small(link, &key).await?)
        {
            let mut script = redis::cmd("EVAL_RO");
            script.arg(SCRIPT).arg(1).arg(key).arg(from.to_string());
            script.arg(count).arg(PageSize::BYTES).arg(PageSize::BLIND);
            let read = link.request(async |connections| {
                reply::packed_page(
                    connections.long_command(&script).await?,
                    &link.settings.event_field,
                )
            });
            read.await
        } else {
            self.read_by_count(link, &key, request).await
        }
    }

    /// `false` too if Redis will not say.
    async fn is_small(&self, link: &Link, key: &str) -> Result<bool> {
        if self.large_logs.lock().iter().any(|large| large == key) {
            return Ok(false);
        }
        let bytes = link.request(async |connections| {
            refusal_as_none(connections.get(Access::Bulk).command(&memory_usage(key)).await)
        });
        let is_small =
            matches!(bytes.await?, Some(Value::Int(bytes)) if bytes <= SMALL_LOG_BYTES as i64);
        if !is_small {
            let mut large_logs = self.large_logs.lock();
            large_logs.truncate(REMEMBERED - 1);
            large_logs.push_front(key.into());
        }
        Ok(is_small)
    }

    async fn read_by_count<E: FromFields>(
        &self,
        link: &Link,
        key: &str,
        PageRequest { from, count, access, .. }: PageRequest<'_>,
    ) -> Result<Page<E>> {
        let is_long = access == Access::Bulk && count > PageSize::BLIND;
        let is_cautious =
            is_long && self.lost_long_page.lock().is_some_and(|lost| lost.elapsed() < CAUTION);
        let count = if is_cautious { PageSize::BLIND } else { count };
        let may_be_lost = is_long && !is_cautious && link.current().is_some();
        let mut range = redis::cmd("XRANGE");
        range.arg(key).arg(from.to_string()).arg("+").arg("COUNT").arg(count);
        let read = link.request(async |connections| {
            let reply = match access {
                Access::Bulk => connections.long_command(&range).await,
                _ => connections.get(access).command(&range).await,
            };
            reply::entries(reply?, &link.settings.event_field)
        });
        let entries = read.await;
        if may_be_lost && matches!(entries, Err(Error::Unreachable)) {
            *self.lost_long_page.lock() = Some(Instant::now());
        }
        Ok(Page::of(entries?, count))
    }
}

pub(super) fn memory_usage(key: &str) -> Cmd {
    redis::cmd("MEMORY").arg("USAGE").arg(key).arg("SAMPLES").arg(MOST_NODES).clone()
}
