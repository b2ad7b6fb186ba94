//! What a card shows of one call, nested or not. The ledger decides its status.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    assembler::Lens,
    definitions::support::{owned, previews},
    event::{Attachment, Streamed, ToolOutput, ToolStatus, Write},
    selection::Part,
};

/// A tool call.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(in crate::definitions) struct ToolData {
    call_id: String,
    /// Empty if the start of the call was lost.
    name: String,
    /// What the call does, in the agent's words.
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    /// The model's raw text. It streams, and may not be valid JSON.
    arguments: String,
    status: ToolStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<ToolResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    sub_calls: Vec<ToolData>,
}

/// What a tool gave back.
#[derive(Default, Serialize, JsonSchema)]
struct ToolResult {
    /// A JSON result is given as compact JSON.
    text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    attachments: Vec<Attachment>,
    /// Free JSON from the tool. If it is `truncated`, this is the start of its text.
    #[serde(skip_serializing_if = "Option::is_none")]
    meta: Option<Value>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Outcome {
    text: String,
    attachments: Vec<Attachment>,
    meta_json: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Call {
    pub id: String,
    pub name: String,
    pub status: ToolStatus,
    pub title: Option<Box<str>>,
    arguments: Streamed,
    result: Option<Outcome>,
    error: Option<String>,
    /// The call was started again, so the next arguments replace these.
    restarted: bool,
}

/// Each method that takes news says whether the card may look different.
impl Call {
    pub fn new(id: &str) -> Self {
        Self { id: id.into(), ..Self::default() }
    }

    pub fn begin(&mut self, name: &str) -> bool {
        self.restarted = true;
        self.rename(Some(name))
    }

    fn rename(&mut self, name: Option<&str>) -> bool {
        let name = name.filter(|name| !name.is_empty() && *name != self.name);
        name.map(|name| self.name = name.into()).is_some()
    }

    pub fn write(&mut self, name: Option<&str>, write: Write<'_>) -> bool {
        let restarted = std::mem::take(&mut self.restarted);
        let cleared = match write {
            // Producers repeat the arguments with other spacing. That is not worth a frame.
            Write::Replace(text) if is_same_json(text, self.arguments.as_str()) => {
                return self.rename(name);
            }
            Write::Append(_) if restarted => self.arguments.write(Write::Replace("")),
            _ => false,
        };
        self.arguments.write(write) | cleared | self.rename(name)
    }

    pub fn run(&mut self) -> bool {
        self.status == ToolStatus::Preparing && self.enter(ToolStatus::Running)
    }

    pub fn settle(&mut self, status: ToolStatus, output: ToolOutput<'_>) -> bool {
        let outcome = |text: &str| Outcome {
            text: text.into(),
            attachments: output.attachments.into(),
            meta_json: output.meta.map(Value::to_string),
        };
        let result = output.text.map(outcome);
        // Each snapshot of the messages repeats every result.
        if status == self.status && result == self.result && output.error == self.error.as_deref() {
            return false;
        }
        if result.is_some() || output.error.is_some() {
            (self.result, self.error) = (result, owned(output.error));
        }
        self.enter(status)
    }

    pub fn dispatch(
        &mut self,
        name: &str,
        arguments: &str,
        status: ToolStatus,
        output: ToolOutput<'_>,
    ) -> bool {
        let is_new = self.status == ToolStatus::Preparing;
        if is_new {
            self.write(Some(name), Write::Replace(arguments));
        }
        (is_new || !status.is_open()) && self.settle(status, output)
    }

    pub fn enter(&mut self, status: ToolStatus) -> bool {
        self.status = status;
        if !status.is_open() {
            self.arguments.write(Write::End);
        }
        true
    }

    pub fn show(&self, sub_calls: Vec<ToolData>, pointer: &str, lens: &mut Lens) -> ToolData {
        let mut preview = |text: &str, part, field: &str| {
            if lens.hides(part) {
                String::new()
            } else {
                lens.preview(text, || format!("{pointer}/{field}")).into()
            }
        };
        let arguments = preview(self.arguments.as_str(), Part::ToolArguments, "arguments");
        let error = self.error.as_ref().map(|error| preview(error, Part::ToolResults, "error"));
        let result =
            self.result.as_ref().map(|result| result.show(&format!("{pointer}/result"), lens));
        ToolData {
            call_id: self.id.clone(),
            name: self.name.clone(),
            // A title is often the command or the path itself.
            title: owned(self.title.as_deref().filter(|_| !lens.hides(Part::ToolArguments))),
            arguments,
            status: self.status,
            result,
            error,
            sub_calls,
        }
    }
}

impl Outcome {
    fn show(&self, pointer: &str, lens: &mut Lens) -> ToolResult {
        if lens.hides(Part::ToolResults) {
            return ToolResult::default();
        }
        let meta = self.meta_json.as_ref().and_then(|json| {
            match lens.preview(json, || format!("{pointer}/meta")) {
                start if start.len() < json.len() => Some(start.into()),
                whole => serde_json::from_str(whole).ok(),
            }
        });
        let text = lens.preview(&self.text, || format!("{pointer}/text")).into();
        ToolResult { text, attachments: previews(&self.attachments, lens, pointer), meta }
    }
}

fn is_same_json(one: &str, other: &str) -> bool {
    let parse = |text| serde_json::from_str::<Value>(text).ok();
    one == other || parse(one).is_some_and(|one| parse(other) == Some(one))
}
