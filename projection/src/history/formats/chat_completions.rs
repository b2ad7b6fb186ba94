//! The `messages` of OpenAI's Chat Completions, and of the servers that are compatible with it.

use foldhash::HashSet;
use serde_json::{Value, json};

use crate::{
    event::{Attachment, Shape},
    history::{
        files::{Sendable, Source, file_in, mention, sendable},
        message::{Call, Content, Message, Messages, Own, Part, Role, is_blank, object},
        names::{Ids, is_given, tool_name},
        output::Output,
        parts,
    },
    vocabularies::{REASONING_FIELD, TEXT_FIELD},
};

/// A server takes its own ids back. Some take no more than the second length from another.
const LONGEST_OWN_ID: usize = 64;
const LONGEST_ID: usize = 40;

pub(super) fn write(messages: Messages<'_, '_>, output: &mut Output) {
    let mut ids = Ids::default();
    for message in messages {
        let role = match message.role {
            Role::Assistant => {
                add_response(message, &mut ids, output);
                continue;
            }
            _ if message.parts.iter().any(|part| file_in(part).is_some()) => "user",
            Role::User => "user",
            Role::System => "system",
            Role::Developer => "developer",
        };
        let name = message.name.filter(|name| !name.is_empty()).map(|name| tool_name(name, false));
        if let Some(content) = content(message.parts, message.shape) {
            output.push(object(
                [("role", role.into()), ("content", content), ("name", name.into())],
                Own::new(),
            ));
        }
    }
}

fn add_response(message: Message<'_>, ids: &mut Ids, output: &mut Output) {
    let (mut text, mut reasoning, mut own) = (String::new(), String::new(), Own::new());
    let (mut calls, mut results, mut files) = (Vec::new(), Vec::new(), Vec::new());
    let (mut own_ids, mut last_row) = (HashSet::default(), None);
    for part in message.parts {
        files.extend(file_in(&part).map(file_part));
        match part.content {
            Content::Text(more) => {
                // Another format's rows are separate messages, where blocks may be parts of one sentence.
                let is_apart = last_row.replace(part.row).is_some_and(|last| last != part.row);
                text += if is_apart && !message.is_own { "\n\n" } else { "" };
                text += more;
            }
            Content::Reasoning(more) if message.is_own => reasoning += more,
            Content::Whole => own.extend(part.own),
            Content::Call(mut call) => {
                // Some servers number the calls of each response afresh.
                let is_kept =
                    message.is_own && is_given(call.id, LONGEST_OWN_ID) && own_ids.insert(call.id);
                let id = if is_kept { ids.repeat(call.id) } else { ids.plain(call.id, LONGEST_ID) };
                calls.push(tool_call(&call, &id, part.own, message.is_own, part.is_cut));
                let Some((told, _)) = call.take_outcome() else { continue };
                // A result has only text, and only a user may send a file.
                files.extend(told.parts.iter().filter_map(file_in).map(file_part));
                let content = told.text.into();
                results.push(object(
                    [("role", "tool".into()), ("tool_call_id", id.into()), ("content", content)],
                    Own::new(),
                ));
            }
            _ => {}
        }
    }
    if !is_blank(&text) || !calls.is_empty() {
        let content = place_words(text, reasoning, &mut own);
        let mut reply =
            Own::from_iter([("role".into(), "assistant".into()), ("content".into(), content)]);
        reply.extend((!calls.is_empty()).then(|| ("tool_calls".into(), calls.into())));
        reply.extend(own);
        output.push(reply.into());
    }
    output.extend(results);
    output.extend(
        (!files.is_empty())
            .then(|| object([("role", "user".into()), ("content", files.into())], Own::new())),
    );
}

/// Puts reasoning, and a refusal, back where they came from, and gives the `content`.
fn place_words(text: String, reasoning: String, own: &mut Own) -> Value {
    let [reasoning_field, text_field] =
        [REASONING_FIELD, TEXT_FIELD].map(|it| own.shift_remove(it));
    match reasoning_field.as_ref().and_then(Value::as_str).unwrap_or("reasoning_content") {
        _ if reasoning.is_empty() => {}
        "<think>" => return format!("<think>{reasoning}</think>{text}").into(),
        "content" => {
            let thinking = json!({ "type": "thinking", "thinking": [text_part(&reasoning)] });
            return [thinking]
                .into_iter()
                .chain((!text.is_empty()).then(|| text_part(&text)))
                .collect();
        }
        "reasoning_details" => {}
        field => _ = own.insert(field.into(), reasoning.into()),
    }
    match text_field {
        Some(Value::String(field)) => own.insert(field, text.into()).unwrap_or_default(),
        _ if text.is_empty() => Value::Null,
        _ => text.into(),
    }
}

fn tool_call(call: &Call<'_>, id: &str, own: Own, is_own: bool, is_cut: bool) -> Value {
    let name = tool_name(call.name, is_own);
    if own.get("type").is_some_and(|kind| kind == "custom") {
        return object(
            [("id", id.into()), ("custom", json!({ "name": name, "input": call.arguments }))],
            own,
        );
    }
    let arguments = if is_own && !is_cut { call.arguments.into() } else { call.input_text() };
    let function = json!({ "name": name, "arguments": arguments });
    object([("id", id.into()), ("type", "function".into()), ("function", function)], own)
}

fn content(parts: Vec<Part<'_>>, shape: Shape) -> Option<Value> {
    parts::content(parts, shape, text_part, file_part)
}

fn text_part(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn file_part(file: &Attachment) -> Value {
    match sendable(file) {
        Sendable::Image(source) => {
            json!({ "type": "image_url", "image_url": { "url": source.url() } })
        }
        Sendable::Pdf(Source::Url(_)) => text_part(&mention(file)),
        Sendable::Pdf(source) => {
            let name = file.name.as_deref().unwrap_or("file.pdf");
            json!({ "type": "file", "file": { "filename": name, "file_data": source.url() } })
        }
        Sendable::Text(text) => text_part(&text),
    }
}
