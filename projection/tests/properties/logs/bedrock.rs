//! Scenes in Bedrock's Converse API.

use foldgate_projection::Part;
use serde_json::{Value, json};

use super::{NEVER_SHOWN, Writer, turns::HALVES};

pub fn scene(w: &mut Writer) {
    w.pick(&[block, block, block, block, boundary, boundary, request, request, whole, rare])(w);
}

/// One response with these calls, and their results.
pub fn step(id: &str, calls: &[&str]) -> Vec<Value> {
    let mut events = vec![
        json!({ "messageStart": { "role": "assistant", "id": id } }),
        delta(0, json!({ "reasoningContent": { "text": "Hm" } })),
        delta(0, json!({ "reasoningContent": { "signature": NEVER_SHOWN } })),
        stop(0),
        delta(1, json!({ "text": "We" })),
        delta(1, json!({ "text": "ll" })),
        stop(1),
    ];
    for (index, id) in (2..).zip(calls) {
        events.push(start(index, json!({ "toolUse": { "toolUseId": id, "name": "sky" } })));
        events.extend(HALVES.map(|half| delta(index, json!({ "toolUse": { "input": half } }))));
        events.push(stop(index));
    }
    events.push(end(if calls.is_empty() { "end_turn" } else { "tool_use" }));
    events.push(json!({ "metadata": { "usage": { "inputTokens": 3, "outputTokens": 2 } } }));
    let result = |id| json!({ "toolResult": { "toolUseId": id, "content": [{ "text": "Rain" }] } });
    events.extend(calls.iter().map(|id| json!({ "role": "user", "content": [result(id)] })));
    events
}

fn start(index: u64, start: Value) -> Value {
    json!({ "contentBlockStart": { "start": start, "contentBlockIndex": index } })
}

fn delta(index: u64, delta: Value) -> Value {
    json!({ "contentBlockDelta": { "delta": delta, "contentBlockIndex": index } })
}

fn stop(index: u64) -> Value {
    json!({ "contentBlockStop": { "contentBlockIndex": index } })
}

fn end(reason: &str) -> Value {
    json!({ "messageStop": { "stopReason": reason } })
}

fn block(w: &mut Writer) {
    let index = w.number();
    match w.rng.u8(..8) {
        0 | 1 => {
            w.stream(None, |text| delta(index, json!({ "text": text })));
            let citation = citation(w);
            w.usually(delta(index, json!({ "citation": citation })));
        }
        2 => {
            let reasoning = |it| delta(index, json!({ "reasoningContent": it }));
            w.stream(Some(Part::Reasoning), |text| reasoning(json!({ "text": text })));
            w.usually(reasoning(json!({ "signature": NEVER_SHOWN })));
        }
        3 | 4 => {
            let call = call(w);
            w.usually(start(index, call));
            let input = |text| delta(index, json!({ "toolUse": { "input": text } }));
            w.stream(Some(Part::ToolArguments), input);
        }
        5 => {
            let mut result = result(w);
            let content = result["toolResult"]["content"].take();
            w.usually(start(index, result));
            w.usually(delta(index, json!({ "toolResult": content })));
        }
        6 => {
            let bytes = bytes(w);
            w.write(delta(index, json!({ "reasoningContent": { "redactedContent": bytes } })));
        }
        _ => {
            w.usually(start(index, json!({ "image": { "format": "png" } })));
            let bytes = bytes(w);
            w.usually(delta(index, json!({ "image": { "source": { "bytes": bytes } } })));
        }
    }
    w.usually(stop(index));
}

fn boundary(w: &mut Writer) {
    let reason = reason(w);
    w.usually(end(reason));
    let usage = json!({ "inputTokens": w.number(), "outputTokens": w.number() });
    w.usually(json!({ "metadata": { "usage": usage, "trace": { "guardrail": NEVER_SHOWN } } }));
    let id = w.one_in(2).then(|| w.id("m"));
    w.usually(json!({ "messageStart": { "role": "assistant", "id": id } }));
}

