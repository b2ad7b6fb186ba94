//! What LangChain refuses to load, what a graph would lose, and what the provider behind it would refuse.

use std::collections::HashSet;

use serde_json::Value;

use super::{list, says_something, text};

/// Gives the count of calls that have no result.
pub fn check(messages: &[Value]) -> Result<usize, String> {
    let (mut ids, mut owed, mut unanswered) = (HashSet::new(), HashSet::new(), 0);
    for message in messages {
        let (id, content) = (text(&message["id"]), &message["content"]);
        need!(!id.is_empty() && ids.insert(id), "a graph would replace the message {id:?}");
        need!(content.is_string() || content.is_array(), "no content: {message}");
        need!(list(content).iter().all(Value::is_object), "a block is no object: {message}");
        match text(&message["type"]) {
            "tool" => {
                need!(
                    owed.remove(text(&message["tool_call_id"])),
                    "a result has no call: {message}"
                );
                need!(matches!(text(&message["status"]), "success" | "error"), "no status");
                continue;
            }
            "human" | "system" => {
                need!(owed.is_empty() || id.ends_with(":files"), "a call is not answered");
                says_something(content)?;
            }
            "ai" => need!(
                !list(&message["tool_calls"]).is_empty()
                    || !list(content).is_empty()
                    || !text(content).trim().is_empty(),
                "an empty reply: {message}"
            ),
            other => return Err(format!("a message of the type {other:?}")),
        }
        unanswered += owed.drain().count();
        for call in list(&message["tool_calls"]) {
            let is_named = !text(&call["name"]).is_empty() && !text(&call["id"]).is_empty();
            need!(is_named && call["args"].is_object(), "a bad call: {call}");
            need!(owed.insert(text(&call["id"])), "a message has two calls with one id: {call}");
        }
        for block in list(content).iter().filter(|block| block["type"] == "tool_use") {
            need!(owed.contains(text(&block["id"])), "a block is of no call: {block}");
        }
    }
    Ok(unanswered + owed.len())
}
