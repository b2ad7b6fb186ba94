//! The `input` items of OpenAI's Responses API.
//!
//! The API ties reasoning to the items that followed it. So reasoning is only sent if the next item can be,
//! with its id, and items that have lost their reasoning are sent without their ids.

use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};

use crate::{
    event::{ApprovalStatus, Attachment, RowId, Shape},
    history::{
        files::{Sendable, Source, file_in, sendable},
        message::{Approval, Call, Content, Message, Messages, Own, Part, Role, Told, object},
        names::{Ids, tool_name},
        output::Output,
        parts,
    },
};

const LONGEST_ID: usize = 64;
/// What the Agents SDK makes of another API's reply has this id, and that API's own data under this name.
const NO_ID: &str = "__fake_id__";
const FOREIGN_DATA: &str = "provider_data";

#[derive(Default)]
struct Writer {
    items: Vec<Value>,
    ids: Ids,
    /// Reasoning that waits for the item after it.
    reasoning: Vec<Value>,
    /// Whether the response has had reasoning that cannot be sent.
    has_lost_reasoning: bool,
    /// The ids of reasoning and compactions, which a backend may log again as it sends them back.
    seen: HashSet<String>,
    /// The outputs of the API's own calls, until their places come.
    hosted_outputs: HashMap<RowId, Value>,
    /// What follows the response: outputs, answers to approvals, and files that the model made.
    answers: Vec<Value>,
    files: Vec<Value>,
}

pub(super) fn write(messages: Messages<'_, '_>, output: &mut Output) {
    let mut writer = Writer::default();
    for message in messages {
        let leads_on = message.leads_on;
        match message.role {
            Role::Assistant => writer.add_response(message),
            Role::User => writer.add_input("user", content(message.parts, message.shape)),
            Role::System => writer.add_input("system", content(message.parts, message.shape)),
            Role::Developer => writer.add_input("developer", content(message.parts, message.shape)),
        }
        if !leads_on {
            (writer.reasoning, writer.has_lost_reasoning) = Default::default();
        }
        output.extend(writer.items.drain(..));
    }
}

impl Writer {
    fn add_input(&mut self, role: &str, content: Option<Value>) {
        self.items
            .extend(content.map(|it| object([("role", role.into()), ("content", it)], Own::new())));
    }

    fn add_response(&mut self, message: Message<'_>) {
        let mut written = None;
        for part in message.parts {
            let (file, words) = (file_in(&part), part.words());
            let Part { content, mut own, row, .. } = part;
            let is_foreign_reasoning = text_in(&own, "type") == "reasoning"
                && (text_in(&own, "id") == NO_ID
                    || own.get(FOREIGN_DATA).is_some_and(Value::is_object));
            tidy(&mut own);
            match content {
                _ if written == Some(row) => {}
                Content::Whole if is_foreign_reasoning => {
                    // Only its summary suits every API. The SDK needs that for DeepSeek.
                    own.retain(|name, _| name == "type" || name == "summary");
                    let has_summary = own.get("summary").is_some_and(|it| it[0].is_object());
                    self.reasoning.extend(has_summary.then(|| own.into()));
                    written = Some(row);
                }
                Content::Whole => written = self.add_whole(own, message.leads_on).then_some(row),
                Content::Reasoning(_) => self.has_lost_reasoning |= message.is_own,
                Content::Call(call) => self.add_call(*call, own, row, message.is_own),
                Content::AnswerTo(call) => self.items.extend(self.hosted_outputs.remove(&call)),
                Content::Question(question) if !own.is_empty() => self.add_question(&question, own),
                _ if let Some(text) = words => {
                    let content =
                        json!([{ "type": "output_text", "text": text, "annotations": [] }]);
                    self.push_plain(object(
                        [
                            ("type", "message".into()),
                            ("role", "assistant".into()),
                            ("content", content),
                        ],
                        Own::new(),
                    ));
                }
                // Only a user may send a file.
                _ => self.files.extend(file.map(file_part)),
            }
        }
        self.items.append(&mut self.answers);
        let files = std::mem::take(&mut self.files);
        self.add_input("user", parts::list(files));
    }

    /// Takes the item that a reply was made of, and says whether that stands for the reply.
    fn add_whole(&mut self, mut item: Own, may_repeat: bool) -> bool {
        let id = text_in(&item, "id");
        match text_in(&item, "type") {
            kind @ ("reasoning" | "compaction") => {
                let name = if id.is_empty() { text_in(&item, "encrypted_content") } else { id };
                if !self.seen.insert(name.into()) && may_repeat {
                } else if kind == "compaction" {
                    self.push_own(item);
                } else {
                    self.has_lost_reasoning = false;
                    self.reasoning.push(item.into());
                }
            }
            "message" if self.has_lost_reasoning => return false,
            // Some servers that imitate the API make ids that it would refuse.
            "message" if !id.starts_with("msg") => {
                item.shift_remove("id");
                self.push_own(item);
            }
            _ => self.push_own(item),
        }
        true
    }

    fn push_own(&mut self, item: Own) {
        self.items.append(&mut self.reasoning);
        self.items.push(item.into());
    }

    /// Adds an item that has no id.
    fn push_plain(&mut self, item: Value) {
        self.has_lost_reasoning |= !std::mem::take(&mut self.reasoning).is_empty();
        self.items.push(item);
    }

    fn add_question(&mut self, question: &Approval<'_>, request: Own) {
        self.push_own(request);
        if question.status != ApprovalStatus::Pending {
            let approve = question.status == ApprovalStatus::Approved;
            let members = [
                ("type", "mcp_approval_response".into()),
                ("approval_request_id", question.id.into()),
                ("approve", approve.into()),
                ("reason", question.answer.into()),
            ];
            self.answers.push(object(members, Own::new()));
        }
    }

