//! The operations that turn one rendering of a node into the next.

use std::{fmt::Write, sync::Arc};

use serde_json::{Value, json};

use super::frame::Op;
use crate::node::Node;

/// An array that needs more operations than this, and one for most items, is sent whole.
const MOST_OPS_PER_ARRAY: usize = 16;

pub(super) fn diff(old: Option<&Node>, new: Option<&Node>) -> Vec<Op> {
    match (old, new) {
        (None, None) => Vec::new(),
        (Some(old), None) => vec![Op::Remove { key: old.key.clone() }],
        (old, Some(new)) => old
            .and_then(|old| edit(old, new))
            .unwrap_or_else(|| vec![Op::Put { node: Arc::new(new.clone()) }]),
    }
}

/// `None` if it takes a `put`.
fn edit(old: &Node, new: &Node) -> Option<Vec<Op>> {
    let loses_field = (old.label.is_some() && new.label.is_none())
        || (old.message_id.is_some() && new.message_id.is_none())
        || (!old.truncated.is_empty() && new.truncated.is_empty())
        || loses_member(&old.data, &new.data);
    if loses_field || old.kind != new.kind {
        return None;
    }
    let mut edits = Edits { key: &new.key, path: "/data".into(), ops: Vec::new() };
    edits.value(&old.data, &new.data);
    edits.field("/messageId", &old.message_id, &new.message_id);
    edits.field("/anchorSeq", &old.anchor_seq, &new.anchor_seq);
    edits.field("/visibility", &old.visibility, &new.visibility);
    edits.field("/label", &old.label, &new.label);
    edits.field("/truncated", &old.truncated, &new.truncated);
    Some(edits.ops)
}

fn loses_member(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => old.keys().any(|name| !new.contains_key(name)),
        (Value::Array(old), Value::Array(new)) => new.len() < old.len(),
        _ => false,
    }
}

struct Edits<'a> {
    key: &'a str,
    path: String,
    ops: Vec<Op>,
}

impl Edits<'_> {
    fn field<T: PartialEq + serde::Serialize>(&mut self, path: &str, old: &T, new: &T) {
        if old != new {
            self.ops.push(Op::Set { key: self.key.into(), path: path.into(), value: json!(new) });
        }
    }

    fn value(&mut self, old: &Value, new: &Value) {
        match (old, new) {
            _ if loses_member(old, new) => self.set(new),
            (Value::Object(old), Value::Object(new)) => {
                for (name, value) in new {
                    self.member(name.replace('~', "~0").replace('/', "~1"), old.get(name), value);
                }
            }
            (Value::Array(old_items), Value::Array(items)) => {
                let before = self.ops.len();
                for (index, item) in items.iter().enumerate() {
                    self.member(index, old_items.get(index), item);
                }
                if self.ops.len() - before > MOST_OPS_PER_ARRAY.max(items.len() / 2) {
                    self.ops.truncate(before);
                    self.set(new);
                }
            }
            _ if old == new => {}
            (Value::String(old), Value::String(new)) if new.starts_with(old) => {
                let text = new[old.len()..].into();
                self.ops.push(Op::Append { key: self.key.into(), path: self.path.clone(), text });
            }
            _ => self.set(new),
        }
    }

    fn member(&mut self, token: impl std::fmt::Display, old: Option<&Value>, new: &Value) {
        let parent = self.path.len();
        let _ = write!(self.path, "/{token}");
        match old {
            Some(old) => self.value(old, new),
            None => self.set(new),
        }
        self.path.truncate(parent);
    }

    fn set(&mut self, value: &Value) {
        self.ops.push(Op::Set {
            key: self.key.into(),
            path: self.path.clone(),
            value: value.clone(),
        });
    }
}
