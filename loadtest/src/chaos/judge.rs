//! What makes a view right at rest.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use foldgate_projection::{Fold, Limits, Registry, Selection};
use serde_json::{Value, json};

use super::{agent::Agent, entry::LogEntry, viewer::State, world::World};
use crate::client::text_of;

/// With the agents at rest, waits for each viewer to equal a fresh fold of its log. Describes
/// those that never do, and those that were wrong in mid-stream.
pub async fn wrong_views(world: &World<'_>, patience: Duration) -> Result<Vec<String>> {
    let mut expectations: Vec<(&str, Selection, Vec<Value>)> = Vec::new();
    let mut pending = Vec::new();
    for agent in &world.agents {
        let fold = fresh_fold(agent, &agent.read_log(&mut world.store.connection()).await?)?;
        for viewer in world.viewers.iter().filter(|viewer| viewer.session == agent.session) {
            let wanted = (&*agent.session, viewer.selection);
            let known = expectations.iter().position(|known| (known.0, known.1) == wanted);
            let index = known.unwrap_or_else(|| {
                expectations.push((wanted.0, wanted.1, nodes_of(&fold, wanted.1)));
                expectations.len() - 1
            });
            pending.push((viewer, index));
        }
    }

    let deadline = Instant::now() + patience;
    let mut wrong = Vec::new();
    loop {
        let is_last_look = Instant::now() >= deadline;
        pending.retain(|(viewer, index)| {
            let (session, _, expected) = &expectations[*index];
            let state = viewer.state.lock();
            let cause = match (&state.wrong, at_rest(&state, expected)) {
                (Some(cause), _) => cause.clone(),
                (None, Err(cause)) if is_last_look => format!("at rest, {cause}"),
                (None, verdict) => return verdict.is_err(),
            };
            wrong.push(format!("A viewer of {session}: {cause}"));
            false
        });
        if pending.is_empty() {
            return Ok(wrong);
        }
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}

fn fresh_fold(agent: &Agent, log: &[LogEntry]) -> Result<Fold> {
    let mut fold = Fold::new(&agent.session, Registry::built_in(), Limits::default());
    for (line, entry) in (1..).zip(log) {
        entry.push_to(&mut fold, line);
    }
    fold.skip_holes(u64::MAX);
    // A wrong fold would agree with itself.
    ensure!(
        !agent.has_written_all() || shown_text(&fold) == agent.text(),
        "a fresh fold of {} does not show the text that was written",
        agent.session
    );
    Ok(fold)
}

pub fn shown_text(fold: &Fold) -> String {
    text_of(&nodes_of(fold, Selection::default()))
}

fn nodes_of(fold: &Fold, selection: Selection) -> Vec<Value> {
    fold.nodes(selection).iter().map(|node| json!(node)).collect()
}

/// The viewer must hold exactly the expected nodes, less any chat nodes before its window.
fn at_rest(state: &State, expected: &[Value]) -> Result<()> {
    if let Some(absence) = &state.absence {
        bail!("it has no stream: {absence}");
    }
    let is_chat = |node: &&Value| node["target"] == "chat";
    let held = state.view.nodes();
    let chat: Vec<_> = expected.iter().filter(is_chat).collect();
    let shown =
        held.iter().copied().filter(is_chat).count().max(state.window.unwrap_or(usize::MAX));
    let earlier = chat.len().saturating_sub(shown);
    let owed = chat[earlier..].iter().copied().chain(expected.iter().filter(|node| !is_chat(node)));
    let (held_chat, held_rest): (Vec<_>, Vec<_>) = held.into_iter().partition(is_chat);
    let mut held = held_chat.into_iter().chain(held_rest);
    for node in owed {
        match held.next() {
            Some(held) if held == node => {}
            Some(held) => bail!("it differs from a fresh fold.\n  holds {held}\n  owed  {node}"),
            None => bail!("it lacks {node}"),
        }
    }
    if let Some(extra) = held.next() {
        bail!("it holds a node that a fresh fold does not: {extra}");
    }
    let has_earlier = state.view.has_earlier;
    ensure!(
        has_earlier == (earlier > 0),
        "hasEarlier is {has_earlier}, with {earlier} earlier nodes"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::client::Frame;

    fn row(anchor: u64, text: &str) -> Value {
        let (key, data) = (format!("user:{anchor}"), json!({ "text": text }));
        json!({ "key": key, "kind": "user", "target": "chat", "anchorSeq": anchor, "data": data })
    }

    fn is_right(window: Option<usize>, has_earlier: bool, nodes: &[Value]) -> bool {
        let data = json!({ "position": 3, "hasEarlier": has_earlier, "nodes": nodes });
        let mut state = State { window, ..State::default() };
        state.view.apply(Frame::default().event("snapshot").data(data.to_string())).unwrap();
        at_rest(&state, &[row(1, "a"), row(2, "b"), row(3, "c")]).is_ok()
    }

    #[test]
    fn a_view_is_right_if_it_holds_everything_from_a_floor_that_covers_its_window() {
        assert!(is_right(None, false, &[row(1, "a"), row(2, "b"), row(3, "c")]));
        assert!(is_right(Some(1), true, &[row(3, "c")]));
        assert!(is_right(Some(1), true, &[row(2, "b"), row(3, "c")]));
    }

    #[test]
    fn a_changed_missing_or_extra_node_makes_a_view_wrong() {
        assert!(!is_right(None, false, &[row(1, "a"), row(2, "x"), row(3, "c")]));
        assert!(!is_right(None, false, &[row(1, "a"), row(2, "b")]));
        assert!(!is_right(None, false, &[row(1, "a"), row(2, "b"), row(3, "c"), row(4, "d")]));
        assert!(!is_right(Some(1), true, &[row(1, "a"), row(3, "c")]));
    }

    #[test]
    fn a_window_excuses_only_what_it_leaves_out_and_admits_to() {
        assert!(!is_right(None, true, &[row(2, "b"), row(3, "c")]));
        assert!(!is_right(Some(2), true, &[row(3, "c")]));
        assert!(!is_right(Some(1), false, &[row(3, "c")]));
    }
}
