//! The faults that only a deployment with an archive has.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use anyhow::Result;
use redis::AsyncTypedCommands;

use super::{agent::Agent, archive::Outage, world::World};
use crate::servers::archive_catalog;

/// On both sides of the gateways' `archive-timeout`.
const OUTAGE_MILLIS: Range<u64> = 200..2000;
/// Usually enough for a log to be archived whole, unless the keeper or the store is away.
const MOST_TICKS_TO_ARCHIVE: u32 = 100;
/// The longest outlast their round, so that a session is judged with no key at all.
const TICKS_WITHOUT_KEY: Range<u32> = 0..200;
/// The wait forks most of the busy logs too, and forked ones are judged only at rest.
const DOOMED_ARCHIVE_ONE_IN: u8 = 5;
/// On both sides of the gateways' `archive-timeout`.
const TICKS_HELD: Range<u32> = 5..70;
const NAMING_PATIENCE: Duration = Duration::from_secs(10);

pub fn interrupt_store(world: &mut World<'_>, begin: fn(&mut Outage, Duration)) {
    let time = Duration::from_millis(world.rng.u64(OUTAGE_MILLIS));
    if let Some(outage) = world.archive.as_mut().and_then(|archive| archive.outage.as_mut()) {
        begin(outage, time);
    }
}

pub async fn delete_catalog(world: &mut World<'_>) -> Result<()> {
    let mut redis = world.store.connection();
    if let Some(key) = archive_catalog(&mut redis).await? {
        redis.del(key).await?;
    }
    Ok(())
}

/// The catalog names the store, and only a gateway that has seen that may put the name back. If
/// all of those went first, the new ones would rightly do nothing but read for some minutes.
pub async fn let_store_be_named(world: &World<'_>) -> Result<()> {
    let (mut redis, deadline) = (world.store.connection(), Instant::now() + NAMING_PATIENCE);
    while world.archive.is_some() && Instant::now() < deadline {
        if let Some(key) = archive_catalog(&mut redis).await?
            && redis.hexists(key, "!store").await?
        {
            break;
        }
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
    Ok(())
}

/// As a time to live does: the log goes quiet, its key goes, and later another conversation begins.
pub async fn expire_log(world: &mut World<'_>, index: usize) -> Result<()> {
    rest_until(world, &[index], Agent::is_trimmed_whole).await?;
    let agent = &mut world.agents[index];
    agent.expire_log(&mut world.store.connection()).await?;
    agent.nap(world.rng.u32(TICKS_WITHOUT_KEY));
    Ok(())
}

/// Now and then, lets some logs be archived with a tail that Redis is about to lose.
pub async fn archive_doomed_tails(world: &mut World<'_>) -> Result<()> {
    if world.rng.u8(..DOOMED_ARCHIVE_ONE_IN) == 0 {
        let count = world.agents.len();
        let resting = world.rng.choose_multiple(0..count, count.div_ceil(5));
        rest_until(world, &resting, Agent::is_trimmed_whole).await?;
    }
    Ok(())
}

/// Holds a move's commit back, until readers have had time to go on with what replaces its stream.
pub async fn overtake_move(world: &mut World<'_>, index: usize) -> Result<()> {
    let outage = world.archive.as_ref().and_then(|archive| archive.outage.as_ref());
    let Some(proxy) = outage.map(|outage| outage.proxy.clone()) else { return Ok(()) };
    let (is_failover, editors) = (world.rng.bool(), world.save_editors());
    if is_failover {
        world.store.detach_replica().await?;
    }
    world.stream(5..25).await?;
    // The owner's `:` is escaped in a request.
    let name = world.agents[index].session.rsplit(':').next().unwrap_or_default();
    let folder = format!("{name}.");
    proxy.hold(move |line| {
        // The first manifest has no entries.
        let is_commit = line.contains(".json ") && !line.contains("00000001.json");
        line.starts_with("PUT") && line.contains(&folder) && is_commit
    });
    rest_until(world, &[index], |_| proxy.is_holding()).await?;
    if is_failover {
        world.take_editors_back(editors);
        world.store.promote_replica();
        world.recover().await?;
    } else {
        world.agents[index].recreate_log(&mut world.store.connection()).await?;
    }
    world.stream(TICKS_HELD).await?;
    proxy.release();
    Ok(())
}

/// These agents rest until each `is_done`, or for a limited time. The others write on.
async fn rest_until(
    world: &mut World<'_>,
    resting: &[usize],
    is_done: impl Fn(&Agent) -> bool,
) -> Result<()> {
    // How long it takes depends on timing, and so must not decide how many numbers are drawn.
    let rng = world.rng.clone();
    for _ in 0..MOST_TICKS_TO_ARCHIVE {
        resting.iter().for_each(|index| world.agents[*index].nap(1));
        world.stream(1..2).await?;
        if resting.iter().all(|index| is_done(&world.agents[*index])) {
            break;
        }
    }
    world.rng = rng;
    Ok(())
}
