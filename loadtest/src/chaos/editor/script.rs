//! An editor's entries. Each thing that it does has a writer of its own, and each message a mark.

use std::collections::{BTreeSet, VecDeque};

use fastrand::Rng;
use foldgate_projection::Selection;
use serde_json::{Value, json};

use super::chat::{Chat, Effect, Row};
use crate::{
    chaos::{
        entry::{LogEntry, StreamId, fold_of},
        marks::{Mark, marks_in},
        sidebar,
    },
    transcript::words,
};

#[derive(Clone)]
pub struct Step {
    pub entry: LogEntry,
    pub effect: Effect,
    /// The text that it removes for good.
    pub removes: BTreeSet<Mark>,
}

/// One thing that an editor does. Each batch is written at once, so that no loss parts its entries.
#[derive(Default)]
pub struct Deed {
    pub batches: VecDeque<Vec<Step>>,
    writer: String,
    steps: usize,
}

impl Deed {
    /// After a loss, which may have taken the end of a run.
    pub fn stop(rng: &mut Rng) -> Self {
        let mut deed = Self::new(rng);
        deed.begin("run/end", json!({ "reason": "aborted" }), Effect::Nothing);
        deed
    }

    /// `chat` is what the `script` has made.
    pub fn any(chat: &Chat, script: &[Step], mark: impl Fn() -> Mark, rng: &mut Rng) -> Self {
        let (mut deed, turns) = (Self::new(rng), Vec::from_iter(chat.turns().enumerate()));
        let answered = turns.iter().filter_map(|(nth, turn)| Some((*nth, turn.reply_id()?)));
        let forked = Vec::from_iter(turns.iter().filter(|(_, turn)| turn.versions().0 > 1));
        let remark = rng.choice(chat.remarks());
        match (rng.u8(..15), rng.choice(Vec::from_iter(answered)), rng.choice(forked), remark) {
            (0..3, Some((turn, reply)), ..) => {
                deed.begin("run/claim", json!({}), Effect::Nothing);
                deed.add("chat/rewind", json!({ "from": reply }), Effect::Regenerate(turn));
                deed.answer(mark, rng);
            }
            (3..6, _, Some((nth, turn)), _) => {
                let (count, shown) = turn.versions();
                let answer = (shown + rng.usize(1..count)) % count;
                let version = version_id(script, *nth, answer);
                let effect = Effect::Switch(*nth, answer);
                deed.begin("chat/switch", json!({ "version": version }), effect);
            }
            (6..8, .., Some(Row { id: Some(id), text })) => {
                let delete = Effect::Delete(id.clone());
                deed.begin("chat/delete", json!({ "id": id }), delete).removes = marks_in(text);
            }
            // It has no mark, since a purge keeps only the latest of its text.
            (12.., ..) => {
                let data = sidebar::update("an editor", rng)["data"].take();
                deed.begin("session/update", data, Effect::Nothing);
            }
            (choice, ..) => {
                let (prompt, data) = deed.message("prompt", mark(), rng);
                let from = prompt.id.clone();
                deed.begin("run/claim", json!({}), Effect::Nothing);
                deed.add("user/message", data, Effect::Prompt(prompt));
                deed.answer(mark, rng);
                // The first prompt is the title, also of the copies.
                if choice == 8 && !turns.is_empty() {
                    let all = deed.batches.iter().flatten();
                    let marks = all.flat_map(|step| marks_in(&step.entry.event)).collect();
                    let data = json!({ "from": from, "discard": true });
                    deed.begin("chat/rewind", data, Effect::DiscardLastTurn).removes = marks;
                }
            }
        }
        deed
    }

    fn new(rng: &mut Rng) -> Self {
        Self { writer: format!("{:012x}", rng.u64(..1 << 48)), ..Self::default() }
    }

    fn answer(&mut self, mark: impl Fn() -> Mark, rng: &mut Rng) {
        self.add("turn/start", json!({}), Effect::Nothing);
        // It shows nothing, so it can be held back to leave a hole.
        self.add("heartbeat", json!({}), Effect::Nothing);
        let (of_reply, mut reply) = (mark(), String::new());
        for _ in 0..rng.usize(1..4) {
            let text = format!("{}{of_reply}", words(rng, 2));
            reply.push_str(&text);
            let data = json!({ "chunk": { "type": "text-delta", "text": text } });
            self.add("assistant/chunk", data, Effect::Token(text));
            self.batches.push_back(Vec::new());
        }
        let id = format!("reply-{}", self.writer);
        self.add("assistant/message", json!({ "id": id, "content": reply }), Effect::Name(id));
        let (remark, data) = self.message("remark", mark(), rng);
        self.add("step/start", json!({}), Effect::Nothing);
        self.add("assistant/message", data, Effect::Remark(remark));
        self.begin("turn/end", json!({}), Effect::Nothing);
        self.add("run/end", json!({ "own": true }), Effect::Nothing);
    }

    /// With the `data` of its event.
    fn message(&self, role: &str, mark: Mark, rng: &mut Rng) -> (Row, Value) {
        let (id, text) = (format!("{role}-{}", self.writer), format!("say{}{mark}", words(rng, 2)));
        let data = json!({ "id": id, "content": text });
        (Row { id: Some(id), text }, data)
    }

    /// Adds a step in a batch of its own.
    fn begin(&mut self, kind: &str, data: Value, effect: Effect) -> &mut Step {
        self.batches.push_back(Vec::new());
        self.add(kind, data, effect)
    }

    fn add(&mut self, kind: &str, data: Value, effect: Effect) -> &mut Step {
        let event = json!({ "type": kind, "data": data }).to_string();
        let entry = LogEntry::new(Some((self.writer.clone(), self.steps)), event);
        self.steps += 1;
        let batch = self.batches.back_mut().expect("a deed starts with `begin`");
        batch.push(Step { entry, effect, removes: BTreeSet::new() });
        batch.last_mut().expect("it has just been added")
    }
}

/// Ids are opaque, so this comes from a fold, of entries that no purge has touched.
fn version_id(script: &[Step], turn: usize, answer: usize) -> Value {
    let log = (1..).zip(script).map(|(id, step)| (StreamId(1, id), step.entry.clone()));
    let nodes = fold_of("s", &Vec::from_iter(log)).nodes(Selection::default());
    let prompt = nodes.iter().map(|it| json!(it)).filter(|it| it["kind"] == "user").nth(turn);
    prompt.unwrap_or_default()["data"]["versions"]["answer"]["ids"][answer].clone()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chaos::{judge::check_chat, marks::Marks};

    #[test]
    fn a_script_folds_to_its_tree_after_every_batch_wherever_a_run_is_stopped() {
        for seed in 0..4 {
            let (marks, rng) = (Marks::default(), &mut Rng::with_seed(seed));
            let (mut chat, mut script, mut log) = (Chat::default(), Vec::new(), Vec::new());
            for _ in 0..25 {
                let Deed { mut batches, .. } = Deed::any(&chat, &script, || marks.begin("s"), rng);
                if rng.u8(..4) == 0 {
                    batches.truncate(rng.usize(..batches.len()));
                    batches.extend(Deed::stop(rng).batches);
                }
                for batch in batches {
                    for step in batch {
                        chat.apply(&step.effect);
                        log.push((StreamId(1, log.len() as u64), step.entry.clone()));
                        script.push(step);
                    }
                    check_chat(&chat, &fold_of("s", &log)).unwrap();
                }
                assert!(fold_of("s", &log).unfinished().is_none());
            }
        }
    }
}
