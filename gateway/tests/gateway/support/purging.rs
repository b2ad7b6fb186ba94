//! Chats that have something to purge.

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::{Gateway, View, events::*, tokens::status};

/// It is only in what is deleted or discarded.
pub const MARKED: &str = "zanzibar";

pub fn delete(id: &str) -> Value {
    event("chat/delete", json!({ "id": id }))
}

/// A first prompt that gives the chat its title, and then a turn whose reply is "Hello".
pub fn marked_chat() -> Vec<Value> {
    let mut first = turn("", &[]);
    first[2] = event("user/message", json!({ "id": "u1", "content": MARKED }));
    [first, turn("Hi", &["Hel", "lo"])].concat()
}

pub fn chat_with_deletion() -> Vec<Value> {
    [marked_chat(), vec![delete("u1")]].concat()
}

impl Gateway {
    pub fn purging(&self, session: &str) -> RequestBuilder {
        self.client.post(self.url(&format!("/v1/sessions/{session}/purge")))
    }

    /// Purges it, checks that it shows what it did, and gives that.
    pub async fn purge(&self, session: &str) -> View {
        let before = self.view(session, "").await;
        let response = self.purging(session).send().await.unwrap();
        assert_eq!(response.status(), 204, "{session}: {:?}", response.text().await);
        let after = self.view(session, "").await;
        assert_eq!((&after.nodes, after.position), (&before.nodes, before.position), "{session}");
        after
    }

    pub async fn erase(&self, session: &str) {
        assert_eq!(status(self.erasing(session)).await, 204);
    }
}

