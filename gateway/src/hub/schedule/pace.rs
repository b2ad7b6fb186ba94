//! When a session's log is read next, and how carefully.

use std::time::{Duration, Instant};

use crate::{
    folding::Check,
    log::{Access, Coverage},
};

/// A busy log's interval is its fastest viewer's cadence, but no more than this, which bounds the
/// delay of an event that should be published at once.
const SLOWEST: Duration = Duration::from_millis(33);
const UNWATCHED: Duration = Duration::from_millis(250);
/// Without signals, a log is polled this often at first, and less often the longer it is quiet.
const FASTEST_POLL: Duration = Duration::from_millis(20);
/// Where a signal can be lost, every log is read this often too, unless the slowest poll is slower.
const SAFETY_POLL: Duration = Duration::from_secs(5);
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// After this long without an entry, the next one may be from a log that was recreated meanwhile.
const QUIET: Duration = Duration::from_secs(1);
/// A log that has come to rest is checked once more, since nothing else may ever read it again.
const AT_REST: Duration = Duration::from_secs(4);
/// An interval has this many beats. The busy sessions that are read on one make one batch.
const BEATS: u32 = 4;
/// A log that is written less often than once an interval is left for up to this many.
const LONGEST_SPACING: u32 = 6;
/// A busy log is quiet after this many empty reads, on one beat after another.
const EMPTY_READS: u8 = 3;

pub struct Pace {
    /// The time between reads of a busy log. At zero, it is read on every signal.
    interval: Duration,
    /// While this is above zero the log is busy: it is read on a timer, whatever is signalled.
    empty_reads_left: u8,
    /// How many beats after a read with entries the next one comes. It follows the writer's pace, so
    /// that text which has waited in a producer library does not wait another interval here. An empty
    /// read adds a beat, and a read that finds entries at its first try takes one away.
    spacing: u32,
    last_entry: Instant,
    is_checked_at_rest: bool,
    is_signalled: bool,
    /// The round began for a signal, and has not yet reached the end of the log.
    answers_signal: bool,
    false_alarms: FalseAlarms,
    is_doubted: bool,
    is_moved: bool,
    /// The round makes a thorough read, for a move or after a failure.
    is_thorough: bool,
    next_read: Option<Instant>,
    /// The time that the latest read counts as having begun.
    pub beat: Instant,
}

impl Pace {
    pub fn new(now: Instant) -> Self {
        Self {
            interval: UNWATCHED,
            empty_reads_left: 0,
            spacing: BEATS,
            last_entry: now,
            is_checked_at_rest: true,
            is_signalled: false,
            answers_signal: false,
            false_alarms: FalseAlarms::default(),
            is_doubted: false,
            is_moved: false,
            is_thorough: false,
            next_read: None,
            beat: now,
        }
    }

    pub fn signal(&mut self) {
        self.is_signalled = true;
    }

    /// The log may have been replaced.
    pub fn doubt(&mut self) {
        (self.is_signalled, self.is_doubted) = (true, true);
    }

    /// The log's archive may have changed.
    pub fn moved(&mut self) {
        self.is_moved = true;
    }

    pub fn is_busy(&self) -> bool {
        self.empty_reads_left > 0
    }

    pub fn next_read(&mut self, now: Instant, rules: &Rules) -> Option<Instant> {
        // After a failure, the retry is soon enough.
        if self.is_moved && !self.is_thorough {
            return Some(now);
        } else if self.is_signalled && !self.is_busy() {
            let wait = self.false_alarms.signal(now, rules.slowest_poll);
            if wait.is_zero() || self.is_doubted {
                return Some(now);
            }
            self.read_by(Some(now + wait));
        }
        self.next_read
    }

    /// Keeps in step with the viewers: with the fastest, and with a frame that is due between reads.
    pub fn follow(&mut self, now: Instant, fastest: Option<Duration>, frame: Option<Instant>) {
        let interval = fastest.map_or(UNWATCHED, |cadence| cadence.min(SLOWEST));
        let is_faster = interval < std::mem::replace(&mut self.interval, interval);
        if self.is_busy() {
            self.read_by(if is_faster { Some(now) } else { frame });
        }
    }

    fn read_by(&mut self, deadline: Option<Instant>) {
        self.next_read = self.next_read.into_iter().chain(deadline).min();
    }

    /// Begins a round of reads, and says how much the first should compare.
    pub fn begin(&mut self, now: Instant) -> Check {
        let is_on_time = |due: &Instant| *due <= now && now - *due < self.interval / BEATS;
        self.beat = self.next_read.take().filter(is_on_time).unwrap_or(now);
        self.answers_signal = self.is_signalled && !self.is_busy() && !self.is_doubted;
        self.is_thorough |= std::mem::take(&mut self.is_moved);
        self.check(now)
    }

