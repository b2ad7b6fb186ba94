//! The one task that reads a session's log and writes its fold. Since there is only one, a read can
//! never land in a later generation than it began in.

use std::{sync::Arc, time::Duration};

use foldgate_projection::{Fold, Reason, driver::LogHealth};
use futures_util::future::OptionFuture;
use tokio::time::{Instant, sleep_until};
use tracing::{Instrument, Span};

use super::{
    Hub, Refusal, checkpoints,
    load::{Loaded, Purpose, load},
    memory::Charge,
    pace::Pace,
    reader::{Batch, Check, Reader},
    session::{Session, State, Waiter},
};
use crate::{
    clock::unix_millis,
    log::{self, Access, EntryId},
    offload::offload_if_large,
    telemetry::METRICS,
};

/// A producer that is always late must not keep its session loading. The rest follows the log's
/// size and not the repair's duration, which an outage would stretch.
const REST_AFTER_REPAIR_PER_MIB: Duration = Duration::from_millis(100);

pub(super) struct Driver {
    hub: Arc<Hub>,
    session: Arc<Session>,
    pace: Pace,
    reader: Reader,
    charge: Charge,
    checkpoints: checkpoints::Schedule,
    /// Why the fold must be replaced, if it must.
    stale: Option<Reason>,
    next_repair: Instant,
    /// The time in the id of the first entry that lanes have not heard of.
    unpublished: Option<u64>,
}

impl Driver {
    pub fn new(hub: Arc<Hub>, session: Arc<Session>) -> Self {
        METRICS.sessions.increment(1);
        Self {
            pace: Pace::new(hub.log.signals().watch(&session.id)),
            reader: Reader::default(),
            charge: hub.memory.charge(),
            checkpoints: checkpoints::Schedule::after(0),
            stale: Some(Reason::Open),
            next_repair: Instant::now(),
            unpublished: None,
            hub,
            session,
        }
    }

    pub async fn run(mut self) {
        let mut alarm = None;
        loop {
            let signalled = tokio::select! {
                biased;
                () = self.session.attention.notified() => false,
                () = self.pace.signal() => true,
                Some(()) = OptionFuture::from(alarm.map(sleep_until)) => false,
            };
            let eviction = self.session.evicted_at(self.hub.settings.linger);
            if eviction.is_some_and(|at| at <= Instant::now())
                && self.hub.evict(&self.session, false)
            {
                return;
            }
            let (waiters, redefined) = self.take_requests();
            let is_due = self.pace.next_read().is_some_and(|due| due <= Instant::now());
            if signalled || is_due || redefined || !waiters.is_empty() {
                let outcome = self.catch_up(signalled, &waiters).await;
                self.conclude(waiters, outcome);
            }
            let (position, next_frame) = self.publish();
            self.pace.meet(next_frame);
            if self.stale.is_none() {
                self.checkpoints
                    .save_if_due(&self.hub, &self.session, &self.reader, position)
                    .await;
            }
            alarm = [self.pace.next_read(), next_frame, eviction].into_iter().flatten().min();
        }
    }

    /// The requests that wait, and whether the definitions have changed.
    fn take_requests(&mut self) -> (Vec<Waiter>, bool) {
        let mut state = self.session.lock();
        self.pace.follow(state.lanes.fastest_cadence());
        let redefined = std::mem::take(&mut state.definitions_changed);
        if redefined {
            self.stale.get_or_insert(Reason::ProjectionChanged);
        }
        (self.session.take_waiters(), redefined)
    }

    /// Brings the fold up to the end of the log, replacing it if it must.
    async fn catch_up(&mut self, signalled: bool, waiters: &[Waiter]) -> Result<(), Refusal> {
        let mut check = self.pace.begin(signalled);
        let mut may_repair = !waiters.is_empty() || self.next_repair <= Instant::now();
        loop {
            if let Some(reason) = self.stale {
                let request = waiters.first().map_or_else(Span::none, |waiter| waiter.span.clone());
                // Boxed, or every idle session would carry the room for a load.
                Box::pin(self.replace_fold(reason).instrument(request)).await?;
                (check, may_repair) = (Check::LastEntry, false);
            }
            if !self.read_tail(check).await? {
                self.stale = Some(Reason::LogChanged);
            } else if may_repair
                && self.session.lock().fold.as_ref().is_some_and(Fold::has_late_entries)
            {
                self.stale = Some(Reason::GapRepaired);
            } else {
                return Ok(());
            }
        }
    }

