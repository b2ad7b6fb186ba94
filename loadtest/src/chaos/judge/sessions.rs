//! Each watch of a session against a fresh fold, whether it has a stream to itself or shares one.

use std::time::{Duration, Instant};

use foldgate_projection::Selection;
use serde_json::Value;

use super::{
    fresh::{Session, nodes_of},
    nodes::at_rest,
};
use crate::chaos::{watch::Subject, world::World};

pub async fn wrong_views(
    world: &World<'_>,
    sessions: &[Session],
    deadline: Instant,
) -> Vec<String> {
    let mut expectations: Vec<(&str, Selection, Vec<Value>)> = Vec::new();
    let mut pending = Vec::new();
    for session in sessions {
        for (viewer, watch) in world.watches().filter(|(_, watch)| watch.is_of(&session.id)) {
            let Subject::Session { selection, .. } = watch.subject else { continue };
            let wanted = (&*session.id, selection);
            let known = expectations.iter().position(|known| (known.0, known.1) == wanted);
            let index = known.unwrap_or_else(|| {
                expectations.push((wanted.0, selection, nodes_of(&session.fold, selection)));
                expectations.len() - 1
            });
            pending.push((viewer, watch, index));
        }
    }

    let mut wrong = Vec::new();
    loop {
        let is_last_look = Instant::now() >= deadline;
        pending.retain(|(viewer, watch, index)| {
            let (session, _, expected) = &expectations[*index];
            let state = watch.state.lock();
            let cause = match (&state.wrong, at_rest(&state, expected)) {
                (Some(cause), _) => cause.clone(),
                (None, Err(cause)) if is_last_look => format!("at rest, {cause}"),
                (None, verdict) => return verdict.is_err(),
            };
            wrong.push(format!("A {} of {session}: {cause}", viewer.kind()));
            false
        });
        if pending.is_empty() {
            return wrong;
        }
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}
