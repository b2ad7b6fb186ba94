//! A log entry on its way into the fold, and what can be wrong with one.

use std::{fmt, ops::Range};

use serde::{Deserialize, Serialize};

use crate::{limits::Limits, seam::Seam};

/// Where an entry came from, for the notice that names a bad one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Origin {
    /// The two halves of a stream entry's id.
    Stream(u64, u64),
    /// A line of a saved log, counting from 1.
    Line(u64),
    /// The log's whole key, which holds something other than a stream.
    Key,
    /// A stream entry whose id does not say all about where and when it was logged.
    Detailed {
        /// How many seams come before it. Ids may begin again after each.
        era: u32,
        /// The two halves of its id.
        id: (u64, u64),
        /// If it is a copy from another log: when it was first logged, in Unix milliseconds, or 0.
        imported: Option<u64>,
    },
}

impl Origin {
    /// When the entry was first logged, in Unix milliseconds, unless its id is a producer's own number.
    pub(crate) fn time(self) -> Option<u64> {
        /// The years 2001 to 2286.
        const PLAUSIBLE: Range<u64> = 1_000_000_000_000..10_000_000_000_000;
        match self {
            Self::Stream(millis, _) => Some(millis),
            Self::Detailed { id, imported, .. } => Some(imported.unwrap_or(id.0)),
            Self::Line(_) | Self::Key => None,
        }
        .filter(|millis| PLAUSIBLE.contains(millis))
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stream(millis, counter) | Self::Detailed { id: (millis, counter), .. } => {
                write!(f, "entry {millis}-{counter}")
            }
            Self::Line(line) => write!(f, "line {line}"),
            Self::Key => f.write_str("the session's key"),
        }
    }
}

/// One entry of a log, with its fields as the producer wrote them.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Entry<'a> {
    /// Its id or line.
    pub origin: Origin,
    /// The JSON event; `None` if the entry lacks the field.
    pub event: Option<&'a [u8]>,
    /// Its `seq` field.
    pub seq: Option<&'a [u8]>,
    /// Its `writer` field, which counts only together with `index`.
    pub writer: Option<&'a [u8]>,
    /// Its `index` field: its number among that writer's entries.
    pub index: Option<&'a [u8]>,
    /// When it arrived, on the clock that the caller also gives to
    /// [`Fold::skip_holes`](crate::Fold::skip_holes).
    pub received: u64,
    /// What lies between it and the entry before, if it begins another stream.
    pub seam: Option<Seam>,
    /// What lay before it in the log that it was copied from. That gives the same notice as a seam,
    /// but the copy's numbers simply go on.
    pub copied_seam: Option<Seam>,
}

impl<'a> Entry<'a> {
    /// An entry with no other field, received at time 0.
    pub fn new(origin: Origin, event: Option<&'a [u8]>) -> Self {
        Self {
            origin,
            event,
            seq: None,
            writer: None,
            index: None,
            received: 0,
            seam: None,
            copied_seam: None,
        }
    }

    /// The number in its fields, with the name of the writer whose `index` it is, or none for a `seq`.
    pub fn number(&self) -> Result<Option<(Option<&'a str>, u64)>, Fault> {
        Ok(match (self.writer.zip(self.index), self.seq) {
            (Some((writer, index)), _) => {
                Some((Some(writer_name(writer)?), parse_number(index).ok_or(Fault::BadIndex)?))
            }
            (None, Some(seq)) => Some((None, parse_number(seq).ok_or(Fault::BadSeq)?)),
            (None, None) => None,
        })
    }
}

fn parse_number(field: &[u8]) -> Option<u64> {
    let digits = field.strip_prefix(b"+").unwrap_or(field);
    let add = |number: u64, digit: &u8| {
        let number = number * 10 + u64::from(char::from(*digit).to_digit(10)?);
        (number < Limits::SEQ_END).then_some(number)
    };
    digits.iter().try_fold(0, add).filter(|_| !digits.is_empty())
}

