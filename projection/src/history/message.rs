//! The neutral form of a message, which every format is written from. It borrows its text from the rows.

use std::{borrow::Cow, sync::Arc};

use serde_json::{Map, Value, json};

use crate::conversation::RunId;
pub(super) use crate::conversation::history::Role;
use crate::event::{ApprovalStatus, Attachment, RowId, Shape, ToolStatus};

/// What the format that is being written has kept of a part. It is empty for a part in any other.
pub(super) type Own = Map<String, Value>;

pub(super) type Messages<'m, 'a> = &'m mut dyn Iterator<Item = Message<'a>>;

/// A prompt, a piece of context, or one response of the model with the results of its calls.
#[derive(Default)]
pub(super) struct Message<'a> {
    pub role: Role,
    /// No person typed it.
    pub is_injected: bool,
    /// Its producer's id for it.
    pub id: Option<&'a str>,
    /// An id for a message that has none.
    pub key: usize,
    pub name: Option<&'a str>,
    pub metadata: Option<Value>,
    /// It was logged in the format that is being written.
    pub is_own: bool,
    /// Its producer marked its start as that of a step.
    pub is_step: bool,
    /// It was logged by itself, though it belongs with the message after it.
    pub leads_on: bool,
    pub turn: InTurn<'a>,
    pub shape: Shape,
    pub parts: Vec<Part<'a>>,
}

/// The turn that viewers see a response in.
#[derive(Clone, Copy, Default)]
pub(super) struct InTurn<'a> {
    /// 0 for one that this log does not have.
    pub id: u64,
    /// The rows at which it began and ended.
    pub rows: (RowId, RowId),
    /// The name of its run.
    pub name: Option<&'a str>,
    /// The run or lane that wrote the response, unless that is the main run.
    pub side_run: Option<RunId>,
}

pub(super) struct Part<'a> {
    pub content: Content<'a>,
    pub own: Own,
    pub row: RowId,
    /// Some producers spread one response over several messages.
    pub message_id: Option<&'a str>,
    /// The model did not finish writing its row.
    pub is_cut: bool,
}

pub(super) enum Content<'a> {
    Text(&'a str),
    Reasoning(&'a str),
    /// The text within a block that only its own format has, such as a search result.
    Quoted(String),
    /// An image, a file or a source.
    File {
        file: &'a Attachment,
        is_reasoning: bool,
    },
    /// A value of the application's own, and its name.
    Data(&'a str, Arc<Value>),
    Call(Box<Call<'a>>),
    /// The place at which the provider gave the result of the call in this row.
    AnswerTo(RowId),
    /// A question to a person that is about no call.
    Question(Approval<'a>),
    /// Only its own format can read it.
    Opaque,
    /// The same, and it is about all of its row, or of its message.
    Whole,
}

pub(super) struct Call<'a> {
    pub id: &'a str,
    pub name: &'a str,
    pub title: Option<&'a str>,
    pub arguments: &'a str,
    pub status: ToolStatus,
    pub approval: Option<Approval<'a>>,
    /// What the log has as its result, which may be only the output so far.
    pub result: Option<Outcome<'a>>,
    /// A result may yet come, and no prompt has come since.
    pub is_waiting: bool,
    /// What the model is told in place of a result, where the history cannot do without one.
    pub repair: Option<Cow<'a, str>>,
    /// A later part is the [`Content::AnswerTo`] it.
    pub is_answered_in_place: bool,
}

pub(super) struct Outcome<'a> {
    /// Its texts joined, or else its error.
    pub text: &'a str,
    pub error: Option<&'a str>,
    pub shape: Shape,
    pub parts: Vec<Part<'a>>,
    pub own: Own,
}

pub(super) struct Approval<'a> {
    pub id: &'a str,
    pub status: ApprovalStatus,
    pub question: Option<&'a str>,
    pub answer: Option<&'a str>,
    pub own: Own,
}

impl<'a> Part<'a> {
    pub fn new(content: Content<'a>, row: RowId) -> Self {
        Self { content, own: Own::new(), row, message_id: None, is_cut: false }
    }

    pub fn call(&self) -> Option<&Call<'a>> {
        if let Content::Call(call) = &self.content { Some(call) } else { None }
    }

    /// Its text, if that is more than white space.
    pub fn words(&self) -> Option<&'a str> {
        match self.content {
            Content::Text(text) if !is_blank(text) => Some(text),
            _ => None,
        }
    }
}

impl<'a> Call<'a> {
    /// What the model is told of it, and whether that is an error. A call that still waits has none.
    pub fn take_outcome(&mut self) -> Option<(Told<'a>, bool)> {
        if let Some(text) = self.repair.take() {
            return Some((Told { text, ..Told::default() }, true));
        }
        let Outcome { text, shape, parts, own, .. } =
            self.result.take_if(|_| !self.status.is_open())?;
        let has_quote = parts.iter().any(|part| matches!(part.content, Content::Quoted(_)));
        let text = if has_quote { all_words(&parts).into() } else { text.into() };
        Some((Told { text, shape, parts, own }, self.status != ToolStatus::Completed))
    }

    /// Its arguments, for a format that takes only an object.
    pub fn input(&self) -> Value {
        serde_json::from_str::<Own>(&self.input_text()).unwrap_or_default().into()
    }

    /// The same as text, with their own spacing. Those that were cut off are none, and those of a tool that
    /// takes free text are one member.
    pub fn input_text(&self) -> Cow<'a, str> {
        match self.arguments.trim_start() {
            _ if self.has_whole_input() => self.arguments.into(),
            text if text.is_empty() || text.starts_with('{') || text == "null" => "{}".into(),
            _ => json!({ "input": self.arguments }).to_string().into(),
        }
    }

    pub fn has_whole_input(&self) -> bool {
        self.arguments.trim_start().starts_with('{')
            && serde_json::from_str::<serde::de::IgnoredAny>(self.arguments).is_ok()
    }
}

/// A result, or what stands in for one.
#[derive(Default)]
pub(super) struct Told<'a> {
    pub text: Cow<'a, str>,
    pub shape: Shape,
    /// Empty if `text` is all of it.
    pub parts: Vec<Part<'a>>,
    pub own: Own,
}

pub(super) fn all_words(parts: &[Part<'_>]) -> String {
    let texts = parts.iter().filter_map(|part| match &part.content {
        Content::Quoted(text) => Some(&**text),
        _ => part.words(),
    });
    texts.collect::<Vec<_>>().join("\n")
}

pub(super) fn is_blank(text: &str) -> bool {
    text.trim_start().is_empty()
}

/// An object of these members, less those that are null, and with those of `own` in place of any of them.
pub(super) fn object<const N: usize>(members: [(&str, Value); N], own: Own) -> Value {
    let mut object = Own::with_capacity(N + own.len());
    let members = members.into_iter().filter(|(_, value)| !value.is_null());
    object.extend(members.map(|(name, value)| (name.into(), value)).chain(own));
    object.into()
}
