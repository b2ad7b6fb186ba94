//! Frames as server-sent events.

use bytes::Bytes;
use foldgate_projection::{
    Frame, FrameKind,
    driver::{End, Ping},
};
use serde_json::json;

use crate::telemetry::METRICS;

pub fn frame(frame: &Frame) -> Bytes {
    METRICS.frame(frame.kind);
    let name = if frame.kind == FrameKind::Patch { "patch" } else { "snapshot" };
    ["event: ", name, "\nid: ", &frame.cursor, "\ndata: ", &frame.data, "\n\n"].concat().into()
}

pub fn ping(ping: Ping) -> Bytes {
    METRICS.pings.increment(1);
    format!("event: ping\ndata: {}\n\n", json!(ping)).into()
}

pub fn end(end: &End) -> Bytes {
    format!("{}event: end\ndata: {}\n\n", retry(), json!(end)).into()
}

/// Tells an `EventSource` when to come back: at a time of its own, so that a crowd does not return
/// together.
fn retry() -> String {
    format!("retry: {}\n", fastrand::u32(250..2000))
}
