//! The frames and views that wait for their readers. They share `max-response-memory`, in which equal
//! ones count once and are compressed once.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock, Weak},
    thread::available_parallelism,
};

use bytes::Bytes;
use flate2::Crc;
use parking_lot::Mutex;
use tokio::sync::{Notify, OnceCell};
use xxhash_rust::xxh3::xxh3_64;

use super::gzip;
use crate::{
    budget::{Budget, Hold, Holder, JointShare, Turns},
    offload::offload,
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
const FULL: Refusal = Refusal::Limit("max-response-memory");
/// This much takes two or three milliseconds to compress, after which another user has a turn.
const COMPRESSED_AT_ONCE: usize = 128 << 10;
static COMPRESSORS: LazyLock<Arc<Turns>> =
    LazyLock::new(|| Turns::new(available_parallelism().map_or(1, usize::from)));

type ByHash = Arc<Mutex<HashMap<u64, Weak<Body>>>>;

pub struct Bodies {
    /// For the usual bodies, and for the huge ones.
    halves: [Arc<Budget>; 2],
    by_hash: ByHash,
}

pub(super) struct Body {
    bytes: Vec<u8>,
    /// As it is sent compressed, and the checksum of its text.
    compressed: OnceCell<(Bytes, Crc)>,
    memory: Arc<JointShare>,
    /// The most that it counts for, so that none is too large ever to be sent.
    limit: usize,
    hash: u64,
    by_hash: ByHash,
}

/// What the slices of a body own.
struct Owner {
    body: Arc<Body>,
    _hold: Option<Hold>,
}

/// What the slices of a compressed body own.
struct CompressedOwner {
    bytes: Bytes,
    _text: Bytes,
}

/// The body of a response that is not a stream.
pub struct ResponseBody {
    pub length: usize,
    /// `None` once its memory has been taken back.
    rest: Arc<Mutex<Option<Bytes>>>,
    /// Unless it is small: what it is made of, and the signal that its memory has been taken back.
    counted: Option<(Weak<Body>, Arc<Notify>, Hold)>,
}

impl Bodies {
    pub fn new(limit: usize) -> Self {
        let half = || Budget::new(limit.div_ceil(2), FULL);
        Self { halves: [half(), half()], by_hash: Arc::default() }
    }

    pub fn response(&self, bytes: Vec<u8>, user: User) -> Result<ResponseBody, Refusal> {
        if bytes.len() <= SMALL {
            return Ok(Bytes::from(bytes).into());
        }
        let body = self.share(bytes);
        let (response, ended) = (ResponseBody::from(body.to_bytes(None)), Arc::new(Notify::new()));
        let (rest, bell) = (response.rest.clone(), ended.clone());
        let hold = body.hold(Holder::new(user, move |_| {
            *rest.lock() = None;
            bell.notify_one();
        }))?;
        Ok(ResponseBody { counted: Some((Arc::downgrade(&body), ended, hold)), ..response })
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
        let (compressed, limit, by_hash) = (OnceCell::new(), half.limit, self.by_hash.clone());
        let body = Arc::new(Body { bytes, compressed, memory, limit, hash, by_hash });
        body.count(body.bytes.len());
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

    /// Compresses `text`, which is the part of it that every reader gets, unless another reader has.
    /// `frame` makes the bytes to send of the blocks.
    pub async fn compress(&self, text: Bytes, user: User, frame: fn(&[u8], &Crc) -> Vec<u8>) {
        let work = async {
            let (mut rest, mut blocks, mut crc) = (text, Vec::new(), Crc::new());
            loop {
                let part = rest.split_to(rest.len().min(COMPRESSED_AT_ONCE));
                let (turn, is_last) = (COMPRESSORS.take(user, 1).await, rest.is_empty());
                (blocks, crc) = offload(move || {
                    let _turn = turn;
                    gzip::deflate(&[], &part, &mut blocks);
                    crc.update(&part);
                    (if is_last { frame(&blocks, &crc) } else { blocks }, crc)
                })
                .await;
                if is_last {
                    self.count(blocks.len());
                    return (blocks.into(), crc);
                }
            }
        };
        self.compressed.get_or_init(|| work).await;
        self.memory.share.settle();
    }

    /// What [`compress`](Self::compress) has made. It keeps the slice `text`, and so its hold.
    pub fn compressed(&self, text: &Bytes) -> Option<(Bytes, &Crc)> {
        let (bytes, crc) = self.compressed.get()?;
        let owner = CompressedOwner { bytes: bytes.clone(), _text: text.clone() };
        Some((Bytes::from_owner(owner), crc))
    }

    fn count(&self, bytes: usize) {
        self.memory.share.change(|amount| self.limit.min(amount + bytes));
        METRICS.response_memory.increment(bytes as f64);
    }
}

impl AsRef<[u8]> for CompressedOwner {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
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
        let compressed = self.compressed.get().map_or(0, |(bytes, _)| bytes.len());
        METRICS.response_memory.decrement((self.bytes.len() + compressed) as f64);
        let by_hash = &mut *self.by_hash.lock();
        if by_hash.get(&self.hash).is_some_and(|body| body.strong_count() == 0) {
            by_hash.remove(&self.hash);
        }
    }
}

impl ResponseBody {
    /// Makes it a body of gzip. Call it before any piece is taken.
    pub async fn compress(&mut self, user: User) -> Result<(), Refusal> {
        let text = self.rest.lock().clone().ok_or(FULL)?;
        let compressed = match &self.counted {
            Some((body, ended, _)) => {
                let body = body.upgrade().ok_or(FULL)?;
                tokio::select! {
                    () = body.compress(text.clone(), user, gzip::whole) => {}
                    () = ended.notified() => {}
                }
                body.compressed(&text).ok_or(FULL)?.0
            }
            None => gzip::gzip(&text).into(),
        };
        self.length = compressed.len();
        *self.rest.lock().as_mut().ok_or(FULL)? = compressed;
        Ok(())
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
        Self { length: bytes.len(), rest: Arc::new(Mutex::new(Some(bytes))), counted: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An empty answer would pass for an empty page of a log.
    #[tokio::test]
    async fn a_response_that_has_lost_its_memory_fails_and_is_never_empty() {
        let bodies = Bodies::new(200_000);
        let noise = |length| std::iter::repeat_with(|| fastrand::u8(..)).take(length).collect();
        let mut large = bodies.response(noise(65_000), User::NOBODY).unwrap();
        let mut small = bodies.response(noise(25_000), User::NOBODY).unwrap();
        // Both fit as text, but not with a compressed form beside them.
        small.compress(User::NOBODY).await.unwrap();
        assert_eq!((large.length, large.next_piece()), (65_000, None));
        assert!(large.compress(User::NOBODY).await.is_err());
    }
}
