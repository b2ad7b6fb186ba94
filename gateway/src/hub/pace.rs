//! When a session's log is read next, and how carefully.

use std::time::Duration;

use tokio::time::Instant;

use super::reader::Check;
use crate::log::Watch;

/// A busy log is read at its fastest viewer's cadence, but at least this often, which bounds the
/// delay of an event that should be published at once.
const SLOWEST: Duration = Duration::from_millis(33);
const UNWATCHED: Duration = Duration::from_millis(250);
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// After this long without an entry, the next one may be from a log that was recreated meanwhile.
const QUIET: Duration = Duration::from_secs(1);
/// A log that has come to rest is checked once more, since nothing else may ever read it again.
const AT_REST: Duration = Duration::from_secs(4);

pub(super) struct Pace {
    watch: Watch,
    /// The time between reads of a busy log. At zero, it is read on every signal.
    interval: Duration,
    /// The last read found entries, so the next comes on a timer, whatever is signalled.
    busy: bool,
    last_entry: Instant,
    checked_at_rest: bool,
    failed: bool,
    next_read: Option<Instant>,
}

impl Pace {
    pub fn new(watch: Watch) -> Self {
        Self {
            watch,
            interval: UNWATCHED,
            busy: false,
            last_entry: Instant::now(),
            checked_at_rest: true,
            failed: false,
            next_read: None,
        }
    }

    /// Waits for a signal that is worth acting on.
    pub async fn signal(&self) {
        if self.busy { std::future::pending().await } else { self.watch.changed().await }
    }

    /// When to read without a signal.
    pub fn next_read(&self) -> Option<Instant> {
        self.next_read
    }

    pub fn is_busy(&self) -> bool {
        self.busy
    }

    pub fn follow(&mut self, fastest_cadence: Option<Duration>) {
        let interval = fastest_cadence.map_or(UNWATCHED, |cadence| cadence.min(SLOWEST));
        if std::mem::replace(&mut self.interval, interval) > interval && self.busy {
            self.next_read = Some(Instant::now());
        }
    }

    /// How much the read that begins now should compare.
    pub fn check(&mut self, signalled: bool) -> Check {
        let quiet = self.last_entry.elapsed();
        let comes_to_rest = quiet >= AT_REST && !std::mem::replace(&mut self.checked_at_rest, true);
        if self.watch.take_suspicion() || self.failed || comes_to_rest {
            return Check::Trail;
        }
        match (quiet > QUIET, signalled) {
            (true, true) => Check::Trail,
            (true, false) => Check::TrailIfNews,
            // A change that added nothing took something away.
            (false, true) => Check::TrailUnlessNews,
            (false, false) => Check::LastEntry,
        }
    }

    pub fn found(&mut self, entries: bool) {
        self.busy = entries && !self.interval.is_zero();
        if entries {
            (self.last_entry, self.checked_at_rest) = (Instant::now(), false);
        }
    }

    /// Plans the read after one that reached the end of the log, no later than `deadline`.
    pub fn succeeded(&mut self, deadline: Option<Instant>) {
        let now = Instant::now();
        let poll = if self.busy {
            Some(self.interval)
        } else {
            self.watch.poll_after(now - self.last_entry)
        };
        let at_rest = (!self.checked_at_rest).then(|| self.last_entry + AT_REST);
        self.next_read =
            [deadline, at_rest, poll.map(|poll| now + poll)].into_iter().flatten().min();
        self.failed = false;
    }

    pub fn failed(&mut self) {
        (self.failed, self.busy, self.next_read) =
            (true, false, Some(Instant::now() + RETRY_AFTER));
    }
}
