//! From an event's text to its wire form, by the quickest way that its type allows.

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{
    chunk::{Chunk, ChunkKind},
    token,
    wire::{Data, Kind, Surface, Wire},
};
use crate::{
    entry::Fault,
    vocabularies::{json::Millis, tagged::decode_variant},
};

#[derive(Deserialize)]
struct Outer<'a, D> {
    seq: Option<u64>,
    #[serde(default)]
    time: Millis,
    #[serde(borrow, rename = "surfaceOp", alias = "surface_op")]
    surface_op: Option<&'a RawValue>,
    data: D,
}

#[derive(Default, Deserialize)]
struct Place {
    turn: Option<u64>,
    step: Option<u64>,
}

pub(super) fn decode<'a>(name: &str, text: &'a str) -> Result<Option<Wire<'a>>, Fault> {
    #[derive(Deserialize)]
    struct Numbered {
        seq: Option<Value>,
    }

    let decoded = match name {
        "assistant/chunk" => {
            token::scan(text).map_or_else(|| decode_chunk(text), |token| Ok(Some(token)))
        }
        _ if !name.contains('/') && name != "heartbeat" => {
            return Ok(None);
        }
        // With no `data` to read, this only asks whether the type is one of these.
        _ if matches!(decode_variant::<Data<'_>>(name, ""), Ok(None)) => return Ok(None),
        _ => decode_other(name, text),
    };
    decoded.map_err(|error| match serde_json::from_str(text) {
        // serde's message would not say which field it was.
        Ok(Numbered { seq: Some(seq) }) if !seq.is_u64() => Fault::BadSeq,
        _ => error.into(),
    })
}

/// Chunks are common enough to get a single pass.
fn decode_chunk(text: &str) -> serde_json::Result<Option<Wire<'_>>> {
    #[derive(Deserialize)]
    struct ChunkData<'a> {
        turn: Option<u64>,
        step: Option<u64>,
        #[serde(borrow)]
        chunk: Chunk<'a>,
    }

    let Outer { seq, time, data: ChunkData { turn, step, chunk }, .. } =
        serde_json::from_str(text)?;
    let is_known = chunk.kind != ChunkKind::Unknown;
    Ok(is_known.then_some(Wire { seq, time: time.0, turn, step, payload: Kind::Chunk(chunk) }))
}

fn decode_other<'a>(name: &str, text: &'a str) -> serde_json::Result<Option<Wire<'a>>> {
    let Outer::<Option<&RawValue>> { data, seq, time, surface_op } = serde_json::from_str(text)?;
    let json = data.map_or("{}", RawValue::get);
    let Some(data) = decode_variant(name, json)?.map(Box::new) else { return Ok(None) };
    let (turn, step) = token::scan_place(json).unwrap_or_else(|| {
        let Place { turn, step } = serde_json::from_str(json).unwrap_or_default();
        (turn, step)
    });
    let surface = match surface_op.map(RawValue::get) {
        Some(op) if op.starts_with('{') => Surface::Replace(serde_json::from_str(op)?),
        Some(_) => Surface::Append,
        None => Surface::Unstated,
    };
    Ok(Some(Wire { seq, time: time.0, turn, step, payload: Kind::Other { data, surface } }))
}
