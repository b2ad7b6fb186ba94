//! What a scene writes its events with.

use std::fmt;

use fastrand::Rng;
use foldgate_projection::Part;

use serde_json::{Value, json};

/// Every part that can be hidden, with the marker that all its content carries.
pub const MARKERS: [(Part, &str); 4] = [
    (Part::Reasoning, "#reasoning#"),
    (Part::Context, "#context#"),
    (Part::ToolArguments, "#arguments#"),
    (Part::ToolResults, "#result#"),
];

/// Marks signatures, encrypted content and account details.
pub const NEVER_SHOWN: &str = "#never#";

#[derive(Clone)]
pub struct Event {
    pub json: String,
    /// Set if the event does nothing but add to this part.
    pub only_extends: Option<Part>,
}

impl AsRef<[u8]> for Event {
    fn as_ref(&self) -> &[u8] {
        self.json.as_bytes()
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{:.400}", self.json)
    }
}

pub struct Writer {
    pub rng: Rng,
    pub events: Vec<Event>,
}

impl Writer {
    pub fn write(&mut self, event: Value) {
        // A `String` cannot hold half a character, so two private ones stand in until here.
        let json = event.to_string().replace('\u{e000}', "\\ud83d").replace('\u{e001}', "\\ude00");
        self.events.push(Event { json, only_extends: None });
    }

    pub fn usually(&mut self, event: Value) {
        if !self.one_in(5) {
            self.write(event);
        }
    }

    /// Writes two deltas of `part`, or of plain text.
    pub fn stream(&mut self, part: Option<Part>, delta: impl Fn(String) -> Value) {
        for only_extends in [None, part] {
            let text = part.map(marker).unwrap_or_default();
            let text = if only_extends.is_some() {
                self.text() + text
            } else {
                text.to_owned() + &self.text()
            };
            self.write(delta(text));
            self.events.last_mut().unwrap().only_extends = only_extends;
        }
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    pub fn number(&mut self) -> u64 {
        self.rng.u64(..3)
    }

    pub fn id(&mut self, prefix: &str) -> String {
        format!("{prefix}{}", self.pick(&["1", "2", "3", " é/~"]))
    }

    pub fn text(&mut self) -> String {
        self.pick(&["Hello", " there", "", " ", "a\n\"b\"\u{2028}", "é\u{e000}", "\u{e001}!"])
            .into()
    }

    /// Content of `part`. Now and then it is long enough to be cut to a preview.
    pub fn secret(&mut self, part: Part) -> String {
        let padding = if self.one_in(25) { "€".repeat(5_500) } else { self.text() };
        format!("{}{padding}", marker(part))
    }

    pub fn value(&mut self) -> Value {
        let text = self.text();
        self.pick(&[
            json!({ "list": [1, 2, 3], "a/b": { "~": text } }),
            json!({ "list": [text], "n": 0.5 }),
            json!({ "list": [] }),
            json!(text),
            json!(null),
        ])
    }
}

fn marker(part: Part) -> &'static str {
    MARKERS.iter().find(|(marked, _)| *marked == part).unwrap().1
}
