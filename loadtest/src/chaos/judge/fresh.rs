//! The logs that survive, each folded from its start.

use std::time::Instant;

use anyhow::{Result, ensure};
use foldgate_projection::{Fold, Selection};
use serde_json::{Value, json};

use crate::{
    chaos::{
        entry::{LogEntry, StreamId, fold_of},
        world::World,
    },
    client::text_of,
};

pub struct Session {
    pub id: String,
    /// Empty if it has no key.
    pub log: Vec<(StreamId, LogEntry)>,
    pub fold: Fold,
    pub last_write: Instant,
}

pub async fn fold_all(world: &World<'_>) -> Result<Vec<Session>> {
    let mut sessions = Vec::new();
    for agent in world.agents.iter().chain(&world.retired) {
        let log = agent.read_log(&mut world.store.connection()).await?;
        let fold = fold_of(&agent.session, &log);
        // A wrong fold would agree with itself.
        ensure!(
            !agent.has_written_all() || shown_text(&fold) == agent.text(),
            "a fresh fold of {} does not show the text that was written",
            agent.session
        );
        let (id, last_write) = (agent.session.clone(), agent.last_write);
        sessions.push(Session { id, log, fold, last_write });
    }
    Ok(sessions)
}

pub fn shown_text(fold: &Fold) -> String {
    text_of(&nodes_of(fold, Selection::default()))
}

pub fn nodes_of(fold: &Fold, selection: Selection) -> Vec<Value> {
    fold.nodes(selection).iter().map(|node| json!(node)).collect()
}
