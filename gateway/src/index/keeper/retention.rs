//! Erases the sessions that have had no entry for the `erase-after`. It works beside the looks, so that a
//! backlog delays no summary.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::task::JoinSet;

use super::deadlines::Deadlines;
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

/// Each erasure also costs the keeper a few looks, which must leave room for those of live sessions.
const BEGUN_IN_A_TICK: usize = 2;
const AT_ONCE: usize = 8;
/// More than it can erase between two sweeps.
const MOST_WAITING: usize = 150_000;
/// None begins for this long after a failure that the next would most likely meet too.
const REST: Duration = Duration::from_secs(1);
/// A write may well stop an erasure. That is only worth a warning after this many tries, or about a minute.
const PATIENCE: u32 = 8;
const WARN_EVERY: Duration = Duration::from_secs(60);

pub struct Retention {
    hub: Arc<Hub>,
    store: Arc<dyn Store>,
    pub deadlines: Deadlines,
    erasures: JoinSet<(SessionId, Arrival, Result<()>)>,
    rests_until: Instant,
    warned: Option<Instant>,
}

impl Retention {
    /// `None` if the setting is off.
    pub fn new(hub: &Arc<Hub>, store: &Arc<dyn Store>) -> Option<Self> {
        let deadlines = Deadlines::new(hub.settings.erase_after?, MOST_WAITING);
        let (hub, store, rests_until) = (hub.clone(), store.clone(), Instant::now());
        Some(Self { hub, store, deadlines, erasures: JoinSet::new(), rests_until, warned: None })
    }

    /// Takes in the erasures that have ended, and begins a few more.
    pub fn tick(&mut self, now: Instant) {
        while let Some(Ok((session, arrival, outcome))) = self.erasures.try_join_next() {
            self.conclude(&session, arrival, outcome, now);
        }
        if now < self.rests_until {
            return;
        }
        for _ in 0..BEGUN_IN_A_TICK.min(AT_ONCE - self.erasures.len()) {
            let Ok(admission) = self.hub.admit() else { return };
            let Some((session, arrival)) = self.deadlines.pop_due(unix_millis()) else { return };
            let (log, store) = (self.hub.log.clone(), self.store.clone());
            self.erasures.spawn(async move {
                let _admission = admission;
                let outcome = unless_it_panics(erase(&*log, &*store, &session, arrival)).await;
                (session, arrival, outcome)
            });
        }
    }

    fn conclude(&mut self, session: &SessionId, tried: Arrival, outcome: Result<()>, now: Instant) {
        let failures = self.deadlines.conclude(session, tried, outcome.is_ok(), unix_millis());
        let Err(error) = outcome else { return };
        match error {
            Error::Changing if failures < PATIENCE => return,
            Error::Changing | Error::ArchiveDamaged(_) | Error::NotAStream => {}
            _ => self.rests_until = now + REST,
        }
        if self.warned.is_none_or(|warned| now - warned > WARN_EVERY) {
            self.warned = Some(now);
            tracing::warn!(%session, "cannot erase a session for its age, and will keep trying: {error}");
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
            log.drop_checkpoints(session).await?;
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
