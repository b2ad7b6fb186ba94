//! Scenes in LangGraph, in Python and JavaScript, as parts, bare messages and both event streams.

use foldgate_projection::Part;
use serde_json::{Value, json};

use super::{NEVER_SHOWN, Writer, turns::HALVES};

pub fn scene(w: &mut Writer) {
    w.pick(&[chunks, chunks, chunks, blocks, wholes, wholes, wholes, tools, interrupt])(w);
}

fn part(mode: &str, namespace: &[&str], data: Value) -> Value {
    json!({ "type": mode, "ns": namespace, "data": data })
}

fn namespace(w: &mut Writer) -> &'static [&'static str] {
    w.pick(&[&[][..], &[], &[], &["team:1"], &["tools:1"]])
}

fn python(kind: &str, mut fields: Value) -> Value {
    fields["type"] = kind.into();
    fields.as_object_mut().unwrap().entry("additional_kwargs").or_insert(json!({}));
    fields
}

fn javascript(class: &str, fields: Value) -> Value {
    json!({ "lc": 1, "type": "constructor", "id": ["langchain_core", "messages", class], "kwargs": fields })
}

fn version_2(name: &str, run_id: &str, data: Value) -> Value {
    json!({ "event": name, "run_id": run_id, "name": "sky", "data": data, "metadata": { "key": NEVER_SHOWN } })
}

fn version_3(method: &str, data: Value) -> Value {
    json!({ "type": "event", "method": method, "params": { "namespace": [], "data": data } })
}

fn usage(w: &mut Writer) -> Value {
    json!({ "input_tokens": w.number(), "output_tokens": w.number(), "total_tokens": 4 })
}

fn chunks(w: &mut Writer) {
    let (id, call, index, ns) = (w.id("m"), w.id("c"), w.number(), namespace(w));
    let (is_python, wrapper, step) = (w.one_in(2), w.number(), w.number());
    let chunk = |mut fields: Value| {
        fields["id"] = id.as_str().into();
        let chunk = if is_python { python } else { javascript }("AIMessageChunk", fields);
        match wrapper {
            0 => {
                part("messages", ns, json!([chunk, { "langgraph_step": step, "key": NEVER_SHOWN }]))
            }
            1 => version_2("on_chat_model_stream", &id, json!({ "chunk": chunk })),
            _ => chunk,
        }
    };
    let in_block = |mut block: Value| {
        block["index"] = index.into();
        chunk(json!({ "content": [block] }))
    };
    match w.rng.u8(..7) {
        0 => w.stream(None, |text| chunk(json!({ "content": text }))),
        1 => w.stream(None, |text| in_block(json!({ "type": "text", "text": text }))),
        2 => w.stream(Some(Part::Reasoning), |text| {
            chunk(json!({ "additional_kwargs": { "reasoning_content": text } }))
        }),
        3 => w.stream(Some(Part::Reasoning), |text| {
            in_block(json!({ "type": "reasoning", "summary": [{ "index": 0, "type": "summary_text", "text": text }] }))
        }),
        4 => {
            let block = block(w);
            w.write(in_block(block));
        }
        _ => {
            let piece = |piece| chunk(json!({ "content": "", "tool_call_chunks": [piece] }));
            w.usually(piece(json!({ "index": index, "id": call, "name": "sky" })));
            w.stream(Some(Part::ToolArguments), |text| piece(json!({ "index": index, "args": text })));
        }
    }
    let reason = w.pick(&["stop", "tool_calls", "length"]);
    let endings = [
        json!({ "response_metadata": { "finish_reason": reason, "headers": { "key": NEVER_SHOWN } } }),
        json!({ "usage_metadata": usage(w) }),
        json!({ "chunk_position": "last" }),
    ];
    if w.one_in(2) {
        let ending = w.pick(&endings);
        w.write(chunk(ending));
    }
}

