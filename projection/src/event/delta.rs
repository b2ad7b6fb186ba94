//! Pieces of streamed text. A producer that cuts UTF-16 strings can split a character in two.

use std::{borrow::Cow, fmt};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::heap;

/// A piece of streamed text.
#[derive(Clone, Debug, Default)]
pub struct Delta<'a> {
    /// The second half of a character that the previous piece began.
    low: Option<u16>,
    text: Cow<'a, str>,
    /// The first half of a character that the next piece should finish.
    high: Option<u16>,
}

impl<'a> From<&'a str> for Delta<'a> {
    fn from(text: &'a str) -> Self {
        Self { low: None, text: text.into(), high: None }
    }
}

impl Delta<'_> {
    /// The whole characters in the piece.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.text.is_empty() && self.low.is_none() && self.high.is_none()
    }

    pub(crate) fn ends_mid_character(&self) -> bool {
        self.high.is_some()
    }

    /// Cuts the piece in two at a byte of its [`text`](Self::text).
    pub(crate) fn split_at(&self, at: usize) -> (Delta<'_>, Delta<'_>) {
        let (head, tail) = self.text.split_at(at);
        (Delta { low: self.low, ..head.into() }, Delta { high: self.high, ..tail.into() })
    }

    /// The character, if any, that comes before [`text`](Self::text). `high` is the half that the
    /// previous piece ended with, and becomes the one that this piece ends with.
    #[inline]
    pub(crate) fn join(&self, high: &mut Option<u16>) -> Option<char> {
        match (std::mem::replace(high, self.high), self.low) {
            (None, None) => None,
            (Some(high), Some(low)) => char::decode_utf16([high, low]).next()?.ok(),
            _ => Some(char::REPLACEMENT_CHARACTER),
        }
    }

    /// Reads UTF-8 that may hold surrogates, which is how `serde_json` hands over such a string.
    fn from_wtf8(mut bytes: &[u8]) -> Self {
        let surrogate = |bytes: &[u8]| match *bytes {
            [0xED, second @ 0xA0..=0xBF, third, ..] => {
                Some(0xD000 | u16::from(second & 0x3F) << 6 | u16::from(third & 0x3F))
            }
            _ => None,
        };
        let low = surrogate(bytes).filter(|unit| *unit >= 0xDC00);
        if low.is_some() {
            bytes = &bytes[3..];
        }
        let last = bytes.len().saturating_sub(3);
        let high = surrogate(&bytes[last..]).filter(|unit| *unit < 0xDC00);
        if high.is_some() {
            bytes = &bytes[..last];
        }
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            if chunk.invalid().first() == Some(&0xED) {
                text.push(char::REPLACEMENT_CHARACTER);
            }
        }
        Self { low, text: text.into(), high }
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Delta<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Delta<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string")
            }

            fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
                Ok(match str::from_utf8(bytes) {
                    Ok(text) => Delta::from(text),
                    Err(_) => Delta::from_wtf8(bytes),
                })
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
                Ok(Delta::from_wtf8(bytes))
            }
        }

        deserializer.deserialize_bytes(Visitor)
    }
}

/// Text that is put together from [`Write`]s.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "Stored<String>")]
pub(crate) struct Streamed {
    text: String,
    high: Option<u16>,
}

/// It is stored as plain text, unless it ends in the middle of a character.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored<T> {
    Whole(T),
    Cut(T, u16),
}

impl From<Stored<String>> for Streamed {
    fn from(stored: Stored<String>) -> Self {
        match stored {
            Stored::Whole(text) => Self { text, high: None },
            Stored::Cut(text, high) => Self { text, high: Some(high) },
        }
    }
}

impl Serialize for Streamed {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let text = self.as_str();
        self.high.map_or(Stored::Whole(text), |high| Stored::Cut(text, high)).serialize(to)
    }
}

impl Streamed {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether `write` would leave the text as it is.
    pub fn stays(&self, write: Write<'_>) -> bool {
        match write {
            Write::Append(delta) => delta.is_empty(),
            Write::Replace(text) => self.text == text,
            Write::End => self.high.is_none(),
        }
    }

    /// Applies `write`, and says whether the text changed.
    pub fn write(&mut self, write: Write<'_>) -> bool {
        let before = self.text.len();
        match write {
            Write::Append(delta) if delta.is_empty() => {}
            Write::Append(delta) => {
                if let Some(joined) = delta.join(&mut self.high) {
                    self.text.push(joined);
                }
                heap::push_text(&mut self.text, &delta.text);
            }
            Write::Replace(text) => {
                self.high = None;
                if self.text != text {
                    self.text = text.into();
                    return true;
                }
            }
            Write::End => {
                self.text.extend(Delta::default().join(&mut self.high));
                // Shrinking a small buffer in place leaves a hole. A copy frees one that the next text can use.
                if (self.text.len() + 1..=4096).contains(&self.text.capacity()) {
                    self.text = self.text.as_str().into();
                }
                self.text.shrink_to_fit();
            }
        }
        self.text.len() != before
    }
}

/// A change to a piece of text.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Write<'a> {
    /// More of it.
    Append(&'a Delta<'a>),
    /// All of it.
    Replace(&'a str),
    /// No more is coming.
    End,
}
