//! The same conversation in each vocabulary: every step streams some reasoning and text, then
//! calls a tool. Tokens average four characters, as real ones do, and some need escapes.

mod acp;
mod anthropic;
mod bedrock;
mod gemini;
mod langgraph;
mod openai;
mod openai_agents;

use serde_json::{Value, json};

const TOKENS: [&str; 12] = [
    "The", " file", " is", " read", ",", " then", " pars", "ed", " in", " \"one\"", " pass", ".\n",
];
const ARGUMENTS: [&str; 8] = ["{\"", "path", "\":", " \"src", "/main", ".rs", "\"", "}"];

#[derive(Clone, Copy, Debug)]
pub enum Vocabulary {
    Native,
    AgUi,
    AiSdk,
    Anthropic,
    ClaudeCode,
    Responses,
    ChatCompletions,
    Acp,
    LangGraph,
    LangGraphEvents,
    AgentsPython,
    AgentsJs,
    Gemini,
    Adk,
    Bedrock,
}

pub const VOCABULARIES: [Vocabulary; 15] = [
    Vocabulary::Native,
    Vocabulary::AgUi,
    Vocabulary::AiSdk,
    Vocabulary::Anthropic,
    Vocabulary::ClaudeCode,
    Vocabulary::Responses,
    Vocabulary::ChatCompletions,
    Vocabulary::Acp,
    Vocabulary::LangGraph,
    Vocabulary::LangGraphEvents,
    Vocabulary::AgentsPython,
    Vocabulary::AgentsJs,
    Vocabulary::Gemini,
    Vocabulary::Adk,
    Vocabulary::Bedrock,
];

#[derive(Clone, Copy)]
pub struct Shape {
    /// The log ends with the turn that reaches this many events.
    pub events: usize,
    pub steps_per_turn: usize,
    pub tokens_per_message: usize,
    /// The size of each step's signature, in the vocabularies that have one.
    pub signature_bytes: usize,
}

impl Shape {
    pub fn of(events: usize) -> Self {
        Self { events, steps_per_turn: 3, tokens_per_message: 200, signature_bytes: 0 }
    }
}

/// The log as JSON Lines.
pub fn log(vocabulary: Vocabulary, shape: Shape) -> String {
    let mut log = Log { text: String::new(), events: 0, turn: 0, step: 0, shape };
    while log.events < shape.events {
        log.turn += 1;
        match vocabulary {
            Vocabulary::Native => log.native_turn(),
            Vocabulary::AgUi => log.ag_ui_turn(),
            Vocabulary::AiSdk => log.ai_sdk_turn(),
            Vocabulary::Anthropic => log.anthropic_turn(),
            Vocabulary::ClaudeCode => log.claude_code_turn(),
            Vocabulary::Responses => log.responses_turn(),
            Vocabulary::ChatCompletions => log.chat_completions_turn(),
            Vocabulary::Acp => log.acp_turn(),
            Vocabulary::LangGraph => log.langgraph_turn(),
            Vocabulary::LangGraphEvents => log.langgraph_events_turn(),
            Vocabulary::AgentsPython => log.agents_python_turn(),
            Vocabulary::AgentsJs => log.agents_js_turn(),
            Vocabulary::Gemini => log.gemini_turn(),
            Vocabulary::Adk => log.adk_turn(),
            Vocabulary::Bedrock => log.bedrock_turn(),
        }
    }
    log.text
}

struct Log {
    text: String,
    events: usize,
    turn: usize,
    step: usize,
    shape: Shape,
}

impl Log {
    fn write(&mut self, event: Value) {
        self.text += &event.to_string();
        self.text.push('\n');
        self.events += 1;
    }

    fn time(&self) -> usize {
        1_790_000_000_000 + self.events * 7
    }

    fn id(&self, prefix: &str) -> String {
        format!("{prefix}_{:012}{:012}", self.turn, self.step)
    }

    fn signature(&self) -> Option<String> {
        (self.shape.signature_bytes > 0).then(|| "s".repeat(self.shape.signature_bytes))
    }

    /// A quarter of a message is reasoning.
    fn blocks(&self) -> [(&'static str, Vec<&'static str>); 2] {
        let tokens = |count| TOKENS.into_iter().cycle().take(count).collect();
        let quarter = self.shape.tokens_per_message / 4;
        [("reasoning", tokens(quarter)), ("text", tokens(3 * quarter))]
    }

    fn native(&mut self, name: &str, fields: Value) {
        let place = json!({ "turn": self.turn, "step": self.step });
        let data: Value = [place, fields]
            .iter()
            .filter_map(Value::as_object)
            .flatten()
            .map(|(key, value)| (key, value.clone()))
            .collect();
        self.write(json!({ "type": name, "seq": self.events, "time": self.time(), "data": data }));
    }

    fn chunk(&mut self, chunk: Value) {
        self.native("assistant/chunk", json!({ "chunk": chunk }));
    }

    fn native_turn(&mut self) {
        self.native("turn/start", json!({}));
        self.native("user/message", json!({ "id": self.id("user"), "content": prompt() }));
        for step in 1..=self.shape.steps_per_turn {
            self.step = step;
            self.native_step();
        }
        self.native("turn/end", json!({ "reason": { "kind": "completed" } }));
    }

