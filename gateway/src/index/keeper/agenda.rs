//! The sessions that the keeper has in hand, and when each is next looked at. A session has one look
//! under way at a time, so its changes are stored in order.

use std::{
    collections::{HashMap, VecDeque},
    time::{Duration, Instant},
};

use tokio::sync::oneshot;

use super::{
    timetable::{Timetable, retry_after},
    tracker::{Cause, Tracker},
};
use crate::session_id::SessionId;

/// The least time between two looks at a busy session.
const PACE: Duration = Duration::from_secs(1);
/// A person may take this long over the next prompt.
const LONGEST_KEPT: Duration = Duration::from_secs(10 * 60);
/// How many looks that need a load are under way at once, apart from a sweep's.
const COLD_LOOKS: usize = 32;
/// One that takes longer is of a long log, and waits for `max-cold-loads`. Short ones may then pass it.
const SHORT_LOOK: Duration = Duration::from_millis(100);

/// How a sweep hears whether the look that it asked for reached the log.
pub type Sweeper = oneshot::Sender<bool>;

#[derive(Default)]
pub struct Agenda {
    items: HashMap<SessionId, Item>,
    due: Timetable,
    /// Those that are due, and wait for one of the cold looks to end. It is served from both ends
    /// in turn, so that a live session need not wait for all of a bulk import, nor the import for ever.
    queue: VecDeque<SessionId>,
    serves_newest: bool,
    /// When each of those began.
    cold_looks: HashMap<SessionId, Instant>,
}

struct Item {
    /// `None` while it is being looked at.
    tracker: Option<Box<Tracker>>,
    is_queued: bool,
    /// It is due another look, even if one is under way.
    is_wanted: bool,
    /// It was erased during the look that is under way.
    is_forgotten: bool,
    not_before: Instant,
    /// When the oldest signal came that no look has begun for, and the same for the look under way.
    signalled: Option<Instant>,
    answering: Option<Instant>,
    sweepers: Vec<Sweeper>,
    /// How many looks in a row have failed.
    failures: u32,
}

/// A look that has begun.
pub struct Look {
    pub session: SessionId,
    pub tracker: Box<Tracker>,
    pub cause: Cause,
    sweepers: Vec<Sweeper>,
}

/// How a look went.
#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    /// With the time for another, should no signal come.
    Done(Option<Instant>),
    /// The fault is this log's own, so a sweep goes on without it.
    Failed,
    Unreachable,
}

impl Agenda {
    pub fn signal(&mut self, session: SessionId, now: Instant) {
        let item = self.item(&session, now);
        if item.signalled.is_none() {
            item.signalled = Some(now);
            let at = item.not_before;
            self.plan(session, at);
        } else if item.is_queued {
            // One that keeps changing is live, so it also joins the newest.
            self.queue.push_back(session);
        }
    }

    /// For a change that Redis may not signal.
    pub fn look_again(&mut self, session: SessionId, now: Instant) {
        self.item(&session, now).is_wanted = true;
        self.plan(session, now + PACE);
    }

    /// Begins afresh with a session that was purged, or erased. Its id may be in use again by now.
    pub fn forget(&mut self, session: SessionId, now: Instant) {
        let item = self.item(&session, now);
        item.tracker = item.tracker.take().map(|_| Box::default());
        (item.is_forgotten, item.is_wanted) = (item.tracker.is_none(), true);
        self.plan(session, now);
    }

    /// Whether what the look has found may be from before an erasure.
    pub fn is_void(&self, look: &Look) -> bool {
        self.items.get(&look.session).is_some_and(|item| item.is_forgotten)
    }

    /// A sweep's look begins at once, unless another is under way.
    pub fn sweep(&mut self, session: SessionId, sweeper: Sweeper, now: Instant) -> Option<Look> {
        self.item(&session, now).sweepers.push(sweeper);
        self.begin(session, now)
    }

    /// The looks whose time has come, as far as there is room for them.
    pub fn take_due(&mut self, now: Instant) -> Vec<Look> {
        let mut looks = Vec::new();
        while let Some((_, session)) = self.due.pop_due(now)
            && let Some(item) = self.items.get_mut(&session)
        {
            if item.tracker.as_ref().is_some_and(|tracker| tracker.has_fold()) {
                looks.extend(self.begin(session, now));
            } else if !std::mem::replace(&mut item.is_queued, true) {
                self.queue.push_back(session);
            }
        }
        self.cold_looks.retain(|_, began| now - *began < SHORT_LOOK);
        looks.extend(std::iter::from_fn(|| self.take_queued(now)));
        looks
    }

    pub fn take_queued(&mut self, now: Instant) -> Option<Look> {
        while self.cold_looks.len() < COLD_LOOKS {
            let session =
                if self.serves_newest { self.queue.pop_back() } else { self.queue.pop_front() }?;
            // It may have had its look already.
            if self.items.get(&session).is_some_and(|item| item.is_queued) {
                self.serves_newest = !self.serves_newest;
                self.cold_looks.insert(session.clone(), now);
                return self.begin(session, now);
            }
        }
        None
    }

