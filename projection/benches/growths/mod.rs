//! Logs that make a given number of small changes to one node, whose size is in proportion.

use serde_json::{Value, json};

type Log = fn(usize) -> Vec<Value>;

pub const GROWTHS: [(&str, Log); 12] = [
    ("One field of an activity", |count| {
        patches(
            count,
            |n| json!({ "op": "replace", "path": format!("/rows/{n}/done"), "value": true }),
        )
    }),
    ("An activity's list, pushed to", |count| {
        patches(count, |n| json!({ "op": "add", "path": "/rows/-", "value": n }))
    }),
    ("A small value of an activity, moved", |count| {
        patches(count, |n| {
            let (from, path) = (format!("/cursor/{n}"), format!("/cursor/{}", n + 1));
            json!({ "op": "move", "from": from, "path": path })
        })
    }),
    ("A small value of an activity, copied", |count| {
        patches(count, |n| json!({ "op": "copy", "from": format!("/rows/{n}"), "path": "/last" }))
    }),
    ("ACP tool output", |count| each(count, output_chunk)),
    ("Tool arguments", |count| {
        each(count, |_| json!({ "type": "TOOL_CALL_CHUNK", "toolCallId": "c", "delta": line() }))
    }),
    ("Nested calls of one card", |count| {
        each(count, |n| {
            let data =
                json!({ "rootCallId": "c", "subCallId": (n / 2).to_string(), "name": "read" });
            json!({ "type": (["tool/code-dispatch-start", "tool/code-dispatch"][n % 2]), "data": data })
        })
    }),
    ("Claude Code tasks", |count| (0..count).flat_map(new_task).collect()),
    ("Approvals of one turn", |count| {
        each(count, |n| json!({ "type": "approval/asked", "data": { "id": n.to_string() } }))
    }),
    ("Members of a workflow", |count| {
        each(
            count,
            |n| json!({ "type": "tool-workflow/agent-start", "data": { "runId": "w", "seq": n, "label": "read" } }),
        )
    }),
    ("Blocks of one reply", |count| {
        each(count, |n| {
            let chunk = json!({ "type": "text-delta", "index": n, "text": line() });
            json!({ "type": "assistant/chunk", "data": { "turn": 1, "step": 1, "chunk": chunk } })
        })
    }),
    ("Text of one reply", |count| {
        each(count, |_| json!({ "type": "text-delta", "id": "0", "delta": line() }))
    }),
];

fn line() -> String {
    "word ".repeat(20)
}

fn each(count: usize, event: impl Fn(usize) -> Value) -> Vec<Value> {
    (0..count).map(event).collect()
}

fn patches(count: usize, op: impl Fn(usize) -> Value) -> Vec<Value> {
    let rows = each(count, |n| json!({ "id": n, "text": line(), "done": false }));
    let content = json!({ "rows": rows, "cursor": { "0": true } });
    let start = json!({ "type": "ACTIVITY_SNAPSHOT", "messageId": "a", "activityType": "table", "content": content });
    let patch = |n| json!({ "type": "ACTIVITY_DELTA", "messageId": "a", "patch": [op(n)] });
    [vec![start], each(count, patch)].concat()
}

fn output_chunk(_: usize) -> Value {
    let content = json!({ "type": "content", "content": { "type": "text", "text": line() } });
    let update = json!({ "sessionUpdate": "tool_call_content_chunk", "toolCallId": "c", "content": content });
    json!({ "jsonrpc": "2.0", "method": "session/update", "params": { "sessionId": "s", "update": update } })
}

fn new_task(n: usize) -> [Value; 2] {
    let id = format!("t{n}");
    let call = json!({ "type": "tool_use", "id": id, "name": "TaskCreate", "input": { "subject": line() } });
    let result = json!({ "type": "tool_result", "tool_use_id": id, "content": format!("Task #{n} created") });
    [
        json!({ "type": "assistant", "session_id": "s", "message": { "id": id, "role": "assistant", "content": [call] } }),
        json!({ "type": "user", "session_id": "s", "message": { "role": "user", "content": [result] } }),
    ]
}
