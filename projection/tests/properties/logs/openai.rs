//! Scenes in OpenAI's Responses and Chat Completions.

use foldgate_projection::Part;
use serde_json::{Value, json};

use super::{NEVER_SHOWN, Writer};

pub fn responses(w: &mut Writer) {
    if w.one_in(4) {
        return w.pick(&[loose_item, loose_item, thinking_item])(w);
    }
    w.pick(&[response, response, streamed_item, streamed_item, streamed_item, input])(w);
}

/// An item with no index to go by, which may be a subagent's or another response's.
fn loose_item(w: &mut Writer) {
    let (mut item, index) = (item(w), w.pick(&[json!(null), json!(0), json!(-1)]));
    item["agent"] = json!({ "agent_name": w.pick(&["/root", "/root/a", "/root/b"]) });
    w.usually(json!({ "type": "response.output_item.added", "output_index": index, "item": item }));
    let id = w.id("i");
    w.stream(None, |text| json!({ "type": "response.output_text.delta", "output_index": index, "item_id": id, "delta": text }));
    w.usually(json!({ "type": "response.output_item.done", "output_index": index, "item": item }));
    if w.one_in(3) {
        let response = json!({ "id": w.id("m"), "incomplete_details": { "reason": "steered" } });
        w.write(json!({ "type": "response.incomplete", "response": response }));
    }
}

fn thinking_item(w: &mut Writer) {
    let id = format!("t{}", w.rng.u64(..));
    w.write(json!({ "type": "response.created", "response": { "id": id } }));
    think(w, |text| json!({ "type": "response.output_text.delta", "item_id": id, "delta": text }));
}

/// Only the start of a reply can open the tag, so `delta` must be of a new one.
fn think(w: &mut Writer, delta: impl Fn(String) -> Value) {
    let (head, tail) = "\n<think>".split_at(w.rng.usize(..8));
    [head, tail].into_iter().for_each(|text| w.write(delta(text.into())));
    w.stream(Some(Part::Reasoning), &delta);
    w.usually(delta("</think>".into()));
    w.stream(None, &delta);
}

fn response(w: &mut Writer) {
    let name = w.pick(&["completed", "completed", "incomplete", "failed"]);
    let response = json!({
        "id": w.id("m"), "model": "gpt", "output": [item(w)], "usage": { "output_tokens": w.number() },
        "error": { "message": "It broke" }, "instructions": NEVER_SHOWN,
    });
    w.usually(json!({ "type": format!("response.{name}"), "response": response }));
    let response = json!({ "id": w.id("m"), "model": "gpt" });
    w.usually(json!({ "type": "response.created", "response": response }));
}

fn streamed_item(w: &mut Writer) {
    let (index, item) = (w.number(), item(w));
    let streamed = match item["type"].as_str().unwrap() {
        "message" => Some((None, "output_text")),
        "reasoning" => Some((Some(Part::Reasoning), "reasoning_summary_text")),
        "function_call" | "mcp_call" => {
            Some((Some(Part::ToolArguments), "function_call_arguments"))
        }
        _ => None,
    };
    w.usually(json!({ "type": "response.output_item.added", "output_index": index, "item": item }));
    if let Some((part, name)) = streamed {
        let name = format!("response.{name}.delta");
        w.stream(part, |text| json!({ "type": name, "output_index": index, "delta": text }));
    }
    w.usually(json!({ "type": "response.output_item.done", "output_index": index, "item": item }));
}

pub fn item(w: &mut Writer) -> Value {
    let (arguments, output) = (w.secret(Part::ToolArguments), w.secret(Part::ToolResults));
    let text = json!({ "type": "output_text", "text": w.text(), "annotations": [{ "url": "https://example.com/" }] });
    let summary = json!([{ "text": w.secret(Part::Reasoning) }]);
    let items = [
        json!({ "type": "message", "id": w.id("i"), "content": [text] }),
        json!({ "type": "message", "id": w.id("i"), "content": [text] }),
        json!({ "type": "reasoning", "id": w.id("i"), "summary": summary, "encrypted_content": NEVER_SHOWN }),
        json!({ "type": "function_call", "call_id": w.id("c"), "name": "weather", "arguments": arguments }),
        json!({ "type": "web_search_call", "id": w.id("c"), "action": { "query": arguments, "sources": [output] } }),
        json!({ "type": "mcp_call", "id": w.id("c"), "name": "rm", "arguments": arguments, "output": output, "approval_request_id": w.id("q") }),
        json!({ "type": "mcp_approval_request", "id": w.id("q"), "name": "rm", "arguments": arguments }),
        json!({ "type": "compaction", "id": w.id("i"), "encrypted_content": NEVER_SHOWN }),
    ];
    w.pick(&items)
}

