//! Generous readers for JSON as producers really write it.

use std::{borrow::Cow, fmt, ops::Deref};

use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;

/// An id or name. It borrows where it can, and a number reads as its digits.
#[derive(Clone, Debug, Default)]
pub(super) struct Str<'a>(pub Cow<'a, str>);

impl Deref for Str<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Str<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Cow<'de, str>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string")
            }

            fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
                Ok(text.into())
            }

            fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
                Ok(text.to_owned().into())
            }

            fn visit_u64<E>(self, number: u64) -> Result<Self::Value, E> {
                Ok(number.to_string().into())
            }
        }

        deserializer.deserialize_any(Visitor).map(Self)
    }
}

/// A timestamp in milliseconds. It only feeds statistics, so one that is no number is ignored.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Millis(pub Option<i64>);

impl<'de> Deserialize<'de> for Millis {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = <&RawValue>::deserialize(deserializer)?.get();
        Ok(Self(text.parse().ok().or_else(|| text.parse::<f64>().ok().map(|millis| millis as i64))))
    }
}

/// Tool arguments or output as text: a string as it is, anything else as compact JSON.
#[derive(Debug, Default)]
pub(super) struct Payload {
    pub text: String,
    pub is_json: bool,
}

impl<'de> Deserialize<'de> for Payload {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = <&RawValue>::deserialize(deserializer)?.get();
        let is_json = !json.starts_with('"');
        let text = if is_json { compact(json) } else { serde_json::from_str(json) };
        Ok(Self { text: text.map_err(de::Error::custom)?, is_json })
    }
}

/// Drops whitespace and needless escapes. Numbers keep their digits, which a `Value` would round.
fn compact(mut json: &str) -> serde_json::Result<String> {
    let mut compact = String::with_capacity(json.len());
    while let Some(quote) = json.find('"') {
        compact.extend(json[..quote].split_ascii_whitespace());
        let (string, rest) = json[quote..].split_at(string_length(&json.as_bytes()[quote..]));
        if string.contains('\\') {
            compact += &serde_json::to_string(&serde_json::from_str::<String>(string)?)?;
        } else {
            compact += string;
        }
        json = rest;
    }
    compact.extend(json.split_ascii_whitespace());
    Ok(compact)
}

/// The length, with its quotes, of the string that `json` starts with.
pub(super) fn string_length(json: &[u8]) -> usize {
    let mut at = 1;
    while let Some(found) = json.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if json[at + found] == b'"' {
            return at + found + 1;
        }
        at += found + 2;
    }
    json.len()
}

pub(super) fn nests_deeper_than(json: &[u8], limit: usize) -> bool {
    if json.len() <= 2 * limit || memchr::memchr2_iter(b'{', b'[', json).nth(limit).is_none() {
        return false;
    }
    let (mut at, mut depth) = (0, 0_usize);
    while let Some(byte) = json.get(at) {
        match byte {
            b'"' => at += string_length(&json[at..]) - 1,
            b'{' | b'[' if depth == limit => return true,
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        at += 1;
    }
    false
}

/// Replaces each escaped half of a surrogate pair that stands alone with U+FFFD.
pub(crate) fn mend_surrogates(json: &str) -> Cow<'_, str> {
    let unit = |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut mended = Cow::Borrowed(json);
    let mut at = 0;
    while let Some(found) = json.as_bytes().get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        match (unit(at), unit(at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => at += 10,
            (Some(0xD800..=0xDFFF), _) => mended.to_mut().replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
        at += 2;
    }
    mended
}
