//! What must be true once the agents are at rest.

mod announcements;
mod fresh;
mod lists;
mod nodes;
mod sessions;

use std::time::{Duration, Instant};

use anyhow::Result;

#[cfg(test)]
pub use self::fresh::shown_text;
use super::world::World;

/// Waits for every view and list to equal fresh folds of the logs, and for their changes to be
/// announced. Describes what never comes right, and what was wrong in mid-stream.
pub async fn everything(world: &mut World<'_>, patience: Duration) -> Result<Vec<String>> {
    let sessions = fresh::fold_all(world).await?;
    let deadline = Instant::now() + patience;
    let mut wrong = sessions::wrong_views(world, &sessions, deadline).await;
    wrong.extend(lists::wrong_lists(world, &sessions, deadline).await);
    wrong.extend(announcements::missing(world, &sessions, deadline).await?);
    Ok(wrong)
}

/// The same for the announcements alone.
pub async fn activity(world: &mut World<'_>, patience: Duration) -> Result<Vec<String>> {
    let sessions = fresh::fold_all(world).await?;
    announcements::missing(world, &sessions, Instant::now() + patience).await
}
