//! Erases the sessions that have had no entry for the `erase-after`. It works beside the looks, so that a
//! backlog delays no summary.
//!
//! Every look says when its session is due, and the hourly sweep looks at them all. So this asks Redis
//! for nothing until then, and needs to remember only those that are due soon.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::task::JoinSet;

use super::timetable::{Timetable, retry_after};
use crate::{
    clock::unix_millis,
    folding::{LogReader, Read},
    hub::Hub,
    index::{
        record::{Arrival, Record},
        store::Store,
    },
    log::{Checksum, EntryId, Error, Log, Result, unless_it_panics},
    session_id::SessionId,
    telemetry::METRICS,
};

/// A session that is due later than this is left to another sweep.
const HORIZON: Duration = Duration::from_secs(6 * 60 * 60);
/// Each erasure also costs the keeper a few looks, which must leave room for those of live sessions.
const BEGUN_IN_A_TICK: usize = 2;
const AT_ONCE: usize = 8;
const FIRST_RETRY: Duration = Duration::from_millis(500);
/// None begins for this long after a failure, since the next would most likely fail too.
const REST: Duration = Duration::from_secs(1);
const WARN_EVERY: Duration = Duration::from_secs(60);

pub struct Retention {
    hub: Arc<Hub>,
    store: Arc<dyn Store>,
    /// The `erase-after`, in milliseconds.
    after: u64,
    /// Each with how many tries in a row have failed.
    sessions: HashMap<SessionId, (Arrival, u32)>,
    /// It lacks those that are being erased.
    due: Timetable,
    erasures: JoinSet<(SessionId, Arrival, Result<()>)>,
    rests_until: Instant,
    warned: Option<Instant>,
}

impl Retention {
    /// `None` if the setting is off.
    pub fn new(hub: &Arc<Hub>, store: &Arc<dyn Store>) -> Option<Self> {
        let after = hub.settings.erase_after?.as_millis() as u64;
        let (sessions, due, erasures) = Default::default();
        let (hub, store, rests_until) = (hub.clone(), store.clone(), Instant::now());
        Some(Self { hub, store, after, sessions, due, erasures, rests_until, warned: None })
    }

    /// Takes what a look has found.
    pub fn note(&mut self, session: &SessionId, arrival: Option<Arrival>, now: Instant) {
        if self.sessions.get(session).map(|(known, _)| *known) == arrival {
            return;
        }
        self.sessions.remove(session);
        self.due.cancel(session);
        if let Some(arrival) = arrival.filter(|it| self.time_left(it) < HORIZON) {
            self.sessions.insert(session.clone(), (arrival, 0));
            self.due.plan(session.clone(), now + self.time_left(&arrival));
        }
    }

    /// Takes in the erasures that have ended, and begins a few more.
    pub fn tick(&mut self, now: Instant) {
        while let Some(Ok((session, arrival, outcome))) = self.erasures.try_join_next() {
            self.conclude(session, arrival, outcome, now);
        }
        let room = BEGUN_IN_A_TICK.min(AT_ONCE - self.erasures.len());
        for _ in 0..if now < self.rests_until { 0 } else { room } {
            let Some((_, session)) = self.due.pop_due(now) else { return };
            let Some(&(arrival, _)) = self.sessions.get(&session) else { continue };
            // The time of day may have been set back since it was planned.
            if !self.time_left(&arrival).is_zero() {
                self.due.plan(session, now + self.time_left(&arrival));
                continue;
            }
            let Ok(admission) = self.hub.admit() else { return };
            let (log, store) = (self.hub.log.clone(), self.store.clone());
            self.erasures.spawn(async move {
                let _admission = admission;
                let outcome = unless_it_panics(erase(&*log, &*store, &session, arrival)).await;
                (session, arrival, outcome)
            });
        }
    }

    /// How many sessions are due, and not yet erased.
    pub fn backlog(&self) -> usize {
        let now = unix_millis();
        self.sessions.values().filter(|(it, _)| it.at.saturating_add(self.after) <= now).count()
    }

    fn time_left(&self, arrival: &Arrival) -> Duration {
        Duration::from_millis(arrival.at.saturating_add(self.after).saturating_sub(unix_millis()))
    }

    fn conclude(&mut self, session: SessionId, tried: Arrival, outcome: Result<()>, now: Instant) {
        if let Some(error) = outcome.as_ref().err().filter(|it| !matches!(it, Error::Changing)) {
            self.rests_until = now + REST;
            if self.warned.is_none_or(|warned| now - warned > WARN_EVERY) {
                self.warned = Some(now);
                tracing::warn!(%session, "cannot erase a session for its age, and will keep trying: {error}");
            }
        }
        match self.sessions.get_mut(&session).filter(|(known, _)| *known == tried) {
            Some((_, failures)) if outcome.is_err() => {
                self.due.plan(session, now + retry_after(FIRST_RETRY, *failures));
                *failures += 1;
            }
            Some(_) => _ = self.sessions.remove(&session),
            None => {}
        }
    }
}

/// An erasure that has begun is better finished. It needs no lease, since it checks all that it relies on.
impl Drop for Retention {
    fn drop(&mut self) {
        self.erasures.detach_all();
        METRICS.erase_backlog.set(0);
    }
}

/// [`Error::Changing`] if the session has changed, or might have.
async fn erase(
    log: &dyn Log,
    store: &dyn Store,
    session: &SessionId,
    arrival: Arrival,
) -> Result<()> {
    let record = store.records(std::slice::from_ref(session)).await?.pop().flatten();
    if record.and_then(|record| record.arrival) != Some(arrival) {
        return Err(Error::Changing);
    }
    let check = async {
        let found = read_whole(log, session).await?;
        if found.is_same_log_as(&arrival.log) {
            return Ok(());
        }
        // The keeper and a checkpoint compare only a log's end, so both may take it for the old log.
        if [arrival.log.last, EntryId::START].contains(&found.last) {
            log.streams().drop_checkpoint(session).await?;
        }
        store.revise(session, &|record| Some(Record::unconfirmed(record))).await?;
        Err(Error::Changing)
    };
    log.erase_if(session, Box::pin(check)).await?;
    METRICS.erased.increment(1);
    METRICS.erased_for_age.increment(1);
    store.forget(session).await
}

async fn read_whole(log: &dyn Log, session: &SessionId) -> Result<Checksum> {
    let mut reader = LogReader::default();
    while reader.next(log, session, Read::ONWARD).await?.ok_or(Error::Changing)?.more {}
    Ok(reader.checksum())
}
