//! Scenes in AG-UI.

use foldgate_projection::Part;
use serde_json::{Value, json};

use super::{NEVER_SHOWN, Writer};

pub fn scene(w: &mut Writer) {
    w.pick(&[run, run, message, message, call, call, snapshot, state, activity, subagent])(w);
}

fn run(w: &mut Writer) {
    let interrupt = json!({ "id": w.id("q"), "reason": "tool_call", "toolCallId": w.id("c"), "metadata": [w.secret(Part::ToolArguments)] });
    let usage = json!([{ "model": "small", "inputTokens": 9, "outputTokens": 4 }]);
    let end = w.pick(&[
        json!({ "type": "RUN_FINISHED", "usage": usage }),
        json!({ "type": "RUN_FINISHED", "outcome": { "type": "interrupt", "interrupts": [interrupt] } }),
        json!({ "type": "RUN_FINISHED", "outcome": { "type": "cancelled" } }),
        json!({ "type": "RUN_ERROR", "message": "It broke" }),
    ]);
    let (mut end, id) = (end, w.id("r"));
    end["runId"] = w.id("r").into();
    w.usually(end);
    let resume = json!([{ "interruptId": w.id("q"), "payload": { "approved": w.one_in(2) } }]);
    let input = w
        .one_in(2)
        .then(|| json!({ "messages": messages(w), "resume": resume, "state": w.value() }));
    w.usually(json!({ "type": "RUN_STARTED", "runId": id, "input": input }));
}

fn message(w: &mut Writer) {
    let (name, role, part) = w.pick(&[
        ("TEXT_MESSAGE", "assistant", None),
        ("TEXT_MESSAGE", "assistant", None),
        ("TEXT_MESSAGE", "user", None),
        ("TEXT_MESSAGE", "system", Some(Part::Context)),
        ("REASONING_MESSAGE", "reasoning", Some(Part::Reasoning)),
    ]);
    // Some producers give reasoning the id of its answer.
    let id = w.id(if role == "reasoning" { "assistant" } else { role });
    let agent = w.one_in(4).then(|| w.id("agent"));
    let event = |phase: &str, delta: Option<String>| json!({ "type": format!("{name}_{phase}"), "messageId": id, "role": role, "delta": delta, "subagentRunId": agent });
    // Only its start says that a message is the system's.
    if role == "system" || !w.one_in(3) {
        w.write(event("START", None));
        w.stream(part, |text| event("CONTENT", Some(text)));
        w.usually(event("END", None));
    } else {
        let phase = w.pick(&["CHUNK", "CONTENT"]);
        w.stream(part, |text| event(phase, Some(text)));
    }
}

fn call(w: &mut Writer) {
    let (id, parent) = (w.id("c"), w.one_in(2).then(|| w.id("assistant")));
    let event = |name: &str, delta: Option<String>| json!({ "type": name, "toolCallId": id, "toolCallName": "search", "parentMessageId": parent, "delta": delta });
    w.usually(event("TOOL_CALL_START", None));
    let name = w.pick(&["TOOL_CALL_ARGS", "TOOL_CALL_CHUNK"]);
    w.stream(Some(Part::ToolArguments), |text| event(name, Some(text)));
    w.usually(event("TOOL_CALL_END", None));
    let (id, secret) = (w.id("c"), w.secret(Part::ToolResults));
    let image = json!([{ "type": "image", "source": { "type": "data", "value": secret } }]);
    let content = w.pick(&[json!(secret), json!({ "found": secret }), image]);
    w.usually(json!({ "type": "TOOL_CALL_RESULT", "messageId": id, "toolCallId": id, "content": content }));
    let outcome = json!({ "pydantic_ai": { "outcome": w.pick(&["ok", "failed", "denied"]) } });
    w.usually(json!({ "type": "REASONING_ENCRYPTED_VALUE", "entityId": id, "encryptedValue": outcome.to_string() }));
}

fn snapshot(w: &mut Writer) {
    let messages = messages(w);
    w.write(json!({ "type": "MESSAGES_SNAPSHOT", "messages": messages }));
}

fn messages(w: &mut Writer) -> Vec<Value> {
    let message = |w: &mut Writer| match w.rng.u8(..8) {
        0 | 1 => json!({ "id": w.id("user"), "role": "user", "content": w.text() }),
        2 => json!({ "id": w.id("system"), "role": "system", "content": w.secret(Part::Context) }),
        3 => {
            json!({ "id": w.id("assistant"), "role": "reasoning", "content": w.secret(Part::Reasoning), "encryptedValue": NEVER_SHOWN })
        }
        4 => {
            json!({ "id": "t", "role": "tool", "toolCallId": w.id("c"), "content": w.secret(Part::ToolResults) })
        }
        5 => {
            json!({ "id": w.id("act"), "role": "activity", "activityType": "plan", "content": w.value() })
        }
        _ => {
            let function = json!({ "name": "search", "arguments": w.secret(Part::ToolArguments) });
            let calls =
                json!([{ "id": w.id("c"), "function": function, "encryptedValue": NEVER_SHOWN }]);
            json!({ "id": w.id("assistant"), "role": "assistant", "content": w.text(), "toolCalls": calls })
        }
    };
    (0..w.rng.usize(..8)).map(|_| message(w)).collect()
}

fn patch(w: &mut Writer) -> Value {
    let op = |w: &mut Writer| {
        let paths = ["/list", "/list/0", "/list/-", "/a~1b", "/a~1b/~0", "/n", ""];
        let name = w.pick(&["add", "add", "add", "remove", "replace", "move", "copy", "test"]);
        json!({ "op": name, "path": w.pick(&paths), "from": w.pick(&paths), "value": w.value() })
    };
    (0..=w.number()).map(|_| op(w)).collect()
}

fn state(w: &mut Writer) {
    let (snapshot, delta) = (w.value(), patch(w));
    w.usually(json!({ "type": "STATE_SNAPSHOT", "snapshot": snapshot }));
    w.usually(json!({ "type": "STATE_DELTA", "delta": delta }));
}

fn activity(w: &mut Writer) {
    let (id, content, patch) = (w.id("act"), w.value(), patch(w));
    let name = w.pick(&["plan", "on_interrupt"]);
    w.usually(json!({ "type": "ACTIVITY_SNAPSHOT", "messageId": id, "activityType": name, "content": content }));
    w.usually(json!({ "type": "ACTIVITY_DELTA", "messageId": id, "patch": patch }));
    w.usually(json!({ "type": "CUSTOM", "name": name, "value": content }));
}

fn subagent(w: &mut Writer) {
    let (id, name) = (w.id("agent"), w.pick(&["SUBAGENT_FINISHED", "SUBAGENT_ERROR"]));
    w.usually(json!({ "type": "SUBAGENT_STARTED", "subagentRunId": id, "name": "scout" }));
    let outcome = json!({ "type": w.pick(&["success", "suspended"]) });
    w.usually(json!({ "type": name, "subagentRunId": id, "outcome": outcome, "message": "Lost" }));
}
