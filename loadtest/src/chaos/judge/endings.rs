//! A fold's milestones against the endings that its agent knows of.

use std::collections::HashMap;

use anyhow::{Context, Result};
use foldgate_projection::{Fold, event::RunState};

use crate::chaos::{
    entry::{LogEntry, StreamId},
    script::Ending,
};

/// Each ending must have a milestone of its own, since those are what the activity stream is owed.
pub fn check_endings(endings: &[Ending], log: &[(StreamId, LogEntry)], fold: &Fold) -> Result<()> {
    let entries: HashMap<_, _> = log.iter().map(|(id, entry)| (*id, entry)).collect();
    let halts = fold.milestones().filter(|milestone| milestone.state != RunState::Waiting);
    let mut found: Vec<_> = halts
        .filter_map(|milestone| {
            let entry = entries.get(&StreamId::of(milestone.origin))?;
            Some(Ending::by(entry, milestone.state == RunState::Failed))
        })
        .collect();
    for ending in endings {
        let nth = found.iter().position(|it| it == ending);
        found.swap_remove(nth.with_context(|| format!("it has no milestone for {ending:?}"))?);
    }
    Ok(())
}
