//! What a card shows of one call, nested or not. The ledger decides its status.

use compact_str::CompactString;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    assembler::{Edit, Editor, Edits, Lens, ShownAttachment},
    definitions::support::{owned, previews},
    event::{Attachment, Streamed, ToolOutput, ToolStatus, Write},
    heap,
    selection::Part,
    stored::is_default,
};

/// A tool call.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ToolData {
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
    attachments: Vec<ShownAttachment>,
    /// Free JSON from the tool. If it is `truncated`, this is the start of its text.
    #[serde(skip_serializing_if = "Option::is_none")]
    meta: Option<Value>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    #[serde(skip_serializing_if = "Option::is_none")]
    meta_json: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Call {
    pub id: CompactString,
    pub name: CompactString,
    pub status: ToolStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<Box<str>>,
    arguments: Streamed,
    /// The same arguments as their producer last gave them, if that was with other spacing.
    #[serde(skip_serializing_if = "Option::is_none")]
    respaced: Option<Box<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The call was started again, so the next arguments replace these.
    #[serde(default, skip_serializing_if = "is_default")]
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

    pub fn write(&mut self, name: Option<&str>, write: Write<'_>, verbatim: bool) -> bool {
        let restarted = std::mem::take(&mut self.restarted);
        let cleared = match write {
            // Producers repeat the arguments with other spacing. That is not worth a frame.
            Write::Replace(text) if is_same_json(text, self.arguments.as_str()) => {
                let respaced = (verbatim && text != self.arguments.as_str()).then_some(text);
                let is_news = self.respaced.as_deref() != respaced;
                self.respaced = respaced.map(Into::into);
                return self.rename(name) | is_news;
            }
            Write::Append(_) if restarted => self.arguments.write(Write::Replace("")),
            _ => false,
        };
        let changed = self.arguments.write(write) | cleared;
        self.respaced.take_if(|_| changed);
        changed | self.rename(name)
    }

    /// The arguments as the model should be given them back.
    pub fn verbatim_arguments(&self) -> &str {
        self.respaced.as_deref().unwrap_or(self.arguments.as_str())
    }

    /// Takes a token of the root call's arguments, unless it changes more than those.
    pub fn append_arguments(
        &mut self,
        name: Option<&str>,
        write: Write<'_>,
        editor: &mut Editor<'_>,
    ) -> bool {
        let Write::Append(delta) = write else { return false };
        let before = self.arguments.as_str().len();
        let renames = name.is_some_and(|name| !name.is_empty() && name != self.name);
        // A delta may also finish a character that the one before began.
        let longest = before + delta.text().len() + char::MAX.len_utf8();
        if renames || (self.restarted && before > 0) || outgrows_preview(before, longest) {
            return false;
        }
        if self.write(None, write, false) {
            let paths = ["/data/arguments", "/truncated/~1data~1arguments"];
            editor.each(|lens, edits| {
                if !lens.hides(Part::ToolArguments) {
                    describe_growth(self.arguments.as_str(), before, paths, edits);
                }
            });
        }
        true
    }

    /// Takes the root call's output, if all that is new is more text at its end.
    pub fn append_output(
        &mut self,
        status: ToolStatus,
        output: ToolOutput<'_>,
        editor: &mut Editor<'_>,
    ) -> bool {
        let (Some(result), Some(text), Some(kept)) = (&mut self.result, output.text, output.kept)
        else {
            return false;
        };
        let is_plain = result.attachments.is_empty() && result.meta_json.is_none();
        let goes_on = is_plain && self.error.is_none() && status == self.status;
        if !goes_on || result.text.len() != kept || outgrows_preview(kept, text.len()) {
            return false;
        }
        if let Some(more) = text.get(kept..).filter(|more| !more.is_empty()) {
            heap::push_text(&mut result.text, more);
            let paths = ["/data/result/text", "/truncated/~1data~1result~1text"];
            editor.each(|lens, edits| {
                if !lens.hides(Part::ToolResults) {
                    describe_growth(&result.text, kept, paths, edits);
                }
            });
        }
        true
    }

    pub fn has_outcome(&self) -> bool {
        self.result.is_some() || self.error.is_some()
    }

    /// Whether a preview would cut any of it.
    pub fn is_cut(&self) -> bool {
        self.texts().any(|text| text.len() > Lens::PREVIEW_BYTES)
    }

    pub fn heap_bytes(&self) -> usize {
        let names = [&*self.id, &self.name, self.title.as_deref().unwrap_or_default()];
        self.texts().chain(names).chain(self.respaced.as_deref()).map(heap::text_bytes).sum()
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        let result = self.result.iter().flat_map(|result| {
            let urls = result.attachments.iter().filter_map(|attachment| attachment.url.as_ref());
            [&result.text].into_iter().chain(&result.meta_json).chain(urls)
        });
        result.chain(&self.error).map(String::as_str).chain([self.arguments.as_str()])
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
            self.write(Some(name), Write::Replace(arguments), false);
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
            call_id: self.id.to_string(),
            name: self.name.to_string(),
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

/// Whether a text that grows from one length to the other is cut for the first time.
fn outgrows_preview(before: usize, after: usize) -> bool {
    before <= Lens::PREVIEW_BYTES && Lens::PREVIEW_BYTES < after
}

/// Past its preview, all that shows of a text's growth is its size.
fn describe_growth(
    text: &str,
    before: usize,
    [path, size_path]: [&'static str; 2],
    edits: &mut Edits<'_>,
) {
    if before > Lens::PREVIEW_BYTES {
        edits.push(Edit::set(size_path, &text.len()));
    } else {
        edits.append(path, &text[before..]);
    }
}

fn is_same_json(one: &str, other: &str) -> bool {
    let parse = |text| serde_json::from_str::<Value>(text).ok();
    one == other || parse(one).is_some_and(|one| parse(other) == Some(one))
}
