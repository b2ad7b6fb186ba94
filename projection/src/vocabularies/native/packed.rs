//! Lines of a native log that are not one event each: the header, and packed rows of deltas.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{entry::Fault, vocabularies::json::Millis};

#[derive(Deserialize)]
struct Packed<'a> {
    seq0: Option<u64>,
    #[serde(default)]
    time0: Millis,
    #[serde(borrow)]
    data: Pieces<'a>,
}

/// Strings stay raw, so that a character split between two members survives.
#[derive(Deserialize)]
struct Pieces<'a> {
    turn: Option<u64>,
    step: Option<u64>,
    index: Option<u64>,
    dt: Vec<f64>,
    #[serde(borrow, alias = "args")]
    texts: Vec<&'a RawValue>,
    id: Option<&'a RawValue>,
    name: Option<&'a RawValue>,
}

/// Each member gets an envelope and the call's id and name, so a short row can unpack to a great deal.
const ENVELOPE_BYTES: usize = 200;
const MOST_ADDED_BYTES: usize = 64 << 20;

pub(in crate::vocabularies) fn members(
    name: &str,
    text: &str,
) -> Result<Option<Vec<String>>, Fault> {
    let (delta, field) = match name {
        "text-chunks" => ("text-delta", "text"),
        "reasoning-chunks" => ("reasoning-delta", "text"),
        "tool-call-chunks" => ("tool-call-delta", "argumentsDelta"),
        "session" => {
            return Ok(
                serde_json::from_str::<serde::de::IgnoredAny>(text).map(|_| Some(Vec::new()))?
            );
        }
        _ => return Ok(None),
    };
    let Packed { seq0, time0, data: run } = serde_json::from_str(text)?;
    let place = optional("turn", run.turn) + &optional("step", run.step);
    let call = optional("id", run.id) + &optional("name", run.name);
    if run.dt.len() + 1 != run.texts.len() {
        return Err(Fault::Malformed("expected one `dt` fewer than there are members".into()));
    } else if (ENVELOPE_BYTES + call.len()).saturating_mul(run.texts.len()) > MOST_ADDED_BYTES {
        return Err(Fault::Malformed("expected a row that unpacks to under 64 MiB".into()));
    }
    let index = run.index.unwrap_or_default();
    let mut time = time0.0.unwrap_or_default();
    let member = |(offset, text): (usize, &&RawValue)| {
        let seq = optional("seq", seq0.map(|seq0| seq0.saturating_add(offset as u64)));
        let chunk = format!(r#"{{"type":"{delta}","index":{index},{call}"{field}":{text}}}"#);
        let event = format!(
            r#"{{"type":"assistant/chunk",{seq}"time":{time},"data":{{{place}"chunk":{chunk}}}}}"#
        );
        time = time.saturating_add(run.dt.get(offset).map_or(0, |dt| *dt as i64));
        event
    };
    Ok(Some(run.texts.iter().enumerate().map(member).collect()))
}

fn optional(name: &str, value: Option<impl std::fmt::Display>) -> String {
    value.map(|value| format!(r#""{name}":{value},"#)).unwrap_or_default()
}
