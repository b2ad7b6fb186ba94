//! What a person and a backend do, told both to the model and to a log.

use std::collections::BTreeMap;

use fastrand::Rng;
use foldgate_projection::Fold;
use serde_json::{Value, json};

use super::model::{Item, Kind, Tree};
use crate::{logs::turns::vocabularies, support::history};

const NATIVE: usize = 0;
const AG_UI: usize = 1;
const AI_SDK: usize = 2;
const CLAUDE_CODE: usize = 4;
const RESPONSES: usize = 5;
const ACP: usize = 7;
const OPENAI_AGENTS: usize = 9;
pub const VOCABULARIES: usize = 13;

/// What the text of the item with this number carries.
pub fn mark(number: usize) -> String {
    format!("~mark{number}~")
}

/// How the last turn was left.
#[derive(Clone, Copy, Default, PartialEq)]
enum Turn {
    #[default]
    Over,
    Open,
    /// It has ended, with this approval pending.
    Waiting(usize),
}

#[derive(Default)]
pub struct Script {
    pub tree: Tree,
    pub log: Vec<String>,
    /// The id that the fold has given to each of the model's versions.
    pub ids: BTreeMap<usize, String>,
    /// With none, each answer is in any.
    vocabulary: Option<usize>,
    rng: Rng,
    numbers: usize,
    turns: usize,
    turn: Turn,
    /// Every message's id, whatever has become of it.
    messages: Vec<String>,
    deleted: Vec<String>,
    /// The prompts that have been sent since the last turn began.
    unanswered: Vec<String>,
}

impl Script {
    pub fn new(vocabulary: Option<usize>) -> Self {
        Self { vocabulary, ..Self::default() }
    }

    pub fn is_open(&self) -> bool {
        self.turn == Turn::Open
    }

    /// Does one thing. `fold` has the log so far.
    pub fn act(&mut self, seed: u64, fold: &Fold) {
        self.rng.seed(seed);
        match self.rng.u8(..24) {
            0..4 => self.send(),
            4..7 => self.resend(),
            7..12 => self.rewind(false),
            12 => self.rewind(true),
            13..15 => self.delete(),
            15..20 => self.switch(),
            20 => self.answer(),
            21 => self.rate(),
            22 => self.compact(),
            _ => self.snapshot(fold),
        }
    }

    fn one_in(&mut self, count: u8) -> bool {
        self.rng.u8(..count) == 0
    }

    fn write(&mut self, name: &str, data: Value) {
        self.log.push(json!({ "type": name, "data": data }).to_string());
    }

    fn item(&mut self, kind: Kind, ids: &[&str]) -> Item {
        self.numbers += 1;
        let ids: Vec<_> = ids.iter().map(ToString::to_string).collect();
        self.messages.extend(ids.last().cloned());
        let turn = if matches!(kind, Kind::Prompt | Kind::Summary) { 0 } else { self.turns };
        Item { number: self.numbers, kind, ids, turn, rating: None }
    }

    fn say(&mut self, kind: Kind, ids: &[&str]) -> String {
        let item = self.item(kind, ids);
        self.tree.say(item);
        mark(self.numbers)
    }

    fn pick(&mut self, fits: impl Fn(&Item) -> bool) -> Option<Item> {
        let items: Vec<_> = self.tree.shown().into_iter().filter(fits).collect();
        // People mostly edit what is recent.
        let first = if self.rng.bool() { items.len().saturating_sub(3) } else { 0 };
        self.rng.choice(&items[first..]).cloned()
    }

    fn stop(&mut self) {
        if self.is_open() {
            self.write("run/end", json!({ "reason": "aborted" }));
            self.say(Kind::Footer, &[]);
            self.turn = Turn::Over;
        }
    }

    /// The last turn is about to be set aside. If it is open, it ends as an aborted one.
    fn leave_turn(&mut self) {
        if self.is_open() {
            self.say(Kind::Footer, &[]);
        }
        if let Turn::Waiting(approval) = std::mem::take(&mut self.turn) {
            self.tree.change(|item| {
                if item.number == approval {
                    item.kind = Kind::Approval { is_cancelled: true };
                }
            });
        }
    }

    fn send(&mut self) {
        self.stop();
        // It may be a prompt that was rewound, or one that it was an edit of.
        let again = self.rng.choice(self.tree.waiting()).filter(|_| self.rng.bool());
        let id = format!("u{}", self.log.len());
        let mut prompt = again.unwrap_or_else(|| self.item(Kind::Prompt, &[&id]));
        if self.tree.waiting().is_empty() && self.one_in(8) {
            // A prompt with no answer and no versions is edited in place.
            self.write("user/message", json!({ "id": id, "content": mark(prompt.number) }));
            prompt = self.item(Kind::Prompt, &[&id]);
        }
        self.ask(prompt);
    }

    fn ask(&mut self, prompt: Item) {
        self.write("user/message", json!({ "id": prompt.ids[0], "content": mark(prompt.number) }));
        self.unanswered.push(prompt.ids[0].clone());
        self.tree.ask(prompt);
        let waits = matches!(self.turn, Turn::Waiting(_));
        if waits || !self.one_in(8) {
            self.turn = Turn::Over;
            self.begin_answer();
        }
    }

