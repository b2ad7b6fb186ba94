//! The one task that reads a session's log and writes its fold. Since there is only one, a read can
//! never land in a later generation than it began in.

use std::{sync::Arc, time::Duration};

use foldgate_projection::{Fold, LogHealth, Reason};
use tokio::time::{Instant, sleep_until};
use tracing::{Instrument, Span};

use super::{
    Hub, Refusal, checkpoints,
    load::{Loaded, Purpose, load},
    memory::Charge,
    offload_if,
    reader::{Batch, Check, Reader},
    session::{Session, State, Waiter},
};
use crate::{
    clock::unix_millis,
    log::{self, Access, EntryId, Watch},
    telemetry::METRICS,
};

/// A busy log is read at its fastest viewer's cadence, but at least this often, which bounds the
/// delay of an event that should be published at once.
const SLOWEST_PACE: Duration = Duration::from_millis(33);
const UNWATCHED_PACE: Duration = Duration::from_millis(250);
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// After this long without an entry, the next one may be from a log that was recreated meanwhile.
const QUIET: Duration = Duration::from_secs(1);
/// Stream ids before 2001 are a producer's own numbers, not times.
const EARLIEST_TIMESTAMP: u64 = 1_000_000_000_000;

pub(super) struct Driver {
    hub: Arc<Hub>,
    session: Arc<Session>,
    watch: Watch,
    reader: Reader,
    charge: Charge,
    checkpoints: checkpoints::Schedule,
    /// Why the fold must be replaced, if it must.
    stale: Option<Reason>,
    next_repair: Instant,
    last_entry: Instant,
    /// When to read again without a signal.
    next_read: Option<Instant>,
    /// The last read found entries, so the next comes on a timer, whatever is signalled.
    busy: bool,
    /// The time in the id of the first entry that lanes have not heard of.
    unpublished: Option<u64>,
}

