//! What the model APIs have in common outside a response: the messages of a request, which a backend
//! logs as it sends them, and the failure of one.
//!
//! `{"role":"user","content":"Hi"}` means the same to all of them, so it is read once, here.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    anthropic::{self, Stream},
    chat_completions,
    content::{attachments_of, text_of},
    json::{as_text, decode_if, filled},
    ledger::{Ending, Ledger, Prompt},
    vocabulary::Vocabulary,
};
use crate::{
    entry::Fault,
    event::{RowId, ToolOutput, TurnOutcome},
};

pub(super) struct Requests;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    /// The first row after the latest results that were logged.
    after_results: RowId,
}

pub(super) enum Wire<'a> {
    Message(Value),
    Reply(Box<(anthropic::Message<'a>, Value)>),
    Failure(Value),
}

impl Vocabulary for Requests {
    type State = State;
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

    fn translate(&self, state: &mut State, wire: &Wire<'_>, ledger: &mut Ledger<'_>) {
        match wire {
            Wire::Message(message) => state.message(message, ledger),
            // The next request sends a reply back, which has shown already if it was streamed.
            Wire::Reply(_) if ledger.has_output_from(state.after_results) => {}
            Wire::Reply(reply) => add_reply(&reply.0, &reply.1, ledger),
            Wire::Failure(line) => fail(line, ledger),
        }
    }
}

impl State {
    fn message(&mut self, message: &Value, ledger: &mut Ledger<'_>) {
        let (role, content) = (message["role"].as_str(), &message["content"]);
        let (text, attachments) = (&text_of(content, "\n"), &attachments_of(content));
        let has_results = if role == Some("tool") {
            let json = content.is_object().then(|| as_text(content));
            let text = Some(json.as_deref().unwrap_or(text));
            let id = message["tool_call_id"].as_str().unwrap_or_default();
            ledger.settle_or_deny(
                id,
                false,
                ToolOutput { text, attachments, meta: None, error: None },
            );
            true
        } else {
            anthropic::settle_results(content, None, ledger)
        };
        if has_results {
            self.after_results = ledger.next_row();
            if role == Some("tool") || (text.is_empty() && attachments.is_empty()) {
                return;
            }
        }
        let (id, source) = (filled(&message["id"]), role.filter(|role| *role != "user"));
        // Words that go with a tool's results reach the model in the middle of its turn.
        let prompt = Prompt { id, source, text, attachments, steering: has_results };
        let row = match source {
            None => ledger.add_prompt(&prompt),
            Some(_) => Some(ledger.add_input(&prompt)),
        };
        row.into_iter().for_each(|row| ledger.set_speaker(row, filled(&message["name"])));
    }
}

fn add_reply(message: &anthropic::Message<'_>, line: &Value, ledger: &mut Ledger<'_>) {
    ledger.start_response();
    let mut stream = Stream::new(message, ledger);
    stream.start(message, ledger);
    stream.stop(ledger);
    chat_completions::add_whole_calls(&line["tool_calls"], message.id.as_deref(), ledger);
    ledger.end_response((!ledger.leaves_work()).then(|| Ending::new(TurnOutcome::Completed)));
}

/// Each API puts the words and the code in a place of its own.
fn fail(line: &Value, ledger: &mut Ledger<'_>) {
    let error = &line["error"];
    let text = filled(&error["message"]).or(filled(error)).or(filled(&line["message"]));
    let code = [&error["code"], &error["type"], &line["code"]].into_iter().find(|it| !it.is_null());
    ledger.fail_response(text, code.map(as_text).as_deref());
}
