//! A change to one place in a node, and the changes that turn one JSON value into another.

use std::{borrow::Cow, fmt::Write, sync::Arc};

use json_patch::jsonptr::Token;
use serde::Serialize;
use serde_json::{Value, value::RawValue};

/// An array that needs more edits than this, and one for most items, is sent whole.
const MOST_EDITS_PER_ARRAY: usize = 16;
/// Each edit repeats its path, so what lies below a longer one is sent whole.
const LONGEST_PATH: usize = 256;

/// A JSON Pointer into a node.
pub(crate) type Path = Cow<'static, str>;

#[derive(Clone)]
pub(crate) enum Edit {
    /// The value is encoded once, however many feeds hold it.
    Set(Path, Arc<RawValue>),
    Append(Path, String),
    /// What is at this path must be sent again. It is read from the state when a frame is due, so
    /// a hundred removals from one array encode that array once.
    Resend(Path),
}

impl Edit {
    pub fn set(path: impl Into<Path>, value: &impl Serialize) -> Self {
        Self::Set(path.into(), encode(value))
    }

    /// Adds to `edits` those that turn `old` into `new`, which stand at `path`. Its time follows
    /// the size of `new`, however large `old` is.
    pub fn between(old: &Value, new: &Value, path: &str, edits: &mut Vec<Self>) {
        let mut differences = Differences { path: path.into(), found: Vec::new() };
        differences.value(old, new);
        edits.extend(differences.found.into_iter().map(|(path, difference)| match difference {
            Difference::Value(value) => Self::set(path, value),
            Difference::Suffix(text) => Self::Append(path.into(), text.into()),
        }));
    }
}

pub(crate) fn encode(value: &impl Serialize) -> Arc<RawValue> {
    // Nodes hold only strings, numbers and `Value`s, which always serialize.
    serde_json::value::to_raw_value(value).unwrap_or_default().into()
}

/// No operation takes a member or an item away, so a value that loses one is sent whole.
pub(crate) fn loses_member(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => old.keys().any(|name| !new.contains_key(name)),
        (Value::Array(old), Value::Array(new)) => new.len() < old.len(),
        _ => false,
    }
}

enum Difference<'v> {
    Value(&'v Value),
    Suffix(&'v str),
}

struct Differences<'v> {
    path: String,
    found: Vec<(String, Difference<'v>)>,
}

impl<'v> Differences<'v> {
    fn value(&mut self, old: &Value, new: &'v Value) {
        match (old, new) {
            _ if loses_member(old, new) => self.note(Difference::Value(new)),
            (_, Value::Object(_) | Value::Array(_)) if self.path.len() > LONGEST_PATH => {
                if old != new {
                    self.note(Difference::Value(new));
                }
            }
            (Value::Object(old), Value::Object(new)) => {
                for (name, value) in new {
                    self.member(Token::new(name).encoded(), old.get(name), value);
                }
            }
            (Value::Array(old_items), Value::Array(items)) => {
                let before = self.found.len();
                for (index, item) in items.iter().enumerate() {
                    self.member(index, old_items.get(index), item);
                }
                if self.found.len() - before > MOST_EDITS_PER_ARRAY.max(items.len() / 2) {
                    self.found.truncate(before);
                    self.note(Difference::Value(new));
                }
            }
            _ if old == new => {}
            (Value::String(old), Value::String(new)) if new.starts_with(old) => {
                self.note(Difference::Suffix(&new[old.len()..]));
            }
            _ => self.note(Difference::Value(new)),
        }
    }

    fn member(&mut self, token: impl std::fmt::Display, old: Option<&Value>, new: &'v Value) {
        let parent = self.path.len();
        let _ = write!(self.path, "/{token}");
        match old {
            Some(old) => self.value(old, new),
            None => self.note(Difference::Value(new)),
        }
        self.path.truncate(parent);
    }

    fn note(&mut self, difference: Difference<'v>) {
        self.found.push((self.path.clone(), difference));
    }
}
