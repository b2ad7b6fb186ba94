//! The primaries of a cluster.

use redis::{RedisResult, Value};

use super::connections::Connection;

#[derive(PartialEq)]
pub(super) struct Primary {
    /// The lowest that it serves.
    pub slot: u16,
    /// `None` if it is reached where the node that answered is.
    pub host: Option<String>,
    pub port: u16,
}

/// In order of their slots.
pub(super) async fn primaries(connection: Connection) -> RedisResult<Vec<Primary>> {
    let ranges: Vec<Vec<Value>> =
        redis::from_redis_value(connection.command(redis::cmd("CLUSTER").arg("SLOTS")).await?)?;
    let mut primaries = Vec::new();
    for range in &ranges {
        if let [first, _, Value::Array(node), ..] = &range[..]
            && let [host, port, ..] = &node[..]
        {
            let host: Option<String> = redis::from_redis_value_ref(host)?;
            primaries.push(Primary {
                slot: redis::from_redis_value_ref(first)?,
                host: host.filter(|host| !host.is_empty()),
                port: redis::from_redis_value_ref(port)?,
            });
        }
    }
    primaries.sort_by(|a, b| (&a.host, a.port, a.slot).cmp(&(&b.host, b.port, b.slot)));
    primaries.dedup_by(|later, first| (&later.host, later.port) == (&first.host, first.port));
    primaries.sort_by_key(|primary| primary.slot);
    Ok(primaries)
}
