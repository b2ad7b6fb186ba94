//! What waits for a socket, and how it becomes the bytes that are sent.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;

use super::{
    bodies::Body,
    gzip::GzipStream,
    sse::{chunk, inside},
};
use crate::user::User;

/// How a connection's events are sent.
#[derive(Clone, Copy)]
pub struct Framing {
    /// In chunks of HTTP/1.1.
    pub is_chunked: bool,
    pub is_gzip: bool,
}

/// An event or the rest of one. A tagged event is two parts, so that the larger can be shared.
pub(super) struct Part {
    pub watch: usize,
    pub bytes: Bytes,
    pub ends_event: bool,
    /// What it is a slice of, if that counts in `max-response-memory`.
    pub body: Option<Arc<Body>>,
    /// It is text that has yet to be compressed.
    pub awaits_gzip: bool,
}

impl Framing {
    pub(super) fn frame(self, parts: &[&[u8]]) -> Bytes {
        if self.is_chunked { chunk(parts).0.into() } else { parts.concat().into() }
    }
}

impl Part {
    /// For the part that leaves next: makes it the bytes to send. `false` if it is large, and nobody
    /// has compressed it yet.
    pub fn prepare(&mut self, gzip: &mut Option<Box<GzipStream>>, framing: Framing) -> bool {
        let Some(gzip) = gzip.as_mut().filter(|_| self.awaits_gzip) else { return true };
        self.bytes = match &self.body {
            None => gzip.small(self.watch, &self.bytes, |parts| framing.frame(parts)),
            Some(body) => {
                let Some((chunk, crc)) = body.compressed(&self.bytes) else { return false };
                gzip.pass(crc);
                if framing.is_chunked { chunk } else { inside(chunk) }
            }
        };
        self.awaits_gzip = false;
        true
    }

    pub fn compression(&self, user: User) -> BoxFuture<'static, ()> {
        let (body, text) = (self.body.clone(), self.bytes.clone());
        Box::pin(async move {
            if let Some(body) = body {
                body.compress(text, user, |blocks, _| chunk(&[blocks]).0).await;
            }
        })
    }
}
