//! Gemini's `contents`, in camelCase.

use foldhash::HashMap;
use serde_json::{Value, json};

use crate::{
    event::{Attachment, RowId, Shape},
    history::{
        files::{Sendable, Source, file_in, media_type_of, mention, sendable},
        message::{Call, Content, Message, Messages, Own, Part, Role, Told, is_blank, object},
        names::{is_given, tool_name},
        output::Output,
    },
};

const SIGNATURE: &str = "thoughtSignature";
/// What Gemini takes in place of the signature of a call that another model has made.
const UNSIGNED: &str = "skip_thought_signature_validator";
/// Gemini refuses a call that follows no content of the user's.
const LEAD_IN: &str = "Continue.";

struct Writer<'o> {
    output: &'o mut Output,
    /// The parts of the model's latest content, which more of the same turn joins.
    reply: Vec<Value>,
    turn: u64,
    follows_user: bool,
    /// The results of Gemini's own calls, until their places come.
    hosted_results: HashMap<RowId, Value>,
}

pub(super) fn write(messages: Messages<'_, '_>, output: &mut Output) {
    let (reply, turn, follows_user, hosted_results) = Default::default();
    let mut writer = Writer { output, reply, turn, follows_user, hosted_results };
    for message in messages {
        match message.role {
            Role::Assistant => writer.add_response(message),
            // A system prompt has no place among the contents but this.
            _ => writer.add_input(message.parts.into_iter().filter_map(input_part).collect()),
        }
    }
    writer.end_reply();
}

impl Writer<'_> {
    fn push(&mut self, role: &str, parts: Vec<Value>) {
        self.output.push(object([("role", role.into()), ("parts", parts.into())], Own::new()));
        self.follows_user = role == "user";
    }

    fn add_input(&mut self, parts: Vec<Value>) {
        if !parts.is_empty() {
            self.end_reply();
            self.push("user", parts);
        }
    }

    fn end_reply(&mut self) {
        let parts = std::mem::take(&mut self.reply);
        if !self.follows_user && parts.iter().any(|part| part.get("functionCall").is_some()) {
            self.push("user", vec![text_part(LEAD_IN, Own::new())]);
        }
        if !parts.is_empty() {
            self.push("model", parts);
        }
    }

    fn add_response(&mut self, message: Message<'_>) {
        if std::mem::replace(&mut self.turn, message.turn.id) != message.turn.id {
            self.end_reply();
        }
        let (mut results, mut files, mut is_first_call) = (Vec::new(), Vec::new(), true);
        let last_words = message.parts.iter().rposition(|part| part.words().is_some());
        for (at, part) in message.parts.into_iter().enumerate() {
            let file = file_in(&part);
            let Part { content, mut own, row, .. } = part;
            let is_signed = own.contains_key(SIGNATURE);
            match content {
                Content::Text(text) if is_signed || !is_blank(text) => {
                    self.reply.push(text_part(text, own));
                }
                Content::Reasoning(text) if is_signed || (message.is_own && !is_blank(text)) => {
                    own.insert("thought".into(), true.into());
                    self.reply.push(text_part(text, own));
                }
                Content::Opaque if is_signed => self.reply.push(text_part("", own)),
                Content::File { .. } if !own.is_empty() => self.reply.push(own.into()),
                Content::AnswerTo(call) => self.reply.extend(self.hosted_results.remove(&call)),
                Content::Call(call)
                    if is_hosted(&own) && is_whole(&call, Some(at) < last_words) =>
                {
                    self.add_hosted(*call, own, row);
                }
                Content::Call(mut call) => {
                    // One of Gemini's own calls that was cut off becomes an ordinary one, which can have an error.
                    let is_own = message.is_own && !is_hosted(&own);
                    if !is_own {
                        own = Own::from_iter(
                            is_first_call.then(|| (SIGNATURE.into(), UNSIGNED.into())),
                        );
                    }
                    is_first_call = false;
                    // ADK makes up ids, and takes them off again. Results are in the calls' order anyway.
                    let has_id =
                        is_own && is_given(call.id, usize::MAX) && !call.id.starts_with("adk-");
                    let id = Value::from(has_id.then_some(call.id));
                    let name = Value::from(function_name(call.name, is_own));
                    let fields =
                        [("id", id.clone()), ("name", name.clone()), ("args", call.input())];
                    self.reply.push(object([("functionCall", object(fields, Own::new()))], own));
                    if let Some((told, is_error)) = call.take_outcome() {
                        results.push(result_part(id, name, told, is_error, &mut files));
                    }
                }
                // Another model's file goes as the user's, since Gemini wants a signature on its own.
                _ => files.extend(file.map(file_part)),
            }
        }
        self.add_input(results);
        self.add_input(files);
    }

    /// Each note has its part but for what the card holds.
    fn add_hosted(&mut self, call: Call<'_>, mut own: Own, row: RowId) {
        if let (Some(Value::Object(code)), Value::Object(input)) =
            (own.get_mut("executableCode"), call.input())
        {
            code.extend(input);
        }
        fill(&mut own, "toolCall", "args", || call.input());
        self.reply.push(own.into());
        if let Some(mut result) = call.result {
            let text = result.parts.first().and_then(Part::words).unwrap_or_default();
            fill(&mut result.own, "codeExecutionResult", "output", || text.into());
            let response = || serde_json::from_str(text).unwrap_or(json!({}));
            fill(&mut result.own, "toolResponse", "response", response);
            self.hosted_results.insert(row, result.own.into());
        }
    }
}

