//! What goes over the wire.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;

use crate::{assembler::Path, node::Node};

/// A snapshot or a patch, ready to send.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Frame {
    /// Which of the two it is.
    pub kind: FrameKind,
    /// Where a client that has applied it can resume.
    pub cursor: String,
    /// One line of JSON. Viewers that are due the same change share it.
    pub data: Arc<str>,
}

/// Whether a [`Frame`] replaces what the client holds, or changes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FrameKind {
    /// It replaces everything.
    Snapshot(Reason),
    /// It holds operations.
    Patch,
}

/// Why a snapshot was sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Reason {
    /// The client gave no cursor.
    Open,
    /// The client's cursor does not fit this log, these definitions or this selection.
    StaleCursor,
    /// Missing events arrived after their hole was given up on.
    GapRepaired,
    /// The log was deleted, recreated or rewritten.
    LogChanged,
    /// The plugins were reloaded.
    ProjectionChanged,
    /// The session was erased.
    Erased,
}

/// Replaces all that the client holds.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Snapshot {
    /// The count of events folded.
    pub position: u64,
    pub reason: Reason,
    /// Whether there are chat nodes before these.
    pub has_earlier: bool,
    pub nodes: Vec<Node>,
}

/// Operations to apply in order, all or none.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Patch {
    /// The count of events folded.
    pub position: u64,
    /// Given on resuming, and whenever it changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub has_earlier: Option<bool>,
    pub ops: Vec<Op>,
}

/// One change to the nodes that a client holds.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(tag = "op", rename_all = "kebab-case")]
pub(crate) enum Op {
    /// Add or replace the node.
    Put { node: Arc<Node> },
    /// Drop the node, if it is held.
    Remove { key: String },
    /// Set the value at a JSON Pointer. An index one past an array's end adds an item.
    Set {
        key: Arc<str>,
        path: Path,
        #[schemars(with = "serde_json::Value")]
        value: Arc<RawValue>,
    },
    /// Add to the string at a JSON Pointer.
    Append { key: Arc<str>, path: Path, text: String },
}

/// Says that the stream is alive.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Ping {
    /// The age of the log's last entry, where that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quiet_ms: Option<u64>,
    /// Whether the gateway can read the log.
    pub log: LogHealth,
    /// How many of the log's events are of a type that nothing knows, if any are.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "u64")]
    pub unclaimed: Option<u64>,
    /// Present while a list of sessions may lack some, or be behind: the index is being built,
    /// no replica is keeping it, or the list's filter has reached its limit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub incomplete: bool,
}

impl Ping {
    /// A ping with these fields, and no unclaimed events.
    pub fn new(quiet_ms: Option<u64>, log: LogHealth) -> Self {
        Self { quiet_ms, log, unclaimed: None, incomplete: false }
    }
}

/// Whether the gateway can read the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum LogHealth {
    /// The view is current.
    Ok,
    /// The view may be behind. It catches up by itself.
    Unreachable,
}

/// The last frame of a stream. The client reconnects with its cursor.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct End {
    /// Why the stream ended.
    pub reason: EndReason,
    /// The cause in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

impl End {
    /// An end frame with these fields.
    pub fn new(reason: EndReason, detail: Option<String>) -> Self {
        Self { reason, detail }
    }
}

/// Why a stream ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum EndReason {
    /// The replica is shutting down.
    Draining,
    /// The replica is full, or cannot read the log just now.
    Unavailable,
    /// The client needs a new token.
    TokenExpired,
    /// The token does not allow this watch.
    Forbidden,
    /// The watch is not one that can be served, now or later.
    Invalid,
}

pub(super) fn encode(frame: &impl Serialize) -> Arc<str> {
    json(frame).into()
}

/// Encodes a patch of one operation. Nearly every frame is one `append`, so that is written by hand.
pub(super) fn encode_one(position: u64, op: &Op) -> Arc<str> {
    const ENVELOPE_BYTES: usize = 100;
    let Op::Append { key, path, text } = op else {
        return encode(&Patch { position, has_earlier: None, ops: vec![op.clone()] });
    };
    let mut data = String::with_capacity(ENVELOPE_BYTES + key.len() + path.len() + text.len());
    data.push_str(r#"{"position":"#);
    data.push_str(itoa::Buffer::new().format(position));
    // A key is URL-safe, and so needs no escapes.
    data.push_str(r#","ops":[{"op":"append","key":""#);
    data.push_str(key);
    data.push_str(r#"","path":"#);
    push_string(&mut data, path);
    data.push_str(r#","text":"#);
    push_string(&mut data, text);
    data.push_str("}]}");
    data.into()
}

fn push_string(data: &mut String, text: &str) {
    // With no early exit, the compiler checks many bytes at once.
    let is_plain = |byte: u8| (b' '..=b'~').contains(&byte) & (byte != b'"') & (byte != b'\\');
    if text.bytes().fold(true, |all, byte| all & is_plain(byte)) {
        data.push('"');
        data.push_str(text);
        data.push('"');
    } else {
        data.push_str(&json(&text));
    }
}

/// Encodes a frame that ends in an empty list as if that held `items`, which are encoded already.
pub(super) fn encode_with(frame: &impl Serialize, items: Vec<Box<str>>) -> Arc<str> {
    const CLOSE: &str = "]}";
    let mut text = json(frame);
    text.reserve_exact(items.iter().map(|item| item.len() + 1).sum());
    text.truncate(text.len() - CLOSE.len());
    for (index, item) in items.into_iter().enumerate() {
        text.extend((index > 0).then_some(','));
        text.push_str(&item);
    }
    text.push_str(CLOSE);
    text.into()
}

/// JSON on one line, even for parsers that also split at Unicode's line separators.
pub(super) fn json(value: &impl Serialize) -> String {
    // Frames hold only strings, numbers and `Value`s, which always serialize.
    let mut json = serde_json::to_string(value).unwrap_or_default();
    if !json.is_ascii() {
        for (separator, escape) in
            [('\u{2028}', "\\u2028"), ('\u{2029}', "\\u2029"), ('\u{85}', "\\u0085")]
        {
            if json.contains(separator) {
                json = json.replace(separator, escape);
            }
        }
    }
    json
}
