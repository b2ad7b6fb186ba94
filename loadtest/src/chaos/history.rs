//! What makes a view right in mid-stream.

use std::{collections::HashSet, sync::Arc};

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::client::{View, text_of};

/// Each text that a session has had at each position, including those that Redis has since lost.
#[derive(Clone, Default)]
pub struct History(Arc<Mutex<HashSet<u64>>>);

impl History {
    pub fn record(&self, position: usize, text: &str) {
        self.0.lock().insert(Self::digest(position, text));
    }

    pub fn holds(&self, position: usize, text: &str) -> bool {
        self.0.lock().contains(&Self::digest(position, text))
    }

    fn digest(position: usize, text: &str) -> u64 {
        xxh3_64_with_seed(text.as_bytes(), position as u64)
    }
}

/// A view may lag, or show a tail that Redis has lost. But unless it says that it is partial, it
/// must show all that the agent had written at its position, in one version of the log.
///
/// `None` if the view does say so.
pub fn judge_mid_stream(view: &View, history: &History) -> Option<Result<()>> {
    let (nodes, position) = (view.nodes(), view.position);
    if view.has_earlier || nodes.iter().any(|node| node["data"]["code"] == "gap") {
        return None;
    }
    let text = text_of(nodes);
    if history.holds(position, &text) {
        return Some(Ok(()));
    }
    let end = &text[text.floor_char_boundary(text.len().saturating_sub(80))..];
    Some(Err(anyhow!(
        "its text is not one that the log had at position {position}; it ends {end:?}"
    )))
}