    fn add_call(&mut self, mut call: Call<'_>, mut item: Own, row: RowId, is_own: bool) {
        let id = if is_own {
            self.ids.own(call.id, LONGEST_ID)
        } else {
            self.ids.plain(call.id, LONGEST_ID)
        };
        let with_id = |item: &mut Own| {
            item.get_mut("call_id")
                .filter(|it| it.is_string() && *it != "")
                .map(|it| *it = id.as_str().into())
                .is_some()
        };
        let (has_id, kind) = (with_id(&mut item), text_in(&item, "type").to_owned());
        let logged = call.result.as_mut().filter(|it| it.own.contains_key("type"));
        let mut logged = logged.map(|result| std::mem::take(&mut result.own));
        if let Some(output) = &mut logged {
            tidy(output);
            with_id(output);
        }
        let is_hosted = matches!(&*kind, "program" | "multi_agent_call")
            || text_in(&item, "execution") == "server";
        let outcome = call.take_outcome();
        let output = match (logged, &outcome) {
            _ if kind.is_empty() || self.has_lost_reasoning => None,
            (Some(logged), _) => Some(Some(logged.into())),
            (None, _) if is_hosted => call.is_waiting.then_some(None),
            // Its own item has its outcome, or it still waits.
            (None, None) => Some(None),
            (None, _) if !has_id && kind != "function_call" => Some(None),
            (None, Some(_)) if matches!(&*kind, "function_call" | "custom_tool_call") => {
                let caller = item.get("caller").cloned();
                item.insert("call_id".into(), id.as_str().into());
                self.push_own(item);
                return self
                    .answers
                    .extend(outcome.map(|(told, _)| output_item(&kind, &id, told, caller)));
            }
            (None, Some((told, is_error))) => {
                special_output(&kind, &id, &told.text, *is_error).map(Some)
            }
        };
        if let Some(output) = output {
            self.push_own(item);
            match output {
                Some(output) if call.is_answered_in_place => {
                    _ = self.hosted_outputs.insert(row, output)
                }
                output => self.answers.extend(output),
            }
            return;
        }
        let name = tool_name(call.name, is_own && kind == "function_call");
        let members = [
            ("type", "function_call".into()),
            ("call_id", id.as_str().into()),
            ("name", name.into()),
            ("arguments", call.input_text().into()),
        ];
        self.push_plain(object(members, Own::new()));
        self.answers.extend(outcome.map(|(told, _)| output_item("function_call", &id, told, None)));
    }
}

/// Takes out what an SDK adds to an item, and the API refuses: nulls, what it has parsed, and what it
/// has of another API's. The API does not take back its own `created_by` either.
fn tidy(item: &mut Own) {
    item.retain(|name, value| match name.as_str() {
        FOREIGN_DATA | "created_by" => false,
        "id" if value == NO_ID => false,
        _ => !value.is_null() && !name.starts_with("parsed"),
    });
    let chunks = item.get_mut("output").and_then(Value::as_array_mut).into_iter().flatten();
    chunks.filter_map(Value::as_object_mut).for_each(|chunk| _ = chunk.shift_remove("created_by"));
    let parts = item.get_mut("content").and_then(Value::as_array_mut).into_iter().flatten();
    parts.filter_map(Value::as_object_mut).for_each(tidy);
}

fn text_in<'o>(item: &'o Own, member: &str) -> &'o str {
    item.get(member).and_then(Value::as_str).unwrap_or_default()
}

fn output_item(kind: &str, id: &str, told: Told<'_>, caller: Option<Value>) -> Value {
    let output = content(told.parts, told.shape).unwrap_or_else(|| told.text.into());
    let members = [
        ("type", format!("{kind}_output").into()),
        ("call_id", id.into()),
        ("output", output),
        ("caller", caller.into()),
    ];
    object(members, told.own)
}

/// The output for a tool of the API's own design, whose result the log has only as text, or not at all.
fn special_output(kind: &str, id: &str, text: &str, is_error: bool) -> Option<Value> {
    Some(match kind {
        "local_shell_call" => {
            json!({ "type": "local_shell_call_output", "id": id, "call_id": id, "output": text })
        }
        "shell_call" => {
            let (stdout, stderr) = if is_error { ("", text) } else { (text, "") };
            let outcome = json!({ "type": "exit", "exit_code": u8::from(is_error) });
            let output = json!([{ "stdout": stdout, "stderr": stderr, "outcome": outcome }]);
            json!({ "type": "shell_call_output", "call_id": id, "output": output })
        }
        "apply_patch_call" => {
            let status = if is_error { "failed" } else { "completed" };
            json!({ "type": "apply_patch_call_output", "call_id": id, "status": status, "output": text })
        }
        "tool_search_call" => {
            json!({ "type": "tool_search_output", "call_id": id, "execution": "client", "tools": [] })
        }
        _ => return None,
    })
}

fn content(parts: Vec<Part<'_>>, shape: Shape) -> Option<Value> {
    parts::content(parts, shape, text_part, file_part)
}

fn text_part(text: &str) -> Value {
    json!({ "type": "input_text", "text": text })
}

fn file_part(file: &Attachment) -> Value {
    match sendable(file) {
        Sendable::Image(source) => {
            json!({ "type": "input_image", "image_url": source.url(), "detail": "auto" })
        }
        Sendable::Pdf(Source::Url(url)) => json!({ "type": "input_file", "file_url": url }),
        Sendable::Pdf(source) => {
            let name = file.name.as_deref().unwrap_or("file.pdf");
            json!({ "type": "input_file", "filename": name, "file_data": source.url() })
        }
        Sendable::Text(text) => text_part(&text),
    }
}
