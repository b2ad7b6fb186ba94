//! Scenes in the native vocabulary, and for the `deploy` plugin.

use foldgate_projection::Part;
use serde_json::{Value, json};

use super::{NEVER_SHOWN, Writer};

pub fn scene(w: &mut Writer) {
    let scenes = [
        boundary,
        boundary,
        boundary,
        prompt,
        context,
        reply,
        reply,
        call,
        call,
        nested_call,
        approval,
        retry,
        compaction,
        workflow,
        command,
        facts,
    ];
    w.pick(&scenes)(w);
}

pub fn plugin(w: &mut Writer) {
    let (id, line, status) = (w.id("d"), w.text(), w.value());
    w.usually(event("deploy/started", json!({ "deployId": id })));
    w.usually(event("deploy/log", json!({ "deployId": id, "line": line })));
    w.usually(event(
        "deploy/finished",
        json!({ "deployId": id, "service": line, "status": status }),
    ));
}

fn event(name: &str, data: Value) -> Value {
    json!({ "type": name, "data": data })
}

fn chunk(chunk: Value) -> Value {
    event("assistant/chunk", json!({ "chunk": chunk }))
}

fn boundary(w: &mut Writer) {
    if w.one_in(2) {
        w.usually(event("step/end", json!({})));
        return w.usually(json!({ "type": "step/start", "time": 1000 }));
    }
    let kind = w.pick(&["completed", "completed", "error", "max-tokens", "aborted", "blocked"]);
    w.usually(event("turn/end", json!({ "reason": { "kind": kind } })));
    let turn = w.pick(&[None, Some(1), Some(2)]);
    w.usually(event("turn/start", json!({ "turn": turn })));
}

fn prompt(w: &mut Writer) {
    let image = json!({ "type": "image", "attachment": { "attachmentId": "a1" } });
    let message =
        json!({ "id": w.id("u"), "content": [{ "type": "text", "text": w.text() }, image] });
    let target = w.pick(&["next-turn", "next-step"]);
    w.usually(event("agent/inbox/spliced", json!({ "target": target, "inserted": [message] })));
    w.usually(event("agent/inbox/spliced", json!({ "target": target, "removedCount": 1 })));
    w.usually(event("user/message", message));
}

fn context(w: &mut Writer) {
    let kind = w.pick(&["plugin", "subagent-report", "subagent-settled"]);
    let source = json!({ "kind": kind, "senderSessionId": w.id("child") });
    let message = json!({ "content": w.secret(Part::Context), "source": source });
    w.usually(event(
        "agent/inbox/spliced",
        json!({ "target": "next-step", "inserted": [message] }),
    ));
    let name = w.pick(&["user/message", "system/message", "developer/message"]);
    w.write(event(name, message));
}

fn reply(w: &mut Writer) {
    let index = w.number();
    w.usually(chunk(json!({ "type": "block-start", "index": index })));
    let (kind, part) = w.pick(&[("text-delta", None), ("reasoning-delta", Some(Part::Reasoning))]);
    w.stream(part, |text| chunk(json!({ "type": kind, "index": index, "text": text })));
    let usage = json!({ "inputTokens": w.number(), "outputTokens": 7 });
    w.usually(chunk(json!({ "type": "usage", "usage": usage })));
    if w.one_in(2) {
        let content = json!([
            { "type": "reasoning", "text": w.secret(Part::Reasoning), "signature": NEVER_SHOWN },
            { "type": "tool-call", "id": w.id("c"), "name": "grep", "arguments": w.secret(Part::ToolArguments) },
            { "type": "text", "text": w.text() },
            { "type": w.pick(&["redacted_thinking", "novel"]), "data": NEVER_SHOWN },
        ]);
        let stream = json!([{ "type": "text-chunks", "time0": 1200, "texts": ["x"] }]);
        let data = json!({ "message": { "id": w.id("m"), "content": content }, "usage": usage, "stream": stream, "interrupted": w.one_in(4) });
        w.write(json!({ "type": "assistant/message", "time": 1500, "data": data }));
    }
}

