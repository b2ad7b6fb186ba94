//! Generous readers for JSON as producers really write it.

use std::{borrow::Cow, collections::BTreeMap, fmt, ops::Deref};

use serde::{Deserialize, Deserializer, de};
use serde_json::{Value, value::RawValue};

use crate::json_text::{self, string_length};

/// Whether `json` holds this text anywhere. Every token of a vocabulary that has no `type` is searched
/// in this way, so the search is prepared once.
macro_rules! mentions {
    ($json:expr, $text:literal) => {{
        use std::sync::LazyLock;

        use memchr::memmem::Finder;
        static FINDER: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new($text));
        FINDER.find($json.as_bytes()).is_some()
    }};
}
pub(super) use mentions;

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

/// A timestamp, as Unix milliseconds. It only feeds statistics, so one that is no number is ignored.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Millis(pub Option<i64>);

impl Millis {
    /// Tells the unit by size: any date from 2001 to 2286 has 10 digits in seconds, 13 in
    /// milliseconds, 16 in microseconds and 19 in nanoseconds. Any other number is milliseconds.
    pub fn of(time: f64) -> Self {
        let millis = match time {
            1e9..1e10 => (time * 1e3).round(),
            1e15..1e16 => time / 1e3,
            1e18..1e19 => time / 1e6,
            _ => time,
        };
        Self(Some(millis as i64))
    }
}

impl<'de> Deserialize<'de> for Millis {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = <&RawValue>::deserialize(deserializer)?.get();
        // Whole numbers are the usual case, and parse faster.
        let time = text.parse().map(|whole: i64| whole as f64).or_else(|_| text.parse());
        Ok(time.map_or(Self(None), Self::of))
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

/// Reads an event whose type an application may use too, or that has none. `T` should require the
/// fields that tell it apart. If it does not fit `T`, it is malformed if it `is_ours` even so.
pub(super) fn decode_if<'a, T: Deserialize<'a>>(
    json: &'a str,
    is_ours: impl FnOnce(&Value) -> bool,
) -> serde_json::Result<Option<T>> {
    match serde_json::from_str(json) {
        Err(_) if !json_text::parse(json).is_some_and(|event| is_ours(&event)) => Ok(None),
        decoded => decoded.map(Some),
    }
}

/// Whether an event has nothing but its `type` and the members named.
pub(super) fn has_only(json: &str, members: &[&str]) -> bool {
    let event = serde_json::from_str::<BTreeMap<String, de::IgnoredAny>>(json);
    event.is_ok_and(|event| event.keys().all(|key| key == "type" || members.contains(&&**key)))
}

/// A field of free-form JSON by its camelCase name or its snake_case one. Null counts as absent.
pub(super) fn field<'v>(object: &'v Value, name: &str) -> Option<&'v Value> {
    let snake_case = || {
        name.chars().fold(String::new(), |mut snake, c| {
            snake.extend(c.is_ascii_uppercase().then_some('_'));
            snake.push(c.to_ascii_lowercase());
            snake
        })
    };
    object.get(name).or_else(|| object.get(snake_case())).filter(|value| !value.is_null())
}

/// The items of a list. Anything else has none.
pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A string that says something. Producers write `""` and null alike for one that is absent.
pub(super) fn filled(text: &Value) -> Option<&str> {
    text.as_str().filter(|text| !text.is_empty())
}

/// A string as it is, and anything else as compact JSON.
pub(super) fn as_text(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Into::into)
}

pub(super) fn text_field<'v>(object: &'v Value, name: &str) -> Option<&'v str> {
    field(object, name)?.as_str()
}

/// A count of tokens. Some producers write `4.0` or `"4"`.
pub(super) fn count(value: &Value) -> Option<u64> {
    let written = || value.as_f64().or_else(|| value.as_str()?.parse().ok());
    value.as_u64().or_else(|| written().filter(|count| *count >= 0.0).map(|count| count as u64))
}
