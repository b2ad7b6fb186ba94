//! AG-UI content: a string, a list of parts, or (against the protocol) any JSON.

use serde_json::Value;

use crate::vocabularies::{
    content::attachment,
    json::{Payload, items},
    layout::Content,
};

/// A tool's result may be any JSON, so a list counts as parts only if one of them is known.
pub(super) fn of_result(payload: Option<&Payload>) -> Content {
    let is_known = |part: &Value| {
        (part["type"] == "text" && part["text"].is_string()) || attachment(part).is_some()
    };
    read(payload, |parts| parts.iter().any(is_known))
}

/// The content of an unknown part is dropped. It may be reasoning, which must not show as text.
pub(super) fn of_message(payload: Option<&Payload>) -> Content {
    read(payload, |_| true)
}

fn read(payload: Option<&Payload>, are_parts: impl Fn(&[Value]) -> bool) -> Content {
    let Some(Payload { text, is_json }) = payload else { return Content::default() };
    let list =
        (*is_json && text.starts_with('[')).then(|| serde_json::from_str::<Value>(text).ok());
    let is_list = |list: &Value| {
        items(list).iter().all(|part| part["type"].is_string()) && are_parts(items(list))
    };
    match list.flatten().filter(is_list) {
        Some(parts) => Content::of(&parts),
        None if *is_json => Content::json(text.clone()),
        None => Content::text(text),
    }
}
