//! A history as JSON. Each message is encoded as soon as it is whole, since a `Value` takes many
//! times the memory.

use serde_json::Value;

pub(super) struct Output {
    json: Vec<u8>,
    is_empty: bool,
}

impl Output {
    pub fn new(position: u64) -> Self {
        Self { json: format!(r#"{{"position":{position},"messages":["#).into(), is_empty: true }
    }

    pub fn push(&mut self, message: Value) {
        self.json.extend((!std::mem::take(&mut self.is_empty)).then_some(b','));
        // Writing a `Value` to memory cannot fail.
        let _ = serde_json::to_writer(&mut self.json, &message);
    }

    pub fn extend(&mut self, messages: impl IntoIterator<Item = Value>) {
        messages.into_iter().for_each(|message| self.push(message));
    }

    pub fn finish(mut self, is_incomplete: bool) -> Vec<u8> {
        self.json.extend(if is_incomplete { r#"],"incomplete":true}"# } else { "]}" }.bytes());
        self.json
    }
}
