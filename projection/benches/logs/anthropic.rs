//! The conversation as Anthropic's API streams it, and as Claude Code wraps that.

use serde_json::{Value, json};

use super::{ARGUMENTS, Log, output, prompt};

const MODEL: &str = "claude-sonnet-4-5-20250929";

impl Log {
    pub(super) fn anthropic_turn(&mut self) {
        self.write(json!({ "role": "user", "content": prompt() }));
        for step in 1..=self.shape.steps_per_turn {
            self.step = step;
            self.anthropic_step(Self::write, |_, _| {});
            self.write(self.anthropic_result());
        }
    }

    pub(super) fn claude_code_turn(&mut self) {
        self.write(json!({ "type": "user", "message": { "role": "user", "content": prompt() } }));
        self.claude_code(json!({ "type": "system", "subtype": "init", "model": MODEL }));
        for step in 1..=self.shape.steps_per_turn {
            self.step = step;
            self.anthropic_step(
                |log, event| log.claude_code(json!({ "type": "stream_event", "event": event })),
                |log, block| {
                    let message = log.anthropic_message(json!([block]));
                    log.claude_code(json!({ "type": "assistant", "message": message }));
                },
            );
            self.claude_code(json!({ "type": "user", "message": self.anthropic_result() }));
        }
        let usage = json!({ "input_tokens": 2700, "output_tokens": 600 });
        self.claude_code(
            json!({ "type": "result", "subtype": "success", "is_error": false, "usage": usage }),
        );
    }

    fn claude_code(&mut self, mut line: Value) {
        line["session_id"] = uuid(0).into();
        line["parent_tool_use_id"] = Value::Null;
        line["uuid"] = uuid(self.events).into();
        self.write(line);
    }

    /// `whole` is given each block just before it stops.
    fn anthropic_step(&mut self, event: fn(&mut Self, Value), whole: fn(&mut Self, Value)) {
        event(
            self,
            json!({ "type": "message_start", "message": self.anthropic_message(json!([])) }),
        );
        let call =
            json!({ "type": "tool_use", "id": self.id("toolu"), "name": "read", "input": {} });
        let [(_, thoughts), (_, words)] = self.blocks();
        let blocks = [
            (json!({ "type": "thinking", "thinking": "" }), "thinking_delta", "thinking", thoughts),
            (json!({ "type": "text", "text": "" }), "text_delta", "text", words),
            (call, "input_json_delta", "partial_json", ARGUMENTS.into()),
        ];
        for (index, (mut block, kind, field, tokens)) in blocks.into_iter().enumerate() {
            event(
                self,
                json!({ "type": "content_block_start", "index": index, "content_block": block }),
            );
            for text in &tokens {
                let delta = json!({ "type": kind, field: text });
                event(
                    self,
                    json!({ "type": "content_block_delta", "index": index, "delta": delta }),
                );
            }
            if let Some(signature) = self.signature().filter(|_| field == "thinking") {
                let delta = json!({ "type": "signature_delta", "signature": signature });
                event(
                    self,
                    json!({ "type": "content_block_delta", "index": index, "delta": delta }),
                );
            }
            match field {
                "partial_json" => block["input"] = json!({ "path": "src/main.rs" }),
                _ => block[field] = tokens.concat().into(),
            }
            whole(self, block);
            event(self, json!({ "type": "content_block_stop", "index": index }));
        }
        let (delta, usage) =
            (json!({ "stop_reason": "tool_use" }), json!({ "output_tokens": 200 }));
        event(self, json!({ "type": "message_delta", "delta": delta, "usage": usage }));
        event(self, json!({ "type": "message_stop" }));
    }

    fn anthropic_message(&self, content: Value) -> Value {
        json!({
            "id": self.id("msg"), "type": "message", "role": "assistant", "model": MODEL,
            "content": content, "stop_reason": null, "usage": { "input_tokens": 900, "output_tokens": 1 },
        })
    }

    fn anthropic_result(&self) -> Value {
        let result =
            json!({ "type": "tool_result", "tool_use_id": self.id("toolu"), "content": output() });
        json!({ "role": "user", "content": [result] })
    }
}

pub(super) fn uuid(number: usize) -> String {
    format!("{number:08x}-7a52-4c1e-9b0d-3f6a81c2e4d7")
}