fn call(w: &mut Writer) {
    let (id, index) = (w.id("c"), 3 + w.number());
    w.stream(Some(Part::ToolArguments), |text| {
        chunk(json!({ "type": "tool-call-delta", "index": index, "id": id, "name": "read", "argumentsDelta": text }))
    });
    let arguments = w.secret(Part::ToolArguments);
    w.usually(event("tool/call", json!({ "callId": id, "name": "read", "arguments": arguments })));
    let (id, secret) = (w.id("c"), w.secret(Part::ToolResults));
    let content = json!([{ "type": "text", "text": secret }, { "type": "image", "data": secret }]);
    let result = w.pick(&[
        json!({ "callId": id, "content": content, "error": { "message": secret } }),
        json!({ "message": { "role": "tool", "toolCallId": id, "content": content }, "meta": [secret] }),
        json!({ "message": { "content": [{ "type": "tool-result", "toolCallId": id, "content": content }] } }),
    ]);
    w.usually(event("tool/result", result));
}

fn nested_call(w: &mut Writer) {
    let secret = w.secret(Part::ToolResults);
    let data = json!({
        "rootCallId": w.id("c"), "parentCallId": w.id("s"), "subCallId": w.id("s"), "name": "ls",
        "arguments": { "path": w.secret(Part::ToolArguments) },
        "content": secret, "error": secret, "isError": w.one_in(2),
    });
    w.usually(event("tool/code-dispatch-start", data.clone()));
    w.usually(event("tool/ptc-dispatch", data));
}

fn approval(w: &mut Writer) {
    let reason = w.secret(Part::ToolArguments);
    let asked =
        json!({ "id": w.id("q"), "callId": w.id("c"), "toolName": "read", "reason": reason });
    w.usually(event("approval/asked", asked));
    let decided =
        json!({ "id": w.id("q"), "outcome": w.pick(&["allowed-once", "rejected", "cancelled"]) });
    w.usually(event("approval/decided", decided));
}

fn retry(w: &mut Writer) {
    let stream = json!([
        { "type": "reasoning-chunks", "texts": [w.secret(Part::Reasoning)] },
        { "type": "tool-call-chunks", "index": 3, "id": w.id("c"), "args": [w.secret(Part::ToolArguments)] },
    ]);
    w.usually(event("assistant/attempt", json!({ "stream": stream })));
    let data =
        json!({ "retryId": w.id("r"), "retry": 1 + w.number(), "failure": { "message": "busy" } });
    w.usually(event("llm/retry", data.clone()));
    w.usually(event("llm/retry-started", data));
}

fn compaction(w: &mut Writer) {
    w.write(event("compaction/summary", json!({ "summary": "So far" })));
    let start = w.events.len() as u64;
    w.write(event("user/message", json!({ "content": "One" })));
    w.write(event("user/message", json!({ "content": "Two" })));
    let span = json!({ "op": "replace", "start": start - w.number().min(start), "end": start + 1 });
    let source = json!({ "kind": "compact-checkpoint", "compactionId": w.id("k") });
    let data = json!({ "content": w.secret(Part::Context), "source": source });
    w.write(json!({ "type": "user/message", "surfaceOp": span, "data": data }));
}

fn workflow(w: &mut Writer) {
    let data = json!({ "runId": w.id("w"), "name": "audit", "seq": w.number(), "label": w.text() });
    for name in ["run-start", "agent-start", "agent-end", "run-end"] {
        w.usually(event(&format!("tool-workflow/{name}"), data.clone()));
    }
}

fn command(w: &mut Writer) {
    let data =
        json!({ "commandId": w.id("m"), "name": "help", "kind": w.pick(&["success", "error"]) });
    w.usually(event("command/run", data.clone()));
    w.usually(event("command/done", data));
}

fn facts(w: &mut Writer) {
    let todos = vec![json!({ "content": w.text(), "status": "in_progress" }); w.number() as usize];
    let goal = w.pick(&[json!(null), json!({ "objective": "Ship" })]);
    let facts = [
        event("todo/write", json!({ "todos": todos })),
        event("session/title", json!({ "title": w.text() })),
        event("session/update", json!({ "labels": { w.id("label"): w.one_in(2) } })),
        event(
            "session/update",
            json!({ "meta": { w.id("key"): w.pick(&[json!(null), json!([1])]) } }),
        ),
        event("goal/change", json!({ "goal": goal })),
        event("plan/mode", json!({ "active": w.one_in(2) })),
        event("request/context", json!({ "model": w.id("model"), "contextWindow": 9000 })),
        event("subagent/catalog", json!({ "childId": w.id("child") })),
        event("tool/call", json!("malformed")),
        json!({ "type": "heartbeat" }),
    ];
    for _ in 0..3 {
        let fact = w.pick(&facts);
        w.write(fact);
    }
}
