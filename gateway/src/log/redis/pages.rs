//! Reads one page of a stream, without making Redis build a huge reply.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use redis::{Cmd, Value};
use tokio::sync::Semaphore;

use super::{batcher::RedisBatcher, commands::refusal_as_none, link::Link, reply};
use crate::log::{
    Access, BatchedPage, Error, FromFields, Page, PageRequest, PageSize, Result, Tail,
};

const SCRIPT: &str = include_str!("page.lua");
/// Without the script, a page can be so large that Redis closes the connection. The next try must
/// not ask for the same again, so pages stay short for this long.
const CAUTION: Duration = Duration::from_secs(60);
/// The script costs Redis five times what a plain read does, and no page of a small log needs it.
const SMALL_LOG_BYTES: usize = 4 << 20;
/// Redis packs small entries into nodes of 4 KiB, and counts a little more for each. What a log takes
/// beyond this for each node is in large entries. Nodes that are not full can hide more of those, so a
/// page is sure only to be no larger than [`MOST_NODES`] of them.
const NODE_BYTES: usize = 4400;
/// Redis adds up at most this many of a stream's nodes, which takes it half a millisecond.
const MOST_NODES: usize = 16 << 10;
/// For fewer entries, the script costs less than a round trip to ask for the log's size.
const LONG_PAGE: usize = 200;
/// How many large logs are remembered, so that each page of one does not ask again.
const REMEMBERED: usize = 64;
/// A log may gain large entries at any time, so that it had none is believed only for this long.
const EVEN_FOR: Duration = Duration::from_millis(100);
/// How many long pages can be on their way past the redis crate, each on a connection of its own.
const DIRECT_READS: usize = 2;

/// What Redis's figures say of a log.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Small,
    /// It is large, but its large entries seem to come to no more than a small log.
    Even,
    /// Or it is too long to measure, or Redis will not say.
    Uneven,
}

pub(super) struct Pages {
    lost_long_page: Mutex<Option<Instant>>,
    large_logs: Mutex<VecDeque<(String, Shape, Instant)>>,
    /// The one that was used last comes last, so a connection is opened only when it is needed.
    batchers: Mutex<Vec<RedisBatcher>>,
    direct_reads: Semaphore,
}

impl Pages {
    pub fn new() -> Self {
        let (lost_long_page, large_logs, batchers) = Default::default();
        Self { lost_long_page, large_logs, batchers, direct_reads: Semaphore::new(DIRECT_READS) }
    }

    pub async fn read<E: FromFields>(
        &self,
        link: &Arc<Link>,
        request: PageRequest<'_>,
    ) -> Result<Page<E>> {
        let PageRequest { session, from, count, access } = request;
        let key = link.key(session);
        if access != Access::Bulk || !link.current().is_some_and(|current| current.has_scripts) {
            return self.read_by_count(link, &key, request).await;
        }
        let shape = if count < LONG_PAGE { Shape::Uneven } else { self.shape(link, &key).await? };
        if shape != Shape::Uneven {
            match self.read_directly(link, Tail { session: session.clone(), from, count }).await {
                Ok(page) => return Ok(page),
                Err(Access::Bulk) => self.remember(&key, Shape::Uneven),
                Err(_) if shape == Shape::Small => {
                    return self.read_by_count(link, &key, request).await;
                }
                Err(_) => {}
            }
        }
        let mut script = redis::cmd("EVAL_RO");
        script.arg(SCRIPT).arg(1).arg(key).arg(from.to_string());
        script.arg(count).arg(PageSize::BYTES).arg(PageSize::BLIND);
        let read = link.request(async |connections| {
            reply::packed_page(connections.long_command(&script).await?, &link.settings.event_field)
        });
        read.await
    }

    /// As a batch of one, which is read three times as fast as the redis crate would.
    async fn read_directly<E: FromFields>(&self, link: &Arc<Link>, tail: Tail) -> BatchedPage<E> {
        // The crate has room for many reads at once, so none waits here.
        let _turn = self.direct_reads.try_acquire().map_err(|_| Access::Poll)?;
        let idle = self.batchers.lock().pop();
        let mut batcher =
            idle.unwrap_or_else(|| RedisBatcher::with_limit(link.clone(), SMALL_LOG_BYTES));
        let page = batcher.read_as(&[tail]).await.pop();
        self.batchers.lock().push(batcher);
        page.unwrap_or(Err(Access::Poll))
    }

    async fn shape(&self, link: &Link, key: &str) -> Result<Shape> {
        if let Some(&(_, shape, since)) = self.large_logs.lock().iter().find(|(it, ..)| it == key)
            && (shape == Shape::Uneven || since.elapsed() < EVEN_FOR)
        {
            return Ok(shape);
        }
        let ask = async |command: &Cmd| {
            link.request(async |connections| {
                refusal_as_none(connections.long_command(command).await)
            })
            .await
        };
        let bytes = match ask(&memory_usage(key)).await? {
            Some(Value::Int(bytes)) => bytes as usize,
            _ => usize::MAX,
        };
        if bytes <= SMALL_LOG_BYTES {
            return Ok(Shape::Small);
        }
        let mut shape = Shape::Uneven;
        if bytes <= MOST_NODES * NODE_BYTES
            && let Some(info) = ask(redis::cmd("XINFO").arg("STREAM").arg(key)).await?
            && let Some(nodes @ ..=MOST_NODES) = reply::nodes(info)
            && bytes <= nodes * NODE_BYTES + SMALL_LOG_BYTES
        {
            shape = Shape::Even;
        }
        self.remember(key, shape);
        Ok(shape)
    }

    fn remember(&self, key: &str, shape: Shape) {
        let mut large_logs = self.large_logs.lock();
        large_logs.retain(|(other, ..)| other != key);
        large_logs.truncate(REMEMBERED - 1);
        large_logs.push_front((key.into(), shape, Instant::now()));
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
