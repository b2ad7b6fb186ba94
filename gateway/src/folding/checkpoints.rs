//! Saves a long session's fold now and then, so that a cold replica folds only the tail.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use foldgate_projection::Fold;
use xxhash_rust::xxh3::xxh3_64;

use super::reader::LogReader;
use crate::{
    log::{self, Access, Edition, EntryId, Erasure, Log, PageRequest, Streams},
    offload::offload,
    session_id::SessionId,
    telemetry::METRICS,
};

/// One in Redis is soon replaced, and one in the archive is kept.
const ZSTD_LEVEL: i32 = 1;
const LASTING_ZSTD_LEVEL: i32 = 12;

/// Takes the fold's state now, and sends it in the background. Gives how long the first took, and
/// whether the fold had a state to give.
pub fn save(
    log: &Arc<dyn Log>,
    session: &SessionId,
    fold: &Fold,
    reader: &LogReader,
) -> (Duration, bool) {
    let began = Instant::now();
    let Some(fold) = fold.checkpoint() else { return (began.elapsed(), false) };
    let (log, session, reader) = (log.clone(), session.clone(), reader.clone());
    tokio::spawn(async move { send(log.streams(), &session, fold, reader).await });
    (began.elapsed(), true)
}

/// Stores the state of a fold, which has all that `reader` has read.
pub async fn send(log: &dyn Streams, session: &SessionId, fold: Vec<u8>, reader: LogReader) {
    let (last, edition) = (reader.last_id().unwrap_or_default(), reader.edition());
    let Some(checkpoint) = offload(move || encode(&reader, &fold, ZSTD_LEVEL)).await else {
        return;
    };
    let saved = log.save_checkpoint(session, &checkpoint).await;
    METRICS.checkpoints.count(if saved.is_ok() { "saved" } else { "unsaved" });
    if let Err(error) = saved {
        tracing::debug!(%session, %error, "cannot save a checkpoint");
    } else if is_gone(log, session, last, edition).await.unwrap_or_default() {
        // The session may have been erased or purged while this was on its way.
        let _ = log.drop_checkpoint(session).await;
    }
}

/// Whether that edition of the log, which had this entry, has been erased, purged or deleted since.
async fn is_gone(
    log: &dyn Streams,
    session: &SessionId,
    last: EntryId,
    edition: Edition,
) -> log::Result<bool> {
    let page = log.read_live(PageRequest::bulk(session, last, 1)).await?;
    Ok(Erasure::edition_of(log.erasure(session).await?.as_ref()) > edition
        || (page.entries.first().is_none_or(|entry| entry.id != last.without_era())
            && log.head(session, Access::Bulk).await?.removed == 0))
}

/// A checkpoint for the archive. `None` if the fold has no state to give.
pub fn lasting(fold: &Fold, reader: &LogReader) -> Option<Vec<u8>> {
    encode(reader, &fold.checkpoint()?, LASTING_ZSTD_LEVEL)
}

/// A hash of the rest, and then as zstd: the reader as a line of JSON, and the fold.
fn encode(reader: &LogReader, fold: &[u8], level: i32) -> Option<Vec<u8>> {
    let plain = [&serde_json::to_vec(reader).ok()?[..], b"\n", fold].concat();
    let body = zstd::bulk::compress(&plain, level).ok()?;
    Some([&xxh3_64(&body).to_le_bytes()[..], &body].concat())
}

/// How large a checkpoint is once it is unpacked. `None` if it is damaged or of another format.
pub fn unpacked_size(checkpoint: &[u8]) -> Option<usize> {
    zstd::zstd_safe::get_frame_content_size(checkpoint.get(8..)?).ok()??.try_into().ok()
}

pub fn decode(checkpoint: &[u8], empty: Fold) -> Option<(Fold, LogReader)> {
    let (_, body) = checkpoint
        .split_first_chunk()
        .filter(|(hash, body)| **hash == xxh3_64(body).to_le_bytes())?;
    let plain = zstd::bulk::decompress(body, unpacked_size(checkpoint)?).ok()?;
    let (reader, fold) = plain.split_at(memchr::memchr(b'\n', &plain)? + 1);
    Some((empty.restore(fold).ok()?, serde_json::from_slice(reader).ok()?))
}

/// A log of large entries is as slow to load as one of many, so this many bytes count as an event.
const BYTES_PER_EVENT: u64 = 512;
/// Saving may take at most this share of a session's time, however large it grows.
const TIME_SHARE: u32 = 100;
const LONGEST_REST: Duration = Duration::from_secs(60);

/// When a session is due a checkpoint.
#[derive(Default)]
pub struct CheckpointTimer {
    /// The fold's position now, and at the last checkpoint.
    pub position: u64,
    pub saved_position: u64,
    pub unsaved_bytes: usize,
    pub not_before: Option<Instant>,
}

impl CheckpointTimer {
    pub fn is_due(&self, now: Instant, every: u64) -> bool {
        let events = self.position.saturating_sub(self.saved_position);
        every > 0
            && events.max(self.unsaved_bytes as u64 / BYTES_PER_EVENT) >= every
            && self.not_before.is_none_or(|rested| rested <= now)
    }

    pub fn tried(&mut self, now: Instant, took: Duration, is_saved: bool) {
        // Even a try that took no time must not be made again before something has happened.
        let rest = (took * TIME_SHARE).clamp(Duration::from_millis(1), LONGEST_REST);
        self.not_before = Some(now + rest);
        if is_saved {
            (self.saved_position, self.unsaved_bytes) = (self.position, 0);
        }
    }
}
