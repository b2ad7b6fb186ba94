//! A JSON value that a producer edits with JSON Patch.

use json_patch::{CopyOperation, MoveOperation, PatchOperation};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::limits::Limits;

/// `copy` can double a value with each operation, so a few bytes of patch could fill any memory.
const MOST_BYTES_AFTER_COPY: usize = 64 << 20;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(in crate::definitions) struct Document {
    pub value: Value,
    /// Patches that did not apply, since the value was last given whole.
    pub rejected: u64,
}

impl Document {
    pub fn new(value: Value) -> Self {
        Self { value, rejected: 0 }
    }

    /// Applies all of `patch` or none of it, and says which.
    pub fn patch(&mut self, patch: &[Value]) -> bool {
        let applied = self.try_patch(patch).is_some();
        self.rejected += u64::from(!applied);
        applied
    }

    fn try_patch(&mut self, patch: &[Value]) -> Option<()> {
        let is_known = |op: &&Value| {
            matches!(
                op["op"].as_str(),
                Some("add" | "remove" | "replace" | "move" | "copy" | "test")
            )
        };
        let ops: Vec<_> = patch.iter().filter(is_known).map(parse).collect::<Option<_>>()?;
        if !ops.iter().any(|op| matches!(op, PatchOperation::Copy(_) | PatchOperation::Move(_))) {
            ops.iter().try_for_each(|op| bytes_placed(op, &self.value).map(drop))?;
            return json_patch::patch(&mut self.value, &ops).ok();
        }
        // What these place depends on the operations before them, so go one at a time, on a copy.
        let mut value = self.value.clone();
        let mut budget = MOST_BYTES_AFTER_COPY.saturating_sub(measure(&value).1);
        for op in &ops {
            budget = budget.checked_sub(bytes_placed(op, &value)?)?;
            json_patch::patch(&mut value, std::slice::from_ref(op)).ok()?;
        }
        self.value = value;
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

/// `None` if the operation would nest the document deeper than clients can parse.
fn bytes_placed(op: &PatchOperation, document: &Value) -> Option<usize> {
    let value = match op {
        PatchOperation::Add(add) => &add.value,
        PatchOperation::Replace(replace) => &replace.value,
        PatchOperation::Copy(CopyOperation { from, .. })
        | PatchOperation::Move(MoveOperation { from, .. }) => document.pointer(from.as_str())?,
        PatchOperation::Remove(_) | PatchOperation::Test(_) => return Some(0),
    };
    let (depth, bytes) = measure(value);
    (op.path().count() + depth <= Limits::MAX_NESTING).then_some(bytes)
}

/// A value's depth, and roughly its size in memory.
fn measure(value: &Value) -> (usize, usize) {
    let nest = |(depth, bytes): (usize, usize), (inner, more): (usize, usize)| {
        (depth.max(inner + 1), bytes + more)
    };
    let own = size_of::<Value>();
    match value {
        Value::String(text) => (0, own + text.len()),
        Value::Array(items) => items.iter().map(measure).fold((1, own), nest),
        Value::Object(members) => members
            .values()
            .map(measure)
            .fold((1, own + members.keys().map(String::len).sum::<usize>()), nest),
        _ => (0, own),
    }
}
