//! The AI SDK's `UIMessage`s. One of them holds all the steps of an answer, and each call holds its result.

use foldhash::HashMap;
use serde_json::{Value, json};

use crate::{
    event::{ApprovalStatus, Attachment, AttachmentType, Shape, ToolStatus},
    history::{
        files::{PDF, Sendable, file_in, mention, sendable},
        message::{
            Approval, Call, Content, InTurn, Message, Messages, Own, Part, Role, is_blank, object,
        },
        names::{Ids, tool_name},
        output::Output,
        parts,
        repair::is_refused,
    },
};

const LONGEST_ID: usize = 64;
/// Bounds the search where a producer gives all its answers one id.
const MOST_ALIKE: usize = 100;

struct Written<'a> {
    id: String,
    role: &'static str,
    metadata: Option<Value>,
    /// The turn that last wrote to it.
    turn: InTurn<'a>,
    /// Its last step has a call, whose result must come before anything more.
    has_calls: bool,
    parts: Vec<Value>,
}

#[derive(Default)]
struct Writer<'a> {
    /// The last prompt, and what follows it.
    messages: Vec<Written<'a>>,
    message_ids: Ids,
    call_ids: Ids,
    /// The answers since the last prompt, by their producers' ids and by their turns.
    by_id: HashMap<String, Vec<usize>>,
    by_turn: HashMap<u64, usize>,
}

pub(super) fn write(messages: Messages<'_, '_>, output: &mut Output) {
    let mut writer = Writer::default();
    for message in messages {
        // The SDK refuses a system message among the others, so that is a user's too.
        if message.role == Role::Assistant {
            writer.add_response(message)
        } else {
            writer.add_input(message, output)
        }
    }
    output.extend(writer.messages.into_iter().map(Written::finish));
}

impl<'a> Writer<'a> {
    fn begin(&mut self, message: &Message<'a>, role: &'static str) -> usize {
        let id = message.id.map_or_else(|| format!("message:{}", message.key), Into::into);
        let id = self.message_ids.unique(&id);
        let (turn, parts) = (message.turn, Vec::new());
        self.messages.push(Written { id, role, metadata: None, turn, has_calls: false, parts });
        self.messages.len() - 1
    }

    fn add_input(&mut self, mut message: Message<'a>, output: &mut Output) {
        let parts = parts::each(std::mem::take(&mut message.parts), text_part, file_part);
        if parts.is_empty() {
            return;
        }
        // The SDK's own stream has a prompt only as a part of the answer that it steers.
        if let Some(answer) =
            self.messages.last_mut().filter(|it| message.is_own && it.role == "assistant")
        {
            let id = message.id.unwrap_or_default();
            return answer
                .parts
                .push(json!({ "type": "steering-message", "id": id, "parts": parts }));
        }
        (self.by_id, self.by_turn) = Default::default();
        output.extend(self.messages.drain(..).map(Written::finish));
        let at = self.begin(&message, "user");
        (self.messages[at].parts, self.messages[at].metadata) = (parts, message.metadata);
    }

    fn add_response(&mut self, mut message: Message<'a>) {
        let (mut parts, has_calls) =
            (Vec::new(), message.parts.iter().any(|it| it.call().is_some()));
        for part in without_loose_items(std::mem::take(&mut message.parts)) {
            self.add_part(part, message.is_own, &mut parts);
        }
        if parts.is_empty() {
            return;
        }
        let at = self.answer_for(&message);
        let (answer, turn) = (&mut self.messages[at], message.turn);
        let is_step = message.is_step
            || !message.is_own
            || answer.has_calls
            || answer.turn.side_run != turn.side_run;
        answer.parts.extend(is_step.then(|| json!({ "type": "step-start" })));
        answer.parts.extend(parts);
        answer.metadata = message.metadata.or(answer.metadata.take());
        (answer.turn, answer.has_calls) =
            (InTurn { name: answer.turn.name.or(turn.name), ..turn }, has_calls);
    }