    fn resend(&mut self) {
        let Some(old) = self.pick(|item| item.kind == Kind::Prompt) else { return self.send() };
        let id = &old.ids[0];
        let prompt = if self.rng.bool() { old.clone() } else { self.item(Kind::Prompt, &[id]) };
        // Without a rewind, these would be an edit in place, or an echo.
        let may_be_echo = self.turn != Turn::Over && prompt.number == old.number;
        if self.unanswered.contains(id) || may_be_echo || self.one_in(4) {
            self.write("chat/rewind", json!({ "from": id }));
        }
        self.leave_turn();
        self.tree.rewind(id, false);
        self.ask(prompt);
    }

    fn rewind(&mut self, discard: bool) {
        let is_message = |item: &Item| {
            (item.is_answer() || matches!(item.kind, Kind::Prompt | Kind::Thought))
                && !item.ids.is_empty()
        };
        let Some(item) = self.pick(is_message) else { return self.send() };
        if self.one_in(10) {
            let mut gone = self.messages.iter().filter(|id| self.tree.depth_of(id).is_none());
            let id = gone.rfind(|id| !id.ends_with("result")).cloned();
            return self.write(
                "chat/rewind",
                json!({ "from": id.unwrap_or_default(), "discard": discard }),
            );
        }
        let id = &item.ids[0];
        // The model has no place for versions of what comes before the first prompt.
        let discard = discard || (item.kind != Kind::Prompt && self.tree.depth_of(id) == Some(0));
        self.write("chat/rewind", json!({ "from": id, "discard": discard }));
        self.leave_turn();
        self.tree.rewind(id, discard);
        match item.kind {
            _ if self.one_in(4) => {}
            Kind::Prompt => self.send(),
            _ => self.answer(),
        }
    }

    fn delete(&mut self) {
        let Some(id) = self.rng.choice(&self.messages).cloned() else { return };
        self.stop();
        self.write("chat/delete", json!({ "id": id }));
        self.tree.delete(&id);
        self.deleted.push(id);
    }

    fn switch(&mut self) {
        let (name, id) = match self.rng.choice(&self.ids).map(|(name, id)| (*name, id.clone())) {
            Some(known) if !self.one_in(12) => known,
            _ => (0, self.rng.choice(["", "7", "0-0", "u0", "ffffffff-1"]).unwrap().into()),
        };
        self.write("chat/switch", json!({ "version": id }));
        if self.tree.clone().switch(name) {
            self.leave_turn();
            self.tree.switch(name);
        }
    }

    fn rate(&mut self) {
        let Some(rated) = self.pick(|item| item.is_answer() && !item.ids.is_empty()) else {
            return;
        };
        let (id, rating) = (&rated.ids[0], self.log.len());
        self.write("message/update", json!({ "id": id, "meta": { "rating": rating } }));
        self.tree.change(|item| item.rating = item.is_of(id).then_some(rating).or(item.rating));
    }

    fn compact(&mut self) {
        if self.turn == Turn::Over && self.tree.waiting().is_empty() && !self.log.is_empty() {
            let content = self.say(Kind::Summary, &[]);
            let span = json!({ "op": "replace", "start": 0, "end": self.log.len() - 1 });
            let data = json!({ "content": content, "source": { "kind": "compact-checkpoint" } });
            self.log.push(
                json!({ "type": "user/message", "surfaceOp": span, "data": data }).to_string(),
            );
        }
    }

    /// An AG-UI agent lists the messages that show, or all but those of the last turn.
    fn snapshot(&mut self, fold: &Fold) {
        let shown = self.tree.shown();
        let is_compacted = shown.iter().any(|item| item.kind == Kind::Summary);
        let is_plain = self.turn == Turn::Over && !is_compacted && self.deleted.is_empty();
        if self.vocabulary != Some(AG_UI) || !is_plain {
            return self.switch();
        }
        let mut messages = history(fold, "ag-ui")["messages"].take();
        let last = shown.last().map(|item| item.turn).filter(|turn| *turn > 0 && self.rng.bool());
        if let Some(turn) = last {
            let prefix = format!("m{turn}_");
            let is_kept = |message: &&Value| !message.to_string().contains(&prefix);
            messages = messages.as_array().unwrap().iter().take_while(is_kept).cloned().collect();
            self.tree.drop_last_turn();
        }
        self.log.push(json!({ "type": "MESSAGES_SNAPSHOT", "messages": messages }).to_string());
    }

    /// Another turn, with no prompt of its own.
    fn answer(&mut self) {
        if self.turn == Turn::Over && self.tree.waiting().is_empty() {
            self.begin_answer();
        }
    }

