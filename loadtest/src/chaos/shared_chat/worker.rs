//! One writer, and the events that it has yet to write.

use std::collections::VecDeque;

use fastrand::Rng;
use serde::Serialize;
use serde_json::{Value, json};

use super::vocabulary::{Beat, Vocabulary};
use crate::{
    chaos::{entry::LogEntry, marks::Mark},
    transcript::words,
};

const FAIL_ONE_IN: u8 = 4;

/// The `data` of a `run/claim`.
#[derive(Clone, Default, Serialize)]
pub struct Claim {
    pub beside: bool,
    pub within: Option<String>,
    pub name: Option<String>,
    pub key: Option<String>,
}

#[derive(Clone, Default)]
pub struct Worker {
    pub name: String,
    /// Numbers its prompt and its answer. An exchange keeps its ids through rewinds.
    pub exchange: usize,
    pub claim: Option<Claim>,
    pub vocabulary: Vocabulary,
    /// Runs that answer one prompt have the same one.
    pub prompt_seed: Option<u64>,
    /// The writer that its stop names, if it is not for all.
    pub stops: Option<String>,
    beats: VecDeque<Beat>,
    written: Vec<Beat>,
}

impl Worker {
    /// Its name is random, as a real one's is. A counter would give a recreated log entries that
    /// equal the old log's, id and all, which no reader could tell apart.
    pub fn new(beats: impl IntoIterator<Item = Beat>, rng: &mut Rng) -> Self {
        let name = format!("w{:012x}", rng.u64(..1 << 48));
        Self { name, beats: beats.into_iter().collect(), ..Self::default() }
    }

    /// It answers after the `opening`. If that has a claim, it must then be given one.
    pub fn answering(
        exchange: usize,
        opening: &[Beat],
        vocabulary: Vocabulary,
        rng: &mut Rng,
    ) -> Self {
        let ending: &[Beat] = match rng.u8(..FAIL_ONE_IN) {
            0 => &[Beat::Fail],
            _ if opening.contains(&Beat::Claim) => &[Beat::Finish, Beat::End],
            _ => &[Beat::Finish],
        };
        let beats = [opening, &vocabulary.answer(rng), ending].concat();
        Self { exchange, vocabulary, ..Self::new(beats, rng) }
    }

    pub fn next_beat(&self) -> Option<Beat> {
        self.beats.front().copied()
    }

    pub fn is_done(&self) -> bool {
        self.beats.is_empty()
    }

    pub fn has_written(&self, beat: Beat) -> bool {
        self.written.contains(&beat)
    }

    pub fn is_asking(&self) -> bool {
        self.has_written(Beat::Ask) && !self.has_written(Beat::Decide)
    }

    /// The writer whose lane it is.
    pub fn parent(&self) -> Option<&str> {
        self.claim.as_ref()?.within.as_deref()
    }

    /// The writer whose turn its rows are in.
    pub fn run(&self) -> &str {
        self.parent().unwrap_or(&self.name)
    }

    /// Its next beat, the entry for it, and the text that this adds if it shows.
    pub fn write(&mut self, mark: Mark, rng: &mut Rng) -> (Beat, LogEntry, String) {
        let beat = self.beats.pop_front().expect("a worker that is done is not asked to write");
        let words = self.words(beat, mark, rng);
        let text = match &words {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            arguments => arguments.to_string(),
        };
        let author = Some((self.name.clone(), self.written.len()));
        self.written.push(beat);
        (beat, LogEntry::new(author, self.compose(beat, words).to_string()), text)
    }

    fn words(&self, beat: Beat, mark: Mark, rng: &mut Rng) -> Value {
        let say = |rng: &mut Rng, tokens| json!(format!("{}{mark}", words(rng, tokens)));
        match beat {
            Beat::Prompt => say(&mut Rng::with_seed(self.prompt_seed.unwrap_or(rng.u64(..))), 8),
            Beat::Token => say(rng, 1),
            Beat::Call | Beat::Arguments => json!({ "query": say(rng, 4) }),
            Beat::Output => say(rng, 12),
            Beat::Title => say(rng, 3),
            _ => Value::Null,
        }
    }

    fn compose(&self, beat: Beat, words: Value) -> Value {
        let (prompt, answer) = (format!("u{}", self.exchange), format!("m{}", self.exchange));
        let (kind, data) = match beat {
            Beat::Claim => ("run/claim", json!(self.claim)),
            Beat::Edit => ("chat/rewind", json!({ "from": prompt })),
            Beat::Regenerate => ("chat/rewind", json!({ "from": answer })),
            Beat::Prompt => ("user/message", json!({ "id": prompt, "content": words })),
            Beat::Ask => ("approval/asked", json!({ "id": "q" })),
            Beat::Decide => ("approval/decided", json!({ "id": "q", "outcome": "approved" })),
            Beat::End => ("run/end", json!({ "own": true })),
            Beat::Fail => ("run/end", json!({ "reason": "error", "own": self.claim.is_some() })),
            Beat::Stop => ("run/end", json!({ "reason": "aborted", "writer": self.stops })),
            Beat::Title => ("session/title", json!({ "title": words })),
            _ => {
                let step = self.written.iter().filter(|beat| **beat == Beat::StartStep).count();
                return self.vocabulary.spell(beat, &answer, step, words);
            }
        };
        json!({ "type": kind, "data": data })
    }
}
