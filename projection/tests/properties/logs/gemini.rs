//! Scenes in Gemini's API.

use foldgate_projection::Part;
use serde_json::{Value, json};

use super::{NEVER_SHOWN, Writer};

pub fn scene(w: &mut Writer) {
    w.pick(&[stream, stream, stream, end, end, request, request, history])(w);
}

fn chunk(id: &Option<String>, parts: Value) -> Value {
    json!({
        "candidates": [{ "content": { "role": "model", "parts": parts } }], "responseId": id,
        "modelVersion": "gemini", "sdkHttpResponse": { "headers": { "set-cookie": NEVER_SHOWN } },
    })
}

fn response_id(w: &mut Writer) -> Option<String> {
    (!w.one_in(4)).then(|| w.id("m"))
}

fn stream(w: &mut Writer) {
    let id = response_id(w);
    parts(w, &|parts| chunk(&id, parts));
}

/// Writes some of a response, with each list of parts put in what `wrap` makes.
pub fn parts(w: &mut Writer, wrap: &dyn Fn(Value) -> Value) {
    match w.rng.u8(..5) {
        0 => w.stream(None, |text| {
            let mut event = wrap(json!([{ "text": text }]));
            event["usageMetadata"] =
                json!({ "promptTokenCount": 9, "thoughtsTokenCount": text.len() });
            event
        }),
        1 => {
            w.stream(Some(Part::Reasoning), |text| wrap(json!([{ "text": text, "thought": true }])))
        }
        2 => {
            let call = |call| wrap(json!([{ "functionCall": call }]));
            w.usually(call(json!({ "name": "weather", "willContinue": true })));
            let path = w.pick(&["$.city", "$.stops[0].city", "$.stops[2]['a b']"]);
            w.stream(Some(Part::ToolArguments), |text| {
                let piece = json!({ "jsonPath": path, "stringValue": text });
                call(json!({ "partialArgs": [piece], "willContinue": true }))
            });
            w.usually(call(json!({})));
        }
        _ => {
            let parts = reply(w);
            w.write(wrap(parts));
        }
    }
}

pub fn reply(w: &mut Writer) -> Value {
    (0..=w.number()).map(|_| part(w)).collect()
}

fn part(w: &mut Writer) -> Value {
    let id = w.one_in(2).then(|| w.id("c"));
    let (args, found) =
        (json!({ "city": w.secret(Part::ToolArguments) }), w.secret(Part::ToolResults));
    let outcome = w.pick(&["OUTCOME_OK", "OUTCOME_FAILED"]);
    let parts = [
        json!({ "text": w.text() }),
        json!({ "text": w.secret(Part::Reasoning), "thought": true }),
        json!({ "functionCall": { "id": id, "name": "weather", "args": args } }),
        json!({ "function_call": { "id": id, "name": "time", "args": args }, "text": null }),
        json!({ "executableCode": { "language": "PYTHON", "code": args["city"] } }),
        json!({ "code_execution_result": { "outcome": outcome, "output": found } }),
        json!({ "toolCall": { "id": id, "toolType": "URL_CONTEXT", "args": args } }),
        json!({ "toolResponse": { "id": id, "toolType": "URL_CONTEXT", "response": { "page": found } } }),
        json!({ "inline_data": { "mime_type": "image/png", "data": "AA-_" } }),
    ];
    let mut part = w.pick(&parts);
    part["thoughtSignature"] = w.one_in(2).then_some(NEVER_SHOWN).into();
    part
}

pub fn finish_reason(w: &mut Writer) -> &'static str {
    let rare =
        w.pick(&["MAX_TOKENS", "SAFETY", "MALFORMED_FUNCTION_CALL", "CONTINUATION", "OTHER"]);
    w.pick(&["STOP", "STOP", rare])
}

fn end(w: &mut Writer) {
    let mut last = chunk(&response_id(w), json!([{ "text": w.text() }]));
    let (candidate, reason) = (&mut last["candidates"][0], finish_reason(w));
    candidate["finishReason"] = reason.into();
    candidate["continuationToken"] = (reason == "CONTINUATION").then_some(NEVER_SHOWN).into();
    let quote = reason.starts_with("MALFORMED").then(|| w.secret(Part::ToolArguments));
    candidate["finishMessage"] = quote.into();
    let source = json!({ "web": { "uri": w.id("https://example.com/") } });
    candidate["groundingMetadata"] = json!({ "groundingChunks": [source] });
    last["usageMetadata"] = json!({ "promptTokenCount": 9, "candidatesTokenCount": w.number() });
    let blocked = json!({ "promptFeedback": { "blockReason": "OTHER" } });
    let failed = json!({ "error": { "code": 503, "message": "Busy" } });
    let rare = w.pick(&[blocked, failed]);
    let line = if w.one_in(6) { rare } else { last };
    w.write(line);
}

pub fn result(w: &mut Writer) -> Value {
    let (id, member) = (w.one_in(2).then(|| w.id("c")), w.pick(&["sky", "sky", "error"]));
    let (name, response) =
        (w.pick(&["weather", "time"]), json!({ member: w.secret(Part::ToolResults) }));
    json!({ "functionResponse": { "id": id, "name": name, "response": response } })
}

/// The parts of a prompt, or results.
pub fn input(w: &mut Writer) -> Value {
    let (text, result) = (json!({ "text": w.text() }), result(w));
    let file = json!({ "fileData": { "mimeType": "video/mp4", "fileUri": "gs://films/a.mp4" } });
    w.pick(&[
        json!([{ "text": "Hello" }]),
        json!([file, text]),
        json!([result]),
        json!([result, text]),
    ])
}

fn request(w: &mut Writer) {
    let lines = [
        json!({ "role": "user", "parts": input(w) }),
        json!({ "role": "user", "parts": input(w) }),
        json!({ "role": "model", "parts": reply(w) }),
        json!({ "role": "system", "parts": [{ "text": w.secret(Part::Context) }] }),
    ];
    let line = w.pick(&lines);
    w.write(line);
}

fn history(w: &mut Writer) {
    let mut line = chunk(&response_id(w), json!([{ "text": w.text() }]));
    line["automatic_function_calling_history"] = json!([
        { "role": "user", "parts": [{ "text": NEVER_SHOWN }] },
        { "role": "model", "parts": reply(w) },
        { "role": "user", "parts": [result(w)] },
    ]);
    w.write(line);
}

/// What a whole step streams, a part to each event, and the results of its calls.
pub fn step_parts(calls: &[&str]) -> (Vec<Value>, Vec<Value>) {
    let mut parts = vec![json!({ "text": "Hm", "thought": true }), json!({ "text": "Well" })];
    parts.extend(calls.iter().map(
        |id| json!({ "functionCall": { "id": id, "name": "sky", "args": { "city": "Oslo" } } }),
    ));
    parts[if calls.is_empty() { 1 } else { 2 }]["thoughtSignature"] = NEVER_SHOWN.into();
    let result = |id| json!({ "functionResponse": { "id": id, "name": "sky", "response": { "sky": "Rain" } } });
    (parts, calls.iter().map(result).collect())
}

pub fn step(id: &str, calls: &[&str]) -> Vec<Value> {
    let (id, (parts, results)) = (Some(id.to_owned()), step_parts(calls));
    let mut events: Vec<_> = parts.iter().map(|part| chunk(&id, json!([part]))).collect();
    events.last_mut().unwrap()["candidates"][0]["finishReason"] = "STOP".into();
    events.extend((!calls.is_empty()).then(|| json!({ "role": "user", "parts": results })));
    events
}
