//! Roughly what it costs to render and encode things, counted in bytes of plain text.

use serde_json::Value;

use super::frame::Op;
use crate::node::Node;

/// A JSON value is allocated, copied and dropped, which takes as long as this much text does.
pub(crate) const PER_VALUE: usize = 64;
/// The same for a node's key, kind, location and so on.
pub(crate) const PER_NODE: usize = 512;
/// This much takes a fraction of a millisecond.
pub(crate) const SHORT: usize = 256 << 10;

/// What a piece of work may still spend.
#[derive(Clone, Copy)]
pub(super) struct Budget(pub usize);

impl Budget {
    pub fn is_spent(self) -> bool {
        self.0 == 0
    }

    pub fn spend(&mut self, size: usize) {
        self.0 = self.0.saturating_sub(size);
    }

    pub fn spend_on_node(&mut self, node: &Node) {
        self.spend(PER_NODE + node.id.len());
        self.spend_on_value(&node.data);
    }

    pub fn spend_on_op(&mut self, op: &Op) {
        match op {
            Op::Put { node } => self.spend_on_node(node),
            Op::Remove { key } => self.spend(PER_VALUE + key.len()),
            Op::Append { path, text, .. } => self.spend(PER_VALUE + path.len() + text.len()),
            Op::Set { path, value, .. } => self.spend(PER_VALUE + path.len() + value.get().len()),
        }
    }

    /// It stops once nothing is left, so a huge value takes no longer to judge than the budget.
    fn spend_on_value(&mut self, value: &Value) {
        self.spend(PER_VALUE);
        match value {
            Value::String(text) => self.spend(text.len()),
            Value::Array(items) => self.spend_on_members(items.iter().map(|item| (0, item))),
            Value::Object(members) => {
                self.spend_on_members(members.iter().map(|(name, value)| (name.len(), value)));
            }
            _ => {}
        }
    }

    fn spend_on_members<'v>(&mut self, members: impl Iterator<Item = (usize, &'v Value)>) {
        for (name_bytes, value) in members {
            if self.is_spent() {
                return;
            }
            self.spend(name_bytes);
            self.spend_on_value(value);
        }
    }
}
