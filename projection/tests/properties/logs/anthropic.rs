//! Scenes in Anthropic's Messages API.

use foldgate_projection::Part;
use serde_json::{Value, json};

use super::{NEVER_SHOWN, Writer};

pub fn scene(w: &mut Writer) {
    w.pick(&[stream, stream, stream, stream, request, request, failure])(w);
}

fn stream(w: &mut Writer) {
    events(w, &|event| event);
}

/// Writes part of a response, with each event put in what `wrap` makes.
pub fn events(w: &mut Writer, wrap: &dyn Fn(Value) -> Value) {
    if w.one_in(12) {
        return overlap(w, wrap);
    } else if w.one_in(3) {
        let rare = w.pick(&["pause_turn", "server_timeout", "schema_enforcement_failed"]);
        let reason = w.pick(&["end_turn", "tool_use", "tool_use", "max_tokens", "refusal", rare]);
        let usage = json!({ "output_tokens": w.number() });
        w.usually(wrap(
            json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": usage }),
        ));
        w.usually(wrap(json!({ "type": "message_stop" })));
        let message = message(w, 4);
        return w.usually(wrap(json!({ "type": "message_start", "message": message })));
    }
    let (index, block) = (w.number(), block(w));
    let streamed = match block["type"].as_str().unwrap() {
        "text" => Some((None, "text")),
        "thinking" => Some((Some(Part::Reasoning), "thinking")),
        "tool_use" | "server_tool_use" => Some((Some(Part::ToolArguments), "partial_json")),
        _ => None,
    };
    w.usually(wrap(
        json!({ "type": "content_block_start", "index": index, "content_block": block }),
    ));
    let delta =
        |delta| wrap(json!({ "type": "content_block_delta", "index": index, "delta": delta }));
    if block["type"] == "tool_use" && w.one_in(4) {
        (0..2).for_each(|_| w.write(delta(json!({ "partial_json": block["input"].to_string() }))));
    } else if let Some((part, field)) = streamed {
        w.stream(part, |text| delta(json!({ field: text })));
    }
    let citation = json!({ "url": w.id("https://example.com/"), "encrypted_index": NEVER_SHOWN });
    let last = w.pick(&[json!({ "signature": NEVER_SHOWN }), json!({ "citation": citation })]);
    w.usually(delta(last));
    w.usually(wrap(json!({ "type": "content_block_stop", "index": index })));
}

/// Two responses, whose events take turns.
fn overlap(w: &mut Writer, wrap: &dyn Fn(Value) -> Value) {
    let events = [
        json!({ "type": "message_start", "message": message(w, 4) }),
        json!({ "type": "content_block_start", "index": 0, "content_block": { "type": "text" } }),
        json!({ "type": "content_block_delta", "index": 0, "delta": { "text": w.text() } }),
        json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" } }),
        json!({ "type": "message_stop" }),
    ];
    let mut turns = [0, 1].repeat(events.len());
    w.rng.shuffle(&mut turns);
    let mut responses = [events.clone().into_iter(), events.into_iter()];
    turns.into_iter().for_each(|nth: usize| w.write(wrap(responses[nth].next().unwrap())));
}

/// A message that has a block one time in `odds`.
pub fn message(w: &mut Writer, odds: u32) -> Value {
    let content: Vec<_> = w.one_in(odds).then(|| block(w)).into_iter().collect();
    json!({
        "id": w.id("m"), "type": "message", "role": "assistant", "model": "claude", "content": content,
        "stop_reason": w.pick(&[None, None, Some("end_turn")]), "usage": { "input_tokens": w.number() },
    })
}

fn block(w: &mut Writer) -> Value {
    let name = w.pick(&["weather", "Task", "TodoWrite", "TaskCreate", "TaskUpdate"]);
    let input = json!({
        "city": w.secret(Part::ToolArguments), "prompt": "Look", "subject": w.id("Step "),
        "todos": [{ "content": w.text(), "status": "pending" }], "taskId": w.one_in(2).then(|| w.id("c")),
    });
    let found = json!([{ "title": w.secret(Part::ToolResults), "encrypted_content": NEVER_SHOWN }]);
    let blocks = [
        json!({ "type": "text", "text": w.text() }),
        json!({ "type": "text", "text": "" }),
        json!({ "type": "thinking", "thinking": w.secret(Part::Reasoning), "signature": NEVER_SHOWN }),
        json!({ "type": "redacted_thinking", "data": NEVER_SHOWN }),
        json!({ "type": "tool_use", "id": w.id("c"), "name": name, "input": input }),
        json!({ "type": "tool_use", "id": w.id("c"), "name": name, "input": input }),
        json!({ "type": "server_tool_use", "id": w.id("c"), "name": "web_search", "input": {} }),
        json!({ "type": "web_search_tool_result", "tool_use_id": w.id("c"), "content": found }),
        json!({ "type": "compaction", "content": w.text(), "encrypted_content": NEVER_SHOWN }),
    ];
    w.pick(&blocks)
}

/// A prompt or a result.
pub fn user_message(w: &mut Writer) -> Value {
    let result = json!({
        "type": "tool_result", "tool_use_id": w.id("c"), "content": w.secret(Part::ToolResults),
        "is_error": w.one_in(3),
    });
    let text = json!({ "type": "text", "text": w.text() });
    let content =
        w.pick(&[json!("Hello"), json!([result]), json!([result]), json!([result, text])]);
    json!({ "role": "user", "content": content })
}

fn request(w: &mut Writer) {
    let system = json!({ "role": "system", "content": w.secret(Part::Context) });
    let lines = [user_message(w), user_message(w), user_message(w), system, message(w, 1)];
    let line = w.pick(&lines);
    w.write(line);
}

fn failure(w: &mut Writer) {
    w.usually(json!({ "type": "ping" }));
    w.usually(
        json!({ "type": "error", "error": { "type": "overloaded_error", "message": "Busy" } }),
    );
}