/// A name, and a log in which a message with the id `gone` has the marked word.
pub fn in_every_vocabulary() -> impl Iterator<Item = (&'static str, String)> {
    let logs = [
        (
            "native",
            r#"{"type":"turn/start","data":{}}
            {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":0,"text":"MARKED"}}}
            {"type":"assistant/message","data":{"id":"gone","content":[{"type":"text","text":"MARKED"},{"type":"tool-call","id":"c1","name":"find","arguments":"{\"q\":\"MARKED\"}"}]}}
            {"type":"tool/result","data":{"callId":"c1","content":"MARKED"}}
            {"type":"turn/end","data":{}}"#,
        ),
        (
            "ai-sdk",
            r#"{"type":"start","messageId":"gone","messageMetadata":{"about":"MARKED"}}
            {"type":"text-start","id":"0"}
            {"type":"text-delta","id":"0","delta":"MARKED"}
            {"type":"text-end","id":"0","providerMetadata":{"openai":{"itemId":"MARKED"}}}
            {"type":"finish"}"#,
        ),
        (
            "ag-ui",
            r#"{"type":"RUN_STARTED","threadId":"t","runId":"r1"}
            {"type":"TEXT_MESSAGE_CHUNK","messageId":"gone","delta":"MARKED"}
            {"type":"RUN_FINISHED","threadId":"t","runId":"r1"}
            {"type":"RUN_STARTED","threadId":"t","runId":"r2","input":{"messages":[{"id":"u1","role":"user","content":"Kept"},{"id":"u2","role":"user","content":"Ask"},{"id":"gone","role":"assistant","content":"MARKED"},{"id":"u3","role":"user","content":"More"}]}}
            {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"u1","role":"user","content":"Kept"},{"id":"u2","role":"user","content":"Ask"},{"id":"gone","role":"assistant","content":"MARKED"},{"id":"u3","role":"user","content":"More"}]}
            {"type":"RUN_FINISHED","threadId":"t","runId":"r2"}"#,
        ),
        (
            "anthropic",
            r#"{"type":"message_start","message":{"id":"gone","type":"message","role":"assistant","model":"m","content":[]}}
            {"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}
            {"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"MARKED"}}
            {"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"MARKED"}}
            {"type":"content_block_stop","index":0}
            {"type":"content_block_start","index":1,"content_block":{"type":"text","text":"MARKED"}}
            {"type":"content_block_stop","index":1}
            {"type":"message_delta","delta":{"stop_reason":"end_turn"}}
            {"type":"message_stop"}"#,
        ),
        (
            "responses",
            r#"{"type":"response.created","response":{"id":"gone","object":"response","status":"in_progress","output":[]}}
            {"type":"response.output_item.added","output_index":0,"item":{"id":"i1","type":"message","role":"assistant","content":[]}}
            {"type":"response.output_text.delta","item_id":"i1","output_index":0,"content_index":0,"delta":"MARKED"}
            {"type":"response.output_text.done","item_id":"i1","output_index":0,"content_index":0,"text":"MARKED"}
            {"type":"response.completed","response":{"id":"gone","object":"response","status":"completed","output":[{"id":"i1","type":"message","role":"assistant","content":[{"type":"output_text","text":"MARKED","annotations":[]}]}]}}"#,
        ),
        (
            "chat-completions",
            r#"{"id":"gone","object":"chat.completion.chunk","model":"m","choices":[{"index":0,"delta":{"role":"assistant","content":"MARKED"}}]}
            {"id":"gone","object":"chat.completion.chunk","model":"m","choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}"#,
        ),
        (
            "langgraph",
            r#"{"type":"messages","ns":[],"data":[{"type":"AIMessageChunk","id":"gone","content":[{"type":"thinking","thinking":"MARKED","signature":"MARKED","index":0}]},{}]}
            {"type":"messages","ns":[],"data":[{"type":"AIMessageChunk","id":"gone","content":"MARKED","additional_kwargs":{"note":"MARKED"}},{}]}
            {"type":"run/end","data":{"reason":"aborted"}}
            {"type":"values","ns":[],"data":{"messages":[{"type":"ai","id":"gone","content":"MARKED"}]}}"#,
        ),
        (
            "bedrock",
            r#"{"messageStart":{"role":"assistant","id":"gone"}}
            {"contentBlockDelta":{"delta":{"reasoningContent":{"text":"MARKED"}},"contentBlockIndex":0}}
            {"contentBlockDelta":{"delta":{"reasoningContent":{"signature":"MARKED"}},"contentBlockIndex":0}}
            {"contentBlockDelta":{"delta":{"citation":{"title":"MARKED"}},"contentBlockIndex":1}}
            {"contentBlockDelta":{"delta":{"text":"MARKED"},"contentBlockIndex":1}}
            {"messageStop":{"stopReason":"end_turn"}}"#,
        ),
        (
            "openai-agents",
            r#"{"type":"raw_response_event","data":{"type":"response.created","response":{"id":"gone"}}}
            {"type":"raw_response_event","data":{"type":"response.output_text.delta","item_id":"i1","output_index":0,"delta":"MARKED"}}
            {"type":"raw_response_event","data":{"type":"response.completed","response":{"id":"gone","output":[{"id":"i1","type":"message","content":[{"type":"output_text","text":"MARKED"}]}]}}}
            {"type":"run_item_stream_event","name":"message_output_created","item":{"raw_item":{"id":"i1","type":"message","content":[{"type":"output_text","text":"MARKED"}]}}}
            {"type":"run/end"}"#,
        ),
        (
            "gemini",
            r#"{"candidates":[{"content":{"parts":[{"text":"MARKED","thoughtSignature":"MARKED"}]},"groundingMetadata":{"groundingChunks":[{"web":{"uri":"MARKED"}}]}}],"responseId":"gone"}
            {"candidates":[{"content":{"parts":[{"functionCall":{"name":"note","partialArgs":[{"jsonPath":"$.MARKED","stringValue":"MARKED"}],"willContinue":true}}]},"finishReason":"MAX_TOKENS"}],"responseId":"gone"}"#,
        ),
        (
            "adk",
            r#"{"id":"gone","invocationId":"i1","author":"guide","partial":true,"content":{"parts":[{"text":"MARKED"},{"functionCall":{"name":"note","partialArgs":[{"jsonPath":"$.a","stringValue":"MARKED"}],"willContinue":true}}]}}
            {"type":"run/end","data":{"reason":"aborted"}}"#,
        ),
        (
            "claude-code",
            r#"{"type":"system","subtype":"init","session_id":"x"}
            {"type":"assistant","session_id":"x","message":{"id":"gone","type":"message","role":"assistant","content":[{"type":"text","text":"MARKED"}]}}
            {"type":"result","subtype":"success","session_id":"x","is_error":false,"result":"MARKED"}"#,
        ),
        (
            "acp",
            r#"{"jsonrpc":"2.0","id":1,"method":"session/prompt","params":{"sessionId":"x","prompt":[{"type":"text","text":"Go on"}]}}
            {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"x","update":{"sessionUpdate":"agent_message_chunk","messageId":"gone","content":{"type":"text","text":"MARKED"}}}}
            {"jsonrpc":"2.0","id":1,"result":{"stopReason":"end_turn"}}"#,
        ),
    ];
    let prompts = r#"{"type":"user/message","data":{"id":"u1","content":"Kept"}}
        {"type":"user/message","data":{"id":"u2","content":"Ask"}}"#;
    logs.into_iter().map(move |(name, log)| {
        let lines = prompts.lines().chain(log.lines());
        (name, lines.map(|line| line.trim().replace("MARKED", MARKED) + "\n").collect())
    })
}

/// Writes each of those logs twice, and deletes the marked message from one and discards it from the other.
/// Gives the sessions.
pub async fn remove_in_every_vocabulary(gateway: &Gateway) -> Vec<String> {
    let discard = event("chat/rewind", json!({ "from": "u2", "discard": true }));
    let mut sessions = Vec::new();
    for (name, log) in in_every_vocabulary() {
        for (way, removal) in [("deleted", delete("gone")), ("discarded", discard.clone())] {
            let session = format!("{name}:{way}");
            let shows = async || format!("{:?}", gateway.view(&session, "").await).contains(MARKED);
            gateway.post(&session, "", log.clone()).await.error_for_status().unwrap();
            assert!(shows().await, "{session}");
            gateway.append(&session, &[removal]).await;
            assert!(!shows().await, "{session}");
            sessions.push(session);
        }
    }
    sessions
}