    fn begin_answer(&mut self) {
        self.turns += 1;
        self.unanswered.clear();
        let vocabulary = self.vocabulary.unwrap_or_else(|| self.rng.usize(..VOCABULARIES));
        let turn_id = format!("m{}_", self.turns);
        let (_, start, end) = &vocabularies(&turn_id)[vocabulary];
        self.log.extend(start.as_array().unwrap().iter().map(Value::to_string));
        if vocabulary == CLAUDE_CODE {
            self.log.push(
                json!({ "type": "system", "subtype": "init", "session_id": "s" }).to_string(),
            );
        } else if vocabulary == NATIVE && self.one_in(3) {
            self.fail_once();
        }
        // Only these three say that a turn has begun before it says anything.
        let (steps, has_begun) = (self.rng.usize(1..4), vocabulary <= AI_SDK);
        for nth in 1..=steps {
            if (nth > 1 || has_begun) && vocabulary != AI_SDK && self.one_in(4) {
                self.add_extra(nth);
            }
            let id = if vocabulary == AI_SDK { turn_id.clone() } else { format!("{turn_id}{nth}") };
            let is_unfinished = nth == steps && self.one_in(4);
            let has_call = nth < steps || (is_unfinished && (!has_begun || self.rng.bool()));
            self.step(vocabulary, &id, has_call, is_unfinished);
        }
        if !self.is_open() {
            self.log.extend(end.as_array().unwrap().iter().map(Value::to_string));
            self.write("run/end", json!({}));
            self.say(Kind::Footer, &[]);
        }
    }

    /// An attempt that is retried makes no version.
    fn fail_once(&mut self) {
        self.numbers += 1;
        let chunk = json!({ "type": "text-delta", "text": mark(self.numbers) });
        self.write("step/start", json!({}));
        self.write("assistant/chunk", json!({ "chunk": chunk }));
        let retry = json!({ "retryId": self.numbers.to_string(), "retry": 1, "failure": { "message": mark(self.numbers + 1) } });
        self.say(Kind::Extra, &[]);
        self.write("llm/retry", retry.clone());
        self.write("llm/retry-started", retry);
    }

    fn add_extra(&mut self, step: usize) {
        let text = self.say(Kind::Extra, &[]);
        // A turn has one plan.
        if step == 2 {
            self.write(
                "todo/write",
                json!({ "todos": [{ "content": text, "status": "completed" }] }),
            );
        } else {
            self.write("deploy/started", json!({ "deployId": self.numbers, "service": text }));
            self.write("deploy/finished", json!({ "deployId": self.numbers }));
        }
    }

    /// One response of the model, whose words are changed for marks.
    fn step(&mut self, vocabulary: usize, id: &str, has_call: bool, is_unfinished: bool) {
        // Every turn has the same ids for its calls.
        let call =
            format!("c{}", self.tree.shown().iter().filter(|it| it.turn == self.turns).count());
        let calls = if has_call { vec![&*call] } else { Vec::new() };
        let mut events = vocabularies(id)[vocabulary].0(id, &calls);
        let thought =
            (vocabulary == AG_UI).then(|| self.say(Kind::Thought, &[&format!("{id}_thought")]));
        let has_text = !matches!(vocabulary, RESPONSES | OPENAI_AGENTS) || !has_call;
        let text = if has_text { self.say(Kind::Reply, &[id]) } else { String::new() };
        let (mut arguments, mut result) = (String::new(), String::new());
        self.turn = if is_unfinished { Turn::Open } else { Turn::Over };
        if has_call {
            let mut ids = if vocabulary == ACP { Vec::new() } else { vec![id] };
            arguments = self.say(Kind::Call, &ids);
            let approval = Kind::Approval { is_cancelled: false };
            let result_id = format!("{id}result");
            if is_unfinished {
                let is_answer = |it: &str| it.contains("Rain") || it.contains("approval-response");
                events.retain(|event| !is_answer(&event.to_string()));
                if vocabulary == AI_SDK || self.rng.bool() {
                    self.say(approval, &ids);
                    self.turn = Turn::Waiting(self.numbers);
                    let data = json!({ "id": id, "callId": call, "toolName": "sky" });
                    let asked = json!({ "type": "approval/asked", "data": data });
                    events.extend((vocabulary != AI_SDK).then_some(asked));
                }
            } else {
                ids.extend((vocabulary == AG_UI).then_some(&*result_id));
                result = self.say(Kind::Result, &ids);
                if vocabulary == AI_SDK {
                    self.say(approval, &ids);
                }
            }
        }
        let changes = [
            (r#""Well""#, format!(r#""{text}""#)),
            (r#""We""#, r#""""#.into()),
            (r#""ll""#, format!(r#""{text}""#)),
            ("Hm", thought.unwrap_or(text)),
            ("Oslo", arguments.clone()),
            (r#""input":{}"#, format!(r#""input":{{"city":"{arguments}"}}"#)),
            (r#""title":"#, format!(r#""rawInput":{{"city":"{arguments}"}},"title":"#)),
            ("Rain", result),
            (r#"_chunk","#, format!(r#"_chunk","messageId":"{id}","#)),
            (&format!(r#""messageId":"{id}{call}""#), format!(r#""messageId":"{id}result""#)),
        ];
        let change = |event: &Value| {
            changes.iter().fold(event.to_string(), |event, (old, new)| event.replace(old, new))
        };
        self.log.extend(events.iter().map(change));
    }
}
