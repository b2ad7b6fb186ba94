//! The model's own messages in a request. One shows only if the log has not had it as a response.

use serde_json::Value;

use crate::{
    conversation::Spot,
    event::{Format, TurnOutcome},
    ledger::{Ending, Ledger},
    vocabularies::{
        anthropic::{Message, Stream},
        bedrock::Response,
        blocks::Blocks,
        chat_completions::{self, REASONING_FIELD},
        content::{text_in, text_of},
        json::{filled, items},
        think,
    },
};

/// Takes a message whose content is text, or blocks that each have a `type`.
pub(super) fn add_typed(message: &Message<'_>, line: &Value, ledger: &mut Ledger<'_>) {
    let blocks = message.content.iter().filter_map(|block| block.id.as_deref());
    let call =
        blocks.chain(items(&line["tool_calls"]).iter().filter_map(|it| filled(&it["id"]))).next();
    let text = text_of(&line["content"], "");
    let answer = think::split(&text).map_or(&*text, |(_, answer)| answer);
    if (call.is_some() || !message.content.is_empty()) && !is_sent_back(call, answer, ledger) {
        respond(format_of(line), ledger, |ledger| write_typed(message, line, ledger));
    }
}

/// Takes one of Bedrock's.
pub(super) fn add_keyed(line: &Value, ledger: &mut Ledger<'_>) {
    let blocks = items(&line["content"]);
    let call = blocks.iter().find_map(|block| filled(&block["toolUse"]["toolUseId"]));
    let parts = blocks
        .iter()
        .flat_map(|it| [it].into_iter().chain(items(&it["citationsContent"]["content"])));
    let text: String = parts.filter_map(|part| part["text"].as_str()).collect();
    if !is_sent_back(call, &text, ledger) {
        respond(Some(Format::Bedrock), ledger, |ledger| {
            let mut response = Response::of_message(filled(&line["id"]));
            response.add_whole(&line["content"], ledger);
            response.stop(ledger);
        });
    }
}

/// Whether the log has had the reply with this first call, or else with this text.
fn is_sent_back(call: Option<&str>, text: &str, ledger: &Ledger<'_>) -> bool {
    let Some(call) = call else { return ledger.has_streamed(text) };
    let card = ledger.find_call(call).and_then(|row| ledger.row(row));
    card.is_some_and(|card| !ledger.is_mine(card) && card.exchange == ledger.exchange())
}

fn respond(format: Option<Format>, ledger: &mut Ledger<'_>, write: impl FnOnce(&mut Ledger<'_>)) {
    // One response may be logged as several messages, and only the last ends the turn.
    ledger.resume_responses();
    ledger.start_response();
    ledger.entry.format = format;
    write(ledger);
    let ending = Ending { may_resume: true, ..Ending::new(TurnOutcome::Completed) };
    ledger.end_response((!ledger.leaves_work()).then_some(ending));
}

fn write_typed(message: &Message<'_>, line: &Value, ledger: &mut Ledger<'_>) {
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
