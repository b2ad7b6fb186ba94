//! Scenes in the AI SDK's UI message stream.

use foldgate_projection::Part;
use serde_json::{Value, json};

use super::{NEVER_SHOWN, Writer};

pub fn scene(w: &mut Writer) {
    w.pick(&[response, step, text, text, call, call, other_part])(w);
}

fn response(w: &mut Writer) {
    let metadata = metadata(w);
    let reason = w.pick(&["stop", "length", "tool-calls"]);
    let name = w.pick(&["finish", "finish", "abort", "error"]);
    w.usually(json!({ "type": name, "finishReason": reason, "errorText": "It broke", "messageMetadata": metadata }));
    let id = w.one_in(2).then(|| w.id("m"));
    w.usually(json!({ "type": "start", "messageId": id }));
}

fn step(w: &mut Writer) {
    let name = w.pick(&["finish-step", "reset-step"]);
    w.usually(json!({ "type": name }));
    let metadata = metadata(w);
    w.usually(json!({ "type": "message-metadata", "messageMetadata": metadata }));
    w.usually(json!({ "type": "start-step" }));
}

fn metadata(w: &mut Writer) -> Value {
    let usage = json!({ "inputTokens": w.number(), "outputTokens": w.number() });
    let choices = [
        w.value(),
        json!({ "usage": usage, "model": w.id("model") }),
        json!({ "totalUsage": usage }),
    ];
    w.pick(&choices)
}

fn text(w: &mut Writer) {
    let id = w.id("p");
    let (kind, part) = w.pick(&[("text", None), ("reasoning", Some(Part::Reasoning))]);
    w.usually(json!({ "type": format!("{kind}-start"), "id": id }));
    w.stream(part, |text| json!({ "type": format!("{kind}-delta"), "id": id, "delta": text }));
    w.usually(json!({ "type": format!("{kind}-end"), "id": id, "providerMetadata": { "a": { "signature": NEVER_SHOWN } } }));
}

fn call(w: &mut Writer) {
    let id = w.id("c");
    w.usually(json!({ "type": "tool-input-start", "toolCallId": id, "toolName": "weather" }));
    w.stream(
        Some(Part::ToolArguments),
        |text| json!({ "type": "tool-input-delta", "toolCallId": id, "inputTextDelta": text }),
    );
    let (input, secret) = (json!([w.secret(Part::ToolArguments)]), w.secret(Part::ToolResults));
    let name = w.pick(&["tool-input-available", "tool-input-available", "tool-input-error"]);
    w.usually(json!({ "type": name, "toolCallId": id, "toolName": "weather", "input": input, "errorText": secret }));
    let name = w.pick(&[
        "tool-output-available",
        "tool-output-error",
        "tool-output-denied",
        "tool-approval-request",
        "tool-approval-response",
    ]);
    let outcome = json!({
        "type": name, "toolCallId": w.id("c"), "output": { "sky": secret, "encryptedContent": NEVER_SHOWN }, "errorText": secret,
        "providerExecuted": true, "signature": NEVER_SHOWN, "providerMetadata": { "a": { "b": NEVER_SHOWN } },
        "preliminary": w.one_in(3), "approvalId": w.id("q"), "approved": w.one_in(2),
        "isAutomatic": w.one_in(3), "approvalDescriptor": w.secret(Part::ToolArguments),
    });
    w.usually(outcome);
}

fn other_part(w: &mut Writer) {
    let parts = [
        json!({ "type": "data-progress", "id": w.id("d"), "data": w.value(), "transient": w.one_in(5) }),
        json!({ "type": "source-url", "sourceId": "s", "url": "https://example.com/" }),
        json!({ "type": "file", "mediaType": "image/png", "url": "data:,".to_owned() + &"A".repeat(17_000) }),
        json!({ "type": "reasoning-file", "mediaType": "text/plain", "url": w.secret(Part::Reasoning) }),
        json!({ "type": "steering-message", "id": w.id("u"), "parts": [{ "type": "text", "text": w.text() }] }),
        json!({ "type": "message-metadata", "messageMetadata": w.value() }),
        json!({ "type": "custom", "kind": "vendor.note", "providerMetadata": { "a": { "b": NEVER_SHOWN } } }),
    ];
    let part = w.pick(&parts);
    w.write(part);
}
