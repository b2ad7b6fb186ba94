//! The lines of an SSE capture that mean something, though they hold no event.

use std::mem;

use serde_json::{Value, json};

/// The chunk of usage with which Chat Completions closes a stream, with no counts in it.
const CLOSING_CHUNK: &[u8] = br#"{"choices":[],"usage":{}}"#;

#[derive(Default)]
pub struct Capture {
    has_data: bool,
    /// The latest chunk of Chat Completions that had a delta.
    last_delta: Vec<u8>,
}

impl Capture {
    /// Takes the value of a `data:` field. `[DONE]` is an event only if no reason has ended its stream.
    pub fn read_data(&mut self, data: &mut Vec<u8>) {
        self.has_data = true;
        let is_delta = |text: &str| text.contains(r#""choices""#) && text.contains(r#""delta""#);
        if data == b"[DONE]" {
            let last: Value =
                serde_json::from_slice(&mem::take(&mut self.last_delta)).unwrap_or_default();
            let choice = &last["choices"][0];
            let is_open =
                choice.is_object() && choice["finish_reason"].as_str().is_none_or(str::is_empty);
            *data = if is_open { CLOSING_CHUNK.into() } else { Vec::new() };
        } else if str::from_utf8(data).is_ok_and(is_delta) {
            self.last_delta.clone_from(data);
        }
    }

    /// Makes an event of an `error:` line. Outside a capture, one of plain words is only a bad line.
    pub fn read_error(&mut self, line: &mut Vec<u8>) {
        let text = String::from_utf8_lossy(line.strip_prefix(b"error:").unwrap_or(line));
        let event = match serde_json::from_str::<Value>(&text) {
            Ok(event) if !event["error"].is_null() => event,
            Ok(error @ Value::Object(_)) => json!({ "error": error }),
            Ok(error @ Value::String(_)) if self.has_data => json!({ "error": error }),
            _ if self.has_data => json!({ "error": text.trim() }),
            _ => return,
        };
        self.last_delta.clear();
        *line = event.to_string().into();
    }
}