fn block(w: &mut Writer) -> Value {
    let query = json!({ "query": w.secret(Part::ToolArguments) });
    let found = json!([{ "title": w.secret(Part::ToolResults), "encrypted_content": NEVER_SHOWN }]);
    let citation = json!({ "url": w.id("https://example.com/"), "encrypted_index": NEVER_SHOWN });
    let blocks = [
        json!({ "type": "text", "text": w.text() }),
        json!({ "type": "text", "text": w.text(), "citations": [citation] }),
        json!({ "type": "thinking", "thinking": w.secret(Part::Reasoning), "signature": NEVER_SHOWN }),
        json!({ "type": "redacted_thinking", "data": NEVER_SHOWN }),
        json!({ "type": "reasoning", "reasoning": w.secret(Part::Reasoning), "extras": { "signature": NEVER_SHOWN } }),
        json!({ "type": "non_standard", "value": { "data": NEVER_SHOWN } }),
        json!({ "type": "image", "base64": "AAAA", "mime_type": "image/png" }),
        json!({ "type": "tool_use", "id": w.id("c"), "name": "sky", "input": query }),
        json!({ "type": "server_tool_call", "id": w.id("c"), "name": "search", "args": query }),
        json!({ "type": "server_tool_result", "tool_call_id": w.id("c"), "output": found }),
        json!({ "type": "file_search_call", "id": w.id("c"), "queries": [query], "results": found }),
    ];
    w.pick(&blocks)
}

fn blocks(w: &mut Writer) {
    let (id, index, block) = (w.id("m"), w.number(), block(w));
    let event = |name: &str, mut data: Value| {
        (data["event"], data["run_id"], data["index"]) =
            (name.into(), id.as_str().into(), index.into());
        version_3("messages", data)
    };
    w.usually(event("message-start", json!({ "id": id })));
    w.stream(None, |text| {
        event("content-block-delta", json!({ "delta": { "type": "text-delta", "text": text } }))
    });
    w.usually(event("content-block-finish", json!({ "content": block })));
    let (name, usage) = (w.pick(&["message-finish", "message-finish", "error"]), usage(w));
    w.usually(event(name, json!({ "usage": usage })));
    let stage = w.pick(&["running", "running", "completed", "failed"]);
    w.usually(version_3("lifecycle", json!({ "event": stage })));
}

fn message(w: &mut Writer) -> Value {
    let call = json!({ "id": w.id("c"), "name": "sky", "args": { "city": w.secret(Part::ToolArguments) } });
    let (calls, blocks) = (vec![call; w.number().min(1) as usize], [block(w), block(w)]);
    let result = json!({
        "id": w.id("act"), "content": w.secret(Part::ToolResults), "tool_call_id": w.id("c"),
        "status": w.pick(&["success", "error"]), "artifact": NEVER_SHOWN,
    });
    let summary = json!({ "lc_source": "summarization" });
    let messages = [
        ("human", "HumanMessage", json!({ "id": w.id("u"), "content": w.text() })),
        ("human", "HumanMessage", json!({ "id": w.id("u"), "content": "Hello" })),
        (
            "human",
            "HumanMessage",
            json!({ "content": w.secret(Part::Context), "additional_kwargs": summary }),
        ),
        ("ai", "AIMessage", json!({ "id": w.id("m"), "content": blocks, "tool_calls": calls })),
        (
            "ai",
            "AIMessage",
            json!({ "id": w.id("m"), "content": w.text(), "tool_calls": calls, "usage_metadata": usage(w) }),
        ),
        ("ai", "AIMessage", json!({ "content": w.text() })),
        ("tool", "ToolMessage", result.clone()),
        ("tool", "ToolMessage", result),
        ("remove", "RemoveMessage", json!({ "id": w.id("m") })),
    ];
    let (kind, class, fields) = w.pick(&messages);
    if w.one_in(2) { python(kind, fields) } else { javascript(class, fields) }
}