fn is_hosted(own: &Own) -> bool {
    own.contains_key("executableCode") || own.contains_key("toolCall")
}

/// Whether a hosted call has its result in the reply, or may yet have. One that the model `has_gone_on`
/// from needs none: a file search is code with no result.
fn is_whole(call: &Call<'_>, has_gone_on: bool) -> bool {
    let has_own_result = call.result.as_ref().is_some_and(|result| !result.own.is_empty());
    (call.is_waiting && call.repair.is_none())
        || (call.is_answered_in_place && has_own_result)
        || (has_gone_on && call.result.is_none())
}

fn fill(part: &mut Own, kind: &str, member: &str, value: impl FnOnce() -> Value) {
    if let Some(Value::Object(fields)) = part.get_mut(kind) {
        fields.entry(member).or_insert_with(value);
    }
}

/// Gemini's names begin with a letter or an underscore.
fn function_name(name: &str, is_own: bool) -> String {
    match tool_name(name, is_own) {
        name if is_own || name.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_') => {
            name
        }
        name => tool_name(&format!("_{name}"), false),
    }
}

/// A result is an object, and one with an `error` is a failure. Its files go to `files`, unless Gemini
/// has had them in the result before.
fn result_part(
    id: Value,
    name: Value,
    told: Told<'_>,
    is_error: bool,
    files: &mut Vec<Value>,
) -> Value {
    let mut own_files = Vec::new();
    for part in told.parts {
        match file_in(&part) {
            Some(file) if part.own.is_empty() => files.push(file_part(file)),
            Some(_) => own_files.push(Value::from(part.own)),
            None => {}
        }
    }
    let is_json = told.shape == Shape::Json || !own_files.is_empty();
    let json = is_json.then(|| serde_json::from_str::<Value>(&told.text).ok()).flatten();
    let says_error = |json: &Value| !matches!(json["error"], Value::Null | Value::Bool(false));
    let response = match json {
        Some(json) if json.is_object() && says_error(&json) == is_error => json,
        json => {
            let member = if is_error { "error" } else { "output" };
            json!({ member: json.filter(|it| !it.is_null()).unwrap_or(told.text.into()) })
        }
    };
    let own_files = (!own_files.is_empty()).then_some(own_files).into();
    let fields = [("id", id), ("name", name), ("response", response), ("parts", own_files)];
    object([("functionResponse", object(fields, Own::new()))], Own::new())
}

fn input_part(part: Part<'_>) -> Option<Value> {
    match part.content {
        Content::Text(_) => Some(text_part(part.words()?, part.own)),
        Content::Quoted(text) => Some(text_part(&text, Own::new())),
        _ if part.own.is_empty() => file_in(&part).map(file_part),
        _ => Some(part.own.into()),
    }
}

fn text_part(text: &str, own: Own) -> Value {
    object([("text", text.into())], own)
}

/// Gemini also takes sound and film, and needs a type for every file.
fn file_part(file: &Attachment) -> Value {
    let media_type = media_type_of(file);
    let is_played =
        media_type.is_some_and(|it| it.starts_with("audio/") || it.starts_with("video/"));
    let source = match sendable(file) {
        Sendable::Image(source) | Sendable::Pdf(source) => Some(source),
        Sendable::Text(_) if is_played => Source::of(file),
        Sendable::Text(text) => return text_part(&text, Own::new()),
    };
    match (source, media_type) {
        (Some(Source::Inline { media_type, base64 }), _) => {
            json!({ "inlineData": { "mimeType": media_type, "data": base64 } })
        }
        (Some(Source::Url(url)), Some(media_type)) => {
            json!({ "fileData": { "mimeType": media_type, "fileUri": url } })
        }
        _ => text_part(&mention(file), Own::new()),
    }
}
