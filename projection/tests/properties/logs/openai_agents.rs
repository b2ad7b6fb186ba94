//! Scenes in the OpenAI Agents SDK.

use foldgate_projection::Part;
use serde_json::{Value, json};

use super::{NEVER_SHOWN, Writer, openai};

pub fn scene(w: &mut Writer) {
    w.pick(&[passed_on, passed_on, passed_on, other_provider, python_items, js_items, marks])(w);
}

fn python(event: &Value) -> Value {
    json!({ "type": "raw_response_event", "data": event })
}

fn js(data: Value) -> Value {
    json!({ "data": data, "type": "raw_model_stream_event" })
}

fn python_item(name: &str, item: &Value) -> Value {
    let agent = json!({ "name": "Clerk", "instructions": NEVER_SHOWN });
    json!({ "type": "run_item_stream_event", "name": name, "item": { "agent": agent, "raw_item": item } })
}

fn js_item(name: &str, item: &Value) -> Value {
    json!({ "name": name, "item": { "rawItem": item, "agent": { "name": "Clerk" } }, "type": "run_item_stream_event" })
}

/// A scene of a model's API, with each event of a response inside one of the SDK's.
fn passed_on(w: &mut Writer) {
    let first = w.events.len();
    w.pick(&[openai::responses, openai::responses, openai::chat_completions])(w);
    let source = w.pick(&["openai-responses", "openai-chat-completions"]);
    let data = json!({ "type": "model", "event": "EVENT", "providerData": { "rawModelEventSource": source } });
    let of_js = json!({ "data": data, "source": source, "type": "raw_model_stream_event" });
    let wrapper = w.pick(&[python(&json!("EVENT")), of_js, js(data)]);
    let has_no_ids = w.one_in(3);
    for event in &mut w.events[first..] {
        if event.json.starts_with(r#"{"type":"response."#) || event.json.starts_with(r#"{"id""#) {
            event.json = wrapper.to_string().replace(r#""EVENT""#, &event.json);
        }
        // What a chunk has for its provider is in the history of Chat Completions.
        if event.json.contains(r#""choices""#) {
            event.json = event.json.replace(NEVER_SHOWN, "");
        }
        for id in [r#""i1""#, r#""i2""#, r#""m1""#].into_iter().filter(|_| has_no_ids) {
            event.json = event.json.replace(id, r#""__fake_id__""#);
        }
    }
}

fn other_provider(w: &mut Writer) {
    w.usually(js(json!({ "type": "response_started" })));
    let event = json!({ "type": "reasoning-delta", "delta": w.secret(Part::Reasoning) });
    w.usually(js(json!({ "type": "model", "event": event })));
    let id = w.id("i");
    w.stream(None, |text| js(json!({ "type": "output_text_delta", "delta": text, "itemId": id })));
    let output = [item_of_js(w), item_of_js(w)];
    let response = json!({
        "id": w.id("m"), "output": output, "usage": { "outputTokens": w.number() },
        "providerData": { "instructions": NEVER_SHOWN },
    });
    w.usually(js(json!({ "type": "response_done", "response": response })));
    output.iter().for_each(|item| w.usually(js_item("tool_called", item)));
}

fn python_items(w: &mut Writer) {
    let items = [
        openai::item(w),
        openai::item(w),
        json!({ "type": "function_call_output", "call_id": w.id("c"), "output": w.secret(Part::ToolResults) }),
        json!({ "type": "mcp_approval_response", "approval_request_id": w.id("q"), "approve": w.one_in(2) }),
    ];
    items.iter().for_each(|item| w.usually(python_item("tool_called", item)));
}

fn js_items(w: &mut Writer) {
    for _ in 0..=w.number() {
        let (name, item) = (w.pick(&["tool_called", "tool_approval_requested"]), item_of_js(w));
        w.write(js_item(name, &item));
    }
}

fn item_of_js(w: &mut Writer) -> Value {
    let (arguments, output) = (w.secret(Part::ToolArguments), w.secret(Part::ToolResults));
    let thought = json!([{ "type": "input_text", "text": w.secret(Part::Reasoning) }]);
    let hosted = |data| json!({ "type": "hosted_tool_call", "id": "h1", "name": "find", "output": output, "providerData": data });
    let items = [
        json!({ "type": "message", "role": "assistant", "id": w.id("i"), "content": [{ "type": "output_text", "text": w.text() }] }),
        json!({ "type": "reasoning", "id": w.id("i"), "content": thought, "providerData": { "type": "reasoning", "encrypted_content": NEVER_SHOWN } }),
        json!({ "type": "reasoning", "content": [], "rawContent": thought }),
        json!({ "type": "function_call", "callId": w.id("c"), "name": "weather", "arguments": arguments }),
        json!({ "type": "function_call_result", "callId": w.id("c"), "output": { "type": "text", "text": output } }),
        json!({ "type": "compaction", "id": w.id("i"), "encrypted_content": NEVER_SHOWN }),
        hosted(json!({ "type": "mcp_call", "name": "rm", "arguments": arguments })),
        hosted(json!({ "type": "mcp_approval_request", "name": "rm", "arguments": arguments })),
        hosted(json!({ "vendor": { "signature": NEVER_SHOWN } })),
    ];
    w.pick(&items)
}

fn marks(w: &mut Writer) {
    let events = [
        json!({ "type": "agent_updated_stream_event", "new_agent": { "name": "Clerk", "instructions": NEVER_SHOWN } }),
        python(&json!({ "type": "error", "message": "It broke" })),
        json!({ "type": "run/end" }),
        json!({ "role": "system", "content": w.secret(Part::Context) }),
    ];
    let event = w.pick(&events);
    w.write(event);
}

/// A whole step in Python, made of one in the Responses API.
pub fn step(events: &[Value]) -> Vec<Value> {
    let wrap = |event: &Value| match event["response"]["output"].as_array() {
        Some(items) => {
            let items = items.iter().map(|item| python_item("tool_called", item));
            [python(event)].into_iter().chain(items).collect()
        }
        None if event["type"] == "function_call_output" => vec![python_item("tool_output", event)],
        None => vec![python(event)],
    };
    events.iter().flat_map(wrap).collect()
}
