//! Filling Redis until it refuses writes. Moves must then free it, and erasing must work.
//!
//! The agents wait meanwhile, as they would between the retries of a refused write.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;

use super::{entry::LogEntry, erasing, sightings::Sighting, world::World};
use crate::{
    servers::{STREAM_KEY, stream_key},
    wait,
};

/// Half of them together are more than Redis's buffers grow by, even when every gateway connects anew.
const ENTRIES: usize = 128;
const ENTRY_BYTES: usize = 16 << 10;
const PATIENCE: Duration = Duration::from_secs(20);

pub async fn inject(world: &mut World<'_>, index: usize) -> Result<()> {
    // The number is new each time, and no filter of a list asks for this owner.
    let session = format!("filler:{}", world.rng.u64(..));
    let key = stream_key(STREAM_KEY, &session);
    let text = format!("{}{}", "x".repeat(ENTRY_BYTES), world.marks.begin(&session));
    let event = |number| json!({ "type": "filler", "data": [number, text] }).to_string();
    let entries: Vec<_> = (0..ENTRIES).map(|number| LogEntry::new(None, event(number))).collect();

    // Or a gateway could move the log before Redis is full.
    world.store.proxy.freeze(true);
    let mut redis = world.store.connection();
    for entry in &entries {
        redis::cmd("XADD").arg(&key).arg("*").arg(entry.fields()).exec_async(&mut redis).await?;
    }
    let used = world.store.used_memory().await?;
    world.store.limit_memory(Some(used - ENTRIES * ENTRY_BYTES / 2)).await?;
    ensure!(world.store.is_full().await?, "Redis takes writes beyond its maxmemory");
    world.store.proxy.freeze(false);

    if let Some(archive) = &world.archive {
        let has_moved = async || {
            let length: usize = redis::cmd("XLEN").arg(&key).query_async(&mut redis).await?;
            Ok(length < ENTRIES / 8)
        };
        wait::until(PATIENCE, "no log moved out of the full Redis", has_moved).await?;
        let has_room = async || Ok(!world.store.is_full().await?);
        wait::until(PATIENCE, "Redis is still full after a move", has_room).await?;
        world.sightings.add(Sighting::FreedByMove, 1);
        let log = archive.export(&world.store, &session).await?;
        if !log.iter().map(|(_, entry)| entry).eq(&entries) {
            world.wrong.push(format!("The log of {session} changed as it left a full Redis"));
        }
    }

    // Now nothing can free enough.
    world.store.limit_memory(Some(1)).await?;
    world.erase(&session).await?;
    erasing::erase_agent(world, index).await?;
    ensure!(world.store.is_full().await?, "Redis takes writes beyond its maxmemory");
    world.sightings.add(Sighting::ErasureWhileFull, 2);
    world.store.limit_memory(None).await
}