/// Whether the byte may be part of a session's id or a writer's name.
pub fn is_name_byte(byte: u8) -> bool {
    const IS_NAME_BYTE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0_u8);
        while byte.is_ascii() {
            table[byte as usize] = byte.is_ascii_alphanumeric()
                || matches!(byte, b'.' | b'_' | b':' | b'@' | b'|' | b'-');
            byte += 1;
        }
        table
    };
    IS_NAME_BYTE[usize::from(byte)]
}

/// The `writer` field as text, if it is a name that a writer may have.
pub fn writer_name(field: &[u8]) -> Result<&str, Fault> {
    let is_name = (1..=64).contains(&field.len()) && field.iter().copied().all(is_name_byte);
    str::from_utf8(field).ok().filter(|_| is_name).ok_or(Fault::BadWriter)
}

/// A writer, by the order in which those of a log first wrote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct WriterId(pub usize);

/// The writers of a log.
pub(crate) trait WriterNames {
    fn name(&self, writer: Option<WriterId>) -> Option<&str>;
    /// `None` if it has not written.
    fn id(&self, name: &str) -> Option<WriterId>;
}

/// Why an entry could not be read. The message never quotes the entry.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The entry has no event field.
    #[error("has no event field")]
    NoEvent,
    /// The log's key holds something other than a stream.
    #[error("is not a stream")]
    NotAStream,
    /// The `seq` field is not a usable number.
    #[error("has a seq that is not a whole number below 2^53")]
    BadSeq,
    /// The event is larger than this many bytes.
    #[error("is over the limit of {0} bytes")]
    TooLarge(usize),
    /// The event nests deeper than this.
    #[error("nests deeper than the limit of {0} levels")]
    TooDeep(usize),
    /// The event's bytes are not UTF-8.
    #[error("is not UTF-8")]
    NotUtf8,
    /// The event does not parse.
    #[error("is not JSON")]
    NotJson,
    /// The event parses, but is not an object, or has a `type` that is not a string.
    #[error("is not an object, or has a type that is not a string")]
    NoType,
    /// The event lacks a field that its type needs, or has one of the wrong shape.
    #[error("is malformed for its type: {0}")]
    Malformed(String),
    /// The definition of this kind, or the vocabulary of this name, panicked on the event.
    #[error("made the {0} definition fail")]
    Panicked(String),
    /// The `writer` field is not a usable name.
    #[error("has a writer that is not 1 to 64 characters of A-Z a-z 0-9 . _ : @ | -")]
    BadWriter,
    /// The `index` field is not a usable number.
    #[error("has an index that is not a whole number below 2^53")]
    BadIndex,
    /// The event would make a message's or the session's `meta` larger than this many bytes.
    #[error("would take meta over the limit of {0} bytes")]
    MetaTooLarge(usize),
    /// The event is part of a settled log, and a conversation has begun before it.
    #[error("is part of a settled log, which can only begin a session")]
    StraySettled,
    /// The event begins a settled log in a format that this release does not know.
    #[error("begins a settled log of a later release")]
    NewerSettled,
    /// The event is fine, but the rest of the settled log before it is missing.
    #[error("follows a settled log that has no end")]
    AfterCutSettledLog,
    /// The event would give the session more labels than this.
    #[error("would take the session over the limit of {0} labels")]
    TooManyLabels(usize),
}

impl From<serde_json::Error> for Fault {
    fn from(error: serde_json::Error) -> Self {
        if !error.is_data() {
            return Self::NotJson;
        }
        // serde's messages quote the offending value. Keep only the words that are ours.
        let message = error.to_string();
        let message = message.rsplit_once(" at line ").map_or(&*message, |(head, _)| head);
        Self::Malformed(match message.rsplit_once(", expected ") {
            Some((_, expected)) => format!("expected {expected}"),
            None if message.starts_with("missing field") => message.into(),
            None => "a field has the wrong shape".into(),
        })
    }
}