fn input(w: &mut Writer) {
    let lines = [
        json!({ "type": "message", "id": w.id("u"), "role": "user", "content": [{ "type": "input_text", "text": w.text() }] }),
        json!({ "role": "developer", "content": w.secret(Part::Context) }),
        json!({ "type": "function_call_output", "call_id": w.id("c"), "output": w.secret(Part::ToolResults) }),
        json!({ "type": "mcp_approval_response", "approval_request_id": w.id("q"), "approve": w.one_in(2) }),
        json!({ "type": "error", "sequence_number": 3, "message": "It broke" }),
    ];
    let line = w.pick(&lines);
    w.write(line);
}

pub fn chat_completions(w: &mut Writer) {
    w.pick(&[completion, completion, completion, completion, odd_chunks, odd_chunks, thinking])(w);
}

fn thinking(w: &mut Writer) {
    let id = format!("t{}", w.rng.u64(..));
    w.write(json!({ "id": id, "choices": [{ "delta": { "role": "assistant" } }] }));
    think(w, |text| json!({ "id": id, "choices": [{ "delta": { "content": text } }] }));
}

/// Chunks as other servers write them, of responses that take turns.
fn odd_chunks(w: &mut Writer) {
    for _ in 0..=2 * w.number() {
        let arguments = json!({ "a": w.secret(Part::ToolArguments) }).to_string();
        let function =
            json!({ "name": "weather", "arguments": arguments.repeat(w.number() as usize) });
        let deltas = [
            json!({ "role": "assistant" }),
            json!({ "content": w.text() }),
            json!({ "audio": { "transcript": w.text(), "data": NEVER_SHOWN } }),
            json!({ "reasoning_text": w.secret(Part::Reasoning) }),
            json!({ "reasoning_details": [{ "text": w.secret(Part::Reasoning), "signature": NEVER_SHOWN }] }),
            json!({ "tool_calls": [{ "index": -1, "id": w.id("c"), "custom": {}, "function": function }] }),
        ];
        let usage = json!({ "prompt_tokens": w.number() });
        let mut chunk = json!({ "id": w.id("m"), "object": "chat.completion.chunk" });
        match w.rng.u8(..6) {
            0 => chunk["x_groq"] = json!({ "usage": usage }),
            1 => {
                chunk["choices"] =
                    json!([{ "message": w.pick(&deltas) }, { "message": w.pick(&deltas) }])
            }
            2 => chunk["choices"] = json!([{ "finish_reason": w.pick(&["stop", "length"]) }]),
            _ => chunk["choices"] = json!([{ "delta": w.pick(&deltas) }]),
        }
        w.write(chunk);
    }
}

fn completion(w: &mut Writer) {
    let id = w.id("m");
    let chunk = |delta, reason: Option<&str>| json!({ "id": id, "choices": [{ "index": 0, "delta": delta, "finish_reason": reason }] });
    w.usually(chunk(json!({ "role": "assistant" }), None));
    for _ in 0..=w.number() {
        let (index, call_id) = (w.number(), w.id("c"));
        match w.number() {
            0 => w.stream(None, |text| chunk(json!({ "content": text }), None)),
            1 => w.stream(Some(Part::Reasoning), |text| chunk(json!({ "reasoning": text }), None)),
            _ => w.stream(Some(Part::ToolArguments), |text| {
                let function = json!({ "name": "weather", "arguments": text });
                chunk(json!({ "tool_calls": [{ "index": index, "id": call_id, "function": function }] }), None)
            }),
        }
    }
    let reason = w.pick(&["stop", "tool_calls", "length", "content_filter"]);
    w.usually(chunk(json!({}), Some(reason)));
    let lines = [
        json!({ "id": id, "choices": [], "usage": { "prompt_tokens": w.number() } }),
        json!({ "role": "user", "content": w.text() }),
        json!({ "role": "system", "content": w.secret(Part::Context) }),
        json!({ "role": "tool", "tool_call_id": w.id("c"), "content": w.secret(Part::ToolResults) }),
        json!({ "error": { "message": "It broke" } }),
    ];
    let line = w.pick(&lines);
    w.write(line);
}
