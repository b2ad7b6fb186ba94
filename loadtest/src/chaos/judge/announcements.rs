//! The activity stream against the milestones of fresh folds.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::fresh::Session;
use crate::chaos::world::World;

pub async fn missing(
    world: &mut World<'_>,
    sessions: &[Session],
    deadline: Instant,
) -> Result<Vec<String>> {
    let World { activity, store, .. } = world;
    loop {
        activity.read(&mut store.connection()).await?;
        let missing: Vec<_> =
            sessions.iter().flat_map(|it| activity.missing(&it.id, &it.log, &it.fold)).collect();
        if missing.is_empty() || Instant::now() >= deadline {
            sessions.iter().for_each(|it| activity.count(&it.id, &it.log, &it.fold));
            return Ok(missing);
        }
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}
