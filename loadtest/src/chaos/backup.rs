//! Saving Redis at one time, and going back to that copy some faults later.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use redis::AsyncTypedCommands;

use super::{
    editor::Editor,
    erasing,
    sightings::Sighting,
    world::{Backup, World},
};

pub async fn make(world: &mut World<'_>) -> Result<()> {
    let agents = world.agents.iter_mut().chain(&mut world.retired);
    let agents = agents.map(|agent| (agent.session.clone(), agent.save())).collect();
    let (editors, dump) = (world.save_editors(), world.store.save().await?);
    world.backup = Some(Backup { erased: BTreeSet::new(), dump, agents, editors });
    Ok(())
}

/// If no live session has been erased since the backup, this one is erased first.
pub async fn restore(world: &mut World<'_>, index: usize) -> Result<()> {
    let erased = &world.backup.as_ref().context("there is no backup")?.erased;
    if !world.agents.iter().any(|agent| erased.contains(&agent.session)) {
        erasing::erase_log(world, index).await?;
        world.stream(0..30).await?;
    }
    let Backup { erased, dump, mut agents, editors } = world.backup.take().context("no backup")?;
    let (edited, erased): (Vec<_>, _) = erased.into_iter().partition(|it| Editor::is_named_in(it));
    let has_archive = world.archive.is_some();
    // The activity stream goes back too, and a consumer has had what is in it now.
    world.activity.read(&mut world.store.connection()).await?;
    if has_archive {
        world.marks.note_restore();
    }
    world.take_editors_back(editors);
    world.store.restart(&dump).await?;
    // An editor's id is never used again.
    for session in edited.iter().filter(|_| !has_archive) {
        world.store.delete(session).await?;
    }

    let mut redis = world.store.connection();
    for agent in world.agents.iter().chain(&world.retired) {
        if erased.contains(&agent.session) && agent.has_unseen_entries(&mut redis).await? {
            redis.del(&agent.key).await?;
            world.sightings.add(Sighting::UnseenEntriesRestored, 1);
        }
    }
    for session in &erased {
        let is_back = world.store.has_stream(session).await?;
        world.sightings.add(Sighting::ErasedLogRestored, is_back.into());
    }
    for agent in world.agents.iter_mut().chain(&mut world.retired) {
        let held = agent.read_log(&mut redis).await?;
        let was_moved = agent.journal.as_ref().is_some_and(|journal| journal.has_trimmed(&held));
        world.sightings.add(Sighting::MoveUndone, was_moved.into());
        if let Some(saved) = agents.remove(&agent.session) {
            agent.go_back(saved);
        }
    }
    // Those that are left have had their time since. Only an archive remembers that.
    for session in agents.into_keys() {
        match &mut world.archive {
            Some(archive) => archive.erased.push(session),
            None => world.store.delete(&session).await?,
        }
    }

    erasing::search_exports(world, &erased).await?;
    world.recover().await?;
    if world.rng.bool() {
        // The first requests meet gateways that have yet to reconnect.
        for _ in 0..3 {
            erasing::search_answers(world, &erased).await;
            world.stream(1..6).await?;
        }
    }
    Ok(())
}
