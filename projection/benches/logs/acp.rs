//! The conversation in ACP, with both directions logged.

use serde_json::{Value, json};

use super::{Log, anthropic::uuid, output, prompt};

impl Log {
    pub(super) fn acp_turn(&mut self) {
        let params =
            json!({ "sessionId": uuid(0), "prompt": [{ "type": "text", "text": prompt() }] });
        self.write(json!({ "jsonrpc": "2.0", "id": self.turn, "method": "session/prompt", "params": params }));
        for step in 1..=self.shape.steps_per_turn {
            self.step = step;
            let kinds = ["agent_thought_chunk", "agent_message_chunk"];
            for ((_, tokens), kind) in self.blocks().into_iter().zip(kinds) {
                for text in tokens {
                    let content = json!({ "type": "text", "text": text });
                    self.update(json!({ "sessionUpdate": kind, "messageId": self.id("msg"), "content": content }));
                }
            }
            let id = self.id("call");
            self.update(json!({
                "sessionUpdate": "tool_call", "toolCallId": id, "title": "Read src/main.rs",
                "kind": "read", "status": "in_progress", "rawInput": { "path": "src/main.rs" },
            }));
            let content =
                json!([{ "type": "content", "content": { "type": "text", "text": output() } }]);
            self.update(json!({
                "sessionUpdate": "tool_call_update", "toolCallId": id, "status": "completed", "content": content,
            }));
        }
        self.write(
            json!({ "jsonrpc": "2.0", "id": self.turn, "result": { "stopReason": "end_turn" } }),
        );
    }

    fn update(&mut self, update: Value) {
        let params = json!({ "sessionId": uuid(0), "update": update });
        self.write(json!({ "jsonrpc": "2.0", "method": "session/update", "params": params }));
    }
}
