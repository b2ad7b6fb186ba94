//! The conversation in OpenAI's two APIs, with the fields that its own servers send.

use serde_json::{Value, json};

use super::{ARGUMENTS, Log, output, prompt};

const MODEL: &str = "gpt-5-2025-08-07";

impl Log {
    pub(super) fn responses_turn(&mut self) {
        self.write(json!({ "role": "user", "content": prompt() }));
        for step in 1..=self.shape.steps_per_turn {
            self.step = step;
            self.response(Self::write);
            self.write(
                json!({ "type": "function_call_output", "call_id": self.id("call"), "output": output() }),
            );
        }
    }

    fn response_event(&self, name: &str, fields: Value) -> Value {
        let mut event =
            json!({ "type": format!("response.{name}"), "sequence_number": self.events % 1000 });
        for (key, value) in fields.as_object().into_iter().flatten() {
            event[key] = value.clone();
        }
        event
    }

    /// Gives each event of a response to `write`.
    pub(super) fn response(&mut self, write: fn(&mut Self, Value)) {
        let event =
            |log: &mut Self, name: &str, fields| write(log, log.response_event(name, fields));
        let mut response =
            json!({ "id": self.id("resp"), "object": "response", "model": MODEL, "output": [] });
        event(self, "created", json!({ "response": response }));
        let [(_, thoughts), (_, words)] = self.blocks();
        let summary = json!([{ "type": "summary_text", "text": thoughts.concat() }]);
        let content = json!([{ "type": "output_text", "text": words.concat(), "annotations": [] }]);
        let mut items = json!([
            { "id": self.id("rs"), "type": "reasoning", "summary": summary },
            { "id": self.id("msg"), "type": "message", "role": "assistant", "content": content },
            { "id": self.id("fc"), "type": "function_call", "call_id": self.id("call"), "name": "read", "arguments": ARGUMENTS.concat() },
        ]);
        self.signature().into_iter().for_each(|it| items[0]["encrypted_content"] = it.into());
        let streams = [
            ("reasoning_summary_text", "summary", "summary_index", thoughts),
            ("output_text", "content", "content_index", words),
            ("function_call_arguments", "arguments", "content_index", ARGUMENTS.into()),
        ];
        for (index, (name, field, part, tokens)) in streams.into_iter().enumerate() {
            let (item, mut empty) = (&items[index], items[index].clone());
            empty[field] = Value::Null;
            event(self, "output_item.added", json!({ "output_index": index, "item": empty }));
            for text in &tokens {
                let fields = json!({
                    "item_id": item["id"], "output_index": index, part: 0, "delta": text,
                    "logprobs": [], "obfuscation": "x7Qm2Lp9aZ",
                });
                event(self, &format!("{name}.delta"), fields);
            }
            let whole = json!({ "item_id": item["id"], "output_index": index, part: 0, "text": tokens.concat() });
            event(self, &format!("{name}.done"), whole);
            event(self, "output_item.done", json!({ "output_index": index, "item": item }));
        }
        response["output"] = items;
        response["usage"] = json!({ "input_tokens": 900, "output_tokens": 200 });
        event(self, "completed", json!({ "response": response }));
    }

    pub(super) fn chat_completions_turn(&mut self) {
        self.write(json!({ "role": "user", "content": prompt() }));
        for step in 1..=self.shape.steps_per_turn {
            self.step = step;
            self.completion_chunk(json!({ "role": "assistant", "content": "" }), None);
            for ((_, tokens), field) in
                self.blocks().into_iter().zip(["reasoning_content", "content"])
            {
                tokens.iter().for_each(|text| self.completion_chunk(json!({ field: text }), None));
            }
            let id = self.id("call");
            let mut call =
                json!({ "index": 0, "id": id, "type": "function", "function": { "name": "read" } });
            if let Some(signature) = self.signature() {
                call["extra_content"] = json!({ "google": { "thought_signature": signature } });
            }
            self.completion_chunk(json!({ "tool_calls": [call] }), None);
            for text in ARGUMENTS {
                let call = json!({ "index": 0, "function": { "arguments": text } });
                self.completion_chunk(json!({ "tool_calls": [call] }), None);
            }
            self.completion_chunk(json!({}), Some("tool_calls"));
            self.write(json!({ "role": "tool", "tool_call_id": id, "content": output() }));
        }
    }

    fn completion_chunk(&mut self, delta: Value, finish_reason: Option<&str>) {
        let usage =
            finish_reason.map(|_| json!({ "prompt_tokens": 900, "completion_tokens": 200 }));
        self.write(json!({
            "id": self.id("chatcmpl"), "object": "chat.completion.chunk", "created": self.time() / 1000,
            "model": MODEL, "service_tier": "default", "system_fingerprint": "fp_5c1d07e2b4",
            "choices": [{ "index": 0, "delta": delta, "logprobs": null, "finish_reason": finish_reason }],
            "usage": usage, "obfuscation": "x7Qm2",
        }));
    }
}
