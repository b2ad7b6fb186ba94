//! Native events.

use serde_json::{Value, json};

pub fn event(name: &str, data: Value) -> Value {
    json!({ "type": name, "data": data })
}

pub fn prompt(text: &str) -> Value {
    event("user/message", json!({ "content": text }))
}

pub fn token(text: &str) -> Value {
    event("assistant/chunk", json!({ "chunk": { "type": "text-delta", "index": 0, "text": text } }))
}

pub fn call(id: &str) -> Value {
    event("tool/call", json!({ "callId": id, "name": "read", "arguments": "{}" }))
}

pub fn result(id: &str, text: &str) -> Value {
    event("tool/result", json!({ "callId": id, "content": text }))
}

/// A token for each number, and the text that they add up to.
pub fn tokens(word: &str, numbers: std::ops::Range<usize>) -> (Vec<Value>, String) {
    let words: Vec<_> = numbers.map(|number| format!("{word}{number} ")).collect();
    (words.iter().map(|word| token(word)).collect(), words.concat())
}

/// A prompt, and a reply that streams in these pieces and completes.
pub fn turn(question: &str, pieces: &[&str]) -> Vec<Value> {
    let start = [event("turn/start", json!({})), event("step/start", json!({})), prompt(question)];
    let end = [
        event("assistant/message", json!({ "content": pieces.concat() })),
        event("step/end", json!({})),
        event("turn/end", json!({})),
    ];
    start.into_iter().chain(pieces.iter().map(|piece| token(piece))).chain(end).collect()
}

/// In Unix milliseconds.
pub fn minutes_ago(minutes: u64) -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64 - minutes * 60_000
}
