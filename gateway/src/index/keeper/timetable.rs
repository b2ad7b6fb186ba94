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

#[derive(Default)]
pub struct Timetable {
    by_session: HashMap<SessionId, Instant>,
    by_time: BTreeSet<(Instant, SessionId)>,
}

impl Timetable {
    pub fn get(&self, session: &SessionId) -> Option<Instant> {
        self.by_session.get(session).copied()
    }

    /// Makes the session due at that time, unless it is due sooner.
    pub fn plan(&mut self, session: SessionId, at: Instant) {
        let at = self.cancel(&session).map_or(at, |due| due.min(at));
        self.by_session.insert(session.clone(), at);
        self.by_time.insert((at, session));
    }

    pub fn cancel(&mut self, session: &SessionId) -> Option<Instant> {
        let (session, due) = self.by_session.remove_entry(session)?;
        self.by_time.remove(&(due, session));
        Some(due)
    }

    /// Takes the session that has been due longest, if any is by now.
    pub fn pop_due(&mut self, now: Instant) -> Option<(Instant, SessionId)> {
        let (at, session) = self.by_time.first().filter(|(at, _)| *at <= now)?.clone();
        self.cancel(&session);
        Some((at, session))
    }
}