impl Driver {
    pub fn new(hub: Arc<Hub>, session: Arc<Session>) -> Self {
        METRICS.sessions.increment(1);
        Self {
            watch: hub.log.signals().watch(&session.id),
            reader: Reader::default(),
            charge: hub.memory.charge(),
            checkpoints: checkpoints::Schedule::after(0),
            stale: Some(Reason::Open),
            next_repair: Instant::now(),
            last_entry: Instant::now(),
            next_read: None,
            busy: false,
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
                () = self.watch.changed(), if !self.busy => true,
                () = sleep_until(alarm.unwrap_or(self.last_entry)), if alarm.is_some() => false,
            };
            if self.lingers_until().is_some_and(|end| end <= Instant::now())
                && self.hub.evict(&self.session, false)
            {
                return;
            }
            let (waiters, redefined) = self.take_requests();
            let is_due = self.next_read.is_some_and(|due| due <= Instant::now());
            if signalled || is_due || redefined || !waiters.is_empty() {
                let outcome = self.catch_up(signalled, &waiters).await;
                self.answer(waiters, outcome);
            }
            let (position, next_frame) = self.publish();
            if self.stale.is_none() {
                self.checkpoints
                    .save_if_due(&self.hub, &self.session, &self.reader, position)
                    .await;
            }
            alarm = [self.next_read, next_frame, self.lingers_until()].into_iter().flatten().min();
        }
    }

    fn lingers_until(&self) -> Option<Instant> {
        let state = self.session.state.lock();
        (state.visits == 0)
            .then(|| state.left.map_or(self.last_entry, |left| left + self.hub.settings.linger))
    }

    /// The requests that wait, and whether the definitions have changed.
    fn take_requests(&mut self) -> (Vec<Waiter>, bool) {
        let mut state = self.session.state.lock();
        let redefined = std::mem::take(&mut state.definitions_changed);
        if redefined {
            self.stale.get_or_insert(Reason::ProjectionChanged);
        }
        if self.busy
            && let Some(pace) = state.lanes.fastest_cadence()
        {
            self.next_read = self.next_read.min(Some(Instant::now() + pace));
        }
        (std::mem::take(&mut state.waiting), redefined)
    }

    /// Brings the fold up to the end of the log, replacing it if it must.
    async fn catch_up(&mut self, signalled: bool, waiters: &[Waiter]) -> Result<(), Refusal> {
        let mut check =
            if self.watch.take_suspicion() || self.session.state.lock().health != LogHealth::Ok {
                Check::Trail
            } else if self.last_entry.elapsed() > QUIET {
                if signalled { Check::Trail } else { Check::TrailIfNews }
            } else if signalled {
                // A change that added nothing took something away.
                Check::TrailUnlessNews
            } else {
                Check::LastEntry
            };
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
                && self.session.state.lock().fold.as_ref().is_some_and(Fold::has_late_entries)
            {
                self.stale = Some(Reason::GapRepaired);
            } else {
                return Ok(());
            }
        }
    }

    /// Folds the entries that are new. `false` if the log is no longer the one that was folded.
    async fn read_tail(&mut self, mut check: Check) -> Result<bool, Refusal> {
        let is_paced = !self.pace().is_zero();
        let mut access = if self.busy && is_paced { Access::Poll } else { Access::Watch };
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
            self.busy = found && is_paced;
            // Only a `Watch` read asks for a signal, so one must come last before waiting for it.
            access = match access {
                _ if more => Access::Bulk,
                Access::Poll | Access::Bulk if !self.busy => Access::Watch,
                _ => return Ok(true),
            };
            check = Check::LastEntry;
            if more {
                self.publish();
            }
        }
    }

    async fn fold(&mut self, batch: Batch) {
        let Some(first) = batch.entries.first() else { return };
        self.unpublished.get_or_insert(first.id.millis);
        self.last_entry = Instant::now();
        let (session, bytes, now) = (self.session.clone(), batch.bytes, unix_millis());
        let fold = move || {
            let state = &mut *session.state.lock();
            state.last_entry = Some(now);
            if let Some(fold) = &mut state.fold {
                fold.tidy(now);
                batch.fold_into(fold, |_| now);
            }
        };
        offload_if(bytes > Batch::LARGE, fold).await;
        if let Some(fold) = &mut self.session.state.lock().fold {
            self.charge.grow(fold, bytes);
        }
    }

    async fn replace_fold(&mut self, reason: Reason) -> Result<(), Refusal> {
        let began = Instant::now();
        let (purpose, span) = match reason {
            Reason::Open => (Purpose::Open, Span::current()),
            Reason::GapRepaired => {
                (Purpose::Repair, tracing::info_span!("gap repair", session = %self.session.id))
            }
            _ => (Purpose::Replace, Span::current()),
        };
        let Loaded { fold, reader, charge, restored_at } =
            load(&self.hub, &self.session.id, purpose).instrument(span).await?;
        if purpose == Purpose::Repair {
            METRICS.gaps_repaired.increment(1);
            // A producer that is always late must not keep the session loading.
            self.next_repair =
                Instant::now() + (began.elapsed() * 4).max(Duration::from_millis(100));
        }
        let mut state = self.session.state.lock();
        state.lanes.restart(fold.revision());
        state.last_entry = reader
            .last_id()
            .map(|EntryId { millis, .. }| millis)
            .filter(|millis| *millis >= EARLIEST_TIMESTAMP);
        (state.generation, state.replaced_because) = (state.generation + 1, reason);
        let _old = state.fold.replace(fold);
        drop(state);
        (self.reader, self.charge, self.stale, self.busy) = (reader, charge, None, false);
        self.checkpoints = checkpoints::Schedule::after(restored_at);
        Ok(())
    }

    /// Gives up on holes that have had their time, answers the waiters, and plans the next read.
    fn answer(&mut self, waiters: Vec<Waiter>, outcome: Result<(), Refusal>) {
        let (now, wall, pace) = (Instant::now(), unix_millis(), self.pace());
        let state = &mut *self.session.state.lock();
        let health = if outcome.is_ok() { LogHealth::Ok } else { LogHealth::Unreachable };
        if std::mem::replace(&mut state.health, health) != health {
            state.lanes.wake_all();
            if let Err(refusal @ Refusal::Log(log::Error::Refused(_))) = &outcome {
                tracing::warn!(session = %self.session.id, "cannot read the log: {refusal}");
            }
        }
        match (&outcome, &mut state.fold) {
            (Ok(()), Some(fold)) => {
                let wait = self.hub.settings.gap_wait.as_millis() as u64;
                fold.skip_holes(wall.saturating_sub(wait));
                waiters
                    .iter()
                    .filter_map(|waiter| waiter.cursor.as_deref())
                    .for_each(|cursor| fold.catch_up_with(cursor));
                METRICS.count(fold.take_counts());
                let hole = fold
                    .waiting_since()
                    .map(|since| now + Duration::from_millis((since + wait).saturating_sub(wall)));
                let repair =
                    fold.has_late_entries().then_some(self.next_repair.max(now + SLOWEST_PACE));
                let poll = if self.busy {
                    Some(pace)
                } else {
                    self.watch.poll_after(self.last_entry.elapsed())
                };
                self.next_read =
                    [hole, repair, poll.map(|poll| now + poll)].into_iter().flatten().min();
            }
            _ => (self.busy, self.next_read) = (false, Some(now + RETRY_AFTER)),
        }
        for waiter in waiters {
            let _ = waiter.reply.send(outcome.clone());
        }
    }

    /// Wakes the viewers that are due. Gives the fold's position, and when to call again.
    fn publish(&mut self) -> (u64, Option<Instant>) {
        let State { fold, lanes, .. } = &mut *self.session.state.lock();
        let Some(fold) = fold else { return (0, None) };
        (fold.position(), lanes.publish(fold, Instant::now(), self.unpublished.take()))
    }

    fn pace(&self) -> Duration {
        self.session
            .state
            .lock()
            .lanes
            .fastest_cadence()
            .map_or(UNWATCHED_PACE, |cadence| cadence.min(SLOWEST_PACE))
    }
}

/// If the task ends in a panic, this sends its viewers off to reconnect.
impl Drop for Driver {
    fn drop(&mut self) {
        self.hub.evict(&self.session, true);
        let mut state = self.session.state.lock();
        (state.lanes, state.waiting) = Default::default();
        METRICS.sessions.decrement(1);
    }
}
