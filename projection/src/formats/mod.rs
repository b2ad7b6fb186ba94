//! The three vocabularies. Decoding is stateless and may fail; translating is neither.

mod ag_ui;
mod ai_sdk;
mod json;
mod native;
mod tagged;
mod timeline;

use std::borrow::Cow;

pub(crate) use json::mend_surrogates;
pub use native::{Row, unpack};
use serde::{Deserialize, Serialize};
pub(crate) use timeline::Out;

use self::{json::Str, tagged::decode_variant, timeline::Timeline};
use crate::{Fault, Limits, assembler::Assembler};

/// One event of a log, borrowing from its text.
pub(crate) struct Decoded<'a> {
    pub text: &'a str,
    pub name: Cow<'a, str>,
    /// The number in a native envelope.
    pub seq: Option<u64>,
    time: Option<i64>,
    wire: Wire<'a>,
}

enum Wire<'a> {
    Native(native::Wire<'a>),
    AgUi(ag_ui::Wire<'a>),
    AiSdk(ai_sdk::Wire<'a>),
    /// A packed row or a header, as the events that it stands for.
    Members(Vec<String>),
    Unknown,
}

impl<'a> Decoded<'a> {
    fn native(text: &'a str, name: Cow<'a, str>, envelope: native::Envelope<'a>) -> Self {
        let native::Envelope { seq, time, wire } = envelope;
        let wire = wire.map_or(Wire::Unknown, Wire::Native);
        Self { text, name, seq: seq.filter(|seq| *seq < Limits::SEQ_END), time, wire }
    }

    pub fn members(&self) -> Option<&[String]> {
        match &self.wire {
            Wire::Members(members) => Some(members),
            _ => None,
        }
    }
}

/// Decodes `event` for `then`. It is a callback because a mended event needs a place to live.
pub(crate) fn with_decoded<T>(
    event: Option<&[u8]>,
    limits: &Limits,
    then: impl FnOnce(Result<&Decoded<'_>, Fault>) -> T,
) -> T {
    let text = match within_limits(event, limits) {
        Ok(text) => text,
        Err(fault) => return then(Err(fault)),
    };
    if let Some(token) = native::token::scan(text) {
        return then(Ok(&Decoded::native(text, "assistant/chunk".into(), token)));
    }
    match &decode(text) {
        Ok(decoded) => then(Ok(decoded)),
        Err(fault) => match mend_surrogates(text) {
            Cow::Owned(mended) => match decode(&mended) {
                Ok(decoded) => then(Ok(&Decoded { text, ..decoded })),
                Err(fault) => then(Err(fault)),
            },
            Cow::Borrowed(_) => then(Err(fault.clone())),
        },
    }
}

fn within_limits<'a>(event: Option<&'a [u8]>, limits: &Limits) -> Result<&'a str, Fault> {
    let event = event.ok_or(Fault::NoEvent)?;
    let nesting = limits.nesting.min(Limits::MAX_NESTING);
    if event.len() > limits.event_bytes {
        Err(Fault::TooLarge(limits.event_bytes))
    } else if json::nests_deeper_than(event, nesting) {
        Err(Fault::TooDeep(nesting))
    } else {
        str::from_utf8(event).map_err(|_| Fault::NotUtf8)
    }
}

fn decode(text: &str) -> Result<Decoded<'_>, Fault> {
    let name = type_of(text)?;
    let mut time = None;
    let wire = if let Some(members) = native::members(&name, text)? {
        Wire::Members(members)
    } else if (name.contains('/') && !name.starts_with("data-")) || name == "heartbeat" {
        let envelope = native::decode(&name, text)
            .map_err(|fault| if has_bad_seq(text) { Fault::BadSeq } else { fault.into() })?;
        return Ok(Decoded::native(text, name, envelope));
    } else if name.starts_with(|first: char| first.is_ascii_uppercase()) {
        ag_ui::decode(&name, text, &mut time)?.map_or(Wire::Unknown, Wire::AgUi)
    } else {
        ai_sdk::decode(&name, text)?.map_or(Wire::Unknown, Wire::AiSdk)
    };
    // An application's own type may sit in a native envelope.
    let seq = matches!(wire, Wire::Unknown).then(|| salvage_seq(text.as_bytes())).flatten();
    Ok(Decoded { text, name, seq, time, wire })
}

/// Nearly every producer writes `type` first, which saves a pass over the event.
fn type_of(text: &str) -> Result<Cow<'_, str>, Fault> {
    #[derive(Deserialize)]
    struct Typed<'a> {
        #[serde(borrow, rename = "type")]
        name: Str<'a>,
    }

    let value =
        text.strip_prefix(r#"{"type":"#).and_then(|rest| rest.trim_ascii_start().strip_prefix('"'));
    if let Some(value) = value
        && let Some(end) = value.bytes().position(|byte| matches!(byte, b'"' | b'\\'))
        && value.as_bytes()[end] == b'"'
    {
        return Ok(value[..end].into());
    }
    match serde_json::from_str::<Typed<'_>>(text) {
        Ok(typed) if text.trim_start().starts_with('{') => Ok(typed.name.0),
        _ if serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok() => Err(Fault::NoType),
        _ => Err(Fault::NotJson),
    }
}

/// serde's message would not say which field it was.
fn has_bad_seq(text: &str) -> bool {
    #[derive(Deserialize)]
    struct Numbered {
        seq: Option<serde_json::Value>,
    }

    serde_json::from_str(text).is_ok_and(|Numbered { seq }| seq.is_some_and(|seq| !seq.is_u64()))
}

/// The number by which a fold would order `event`. AG-UI and AI SDK events have no envelope.
fn envelope_seq(event: &[u8]) -> Option<u64> {
    with_decoded(Some(event), &Limits::default(), |decoded| match decoded {
        Ok(decoded) => decoded.seq,
        Err(_) => salvage_seq(event),
    })
}

/// The envelope's number, from an event that could not be decoded as a whole.
pub(crate) fn salvage_seq(event: &[u8]) -> Option<u64> {
    #[derive(Deserialize)]
    struct Numbered {
        seq: u64,
    }

    // serde would also read `[5]` as this struct.
    let object = event.trim_ascii_start().starts_with(b"{").then_some(event)?;
    Some(serde_json::from_slice::<Numbered>(object).ok()?.seq).filter(|seq| *seq < Limits::SEQ_END)
}

/// What the vocabularies must remember to turn their events into the typed ones.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Translator {
    timeline: Timeline,
    native: native::Translator,
    ag_ui: ag_ui::Translator,
    ai_sdk: ai_sdk::Translator,
}

impl Translator {
    /// Gives `assembler` the typed events of `decoded`, and says whether its type is known.
    pub fn translate(
        &mut self,
        decoded: &Decoded<'_>,
        seq: u64,
        position: u64,
        assembler: &mut Assembler,
    ) -> bool {
        let out = Out::new(&mut self.timeline, assembler, position, decoded.time);
        match &decoded.wire {
            Wire::Native(wire) => self.native.translate(wire, seq, out),
            Wire::AgUi(wire) => self.ag_ui.translate(wire, out),
            Wire::AiSdk(wire) => self.ai_sdk.translate(wire, out),
            Wire::Members(_) | Wire::Unknown => return false,
        }
        true
    }

    pub fn out<'a>(&'a mut self, position: u64, assembler: &'a mut Assembler) -> Out<'a> {
        Out::new(&mut self.timeline, assembler, position, None)
    }
}
