//! Lists sessions, one bounded `SCAN` at a time. A cluster's primaries are scanned in turn.

use redis::cluster_routing::{Route, RoutingInfo, SingleNodeRoutingInfo, SlotAddr};

use super::{
    connections::Connection,
    link::Link,
    slots::{Primary, primaries},
};
use crate::log::{Access, Error, Listing, Result};

const KEYS_PER_PAGE: usize = 1000;

/// Asks one server for the page of logs' keys at this cursor.
pub(super) fn command(link: &Link, cursor: u64) -> redis::Cmd {
    let mut scan = redis::cmd("SCAN");
    scan.arg(cursor).arg("MATCH").arg(link.settings.stream_key.glob());
    scan.arg("COUNT").arg(KEYS_PER_PAGE).arg("TYPE").arg("stream");
    scan
}

/// A page's token is `<primary>-<cursor>`.
pub(super) async fn sessions(link: &Link, page: Option<&str>) -> Result<Listing> {
    let parse = |page: &str| {
        page.split_once('-')
            .and_then(|(primary, cursor)| Some((primary.parse().ok()?, cursor.parse().ok()?)))
    };
    let (primary, cursor): (usize, u64) = page.map_or(Some((0, 0)), parse).ok_or(Error::BadPage)?;
    let scan = command(link, cursor);

    let request = link.request(async |connections| {
        let connection = connections.get(Access::Bulk);
        let (reply, primaries) = match connection.clone() {
            Connection::Server(_) => (connection.command(&scan).await?, 1),
            Connection::Cluster(mut cluster) => {
                let all = primaries(connection).await?;
                let Some(Primary { slot, .. }) = all.get(primary) else {
                    return Ok(((0, Vec::new()), 0));
                };
                let route =
                    SingleNodeRoutingInfo::SpecificNode(Route::new(*slot, SlotAddr::Master));
                (
                    cluster
                        .route_command(scan, RoutingInfo::SingleNode(route))
                        .await?
                        .extract_error()?,
                    all.len(),
                )
            }
        };
        Ok((redis::from_redis_value::<(u64, Vec<Vec<u8>>)>(reply)?, primaries))
    });
    let ((cursor, keys), primaries) = request.await?;
    let mut sessions: Vec<_> = keys.iter().filter_map(|key| link.session_of(key)).collect();
    sessions.sort();
    let primary = primary.saturating_add(usize::from(cursor == 0));
    Ok(Listing { sessions, next: (primary < primaries).then(|| format!("{primary}-{cursor}")) })
}
