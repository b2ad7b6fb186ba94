//! A message as the `model` target shows it: in the native shape, whatever its vocabulary. Each block is
//! built here from what the chat may show, so one of a type that is not known cannot get out.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    message::{Call, Content, Message, Own, Part, Role, object},
    read::Reader,
};
use crate::{
    assembler::{Lens, MessageId, SlotId, Store},
    conversation::history::Sort,
    definitions::{Assistant, Tool},
    event::{AttachmentType, Format, ToolStatus},
    selection::Part as Hidden,
};

/// One message of the model's history.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct MessageData {
    role: String,
    /// Native blocks, with nothing that only a provider can read.
    content: Vec<Value>,
    /// The call that a message with the role `tool` answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<String>,
}

pub(crate) fn draw_message(store: &Store, id: MessageId, lens: &mut Lens) -> Option<Value> {
    let (held, reader) = (&store.messages[id], Reader { store, format: Format::Native });
    if held.covered_by.is_some() {
        return None;
    }
    let sort = held.heading.sort;
    let mut message = reader.message(id, |slot| is_written(store, slot, sort));
    let shortened = store.messages.stand_ins.get(&id).and_then(|it| it.unshown.call);
    let data = if let Some(call) = shortened {
        let mut whole = reader.message(store.messages.of_row(call)[1]?, |_| true);
        result(&mut whole, Some(message.parts), lens)?
    } else if sort == Sort::Result {
        result(&mut message, None, lens)?
    } else if message.is_injected && lens.hides(Hidden::Context) {
        return None;
    } else {
        let role = match message.role {
            Role::User => "user",
            Role::System => "system",
            Role::Developer => "developer",
            Role::Assistant => "assistant",
        };
        message.parts.retain(|part| role == "user" || !matches!(part.content, Content::Text("")));
        let content = blocks(message.parts, lens);
        (!content.is_empty() || role == "user").then(|| MessageData {
            role: role.into(),
            content,
            tool_call_id: None,
        })?
    };
    Some(object(
        [
            ("role", data.role.into()),
            ("content", data.content.into()),
            ("toolCallId", data.tool_call_id.into()),
        ],
        Own::new(),
    ))
}

/// Whether the model has finished with a row, so that a token changes no message. Native chunks that
/// were cut off before a message settled them are a failed attempt, which their producer does not keep.
fn is_written(store: &Store, slot: SlotId, sort: Sort) -> bool {
    if let Some(reply) = store.state::<Assistant>(slot) {
        return if sort == Sort::Draft { reply.is_complete() } else { !reply.is_streaming() };
    }
    match store.state::<Tool>(slot).map(|card| card.root.status) {
        Some(ToolStatus::Preparing) => sort == Sort::Settled,
        Some(ToolStatus::Abandoned) => sort != Sort::Draft,
        _ => true,
    }
}

/// The result of the message's call, with `shorter` in place of its content if that is given.
fn result(
    message: &mut Message<'_>,
    shorter: Option<Vec<Part<'_>>>,
    lens: &mut Lens,
) -> Option<MessageData> {
    let Content::Call(call) = message.parts.pop()?.content else { return None };
    let Call { id, status, result, .. } = *call;
    let result = result.filter(|_| !status.is_open())?;
    let content = match shorter {
        _ if lens.hides(Hidden::ToolResults) => Vec::new(),
        Some(parts) => blocks(parts, lens),
        None if result.parts.is_empty() && !result.text.is_empty() => {
            vec![words("text", result.text)]
        }
        None => blocks(result.parts, lens),
    };
    // In format 4 a result is the whole message, with no block around it.
    if result.own.contains_key("role") {
        return Some(MessageData { role: "tool".into(), content, tool_call_id: Some(id.into()) });
    }
    let is_error = status != ToolStatus::Completed;
    let block = object(
        [
            ("type", "tool-result".into()),
            ("toolCallId", id.into()),
            ("content", content.into()),
            ("isError", is_error.into()),
        ],
        Own::new(),
    );
    Some(MessageData { role: "user".into(), content: vec![block], tool_call_id: None })
}

fn blocks(parts: Vec<Part<'_>>, lens: &mut Lens) -> Vec<Value> {
    parts.into_iter().filter_map(|part| block(part, lens)).collect()
}

fn block(part: Part<'_>, lens: &mut Lens) -> Option<Value> {
    match part.content {
        Content::Reasoning(_) | Content::File { is_reasoning: true, .. }
            if lens.hides(Hidden::Reasoning) =>
        {
            None
        }
        Content::Text(text) => Some(words("text", text)),
        Content::Reasoning(text) => Some(words("reasoning", text)),
        Content::File { file, .. } => {
            let kind = match file.kind {
                AttachmentType::Image => "image",
                AttachmentType::File => "file",
                _ => return None,
            };
            lens.see(file);
            if !part.own.is_empty() {
                return Some(part.own.into());
            }
            let [media_type, name, url, id] =
                [&file.media_type, &file.name, &file.url, &file.id].map(|it| it.as_deref().into());
            Some(object(
                [
                    ("type", kind.into()),
                    ("mediaType", media_type),
                    ("name", name),
                    ("url", url),
                    ("attachmentId", id),
                ],
                Own::new(),
            ))
        }
        // A card with no name only holds a result whose call was lost.
        Content::Call(call) if !call.name.is_empty() => {
            let arguments = if lens.hides(Hidden::ToolArguments) { "" } else { call.arguments };
            Some(
                json!({ "type": "tool-call", "id": call.id, "name": call.name, "arguments": arguments }),
            )
        }
        _ => None,
    }
}

fn words(kind: &str, text: &str) -> Value {
    json!({ "type": kind, "text": text })
}
