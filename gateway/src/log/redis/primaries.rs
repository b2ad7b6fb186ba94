//! A scan of every primary that cannot pass for complete when it is not.
//!
//! A cursor of `SCAN` means something only to the server that gave it, and a key that moves may leave a server
//! that has yet to be scanned for one that has been. So each primary is asked on a connection that is never
//! replaced, and must have the same part in the cluster at the end as at the start.

use std::sync::Arc;

use futures_util::future::try_join_all;
use redis::{
    AsyncConnectionConfig, Cmd, RedisResult, Value,
    cluster_routing::{Route, SlotAddr},
};

use super::{
    connections::{BULK_PATIENCE, Connection, Connections, Role},
    dial::{beside, dial},
    link::Link,
    slots,
};
use crate::log::{Access, Error, Result};

const KEYS_PER_PAGE: usize = 1000;
const SLOTS: usize = 16384;

pub(super) struct Primaries<'a> {
    link: &'a Link,
    connections: Arc<Connections>,
    primaries: Vec<Primary>,
}

struct Primary {
    connection: Connection,
    slot: u16,
    /// As it was at the start.
    part: Option<Part>,
}

/// What a primary serves.
#[derive(Debug, PartialEq)]
struct Part {
    /// It rises when the node gains a slot or is promoted.
    epoch: String,
    /// The first and the last of each range.
    slots: Vec<(usize, usize)>,
}

impl<'a> Primaries<'a> {
    pub async fn open(link: &'a Link) -> Result<Self> {
        let connections = link.current().ok_or(Error::Unreachable)?;
        let mut this = Self { link, connections, primaries: Vec::new() };
        let shared = this.connections.get(Access::Bulk);
        let servers = match shared {
            Connection::Server(_) => vec![(shared, 0)],
            Connection::Cluster(_) => this.ask(this.dial_nodes(shared)).await?,
        };
        for (connection, slot) in servers {
            let part = this.part_of(&connection).await?;
            this.primaries.push(Primary { connection, slot, part });
        }
        Ok(this)
    }

    /// What `pick` makes of the keys that fit the pattern. One may come twice.
    pub async fn scan<T>(
        &self,
        pattern: &str,
        pick: impl Fn(&[u8]) -> Option<T> + Sync,
    ) -> Result<Vec<T>> {
        let scans = self.primaries.iter().map(|it| self.scan_one(&it.connection, pattern, &pick));
        Ok(try_join_all(Vec::from_iter(scans)).await?.into_iter().flatten().collect())
    }

    /// One to each primary.
    pub fn routes(&self) -> Vec<Route> {
        self.primaries.iter().map(|primary| Route::new(primary.slot, SlotAddr::Master)).collect()
    }

    /// Fails unless these servers have held every key, and each its own, since they were opened.
    pub async fn check_unchanged(&self) -> Result<()> {
        let mut slots = 0;
        for Primary { connection, part, .. } in &self.primaries {
            let now = self.part_of(connection).await?.filter(|now| Some(now) == part.as_ref());
            let ranges = now.ok_or(Error::Rearranged)?.slots;
            slots += ranges.iter().map(|&(first, last)| (first..=last).count()).sum::<usize>();
        }
        if slots == SLOTS { Ok(()) } else { Err(Error::Rearranged) }
    }

    async fn dial_nodes(&self, cluster: Connection) -> RedisResult<Vec<(Connection, u16)>> {
        let timeout = self.link.settings.redis_timeout;
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(timeout))
            .set_response_timeout(Some(timeout * BULK_PATIENCE));
        let mut nodes = Vec::new();
        for node in slots::primaries(cluster).await? {
            let server = beside(&self.connections.server, node.host, node.port);
            nodes.push((Connection::Server(dial(server, config.clone()).await?), node.slot));
        }
        Ok(nodes)
    }

    async fn scan_one<T>(
        &self,
        server: &Connection,
        pattern: &str,
        pick: &(impl Fn(&[u8]) -> Option<T> + Sync),
    ) -> Result<Vec<T>> {
        let (mut picked, mut cursor) = (Vec::new(), 0);
        loop {
            let mut scan = redis::cmd("SCAN");
            scan.arg(cursor).arg("MATCH").arg(pattern).arg("COUNT").arg(KEYS_PER_PAGE);
            let (next, keys): (u64, Vec<Vec<u8>>) = self.run(server, &scan).await?;
            picked.extend(keys.iter().filter_map(|key| pick(key)));
            if next == 0 {
                return Ok(picked);
            }
            cursor = next;
        }
    }

    /// `None` if it is no primary, or a slot is on its way from it or to it.
    async fn part_of(&self, server: &Connection) -> Result<Option<Part>> {
        if self.connections.is_cluster() {
            let nodes: String = self.run(server, redis::cmd("CLUSTER").arg("NODES")).await?;
            return Ok(Part::parse(&nodes));
        }
        let is_primary = self.ask(server.clone().role()).await? != Some(Role::Replica);
        Ok(is_primary.then(|| Part { epoch: String::new(), slots: vec![(0, SLOTS - 1)] }))
    }

    async fn run<T: redis::FromRedisValue>(&self, server: &Connection, command: &Cmd) -> Result<T> {
        let reply = async {
            let reply: Value = server.clone().command(command).await?;
            Ok(redis::from_redis_value(reply)?)
        };
        self.ask(reply).await
    }

    /// Fails once the link has connected anew, perhaps to another server.
    async fn ask<T>(&self, request: impl Future<Output = RedisResult<T>>) -> Result<T> {
        let request = self.link.request(async |_| request.await);
        self.connections.lost.run_until_cancelled(request).await.ok_or(Error::Unreachable)?
    }
}

impl Part {
    /// From the node's own line of `CLUSTER NODES`, the only place that shows a slot which is half moved.
    fn parse(nodes: &str) -> Option<Self> {
        let has = |flags: &str, flag| flags.split(',').any(|it| it == flag);
        let mut lines = nodes.lines().map(|line| Vec::from_iter(line.split_whitespace()));
        let own = lines.find(|fields| fields.get(2).is_some_and(|flags| has(flags, "myself")))?;
        let [_, _, flags, _, _, _, epoch, _, ranges @ ..] = &own[..] else { return None };
        // A slot that is moving stands in brackets, and so is no range.
        let range = |range: &&str| {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            first.parse().ok().zip(last.parse().ok())
        };
        let slots = ranges.iter().map(range).collect::<Option<_>>()?;
        has(flags, "master").then(|| Self { epoch: epoch.to_string(), slots })
    }
}
