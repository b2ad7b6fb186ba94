//! Turns what a scripted agent does into the events that a real one would log.

use std::{mem, time::Duration};

use serde_json::{Value, json};

/// 25 words a second, the pace of a hosted model.
const TOKEN_PAUSE: Duration = Duration::from_millis(40);
const FIRST_TOKEN_PAUSE: Duration = Duration::from_millis(450);
/// The size of the system prompt, with which every request starts.
const PROMPT_TOKENS: u64 = 2400;

/// One log entry, and how long to wait before writing it.
pub struct Write {
    pub pause: Duration,
    pub session: String,
    pub seq: u64,
    pub event: Value,
}

/// Records one session's writes. It has no clock, so a test can fold a whole script at once.
#[derive(Default)]
pub struct Agent {
    session: String,
    writes: Vec<Write>,
    pause: Duration,
    seq: u64,
    turn: u64,
    step: u64,
    step_is_open: bool,
    /// The content blocks of the reply that is streaming.
    blocks: Vec<Value>,
    reply_tokens: u64,
    context_tokens: u64,
    /// The numbers of the first and last message in the model's history.
    history: Option<(u64, u64)>,
}

impl Agent {
    pub fn new(session: String) -> Self {
        Self { session, context_tokens: PROMPT_TOKENS, ..Self::default() }
    }

    pub fn session(&self) -> &str {
        &self.session
    }

    pub fn take_writes(&mut self) -> Vec<Write> {
        mem::take(&mut self.writes)
    }

    /// An id that nothing earlier in the session has.
    pub fn new_id(&self, prefix: &str) -> String {
        format!("{prefix}-{}", self.seq)
    }

    pub fn wait(&mut self, millis: u64) {
        self.pause += Duration::from_millis(millis);
    }

    /// Logs an event of any vocabulary, as it is.
    pub fn log(&mut self, event: Value) {
        let pause = mem::take(&mut self.pause);
        self.writes.push(Write { pause, session: self.session.clone(), seq: self.seq, event });
        self.seq += 1;
    }

    /// Logs a native event.
    pub fn emit(&mut self, kind: &str, data: Value) {
        if matches!(kind, "user/message" | "assistant/message" | "tool/result") {
            self.history = Some((self.history.map_or(self.seq, |(first, _)| first), self.seq));
        }
        self.log(json!({ "type": kind, "data": data }));
    }

    /// Logs a message that takes the place of the model's whole history.
    pub fn replace_history(&mut self, message: Value) {
        let (start, end) = self.history.replace((self.seq, self.seq)).unwrap_or_default();
        self.context_tokens = PROMPT_TOKENS;
        let replace = json!({ "op": "replace", "start": start, "end": end });
        self.log(json!({ "type": "user/message", "surfaceOp": replace, "data": message }));
    }

    /// Logs a native event that names the open turn and step.
    pub fn emit_in_step(&mut self, kind: &str, mut data: Value) {
        data["turn"] = self.turn.into();
        data["step"] = self.step.into();
        self.emit(kind, data);
    }

    /// Lets another session's recorded writes happen now.
    pub fn wait_for(&mut self, other: &mut Agent) {
        self.writes.append(&mut other.writes);
    }

    /// Keeps back the write made `ago` writes before the last, which leaves a gap in the log.
    pub fn lose_write(&mut self, ago: usize) -> Write {
        self.writes.remove(self.writes.len() - 1 - ago)
    }

    pub fn resend(&mut self, write: Write) {
        let pause = mem::take(&mut self.pause);
        self.writes.push(Write { pause, ..write });
    }

    /// Returns the prompt's id.
    pub fn start_turn(&mut self, prompt: &str) -> String {
        let id = self.new_id("prompt");
        self.turn += 1;
        self.step = 0;
        self.emit("turn/start", json!({ "turn": self.turn }));
        self.next_step();
        self.emit("user/message", json!({ "id": id, "content": prompt }));
        id
    }

    /// Gives a whole reply, and ends the turn.
    pub fn answer(&mut self, text: &str) {
        self.say(text);
        self.end_reply();
        self.end_turn("completed");
    }

