//! What must be done to JSON before a parser sees it: a check of its depth, and the mending of what
//! JavaScript and Python write into what a strict parser takes.

use std::borrow::Cow;

use serde_json::Value;

/// Parses `json`, mended if it must be.
pub(crate) fn parse(json: &str) -> Option<Value> {
    serde_json::from_str(json).or_else(|_| serde_json::from_str(&mend(json))).ok()
}

/// Replaces Python's `NaN`, `Infinity` and `-Infinity` with `null`, and each escaped half of a
/// surrogate pair that stands alone with U+FFFD.
pub(crate) fn mend(json: &str) -> Cow<'_, str> {
    match mend_numbers(json) {
        Cow::Borrowed(json) => mend_surrogates(json),
        Cow::Owned(json) => mend_surrogates(&json).into_owned().into(),
    }
}

/// `json` with `null` for each `NaN`, `Infinity` and `-Infinity` outside its strings. Python writes
/// these, and JSON has no such words.
pub fn mend_numbers(json: &str) -> Cow<'_, str> {
    let bytes = json.as_bytes();
    let (mut mended, mut copied, mut at) = (String::new(), 0, 0);
    while let Some(found) = memchr::memchr3(b'"', b'N', b'I', &bytes[at..]) {
        at += found;
        match ["NaN", "Infinity"].into_iter().find(|word| json[at..].starts_with(word)) {
            Some(word) => {
                let before = &json[copied..at];
                mended += before.strip_suffix('-').unwrap_or(before);
                mended += "null";
                at += word.len();
                copied = at;
            }
            None if bytes[at] == b'"' => at += string_length(&bytes[at..]),
            None => at += 1,
        }
    }
    if copied == 0 { json.into() } else { (mended + &json[copied..]).into() }
}

fn mend_surrogates(json: &str) -> Cow<'_, str> {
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

pub(crate) fn nests_deeper_than(json: &[u8], limit: usize) -> bool {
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

/// The length, with its quotes, of the string that `json` starts with.
pub(crate) fn string_length(json: &[u8]) -> usize {
    let mut at = 1;
    while let Some(found) = json.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if json[at + found] == b'"' {
            return at + found + 1;
        }
        at += found + 2;
    }
    json.len()
}