    /// A turn is one answer, with all its lanes. A turn that resumes an answer has that answer's id.
    fn answer_for(&mut self, message: &Message<'a>) -> usize {
        let turn = message.turn;
        if let Some(at) = self.by_turn.get(&turn.id).filter(|_| turn.id != 0) {
            return *at;
        }
        // Runs that go on side by side may all use one id.
        let alike = message.id.filter(|_| message.is_own).and_then(|id| self.by_id.get(id));
        let alike = alike
            .into_iter()
            .flatten()
            .rev()
            .take(MOST_ALIKE)
            .map(|at| (*at, self.messages[*at].turn));
        let mut ended = alike.filter(|(_, its)| {
            its.rows.1 <= turn.rows.0 && turn.name.is_none_or(|it| its.name == Some(it))
        });
        let resumed =
            ended.clone().find(|(_, its)| its.side_run == turn.side_run).or_else(|| ended.next());
        let at = resumed.map(|(at, _)| at).unwrap_or_else(|| {
            let at = self.begin(message, "assistant");
            // The SDK goes on with an answer under the id that it has here.
            let given = self.messages[at].id.clone();
            let logged = message.id.filter(|id| *id != given).map(Into::into);
            logged
                .into_iter()
                .chain([given])
                .for_each(|id| self.by_id.entry(id).or_default().push(at));
            at
        });
        self.by_turn.insert(turn.id, at);
        at
    }

    fn add_part(&mut self, part: Part<'_>, is_own: bool, parts: &mut Vec<Value>) {
        let Part { content, own, .. } = part;
        let words = |kind: &str, text: &str, own| {
            object([("type", kind.into()), ("text", text.into()), ("state", "done".into())], own)
        };
        let has_metadata = own.contains_key("providerMetadata");
        parts.push(match content {
            Content::Text(text) if !is_blank(text) || has_metadata => words("text", text, own),
            Content::Reasoning(text) => words("reasoning", text, own),
            // Of parts with no text, only reasoning has its id kept.
            Content::Opaque if own.contains_key("id") => words("reasoning", "", own),
            Content::Opaque if has_metadata => words("text", "", own),
            Content::File { file, is_reasoning } => {
                match made_by_model(file, is_reasoning, own, is_own) {
                    Some(part) => part,
                    None => return,
                }
            }
            Content::Data(..) if own.contains_key("type") => own.into(),
            Content::Data(name, data) => {
                let mut part = object([("type", format!("data-{name}").into())], own);
                part["data"] = (*data).clone();
                part
            }
            Content::Call(call) => return self.add_call(*call, own, is_own, parts),
            _ => return,
        });
    }

    fn add_call(&mut self, mut call: Call<'_>, mut own: Own, is_own: bool, parts: &mut Vec<Value>) {
        let id = if is_own {
            self.call_ids.repeat(call.id)
        } else {
            self.call_ids.plain(call.id, LONGEST_ID)
        };
        let (name, is_dynamic) =
            (tool_name(call.name, is_own), own.shift_remove("dynamic") == Some(true.into()));
        let kind = if is_dynamic { "dynamic-tool".into() } else { format!("tool-{name}") };
        let members = [
            ("type", kind.into()),
            ("toolName", is_dynamic.then_some(name).into()),
            ("toolCallId", id.into()),
            ("title", call.title.into()),
        ];
        let is_repaired =
            call.repair.is_some() && !is_refused(&call) && call.status != ToolStatus::Failed;
        if is_repaired {
            // A provider would look for a result of its own making.
            own.shift_remove("providerExecuted");
        }
        if !own.contains_key("input") {
            let as_logged = serde_json::from_str(call.arguments).ok().filter(|_| is_own);
            own.insert("input".into(), as_logged.unwrap_or_else(|| call.input()));
        }
        let files = add_state(&mut call, is_own, &mut own);
        parts.push(object(members, own));
        parts.extend(files);
    }
}

/// Says how far the call has come. Gives the files in its result, for which an output has no room.
fn add_state(call: &mut Call<'_>, is_own: bool, part: &mut Own) -> Vec<Value> {
    let mut set = |name: &str, value: Value| _ = part.insert(name.into(), value);
    let is_bare_refusal = is_refused(call) && call.repair.is_some();
    let so_far =
        call.result.as_ref().filter(|it| is_own && call.status.is_open() && it.error.is_none());
    let so_far = so_far.map(|it| tool_output(it.text, it.shape));
    let (approval, outcome) = (call.approval.take(), call.take_outcome());
    let approved = approval.as_ref().and_then(|approval| match approval.status {
        ApprovalStatus::Approved => Some(true),
        ApprovalStatus::Denied => Some(false),
        _ => None,
    });
    let is_pending = approval.as_ref().is_some_and(|it| it.status == ApprovalStatus::Pending);
    let mut files = Vec::new();
    // Each state takes only the approvals that can have led to it.
    let (state, has_approval) = match (outcome, so_far) {
        (Some(_), _) if is_bare_refusal && approved == Some(false) => ("output-denied", true),
        (Some((told, is_error)), _) => {
            files.extend(told.parts.iter().filter_map(file_in).map(file_part));
            match is_error {
                true => set("errorText", told.text.into()),
                false => set("output", tool_output(&told.text, told.shape)),
            }
            told.own.into_iter().for_each(|(name, value)| set(&name, value));
            (if is_error { "output-error" } else { "output-available" }, approved == Some(true))
        }
        (None, Some(output)) => {
            set("output", output);
            set("preliminary", true.into());
            ("output-available", approved == Some(true))
        }
        (None, None) if is_pending => ("approval-requested", true),
        (None, None) if approved.is_some() => ("approval-responded", true),
        (None, None) => ("input-available", false),
    };
    set("state", state.into());
    if let Some(Approval { id, question, answer, own, .. }) = approval.filter(|_| has_approval) {
        let members = [
            ("id", id.into()),
            ("requestReason", question.into()),
            ("approved", approved.into()),
            ("reason", approved.and(answer).into()),
        ];
        set("approval", object(members, own));
    }
    files
}

