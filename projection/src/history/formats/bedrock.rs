//! The `messages` of Bedrock's Converse API, with bytes in Base64. A user must begin and the roles must
//! alternate, so neighbours of one role are joined, or else a stand-in for the other comes between them.

use foldhash::HashMap;
use serde_json::{Value, json};

use crate::{
    event::{Attachment, Shape},
    history::{
        files::{Sendable, Source, file_in, mention, sendable},
        message::{Call, Content, Message, Messages, Own, Role, Told, is_blank, object},
        names::{Ids, tool_name},
        output::Output,
        parts,
    },
};

const LONGEST_ID: usize = 64;
/// Bedrock takes 200 characters, and a number may be added.
const LONGEST_DOCUMENT_NAME: usize = 190;
/// How many of each one message may have.
const MOST_FILES: [(&str, usize); 2] = [("image", 20), ("document", 5)];

const NO_PROMPT: &str = "[No message]";
const NO_ANSWER: &str = "[No response]";
const NO_OUTPUT: &str = "[No output]";
const ONLY_DOCUMENTS: &str = "[See the attached files]";
const TOO_MANY: &str = "[A file that could not be included: the message has too many]";

/// What a message holds, as far as that decides whether the next may join it.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// With its turn.
    Response(u64),
    Results,
    Prompt,
    Context,
}

#[derive(Default)]
struct Writer {
    /// The latest message, which the next may join.
    open: Option<(Kind, Vec<Value>)>,
    done: Vec<Value>,
    ids: Ids,
    document_names: Ids,
}

pub(super) fn write(messages: Messages<'_, '_>, output: &mut Output) {
    let mut writer = Writer::default();
    for message in messages {
        match message.role {
            Role::Assistant => writer.add_response(message),
            _ => writer.add_input(message),
        }
        output.extend(writer.done.drain(..));
    }
    writer.close();
    output.extend(writer.done);
}

impl Writer {
    fn add_input(&mut self, message: Message<'_>) {
        let latest = self.open.as_ref().map(|(latest, _)| *latest);
        let joins = match latest {
            Some(Kind::Context) => true,
            // A prompt that had no answer stays as it was, so that its history is a prefix of later ones.
            Some(Kind::Prompt) => message.is_injected,
            // Some models take no words beside results. Those that were logged there have been sent so.
            Some(Kind::Results) => message.is_own,
            Some(Kind::Response(_)) | None => false,
        };
        let is_context = message.is_injected && latest != Some(Kind::Prompt);
        let kind = if is_context { Kind::Context } else { Kind::Prompt };
        self.push(kind, parts::each(message.parts, text_block, file_block), joins);
    }

    fn add_response(&mut self, message: Message<'_>) {
        let (mut blocks, mut results, mut files) = (Vec::new(), Vec::new(), Vec::new());
        // The results of Bedrock's own calls, until their places come.
        let (mut hosted_results, mut is_waiting) = (HashMap::default(), false);
        let places = message.parts.iter().enumerate().filter_map(|(at, part)| match part.content {
            Content::AnswerTo(call) => Some((call, at)),
            _ => None,
        });
        let places: HashMap<_, _> = places.collect();
        for (at, mut part) in message.parts.into_iter().enumerate() {
            files.extend(file_in(&part).map(file_block));
            match part.content {
                Content::AnswerTo(call) => {
                    blocks.extend(hosted_results.remove(&call).into_iter().flatten());
                }
                Content::Call(mut call) => {
                    let id = self.id_of(&call, message.is_own);
                    let outcome = call.take_outcome();
                    is_waiting |= outcome.is_none();
                    // One of Bedrock's own that was cut off becomes an ordinary one, which can have an error.
                    let is_hosted = outcome.is_none() || places.get(&part.row) > Some(&at);
                    let kind = part.own.shift_remove("type").filter(|_| is_hosted);
                    match outcome.map(|(told, is_error)| result_blocks(&id, told, is_error)) {
                        Some(result) if kind.is_some() => {
                            _ = hosted_results.insert(part.row, result)
                        }
                        result => results.extend(result.into_iter().flatten()),
                    }
                    blocks.push(call_block(&call, id, kind));
                }
                content => blocks.extend(reply_block(&content, part.own)),
            }
        }
        let kind = Kind::Response(message.turn.id);
        self.push(kind, blocks, self.open.as_ref().is_some_and(|(latest, _)| *latest == kind));
        self.push(Kind::Results, results, false);
        // Only a user may send a file, and nothing may come between a call and its result.
        if !is_waiting {
            self.push(Kind::Prompt, files, false);
        }
    }

    /// Some models put a tool's name in its id, with a dot and a colon, and read it from there.
    fn id_of(&mut self, call: &Call<'_>, is_own: bool) -> String {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-.:".contains(c);
        if is_own && call.id.chars().all(is_allowed) {
            self.ids.own(call.id, LONGEST_ID)
        } else {
            self.ids.plain(call.id, LONGEST_ID)
        }
    }

    fn push(&mut self, kind: Kind, blocks: Vec<Value>, joins: bool) {
        if blocks.iter().all(|block| block.get("cachePoint").is_some()) {
            return;
        } else if let Some((latest, held)) = self.open.as_mut().filter(|_| joins) {
            *latest = kind;
            return held.extend(blocks);
        }
        let follows_user = self.open.as_ref().is_some_and(|(latest, _)| latest.role() == "user");
        self.close();
        let stand_in = match (follows_user, kind.role()) {
            (true, "user") => Some(("assistant", NO_ANSWER)),
            (false, "assistant") => Some(("user", NO_PROMPT)),
            _ => None,
        };
        self.done.extend(stand_in.map(|(role, text)| message(role, vec![text_block(text)])));
        self.open = Some((kind, blocks));
    }

