//! What several definitions have in common.

mod patch;

pub(super) use patch::Document;

use crate::{
    Change, Context, Lens, Match,
    event::{Attachment, Streamed, Write},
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

/// Writes to the `text` of a node, which exists under the lenses that `is_shown` accepts.
pub(super) fn write_text(
    text: &mut Streamed,
    write: Write<'_>,
    context: &Context<'_>,
    is_shown: impl Fn(&Lens) -> bool,
) -> Change {
    let before = text.as_str().len();
    match (text.write(write), write) {
        (true, Write::Append(_)) => context
            .appended(&text.as_str()[before..], |lens| is_shown(lens).then(|| "/data/text".into())),
        (changed, _) => Change::when(changed),
    }
}

pub(super) fn preview(
    attachment: &Attachment,
    lens: &mut Lens,
    pointer: impl FnOnce() -> String,
) -> Attachment {
    Attachment {
        kind: attachment.kind,
        media_type: attachment.media_type.clone(),
        name: attachment.name.clone(),
        url: attachment.url.as_ref().map(|url| lens.preview(url, || pointer() + "/url").into()),
        id: attachment.id.clone(),
    }
}

/// Previews of the `attachments` field of the object at `parent`.
pub(super) fn previews(
    attachments: &[Attachment],
    lens: &mut Lens,
    parent: &str,
) -> Vec<Attachment> {
    let preview =
        |(index, attachment)| preview(attachment, lens, || format!("{parent}/attachments/{index}"));
    attachments.iter().enumerate().map(preview).collect()
}
