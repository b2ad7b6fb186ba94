//! A JSON value that a producer edits with JSON Patch, and that its node shows at `/data/value`.

mod edits;
mod transaction;

use std::sync::Arc;

use json_patch::PatchOperation;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use self::{edits::VALUE_PATH, transaction::Transaction};
use crate::{
    assembler::{Edit, Editor},
    event::Event,
    heap,
};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::definitions) struct Document {
    /// Shared with a view while that is encoded, which saves a copy of what may be megabytes.
    #[serde(deserialize_with = "without_slack")]
    value: Arc<Value>,
    /// Patches that did not apply, since the value was last given whole.
    rejected: u64,
    /// The value's memory.
    bytes: usize,
    /// The value is nested no deeper than this.
    depth: usize,
}

impl Document {
    pub fn new(value: &Value) -> Self {
        let heap::Size { depth, bytes } = heap::size(value);
        Self { value: value.clone().into(), rejected: 0, bytes, depth }
    }

    pub fn measure(&mut self) {
        heap::Size { depth: self.depth, bytes: self.bytes } = heap::size(&self.value);
    }

    pub fn value(&self) -> Arc<Value> {
        self.value.clone()
    }

    pub fn rejected(&self) -> Option<u64> {
        (self.rejected > 0).then_some(self.rejected)
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// What is at this path of the node.
    pub fn part(&self, path: &str) -> Option<&Value> {
        self.value.pointer(path.strip_prefix(VALUE_PATH)?)
    }

    /// Takes a whole new value, unless the node would lose its count of rejected patches, which no
    /// edit can say.
    pub fn replace(&mut self, value: &Value, editor: &mut Editor<'_>) -> bool {
        if self.rejected > 0 {
            return false;
        }
        let old = std::mem::replace(self, Self::new(value)).value;
        if *old != *value {
            editor.all(|| {
                let mut edits = Vec::new();
                Edit::between(&old, value, VALUE_PATH, &mut edits);
                edits
            });
        }
        true
    }

    /// Applies all of `patch` or none of it, and says which.
    pub fn patch(&mut self, patch: &[Value], event: &Event<'_>, editor: &mut Editor<'_>) -> bool {
        editor.allowance.refill(event.log_bytes);
        let applied = self.try_patch(patch, editor).is_some();
        if !applied {
            self.rejected = self.rejected.saturating_add(1);
            editor.all(|| vec![Edit::set("/data/rejectedPatches", &self.rejected)]);
        }
        applied
    }

    fn try_patch(&mut self, patch: &[Value], editor: &mut Editor<'_>) -> Option<()> {
        let is_known = |op: &&Value| {
            matches!(
                op["op"].as_str(),
                Some("add" | "remove" | "replace" | "move" | "copy" | "test")
            )
        };
        let ops: Vec<_> = patch.iter().filter(is_known).map(parse).collect::<Option<_>>()?;
        let size = heap::Size { depth: self.depth, bytes: self.bytes };
        let (steps, size) = Transaction::run(&mut self.value, size, &ops, editor.allowance)?;
        (self.depth, self.bytes) = (size.depth, size.bytes);
        editor.all(|| edits::of(&steps));
        Some(())
    }
}

fn parse(op: &Value) -> Option<PatchOperation> {
    let mut op = op.clone();
    // Python cannot call a field `from`.
    if let Some(from) = op.as_object_mut()?.remove("from_") {
        op["from"] = from;
    }
    serde_json::from_value(op).ok()
}

/// Parsed arrays have spare room, up to three times their length, and a clone has none.
fn without_slack<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<Value>, D::Error> {
    Value::deserialize(deserializer).map(|parsed| Value::clone(&parsed).into())
}