    /// Gives how many of the session's looks in a row have now failed.
    pub fn finish(&mut self, look: Look, outcome: Outcome, now: Instant) -> u32 {
        let Look { session, tracker, cause, sweepers } = look;
        self.cold_looks.remove(&session);
        for sweeper in sweepers {
            let _ = sweeper.send(outcome != Outcome::Unreachable);
        }
        let item = self.item(&session, now);
        let answering = item.answering.take();
        let is_void = std::mem::take(&mut item.is_forgotten);
        item.tracker = Some(if is_void { Box::default() } else { tracker });
        let alarm = if let Outcome::Done(alarm) = outcome {
            item.failures = 0;
            alarm
        } else {
            // A log that cannot be reached costs nothing to try, and is wanted as soon as it is back.
            let earlier = if outcome == Outcome::Failed { item.failures } else { 0 };
            item.not_before = now + retry_after(PACE, earlier);
            (item.signalled, item.failures) = (answering.or(item.signalled), item.failures + 1);
            // That sweep will be made again as a whole.
            Some(item.not_before)
                .filter(|_| (cause, outcome) != (Cause::Sweep, Outcome::Unreachable))
        };
        let wanted = [
            alarm,
            item.signalled.map(|_| item.not_before),
            item.sweepers.first().map(|_| now),
            item.is_wanted.then_some(now + PACE),
        ];
        let failures = item.failures;
        if let Some(at) = wanted.into_iter().flatten().min() {
            self.plan(session, at);
        }
        failures
    }

    /// How long the oldest signal has waited for its look to end.
    pub fn lag(&self, now: Instant) -> Duration {
        let oldest = self.items.values().filter_map(|item| item.answering.or(item.signalled)).min();
        oldest.map_or(Duration::ZERO, |oldest| now - oldest)
    }

    /// Forgets what is no longer needed, and drops the quietest folds until `excess` bytes have gone.
    /// Call it only when every change has been committed, since a new tracker trusts the store.
    pub fn tidy(&mut self, now: Instant, mut excess: usize) {
        let trackers = self.items.values_mut().filter_map(|item| item.tracker.as_deref_mut());
        let mut folds: Vec<_> = trackers.filter(|it| it.has_fold() && !it.is_in_use()).collect();
        if excess > 0 {
            folds.sort_by_key(|tracker| tracker.last_growth());
        }
        for tracker in folds {
            if excess > 0 || tracker.last_growth().is_none_or(|grew| now - grew > LONGEST_KEPT) {
                excess = excess.saturating_sub(tracker.fold_bytes());
                tracker.drop_fold();
            }
        }
        self.items.retain(|session, item| {
            self.due.get(session).is_some()
                || item.is_queued
                || item.tracker.as_ref().is_none_or(|it| it.has_fold())
        });
    }

    fn item(&mut self, session: &SessionId, now: Instant) -> &mut Item {
        self.items.entry(session.clone()).or_insert_with(|| Item {
            tracker: Some(Box::default()),
            is_queued: false,
            is_wanted: false,
            is_forgotten: false,
            not_before: now,
            signalled: None,
            answering: None,
            sweepers: Vec::new(),
            failures: 0,
        })
    }

    /// Makes it due by then. One that is being looked at is planned when that ends.
    fn plan(&mut self, session: SessionId, at: Instant) {
        if self.items.get(&session).is_some_and(|item| item.tracker.is_some() && !item.is_queued) {
            self.due.plan(session, at);
        }
    }

    fn begin(&mut self, session: SessionId, now: Instant) -> Option<Look> {
        let item = self.items.get_mut(&session)?;
        let tracker = item.tracker.take()?;
        self.due.cancel(&session);
        (item.answering, item.is_queued, item.is_wanted) = (item.signalled.take(), false, false);
        let cause = match (item.answering, &item.sweepers[..]) {
            (Some(_), _) => Cause::Signal,
            (None, []) => Cause::Alarm,
            (None, _) => Cause::Sweep,
        };
        if cause == Cause::Signal {
            item.not_before = now + PACE;
        }
        Some(Look { session, tracker, cause, sweepers: std::mem::take(&mut item.sweepers) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_live_session_passes_a_flood_which_is_still_served_whole() {
        let (mut agenda, now) = (Agenda::default(), Instant::now());
        let live: SessionId = "live".parse().unwrap();
        (0..1000).for_each(|number| agenda.signal(format!("s{number}").parse().unwrap(), now));
        let mut looks = agenda.take_due(now);
        agenda.signal(live.clone(), now);
        let mut order = Vec::new();
        while !looks.is_empty() {
            for look in looks {
                order.push(look.session.clone());
                agenda.finish(look, Outcome::Done(None), now);
            }
            looks = agenda.take_due(now);
        }
        assert!(order[..COLD_LOOKS + 2].contains(&live));
        assert_eq!(order.len(), 1001);
    }
}
