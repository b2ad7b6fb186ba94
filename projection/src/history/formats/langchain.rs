//! LangChain's messages, as plain objects that its Python and JavaScript libraries both load. They go to a
//! graph, which lists them again, so each has an id by which the log knows it.

use foldhash::HashMap;
use serde_json::{Value, json};

use crate::{
    conversation::history::MADE_UP,
    event::{Attachment, RowId},
    history::{
        files::{Sendable, Source, file_in, sendable},
        message::{Call, Content, Message, Messages, Own, Part, Role, is_blank, object},
        names::{Ids, is_given, tool_name},
        output::Output,
        parts,
    },
};

/// The graph may send a call's id to any provider, and some take no more.
const LONGEST_ID: usize = 40;

#[derive(Default)]
struct Writer {
    message_ids: Ids,
    call_ids: Ids,
    /// The results of the provider's own calls, until their places come.
    hosted_results: HashMap<RowId, Value>,
    /// Something other than a system message has been written.
    has_begun: bool,
}

/// A response, as far as it has been put together.
#[derive(Default)]
struct Response {
    blocks: Vec<Value>,
    calls: Vec<Value>,
    results: Vec<Value>,
    /// Those that middleware has put at a place of their own among the others.
    placed_results: Vec<(u64, Value)>,
    /// The message's other members, and its `additional_kwargs` that hold words.
    own: Own,
    words: Own,
}

pub(super) fn write(messages: Messages<'_, '_>, output: &mut Output) {
    let mut writer = Writer::default();
    for message in messages {
        match message.role {
            Role::Assistant => writer.add_response(message, output),
            _ => output.extend(writer.input(message)),
        }
    }
}

impl Writer {
    /// A graph keeps one message for each id, so an id that is taken gives way to one that names the row.
    fn id(&mut self, id: Option<&str>, RowId(row): RowId, suffix: &str) -> Value {
        let id = id.filter(|id| !id.is_empty() && !self.message_ids.has(id));
        self.message_ids
            .unique(&id.map_or_else(|| format!("{MADE_UP}{row}:{suffix}"), Into::into))
            .into()
    }

    fn input(&mut self, mut message: Message<'_>) -> Option<Value> {
        let row = message.parts.first()?.row;
        let whole = message.parts.extract_if(.., |part| matches!(part.content, Content::Whole));
        let own: Own = whole.flat_map(|part| part.own).collect();
        // Some providers' packages refuse a system message anywhere but at the start.
        let has_file = message.parts.iter().any(|part| file_in(part).is_some());
        let is_system =
            message.role != Role::User && (message.is_own || !(self.has_begun || has_file));
        let kind = if is_system { "system" } else { "human" };
        self.has_begun |= !is_system;
        let name =
            message.name.filter(|name| !name.is_empty()).map(|it| tool_name(it, message.is_own));
        let content = parts::content(message.parts, message.shape, text_block, file_block)?;
        let id = self.id(message.id, row, kind);
        Some(object(
            [("type", kind.into()), ("id", id), ("name", name.into()), ("content", content)],
            own,
        ))
    }

    fn add_response(&mut self, message: Message<'_>, output: &mut Output) {
        let Some(first) = message.parts.first().map(|part| part.row) else { return };
        self.has_begun = true;
        let (mut response, mut files, mut last_row) = (Response::default(), Vec::new(), None);
        for part in message.parts {
            match part.content {
                Content::Call(call) => self.add_call(
                    *call,
                    (part.row, part.own, part.is_cut),
                    message.is_own,
                    &mut response,
                ),
                Content::AnswerTo(call) => {
                    response.blocks.extend(self.hosted_results.remove(&call))
                }
                _ if message.is_own => response.add_own(part),
                Content::Text(text) => {
                    // Another format's rows are separate messages, where blocks may be parts of one sentence.
                    let is_apart = last_row.replace(part.row).is_some_and(|last| last != part.row);
                    response
                        .blocks
                        .extend(is_apart.then(|| "\n\n".into()).into_iter().chain([text.into()]));
                }
                // Only a person may send a file.
                _ => files.extend(file_in(&part).map(file_block)),
            }
        }
        let mut results = std::mem::take(&mut response.results);
        response.placed_results.sort_by_key(|(place, _)| *place);
        for (place, result) in response.placed_results.drain(..) {
            results.insert(results.len().min(place as usize), result);
        }
        if let Some(members) = response.finish() {
            let id = self.id(message.id, first, "ai");
            output.push(object([("type", "ai".into()), ("id", id)], members));
        }
        output.extend(results);
        if let Some(content) = parts::list(files) {
            output.push(
                json!({ "type": "human", "id": self.id(None, first, "files"), "content": content }),
            );
        }
    }

