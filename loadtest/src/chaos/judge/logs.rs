//! Each session's archive and stream against its agent's journal.

use anyhow::Result;
use futures_util::future::try_join_all;

use super::fresh::Session;
use crate::chaos::world::World;

/// Describes each log that has lost an entry, or has one that it should not.
pub async fn wrong_logs(world: &World<'_>, sessions: &[Session]) -> Result<Vec<String>> {
    let Some(archive) = &world.archive else { return Ok(Vec::new()) };
    let causes = sessions.iter().filter_map(|it| Some((&it.id, it.audit.as_ref().err()?)));
    let mut wrong: Vec<_> = causes.map(|(id, cause)| format!("The log of {id}: {cause}")).collect();
    let exports = archive.erased.iter().map(|id| archive.export(&world.store, id));
    for (id, log) in archive.erased.iter().zip(try_join_all(exports).await?) {
        if !log.is_empty() {
            wrong.push(format!("The log of {id} was erased, and has {} entries", log.len()));
        }
    }
    Ok(wrong)
}

/// Call it once the views are at rest. Counts the logs, and describes each view that had to wait
/// for its log's audit, and was wrong.
pub fn settle(world: &mut World<'_>, sessions: &[Session]) -> Vec<String> {
    let Some(archive) = &mut world.archive else { return Vec::new() };
    archive.erased.clear();
    let mut wrong = Vec::new();
    for (agent, session) in world.agents.iter_mut().chain(&mut world.retired).zip(sessions) {
        let Ok(Some(audit)) = session.audit else { continue };
        archive.counts.add_log(session.log.len(), audit);
        agent.has_left_script = !audit.is_plain();
        if let Some(cause) = agent.history.settle().filter(|_| audit.is_plain()) {
            wrong.push(format!("A viewer of {}: in mid-stream, {cause}", session.id));
        }
    }
    wrong
}
