//! Reads one page of a stream, without making Redis build a huge reply.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use redis::Cmd;

use super::{link::Link, reply};
use crate::log::{Access, Coverage, EntryId, Error, Page, PageSize, Result};

const SCRIPT: &str = include_str!("page.lua");
/// Without the script, a page can be so large that Redis closes the connection. The next try must
/// not ask for the same again, so pages stay short for this long.
const CAUTION: Duration = Duration::from_secs(60);

pub(super) struct Pages {
    event_field: String,
    lost_long_page: Mutex<Option<Instant>>,
}

impl Pages {
    pub fn new(event_field: String) -> Self {
        Self { event_field, lost_long_page: Mutex::default() }
    }

    pub async fn read(
        &self,
        link: &Link,
        key: &str,
        from: EntryId,
        count: usize,
        access: Access,
    ) -> Result<Page> {
        match access {
            Access::Bulk if link.current().is_some_and(|current| current.has_scripts) => {
                self.read_by_size(link, key, from, count).await
            }
            Access::Bulk => self.read_by_count(link, key, from, count).await,
            _ => self.read_tail(link, key, from, count, access).await,
        }
    }

    async fn read_tail(
        &self,
        link: &Link,
        key: &str,
        from: EntryId,
        count: usize,
        access: Access,
    ) -> Result<Page> {
        let range = range(key, from, count);
        let read = link.request(async |connections| {
            let connection = connections.get(access);
            if access == Access::Watch
                && connections.coverage == Coverage::Partial
                && let Some(reply) = connection.clone().tracked_in_cluster(key, &range).await
            {
                return reply::entries(reply, &self.event_field);
            }
            reply::entries(connection.command(&range).await?, &self.event_field)
        });
        Ok(Page::of(read.await?, count))
    }

    async fn read_by_size(
        &self,
        link: &Link,
        key: &str,
        from: EntryId,
        count: usize,
    ) -> Result<Page> {
        let mut script = redis::cmd("EVAL_RO");
        script.arg(SCRIPT).arg(1).arg(key).arg(from.to_string());
        script.arg(count).arg(PageSize::BYTES).arg(PageSize::BLIND);
        link.request(async |connections| {
            reply::packed_page(connections.long_command(&script).await?, &self.event_field)
        })
        .await
    }

    async fn read_by_count(
        &self,
        link: &Link,
        key: &str,
        from: EntryId,
        count: usize,
    ) -> Result<Page> {
        let is_cautious = self.lost_long_page.lock().is_some_and(|lost| lost.elapsed() < CAUTION);
        let count = if is_cautious { count.min(PageSize::BLIND) } else { count };
        let (range, was_connected) = (range(key, from, count), link.current().is_some());
        let read = link.request(async |connections| {
            reply::entries(connections.long_command(&range).await?, &self.event_field)
        });
        let entries = read.await;
        if was_connected && count > PageSize::BLIND && matches!(entries, Err(Error::Unreachable)) {
            *self.lost_long_page.lock() = Some(Instant::now());
        }
        Ok(Page::of(entries?, count))
    }
}

fn range(key: &str, from: EntryId, count: usize) -> Cmd {
    let mut range = redis::cmd("XRANGE");
    range.arg(key).arg(from.to_string()).arg("+").arg("COUNT").arg(count);
    range
}
