//! When each session is next due, and how long one that keeps failing must wait.

use std::{
    collections::{BTreeSet, HashMap},
    time::{Duration, Instant},
};

use crate::session_id::SessionId;

/// A log's failures are warned of once, when there have been this many in a row.
pub const WARN_AFTER: u32 = 3;
const LONGEST_RETRY: Duration = Duration::from_secs(60);

/// The wait after a failure: `first`, doubled for each of the `earlier` ones in a row.
pub fn retry_after(first: Duration, earlier: u32) -> Duration {
    LONGEST_RETRY.min(first.saturating_mul(2_u32.saturating_pow(earlier)))
}

pub struct Timetable<Time = Instant> {
    by_session: HashMap<SessionId, Time>,
    by_time: BTreeSet<(Time, SessionId)>,
}

impl<Time> Default for Timetable<Time> {
    fn default() -> Self {
        Self { by_session: HashMap::new(), by_time: BTreeSet::new() }
    }
}

impl<Time: Copy + Ord> Timetable<Time> {
    pub fn get(&self, session: &SessionId) -> Option<Time> {
        self.by_session.get(session).copied()
    }

    /// Makes the session due at that time, unless it is due sooner.
    pub fn plan(&mut self, session: SessionId, at: Time) {
        let at = self.cancel(&session).map_or(at, |due| due.min(at));
        self.by_session.insert(session.clone(), at);
        self.by_time.insert((at, session));
    }

    pub fn cancel(&mut self, session: &SessionId) -> Option<Time> {
        let (session, due) = self.by_session.remove_entry(session)?;
        self.by_time.remove(&(due, session));
        Some(due)
    }

    /// Takes the session that has been due longest, if any is by now.
    pub fn pop_due(&mut self, now: Time) -> Option<(Time, SessionId)> {
        let (at, session) = self.by_time.first().filter(|(at, _)| *at <= now)?.clone();
        self.cancel(&session);
        Some((at, session))
    }

    pub fn pop_latest(&mut self) -> Option<SessionId> {
        let (_, session) = self.by_time.pop_last()?;
        self.by_session.remove(&session);
        Some(session)
    }
}
