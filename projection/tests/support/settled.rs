//! What a settled log must keep of a fold.

use foldgate_projection::{Fold, HistoryFormat, Parts, Selection, Target, Targets};
use serde_json::{Value, json};

/// Every node and every history. Keys and anchors are opaque, and only the chat has an order.
pub fn all_that_shows(fold: &Fold) -> Vec<Value> {
    let mut nodes = fold.nodes(Selection::new(Targets::ALL, Parts::NONE));
    nodes.sort_by_cached_key(|node| match node.target {
        Target::Chat => String::new(),
        _ => node.kind.clone(),
    });
    let nodes = nodes.into_iter().map(|mut node| {
        (node.key, node.anchor_seq) = Default::default();
        json!(node)
    });
    let history = |format: &HistoryFormat| serde_json::from_slice(&fold.history(*format)).unwrap();
    nodes.chain(HistoryFormat::ALL.iter().map(history)).collect()
}

/// The first thing that the two do not show alike.
pub fn difference(one: &Fold, other: &Fold) -> Option<String> {
    let [one, other] = [one, other].map(all_that_shows);
    let at = (0..one.len().max(other.len())).find(|at| one.get(*at) != other.get(*at))?;
    let [one, other] = [one, other].map(|all| json!(all.get(at)).to_string());
    Some(format!("\n{one:.1500}\n{other:.1500}"))
}
