//! A made-up conversation: its native events, and the text that a view of them must show.
//!
//! The text is built beside the events and not by folding them, so it also checks the fold.

use std::{collections::HashMap, hash::Hash};

use serde_json::{Value, json};

/// As short as real models' tokens, which average three or four characters. None is blank,
/// because a reply has no node while it is.
const TOKENS: [&str; 24] = [
    " the", " a", " of", " to", " in", " is", " log", " view", " node", " fold", " key", " run",
    "ing", "ed", "s", "er", ",", ".", " and", " that", " with", " café", " it", ".\n",
];

/// Tokens in a reply of a long log: a few paragraphs.
pub const LONG_REPLY_TOKENS: usize = 500;

/// The events of a turn that come before its first token.
pub const OPENING_EVENTS: usize = 3;
const CLOSING_EVENTS: usize = 5;

pub const USER: &str = "\n[user] ";
pub const ASSISTANT: &str = "\n[assistant] ";
pub const TOOL: &str = "\n[tool] ";

/// Numbers a chat's turns as their answers first show, so that a text need not know a fold's numbers.
#[derive(Default)]
pub struct Turns<T>(HashMap<T, usize>);

impl<T: Hash + Eq> Turns<T> {
    /// What follows the heading of the next row. Only a row with a lane has anything there.
    pub fn label(&mut self, turn: Option<T>, lane: Option<&str>) -> String {
        let next = self.0.len() + 1;
        let number = turn.map_or(0, |turn| *self.0.entry(turn).or_insert(next));
        lane.map_or_else(String::new, |lane| format!("({lane} in turn {number})"))
    }
}

/// Turns of one shape: a prompt, a streamed reply, and a tool call with its result.
#[derive(Clone)]
pub struct Transcript {
    rng: fastrand::Rng,
    reply_tokens: usize,
    splits_emoji: bool,
    /// Ends each piece of text from now on.
    pub suffix: String,
    /// Never rewinds, as a producer's clock does not.
    clock: u64,
    events: Vec<String>,
    text: String,
    /// The length of `text` at each position, from 0.
    lengths: Vec<usize>,
}

impl Transcript {
    pub fn new(seed: u64, reply_tokens: usize) -> Self {
        Self {
            rng: fastrand::Rng::with_seed(seed),
            reply_tokens,
            splits_emoji: false,
            suffix: String::new(),
            clock: 1_790_000_000_000,
            events: Vec::new(),
            text: String::new(),
            lengths: vec![0],
        }
    }

    /// Every reply will hold an emoji whose surrogate pair is split between two tokens.
    pub fn splitting_emoji(self) -> Self {
        Self { splits_emoji: true, ..self }
    }

    /// The same events so far, after which it says other things at other times.
    pub fn branch(&self, seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        Self { clock: self.clock + rng.u64(..1 << 24), rng, ..self.clone() }
    }

    /// The events so far. Each one's index is its `seq`.
    pub fn events(&self) -> &[String] {
        &self.events
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// What the first `position` events show.
    pub fn text_at(&self, position: usize) -> &str {
        &self.text[..self.lengths[position]]
    }

    /// Forgets the events from `position` on. Those that take their place will say other things.
    pub fn rewind(&mut self, position: usize) {
        self.events.truncate(position);
        self.lengths.truncate(position + 1);
        self.text.truncate(self.lengths[position]);
    }

    /// Makes `count` more events, and returns them.
    pub fn extend(&mut self, count: usize) -> &[String] {
        let first = self.events.len();
        for seq in first..first + count {
            let (kind, data) = self.compose(seq);
            self.clock += self.rng.u64(1..12);
            let time = self.clock;
            self.events
                .push(format!(r#"{{"type":"{kind}","seq":{seq},"time":{time},"data":{data}}}"#));
            self.lengths.push(self.text.len());
        }
        &self.events[first..]
    }

    fn compose(&mut self, seq: usize) -> (&'static str, String) {
        let closing = OPENING_EVENTS + self.reply_tokens;
        let (turn, beat) = (seq / (closing + CLOSING_EVENTS) + 1, seq % (closing + CLOSING_EVENTS));
        let call = format!("call-{turn}");
        let (kind, data) = match beat {
            0 => ("turn/start", json!({ "turn": turn })),
            1 => ("step/start", json!({ "turn": turn, "step": 1 })),
            2 => ("user/message", json!({ "content": self.say(USER, 8) })),
            _ if beat < closing => {
                let text = self.token(beat - OPENING_EVENTS);
                let chunk = format!(r#"{{"type":"text-delta","index":0,"text":{text}}}"#);
                return (
                    "assistant/chunk",
                    format!(r#"{{"turn":{turn},"step":1,"chunk":{chunk}}}"#),
                );
            }
            _ => match beat - closing {
                0 => {
                    let reply = self.text.rsplit(ASSISTANT).next();
                    ("assistant/message", json!({ "turn": turn, "step": 1, "content": reply }))
                }
                1 => {
                    let arguments = self.say(TOOL, 4);
                    ("tool/call", json!({ "callId": call, "name": "find", "arguments": arguments }))
                }
                2 => ("tool/result", json!({ "callId": call, "content": self.say("", 12) })),
                3 => ("step/end", json!({ "turn": turn, "step": 1 })),
                _ => ("turn/end", json!({ "turn": turn, "reason": { "kind": "completed" } })),
            },
        };
        (kind, data.to_string())
    }

    /// The reply's token at `index`, as a JSON string.
    fn token(&mut self, index: usize) -> String {
        match index {
            0 => self.say(ASSISTANT, 1).to_string(),
            2 if self.splits_emoji => r#""\ud83e""#.into(),
            3 if self.splits_emoji => {
                self.text.push('\u{1f980}');
                r#""\udd80""#.into()
            }
            _ => self.say("", 1).to_string(),
        }
    }

    fn say(&mut self, heading: &str, tokens: usize) -> Value {
        let words = words(&mut self.rng, tokens) + &self.suffix;
        self.text.extend([heading, &words]);
        words.into()
    }
}

pub fn words(rng: &mut fastrand::Rng, tokens: usize) -> String {
    (0..tokens).map(|_| TOKENS[rng.usize(..TOKENS.len())]).collect()
}

#[cfg(test)]
mod tests {
    use foldgate_projection::{Entry, Fold, Limits, Origin, Registry, Selection};

    use super::*;
    use crate::client::text_of;

    #[test]
    fn the_known_text_is_what_a_fold_shows_at_every_position() {
        let mut transcript = Transcript::new(1, 6).splitting_emoji();
        transcript.extend(40);
        let lost = transcript.text().to_owned();
        transcript.rewind(20);
        transcript.extend(20);
        assert_ne!(transcript.text(), lost);

        let mut fold = Fold::new("s", Registry::built_in(), Limits::default());
        for (seq, event) in transcript.events().iter().enumerate() {
            assert_eq!(fold.push(Entry::new(Origin::Line(1), Some(event.as_bytes()))), None);
            let nodes: Vec<_> = fold.nodes(Selection::default()).iter().map(|n| json!(n)).collect();
            assert_eq!(text_of(&nodes), transcript.text_at(seq + 1), "after event {seq}");
        }
    }
}