    fn add_call(
        &mut self,
        mut call: Call<'_>,
        (row, mut block, is_cut): (RowId, Own, bool),
        is_own: bool,
        response: &mut Response,
    ) {
        if block.shift_remove("is_hosted").is_some() {
            // A provider refuses a call of its own that has no result.
            if call.repair.is_none() || call.result.is_some() {
                response.blocks.push(block.into());
                let result = call.result.map(|it| it.own).filter(|own| own.contains_key("type"));
                self.hosted_results.extend(result.map(|result| (row, result.into())));
            }
            return;
        }
        // The result of a call that waits will be logged under the id that is written here.
        let is_waiting = call.repair.is_none() && call.status.is_open();
        let is_taken = response.calls.iter().rev().take(256).any(|it| it["id"] == call.id);
        let is_kept = !is_taken && (is_waiting || (is_own && is_given(call.id, usize::MAX)));
        let id = if is_kept {
            self.call_ids.repeat(call.id)
        } else {
            self.call_ids.plain(call.id, LONGEST_ID)
        };
        let name = tool_name(call.name, is_own);
        if block.get("type").is_some_and(|kind| kind == "tool_call_chunk") {
            block.extend([("type".into(), "tool_call".into()), ("args".into(), call.input())]);
            block.shift_remove("index");
        }
        for name in ["arguments", "partial_json", "args", "input"].into_iter().filter(|_| is_cut) {
            if let Some(cut) = block.get_mut(name) {
                *cut = if cut.is_string() { call.input_text().into() } else { call.input() };
            }
        }
        if !block.is_empty() && is_kept {
            response.blocks.push(block.into());
        }
        response
            .calls
            .push(json!({ "type": "tool_call", "id": id, "name": name, "args": call.input() }));
        let Some((mut told, is_error)) = call.take_outcome() else { return };
        // The call of a provider's own result may have been lost, and is then written as any other.
        if told.own.contains_key("type") {
            told.own.clear();
        }
        let [own_id, place] = ["id", "place"].map(|name| told.own.shift_remove(name));
        let content = parts::content(told.parts, told.shape, text_block, file_block);
        let members = [
            ("type", "tool".into()),
            ("id", self.id(own_id.as_ref().and_then(Value::as_str), row, "tool")),
            ("tool_call_id", id.into()),
            ("name", name.into()),
            ("content", content.unwrap_or_else(|| told.text.into())),
            ("status", if is_error { "error" } else { "success" }.into()),
        ];
        match (place.as_ref().and_then(Value::as_u64), object(members, told.own)) {
            (Some(place), result) => response.placed_results.push((place, result)),
            (None, result) => response.results.push(result),
        }
    }
}

impl Response {
    fn add_own(&mut self, part: Part<'_>) {
        let Part { content, mut own, is_cut, .. } = part;
        let words = match content {
            Content::Whole => return self.own.extend(own),

            Content::Text(words) | Content::Reasoning(words) => words,
            _ => "",
        };
        let kwarg = own.shift_remove("kwarg");
        if let Some(Value::String(name)) = &kwarg {
            self.words.insert(name.clone(), words.into());
        }
        let kind = own.get("type").and_then(Value::as_str).unwrap_or_default();
        let list = match kind {
            "" if own.contains_key("tag") => {
                return self.blocks.push(format!("<think>{words}</think>").into());
            }
            "" if kwarg.is_none() && own.is_empty() && matches!(content, Content::Text(_)) => {
                return self.blocks.push(words.into());
            }
            "" if own.is_empty() => return,
            "thinking" if is_cut && own.get("signature").is_none_or(|it| it == "") => return,
            "text" if is_blank(words) && !own.contains_key("extras") => return,
            "summary_text" => "summary",
            "reasoning_text" => "content",
            _ => return self.blocks.push(own.into()),
        };
        // It is a part of the reasoning before it.
        if let Some(Value::Array(parts)) = self.blocks.last_mut().and_then(|it| it.get_mut(list)) {
            parts.push(own.into());
        }
    }

    /// Gives the message's members, unless it has nothing to send.
    fn finish(self) -> Option<Own> {
        let Self { blocks, calls, mut own, words, .. } = self;
        let is_answer = |block: &Value| match block.as_str().or(block["text"].as_str()) {
            Some(text) => !is_blank(text),
            None => !block["type"]
                .as_str()
                .is_some_and(|it| it.contains("thinking") || it.contains("reasoning")),
        };
        if calls.is_empty() && !blocks.iter().any(is_answer) && !words.contains_key("refusal") {
            return None;
        }
        // Python refuses a message that has only some of its counts.
        let lacks_count = |counts: &Value| {
            ["input_tokens", "output_tokens", "total_tokens"].iter().any(|it| !counts[it].is_u64())
        };
        own.retain(|name, value| name != "usage_metadata" || !lacks_count(value));
        let is_list = own.shift_remove("content").is_some() || !blocks.iter().all(Value::is_string);
        let content = match is_list {
            true => {
                blocks.into_iter().map(|it| it.as_str().map(text_block).unwrap_or(it)).collect()
            }
            false => blocks.iter().filter_map(Value::as_str).collect::<String>().into(),
        };
        let mut members = Own::from_iter([("content".into(), content)]);
        members.extend(parts::list(calls).map(|calls| ("tool_calls".into(), calls)));
        members.extend(own);
        if !words.is_empty() {
            let extras = members.entry("additional_kwargs").or_insert_with(|| Own::new().into());
            extras.as_object_mut().into_iter().for_each(|extras| extras.extend(words.clone()));
        }
        Some(members)
    }
}

fn text_block(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

/// These are the blocks that every provider's package reads, in both languages.
fn file_block(file: &Attachment) -> Value {
    let metadata = json!({ "filename": file.name.as_deref().unwrap_or("file.pdf") });
    match sendable(file) {
        Sendable::Image(source) => {
            json!({ "type": "image_url", "image_url": { "url": source.url() } })
        }
        Sendable::Pdf(Source::Url(url)) => {
            json!({ "type": "file", "source_type": "url", "url": url, "metadata": metadata })
        }
        Sendable::Pdf(Source::Inline { media_type, base64 }) => json!({
            "type": "file", "source_type": "base64", "mime_type": media_type, "data": base64, "metadata": metadata,
        }),
        Sendable::Text(text) => text_block(&text),
    }
}