fn reason(w: &mut Writer) -> &'static str {
    let rare = w.pick(&["guardrail_intervened", "malformed_tool_use", "max_tokens", "bored"]);
    w.pick(&["end_turn", "tool_use", "tool_use", rare])
}

fn request(w: &mut Writer) {
    let (text, mark) =
        (json!({ "text": w.text() }), json!({ "cachePoint": { "type": "default" } }));
    let contents = [
        json!([{ "text": "Hello" }]),
        json!([file(w), text, file(w), mark]),
        json!([result(w)]),
        json!([result(w), result(w), mark]),
        json!([result(w), text]),
    ];
    let user = json!({ "role": "user", "content": w.pick(&contents) });
    let system = json!({ "role": "system", "content": [{ "text": w.secret(Part::Context) }] });
    let lines = [user.clone(), user.clone(), user, system, message(w)];
    let line = w.pick(&lines);
    w.write(line);
}

fn whole(w: &mut Writer) {
    let reply = json!({
        "ResponseMetadata": { "HTTPHeaders": { "x-amzn-requestid": NEVER_SHOWN } },
        "output": { "message": message(w) }, "stopReason": reason(w),
        "usage": { "inputTokens": w.number() }, "trace": { "guardrail": NEVER_SHOWN },
    });
    w.write(reply);
}

/// A failure, or two responses whose events take turns.
fn rare(w: &mut Writer) {
    if w.one_in(2) {
        return w.write(json!({ "throttlingException": { "message": "Slow down" } }));
    }
    let mut responses = [step("m1", &[]), step("m2", &[])].map(Vec::into_iter);
    let mut turns = [0, 1].repeat(responses[0].len());
    w.rng.shuffle(&mut turns);
    turns.into_iter().for_each(|nth: usize| w.write(responses[nth].next().unwrap()));
}

fn message(w: &mut Writer) -> Value {
    let reasoning = json!({ "text": w.secret(Part::Reasoning), "signature": NEVER_SHOWN });
    let blocks = [
        json!({ "text": w.text() }),
        json!({ "citationsContent": { "content": [{ "text": w.text() }], "citations": [citation(w)] } }),
        json!({ "reasoningContent": { "reasoningText": reasoning } }),
        json!({ "reasoningContent": { "redactedContent": bytes(w) } }),
        call(w),
        result(w),
        file(w),
    ];
    json!({ "role": "assistant", "content": [w.pick(&blocks), w.pick(&blocks)] })
}

fn call(w: &mut Writer) -> Value {
    let kind = w.pick(&[None, Some("tool_use"), Some("server_tool_use")]);
    let input = json!({ "city": w.secret(Part::ToolArguments) });
    json!({ "toolUse": { "toolUseId": w.id("c"), "name": "weather", "type": kind, "input": input } })
}

fn result(w: &mut Writer) -> Value {
    let secret = w.secret(Part::ToolResults);
    let contents = [
        json!([{ "text": secret }]),
        json!([{ "json": { "sky": secret } }]),
        json!([{ "json": [secret] }, { "text": "" }, file(w)]),
        json!([]),
    ];
    let status = w.pick(&[None, Some("success"), Some("error")]);
    json!({ "toolResult": { "toolUseId": w.id("c"), "content": w.pick(&contents), "status": status } })
}

fn citation(w: &mut Writer) -> Value {
    let location = json!({ "web": { "url": w.id("https://example.com/") } });
    json!({ "location": location, "sourceContent": [{ "text": NEVER_SHOWN }] })
}

fn file(w: &mut Writer) -> Value {
    let stored = json!({ "s3Location": { "uri": "s3://files/a", "bucketOwner": NEVER_SHOWN } });
    let sources = [json!({ "bytes": bytes(w) }), stored];
    let files = [
        json!({ "image": { "format": "png", "source": w.pick(&sources) } }),
        json!({ "document": { "format": "pdf", "name": w.id("a.b"), "source": w.pick(&sources) } }),
    ];
    w.pick(&files)
}

fn bytes(w: &mut Writer) -> Value {
    w.pick(&[json!("AQI="), json!({ "0": 1, "1": 2 }), json!({ "type": "Buffer", "data": [1, 2] })])
}