    fn native_step(&mut self) {
        self.native("step/start", json!({}));
        let mut content = Vec::new();
        for (index, (kind, tokens)) in self.blocks().into_iter().enumerate() {
            self.chunk(json!({ "type": "block-start", "index": index, "blockType": kind }));
            for text in &tokens {
                self.chunk(
                    json!({ "type": format!("{kind}-delta"), "index": index, "text": text }),
                );
            }
            content.push(json!({ "type": kind, "text": tokens.concat() }));
            self.chunk(json!({ "type": "block-end", "index": index, "block": content[index] }));
        }
        let (id, arguments) = (self.id("call"), ARGUMENTS.concat());
        for text in ARGUMENTS {
            self.chunk(json!({ "type": "tool-call-delta", "index": 2, "id": id, "name": "read", "argumentsDelta": text }));
        }
        content
            .push(json!({ "type": "tool-call", "id": id, "name": "read", "arguments": arguments }));
        let usage = json!({ "inputTokens": 900, "outputTokens": self.shape.tokens_per_message });
        self.native(
            "assistant/message",
            json!({ "message": { "content": content }, "usage": usage }),
        );
        self.native("tool/call", json!({ "callId": id, "name": "read", "arguments": arguments }));
        let result = json!({ "type": "tool-result", "toolCallId": id, "content": [{ "type": "text", "text": output() }] });
        self.native("tool/result", json!({ "message": { "content": [result] } }));
        self.native("step/end", json!({}));
    }

    fn ag_ui(&mut self, mut event: Value) {
        event["timestamp"] = self.time().into();
        self.write(event);
    }

    fn ag_ui_turn(&mut self) {
        let messages = json!([{ "id": self.id("user"), "role": "user", "content": prompt() }]);
        self.ag_ui(json!({ "type": "RUN_STARTED", "runId": self.id("run"), "input": { "messages": messages } }));
        for step in 1..=self.shape.steps_per_turn {
            self.step = step;
            for (kind, tokens) in self.blocks() {
                let (name, id) = (kind.to_uppercase() + "_MESSAGE", self.id(kind));
                self.ag_ui(json!({ "type": format!("{name}_START"), "messageId": id }));
                for text in tokens {
                    self.ag_ui(json!({ "type": format!("{name}_CONTENT"), "messageId": id, "delta": text }));
                }
                self.ag_ui(json!({ "type": format!("{name}_END"), "messageId": id }));
                if let Some(value) = self.signature().filter(|_| kind == "reasoning") {
                    self.ag_ui(json!({ "type": "REASONING_ENCRYPTED_VALUE", "entityId": id, "encryptedValue": value }));
                }
            }
            let id = self.id("call");
            self.ag_ui(
                json!({ "type": "TOOL_CALL_START", "toolCallId": id, "toolCallName": "read" }),
            );
            for text in ARGUMENTS {
                self.ag_ui(json!({ "type": "TOOL_CALL_ARGS", "toolCallId": id, "delta": text }));
            }
            self.ag_ui(json!({ "type": "TOOL_CALL_END", "toolCallId": id }));
            self.ag_ui(json!({ "type": "TOOL_CALL_RESULT", "messageId": id, "toolCallId": id, "content": output() }));
        }
        self.ag_ui(json!({ "type": "RUN_FINISHED" }));
    }

    fn ai_sdk_turn(&mut self) {
        self.write(json!({ "type": "user/message", "data": { "content": prompt() } }));
        self.write(json!({ "type": "start", "messageId": self.id("message") }));
        for step in 1..=self.shape.steps_per_turn {
            self.step = step;
            self.write(json!({ "type": "start-step" }));
            for (kind, tokens) in self.blocks() {
                let id = self.id(kind);
                self.write(json!({ "type": format!("{kind}-start"), "id": id }));
                for text in tokens {
                    self.write(json!({ "type": format!("{kind}-delta"), "id": id, "delta": text }));
                }
                let mut end = json!({ "type": format!("{kind}-end"), "id": id });
                if let Some(signature) = self.signature().filter(|_| kind == "reasoning") {
                    end["providerMetadata"] = json!({ "anthropic": { "signature": signature } });
                }
                self.write(end);
            }
            let (id, input) = (self.id("call"), json!({ "path": "src/main.rs" }));
            self.write(json!({ "type": "tool-input-start", "toolCallId": id, "toolName": "read" }));
            for text in ARGUMENTS {
                self.write(
                    json!({ "type": "tool-input-delta", "toolCallId": id, "inputTextDelta": text }),
                );
            }
            self.write(json!({ "type": "tool-input-available", "toolCallId": id, "toolName": "read", "input": input }));
            self.write(
                json!({ "type": "tool-output-available", "toolCallId": id, "output": output() }),
            );
            self.write(json!({ "type": "finish-step" }));
        }
        self.write(json!({ "type": "finish" }));
    }
}

fn prompt() -> String {
    TOKENS.concat().repeat(2)
}

fn output() -> String {
    TOKENS.concat().repeat(10)
}
