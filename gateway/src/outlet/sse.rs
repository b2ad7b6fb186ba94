//! Frames as server-sent events.

use std::sync::Arc;

use bytes::Bytes;
use foldgate_projection::{
    Frame, FrameKind,
    driver::{End, Ping},
};
use serde_json::json;

use super::bodies::{Bodies, Body, SMALL};
use crate::{budget::Holder, refusal::Refusal, telemetry::METRICS};

/// An event, built once for any number of streams. It is kept as a chunk of HTTP/1.1, and other
/// versions send the middle of that.
#[derive(Clone)]
pub struct Event {
    chunk: Bytes,
    text_at: usize,
    kind: Kind,
    /// What the chunk is a part of, unless it is too small to be counted.
    body: Option<Arc<Body>>,
}

#[derive(Clone, Copy)]
enum Kind {
    Frame(FrameKind),
    Ping,
    End,
}

/// A watch's tag, as the first member of its frames' data.
pub struct Tag(Box<str>);

impl Tag {
    /// Long enough for a session's id and a few words.
    pub const LONGEST: usize = 256;

    /// `None` if it is too long, or would break its line for some reader.
    pub fn new(tag: &str) -> Option<Self> {
        let breaks_line = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
        let is_fit = tag.len() <= Self::LONGEST && !tag.contains(breaks_line);
        is_fit.then(|| Self(format!("\"tag\":{},", json!(tag)).into()))
    }
}

impl Event {
    pub fn frame(frame: &Frame, bodies: &Bodies) -> Self {
        let name = if frame.kind == FrameKind::Patch { "event: patch" } else { "event: snapshot" };
        let parts = [name, "\nid: ", &frame.cursor, "\ndata: ", &frame.data, "\n\n"];
        let (chunk, text_at) = chunk(&parts.map(str::as_bytes));
        let kind = Kind::Frame(frame.kind);
        if chunk.len() <= SMALL {
            return Self { chunk: chunk.into(), text_at, kind, body: None };
        }
        let body = bodies.share(chunk);
        Self { chunk: body.to_bytes(None), text_at, kind, body: Some(body) }
    }

    pub(super) fn held_by(self, holder: impl FnOnce() -> Holder) -> Result<Self, Refusal> {
        let Some(body) = &self.body else { return Ok(self) };
        Ok(Self { chunk: body.to_bytes(Some(body.hold(holder())?)), ..self })
    }

    /// `None` if it is too small to be counted.
    pub(super) fn body(&self) -> Option<&Arc<Body>> {
        self.body.as_ref()
    }

    pub fn ping(ping: Ping) -> Self {
        Self::small(Kind::Ping, &format!("event: ping\ndata: {}\n\n", json!(ping)))
    }

    /// It tells an `EventSource` when to come back: at a time of its own, so that a crowd does not
    /// return together.
    pub fn end(end: &End) -> Self {
        let retry = fastrand::u32(250..2000);
        Self::small(Kind::End, &format!("retry: {retry}\nevent: end\ndata: {}\n\n", json!(end)))
    }

    fn small(kind: Kind, text: &str) -> Self {
        let (chunk, text_at) = chunk(&[text.as_bytes()]);
        Self { chunk: chunk.into(), text_at, kind, body: None }
    }

    pub(super) fn count_as_sent(&self) {
        match self.kind {
            Kind::Frame(kind) => METRICS.frame(kind),
            Kind::Ping => METRICS.ping_frames.increment(1),
            Kind::End => {}
        }
    }

    fn text_length(&self) -> usize {
        self.chunk.len() - self.text_at - "\r\n".len()
    }

    pub fn to_bytes(&self, is_chunked: bool) -> Bytes {
        self.chunk.slice_ref(self.bytes(is_chunked))
    }

    /// The event with any tag in its data. Only the start of a counted one is copied, and the rest
    /// comes second.
    pub(super) fn tagged(&self, tag: Option<&Tag>, is_chunked: bool) -> (Bytes, Option<Bytes>) {
        let tag = tag.map_or("", |tag| &tag.0).as_bytes();
        let from_text =
            self.to_bytes(is_chunked).slice(if is_chunked { self.text_at } else { 0 }..);
        // No event's name or id has a brace, and its data is an object with members.
        let (start, rest) =
            from_text.split_at(memchr::memchr(b'{', &from_text).map_or(0, |at| at + 1));
        let is_small = self.body.is_none();
        let copied = if is_small { rest } else { &[] };
        let room = start.len() + tag.len() + copied.len();
        let mut head = match is_chunked {
            true => chunk_head(self.text_length() + tag.len(), room),
            false => Vec::with_capacity(room),
        };
        [start, tag, copied].iter().for_each(|part| head.extend(*part));
        (head.into(), (!is_small).then(|| from_text.slice_ref(rest)))
    }

    pub(super) fn bytes(&self, is_chunked: bool) -> &[u8] {
        if is_chunked { &self.chunk } else { &self.chunk[self.text_at..][..self.text_length()] }
    }
}

/// The parts as one chunk, and where in it they begin.
pub(super) fn chunk(parts: &[&[u8]]) -> (Vec<u8>, usize) {
    let length = parts.iter().map(|part| part.len()).sum::<usize>();
    let mut chunk = chunk_head(length, length + "\r\n".len());
    let text_at = chunk.len();
    parts.iter().chain(&[&b"\r\n"[..]]).for_each(|part| chunk.extend(*part));
    (chunk, text_at)
}

/// What a chunk holds.
pub(super) fn inside(chunk: Bytes) -> Bytes {
    chunk.slice(memchr::memchr(b'\n', &chunk).map_or(0, |at| at + 1)..chunk.len() - "\r\n".len())
}

/// The line before a chunk of this length, with room for `spare` bytes after it.
fn chunk_head(length: usize, spare: usize) -> Vec<u8> {
    let digits = length.max(1).ilog(16) as usize + 1;
    let mut head = Vec::with_capacity(digits + "\r\n".len() + spare);
    head.extend((0..digits).rev().map(|digit| b"0123456789abcdef"[length >> (4 * digit) & 15]));
    head.extend(b"\r\n");
    head
}
