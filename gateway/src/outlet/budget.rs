//! One limit for the large bodies that wait for their readers, in which equal ones count once.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use bytes::Bytes;
use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use crate::telemetry::METRICS;

/// A large body goes out in pieces, so that a slow reader can be told from one that has stopped.
pub const PIECE: usize = 32 << 10;
/// Bodies over this size have one half of the budget, so that a few cannot shut out the usual ones.
const HUGE: usize = 1 << 20;

pub struct Budget {
    half: usize,
    held: Arc<Mutex<Held>>,
}

#[derive(Default)]
struct Held {
    /// Of the usual bodies, and of the huge ones.
    bytes: [usize; 2],
    by_hash: HashMap<u64, Weak<Body>>,
}

struct Body {
    bytes: Vec<u8>,
    hash: u64,
    held: Arc<Mutex<Held>>,
}

struct Share(Arc<Body>);

impl Budget {
    pub fn new(limit: usize) -> Self {
        Self { half: limit.div_ceil(2), held: Arc::default() }
    }

    /// The body, which counts until its last slice is dropped. `None` if the budget is spent. The
    /// body that spends it is let through, so that none is too large ever to be sent.
    pub fn hold(&self, bytes: Vec<u8>) -> Option<Bytes> {
        if bytes.len() <= PIECE {
            return Some(bytes.into());
        }
        let hash = xxh3_64(&bytes);
        let known = self.held.lock().by_hash.get(&hash).and_then(Weak::upgrade);
        if let Some(equal) = known.filter(|known| known.bytes == bytes) {
            return Some(Bytes::from_owner(Share(equal)));
        }
        let mut held = self.held.lock();
        let spent = &mut held.bytes[usize::from(bytes.len() > HUGE)];
        if *spent >= self.half {
            return None;
        }
        *spent += bytes.len();
        METRICS.response_memory.increment(bytes.len() as f64);
        let body = Arc::new(Body { bytes, hash, held: self.held.clone() });
        held.by_hash.insert(hash, Arc::downgrade(&body));
        Some(Bytes::from_owner(Share(body)))
    }
}

impl AsRef<[u8]> for Share {
    fn as_ref(&self) -> &[u8] {
        &self.0.bytes
    }
}

impl Drop for Body {
    fn drop(&mut self) {
        let mut held = self.held.lock();
        held.bytes[usize::from(self.bytes.len() > HUGE)] -= self.bytes.len();
        METRICS.response_memory.decrement(self.bytes.len() as f64);
        if held.by_hash.get(&self.hash).is_some_and(|body| body.strong_count() == 0) {
            held.by_hash.remove(&self.hash);
        }
    }
}
