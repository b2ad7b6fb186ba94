//! No input makes the fold or a definition panic.

use fastrand::Rng;
use foldgate_projection::{Viewer, Window};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{config, logs::logs, support::*};

/// Puts something odd in the place of one value, at any depth.
fn mangle_value(value: &mut Value, rng: &mut Rng) {
    let members: Vec<_> = match value {
        Value::Object(members) => members.values_mut().collect(),
        Value::Array(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    };
    if let Some(member) = rng.choice(members).filter(|_| rng.u8(..6) > 0) {
        return mangle_value(member, rng);
    }
    let odd = json!([null, true, -1, 0, u64::MAX, i64::MIN, 1e300, "", "x", [], [null], [[]], {}, { "type": 1 }]);
    *value = rng.choice(odd.as_array().unwrap()).unwrap().clone();
}

pub fn mangle(event: &str, rng: &mut Rng) -> Vec<u8> {
    let mut bytes = event.as_bytes().to_vec();
    let at = rng.usize(..bytes.len());
    match (rng.u8(..10), serde_json::from_str(event)) {
        (0, _) => bytes.truncate(at),
        (1, _) => bytes[at] = rng.u8(..),
        (2..7, Ok(mut value)) => {
            mangle_value(&mut value, rng);
            bytes = value.to_string().into();
        }
        _ => {}
    }
    bytes
}

proptest! {
    #![proptest_config(config(275))]

    #[test]
    fn mangled_events_in_any_order_panic_nothing_and_still_add_up(
        mut log in logs(),
        seed: u64,
        shuffled: bool,
    ) {
        let mut rng = Rng::with_seed(seed);
        if shuffled {
            rng.shuffle(&mut log);
        }
        let mut fold = empty_fold();
        let mut client = Client::open(&mut fold, everything(), Window::All);
        for event in &log {
            push(&mut fold, mangle(&event.json, &mut rng));
            client.poll(&mut fold);
            // The fold catches a definition's panic, and a notice may merge it with other faults.
            prop_assert_eq!(fold.take_counts().panics, 0);
            prop_assert!(!client.last.data.contains("definition fail"));
        }
        prop_assert_eq!(fold.position(), log.len() as u64);
        prop_assert_eq!(client.nodes(), Client::open(&mut fold, everything(), Window::All).nodes());
    }

    #[test]
    fn the_short_cut_for_plain_deltas_reads_what_the_parser_reads(seed: u64) {
        let mut rng = Rng::with_seed(seed);
        let (mut short, mut long) = (empty_fold(), empty_fold());
        for seq in 0..40 {
            let kind = rng.choice(["text-delta", "reasoning-delta", "tool-call-delta"]);
            let text = rng.choice(["Hi", "é", "\"\n"]);
            let chunk = json!({ "type": kind, "index": seq % 3, "id": "c1", "text": text });
            let data = json!({ "turn": 1, "step": 10, "chunk": chunk });
            let name = rng.choice(["TEXT_MESSAGE_CONTENT", "REASONING_MESSAGE_CHUNK", "TOOL_CALL_ARGS"]);
            let delta = json!({ "type": "content_block_delta", "index": seq % 3, "delta": { "type": "text_delta", "text": text } });
            let update = json!({ "sessionUpdate": "agent_message_chunk", "messageId": "m", "content": { "type": "text", "text": text } });
            let call = json!({ "tool_calls": [{ "index": seq % 3, "function": { "arguments": text } }] });
            let change = if rng.u8(..3) == 0 { call } else { json!({ "content": text, "reasoning": null }) };
            let choice = json!({ "index": 0, "delta": change, "finish_reason": null });
            let keyed = [json!({ "text": text }), json!({ "reasoningContent": { "text": text } }), json!({ "toolUse": { "input": text } })];
            let content = json!({ "parts": [{ "text": text, "thought": seq % 3 == 0 }], "role": "model" });
            let counts = json!({ "promptTokenCount": seq, "promptTokensDetails": [{ "tokenCount": 1 }] });
            let message = json!({ "type": "AIMessageChunk", "id": "m", "content": [{ "type": "text", "text": text, "index": seq % 3 }], "name": null });
            let event = match seed % 13 {
                11 => json!({ "type": "messages", "ns": [], "data": [message, { "langgraph_step": 10, "tags": [true, -0.5] }] }),
                12 => json!({ "event": "on_chat_model_stream", "data": { "chunk": message }, "run_id": "r", "metadata": {} }),
                9 => json!({ "candidates": [{ "content": content, "index": 0 }], "responseId": "m", "usageMetadata": counts }),
                10 => json!({ "content": content, "partial": true, "id": "m", "invocationId": "i", "author": "a", "timestamp": 1050.05 }),
                2 => delta,
                3 => json!({ "type": "stream_event", "event": delta, "parent_tool_use_id": rng.bool().then_some("c"), "uuid": "u" }),
                4 => json!({ "type": "response.output_text.delta", "item_id": "m", "output_index": 0, "content_index": seq % 3, "delta": text, "logprobs": [] }),
                5 => json!({ "id": "m", "created": 1050, "model": "gpt", "choices": [choice], "usage": null }),
                6 => json!({ "jsonrpc": "2.0", "method": "session/update", "params": { "sessionId": "s", "update": update } }),
                8 => json!({ "contentBlockDelta": { "contentBlockIndex": seq % 3, "delta": rng.choice(keyed), "p": "ab" } }),
                0 => json!({ "type": "assistant/chunk", "seq": seq, "time": 1050, "data": data }),
                1 => json!({ "type": kind, "id": seq.to_string()[..1], "delta": text }),
                _ => json!({ "type": name, "timestamp": 1050, "messageId": "m", "toolCallId": "c", "delta": text }),
            };
            let event = event.to_string().replace(':', rng.choice([":", ": "]).unwrap());
            let event = mangle(&event, &mut rng);
            push(&mut short, &event);
            // The short cut takes only an event that ends at its brace.
            push(&mut long, [&event[..], b" "].concat());
        }
        short.skip_holes(0);
        long.skip_holes(0);
        prop_assert_eq!(view(&short, everything()), view(&long, everything()));
    }

    #[test]
    fn a_mangled_cursor_gives_a_snapshot(log in logs(), seed: u64) {
        let mut fold = fold_of(&log);
        let cursor = Client::open(&mut fold, everything(), Window::Newest(2)).last.cursor;
        let mut rng = Rng::with_seed(seed);
        let (at, digit) = (rng.usize(..cursor.len()), rng.digit(16).to_string());
        let mut mangled = cursor.clone();
        mangled.replace_range(at..=at, &digit);
        let (_, frame) = Viewer::open(&mut fold, everything(), Window::All, Some(&mangled));
        prop_assert_eq!(frame.data.contains(r#""reason":"stale-cursor""#), mangled != cursor);
    }
}
