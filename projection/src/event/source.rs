//! A log's own event, for definitions that read types the built-in vocabularies lack.

use std::cell::OnceCell;

use serde_json::Value;

use crate::json_text;

/// One event as the producer wrote it.
#[derive(Debug)]
pub struct Source<'a> {
    name: &'a str,
    pub(crate) text: &'a str,
    json: OnceCell<Value>,
    /// Whether a vocabulary knows it too.
    pub(crate) is_known: bool,
}

impl<'a> Source<'a> {
    pub(crate) fn new(name: &'a str, text: &'a str, is_known: bool) -> Self {
        Self { name, text, json: OnceCell::new(), is_known }
    }

    /// Its `type`.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// The whole event. It is parsed on first use, so check [`name`](Self::name) first.
    pub fn json(&self) -> &Value {
        self.json.get_or_init(|| json_text::parse(self.text).unwrap_or_default())
    }
}
