//! Frames as server-sent events.

use bytes::Bytes;
use foldgate_projection::{
    Frame, FrameKind,
    driver::{End, Ping},
};
use serde_json::json;

use super::Budget;
use crate::telemetry::METRICS;

/// An event, built once for any number of streams. It is kept as a chunk of HTTP/1.1, and other
/// versions send the middle of that.
#[derive(Clone)]
pub struct Event {
    chunk: Bytes,
    text_at: usize,
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    Frame(FrameKind),
    Ping,
    End,
}

impl Event {
    /// `None` if the frame is large and the budget is spent.
    pub fn frame(frame: &Frame, budget: &Budget) -> Option<Self> {
        let name = if frame.kind == FrameKind::Patch { "event: patch" } else { "event: snapshot" };
        let (chunk, text_at) =
            chunk(&[name, "\nid: ", &frame.cursor, "\ndata: ", &frame.data, "\n\n"]);
        Some(Self { chunk: budget.hold(chunk)?, text_at, kind: Kind::Frame(frame.kind) })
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
        let (chunk, text_at) = chunk(&[text]);
        Self { chunk: chunk.into(), text_at, kind }
    }

    pub(super) fn count_as_sent(&self) {
        METRICS.sent_bytes.increment(self.text_length() as u64);
        match self.kind {
            Kind::Frame(kind) => METRICS.frame(kind),
            Kind::Ping => METRICS.pings.increment(1),
            Kind::End => {}
        }
    }

    fn text_length(&self) -> usize {
        self.chunk.len() - self.text_at - "\r\n".len()
    }

    pub fn to_bytes(&self, is_chunked: bool) -> Bytes {
        self.chunk.slice_ref(self.bytes(is_chunked))
    }

    pub(super) fn bytes(&self, is_chunked: bool) -> &[u8] {
        if is_chunked { &self.chunk } else { &self.chunk[self.text_at..][..self.text_length()] }
    }
}

/// The parts as one chunk, and where in it they begin.
fn chunk(parts: &[&str]) -> (Vec<u8>, usize) {
    let length = parts.iter().map(|part| part.len()).sum::<usize>();
    let digits = length.max(1).ilog(16) as usize + 1;
    let mut chunk = Vec::with_capacity(digits + length + 4);
    chunk.extend((0..digits).rev().map(|digit| b"0123456789abcdef"[length >> (4 * digit) & 15]));
    ["\r\n"].iter().chain(parts).chain(&["\r\n"]).for_each(|part| chunk.extend(part.as_bytes()));
    (chunk, digits + 2)
}
