//! The conversation in LangGraph for Python, with an Anthropic model: as parts in the modes `messages`,
//! `updates` and `values`, and as version 2 of the event stream.

use serde_json::{Value, json};

use super::{ARGUMENTS, Log, output, prompt};

impl Log {
    pub(super) fn langgraph_turn(&mut self) {
        let part = |mode: &str, data| json!({ "type": mode, "ns": [], "data": data });
        let mut state = self.graph_input();
        self.write(part("values", json!({ "messages": state })));
        for step in 1..=self.shape.steps_per_turn {
            self.step = step;
            let metadata = self.graph_metadata();
            for chunk in self.graph_chunks() {
                self.write(part("messages", json!([chunk, metadata])));
            }
            for (node, message) in self.graph_messages() {
                self.write(part("updates", json!({ node: { "messages": [message] } })));
                state.push(message);
            }
        }
        self.write(part("values", json!({ "messages": state })));
        self.write(json!({ "type": "run/end" }));
    }

    pub(super) fn langgraph_events_turn(&mut self) {
        let mut state = self.graph_input();
        self.root_event("on_chain_start", json!({ "input": { "messages": state } }));
        for step in 1..=self.shape.steps_per_turn {
            self.step = step;
            for chunk in self.graph_chunks() {
                self.node_event("on_chat_model_stream", json!({ "chunk": chunk }));
            }
            let ends = ["on_chat_model_end", "on_tool_end"];
            for ((node, message), end) in self.graph_messages().into_iter().zip(ends) {
                self.node_event(end, json!({ "output": message }));
                let update = json!({ node: { "messages": [message] } });
                self.root_event("on_chain_stream", json!({ "chunk": update }));
                state.push(message);
            }
        }
        self.root_event("on_chain_end", json!({ "output": { "messages": state } }));
        self.write(json!({ "type": "run/end" }));
    }

    fn root_event(&mut self, name: &str, data: Value) {
        self.write(json!({
            "event": name, "data": data, "run_id": "root", "name": "LangGraph", "tags": [],
            "metadata": { "thread_id": "thread" }, "parent_ids": [],
        }));
    }

    fn node_event(&mut self, name: &str, data: Value) {
        self.write(json!({
            "event": name, "data": data, "run_id": self.id("model_run"), "name": "ChatAnthropic",
            "tags": ["seq:step:1"], "metadata": self.graph_metadata(),
            "parent_ids": [self.id("graph_run"), self.id("node_run")],
        }));
    }

    fn graph_input(&mut self) -> Vec<Value> {
        let id = self.id("user");
        self.write(json!({ "type": "user/message", "data": { "id": id, "content": prompt() } }));
        vec![message("human", &id, prompt().into(), json!({}))]
    }

    fn graph_metadata(&self) -> Value {
        let task = self.id("model:task");
        json!({
            "thread_id": "thread", "ls_integration": "langchain_chat_model", "langgraph_step": self.step,
            "langgraph_node": "model", "langgraph_triggers": ["branch:to:model"],
            "langgraph_path": ["__pregel_pull", "model"], "langgraph_checkpoint_ns": task, "checkpoint_ns": task,
            "ls_provider": "anthropic", "ls_model_name": "claude", "ls_model_type": "chat", "ls_temperature": null,
            "lc_versions": { "langchain-core": "1.9.8", "langchain": "1.7.1", "langchain-anthropic": "1.9.3" },
        })
    }

    fn graph_chunks(&self) -> Vec<Value> {
        let chunk = |blocks: Value, pieces: Value| {
            let fields = json!({
                "response_metadata": { "model_provider": "anthropic" }, "tool_calls": [], "invalid_tool_calls": [],
                "usage_metadata": null, "tool_call_chunks": pieces, "chunk_position": null,
            });
            message("AIMessageChunk", &self.id("lc_run-"), blocks, fields)
        };
        let mut chunks = Vec::new();
        for (index, (kind, (_, tokens))) in
            ["thinking", "text"].into_iter().zip(self.blocks()).enumerate()
        {
            let block = |text: &str| {
                chunk(json!([{ kind: text, "type": kind, "index": index }]), json!([]))
            };
            chunks.extend(tokens.into_iter().map(block));
        }
        let id = self.id("call");
        let start =
            json!([{ "id": id, "input": {}, "name": "read", "type": "tool_use", "index": 2 }]);
        chunks.push(chunk(start, json!([{ "name": "read", "args": "", "id": id, "index": 2 }])));
        chunks.extend(ARGUMENTS.map(|text| {
            let block = json!([{ "partial_json": text, "type": "input_json_delta", "index": 2 }]);
            chunk(block, json!([{ "name": null, "args": text, "id": null, "index": 2, "type": "tool_call_chunk" }]))
        }));
        let mut last = chunk(json!([]), json!([]));
        (last["usage_metadata"], last["chunk_position"]) = (usage(), "last".into());
        chunks.push(last);
        chunks
    }

    /// The step's reply and its result, each with its node.
    fn graph_messages(&self) -> [(&'static str, Value); 2] {
        let ([(_, thoughts), (_, words)], id) = (self.blocks(), self.id("call"));
        let blocks = json!([
            { "thinking": thoughts.concat(), "type": "thinking", "index": 0, "signature": self.signature() },
            { "text": words.concat(), "type": "text", "index": 1 },
            { "id": id, "input": {}, "name": "read", "type": "tool_use", "index": 2, "partial_json": ARGUMENTS.concat() },
        ]);
        let reply = json!({
            "response_metadata": { "model_name": "claude", "model_provider": "anthropic", "stop_reason": "tool_use" },
            "tool_calls": [{ "name": "read", "args": { "path": "src/main.rs" }, "id": id, "type": "tool_call" }],
            "invalid_tool_calls": [], "usage_metadata": usage(),
        });
        let result =
            json!({ "name": "read", "tool_call_id": id, "artifact": null, "status": "success" });
        [
            ("model", message("ai", &self.id("lc_run-"), blocks, reply)),
            ("tools", message("tool", &self.id("result"), output().into(), result)),
        ]
    }
}

fn message(kind: &str, id: &str, content: Value, fields: Value) -> Value {
    let mut message = json!({
        "content": content, "additional_kwargs": {}, "response_metadata": {}, "type": kind, "name": null, "id": id,
    });
    for (name, value) in fields.as_object().into_iter().flatten() {
        message[name] = value.clone();
    }
    message
}

fn usage() -> Value {
    json!({ "input_tokens": 900, "output_tokens": 200, "total_tokens": 1100 })
}
