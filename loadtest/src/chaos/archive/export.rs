//! The lines that `foldgate export` prints.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::chaos::entry::{LogEntry, Seam, StreamId};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Line<'a> {
    entry: String,
    seam: Option<Seam>,
    #[serde(borrow)]
    fields: Vec<&'a RawValue>,
}

pub fn parse(line: &str) -> Result<(StreamId, LogEntry)> {
    let parsed = || {
        let Line { entry, seam, fields } = serde_json::from_str(line)?;
        let fields = fields.into_iter().map(value).collect::<Result<Vec<_>>>()?;
        anyhow::Ok((entry.parse()?, LogEntry { seam, ..LogEntry::from_fields(&fields)? }))
    };
    parsed().with_context(|| format!("an exported line is malformed: {line}"))
}

/// An object stands for its own text. The agents write only UTF-8, which never needs base64.
fn value(item: &RawValue) -> Result<String> {
    match item.get() {
        object if object.starts_with('{') => Ok(object.into()),
        string => Ok(serde_json::from_str(string)?),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_keeps_its_bytes_whether_it_is_an_object_or_a_string() {
        for item in [r#"{"a": "\ud83e"}"#, r#""{\"a\": \"\\ud83e\"}""#] {
            let line = format!(r#"{{"entry":"2-7","seam":"fork","fields":["event",{item}]}}"#);
            let (id, entry) = parse(&line).unwrap();
            assert_eq!(id.to_string(), "2-7");
            assert_eq!((&*entry.event, entry.seam), (r#"{"a": "\ud83e"}"#, Some(Seam::Fork)));
        }
    }
}
