//! Scenes in ADK's events.

use foldgate_projection::Part;
use serde_json::{Value, json};

use super::{NEVER_SHOWN, Writer, gemini};

pub fn scene(w: &mut Writer) {
    w.pick(&[stream, stream, stream, whole, whole, input, input, question, action, end])(w);
}

/// An event with no content. One that is repeated is dropped, so most have an id of their own.
fn event(w: &mut Writer) -> Value {
    let id = if w.one_in(3) { w.id("m") } else { format!("e{}", w.rng.u32(..)) };
    json!({
        "id": id, "invocationId": format!("i{}", w.number()), "author": w.pick(&["poet", "critic"]),
        "timestamp": 1_800_000_000.062_5 + w.events.len() as f64,
    })
}

fn with(mut event: Value, role: &str, parts: Value) -> Value {
    event["content"] = json!({ "role": role, "parts": parts });
    event
}

fn stream(w: &mut Writer) {
    let (mut partial, first) = (event(w), w.events.len());
    partial["partial"] = true.into();
    gemini::parts(w, &|parts| with(partial.clone(), "model", parts));
    let streamed = w.events[first..].iter().filter_map(|event| {
        serde_json::from_str::<Value>(&event.json).ok()?["content"]["parts"].as_array().cloned()
    });
    let parts = streamed.flatten().collect();
    partial["partial"] = false.into();
    w.usually(with(partial, "model", parts));
}

fn whole(w: &mut Writer) {
    let mut event = with(event(w), "model", gemini::reply(w));
    event["finish_reason"] = gemini::finish_reason(w).into();
    event["usage_metadata"] = json!({ "prompt_token_count": w.number() });
    w.write(event);
}

fn input(w: &mut Writer) {
    let mut prompt = with(event(w), "user", gemini::input(w));
    prompt["author"] = "user".into();
    let result = with(event(w), "user", json!([gemini::result(w)]));
    let context = with(event(w), "user", json!([{ "text": w.secret(Part::Context) }]));
    let line = w.pick(&[prompt, result.clone(), result, context]);
    w.write(line);
}

fn question(w: &mut Writer) {
    let (id, call, quote) = (w.id("a"), w.id("c"), w.secret(Part::ToolArguments));
    let secret =
        json!({ "oauth2": { "clientSecret": NEVER_SHOWN, "authUri": "https://example.com/" } });
    let config = json!({ "rawAuthCredential": secret, "exchangedAuthCredential": secret });
    let (name, args, answer) = w.pick(&[
        (
            "adk_request_confirmation",
            json!({ "originalFunctionCall": { "id": call }, "toolConfirmation": { "hint": quote, "payload": quote } }),
            json!({ "confirmed": id != "a1" }),
        ),
        ("adk_request_credential", json!({ "functionCallId": call, "authConfig": config }), config.clone()),
        ("adk_request_input", json!({ "message": quote }), json!({ "result": "Oslo" })),
    ]);
    let asked = with(
        event(w),
        "model",
        json!([{ "functionCall": { "id": id, "name": name, "args": args } }]),
    );
    w.usually(asked);
    let mut stand_in = with(event(w), "user", json!([gemini::result(w)]));
    stand_in["actions"] = json!({ "requestedAuthConfigs": { call: config } });
    w.usually(stand_in);
    let parts = json!([{ "functionResponse": { "id": id, "name": name, "response": answer } }]);
    w.usually(json!({ "role": "user", "parts": parts }));
}

fn action(w: &mut Writer) {
    let mut event = event(w);
    let now = event["timestamp"].as_f64().unwrap();
    let compaction = json!({
        "startTimestamp": now - f64::from(w.rng.u8(..20)), "endTimestamp": now - w.number() as f64,
        "compactedContent": { "parts": [{ "text": w.secret(Part::Context) }] },
    });
    let delta = json!({ w.id("key"): w.value(), "temp:key": NEVER_SHOWN, "login": { "access_token": NEVER_SHOWN } });
    let actions = [
        json!({ "stateDelta": delta }),
        json!({ "compaction": compaction }),
        json!({ "rewindBeforeInvocationId": format!("i{}", w.number()) }),
    ];
    event["actions"] = w.pick(&actions);
    w.write(event);
}

fn end(w: &mut Writer) {
    let mut failure = event(w);
    failure["errorCode"] = w.pick(&["KeyError", "SAFETY", "INVOCATION_ABORTED"]).into();
    if w.one_in(2) {
        w.write(failure);
    }
    w.usually(json!({ "type": "run/end" }));
}

pub fn step(id: &str, calls: &[&str]) -> Vec<Value> {
    let (parts, results) = gemini::step_parts(calls);
    let invocation = id.split('_').next();
    let event = |id: &str, partial| json!({ "id": id, "invocationId": invocation, "author": "poet", "partial": partial });
    let mut events: Vec<_> =
        parts.iter().map(|part| with(event(id, true), "model", json!([part]))).collect();
    events.push(with(event(id, false), "model", parts.into()));
    events.extend(
        (!calls.is_empty())
            .then(|| with(event(&format!("{id}_results"), false), "user", results.into())),
    );
    events
}
