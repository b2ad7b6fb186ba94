//! Anthropic's `messages`. The API joins neighbours of one role itself, so a later message never
//! changes an earlier one.

use foldhash::HashMap;
use serde_json::{Value, json};

use crate::{
    event::{Attachment, RowId, Shape},
    history::{
        files::{Sendable, Source, file_in, sendable},
        message::{Call, Content, Message, Messages, Own, Part, Role, Told, is_blank, object},
        names::{Ids, tool_name},
        output::Output,
        parts,
    },
};

const LONGEST_ID: usize = 128;

#[derive(Default)]
struct Writer {
    messages: Vec<Value>,
    ids: Ids,
    /// The id that each of the API's own calls has been given, by the one that it was logged with.
    hosted_ids: HashMap<String, String>,
    /// Their results, until their places come.
    hosted_results: HashMap<RowId, Value>,
}

pub(super) fn write(messages: Messages<'_, '_>, output: &mut Output) {
    let mut writer = Writer::default();
    for message in messages {
        match message.role {
            Role::Assistant => writer.add_response(message),
            // A system prompt has no place among the messages but this.
            _ => writer.push("user", content(message.parts, message.shape)),
        }
        output.extend(writer.messages.drain(..));
    }
}

impl Writer {
    fn push(&mut self, role: &str, content: Option<Value>) {
        if let Some(content) = content {
            self.messages.push(object([("role", role.into()), ("content", content)], Own::new()));
        }
    }

    fn add_response(&mut self, message: Message<'_>) {
        let (mut blocks, mut results, mut files) = (Vec::new(), Vec::new(), Vec::new());
        for part in message.parts {
            let file = file_in(&part);
            let Part { content, own, row, .. } = part;
            let is_signed =
                own.get("signature").and_then(Value::as_str).is_some_and(|it| !it.is_empty());
            let thinking = |text: &str, own| {
                object([("type", "thinking".into()), ("thinking", text.into())], own)
            };
            match content {
                Content::Text(text) if !is_blank(text) => blocks.push(text_block(text, own)),
                Content::Reasoning(text) if is_signed => blocks.push(thinking(text, own)),
                Content::Opaque if is_signed => blocks.push(thinking("", own)),
                Content::Opaque | Content::File { .. } if own.contains_key("type") => {
                    blocks.push(own.into())
                }
                Content::AnswerTo(call) => blocks.extend(self.hosted_results.remove(&call)),
                Content::Call(call) => {
                    blocks.push(self.call(*call, own, row, message.is_own, &mut results))
                }
                // Only a user may send a file.
                _ => files.extend(file.map(file_block)),
            }
        }
        results.extend(files);
        self.push("assistant", parts::list(blocks));
        self.push("user", parts::list(results));
    }

    fn call(
        &mut self,
        mut call: Call<'_>,
        mut own: Own,
        row: RowId,
        is_own: bool,
        results: &mut Vec<Value>,
    ) -> Value {
        let id = self.ids.plain(call.id, LONGEST_ID);
        let has_own_result = call.result.as_ref().is_some_and(|it| it.own.contains_key("type"));
        // One of the API's own calls that was cut off becomes an ordinary one, which can have an error.
        if own.contains_key("type")
            && (call.is_waiting || (call.is_answered_in_place && has_own_result))
        {
            self.hosted_ids.insert(call.id.into(), id.clone());
            if let Some(mut result) = call.result.take().map(|it| it.own).filter(|_| has_own_result)
            {
                result.insert("tool_use_id".into(), id.as_str().into());
                self.name_caller(&mut result);
                self.hosted_results.insert(row, result.into());
            }
        } else {
            if own.contains_key("type") {
                own.clear();
            }
            results.extend(
                call.take_outcome().map(|(told, is_error)| result_block(&id, told, is_error)),
            );
        }
        self.name_caller(&mut own);
        let name = tool_name(call.name, is_own);
        object(
            [
                ("type", "tool_use".into()),
                ("id", id.into()),
                ("name", name.into()),
                ("input", call.input()),
            ],
            own,
        )
    }

    /// A call that the model's code has made names that code's call, if the history still has it as one.
    fn name_caller(&self, block: &mut Own) {
        let Some(caller) = block.get_mut("caller").and_then(|it| it.get_mut("tool_id")) else {
            return;
        };
        match caller.as_str().and_then(|id| self.hosted_ids.get(id)) {
            Some(id) => *caller = id.as_str().into(),
            None => _ = block.shift_remove("caller"),
        }
    }
}

fn result_block(id: &str, mut told: Told<'_>, is_error: bool) -> Value {
    let cache_control = told.own.shift_remove("cache_control").unwrap_or_default();
    let text = || if is_blank(&told.text) { Value::Null } else { told.text.into() };
    let content = content(told.parts, told.shape).unwrap_or_else(text);
    let is_error = is_error.then_some(true).into();
    object(
        [
            ("type", "tool_result".into()),
            ("tool_use_id", id.into()),
            ("content", content),
            ("is_error", is_error),
            ("cache_control", cache_control),
        ],
        Own::new(),
    )
}

fn content(parts: Vec<Part<'_>>, shape: Shape) -> Option<Value> {
    parts::content(parts, shape, |text| text_block(text, Own::new()), file_block)
}

fn text_block(text: &str, own: Own) -> Value {
    object([("type", "text".into()), ("text", text.into())], own)
}

fn file_block(file: &Attachment) -> Value {
    let (kind, source) = match sendable(file) {
        Sendable::Image(source) => ("image", source),
        Sendable::Pdf(source) => ("document", source),
        Sendable::Text(text) => return text_block(&text, Own::new()),
    };
    let source = match source {
        Source::Inline { media_type, base64 } => {
            json!({ "type": "base64", "media_type": media_type, "data": base64 })
        }
        Source::Url(url) => json!({ "type": "url", "url": url }),
    };
    let title = file.name.as_deref().filter(|name| kind == "document" && !name.is_empty());
    object([("type", kind.into()), ("source", source), ("title", title.into())], Own::new())
}
