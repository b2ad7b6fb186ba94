//! Finds an event's `type`, with as little reading as its place allows.

use std::borrow::Cow;

use serde::{Deserialize, de::IgnoredAny};

use super::{
    json::{Str, mentions},
    scanner::Scanner,
};
use crate::entry::Fault;

/// The `type` of an object, if it has one. Nearly every producer writes it first, which saves a pass
/// over the event.
pub(super) fn type_of(json: &str) -> Result<Option<Cow<'_, str>>, Fault> {
    let value =
        json.strip_prefix(r#"{"type":"#).and_then(|rest| rest.trim_ascii_start().strip_prefix('"'));
    if let Some(value) = value
        && let Some(end) = memchr::memchr2(b'"', b'\\', value.as_bytes())
        && value.as_bytes()[end] == b'"'
    {
        return Ok(Some(value[..end].into()));
    }
    // The OpenAI Agents SDK writes it last.
    if let Some((rest, name)) = json.strip_suffix(r#""}"#).and_then(|rest| rest.rsplit_once('"'))
        && rest
            .trim_ascii_end()
            .strip_suffix(r#""type":"#)
            .is_some_and(|it| it.trim_ascii_end().ends_with(','))
        && !name.contains('\\')
    {
        return Ok(Some(name.into()));
    }
    // The tokens of LangGraph's event stream are long, and have a `type` only deep inside.
    if json.starts_with(r#"{"event":"on_chat_model_stream","#) {
        return Ok(None);
    }
    // Several vocabularies have none. Whoever takes such a line checks that it is JSON.
    if !mentions!(json, r#""type""#) && !mentions!(json, "\\u") {
        return Ok(None);
    }
    Scanner::find(json, "type").map_or_else(|| parse_type(json), |name| Ok(name.map(Into::into)))
}

pub(super) fn parse_type(json: &str) -> Result<Option<Cow<'_, str>>, Fault> {
    #[derive(Deserialize)]
    struct Typed<'a> {
        #[serde(borrow, rename = "type")]
        name: Option<Str<'a>>,
    }

    match serde_json::from_str::<Typed<'_>>(json) {
        Ok(typed) if is_object(json) => Ok(typed.name.map(|name| name.0)),
        _ if serde_json::from_str::<IgnoredAny>(json).is_ok() => Err(Fault::NoType),
        _ => Err(Fault::NotJson),
    }
}

/// serde would also read a list, such as `[5]`, as a struct.
pub(super) fn is_object(json: &str) -> bool {
    json.trim_ascii_start().starts_with('{')
}
