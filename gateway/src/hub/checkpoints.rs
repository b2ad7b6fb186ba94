//! Saves a long session's fold now and then, so that a cold replica folds only the tail.

use std::time::Duration;

use foldgate_projection::Fold;
use tokio::time::Instant;
use xxhash_rust::xxh3::xxh3_64;

use super::{Hub, reader::Reader, session::Session};
use crate::{offload::offload, session_id::SessionId, telemetry::METRICS};

/// Saving may take at most this share of a session's time, however large it grows.
const TIME_SHARE: u32 = 100;

pub(super) struct Schedule {
    position: u64,
    not_before: Instant,
}

impl Schedule {
    pub fn after(position: u64) -> Self {
        Self { position, not_before: Instant::now() }
    }

    pub async fn save_if_due(
        &mut self,
        hub: &Hub,
        session: &Session,
        reader: &Reader,
        position: u64,
    ) {
        let every = hub.settings.checkpoint_every;
        if every == 0
            || position.saturating_sub(self.position) < every
            || Instant::now() < self.not_before
        {
            return;
        }
        let began = Instant::now();
        let encoded =
            session.render(|state| encode(reader, &state.fold.as_ref()?.checkpoint()?)).await;
        self.not_before =
            Instant::now() + (began.elapsed() * TIME_SHARE).min(Duration::from_secs(60));
        let Some(checkpoint) = encoded else { return };
        self.position = position;
        let (log, id) = (hub.log.clone(), session.id.clone());
        tokio::spawn(async move {
            let saved = log.save_checkpoint(&id, &checkpoint).await;
            METRICS.checkpoint(if saved.is_ok() { "saved" } else { "unsaved" });
            if let Err(error) = saved {
                tracing::debug!(session = %id, %error, "cannot save a checkpoint");
            }
        });
    }
}

/// A checkpoint is only a cache, so every failure here means folding from the start.
pub(super) async fn restore(hub: &Hub, session: &SessionId, empty: Fold) -> Option<(Fold, Reader)> {
    if hub.settings.checkpoint_every == 0 {
        return None;
    }
    let checkpoint = hub.log.load_checkpoint(session).await.ok()??;
    let restored = offload(move || decode(&checkpoint, empty)).await;
    if restored.is_none() {
        METRICS.checkpoint("ignored");
    }
    restored
}

/// A hash of the rest, the reader as a line of JSON, and the fold.
fn encode(reader: &Reader, fold: &[u8]) -> Option<Vec<u8>> {
    let body = [&serde_json::to_vec(reader).ok()?[..], b"\n", fold].concat();
    Some([&xxh3_64(&body).to_le_bytes()[..], &body].concat())
}

fn decode(checkpoint: &[u8], empty: Fold) -> Option<(Fold, Reader)> {
    let (_, body) = checkpoint
        .split_first_chunk()
        .filter(|(hash, body)| **hash == xxh3_64(body).to_le_bytes())?;
    let (reader, fold) = body.split_at(body.iter().position(|byte| *byte == b'\n')? + 1);
    Some((empty.restore(fold).ok()?, serde_json::from_slice(reader).ok()?))
}
