//! What makes the nodes that a watch holds right.

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use crate::chaos::watch::State;

/// It must hold exactly the expected nodes, less any chat nodes or summaries before its window.
pub fn at_rest(state: &State, expected: &[Value]) -> Result<()> {
    if let Some(absence) = &state.absence {
        bail!("it has no stream: {absence}");
    }
    let is_row = |node: &&Value| node["target"] == "chat" || node["target"] == "summaries";
    let held = state.view.nodes();
    let rows: Vec<_> = expected.iter().filter(is_row).collect();
    let shown = held.iter().copied().filter(is_row).count().max(state.window.unwrap_or(usize::MAX));
    let earlier = rows.len().saturating_sub(shown);
    let owed = rows[earlier..].iter().copied().chain(expected.iter().filter(|node| !is_row(node)));
    let (held_rows, held_rest): (Vec<_>, Vec<_>) = held.into_iter().partition(is_row);
    let mut held = held_rows.into_iter().chain(held_rest);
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
    use serde_json::json;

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
