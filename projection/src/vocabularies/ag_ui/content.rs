//! AG-UI content: a string, a list of parts, or (against the protocol) any JSON.

use std::borrow::Cow;

use serde_json::Value;

use crate::{
    event::Attachment,
    vocabularies::{
        content::{attachment, attachment_or_mark},
        json::Payload,
    },
};

#[derive(Default)]
pub(super) struct Content<'a> {
    pub text: Cow<'a, str>,
    pub attachments: Vec<Attachment>,
}

impl<'a> Content<'a> {
    /// A tool's result may be any JSON, so a list counts as parts only if one of them is known.
    pub fn of(payload: Option<&'a Payload>) -> Self {
        let is_known = |part: &Value| is_text(part) || attachment(part).is_some();
        Self::read(payload, |parts| parts.iter().any(is_known))
    }

    /// The content of an unknown part is dropped. It may be reasoning, which must not show as text.
    pub fn of_message(payload: Option<&'a Payload>) -> Self {
        Self::read(payload, |_| true)
    }

    fn read(payload: Option<&'a Payload>, are_parts: impl Fn(&[Value]) -> bool) -> Self {
        let Some(payload) = payload else { return Self::default() };
        let list = payload
            .is_json
            .then(|| serde_json::from_str::<Vec<Value>>(&payload.text).ok())
            .flatten();
        match list
            .filter(|list| list.iter().all(|part| part["type"].is_string()) && are_parts(list))
        {
            Some(parts) => {
                let texts: Vec<_> = parts
                    .iter()
                    .filter(|part| is_text(part))
                    .filter_map(|part| part["text"].as_str())
                    .collect();
                Self {
                    text: texts.join("\n").into(),
                    attachments: parts.iter().filter_map(attachment_or_mark).collect(),
                }
            }
            None => Self { text: payload.text.as_str().into(), attachments: Vec::new() },
        }
    }
}

fn is_text(part: &Value) -> bool {
    part["type"] == "text" && part["text"].is_string()
}
