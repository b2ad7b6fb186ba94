//! What the model APIs have in common outside a response: the messages of a request, which a backend
//! logs as it sends them, and the failure of one.
//!
//! `{"role":"user","content":"Hi"}` means the same to all of them, so it is read once, here.

use serde_json::Value;

use super::{
    anthropic::{self, Stream},
    blocks::Blocks,
    chat_completions::{self, REASONING_FIELD},
    content::{text_in, text_of},
    json::{as_text, decode_if, filled, items},
    layout::Content,
    think,
    vocabulary::Vocabulary,
};
use crate::{
    conversation::Spot,
    entry::Fault,
    event::{Format, TurnOutcome},
    ledger::{Ending, Ledger, Prompt},
    run::Role,
};

pub(super) struct Requests;

pub(super) enum Wire<'a> {
    Message(Value),
    Reply(Box<(anthropic::Message<'a>, Value)>),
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
            Wire::Reply(reply) if is_sent_back(&reply.0, &reply.1, ledger) => {}
            Wire::Reply(reply) => add_reply(&reply.0, &reply.1, ledger),
            Wire::Failure(line) => fail(line, ledger),
        }
    }

    fn role<'e>(&self, wire: &'e Wire<'_>) -> Role<'e> {
        match wire {
            Wire::Message(message) if message["role"] == "user" => {
                anthropic::role_of(&message["content"])
            }
            Wire::Message(_) => Role::Output,
            Wire::Reply(_) => Role::Start(None),
            Wire::Failure(_) => Role::Ending,
        }
    }
}

fn add_message(message: &Value, ledger: &mut Ledger<'_>) {
    let (role, content) = (message["role"].as_str(), &message["content"]);
    let content = match content {
        Value::Object(_) => Content::json(content.to_string()),
        _ => Content::of(content),
    };
    if role == Some("tool") {
        let id = message["tool_call_id"].as_str().unwrap_or_default();
        ledger.settle_or_deny(id, false, content.output());
        return name_results([id], message, ledger);
    }
    let has_results = anthropic::settle_results(&message["content"], None, ledger);
    name_results(anthropic::results_in(&message["content"]).map(|(id, _)| id), message, ledger);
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

/// Whether a request only gives the model back a reply that the log has had as a response.
fn is_sent_back(message: &anthropic::Message<'_>, line: &Value, ledger: &Ledger<'_>) -> bool {
    let blocks = message.content.iter().filter_map(|block| block.id.as_deref());
    let mut calls =
        blocks.chain(items(&line["tool_calls"]).iter().filter_map(|it| filled(&it["id"])));
    let Some(call) = calls.next() else {
        let text = text_of(&line["content"], "");
        let answer = think::split(&text).map_or(&*text, |(_, answer)| answer);
        return message.content.is_empty() || ledger.has_streamed(answer);
    };
    let card = ledger.find_call(call).and_then(|row| ledger.row(row));
    card.is_some_and(|card| !ledger.is_mine(card) && card.exchange == ledger.exchange())
}

fn add_reply(message: &anthropic::Message<'_>, line: &Value, ledger: &mut Ledger<'_>) {
    // One response may be logged as several messages, and only the last ends the turn.
    ledger.resume_responses();
    ledger.start_response();
    ledger.entry.format = format_of(line);
    let first = ledger.next_row();
    let is_all_text = items(&line["content"]).iter().all(|part| text_in(part).is_some());
    let text = if is_all_text { text_of(&line["content"], "") } else { String::new() };
    if let Some((reasoning, answer)) = think::split(&text) {
        let mut blocks = Blocks::of_message(message.id.as_deref());
        blocks.append(true, &reasoning.into(), ledger);
        blocks.append(false, &answer.into(), ledger);
        blocks.seal(ledger);
        ledger.keep_member(first, Spot::WHOLE, REASONING_FIELD, &"<think>".into());
    } else {
        let mut stream = Stream::new(message, ledger);
        stream.start(message, ledger);
        stream.stop(ledger);
    }
    chat_completions::add_whole_calls(&line["tool_calls"], message.id.as_deref(), ledger);
    match ledger.entry.format {
        Some(Format::Chat) => CHAT_MEMBERS
            .iter()
            .for_each(|name| ledger.keep_member(first, Spot::WHOLE, name, &line[name])),
        // Its blocks have the slots from 1 on, unless reasoning was taken out of them.
        Some(Format::Responses) if think::split(&text).is_some() => {
            ledger.keep(Spot::new(first, Spot::WHOLE), line, &[])
        }
        Some(Format::Responses) => {
            let held: Vec<_> =
                (1..).zip(items(&line["content"]).iter().map_while(text_in)).collect();
            ledger.keep(Spot::new(first, Spot::WHOLE), line, &held);
        }
        _ => {}
    }
    let ending = Ending { may_resume: true, ..Ending::new(TurnOutcome::Completed) };
    ledger.end_response((!ledger.leaves_work()).then_some(ending));
}

/// What servers of Chat Completions want back beside a reply's text and calls.
const CHAT_MEMBERS: [&str; 6] = [
    "reasoning_content",
    "reasoning",
    "reasoning_text",
    "reasoning_details",
    "reasoning_opaque",
    "extra_content",
];

/// The API that a reply is written for, if its shape tells.
fn format_of(line: &Value) -> Option<Format> {
    let has_block = |is_it: fn(&str) -> bool| {
        items(&line["content"]).iter().any(|block| block["type"].as_str().is_some_and(is_it))
    };
    if has_block(|kind| kind == "output_text") && line["id"].is_string() {
        Some(Format::Responses)
    } else if has_block(|kind| {
        kind.ends_with("thinking") || kind.ends_with("tool_use") || kind == "compaction"
    }) || items(&line["content"]).iter().any(|block| block["citations"].is_array())
    {
        Some(Format::Anthropic)
    } else {
        let has_member =
            CHAT_MEMBERS.iter().chain(&["tool_calls"]).any(|name| !line[name].is_null());
        (has_member || line["content"].is_string()).then_some(Format::Chat)
    }
}

/// Each API puts the words and the code in a place of its own.
fn fail(line: &Value, ledger: &mut Ledger<'_>) {
    let error = &line["error"];
    let text =
        [&error["message"], error, &line["message"], &error["detail"]].into_iter().find_map(filled);
    let code = [&error["code"], &error["type"], &line["code"]].into_iter().find(|it| !it.is_null());
    ledger.fail_response(text, code.map(as_text).as_deref());
}
