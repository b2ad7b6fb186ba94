//! The tokens in the activity stream against the counts of fresh folds.
//!
//! A session's sum keeps what a lost log spent, and lacks what a deleted index missed. So it is
//! judged from its start or its latest erasure, until either of those happens.

use std::{
    collections::{BTreeMap, HashMap},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use foldgate_projection::event::RunState;
use serde_json::Value;

use super::fresh::Session;
use crate::{
    chaos::{
        activity::{Announcement, read_after},
        sightings::{Sighting, Sightings},
        world::World,
    },
    summary::data_of,
};

/// By the footer's names. None is 0.
type Tokens = BTreeMap<String, i64>;

pub async fn wrong_bills(
    world: &World<'_>,
    sessions: &[Session],
    deadline: Instant,
    seen: &mut Sightings,
) -> Result<Vec<String>> {
    let mut bills = Vec::new();
    for (agent, session) in world.agents.iter().chain(&world.retired).zip(sessions) {
        let is_plain = matches!(session.audit, Ok(audit) if audit.is_none_or(|it| it.is_plain()));
        if let Some(since) = agent.billed_since.filter(|_| is_plain) {
            bills.push((&session.id, since, owed_by(session)?));
        }
    }
    loop {
        // All of it each time, since only the stream that has survived must add up.
        let mut by_session = HashMap::<_, Vec<_>>::new();
        for (id, fields) in read_after(None, &mut world.store.connection()).await? {
            by_session.entry(fields.get("session").cloned()).or_default().push((id, fields));
        }
        let mut wrong = Vec::new();
        for (session, since, owed) in &bills {
            let own = by_session.get(&Some((*session).clone())).into_iter().flatten();
            let billed = sum_of(own.filter(|(id, _)| id.0 > *since))?;
            if billed != *owed {
                wrong.push(format!("The activity stream bills {session} {billed:?} for {owed:?}"));
            }
        }
        if wrong.is_empty() || Instant::now() >= deadline {
            seen.add(Sighting::BillJudged, bills.iter().filter(|it| !it.2.is_empty()).count());
            return Ok(wrong);
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

/// With no turn at work, that is all that the `usage` node has.
fn owed_by(Session { id, fold, .. }: &Session) -> Result<Tokens> {
    let charged = total(fold.charges().iter().map(|charge| charge.tokens.to_json()));
    let counted = total([data_of(fold, "usage")["tokens"].take()]);
    let is_at_work = matches!(fold.outline().state, RunState::Running | RunState::Waiting);
    ensure!(is_at_work || charged == counted, "a fold of {id} charges {charged:?} of {counted:?}");
    Ok(charged)
}

/// As a backend adds them up: once for each receipt.
fn sum_of<'a>(announcements: impl Iterator<Item = &'a Announcement>) -> Result<Tokens> {
    let mut receipts = HashMap::new();
    for (id, fields) in announcements {
        let Some(usage) = fields.get("usage") else { continue };
        let receipt = fields.get("receipt").with_context(|| format!("{id} has no receipt"))?;
        receipts.entry(receipt).or_insert(serde_json::from_str(usage)?);
    }
    Ok(total(receipts.into_values()))
}

fn total(usages: impl IntoIterator<Item = Value>) -> Tokens {
    let mut sum = Tokens::new();
    for usage in usages {
        for (name, count) in usage.as_object().into_iter().flatten() {
            *sum.entry(name.clone()).or_default() += count.as_i64().unwrap_or_default();
        }
    }
    sum.retain(|_, count| *count != 0);
    sum
}
