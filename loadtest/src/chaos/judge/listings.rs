//! `GET /v1/sessions?prefix=` against the logs that there are.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use super::fresh::Session;
use crate::{
    chaos::{
        filter::{LOOK_ALIKES, OWNERS},
        world::World,
    },
    client::session_ids,
};

/// On this route, a prefix need not be an owner.
const OTHER_STARTS: [&str; 2] = ["u1", "u1:team"];

pub async fn wrong_listings(
    world: &World<'_>,
    sessions: &[Session],
    deadline: Instant,
) -> Vec<String> {
    let (gateways, mut wrong) = (world.fleet.urls(), Vec::new());
    let prefixes = OWNERS.into_iter().chain(LOOK_ALIKES).chain(OTHER_STARTS);
    for (prefix, gateway) in prefixes.zip(gateways.iter().cycle()) {
        let logged = sessions.iter().filter(|it| !it.log.is_empty() && it.id.starts_with(prefix));
        let owed = BTreeSet::from_iter(logged.map(|session| session.id.clone()));
        loop {
            match session_ids(&world.client, gateway, prefix).await {
                Ok(ids) if ids == owed => break,
                ids if Instant::now() >= deadline => {
                    break wrong.push(format!("The sessions of {prefix}: {ids:?} for {owed:?}"));
                }
                _ => tokio::time::sleep(Duration::from_millis(50)).await,
            }
        }
    }
    wrong
}
