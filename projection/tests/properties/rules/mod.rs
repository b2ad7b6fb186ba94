//! What each format's reader refuses, stated apart from the code that writes it.

use std::collections::HashSet;

use serde_json::Value;

type Verdict = Result<(), String>;

macro_rules! need {
    ($holds:expr, $($why:tt)*) => {
        if !$holds {
            return Err(format!($($why)*));
        }
    };
}

mod bedrock;
mod gemini;
mod langchain;

/// `waiting` counts the calls that the chat shows as open. Only those may lack a result.
pub fn check(format: &str, messages: &[Value], waiting: usize) -> Verdict {
    let unanswered = match format {
        "anthropic" => anthropic(messages)?,
        "openai-responses" => responses(messages)?,
        "openai-chat" => chat(messages)?,
        "ai-sdk" => ai_sdk(messages)?,
        "ag-ui" => ag_ui(messages)?,
        "gemini" => gemini::check(messages)?,
        "bedrock" => bedrock::check(messages)?,
        "langchain" => langchain::check(messages)?,
        other => return Err(format!("there are no rules for {other}")),
    };
    need!(
        unanswered <= waiting,
        "{unanswered} calls have no result, and only {waiting} still wait"
    );
    Ok(())
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn is_plain(name: &str, longest: usize) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    (1..=longest).contains(&name.len()) && name.chars().all(is_allowed)
}

fn says_something(content: &Value) -> Verdict {
    need!(
        !list(content).is_empty() || !text(content).trim().is_empty(),
        "empty content: {content}"
    );
    for part in list(content).iter().filter(|part| text(&part["type"]).ends_with("text")) {
        need!(!text(&part["text"]).trim().is_empty(), "blank text");
    }
    Ok(())
}

fn anthropic(messages: &[Value]) -> Result<usize, String> {
    let (mut ids, mut hosted, mut owed) = (HashSet::new(), HashSet::new(), HashSet::new());
    let mut may_answer = false;
    for message in messages {
        says_something(&message["content"])?;
        let blocks = list(&message["content"]);
        let results = blocks.iter().take_while(|block| block["type"] == "tool_result");
        for result in results.clone() {
            need!(may_answer && message["role"] == "user", "a result is not in the next message");
            need!(owed.remove(text(&result["tool_use_id"])), "a result has no call: {result}");
            if result["is_error"] == true || !result["content"].is_null() {
                says_something(&result["content"])?;
            }
        }
        // The last message may have the results of some calls, and their files, while others wait.
        let is_last = message["role"] == "user"
            && may_answer
            && std::ptr::eq(message, &messages[messages.len() - 1]);
        need!(owed.is_empty() || (is_last && !blocks.is_empty()), "a call is not answered");
        may_answer = message["role"] == "assistant";
        for block in &blocks[results.count()..] {
            match text(&block["type"]) {
                "tool_result" => return Err("a result follows other content".into()),
                "thinking" => need!(!text(&block["signature"]).is_empty(), "unsigned thinking"),
                "image" | "document" => need!(message["role"] == "user", "the model sends a file"),
                kind if kind.ends_with("tool_use") => {
                    let id = text(&block["id"]);
                    need!(is_plain(id, 128) && ids.insert(id), "the id {id:?} is bad, or repeats");
                    need!(block["input"].is_object() && block["name"] != "", "a bad call: {block}");
                    if kind == "tool_use" { &mut owed } else { &mut hosted }.insert(id);
                }
                kind if kind.ends_with("_tool_result") => {
                    need!(
                        hosted.remove(text(&block["tool_use_id"])),
                        "a result has no call: {block}"
                    );
                }
                _ => {}
            }
        }
    }
    Ok(owed.len() + hosted.len())
}

