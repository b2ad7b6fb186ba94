//! What the model APIs have in common outside a response: the messages of a request, which a backend
//! logs as it sends them, and the failure of one.
//!
//! `{"role":"user","content":"Hi"}` means the same to all of them, so it is read once, here.

mod reply;

use serde_json::Value;

use super::{
    anthropic, bedrock,
    json::{as_text, decode_if, filled},
    keyed,
    layout::Content,
    vocabulary::Vocabulary,
};
use crate::{
    entry::Fault,
    event::Format,
    ledger::{Ledger, Prompt},
    run::Role,
};

pub(super) struct Requests;

pub(super) enum Wire<'a> {
    Message(Value),
    Reply(Box<(anthropic::Message<'a>, Value)>),
    /// One of Bedrock's.
    KeyedReply(Value),
    Failure(Value),
}

impl Vocabulary for Requests {
    type State = ();
    type Event<'a> = Wire<'a>;

    fn name(&self) -> &str {
        "request"
    }

    fn decode<'a>(&self, name: &str, json: &'a str) -> Result<Option<Wire<'a>>, Fault> {
        if !matches!(name, "" | "message" | "error") {
            return Ok(None);
        }
        let Some(line) = decode_if::<Value>(json, |_| true)? else { return Ok(None) };
        let has_content = line["content"].is_string() || line["content"].is_array();
        Ok(match line["role"].as_str().filter(|_| name != "error") {
            Some("user" | "system" | "developer") if has_content => Some(Wire::Message(line)),
            Some("tool") if line["tool_call_id"].is_string() => Some(Wire::Message(line)),
            Some("assistant") if keyed::is_list(&line["content"]) => Some(Wire::KeyedReply(line)),
            Some("assistant") if has_content || line["tool_calls"].is_array() => {
                decode_if(json, |_| false)?.map(|message| Wire::Reply(Box::new((message, line))))
            }
            _ if name == "error" || (name.is_empty() && !line["error"].is_null()) => {
                Some(Wire::Failure(line))
            }
            _ => None,
        })
    }

    fn translate(&self, (): &mut (), wire: &Wire<'_>, ledger: &mut Ledger<'_>) {
        match wire {
            Wire::Message(message) => add_message(message, ledger),
            Wire::Reply(both) => reply::add_typed(&both.0, &both.1, ledger),
            Wire::KeyedReply(line) => reply::add_keyed(line, ledger),
            Wire::Failure(line) => fail(line, ledger),
        }
    }

    fn role<'e>(&self, wire: &'e Wire<'_>) -> Role<'e> {
        match wire {
            Wire::Message(message)
                if message["role"] == "user" && answered_in(message).next().is_none() =>
            {
                Role::Opening
            }
            Wire::Message(_) => Role::Output,
            Wire::Reply(_) | Wire::KeyedReply(_) => Role::Start(None),
            Wire::Failure(_) => Role::Ending,
        }
    }
}

fn add_message(message: &Value, ledger: &mut Ledger<'_>) {
    let (role, content) = (message["role"].as_str(), &message["content"]);
    let content = match content {
        Value::Object(_) => Content::json(content.to_string()),
        _ => Content::in_format(content, keyed::is_list(content).then_some(Format::Bedrock)),
    };
    if role == Some("tool") {
        let id = message["tool_call_id"].as_str().unwrap_or_default();
        ledger.settle_or_deny(id, false, content.output());
        return name_results([id], message, ledger);
    }
    anthropic::settle_results(&message["content"], None, ledger);
    bedrock::settle_results(&message["content"], ledger);
    name_results(answered_in(message), message, ledger);
    let has_results = answered_in(message).next().is_some();
    if has_results && content.is_empty() {
        return;
    }
    let source = role.filter(|role| *role != "user");
    // Words that go with a tool's results reach the model in the middle of its turn.
    let prompt = Prompt { source, steering: has_results, ..content.prompt(filled(&message["id"])) };
    let row = match source {
        None => ledger.add_prompt(&prompt),
        Some(_) => Some(ledger.add_input(&prompt)),
    };
    row.into_iter().for_each(|row| ledger.set_speaker(row, filled(&message["name"])));
}

/// The ids of the calls whose results are blocks of this message.
fn answered_in(message: &Value) -> impl Iterator<Item = &str> {
    let content = &message["content"];
    anthropic::results_in(content).map(|(id, _)| id).chain(bedrock::answered_in(content))
}

/// Says that the results of these calls are in the message, so that they go if it is deleted.
fn name_results<'a>(
    calls: impl IntoIterator<Item = &'a str>,
    message: &Value,
    ledger: &mut Ledger<'_>,
) {
    let Some(id) = filled(&message["id"]) else { return };
    let rows: Vec<_> = calls.into_iter().filter_map(|call| ledger.find_call(call)).collect();
    if rows.into_iter().filter(|row| !ledger.admit_result(*row, Some(id))).count() > 0 {
        ledger.clear_results(id);
    }
}

/// Each API puts the words and the code in a place of its own.
fn fail(line: &Value, ledger: &mut Ledger<'_>) {
    let error = &line["error"];
    let text = [&error["message"], error, &line["message"], &error["detail"], &error["Message"]]
        .into_iter()
        .find_map(filled);
    let code = [&error["code"], &error["type"], &line["code"], &error["Code"]]
        .into_iter()
        .find(|it| !it.is_null());
    ledger.fail_response(text, code.map(as_text).as_deref());
}
