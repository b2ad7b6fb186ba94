//! What must be true once the agents are at rest.

mod announcements;
mod bills;
mod edits;
mod endings;
mod fresh;
mod listings;
mod lists;
mod logs;
mod nodes;
mod remains;
mod sessions;

use std::time::{Duration, Instant};

use anyhow::Result;

use self::fresh::Session;
#[cfg(test)]
pub use self::{edits::check_chat, endings::check_endings, fresh::shown_text};
use super::{editor::Editor, sightings::Sightings, world::World};

/// Waits for every view and list to equal fresh folds of the logs, and for their changes to be
/// announced, and for erased text to be gone. Describes
/// what never comes right, and what was wrong in mid-stream.
pub async fn everything(world: &mut World<'_>, patience: Duration) -> Result<Vec<String>> {
    loop {
        let remains = remains::erased_text(world, Instant::now() + patience).await?;
        if !remains.is_empty() {
            return Ok(remains);
        }
        let sessions = fold_all(world).await?;
        let mut wrong = logs::wrong_logs(world, &sessions).await?;
        wrong.extend(edits::wrong_logs(world, &sessions));
        if !wrong.is_empty() {
            return Ok(wrong);
        }
        let deadline = Instant::now() + patience;
        wrong.extend(sessions::wrong_views(world, &sessions, deadline).await);
        let mut seen = Sightings::default();
        wrong.extend(lists::wrong_lists(world, &sessions, deadline, &mut seen).await);
        wrong.extend(listings::wrong_listings(world, &sessions, deadline).await);
        wrong.extend(announcements::missing(world, &sessions, deadline).await?);
        wrong.extend(bills::wrong_bills(world, &sessions, deadline, &mut seen).await?);
        if wrong.is_empty() || !have_changed(world, &sessions).await? {
            wrong.extend(logs::settle(world, &sessions));
            wrong.extend(edits::settle(world, &sessions));
            let agents = world.agents.iter_mut().chain(&mut world.retired).zip(&sessions);
            agents.filter(|(_, it)| it.is_script).for_each(|(agent, _)| agent.count_judged());
            world.sightings.take(&mut seen);
            world.watches().for_each(|(_, watch)| watch.settle());
            world.settled = Instant::now();
            return Ok(wrong);
        }
    }
}

/// The agents' sessions, and then the editors'.
async fn fold_all(world: &World<'_>) -> Result<Vec<Session>> {
    let (mut sessions, edited) = tokio::try_join!(fresh::fold_all(world), edits::fold_all(world))?;
    sessions.extend(edited);
    Ok(sessions)
}

/// The same for the activity stream alone.
pub async fn activity(world: &mut World<'_>, patience: Duration) -> Result<Vec<String>> {
    loop {
        let sessions = fold_all(world).await?;
        let (deadline, mut seen) = (Instant::now() + patience, Sightings::default());
        let mut wrong = announcements::missing(world, &sessions, deadline).await?;
        wrong.extend(bills::wrong_bills(world, &sessions, deadline, &mut seen).await?);
        if wrong.is_empty() || !have_changed(world, &sessions).await? {
            world.sightings.take(&mut seen);
            return Ok(wrong);
        }
    }
}

/// A log can grow while its agent rests: an archiver that read a tail before Redis lost it may
/// store it only now. So may a store that was paused take a purge's commit. Only those two count, and
/// both are finite, so judging comes to an end.
async fn have_changed(world: &World<'_>, sessions: &[Session]) -> Result<bool> {
    if world.archive.is_none() {
        return Ok(false);
    }
    let now = fold_all(world).await?;
    let mut pairs = now.iter().zip(sessions);
    Ok(pairs.any(|(now, before)| match Editor::is_named_in(&now.id) {
        true => now.log != before.log,
        false => now.audit.is_ok() && now.log.len() > before.log.len(),
    }))
}
