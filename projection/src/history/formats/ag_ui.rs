//! AG-UI's `messages`. Reasoning and each result are messages of their own.

use foldhash::HashMap;
use serde_json::{Value, json};

use crate::{
    conversation::history::MADE_UP,
    event::{Attachment, AttachmentType, RowId},
    history::{
        files::{Source, file_in, media_type_of, mention},
        message::{Call, Content, Message, Messages, Own, Part, Role, all_words, is_blank, object},
        names::{Ids, tool_name},
        output::Output,
        parts,
    },
};

const LONGEST_ID: usize = 64;

/// One message, with the results of its calls, which come straight after it.
#[derive(Default)]
struct Written<'a> {
    id: String,
    role: &'static str,
    name: Option<&'a str>,
    content: Value,
    calls: Vec<Value>,
    own: Own,
    results: Vec<Value>,
}

#[derive(Default)]
struct Writer<'a> {
    messages: Vec<Written<'a>>,
    message_ids: Ids,
    call_ids: Ids,
    /// The messages that more text or calls may join, by their roles and their producers' ids.
    open: HashMap<(&'static str, Option<&'a str>), usize>,
    /// The turn that they are in.
    turn: u64,
}

pub(super) fn write(messages: Messages<'_, '_>, output: &mut Output) {
    let mut writer = Writer::default();
    for message in messages {
        // The protocol lets a run go back to any of its messages. No other format's ids mean that.
        if !message.is_own || message.turn.id != writer.turn || message.role != Role::Assistant {
            (writer.open, writer.turn) = (HashMap::default(), message.turn.id);
            writer.flush(output);
        }
        if message.role == Role::Assistant {
            writer.add_response(message)
        } else {
            writer.add_input(message)
        }
    }
    writer.flush(output);
}

impl<'a> Writer<'a> {
    fn flush(&mut self, output: &mut Output) {
        for Written { id, role, name, content, calls, own, results } in self.messages.drain(..) {
            let members = [
                ("id", id.into()),
                ("role", role.into()),
                ("name", name.into()),
                ("content", content),
                ("toolCalls", parts::list(calls).into()),
            ];
            output.push(object(members, own));
            output.extend(results);
        }
    }

    /// The id that the log has for a message, if that is free. One that is made up names the message's row, so that
    /// the log knows it again when an agent lists it.
    fn new_id(&mut self, id: Option<&str>, RowId(row): RowId, suffix: &str) -> String {
        let made_up = || format!("{MADE_UP}{row}:{suffix}");
        let id = id.filter(|id| !self.message_ids.has(id));
        self.message_ids.unique(&id.map_or_else(made_up, Into::into))
    }

    fn add_input(&mut self, mut message: Message<'a>) {
        let Some(row) = message.parts.first().map(|part| part.row) else { return };
        let whole = message.parts.first_mut().filter(|part| matches!(part.content, Content::Whole));
        let mut own = whole.map(|part| std::mem::take(&mut part.own)).unwrap_or_default();
        message.parts.retain(|part| !matches!(part.content, Content::Whole));
        own.extend(message.metadata.filter(Value::is_object).map(|it| ("metadata".into(), it)));
        let role = match message.role {
            _ if message.parts.iter().any(|part| file_in(part).is_some()) => "user",
            Role::System => "system",
            Role::Developer => "developer",
            _ => "user",
        };
        let content = if role == "user" {
            parts::content(message.parts, message.shape, text_part, file_part)
        } else {
            let text = all_words(&message.parts);
            (!text.is_empty()).then(|| text.into())
        };
        if let Some(content) = content {
            let id = self.new_id(message.id, row, role);
            self.messages.push(Written {
                id,
                role,
                name: message.name,
                content,
                own,
                ..Written::default()
            });
        }
    }