    pub fn next_step(&mut self) {
        self.end_step();
        self.step += 1;
        self.step_is_open = true;
        self.emit_in_step("step/start", json!({}));
    }

    pub fn end_turn(&mut self, reason: &str) {
        self.end_step();
        self.emit("turn/end", json!({ "turn": self.turn, "reason": { "kind": reason } }));
    }

    fn end_step(&mut self) {
        if mem::take(&mut self.step_is_open) {
            self.emit_in_step("step/end", json!({}));
        }
    }

    pub fn think(&mut self, text: &str) {
        self.stream(text, "text", json!({ "type": "reasoning-delta" }));
        self.blocks.push(json!({ "type": "reasoning", "text": text }));
    }

    pub fn say(&mut self, text: &str) {
        self.stream(text, "text", json!({ "type": "text-delta" }));
        self.blocks.push(json!({ "type": "text", "text": text }));
    }

    /// Streams a call, which ends the reply, and dispatches it. Returns the call's id.
    pub fn call(&mut self, name: &str, arguments: Value) -> String {
        let id = self.new_id("call");
        let arguments = arguments.to_string();
        self.stream(
            &arguments,
            "argumentsDelta",
            json!({ "type": "tool-call-delta", "id": id, "name": name }),
        );
        self.blocks
            .push(json!({ "type": "tool-call", "id": id, "name": name, "arguments": arguments }));
        self.end_reply();
        self.emit_in_step(
            "tool/call",
            json!({ "callId": id, "name": name, "arguments": arguments }),
        );
        id
    }

    /// A call that the tool `parent` makes itself.
    pub fn nested_call(&mut self, parent: &str, name: &str, arguments: Value, result: &str) {
        let mut call = json!({
            "rootCallId": parent, "parentCallId": parent, "subCallId": self.new_id("call"),
            "name": name, "arguments": arguments,
        });
        self.emit("tool/code-dispatch-start", call.clone());
        self.wait(600);
        call["isError"] = false.into();
        call["content"] = text_blocks(result);
        self.emit("tool/code-dispatch", call);
    }

    pub fn finish_call(&mut self, id: &str, result: &str) {
        let source = json!({ "kind": "tool", "callId": id });
        let message = json!({ "role": "tool", "toolCallId": id, "content": text_blocks(result), "source": source });
        self.emit_in_step("tool/result", json!({ "message": message }));
    }

    pub fn end_reply(&mut self) {
        let output_tokens = mem::take(&mut self.reply_tokens);
        let usage = json!({ "inputTokens": self.context_tokens, "outputTokens": output_tokens });
        self.context_tokens += output_tokens;
        let message = json!({ "role": "assistant", "content": mem::take(&mut self.blocks) });
        self.emit_in_step("assistant/message", json!({ "message": message, "usage": usage }));
    }

    /// The model's request fails part of the way through a reply, and is made again.
    pub fn retry(&mut self, message: &str) {
        self.blocks.clear();
        self.reply_tokens = 0;
        let id = self.new_id("retry");
        let failure = json!({ "message": message, "code": "SERVER" });
        self.emit_in_step(
            "llm/retry",
            json!({ "retryId": id, "retry": 1, "delayMs": 900, "failure": failure }),
        );
        self.wait(900);
        self.emit_in_step("llm/retry-started", json!({ "retryId": id, "retry": 1 }));
    }

    /// Logs `text` a word at a time, each in the field `field` of a copy of `chunk`.
    fn stream(&mut self, text: &str, field: &str, mut chunk: Value) {
        if self.blocks.is_empty() {
            self.pause += FIRST_TOKEN_PAUSE;
        }
        chunk["index"] = self.blocks.len().into();
        for token in text.split_inclusive([' ', '\n']) {
            self.pause += TOKEN_PAUSE;
            self.reply_tokens += 1;
            chunk[field] = token.into();
            self.emit_in_step("assistant/chunk", json!({ "chunk": chunk }));
        }
    }
}

pub fn text_blocks(text: &str) -> Value {
    json!([{ "type": "text", "text": text }])
}
