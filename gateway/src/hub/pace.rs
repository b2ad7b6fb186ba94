//! When a session's log is read next, and how carefully.

use std::{sync::LazyLock, time::Duration};

use tokio::time::Instant;

use super::reader::Check;
use crate::log::{Access, Watch};

/// A busy log is read at its fastest viewer's cadence, but at least this often, which bounds the
/// delay of an event that should be published at once.
const SLOWEST: Duration = Duration::from_millis(33);
const UNWATCHED: Duration = Duration::from_millis(250);
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// After this long without an entry, the next one may be from a log that was recreated meanwhile.
const QUIET: Duration = Duration::from_secs(1);
/// A log that has come to rest is checked once more, since nothing else may ever read it again.
const AT_REST: Duration = Duration::from_secs(4);

/// Busy sessions are read in this many groups per interval. A group's commands share system calls,
/// in the gateway and in Redis.
const GROUPS: u32 = 4;
static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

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
    /// The time that the current read counts as having begun.
    beat: Instant,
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
            beat: Instant::now(),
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

    /// A frame that is due between two reads of a busy log moves the reads into step with it.
    pub fn meet(&mut self, frame: Option<Instant>) {
        if self.busy && frame.is_some() {
            self.next_read = self.next_read.min(frame);
        }
    }

    pub fn is_busy(&self) -> bool {
        self.busy
    }

    /// Where the next read begins. One that failed may have been too long for a shared connection.
    pub fn access(&self) -> Access {
        match (self.failed, self.busy) {
            (true, _) => Access::Bulk,
            (_, true) => Access::Poll,
            _ => Access::Watch,
        }
    }

    pub fn follow(&mut self, fastest_cadence: Option<Duration>) {
        let interval = fastest_cadence.map_or(UNWATCHED, |cadence| cadence.min(SLOWEST));
        if std::mem::replace(&mut self.interval, interval) > interval && self.busy {
            self.next_read = Some(Instant::now());
        }
    }

    /// When the latest read was due. Frames are timed by this, so that a cadence does not drift by
    /// the length of each read.
    pub fn beat(&self) -> Instant {
        self.beat
    }

    /// Begins a read, and says how much it should compare.
    pub fn begin(&mut self, signalled: bool) -> Check {
        let now = Instant::now();
        let is_on_time = |due: &Instant| *due <= now && now - *due < self.interval / GROUPS;
        self.beat = self.next_read.filter(is_on_time).unwrap_or(now);
        let quiet = now - self.last_entry;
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
            Some(self.next_beat())
        } else {
            self.watch.poll_after(now - self.last_entry).map(|after| now + after)
        };
        let at_rest = (!self.checked_at_rest).then(|| self.last_entry + AT_REST);
        self.next_read = [deadline, at_rest, poll].into_iter().flatten().min();
        self.failed = false;
    }

    fn next_beat(&self) -> Instant {
        let step = (self.interval / GROUPS).as_nanos() as u64;
        let earliest = (self.beat + self.interval).saturating_duration_since(*EPOCH);
        *EPOCH + Duration::from_nanos((earliest.as_nanos() as u64).next_multiple_of(step.max(1)))
    }

    pub fn failed(&mut self) {
        (self.failed, self.busy, self.next_read) =
            (true, false, Some(Instant::now() + RETRY_AFTER));
    }
}
