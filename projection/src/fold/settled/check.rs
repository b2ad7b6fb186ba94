//! Folds a settled log again, to see that it has all of the conversation.

use super::{error::NotSettled, write::Purpose};
use crate::{
    assembler::{Lens, Store},
    entry::{Entry, Fault, Origin},
    fold::Fold,
    history::HistoryFormat,
    node::Node,
    selection::{Parts, Target, Targets},
};

impl Fold {
    pub(super) fn check(&self, events: &[String], purpose: Purpose) -> Result<(), NotSettled> {
        let mut again = self.emptied();
        for (line, event) in (1..).zip(events) {
            match again.push(Entry::new(Origin::Line(line), Some(event.as_bytes()))) {
                Some(fault @ (Fault::TooLarge(_) | Fault::TooDeep(_))) => {
                    return Err(NotSettled::OverLimit(fault));
                }
                _ if again.take_counts().bad > 0 => {
                    return Err(NotSettled::Differs(format!("its event {line}")));
                }
                _ => {}
            }
        }
        let stores = [self, &again].map(|fold| &fold.state.view.assembler.store);
        let [shown, shown_again] =
            stores.map(|store| store.render_all(Targets::ALL, &Lens::whole(Parts::NONE)));
        same_nodes(shown, shown_again, "")?;
        if purpose == Purpose::Purge {
            let [aside, aside_again] = stores.map(Store::render_aside);
            same_nodes(aside, aside_again, " that is set aside")?;
        }
        match HistoryFormat::ALL.iter().find(|it| self.history(**it) != again.history(**it)) {
            Some(format) => Err(NotSettled::Differs(format!("the {format} history"))),
            None => Ok(()),
        }
    }
}

/// Keys are opaque, and so is the order of the nodes outside the chat and the history.
fn same_nodes(mut nodes: Vec<Node>, mut again: Vec<Node>, which: &str) -> Result<(), NotSettled> {
    for nodes in [&mut nodes, &mut again] {
        for node in &mut *nodes {
            node.key.clear();
            if !matches!(node.target, Target::Chat | Target::Model) {
                (node.anchor_seq, node.location) = Default::default();
            }
        }
        nodes.sort_by(|one, other| {
            (one.anchor_seq, &one.kind).cmp(&(other.anchor_seq, &other.kind))
        });
    }
    let at = nodes.iter().zip(&again).take_while(|(node, its)| node == its).count();
    match nodes.get(at).or(again.get(at)) {
        Some(node) => Err(NotSettled::Differs(format!("a {} node{which}", node.kind))),
        None => Ok(()),
    }
}