    fn add_response(&mut self, mut message: Message<'a>) {
        let (mut files, mut last_row) = (Vec::new(), None);
        for part in std::mem::take(&mut message.parts) {
            // Only a user may send a file.
            files.extend(file_in(&part).map(|file| (part.row, file_part(file))));
            let Part { content, mut own, row, message_id, .. } = part;
            let id = if message.is_own { message_id } else { message.id };
            let is_reasoning = own.shift_remove("role").is_some_and(|role| role == "reasoning");
            let (role, text) = match content {
                Content::Text(text) => ("assistant", Some(text)),
                Content::Reasoning(text) => ("reasoning", Some(text)),
                Content::Opaque if is_reasoning => ("reasoning", Some("")),
                Content::Opaque | Content::Whole => ("assistant", None),
                Content::Call(call) => {
                    let at = self.open("assistant", id, row, &message);
                    self.add_call(at, (row, *call), own, message.is_own);
                    continue;
                }
                _ => continue,
            };
            if !message.is_own && !self.open.contains_key(&(role, id)) && text.is_none_or(is_blank)
            {
                continue;
            }
            let is_new_row = last_row.replace((row, role)) != Some((row, role));
            if is_new_row && id.is_none() && message.is_own {
                self.open.remove(&(role, id));
            }
            let at = self.open(role, id, row, &message);
            let written = &mut self.messages[at];
            written.own.extend(own);
            match (&mut written.content, text) {
                (Value::String(held), Some(text)) => {
                    let is_apart = !message.is_own && (is_new_row || role == "reasoning");
                    held.extend([if is_apart { "\n\n" } else { "" }, text]);
                }
                (content, Some(text)) => *content = text.into(),
                _ => {}
            }
        }
        if let Some(&(row, _)) = files.first() {
            let id = self.new_id(None, row, "files");
            let content = files.into_iter().map(|(_, file)| file).collect();
            self.messages.push(Written { id, role: "user", content, ..Written::default() });
        }
        if !message.is_own {
            self.open.clear();
        }
    }

    fn open(
        &mut self,
        role: &'static str,
        id: Option<&'a str>,
        row: RowId,
        message: &Message<'a>,
    ) -> usize {
        if let Some(at) = self.open.get(&(role, id)) {
            return *at;
        }
        let given = match id.filter(|_| message.is_own) {
            Some(own) => self.message_ids.repeat(own),
            // The answer keeps the id that the log knows the message by.
            None => self.new_id(id.filter(|_| role != "reasoning"), row, role),
        };
        let name = message.name.filter(|_| role == "assistant");
        self.messages.push(Written { id: given, role, name, ..Written::default() });
        self.open.insert((role, id), self.messages.len() - 1);
        self.messages.len() - 1
    }

    fn add_call(&mut self, at: usize, (row, mut call): (RowId, Call<'_>), own: Own, is_own: bool) {
        let id = if is_own {
            self.call_ids.repeat(call.id)
        } else {
            self.call_ids.plain(call.id, LONGEST_ID)
        };
        let is_as_logged = is_own && call.repair.is_none();
        let arguments = if is_as_logged || (is_own && call.arguments.is_empty()) {
            call.arguments.into()
        } else {
            call.input_text()
        };
        let function = json!({ "name": tool_name(call.name, is_own), "arguments": arguments });
        self.messages[at].calls.push(object(
            [("id", id.as_str().into()), ("type", "function".into()), ("function", function)],
            own,
        ));
        let error =
            call.result.as_ref().and_then(|result| result.error).filter(|_| call.repair.is_none());
        let Some((mut told, is_error)) = call.take_outcome() else { return };
        let result_id = match told.own.shift_remove("id") {
            Some(Value::String(id)) => self.message_ids.repeat(&id),
            _ => self.new_id(None, row, "tool"),
        };
        // An agent that reports its failures in a way of its own has that among the notes.
        let is_told = told.own.contains_key("encryptedValue");
        let error = error.or(Some(&*told.text).filter(|_| is_error && !is_told)).map(str::to_owned);
        let content = parts::content(told.parts, told.shape, text_part, file_part)
            .unwrap_or_else(|| told.text.into());
        let members = [
            ("id", result_id.into()),
            ("role", "tool".into()),
            ("toolCallId", id.into()),
            ("content", content),
            ("error", error.into()),
        ];
        self.messages[at].results.push(object(members, told.own));
    }
}

fn text_part(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn file_part(file: &Attachment) -> Value {
    let media_type = media_type_of(file);
    let source = match Source::of(file) {
        Some(Source::Inline { media_type, base64 }) => {
            json!({ "type": "data", "value": base64, "mimeType": media_type })
        }
        Some(Source::Url(url)) => object(
            [("type", "url".into()), ("value", url.into()), ("mimeType", media_type.into())],
            Own::new(),
        ),
        None => return text_part(&mention(file)),
    };
    let kind = match media_type.and_then(|it| it.split('/').next()) {
        Some(kind @ ("image" | "audio" | "video")) => kind,
        _ if file.kind == AttachmentType::Image => "image",
        _ => "document",
    };
    let metadata = file.name.as_ref().map(|name| json!({ "filename": name }));
    object([("type", kind.into()), ("source", source), ("metadata", metadata.into())], Own::new())
}
