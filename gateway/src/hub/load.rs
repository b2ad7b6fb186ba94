//! Folds a session from its checkpoint or from the start, out of sight of its viewers.

use std::time::Duration;

use foldgate_projection::Fold;
use tokio::{sync::SemaphorePermit, time::Instant};

use super::{
    Hub, Refusal, checkpoints,
    memory::Charge,
    reader::{Batch, Check, Reader},
};
use crate::{
    clock::unix_millis,
    log::{self, Access},
    offload::{LARGE, offload_if_large},
    session_id::SessionId,
    telemetry::METRICS,
};

/// How long a new request waits for its turn at a long load.
const QUEUE_WAIT: Duration = Duration::from_secs(2);
/// A second pass places every late entry that the gap buffer can hold. This bounds the odd case.
const MOST_PASSES: usize = 4;

/// What a load is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Purpose {
    /// A session that nobody has open yet, which limits may refuse.
    Open,
    /// A new fold for viewers who are waiting on their connections.
    Replace,
    /// The same, where any checkpoint may have the hole in it.
    Repair,
}

pub(super) struct Loaded {
    pub fold: Fold,
    pub reader: Reader,
    pub charge: Charge,
    /// The position of the checkpoint that it began from, or 0.
    pub restored_at: u64,
    /// How much of the log its last pass read.
    pub log_bytes: usize,
}

struct Loader<'a> {
    hub: &'a Hub,
    session: &'a SessionId,
    purpose: Purpose,
    turn: Option<SemaphorePermit<'a>>,
}

#[tracing::instrument(name = "cold load", skip_all, fields(%session, ?purpose, events))]
pub(super) async fn load(
    hub: &Hub,
    session: &SessionId,
    purpose: Purpose,
) -> Result<Loaded, Refusal> {
    let began = Instant::now();
    let mut loader = Loader { hub, session, purpose, turn: None };
    let mut loaded = match purpose {
        Purpose::Repair => None,
        _ => loader.continue_checkpoint().await?,
    };
    for _ in 0..MOST_PASSES {
        let fold = match loaded.as_ref().map(|loaded| loaded.fold.refold()) {
            Some(None) => break,
            Some(Some(refold)) => refold,
            None => loader.empty_fold(),
        };
        let earlier = loaded.map(|loaded| loaded.reader);
        loaded = loader.pass(fold, Reader::default()).await?;
        // The late entries that one pass hands to the next are only good for the same log.
        if let Some(mut earlier) = earlier
            && earlier.next(&*hub.log, session, Access::Bulk, Check::Trail).await?.is_none()
        {
            loaded = None;
        }
    }
    let mut loaded = loaded
        .ok_or_else(|| log::Error::Refused("the log keeps changing while it is read".into()))?;
    loaded.charge.measure(&mut loaded.fold);
    loader.check_memory().await?;
    tracing::Span::current().record("events", loaded.fold.position());
    METRICS.cold_load.record(began.elapsed());
    Ok(loaded)
}

impl Loader<'_> {
    fn empty_fold(&self) -> Fold {
        Fold::new(self.session.as_str(), self.hub.registry(), self.hub.settings.limits())
    }

    async fn continue_checkpoint(&mut self) -> Result<Option<Loaded>, Refusal> {
        let Some((fold, reader)) =
            checkpoints::restore(self.hub, self.session, self.empty_fold()).await
        else {
            return Ok(None);
        };
        let loaded = self.pass(fold, reader).await?;
        METRICS.checkpoint(if loaded.is_some() { "used" } else { "ignored" });
        Ok(loaded)
    }

    /// Reads to the end of the log. `None` if the log does not continue from `reader`, or changes.
    async fn pass(
        &mut self,
        mut fold: Fold,
        mut reader: Reader,
    ) -> Result<Option<Loaded>, Refusal> {
        let (log, restored_at) = (&*self.hub.log, fold.position());
        let mut charge = self.hub.memory.charge();
        let first = reader.next(log, self.session, Access::Bulk, Check::Trail).await?;
        let mut next = first.filter(|batch| batch.overlapped || restored_at == 0);
        let mut log_bytes = 0;
        while let Some(batch) = next {
            let (bytes, more) = (batch.bytes, batch.more);
            log_bytes += bytes;
            if !more {
                let mut fold = fold_batch(fold, batch).await;
                let wait = self.hub.settings.gap_wait.as_millis() as u64;
                fold.skip_holes(unix_millis().saturating_sub(wait));
                METRICS.count(fold.take_counts());
                return Ok(Some(Loaded { fold, reader, charge, restored_at, log_bytes }));
            }
            if log_bytes > LARGE {
                self.take_turn().await?;
            }
            // The next page is on its way while this one is folded.
            let read;
            (read, fold) = tokio::join!(
                reader.next(log, self.session, Access::Bulk, Check::LastEntry),
                fold_batch(fold, batch)
            );
            next = read?;
            charge.grow(&mut fold, bytes);
            self.check_memory().await?;
        }
        Ok(None)
    }

    /// Short logs never get here, so they never queue behind long ones.
    async fn take_turn(&mut self) -> Result<(), Refusal> {
        if self.turn.is_none() {
            let wait = if self.purpose == Purpose::Open { QUEUE_WAIT } else { Duration::MAX };
            let turn = tokio::time::timeout(wait, self.hub.cold_loads.acquire()).await;
            self.turn = turn.map_err(|_| Refusal::Limit("max-cold-loads"))?.ok();
        }
        Ok(())
    }

    async fn check_memory(&self) -> Result<(), Refusal> {
        if self.purpose == Purpose::Open { self.hub.make_room().await } else { Ok(()) }
    }
}

async fn fold_batch(mut fold: Fold, batch: Batch) -> Fold {
    offload_if_large(batch.bytes, move || {
        // A hole is as old as the entry after it, so history's holes are not waited for again.
        let now = unix_millis();
        batch.fold_into(&mut fold, |id| id.millis.min(now));
        fold
    })
    .await
}
