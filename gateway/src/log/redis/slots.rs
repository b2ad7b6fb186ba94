//! Which server has which keys.

use std::ops::RangeInclusive;

use redis::{ConnectionInfo, RedisResult, Value};
use redis_protocol::redis_keyslot;

use super::{
    connections::{Connection, Connections},
    dial::beside,
};
use crate::log::Access;

/// The default has no server for any key.
#[derive(Default)]
pub(super) struct SlotMap {
    pub servers: Vec<ConnectionInfo>,
    /// In order, each with its place in `servers`.
    ranges: Vec<(RangeInclusive<u16>, usize)>,
}

#[derive(PartialEq)]
pub(super) struct Primary {
    /// The lowest that it serves.
    pub slot: u16,
    /// `None` if it is reached where the node that answered is.
    pub host: Option<String>,
    pub port: u16,
}

impl SlotMap {
    pub fn of_one(server: ConnectionInfo) -> Self {
        Self { servers: vec![server], ranges: Vec::new() }
    }

    pub async fn of_cluster(connections: &Connections) -> RedisResult<Self> {
        let mut map = Self::default();
        for (Primary { slot, host, port }, last) in ranges(connections.get(Access::Poll)).await? {
            let server = beside(&connections.server, host, port);
            let known = map.servers.iter().position(|known| known.addr() == server.addr());
            map.ranges.push((slot..=last, known.unwrap_or(map.servers.len())));
            map.servers.extend(known.is_none().then_some(server));
        }
        Ok(map)
    }

    /// The place in `servers` for the key that has these parts.
    pub fn server_of(&self, key: &[&str]) -> Option<usize> {
        if self.servers.len() == 1 {
            return Some(0);
        }
        let slot = redis_keyslot(key.concat().as_bytes());
        let (slots, server) =
            self.ranges.get(self.ranges.partition_point(|(slots, _)| *slots.end() < slot))?;
        slots.contains(&slot).then_some(*server)
    }
}

/// In order of their slots.
pub(super) async fn primaries(connection: Connection) -> RedisResult<Vec<Primary>> {
    let mut primaries = Vec::<Primary>::new();
    for (node, _) in ranges(connection).await? {
        if !primaries.iter().any(|it| (&it.host, it.port) == (&node.host, node.port)) {
            primaries.push(node);
        }
    }
    Ok(primaries)
}

/// Each range of slots in order, as its primary with its first slot, and then its last.
async fn ranges(connection: Connection) -> RedisResult<Vec<(Primary, u16)>> {
    let reply: Vec<Vec<Value>> =
        redis::from_redis_value(connection.command(redis::cmd("CLUSTER").arg("SLOTS")).await?)?;
    let mut ranges = Vec::new();
    for range in &reply {
        if let [first, last, Value::Array(node), ..] = &range[..]
            && let [host, port, ..] = &node[..]
        {
            let host: Option<String> = redis::from_redis_value_ref(host)?;
            let primary = Primary {
                slot: redis::from_redis_value_ref(first)?,
                host: host.filter(|host| !host.is_empty()),
                port: redis::from_redis_value_ref(port)?,
            };
            ranges.push((primary, redis::from_redis_value_ref(last)?));
        }
    }
    ranges.sort_by_key(|(primary, _)| primary.slot);
    Ok(ranges)
}
