//! The frames and views that wait for their readers. They share `max-response-memory`, in which equal
//! ones count once.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use bytes::Bytes;
use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    budget::{Budget, Hold, Holder, JointShare},
    refusal::Refusal,
    telemetry::METRICS,
    user::User,
};

/// A large body goes out in pieces, so that a slow reader can be told from one that has stopped.
pub const PIECE: usize = 32 << 10;
/// A body up to this size is not counted. A viewer has one at most, so `max-viewers` bounds those.
pub(super) const SMALL: usize = 4 << 10;
/// Bodies over this size have one half of the limit, so that the usual ones need not end them.
const HUGE: usize = 1 << 20;

type ByHash = Arc<Mutex<HashMap<u64, Weak<Body>>>>;

pub struct Bodies {
    /// For the usual bodies, and for the huge ones.
    halves: [Arc<Budget>; 2],
    by_hash: ByHash,
}

pub(super) struct Body {
    bytes: Vec<u8>,
    memory: Arc<JointShare>,
    hash: u64,
    by_hash: ByHash,
}

/// What the slices of a body own.
struct Owner {
    body: Arc<Body>,
    _hold: Option<Hold>,
}

/// The body of a response that is not a stream.
pub struct ResponseBody {
    /// `None` once its memory has been taken back.
    rest: Arc<Mutex<Option<Bytes>>>,
    _hold: Option<Hold>,
}

impl Bodies {
    pub fn new(limit: usize) -> Self {
        let half = || Budget::new(limit.div_ceil(2), Refusal::Limit("max-response-memory"));
        Self { halves: [half(), half()], by_hash: Arc::default() }
    }

    pub fn response(&self, bytes: Vec<u8>, user: User) -> Result<ResponseBody, Refusal> {
        if bytes.len() <= SMALL {
            return Ok(Bytes::from(bytes).into());
        }
        let body = self.share(bytes);
        let ResponseBody { rest, .. } = body.to_bytes(None).into();
        let taken = rest.clone();
        let hold = body.hold(Holder::new(user, move |_| *taken.lock() = None))?;
        Ok(ResponseBody { rest, _hold: Some(hold) })
    }

    /// The one body with these bytes. It counts for nobody until it is held.
    pub(super) fn share(&self, bytes: Vec<u8>) -> Arc<Body> {
        let hash = xxh3_64(&bytes);
        let known = self.by_hash.lock().get(&hash).and_then(Weak::upgrade);
        if let Some(equal) = known.filter(|known| known.bytes == bytes) {
            return equal;
        }
        let half = &self.halves[usize::from(bytes.len() > HUGE)];
        let memory = JointShare::new(half, || {});
        // So that none is too large ever to be sent.
        memory.share.change(|_| bytes.len().min(half.limit));
        METRICS.response_memory.increment(bytes.len() as f64);
        let body = Arc::new(Body { bytes, memory, hash, by_hash: self.by_hash.clone() });
        self.by_hash.lock().insert(hash, Arc::downgrade(&body));
        body
    }
}

impl Body {
    pub fn hold(&self, holder: Holder) -> Result<Hold, Refusal> {
        let hold = self.memory.hold(holder);
        hold.claim().map(|()| hold)
    }

    /// The hold lasts until their last slice is dropped.
    pub fn to_bytes(self: &Arc<Self>, hold: Option<Hold>) -> Bytes {
        Bytes::from_owner(Owner { body: self.clone(), _hold: hold })
    }
}

impl AsRef<[u8]> for Owner {
    fn as_ref(&self) -> &[u8] {
        &self.body.bytes
    }
}

impl Drop for Body {
    fn drop(&mut self) {
        self.memory.share.change(|_| 0);
        METRICS.response_memory.decrement(self.bytes.len() as f64);
        let by_hash = &mut *self.by_hash.lock();
        if by_hash.get(&self.hash).is_some_and(|body| body.strong_count() == 0) {
            by_hash.remove(&self.hash);
        }
    }
}

impl ResponseBody {
    pub fn length(&self) -> usize {
        self.rest.lock().as_ref().map_or(0, Bytes::len)
    }

    /// An empty one after the last. `None` if the rest has been dropped, to make room for others.
    pub fn next_piece(&self) -> Option<Bytes> {
        let mut rest = self.rest.lock();
        let length = rest.as_ref()?.len().min(PIECE);
        // A copy, or a piece would keep the whole for as long as it waits.
        Some(Bytes::copy_from_slice(&rest.as_mut()?.split_to(length)))
    }
}

impl From<Bytes> for ResponseBody {
    fn from(bytes: Bytes) -> Self {
        Self { rest: Arc::new(Mutex::new(Some(bytes))), _hold: None }
    }
}