fn wholes(w: &mut Writer) {
    let (ns, id) = (namespace(w), w.id("m"));
    let messages: Vec<_> = (0..w.rng.usize(1..5)).map(|_| message(w)).collect();
    let mut listed = messages.clone();
    let instructions = python("system", json!({ "id": w.id("s"), "content": NEVER_SHOWN }));
    listed.insert(w.rng.usize(..=listed.len()), instructions);
    let state = json!({ "messages": listed, "instructions": NEVER_SHOWN });
    let events = [
        part("values", ns, state.clone()),
        part("values", ns, state.clone()),
        part("updates", ns, json!({ "agent": state })),
        part("messages", ns, json!([listed[0], {}])),
        part("tasks", ns, json!({ "input": state })),
        version_2("on_chat_model_end", &id, json!({ "output": messages[0], "input": state })),
        version_2("on_chain_end", "root", json!({ "output": state })),
        version_3("updates", json!({ "node": "agent", "values": state })),
        messages[0].clone(),
        python("system", json!({ "id": w.id("s"), "content": w.secret(Part::Context) })),
    ];
    let event = w.pick(&events);
    w.write(event.clone());
    if w.one_in(3) {
        w.write(event);
    }
}

fn tools(w: &mut Writer) {
    let (id, input) = (w.id("c"), json!({ "city": w.secret(Part::ToolArguments) }));
    let event = |name: &str, member: &str, value: Value| {
        part(
            "tools",
            &[],
            json!({ "event": name, "tool_call_id": id, "tool_name": "sky", member: value }),
        )
    };
    w.usually(event("tool-started", "input", input));
    let [delta, last] = [(); 2].map(|()| json!(w.secret(Part::ToolResults)));
    w.usually(event("tool-output-delta", "delta", delta));
    let (name, member) = w.pick(&[("tool-finished", "output"), ("tool-error", "message")]);
    w.usually(event(name, member, last));
    let value = w.value();
    w.usually(part("custom", &[], value));
}

fn interrupt(w: &mut Writer) {
    let city = w.secret(Part::ToolArguments);
    let action = json!({ "name": "sky", "args": { "city": city }, "description": city });
    let values = [
        json!("Go on?"),
        json!({ "action_requests": [action] }),
        json!({ "actionRequests": [action, action] }),
    ];
    let asked = json!({ "__interrupt__": [{ "id": w.id("a"), "value": w.pick(&values) }] });
    w.usually(part("updates", &[], asked.clone()));
    w.usually(part("values", &[], asked));
    w.usually(json!({ "type": "run/end" }));
}

/// A whole step, in the modes `messages` and `updates`.
pub fn step(id: &str, calls: &[&str]) -> Vec<Value> {
    let thought =
        json!({ "type": "thinking", "thinking": "Hm", "signature": NEVER_SHOWN, "index": 0 });
    let text = json!({ "type": "text", "text": "Well", "index": 1 });
    let mut chunks = vec![json!({ "content": [thought] }), json!({ "content": [text] })];
    for (index, id) in calls.iter().enumerate() {
        chunks.extend(HALVES.map(|half| json!({ "tool_call_chunks": [{ "index": index, "id": id, "name": "sky", "args": half }] })));
    }
    chunks.push(json!({ "chunk_position": "last" }));
    let mut events = Vec::new();
    for mut fields in chunks {
        fields["id"] = id.into();
        events.push(part("messages", &[], json!([python("AIMessageChunk", fields), {}])));
    }
    let update = |message| part("updates", &[], json!({ "node": { "messages": [message] } }));
    let listed: Vec<_> = calls
        .iter()
        .map(|id| json!({ "id": id, "name": "sky", "args": { "city": "Oslo" } }))
        .collect();
    events.push(update(python(
        "ai",
        json!({ "id": id, "content": [thought, text], "tool_calls": listed }),
    )));
    events.extend(calls.iter().map(|call| {
        update(python(
            "tool",
            json!({ "id": format!("{id}{call}"), "tool_call_id": call, "content": "Rain" }),
        ))
    }));
    events
}
