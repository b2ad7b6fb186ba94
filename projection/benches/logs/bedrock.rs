//! The conversation as boto3 yields Bedrock's `ConverseStream`.

use serde_json::{Value, json};

use super::{ARGUMENTS, Log, output, prompt};

impl Log {
    pub(super) fn bedrock_turn(&mut self) {
        self.write(json!({ "role": "user", "content": [{ "text": prompt() }] }));
        for step in 1..=self.shape.steps_per_turn {
            self.step = step;
            self.bedrock_step();
        }
    }

    fn bedrock_step(&mut self) {
        let [(_, thoughts), (_, words)] = self.blocks();
        self.write(json!({ "messageStart": { "role": "assistant" } }));
        let thoughts = thoughts.iter().map(|text| json!({ "text": text }));
        let signature = self.signature().map(|it| json!({ "signature": it }));
        self.bedrock_block(
            0,
            thoughts.chain(signature).map(|it| json!({ "reasoningContent": it })),
        );
        self.bedrock_block(1, words.iter().map(|text| json!({ "text": text })));
        let id = self.id("tooluse");
        let start = json!({ "toolUse": { "toolUseId": id, "name": "read" } });
        self.write(json!({ "contentBlockStart": { "start": start, "contentBlockIndex": 2 } }));
        self.bedrock_block(2, ARGUMENTS.map(|text| json!({ "toolUse": { "input": text } })));
        self.write(json!({ "messageStop": { "stopReason": "tool_use" } }));
        let usage = json!({ "inputTokens": 900, "outputTokens": 200, "totalTokens": 1100 });
        self.write(json!({ "metadata": { "usage": usage, "metrics": { "latencyMs": 2400 } } }));
        let result =
            json!({ "toolUseId": id, "content": [{ "text": output() }], "status": "success" });
        self.write(json!({ "role": "user", "content": [{ "toolResult": result }] }));
    }

    fn bedrock_block(&mut self, index: usize, deltas: impl IntoIterator<Item = Value>) {
        for delta in deltas {
            self.write(
                json!({ "contentBlockDelta": { "delta": delta, "contentBlockIndex": index } }),
            );
        }
        self.write(json!({ "contentBlockStop": { "contentBlockIndex": index } }));
    }
}
