//! Items that are calls or their outputs. Each kind of tool has its own fields for the same things.

use std::borrow::Cow;

use serde_json::{Value, json};

use crate::{
    conversation::Spot,
    event::{Attachment, AttachmentType, RowId, ToolOutput, hole},
    ledger::Ledger,
    vocabularies::{
        content::{attachment, data_url, text_in, without_secrets},
        json::{as_text, filled, items},
        layout::Content,
    },
};

/// Who runs a call.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Runner {
    Client,
    /// The API, and the call's own item has the outcome when it is done.
    Hosted,
    /// The API, and another item will have the outcome, perhaps in a later response.
    HostedApart,
}

pub(super) struct Call<'a> {
    pub id: &'a str,
    pub name: &'a str,
    pub runner: Runner,
    item: &'a Value,
}

impl<'a> Call<'a> {
    pub fn of(item: &'a Value) -> Option<Self> {
        let kind = item["type"].as_str()?;
        let tool = kind.strip_suffix("_call").or(Some(kind).filter(|kind| *kind == "program"))?;
        let call_id = filled(&item["call_id"]);
        let runner = match tool {
            "program" | "multi_agent" => Runner::HostedApart,
            "tool_search" if item["execution"] != "client" => Runner::HostedApart,
            "web_search" | "file_search" | "code_interpreter" | "image_generation" | "mcp" => {
                Runner::Hosted
            }
            // A shell may run at the API too. Its output then comes in the same response.
            _ if call_id.is_some() || tool == "function" => Runner::Client,
            _ => Runner::Hosted,
        };
        let id = call_id.filter(|_| runner != Runner::Hosted).or(filled(&item["id"])).or(call_id);
        let name =
            filled(&item[if tool == "multi_agent" { "action" } else { "name" }]).unwrap_or(tool);
        Some(Self { id: id.unwrap_or_default(), name, runner, item })
    }

    /// The approval that allowed it.
    pub fn approval_id(&self) -> Option<&'a str> {
        filled(&self.item["approval_request_id"])
    }

    /// What the model wrote, if the item has it yet.
    pub fn arguments(&self) -> Option<Cow<'a, str>> {
        let item = self.item;
        let mut whole = ["arguments", "input", "code", "operation", "action", "actions"]
            .iter()
            .map(|field| &item[field])
            .filter(|value| !value.is_null() && **value != "");
        match whole.next() {
            // What a search found is its result, which a viewer may be allowed apart from this.
            Some(Value::Object(action)) if item["type"] == "web_search_call" => {
                let asked = action.iter().filter(|(key, _)| *key != "sources");
                Some(asked.map(|(key, it)| (key, it.clone())).collect::<Value>().to_string().into())
            }
            Some(value) => Some(as_text(value)),
            None => ["queries", "revised_prompt"].iter().find_map(|field| {
                let value = item.get(field).filter(|value| !value.is_null())?;
                Some(json!({ *field: value }).to_string().into())
            }),
        }
    }

    /// Gives a hosted call its outcome. Its status may still read `generating` or the like.
    pub fn settle(&self, id: &str, ledger: &mut Ledger<'_>) {
        settle(id, self.item, &self.outcome(), false, ledger);
    }

    fn outcome(&self) -> Content {
        let item = self.item;
        let (text, attachments) = match item["type"].as_str() {
            Some("image_generation_call") => (String::new(), image(item).into_iter().collect()),
            Some("code_interpreter_call") => {
                let outputs = items(&item["outputs"]);
                let logs: Vec<_> = outputs.iter().filter_map(|it| it["logs"].as_str()).collect();
                (logs.join("\n"), outputs.iter().filter_map(attachment).collect())
            }
            _ => {
                return read([&item["output"], &item["results"], &item["action"]["sources"]], true);
            }
        };
        Content { text, attachments, ..Content::default() }
    }

    /// Keeps the item for the model's history.
    pub fn keep(&self, row: RowId, ledger: &Ledger<'_>) {
        let outcome =
            if self.runner == Runner::Hosted { self.outcome() } else { Content::default() };
        let arguments = self.arguments().unwrap_or_default();
        let mut held = held_by(&outcome);
        held.push((hole::TEXT, &arguments));
        ledger.keep(Spot::new(row, Spot::MAIN), self.item, &held);
    }
}

/// Takes an item that holds the output of the call with this id, and gives that call. It may be known
/// that the call has `failed`, though the item does not say so.
pub(super) fn settle_by_output(
    id: &str,
    item: &Value,
    failed: bool,
    ledger: &mut Ledger<'_>,
) -> RowId {
    let call = settle(id, item, &output_of(item), failed, ledger);
    keep_output(call, item, ledger);
    call
}

pub(super) fn keep_output(call: RowId, item: &Value, ledger: &Ledger<'_>) {
    if !is_of_function(item) {
        return ledger.keep(Spot::new(call, Spot::RESULT), item, &held_by(&output_of(item)));
    }
    let members = item.as_object().into_iter().flatten();
    let others =
        members.filter(|(name, _)| !["type", "call_id", "output"].contains(&name.as_str()));
    others.for_each(|(name, value)| ledger.keep_member(call, Spot::RESULT, name, value));
}

/// Whether it is the output of one of the backend's own tools.
fn is_of_function(item: &Value) -> bool {
    item["type"] == "function_call_output" || item["type"] == "custom_tool_call_output"
}

fn output_of(item: &Value) -> Content {
    read([&item["output"], &item["result"], &item["tools"]], !is_of_function(item))
}

fn held_by(outcome: &Content) -> Vec<(u64, &str)> {
    let file = outcome.attachments.first();
    let held = [
        (hole::RESULT, Some(&*outcome.text)),
        (hole::URL, file.and_then(|it| it.url.as_deref())),
        (hole::BASE64, file.and_then(Attachment::base64)),
    ];
    held.into_iter().filter_map(|(hole, text)| Some((hole, text?))).collect()
}

fn settle(
    id: &str,
    item: &Value,
    outcome: &Content,
    failed: bool,
    ledger: &mut Ledger<'_>,
) -> RowId {
    let error = Some(&item["error"]).filter(|error| !error.is_null() && **error != "");
    let error =
        error.map(|error| filled(&error["message"]).map_or_else(|| as_text(error), Into::into));
    let failed =
        failed || error.is_some() || item["status"] == "failed" || item["status"] == "incomplete";
    let text = (!outcome.is_empty()).then_some(&*outcome.text);
    ledger.settle_or_deny(
        id,
        failed,
        ToolOutput { text, error: error.as_deref(), ..outcome.output() },
    )
}

/// The first of these that is given: a string, parts of a message, a screenshot, or other JSON.
fn read(outputs: [&Value; 3], is_hosted: bool) -> Content {
    let Some(output) = outputs.into_iter().find(|output| !output.is_null()) else {
        return Content::default();
    };
    let is_part = |part| text_in(part).is_some() || attachment(part).is_some();
    if let Some(screenshot) = attachment(output) {
        Content { attachments: vec![screenshot], ..Content::default() }
    } else if output.is_string() || items(output).iter().any(is_part) {
        Content::of(output)
    } else {
        let shown = is_hosted.then(|| without_secrets(output)).flatten();
        Content::json(shown.as_ref().unwrap_or(output).to_string())
    }
}

fn image(item: &Value) -> Option<Attachment> {
    let media_type = format!("image/{}", filled(&item["output_format"]).unwrap_or("png"));
    Some(Attachment {
        kind: AttachmentType::Image,
        url: Some(data_url(&media_type, filled(&item["result"])?)),
        media_type: Some(media_type),
        ..Attachment::default()
    })
}
