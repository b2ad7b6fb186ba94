//! Deleting the index's keys, and finding out which changes the rebuild need not announce.

use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};
use redis::AsyncTypedCommands;

use super::{entry::StreamId, world::World};
use crate::{servers::index_keys, summary::is_a_time};

const MOST_TURNS: usize = 3;
/// The endings of the keys that hold no summary. Their loss causes no rebuild, and excuses nothing.
const DISPENSABLE: [&str; 2] = [":lease", ":bulletins"];
/// Usually enough to write all through a rebuild.
const TICKS_AFTER: u32 = 20;
const PATIENCE: Duration = Duration::from_secs(20);

/// Deletes all of the keys at once, or a few in turn, while the agents write.
pub async fn inject(world: &mut World<'_>) -> Result<()> {
    // Which keys exist depends on timing, and so must not decide how many numbers are drawn.
    let mut rng = world.rng.fork();
    let is_total = rng.bool();
    let turns = if is_total { 1 } else { rng.usize(1..=MOST_TURNS) };
    let (mut redis, mut lost) = (world.store.connection(), Vec::new());
    for turn in 0..turns {
        if turn > 0 {
            world.stream(0..8).await?;
        }
        let mut keys = index_keys(&mut redis).await?;
        if !is_total {
            keys = rng.choice(keys).into_iter().collect();
        }
        if !keys.is_empty() {
            redis.del(&keys).await?;
        }
        lost.extend(keys.into_iter().filter(|key| !DISPENSABLE.iter().any(|it| key.ends_with(it))));
    }

    let mut rebuild = Rebuild { is_over: lost.is_empty(), lost, begun_by: None };
    for _ in 0..TICKS_AFTER {
        world.stream(1..2).await?;
        rebuild.follow(world).await?;
    }
    // The next fault could roll Redis back to the middle of it, and so start another unseen.
    let deadline = Instant::now() + PATIENCE;
    while !rebuild.is_over {
        ensure!(Instant::now() < deadline, "no rebuild followed the loss of {:?}", rebuild.lost);
        tokio::time::sleep(Duration::from_millis(20)).await;
        rebuild.follow(world).await?;
    }
    Ok(())
}

struct Rebuild {
    lost: Vec<String>,
    /// When the lost keys were first seen again, in Unix milliseconds.
    begun_by: Option<u128>,
    is_over: bool,
}

impl Rebuild {
    /// Once the index is whole, excuses each entry whose id is a time before the rebuild began,
    /// and each so far whose id is no time.
    async fn follow(&mut self, world: &mut World<'_>) -> Result<()> {
        if self.is_over {
            return Ok(());
        }
        let mut redis = world.store.connection();
        if self.begun_by.is_none() {
            let keys = index_keys(&mut redis).await?;
            let now = SystemTime::UNIX_EPOCH.elapsed()?.as_millis();
            self.begun_by = self.lost.iter().all(|key| keys.contains(key)).then_some(now);
        }
        let Some(begun_by) = self.begun_by else { return Ok(()) };
        if !world.fleet.has_whole_index().await {
            return Ok(());
        }
        self.is_over = true;
        for agent in world.agents.iter().chain(&world.retired).filter(|agent| !agent.is_held) {
            let mut log = world.whole_log(agent).await?;
            log.retain(|(StreamId(ms, _), _)| !is_a_time(*ms) || u128::from(*ms) <= begun_by);
            world.activity.excuse(&agent.session, log);
        }
        world.agents.iter_mut().chain(&mut world.retired).for_each(|it| it.billed_since = None);
        for editor in &world.editors {
            world.activity.excuse_until(&editor.session, begun_by as u64);
        }
        Ok(())
    }
}
