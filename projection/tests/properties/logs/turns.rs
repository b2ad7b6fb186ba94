//! Whole turns as a real backend logs them, each in any vocabulary, and some of them stopped or killed
//! at any event. Their calls have the same ids in every turn.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{NEVER_SHOWN, adk, bedrock, gemini, langgraph, openai_agents};

/// The events of one step, given its id and those of its calls.
type Step = fn(&str, &[&str]) -> Vec<Value>;

/// Each vocabulary's step, with the events that begin and end the turn with this id.
pub fn vocabularies(id: &str) -> [(Step, Value, Value); 13] {
    [
        (
            native,
            json!([{ "type": "turn/start" }]),
            json!([{ "type": "turn/end", "data": { "reason": "completed" } }]),
        ),
        (
            ag_ui,
            json!([{ "type": "RUN_STARTED", "runId": id }]),
            json!([{ "type": "RUN_FINISHED" }]),
        ),
        (ai_sdk, json!([{ "type": "start", "messageId": id }]), json!([{ "type": "finish" }])),
        (anthropic, json!([]), json!([])),
        (
            claude_code,
            json!([]),
            json!([{ "type": "result", "subtype": "success", "session_id": "s", "is_error": false }]),
        ),
        (responses, json!([]), json!([])),
        (chat_completions, json!([]), json!([])),
        (acp, json!([]), json!([])),
        (bedrock::step, json!([]), json!([])),
        (|id, calls| openai_agents::step(&responses(id, calls)), json!([]), json!([])),
        (gemini::step, json!([]), json!([])),
        (adk::step, json!([]), json!([])),
        (langgraph::step, json!([]), json!([])),
    ]
}

pub fn turn(nth: usize, seed: u64) -> Vec<Value> {
    let mut rng = Rng::with_seed(seed);
    let id = format!("m{nth}");
    let (step, start, end) = rng.choice(vocabularies(&id)).unwrap();
    let mut events = start.as_array().unwrap().clone();
    for round in 0..rng.usize(..3) {
        let calls = [format!("c.{round}"), format!("d{round}")];
        let calls: Vec<_> = calls[..rng.usize(1..=2)].iter().map(String::as_str).collect();
        events.extend(step(&format!("{id}_{round}"), &calls));
    }
    events.extend(step(&format!("{id}_last"), &[]));
    events.extend(end.as_array().unwrap().clone());
    let mut reason = "completed";
    if rng.bool() {
        events.truncate(rng.usize(..events.len()));
        reason = rng.choice(["aborted", "interrupted", "error"]).unwrap();
    }
    let image = json!({ "type": "image", "mediaType": "image/png", "data": "AAAA" });
    let content =
        rng.choice([json!("Hi"), json!([image, { "type": "text", "text": "And this?" }])]);
    let prompt =
        json!({ "type": "user/message", "data": { "id": format!("u{nth}"), "content": content } });
    let end = json!({ "type": "run/end", "data": { "reason": reason } });
    [prompt].into_iter().chain(events).chain([end]).collect()
}