    fn close(&mut self) {
        let Some((kind, mut blocks)) = self.open.take() else { return };
        self.fit_files(&mut blocks, &mut MOST_FILES.clone());
        let has = |key: &str| blocks.iter().any(|block| block.get(key).is_some());
        if has("document") && !has("text") {
            blocks.push(text_block(ONLY_DOCUMENTS));
        }
        self.done.push(message(kind.role(), blocks));
    }

    /// Leaves out the files that a message has no `room` for, and gives each document a name that Bedrock takes.
    fn fit_files(&mut self, blocks: &mut [Value], room: &mut [(&str, usize)]) {
        for block in blocks {
            if let Some(Value::Array(content)) = block.pointer_mut("/toolResult/content") {
                self.fit_files(content, room);
            } else if let Some((_, left)) =
                room.iter_mut().find(|(key, _)| block.get(key).is_some())
            {
                match left.checked_sub(1) {
                    Some(less) => *left = less,
                    None => *block = text_block(TOO_MANY),
                }
            }
            if let Some(Value::Object(document)) = block.get_mut("document") {
                let name = self.document_name(document.get("name").and_then(Value::as_str));
                document.insert("name".into(), name.into());
            }
        }
    }

    /// No two documents of a request may have one name.
    fn document_name(&mut self, name: Option<&str>) -> String {
        let words: Vec<_> = name.unwrap_or_default().split_whitespace().collect();
        let name = if words.is_empty() { "document".into() } else { words.join(" ") };
        let plain =
            |c: char| if c.is_ascii_alphanumeric() || " ()[]".contains(c) { c } else { '_' };
        let name: String = name.chars().take(LONGEST_DOCUMENT_NAME).map(plain).collect();
        // A name may have a hyphen, but not the underscore that comes before a number.
        self.document_names.unique(&name).replace('_', "-")
    }
}

impl Kind {
    fn role(self) -> &'static str {
        if matches!(self, Self::Response(_)) { "assistant" } else { "user" }
    }
}

fn message(role: &str, content: Vec<Value>) -> Value {
    object([("role", role.into()), ("content", content.into())], Own::new())
}

/// Reasoning goes back only with its signature, since the models that sign it refuse any other.
fn reply_block(content: &Content<'_>, mut own: Own) -> Option<Value> {
    if let Some(signature) = own.shift_remove("signature") {
        let text = if let Content::Reasoning(text) = content { text } else { "" };
        let reasoning = json!({ "text": text, "signature": signature });
        return Some(json!({ "reasoningContent": { "reasoningText": reasoning } }));
    }
    match (content, own.shift_remove("citations")) {
        (Content::Text(text), _) if is_blank(text) => None,
        (Content::Text(text), Some(Value::Object(citations))) => {
            let citations: Value = citations.into_values().collect();
            let cited = json!({ "content": [text_block(text)], "citations": citations });
            Some(json!({ "citationsContent": cited }))
        }
        (Content::Text(text), _) => Some(text_block(text)),
        _ => own.shift_remove("block"),
    }
}

fn call_block(call: &Call<'_>, id: String, kind: Option<Value>) -> Value {
    let fields = [
        ("toolUseId", id.into()),
        ("name", tool_name(call.name, false).into()),
        ("input", call.input()),
        ("type", kind.into()),
    ];
    object([("toolUse", object(fields, Own::new()))], Own::new())
}

/// A result, and the cache point that was logged after it.
fn result_blocks(id: &str, told: Told<'_>, is_error: bool) -> Vec<Value> {
    let Told { text, shape, parts, mut own } = told;
    let json = (shape == Shape::Json).then(|| serde_json::from_str::<Own>(&text).ok()).flatten();
    let mut content = match json {
        Some(json) => vec![object([("json", json.into())], Own::new())],
        None => parts::each(parts, text_block, file_block),
    };
    if content.is_empty() {
        content.push(text_block(if is_blank(&text) { NO_OUTPUT } else { &text }));
    }
    let logged = own.shift_remove("status").filter(|status| status == "success");
    let fields = [
        ("toolUseId", id.into()),
        ("content", content.into()),
        ("status", if is_error { "error".into() } else { logged.into() }),
        ("type", own.shift_remove("type").into()),
    ];
    let cache_point = own.shift_remove("cachePoint").map(|it| json!({ "cachePoint": it }));
    let result = object([("toolResult", object(fields, Own::new()))], Own::new());
    [result].into_iter().chain(cache_point).collect()
}

fn text_block(text: &str) -> Value {
    json!({ "text": text })
}

/// Bedrock fetches no links.
fn file_block(file: &Attachment) -> Value {
    match sendable(file) {
        Sendable::Image(Source::Inline { media_type, base64 }) => {
            let format = media_type.trim_start_matches("image/");
            json!({ "image": { "format": format, "source": { "bytes": base64 } } })
        }
        Sendable::Pdf(Source::Inline { base64, .. }) => {
            json!({ "document": { "format": "pdf", "name": file.name, "source": { "bytes": base64 } } })
        }
        Sendable::Text(text) => text_block(&text),
        Sendable::Image(_) | Sendable::Pdf(_) => text_block(&mention(file)),
    }
}
