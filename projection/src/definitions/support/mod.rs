//! What several definitions have in common.

mod document;

pub(super) use document::Document;
use serde::{Deserialize, Serialize};

use crate::{
    assembler::{Change, Context, Editor, Lens, Match, ShownAttachment},
    event::{Attachment, Body, Streamed, Write},
    stored::is_default,
};

/// The one context of a kind that describes the whole session.
pub(super) fn singleton<'e>(when: bool) -> Option<Match<'e>> {
    when.then(|| Match::Update("session".into()))
}

pub(super) fn owned(text: Option<&str>) -> Option<String> {
    text.map(Into::into)
}

/// Keeps what is known where an event says nothing.
pub(super) fn fill(field: &mut Option<String>, text: Option<&str>) {
    if text.is_some() {
        *field = owned(text);
    }
}

/// What a prompt and injected context both have.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct InputText {
    pub text: Streamed,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// More of the text is to come, so its node counts as unfinished.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_streaming: bool,
}

impl InputText {
    /// Takes a token of a text that is already streaming, or a name that it already has, and says
    /// whether the event was that.
    pub fn edit(
        &mut self,
        body: &Body<'_>,
        editor: &mut Editor<'_>,
        is_shown: impl Fn(&Lens) -> bool,
    ) -> bool {
        if let Body::Speaker { name, .. } = *body {
            return self.name.as_deref() == Some(name);
        }
        let Body::Input { write: write @ Write::Append(_), .. } = *body else {
            return false;
        };
        let before = self.text.as_str().len();
        if self.is_streaming && self.text.write(write) {
            editor.each(|lens, edits| {
                if is_shown(lens) {
                    edits.append("/data/text", &self.text.as_str()[before..]);
                }
            });
        }
        self.is_streaming
    }

    /// `is_shown` says under which lenses the node exists.
    pub fn update(
        &mut self,
        body: &Body<'_>,
        context: &Context<'_>,
        is_shown: impl Fn(&Lens) -> bool,
    ) -> Change {
        let write = match *body {
            Body::Input { write, .. } => write,
            Body::Speaker { name, .. } => return Change::assign(&mut self.name, Some(name.into())),
            _ => return Change::NONE,
        };
        self.is_streaming = matches!(write, Write::Append(_));
        let before = self.text.as_str().len();
        if let Body::Input { write: Write::Replace(_), attachments, .. } = *body
            && self.attachments != attachments
        {
            self.attachments = attachments.into();
            self.text.write(write);
            return Change::ANY;
        }
        match self.text.write(write) {
            true if self.is_streaming => context.appended(&self.text.as_str()[before..], |lens| {
                is_shown(lens).then(|| "/data/text".into())
            }),
            changed => Change::when(changed),
        }
    }
}

/// Previews of the `attachments` field of the object at `parent`.
pub(super) fn previews(
    attachments: &[Attachment],
    lens: &mut Lens,
    parent: &str,
) -> Vec<ShownAttachment> {
    let preview = |(index, attachment)| {
        lens.attachment(attachment, || format!("{parent}/attachments/{index}"))
    };
    attachments.iter().enumerate().map(preview).collect()
}
