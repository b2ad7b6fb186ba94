//! Lists sessions, one bounded `SCAN` at a time. A cluster's primaries are scanned in turn.

use redis::{
    RedisResult, Value,
    cluster_routing::{Route, RoutingInfo, SingleNodeRoutingInfo, SlotAddr},
};

use super::{connections::Connection, link::Link};
use crate::log::{Access, Error, Listing, Result};

const KEYS_PER_PAGE: usize = 1000;

/// A page's token is `<primary>-<cursor>`.
pub(super) async fn sessions(link: &Link, page: Option<&str>) -> Result<Listing> {
    let parse = |page: &str| {
        page.split_once('-')
            .and_then(|(primary, cursor)| Some((primary.parse().ok()?, cursor.parse().ok()?)))
    };
    let (primary, cursor): (usize, u64) = page.map_or(Some((0, 0)), parse).ok_or(Error::BadPage)?;
    let mut scan = redis::cmd("SCAN");
    scan.arg(cursor)
        .arg("MATCH")
        .arg(link.stream_key.glob())
        .arg("COUNT")
        .arg(KEYS_PER_PAGE)
        .arg("TYPE")
        .arg("stream");

    let request = link.request(async |connections| {
        let connection = connections.get(Access::Bulk);
        let (reply, primaries) = match connection.clone() {
            Connection::Server(_) => (connection.command(&scan).await?, 1),
            Connection::Cluster(mut cluster) => {
                let slots = slot_of_each_primary(connection).await?;
                let Some(slot) = slots.get(primary) else { return Ok(((0, Vec::new()), 0)) };
                let route =
                    SingleNodeRoutingInfo::SpecificNode(Route::new(*slot, SlotAddr::Master));
                (
                    cluster
                        .route_command(scan, RoutingInfo::SingleNode(route))
                        .await?
                        .extract_error()?,
                    slots.len(),
                )
            }
        };
        Ok((redis::from_redis_value::<(u64, Vec<Vec<u8>>)>(reply)?, primaries))
    });
    let ((cursor, keys), primaries) = request.await?;
    let mut sessions: Vec<_> = keys.iter().filter_map(|key| link.stream_key.session(key)).collect();
    sessions.sort();
    let primary = primary.saturating_add(usize::from(cursor == 0));
    Ok(Listing { sessions, next: (primary < primaries).then(|| format!("{primary}-{cursor}")) })
}

async fn slot_of_each_primary(connection: Connection) -> RedisResult<Vec<u16>> {
    let ranges: Vec<Vec<Value>> =
        redis::from_redis_value(connection.command(redis::cmd("CLUSTER").arg("SLOTS")).await?)?;
    let mut primaries: Vec<(u16, &Value)> = Vec::new();
    for range in &ranges {
        if let [first, _, primary, ..] = &range[..]
            && primaries.iter().all(|(_, known)| *known != primary)
        {
            primaries.push((redis::from_redis_value_ref(first)?, primary));
        }
    }
    primaries.sort_by_key(|(slot, _)| *slot);
    Ok(primaries.into_iter().map(|(slot, _)| slot).collect())
}