fn tool_output(text: &str, shape: Shape) -> Value {
    (shape == Shape::Json)
        .then(|| serde_json::from_str(text).ok())
        .flatten()
        .unwrap_or_else(|| text.into())
}

/// OpenAI knows a part by the id of its item, if it has finished that, and takes reasoning only with the
/// item after it. So a part that was cut off loses its id, and the reasoning before it goes.
fn without_loose_items(mut parts: Vec<Part<'_>>) -> Vec<Part<'_>> {
    let mut is_followed = false;
    parts.reverse();
    parts.retain_mut(|part| {
        let providers = part.own.iter_mut().filter(|(name, _)| name.ends_with("roviderMetadata"));
        let fields =
            providers.filter_map(|(_, it)| it.as_object_mut()).flat_map(|it| it.values_mut());
        let mut items =
            fields.filter_map(Value::as_object_mut).filter(|it| it.contains_key("itemId"));
        let has_item = match part.is_cut {
            true => items.map(|fields| fields.shift_remove("itemId")).count() > 0,
            false => items.next().is_some(),
        };
        match part.content {
            Content::Reasoning(_) => is_followed || !has_item,
            Content::Opaque if part.own.contains_key("id") => is_followed || !has_item,
            Content::Text(_) | Content::Opaque | Content::Call(_) => {
                is_followed = !part.is_cut;
                true
            }
            _ => true,
        }
    });
    parts.reverse();
    parts
}

impl Written<'_> {
    fn finish(mut self) -> Value {
        if let Some(name) = self.turn.name
            && let Some(metadata) = self.metadata.get_or_insert_with(|| json!({})).as_object_mut()
        {
            metadata.insert("foldgate".into(), json!({ "name": name }));
        }
        object(
            [
                ("id", self.id.into()),
                ("role", self.role.into()),
                ("metadata", self.metadata.into()),
                ("parts", self.parts.into()),
            ],
            Own::new(),
        )
    }
}

fn text_part(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn file_part(file: &Attachment) -> Value {
    // The SDK's providers know schemes of their own, such as `gs:`.
    let url = file.url.as_deref().filter(|url| url.starts_with("data:") || url.contains("://"));
    let Some(url) = url else { return text_part(&mention(file)) };
    let media_type = match file.media_type.as_deref().or(file.known_media_type()) {
        Some(media_type) => media_type,
        None => match sendable(file) {
            Sendable::Image(_) => "image/*",
            Sendable::Pdf(_) => PDF,
            Sendable::Text(text) => return text_part(&text),
        },
    };
    object(
        [
            ("type", "file".into()),
            ("mediaType", media_type.into()),
            ("filename", file.name.as_deref().into()),
            ("url", url.into()),
        ],
        Own::new(),
    )
}

fn made_by_model(file: &Attachment, is_reasoning: bool, own: Own, is_own: bool) -> Option<Value> {
    match file.kind {
        // The other sources of the SDK's own stream are citations, which their text has.
        AttachmentType::Source if is_own && !own.contains_key("type") => None,
        AttachmentType::Source => {
            let id = file.id.as_deref().or(file.url.as_deref());
            let members = [
                ("type", "source-url".into()),
                ("sourceId", id.into()),
                ("url", file.url.as_deref().into()),
                ("mediaType", file.media_type.as_deref().filter(|_| is_own).into()),
                ("title", file.name.as_deref().into()),
            ];
            (is_own || file.url.is_some()).then(|| object(members, own))
        }
        AttachmentType::Unknown => None,
        _ => {
            let mut part = file_part(file);
            let members = part.as_object_mut().filter(|it| it.contains_key("url"))?;
            members.extend(own);
            if is_reasoning {
                members.insert("type".into(), "reasoning-file".into());
            }
            Some(part)
        }
    }
}