fn responses(items: &[Value]) -> Result<usize, String> {
    let (mut ids, mut owed) = (HashSet::new(), HashSet::new());
    for (at, item) in items.iter().enumerate() {
        let id = text(&item["call_id"]);
        match text(&item["type"]) {
            "" => {
                need!(owed.is_empty() || at + 1 == items.len(), "a call is not answered");
                says_something(&item["content"])?;
            }
            "message" => need!(
                item["id"].is_null() || text(&item["id"]).starts_with("msg"),
                "a bad id: {item}"
            ),
            "reasoning" => {
                let next = items[at..].iter().find(|item| item["type"] != "reasoning");
                let kind = next.map_or("", |item| text(&item["type"]));
                need!(!kind.is_empty() && !kind.ends_with("call_output"), "nothing follows {item}");
            }
            "function_call" => {
                need!(
                    (1..=64).contains(&id.len()) && ids.insert(id),
                    "the id {id:?} is bad, or repeats"
                );
                need!(item["arguments"].is_string() && item["name"] != "", "a bad call: {item}");
                owed.insert(id);
            }
            "function_call_output" => {
                need!(owed.remove(id) && !item["output"].is_null(), "an output has no call: {item}")
            }
            _ => {}
        }
    }
    Ok(owed.len())
}

fn chat(messages: &[Value]) -> Result<usize, String> {
    let mut owed = HashSet::new();
    for (at, message) in messages.iter().enumerate() {
        if message["role"] == "tool" {
            need!(owed.remove(text(&message["tool_call_id"])), "a result has no call: {message}");
            need!(message["content"].is_string(), "a result is not text: {message}");
            continue;
        }
        let is_last_files =
            at + 1 == messages.len() && message["role"] == "user" && message["content"].is_array();
        need!(owed.is_empty() || is_last_files, "a call is not answered");
        match message.get("tool_calls") {
            None if message["refusal"].is_string() => {}
            None => says_something(&message["content"])?,
            Some(calls) => need!(!list(calls).is_empty(), "an empty list of calls"),
        }
        for call in list(&message["tool_calls"]) {
            let id = text(&call["id"]);
            need!(
                (1..=64).contains(&id.len()) && owed.insert(id),
                "the id {id:?} is bad, or repeats"
            );
            need!(
                call["function"]["arguments"].is_string() && call["function"]["name"] != "",
                "a bad call: {call}"
            );
        }
    }
    Ok(owed.len())
}

fn ai_sdk(messages: &[Value]) -> Result<usize, String> {
    let (mut ids, mut owed) = (HashSet::new(), 0);
    for message in messages {
        need!(ids.insert(text(&message["id"])), "the id {} repeats", message["id"]);
        need!(
            message["role"] == "assistant" || (message["role"] == "user" && owed == 0),
            "a call is not answered"
        );
        need!(list(&message["parts"]).iter().any(|it| it["type"] != "step-start"), "no parts");
        for part in list(&message["parts"]).iter().filter(|part| part.get("toolCallId").is_some()) {
            let (approval, approved) =
                (part.get("approval"), part["approval"]["approved"].as_bool());
            let fits = match text(&part["state"]) {
                "input-available" => approval.is_none(),
                "approval-requested" => approval.is_some() && approved.is_none(),
                "approval-responded" => approved.is_some(),
                "output-denied" => approved == Some(false),
                "output-available" => {
                    part.get("output").is_some() && (approval.is_none() || approved == Some(true))
                }
                "output-error" => {
                    part["errorText"].is_string() && (approval.is_none() || approved == Some(true))
                }
                _ => false,
            };
            need!(fits && part.get("input").is_some(), "a bad call: {part}");
            owed += usize::from(
                !text(&part["state"]).starts_with("output") || part["preliminary"] == true,
            );
        }
    }
    Ok(owed)
}

fn ag_ui(messages: &[Value]) -> Result<usize, String> {
    let (mut unanswered, mut owed) = (0, Vec::new());
    for message in messages {
        let has_null =
            message.as_object().is_none_or(|members| members.values().any(Value::is_null));
        need!(message["id"].is_string() && !has_null, "a bad message: {message}");
        match text(&message["role"]) {
            "tool" => {
                let call = owed.iter().position(|id| *id == &message["toolCallId"]);
                need!(message.get("content").is_some(), "a result has no content: {message}");
                owed.remove(call.ok_or(format!("a result does not follow its call: {message}"))?);
                continue;
            }
            "assistant" => {}
            "user" => says_something(&message["content"])?,
            _ => need!(message["content"].is_string(), "its content is not text: {message}"),
        }
        unanswered += std::mem::take(&mut owed).len();
        owed.extend(list(&message["toolCalls"]).iter().map(|call| &call["id"]));
    }
    Ok(unanswered + owed.len())
}
