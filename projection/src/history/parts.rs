//! The content of a prompt or a result, which most formats take as a string or as a list of parts.

use serde_json::Value;

use super::{
    files::file_in,
    message::{Content, Part},
};
use crate::event::{Attachment, Shape};

/// A string if it was logged as one, and `None` if it has nothing to send. Blank text is left out.
pub(super) fn content(
    parts: Vec<Part<'_>>,
    shape: Shape,
    of_text: fn(&str) -> Value,
    of_file: fn(&Attachment) -> Value,
) -> Option<Value> {
    if let ([only], Shape::Text | Shape::Json) = (&parts[..], shape)
        && let Some(text) = only.words()
    {
        return Some(text.into());
    }
    list(each(parts, of_text, of_file))
}

pub(super) fn each(
    parts: Vec<Part<'_>>,
    of_text: fn(&str) -> Value,
    of_file: fn(&Attachment) -> Value,
) -> Vec<Value> {
    let write = |part: Part<'_>| match part.content {
        Content::Whole => None,
        Content::Quoted(text) => Some(of_text(&text)),
        Content::Text(_) if part.own.is_empty() || part.words().is_none() => {
            part.words().map(of_text)
        }
        _ if part.own.is_empty() => file_in(&part).map(of_file),
        _ => Some(part.own.into()),
    };
    parts.into_iter().filter_map(write).collect()
}

/// No provider takes an empty list.
pub(super) fn list(items: Vec<Value>) -> Option<Value> {
    (!items.is_empty()).then(|| items.into())
}
