//! The conversation as Gemini streams it and as ADK wraps that, as the Python library logs them.

use serde_json::{Value, json};

use super::{Log, output, prompt};

const MODEL: &str = "gemini-2.5-flash";

impl Log {
    pub(super) fn gemini_turn(&mut self) {
        self.write(json!({ "parts": [{ "text": prompt() }], "role": "user" }));
        for step in 1..=self.shape.steps_per_turn {
            self.step = step;
            let parts = self.gemini_tokens().into_iter().chain([self.gemini_call()]);
            for (count, part) in parts.enumerate() {
                let is_last = part.get("functionCall").is_some();
                let mut candidate =
                    json!({ "content": { "parts": [part], "role": "model" }, "index": 0 });
                if is_last {
                    candidate["finishReason"] = "STOP".into();
                }
                self.write(json!({
                    "candidates": [candidate], "modelVersion": MODEL, "responseId": self.id("r"),
                    "usageMetadata": usage(count),
                }));
            }
            self.write(self.gemini_result());
        }
    }

    pub(super) fn adk_turn(&mut self) {
        self.write(json!({ "type": "user/message", "data": { "content": prompt() } }));
        for step in 1..=self.shape.steps_per_turn {
            self.step = step;
            let response = |parts: Value, partial: bool, count| {
                json!({
                    "modelVersion": MODEL, "content": { "parts": parts, "role": "model" },
                    "partial": partial, "usageMetadata": usage(count),
                })
            };
            let parts = self.gemini_tokens().into_iter().chain([self.gemini_call()]);
            for (count, part) in parts.enumerate() {
                self.adk("response", response(json!([part]), true, count));
            }
            let texts = self.blocks().map(|(kind, tokens)| text_part(kind, &tokens.concat()));
            let parts = texts.into_iter().chain([self.gemini_call()]).collect();
            self.adk("response", response(parts, false, self.shape.tokens_per_message));
            self.adk("function", json!({ "content": self.gemini_result() }));
        }
        self.write(json!({ "type": "run/end" }));
    }

    fn adk(&mut self, name: &str, mut event: Value) {
        event["id"] = self.id(&format!("adk{name}")).into();
        event["invocationId"] = format!("e-{:036}", self.turn).into();
        event["author"] = "assistant".into();
        event["actions"] = json!({
            "stateDelta": {}, "artifactDelta": {}, "requestedAuthConfigs": {}, "requestedToolConfirmations": {},
        });
        event["nodeInfo"] = json!({ "path": "assistant@1" });
        event["timestamp"] = (self.time() as f64 / 1e3 + 1.234e-4).into();
        self.write(event);
    }

    fn gemini_tokens(&self) -> Vec<Value> {
        let parts =
            |(kind, tokens): (_, Vec<_>)| tokens.into_iter().map(move |it| text_part(kind, it));
        self.blocks().into_iter().flat_map(parts).collect()
    }

    fn gemini_call(&self) -> Value {
        let call =
            json!({ "id": self.id("call"), "args": { "path": "src/main.rs" }, "name": "read" });
        match self.signature() {
            Some(signature) => json!({ "functionCall": call, "thoughtSignature": signature }),
            None => json!({ "functionCall": call }),
        }
    }

    fn gemini_result(&self) -> Value {
        let result =
            json!({ "id": self.id("call"), "name": "read", "response": { "result": output() } });
        json!({ "parts": [{ "functionResponse": result }], "role": "user" })
    }
}

fn text_part(kind: &str, text: &str) -> Value {
    if kind == "text" { json!({ "text": text }) } else { json!({ "text": text, "thought": true }) }
}

fn usage(count: usize) -> Value {
    json!({
        "candidatesTokenCount": count, "promptTokenCount": 900,
        "promptTokensDetails": [{ "modality": "TEXT", "tokenCount": 900 }], "totalTokenCount": 900 + count,
    })
}