    /// Folds the entries that are new. `false` if the log is no longer the one that was folded.
    async fn read_tail(&mut self, mut check: Check) -> Result<bool, Refusal> {
        let mut access = self.pace.access();
        let mut found = false;
        loop {
            let Some(batch) =
                self.reader.next(&*self.hub.log, &self.session.id, access, check).await?
            else {
                return Ok(false);
            };
            let more = batch.more;
            found |= !batch.entries.is_empty();
            self.fold(batch).await;
            self.pace.found(found);
            // Only a `Watch` read asks for a signal, so one must come last before waiting for it.
            access = match access {
                _ if more => Access::Bulk,
                Access::Poll | Access::Bulk if !self.pace.is_busy() => Access::Watch,
                _ => return Ok(true),
            };
            check = Check::LastEntry;
            self.publish();
        }
    }

    async fn fold(&mut self, batch: Batch) {
        self.unpublished =
            self.unpublished.or(batch.entries.first().and_then(|entry| entry.id.time()));
        let (session, bytes, now) = (self.session.clone(), batch.bytes, unix_millis());
        let fold = move || {
            let State { fold: Some(fold), last_entry, .. } = &mut *session.lock() else { return };
            fold.tidy(now);
            if !batch.entries.is_empty() {
                *last_entry = Some(now);
                batch.fold_into(fold, |_| now);
            }
        };
        offload_if_large(bytes, fold).await;
        if let Some(fold) = &mut self.session.lock().fold {
            self.charge.grow(fold, bytes);
            self.session.set_size(self.charge.bytes());
        }
    }

    async fn replace_fold(&mut self, reason: Reason) -> Result<(), Refusal> {
        let (purpose, span) = match reason {
            Reason::Open => (Purpose::Open, Span::current()),
            Reason::GapRepaired => {
                (Purpose::Repair, tracing::info_span!("gap repair", session = %self.session.id))
            }
            _ => (Purpose::Replace, Span::current()),
        };
        let Loaded { fold, reader, charge, restored_at, log_bytes } =
            load(&self.hub, &self.session.id, purpose).instrument(span).await?;
        if purpose == Purpose::Repair {
            METRICS.gaps_repaired.increment(1);
            let mebibytes = log_bytes.div_ceil(1 << 20) as u32;
            self.next_repair = Instant::now() + REST_AFTER_REPAIR_PER_MIB * mebibytes;
        }
        self.session.set_size(charge.bytes());
        self.session.replace_fold(fold, reason, reader.last_id().and_then(EntryId::time));
        (self.reader, self.charge, self.stale) = (reader, charge, None);
        self.checkpoints = checkpoints::Schedule::after(restored_at);
        Ok(())
    }

    /// Answers the waiters, and plans the next read.
    fn conclude(&mut self, waiters: Vec<Waiter>, outcome: Result<(), Refusal>) {
        let state = &mut *self.session.lock();
        let health = if outcome.is_ok() { LogHealth::Ok } else { LogHealth::Unreachable };
        if std::mem::replace(&mut state.health, health) != health {
            state.lanes.wake_all();
            if let Err(refusal @ Refusal::Log(log::Error::Refused(_))) = &outcome {
                tracing::warn!(session = %self.session.id, "cannot read the log: {refusal}");
            }
        }
        match (&outcome, &mut state.fold) {
            (Ok(()), Some(fold)) => {
                let hole = skip_holes(fold, &waiters, self.hub.settings.gap_wait);
                let repair = fold.has_late_entries().then_some(self.next_repair);
                self.pace.succeeded(hole.into_iter().chain(repair).min());
            }
            _ => self.pace.failed(),
        }
        for waiter in waiters {
            let _ = waiter.reply.send(outcome.clone());
        }
    }

    /// Wakes the viewers that are due. Gives the fold's position, and when to call again.
    fn publish(&mut self) -> (u64, Option<Instant>) {
        let State { fold: Some(fold), lanes, .. } = &mut *self.session.lock() else {
            return (0, None);
        };
        (fold.position(), lanes.publish(fold, self.pace.beat(), self.unpublished.take()))
    }
}

/// Gives up on the holes that have had their time or that a waiter is already past, and says when
/// the next will have had its time.
fn skip_holes(fold: &mut Fold, waiters: &[Waiter], wait: Duration) -> Option<Instant> {
    fold.waiting_since()?;
    let deadline = unix_millis().saturating_sub(wait.as_millis() as u64);
    fold.skip_holes(deadline);
    for cursor in waiters.iter().filter_map(|waiter| waiter.cursor.as_deref()) {
        fold.catch_up_with(cursor);
    }
    METRICS.count(fold.take_counts());
    Some(Instant::now() + Duration::from_millis(fold.waiting_since()?.saturating_sub(deadline)))
}

/// If the task ends in a panic, this sends its viewers off to reconnect.
impl Drop for Driver {
    fn drop(&mut self) {
        self.hub.evict(&self.session, true);
        self.session.close();
        METRICS.sessions.decrement(1);
    }
}
