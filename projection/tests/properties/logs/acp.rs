//! Scenes in the Agent Client Protocol.

use foldgate_projection::Part;
use serde_json::{Value, json};

use super::{NEVER_SHOWN, Writer};

pub fn scene(w: &mut Writer) {
    let rare = w.pick(&[repeat, steering]);
    w.pick(&[turn, text, text, rare, call, call, permission, other_update, other_message])(w);
}

fn session(w: &mut Writer) -> &'static str {
    if w.one_in(8) { "child" } else { "main" }
}

fn update(session: &str, update: Value) -> Value {
    json!({ "jsonrpc": "2.0", "method": "session/update", "params": { "sessionId": session, "update": update } })
}

fn turn(w: &mut Writer) {
    let reason = w.pick(&["end_turn", "end_turn", "cancelled", "max_tokens"]);
    let usage = w.one_in(2).then(|| json!({ "inputTokens": w.number() }));
    let quota = json!({ "token_count": { "input_tokens": w.number() } });
    let result = json!({ "stopReason": reason, "usage": usage, "_meta": { "quota": quota } });
    let id = w.pick(&[1, 1, 2]);
    w.usually(json!({ "jsonrpc": "2.0", "id": id, "result": result }));
    let (id, session) = (w.pick(&[1, 1, 2]), session(w));
    let text = if session == "main" { w.text() } else { "Look".into() };
    let params = json!({ "sessionId": session, "prompt": [{ "type": "text", "text": text }] });
    w.usually(json!({ "jsonrpc": "2.0", "id": id, "method": "session/prompt", "params": params }));
}

fn text(w: &mut Writer) {
    let (session, id) = (session(w), (!w.one_in(3)).then(|| w.id("m")));
    let (kind, part) =
        w.pick(&[("agent_message_chunk", None), ("agent_thought_chunk", Some(Part::Reasoning))]);
    w.stream(part, |text| {
        update(session, json!({ "sessionUpdate": kind, "messageId": id, "content": { "type": "text", "text": text } }))
    });
}

/// The same words several times, under ids that change or alternate.
fn repeat(w: &mut Writer) {
    let (kind, text) = match w.one_in(3) {
        true => ("agent_thought_chunk", w.secret(Part::Reasoning)),
        false => ("agent_message_chunk", w.text()),
    };
    for _ in 0..4 {
        let (id, content) =
            ((!w.one_in(4)).then(|| w.id("m")), json!({ "type": "text", "text": text }));
        w.usually(update(
            "main",
            json!({ "sessionUpdate": kind, "messageId": id, "content": content }),
        ));
    }
}

fn steering(w: &mut Writer) {
    let params =
        json!({ "sessionId": session(w), "prompt": [{ "type": "text", "text": w.text() }] });
    let (id, outcome) = (w.number(), w.pick(&["injected", "startedNewTurn", "promptRequired"]));
    w.usually(
        json!({ "jsonrpc": "2.0", "id": id, "method": "_session/steering", "params": params }),
    );
    w.usually(json!({ "jsonrpc": "2.0", "id": id, "result": { "outcome": outcome } }));
}

fn fields(w: &mut Writer, kind: &str) -> Value {
    let (arguments, output) = (w.secret(Part::ToolArguments), w.secret(Part::ToolResults));
    let content = json!([{ "type": "content", "content": { "type": "text", "text": output } }]);
    let diff = json!([{ "type": "diff", "path": "a", "newText": arguments }]);
    json!({
        "sessionUpdate": kind, "toolCallId": w.id("c"), "title": arguments, "kind": "edit",
        "status": w.pick(&["pending", "in_progress", "completed", "failed"]),
        "rawInput": w.pick(&[json!({}), json!([arguments]), json!(null)]),
        "content": w.pick(&[content, diff, json!(null)]), "rawOutput": w.one_in(3).then_some([output]),
    })
}

fn call(w: &mut Writer) {
    for kind in ["tool_call", "tool_call_update"] {
        let line = update(session(w), fields(w, kind));
        w.usually(line);
    }
}

fn permission(w: &mut Writer) {
    let options = json!([
        { "optionId": "a", "name": w.secret(Part::ToolArguments), "kind": "allow_always" },
        { "optionId": "b", "name": "No", "kind": "reject_once" },
    ]);
    let call = json!({ "toolCallId": w.id("c"), "title": w.secret(Part::ToolArguments) });
    let (id, params) =
        (w.number(), json!({ "sessionId": session(w), "toolCall": call, "options": options }));
    w.usually(json!({ "jsonrpc": "2.0", "id": id, "method": "session/request_permission", "params": params }));
    let outcome = json!({ "outcome": w.pick(&["selected", "selected", "cancelled"]), "optionId": w.pick(&["a", "b"]) });
    let id = w.number();
    w.usually(json!({ "jsonrpc": "2.0", "id": id, "result": { "outcome": outcome } }));
}

fn other_update(w: &mut Writer) {
    let text = json!({ "type": "text", "text": w.text() });
    let state = json!({ "state": w.pick(&["idle", "running"]) });
    let updates = [
        json!({ "sessionUpdate": "plan", "entries": [{ "content": w.text(), "status": "pending" }] }),
        json!({ "sessionUpdate": "user_message_chunk", "messageId": w.id("u"), "content": text }),
        json!({ "sessionUpdate": "agent_message", "messageId": w.id("m"), "content": [text] }),
        json!({ "sessionUpdate": "agent_message_chunk", "content": { "type": "image", "data": "AA==" } }),
        json!({ "sessionUpdate": "session_info_update", "title": w.text() }),
        json!({ "sessionUpdate": "usage_update", "used": w.number(), "size": 9 }),
        json!({ "sessionUpdate": "notice", "title": "Slow" }),
        json!({ "sessionUpdate": "compaction_update", "compactionId": w.id("k"), "status": "completed" }),
        json!({ "sessionUpdate": "subagent_update", "sessionId": "child", "state": state }),
        json!({ "sessionUpdate": "state_update", "state": state["state"] }),
    ];
    let line = update("main", w.pick(&updates));
    w.write(line);
}

fn other_message(w: &mut Writer) {
    let method = w.pick(&["initialize", "session/cancel", "session/load", "fs/read_text_file"]);
    let (id, params) = (w.number(), json!({ "sessionId": "main", "apiKey": NEVER_SHOWN }));
    w.usually(json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }));
    let lines = [
        json!({ "jsonrpc": "2.0", "id": id, "result": { "content": NEVER_SHOWN } }),
        json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -32603, "message": "It broke" } }),
    ];
    let line = w.pick(&lines);
    w.usually(line);
}
