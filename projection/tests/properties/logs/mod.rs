//! Generated logs. Each is a list of short scenes, drawn with few ids and with events left out, so
//! that scenes collide, overlap and break off.

mod acp;
mod ag_ui;
mod ai_sdk;
mod anthropic;
mod claude_code;
mod edits;
mod native;
mod openai;

use std::fmt;

use fastrand::Rng;
use foldgate_projection::Part;
use proptest::{collection::vec, prelude::*};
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

type Scene = fn(&mut Writer);

pub static VOCABULARIES: [&[Scene]; 11] = [
    &[native::scene],
    &[ag_ui::scene],
    &[ai_sdk::scene],
    &[anthropic::scene],
    &[claude_code::scene],
    &[claude_code::transcript],
    &[openai::responses],
    &[openai::chat_completions],
    &[acp::scene],
    &[native::scene, native::scene, ag_ui::scene, ag_ui::scene, ai_sdk::scene, native::plugin],
    &[
        native::scene,
        ag_ui::scene,
        ai_sdk::scene,
        anthropic::scene,
        claude_code::scene,
        claude_code::transcript,
        openai::responses,
        openai::chat_completions,
        acp::scene,
    ],
];

/// A failing log shrinks by dropping scenes.
pub fn logs() -> impl Strategy<Value = Vec<Event>> {
    (0..VOCABULARIES.len(), vec(any::<u64>().no_shrink(), 1..30))
        .prop_map(|(vocabulary, seeds)| log(VOCABULARIES[vocabulary], seeds))
}

pub fn log(scenes: &[Scene], seeds: impl IntoIterator<Item = u64>) -> Vec<Event> {
    let mut writer = Writer { rng: Rng::with_seed(0), events: Vec::new() };
    for seed in seeds {
        writer.rng.seed(seed);
        let scene = if writer.one_in(7) { edits::scene } else { writer.pick(scenes) };
        scene(&mut writer);
    }
    writer.events
}

pub struct Writer {
    rng: Rng,
    events: Vec<Event>,
}

impl Writer {
    fn write(&mut self, event: Value) {
        // A `String` cannot hold half a character, so two private ones stand in until here.
        let json = event.to_string().replace('\u{e000}', "\\ud83d").replace('\u{e001}', "\\ude00");
        self.events.push(Event { json, only_extends: None });
    }

    fn usually(&mut self, event: Value) {
        if !self.one_in(5) {
            self.write(event);
        }
    }

    /// Writes two deltas of `part`, or of plain text.
    fn stream(&mut self, part: Option<Part>, delta: impl Fn(String) -> Value) {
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

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn number(&mut self) -> u64 {
        self.rng.u64(..3)
    }

    fn id(&mut self, prefix: &str) -> String {
        format!("{prefix}{}", self.pick(&["1", "2", "3", " é/~"]))
    }

    fn text(&mut self) -> String {
        self.pick(&["Hello", " there", "", " ", "a\n\"b\"\u{2028}", "é\u{e000}", "\u{e001}!"])
            .into()
    }

    /// Content of `part`. Now and then it is long enough to be cut to a preview.
    fn secret(&mut self, part: Part) -> String {
        let padding = if self.one_in(25) { "€".repeat(5_500) } else { self.text() };
        format!("{}{padding}", marker(part))
    }

    fn value(&mut self) -> Value {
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
