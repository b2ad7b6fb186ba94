//! Scenes in Claude Code's live output, and in its transcripts.

use foldgate_projection::Part;
use serde_json::{Value, json};

use super::{NEVER_SHOWN, Writer, anthropic};

pub fn scene(w: &mut Writer) {
    w.pick(&[turn, stream, stream, live_message, live_message, live_message, control, system])(w);
}

pub fn transcript(w: &mut Writer) {
    for _ in 0..3 {
        let mut line = if w.one_in(6) { system_line(w) } else { message(w) };
        let count = w.events.len();
        let back = w.pick(&[1, 1, 1, 1, 2, 5]);
        line["parentUuid"] = json!(count.checked_sub(back).map(|parent| format!("u{parent}")));
        line["uuid"] = if w.one_in(6) { w.id("u") } else { format!("u{count}") }.into();
        line["sessionId"] = "s".into();
        line["isSidechain"] = w.one_in(8).into();
        w.write(line);
    }
}

fn parent(w: &mut Writer) -> Option<String> {
    w.one_in(5).then(|| w.id("c"))
}

fn turn(w: &mut Writer) {
    let result = json!({
        "type": "result", "subtype": "success", "is_error": w.one_in(4), "result": "It broke",
        "terminal_reason": w.pick(&["completed", "completed", "aborted_tools"]),
        "deferred_tool_use": w.one_in(5).then(|| json!({ "id": w.id("c"), "name": "weather", "input": [w.secret(Part::ToolArguments)] })),
        "usage": { "output_tokens": w.number() }, "modelUsage": { "claude": { "contextWindow": 9 } },
    });
    w.usually(result);
    w.usually(
        json!({ "type": "system", "subtype": "init", "model": "claude", "cwd": NEVER_SHOWN }),
    );
}

fn stream(w: &mut Writer) {
    let parent = parent(w);
    anthropic::events(
        w,
        &|event| json!({ "type": "stream_event", "event": event, "parent_tool_use_id": parent }),
    );
}

fn live_message(w: &mut Writer) {
    let mut line = message(w);
    line["parent_tool_use_id"] = json!(parent(w));
    line["uuid"] = w.id("u").into();
    line["isReplay"] = w.one_in(4).into();
    w.write(line);
}

fn message(w: &mut Writer) -> Value {
    let user = |text: String, flag: &str| json!({ "type": "user", "message": { "role": "user", "content": text }, flag: true });
    let status = w.pick(&["completed", "async_launched"]);
    let meta = json!({ "status": status, "agentId": "t", "stdout": w.secret(Part::ToolResults) });
    let tag = w.pick(&["ide_selection", "teammate-message", "system-reminder"]);
    let note = format!("<{tag}>{}</{tag}>", w.secret(Part::Context));
    let rare = [
        user(format!("{note}{}", w.text()), "x"),
        user(format!("{}\n{note}", w.text()), "x"),
        json!({ "type": "assistant", "message": { "role": "assistant", "model": "<synthetic>", "content": w.text(), "stop_reason": "stop_sequence" } }),
        user(w.secret(Part::Context), "isMeta"),
        user(w.secret(Part::Context), "isCompactSummary"),
        user("[Request interrupted by user]".into(), "x"),
        user("<command-name>/model</command-name>".into(), "x"),
        user("<local-command-stdout>Kept</local-command-stdout>".into(), "x"),
        json!({ "type": "assistant", "error": "rate_limit", "message": { "role": "assistant", "content": "Wait" } }),
    ];
    let lines = [
        json!({ "type": "assistant", "message": anthropic::message(w, 1), "aborted": w.one_in(9) }),
        json!({ "type": "assistant", "message": anthropic::message(w, 1), "supersedes": w.one_in(4).then(|| [w.id("u")]) }),
        json!({ "type": "user", "message": anthropic::user_message(w), "tool_use_result": meta }),
        w.pick(&rare),
    ];
    w.pick(&lines)
}

fn control(w: &mut Writer) {
    let request = json!({
        "subtype": "can_use_tool", "tool_name": "weather", "tool_use_id": w.id("c"),
        "input": w.secret(Part::ToolArguments), "title": w.secret(Part::ToolArguments),
    });
    let id = w.id("q");
    w.usually(json!({ "type": "control_request", "request_id": id, "request": request }));
    let answer =
        json!({ "behavior": w.pick(&["allow", "deny"]), "account": { "email": NEVER_SHOWN } });
    let lines = [
        json!({ "type": "control_response", "response": { "request_id": w.id("q"), "response": answer } }),
        json!({ "type": "control_cancel_request", "request_id": w.id("q") }),
    ];
    let line = w.pick(&lines);
    w.usually(line);
}

fn system(w: &mut Writer) {
    let line = system_line(w);
    w.write(line);
}

fn system_line(w: &mut Writer) -> Value {
    let subtypes = [
        "api_retry",
        "api_error",
        "informational",
        "model_refusal_fallback",
        "compact_boundary",
        "permission_denied",
        "task_started",
        "task_notification",
        "turn_duration",
    ];
    json!({
        "type": "system", "subtype": w.pick(&subtypes), "attempt": w.number(), "error": "overloaded",
        "tool_use_id": w.id("c"), "task_id": "t", "task_type": "local_agent", "is_backgrounded": w.one_in(2),
        "content": w.text(), "retracted_message_uuids": [w.id("u")],
        "status": w.pick(&["completed", "stopped"]), "summary": w.secret(Part::ToolResults),
    })
}