pub const HALVES: [&str; 2] = [r#"{"city":"#, r#" "Oslo"}"#];

fn native(id: &str, calls: &[&str]) -> Vec<Value> {
    let event = |name: &str, data| json!({ "type": name, "data": data });
    let mut content = vec![json!({ "type": "text", "text": "Well" })];
    content.extend(calls.iter().map(
        |id| json!({ "type": "tool-call", "id": id, "name": "sky", "arguments": HALVES.concat() }),
    ));
    let mut events = vec![
        event("step/start", json!({})),
        event("assistant/chunk", json!({ "chunk": { "type": "text-delta", "text": "We" } })),
        event("assistant/message", json!({ "id": id, "content": content })),
    ];
    for id in calls {
        events.push(event("tool/call", json!({ "callId": id, "name": "sky" })));
        events.push(event("tool/result", json!({ "callId": id, "content": "Rain" })));
    }
    events
}

fn ag_ui(id: &str, calls: &[&str]) -> Vec<Value> {
    let thought = format!("{id}_thought");
    let mut events = vec![
        json!({ "type": "REASONING_MESSAGE_CHUNK", "messageId": thought, "delta": "Hm" }),
        json!({ "type": "REASONING_ENCRYPTED_VALUE", "subtype": "message", "entityId": thought, "encryptedValue": NEVER_SHOWN }),
        json!({ "type": "TEXT_MESSAGE_CHUNK", "messageId": id, "delta": "Well" }),
    ];
    for call in calls {
        events.push(json!({ "type": "TOOL_CALL_START", "toolCallId": call, "toolCallName": "sky", "parentMessageId": id }));
        events.extend(
            HALVES.map(
                |delta| json!({ "type": "TOOL_CALL_ARGS", "toolCallId": call, "delta": delta }),
            ),
        );
        events.push(json!({ "type": "TOOL_CALL_END", "toolCallId": call }));
    }
    events.extend(calls.iter().map(|call| json!({ "type": "TOOL_CALL_RESULT", "messageId": format!("{id}{call}"), "toolCallId": call, "content": "Rain" })));
    events
}

fn ai_sdk(_: &str, calls: &[&str]) -> Vec<Value> {
    let metadata =
        json!({ "openai": { "itemId": "rs_1", "reasoningEncryptedContent": NEVER_SHOWN } });
    let mut events = vec![
        json!({ "type": "start-step" }),
        json!({ "type": "reasoning-start", "id": "0" }),
        json!({ "type": "reasoning-end", "id": "0", "providerMetadata": metadata }),
        json!({ "type": "text-delta", "id": "1", "delta": "Well" }),
        json!({ "type": "text-end", "id": "1" }),
    ];
    for id in calls {
        events.extend([
            json!({ "type": "tool-input-start", "toolCallId": id, "toolName": "sky" }),
            json!({ "type": "tool-input-delta", "toolCallId": id, "inputTextDelta": HALVES[0] }),
            json!({ "type": "tool-input-available", "toolCallId": id, "toolName": "sky", "input": { "city": "Oslo" } }),
            json!({ "type": "tool-approval-request", "toolCallId": id, "approvalId": id, "signature": NEVER_SHOWN }),
            json!({ "type": "tool-approval-response", "approvalId": id, "approved": true }),
            json!({ "type": "tool-output-available", "toolCallId": id, "output": { "sky": "Rain" } }),
        ]);
    }
    events
}

fn anthropic(id: &str, calls: &[&str]) -> Vec<Value> {
    let message = json!({ "id": id, "role": "assistant", "content": [] });
    let mut events = vec![json!({ "type": "message_start", "message": message })];
    let mut blocks = vec![
        (
            json!({ "type": "thinking", "thinking": "" }),
            [json!({ "thinking": "Hm" }), json!({ "signature": NEVER_SHOWN })],
        ),
        (json!({ "type": "text", "text": "" }), [json!({ "text": "We" }), json!({ "text": "ll" })]),
    ];
    blocks.extend(calls.iter().map(|id| {
        (
            json!({ "type": "tool_use", "id": id, "name": "sky" }),
            HALVES.map(|half| json!({ "partial_json": half })),
        )
    }));
    for (index, (block, deltas)) in blocks.into_iter().enumerate() {
        events
            .push(json!({ "type": "content_block_start", "index": index, "content_block": block }));
        events.extend(
            deltas.map(
                |delta| json!({ "type": "content_block_delta", "index": index, "delta": delta }),
            ),
        );
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    events.push(json!({ "type": "message_stop" }));
    events.extend(calls.iter().map(anthropic_result));
    events
}

fn anthropic_result(call: &&str) -> Value {
    json!({ "role": "user", "content": [{ "type": "tool_result", "tool_use_id": call, "content": "Rain" }] })
}

fn claude_code(id: &str, calls: &[&str]) -> Vec<Value> {
    let mut blocks = vec![
        json!({ "type": "thinking", "thinking": "Hm", "signature": NEVER_SHOWN }),
        json!({ "type": "text", "text": "Well" }),
    ];
    blocks.extend(
        calls.iter().map(|id| json!({ "type": "tool_use", "id": id, "name": "sky", "input": {} })),
    );
    let line = |kind, message| json!({ "type": kind, "session_id": "s", "message": message });
    let lines = blocks.into_iter().map(|block| {
        line("assistant", json!({ "id": id, "role": "assistant", "content": [block] }))
    });
    lines.chain(calls.iter().map(|call| line("user", anthropic_result(call)))).collect()
}

fn responses(id: &str, calls: &[&str]) -> Vec<Value> {
    let mut items = vec![
        json!({ "type": "reasoning", "id": format!("rs_{id}"), "summary": [], "encrypted_content": NEVER_SHOWN }),
    ];
    items.extend(calls.iter().map(|call| json!({ "type": "function_call", "id": format!("fc_{id}{call}"), "call_id": call, "name": "sky", "arguments": HALVES.concat() })));
    let text = json!({ "type": "output_text", "text": "Well" });
    items.extend(calls.is_empty().then(|| json!({ "type": "message", "id": format!("msg_{id}"), "role": "assistant", "content": [text] })));
    let mut events = vec![json!({ "type": "response.created", "response": { "id": id } })];
    for (index, item) in items.iter().enumerate() {
        events.extend(["added", "done"].map(|name| json!({ "type": format!("response.output_item.{name}"), "output_index": index, "item": item })));
    }
    events.push(json!({ "type": "response.completed", "response": { "id": id, "output": items } }));
    events.extend(
        calls.iter().map(
            |call| json!({ "type": "function_call_output", "call_id": call, "output": "Rain" }),
        ),
    );
    events
}

fn chat_completions(id: &str, calls: &[&str]) -> Vec<Value> {
    let detail = json!({ "type": "reasoning.text", "text": "Hm", "signature": NEVER_SHOWN });
    let mut deltas = vec![
        json!({ "role": "assistant", "reasoning": "Hm", "reasoning_details": [detail] }),
        json!({ "content": "Well" }),
    ];
    for (index, id) in calls.iter().enumerate() {
        deltas.extend(HALVES.map(|half| json!({ "tool_calls": [{ "index": index, "id": id, "function": { "name": "sky", "arguments": half } }] })));
    }
    let choices = deltas
        .into_iter()
        .map(|delta| json!({ "delta": delta }))
        .chain([json!({ "delta": {}, "finish_reason": "stop" })]);
    let chunks = choices.map(|choice| json!({ "id": id, "choices": [choice] }));
    chunks
        .chain(
            calls
                .iter()
                .map(|call| json!({ "role": "tool", "tool_call_id": call, "content": "Rain" })),
        )
        .collect()
}

fn acp(_: &str, calls: &[&str]) -> Vec<Value> {
    let mut updates = vec![
        json!({ "sessionUpdate": "agent_message_chunk", "content": { "type": "text", "text": "Well" } }),
    ];
    for id in calls {
        updates.push(json!({ "sessionUpdate": "tool_call", "toolCallId": id, "title": "Look at the sky", "status": "in_progress" }));
        updates.push(json!({ "sessionUpdate": "tool_call_update", "toolCallId": id, "status": "completed", "rawOutput": "Rain" }));
    }
    let notify = |update| json!({ "jsonrpc": "2.0", "method": "session/update", "params": { "sessionId": "s", "update": update } });
    updates.into_iter().map(notify).collect()
}
