//! Logs that leave a given number of calls or approvals open.

use serde_json::{Value, json};

type Log = fn(usize) -> String;

pub const BACKLOGS: [(&str, Log); 5] = [
    ("AG-UI calls in `pendingToolCallIds`, one a run", |open| lines(open, pending_call)),
    ("AG-UI calls of one run", |open| lines(open, call)),
    ("AI SDK approvals, one a response", |open| lines(open, unanswered_response)),
    ("Native approvals, one a turn", |open| lines(open, unanswered_turn)),
    ("Native approvals, all asked and then all answered", |open| {
        lines(open, unanswered_turn) + &lines(open, answer)
    }),
];

fn lines(count: usize, events: fn(&str) -> Vec<Value>) -> String {
    let events = (0..count).flat_map(|number| events(&format!("c{number}")));
    events.map(|event| format!("{event}\n")).collect()
}

fn call(id: &str) -> Vec<Value> {
    vec![
        json!({ "type": "TOOL_CALL_START", "toolCallId": id, "toolCallName": "locate" }),
        json!({ "type": "TOOL_CALL_END", "toolCallId": id }),
    ]
}

fn pending_call(id: &str) -> Vec<Value> {
    let finish = json!({ "type": "RUN_FINISHED", "outcome": { "pendingToolCallIds": [id] } });
    [vec![json!({ "type": "RUN_STARTED" })], call(id), vec![finish]].concat()
}

fn unanswered_response(id: &str) -> Vec<Value> {
    vec![
        json!({ "type": "start", "messageId": id }),
        json!({ "type": "tool-input-available", "toolCallId": id, "toolName": "rm" }),
        json!({ "type": "tool-approval-request", "toolCallId": id, "approvalId": id }),
        json!({ "type": "finish" }),
    ]
}

fn unanswered_turn(id: &str) -> Vec<Value> {
    vec![
        json!({ "type": "turn/start" }),
        json!({ "type": "tool/call", "data": { "callId": id, "name": "rm" } }),
        json!({ "type": "approval/asked", "data": { "callId": id } }),
        json!({ "type": "turn/end" }),
    ]
}

fn answer(id: &str) -> Vec<Value> {
    vec![json!({ "type": "approval/decided", "data": { "id": id, "outcome": "approved" } })]
}
