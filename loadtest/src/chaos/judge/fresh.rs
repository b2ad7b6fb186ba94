//! The logs that survive, each folded from its start.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use foldgate_projection::{Fold, Selection};
use futures_util::future::try_join_all;
use serde_json::{Value, json};

use super::endings::check_endings;
use crate::{
    chaos::{
        entry::{LogEntry, StreamId, fold_of},
        journal::Audit,
        world::World,
    },
    client::text_of,
};

pub struct Session {
    pub id: String,
    /// Empty if it has no key, and nothing in an archive.
    pub log: Vec<(StreamId, LogEntry)>,
    /// `None` without an archive.
    pub audit: Result<Option<Audit>>,
    /// Whether the log is all of its agent's script and no more, and so was compared with that.
    pub is_script: bool,
    pub fold: Fold,
    pub last_write: Instant,
}

pub async fn fold_all(world: &World<'_>) -> Result<Vec<Session>> {
    let mut sessions = Vec::new();
    let agents = || world.agents.iter().chain(&world.retired);
    let logs = try_join_all(agents().map(|agent| world.whole_log(agent))).await?;
    for (agent, log) in agents().zip(logs) {
        let audit = agent.journal.as_ref().map(|journal| journal.audit(&log)).transpose();
        let is_script = agent.has_written_all()
            && audit.as_ref().is_ok_and(|audit| audit.is_none_or(Audit::is_plain));
        let fold = fold_of(&agent.session, &log);
        // A wrong fold would agree with itself.
        if is_script {
            let whose = format!("a fresh fold of {}", agent.session);
            ensure!(
                shown_text(&fold) == agent.text(),
                "{whose} does not show the text that was written"
            );
            agent.tags().check(&fold).context(whose.clone())?;
            check_endings(agent.endings(), &log, &fold).context(whose)?;
        }
        let (id, last_write) = (agent.session.clone(), agent.last_write);
        sessions.push(Session { id, log, audit, is_script, fold, last_write });
    }
    Ok(sessions)
}

pub fn shown_text(fold: &Fold) -> String {
    text_of(&nodes_of(fold, Selection::default()))
}

pub fn nodes_of(fold: &Fold, selection: Selection) -> Vec<Value> {
    fold.nodes(selection).iter().map(|node| json!(node)).collect()
}