    /// How much the next read should compare. It answers any signal and doubt so far.
    pub fn check(&mut self, now: Instant) -> Check {
        let is_signalled = !self.is_busy() && std::mem::take(&mut self.is_signalled);
        let quiet = now - self.last_entry;
        let comes_to_rest =
            quiet >= AT_REST && !std::mem::replace(&mut self.is_checked_at_rest, true);
        if std::mem::take(&mut self.is_doubted) || self.is_thorough || comes_to_rest {
            return Check::Trail;
        }
        match (quiet > QUIET, is_signalled) {
            (true, true) => Check::Trail,
            (true, false) => Check::TrailIfNews,
            // If the signal brings no new entry, the log was trimmed or rewritten.
            (false, true) => Check::TrailUnlessNews,
            (false, false) => Check::LastEntry,
        }
    }

    /// Where a round's first read goes. One that failed may have been too long for a shared connection,
    /// and only a bulk read asks whether the archive has changed.
    pub fn access(&self) -> Access {
        match (self.is_thorough, self.is_busy()) {
            (true, _) => Access::Bulk,
            (_, true) => Access::Poll,
            _ => Access::Watch,
        }
    }

    /// Notes whether a round has found entries by the end of the log.
    pub fn found(&mut self, now: Instant, entries: bool) {
        match (entries, self.empty_reads_left) {
            (true, EMPTY_READS) => self.spacing = BEATS.max(self.spacing - 1),
            (false, 1..) => self.spacing = LONGEST_SPACING.min(self.spacing + 1),
            _ => {}
        }
        self.empty_reads_left = match entries {
            _ if self.interval.is_zero() => 0,
            true => EMPTY_READS,
            false => self.empty_reads_left.saturating_sub(1),
        };
        let answers_signal = std::mem::take(&mut self.answers_signal);
        if entries {
            (self.last_entry, self.is_checked_at_rest) = (now, false);
            self.false_alarms = FalseAlarms::default();
        } else if answers_signal {
            self.false_alarms.add(now);
        }
    }

    /// Plans the round after one that reached the end of the log, no later than `deadline`.
    pub fn succeeded(&mut self, now: Instant, deadline: Option<Instant>, rules: &Rules) {
        let poll = match rules.coverage {
            _ if self.is_busy() => Some(self.next_beat(rules.epoch)),
            Coverage::Complete => None,
            Coverage::Partial => Some(now + SAFETY_POLL.max(rules.slowest_poll)),
            Coverage::None => {
                let quiet = now - self.last_entry;
                Some(now + (quiet / 8).max(FASTEST_POLL).min(rules.slowest_poll))
            }
        };
        let at_rest = (!self.is_checked_at_rest).then(|| self.last_entry + AT_REST);
        self.next_read = [deadline, at_rest, poll].into_iter().flatten().min();
        self.is_thorough = false;
    }

    fn next_beat(&self, epoch: Instant) -> Instant {
        let beat = self.interval / BEATS;
        let beats = if self.empty_reads_left == EMPTY_READS { self.spacing } else { 1 };
        let earliest = (self.beat + beat * beats - epoch).as_nanos() as u64;
        epoch + Duration::from_nanos(earliest.next_multiple_of((beat.as_nanos() as u64).max(1)))
    }

    pub fn failed(&mut self, now: Instant) {
        (self.is_thorough, self.empty_reads_left, self.next_read) =
            (true, 0, Some(now + RETRY_AFTER));
    }
}

/// A trim or an `EXPIRE` is signalled too, so a few in a row are no cause to wait.
const HARMLESS: u32 = 2;
const FIRST_WAIT: Duration = Duration::from_millis(20);
/// False alarms that are further apart than this, as when an app keeps renewing an `EXPIRE`, cost
/// too little to delay a token for.
const FORGOTTEN_AFTER: Duration = Duration::from_secs(3);

/// Slows the answer to signals that keep bringing nothing.
///
/// When Redis's tracking table is full, it makes room for one key by signalling another. Reading that
/// one puts it back in the table and pushes out a third, and so on, as fast as Redis can answer.
#[derive(Default)]
struct FalseAlarms {
    in_a_row: u32,
    last: Option<Instant>,
}

impl FalseAlarms {
    pub fn add(&mut self, now: Instant) {
        *self = Self { in_a_row: self.in_a_row.saturating_add(1), last: Some(now) };
    }

    /// Notes a signal, and gives how long it should wait. That doubles with each false alarm.
    pub fn signal(&mut self, now: Instant, longest: Duration) -> Duration {
        let Some(doublings) = self.in_a_row.checked_sub(HARMLESS + 1) else {
            return Duration::ZERO;
        };
        let wait = longest.min(FIRST_WAIT * 2u32.saturating_pow(doublings));
        if self.last.is_some_and(|last| now > last + FORGOTTEN_AFTER + wait) {
            *self = Self::default();
            return Duration::ZERO;
        }
        wait
    }
}

/// What is the same for the schedules of all sessions.
pub struct Rules {
    pub linger: Duration,
    pub checkpoint_every: u64,
    pub coverage: Coverage,
    pub slowest_poll: Duration,
    /// Any time in the past. The beats of busy sessions count from it, and so fall together.
    pub epoch: Instant,
}
