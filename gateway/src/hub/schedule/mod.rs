//! What one session should do next: load, read, publish, answer, save or go.
//!
//! It does no I/O and reads no clock. Its shard tells it what has happened, asks for the
//! [`next`](Schedule::next) step, and reports how each step went.

mod cadence;
mod pace;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use foldgate_projection::Reason;

use self::pace::Pace;
pub use self::{
    cadence::{Cadence, Moment},
    pace::Rules,
};
use crate::{
    folding::{Check, CheckpointTimer, Read},
    log::Access,
    offload::LARGE,
};

/// A producer that is always late must not keep its session loading. The rest follows the log's
/// size and not the repair's duration, which an outage would stretch.
const REST_AFTER_REPAIR_PER_MIB: Duration = Duration::from_millis(100);
/// How long a frame that is due waits for the read that is on its way.
const FRAME_PATIENCE: Duration = Duration::from_millis(50);
/// After this many full pages in a round, the rest is a backlog and is read in bulk.
const MOST_SHORT_PAGES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    /// Build a new fold. Report `loaded`, `kept_fold` or `failed`.
    Load(Reason),
    /// Report `read`, `log_changed` or `failed`.
    Read(Read),
    /// Fold what has been read, and send the frames that are due. Report `published`.
    Publish {
        /// At the end of the log, where holes may be given up on: how many requests wait for that.
        at_end: Option<usize>,
        moment: Moment,
    },
    /// Answer this many of the oldest requests.
    Answer(usize),
    /// Report `saved`.
    Save,
    Evict,
    /// Nothing, until this time or until something happens.
    Wait(Option<Instant>),
}

/// How a session stands after publishing.
#[derive(Clone, Copy, Default)]
pub struct PublishOutcome {
    pub position: u64,
    pub next_frame: Option<Instant>,
    pub fastest_cadence: Option<Duration>,
    /// When the first open hole will have had its time.
    pub hole_ends: Option<Instant>,
    pub has_late_entries: bool,
}

/// Where a session is in its round, which brings it up to the end of its log.
#[derive(Clone, Copy)]
enum Phase {
    Resting,
    ToFetch(Read),
    Fetching(Read),
    /// After that comes this read, if the round needs another.
    ToPublish(Option<Read>),
    ToAnswer,
}

#[derive(Default)]
struct Round {
    /// The requests that came before it began. Later ones need a later read.
    requests: usize,
    may_repair: bool,
    has_found: bool,
    pages: usize,
}

pub struct Schedule {
    phase: Phase,
    round: Round,
    /// It is told of signals directly.
    pub pace: Pace,
    saving: CheckpointTimer,
    /// Why the fold must be replaced, if it must.
    stale: Option<Reason>,
    is_redefined: bool,
    next_repair: Instant,
    next_frame: Option<Instant>,
    is_nudged: bool,
    requests: usize,
    handles: usize,
    /// When the last handle was dropped, unless the session should not linger.
    left: Option<Instant>,
}

/// What has happened.
impl Schedule {
    pub fn new(now: Instant) -> Self {
        Self {
            phase: Phase::Resting,
            round: Round::default(),
            pace: Pace::new(now),
            saving: CheckpointTimer::default(),
            stale: Some(Reason::Open),
            is_redefined: false,
            next_repair: now,
            next_frame: None,
            is_nudged: false,
            requests: 0,
            handles: 0,
            left: None,
        }
    }

    /// A handle has been asked for, and needs a read that begins after this.
    pub fn arrive(&mut self) {
        self.handles += 1;
        self.requests += 1;
    }

    pub fn leave(&mut self, now: Instant) {
        self.handles -= 1;
        self.left = Some(now);
    }

    pub fn stop_lingering(&mut self) {
        self.left = None;
    }

    pub fn redefine(&mut self) {
        self.is_redefined = true;
    }

    /// Viewers have come or gone, or one has room again.
    pub fn nudge(&mut self) {
        self.is_nudged = true;
    }
}

/// What to do.
impl Schedule {
    pub fn next(&mut self, now: Instant, rules: &Rules) -> Step {
        match self.phase {
            Phase::Resting => self.rest(now, rules),
            Phase::ToFetch(read) => {
                self.phase = Phase::Fetching(read);
                self.stale.map_or(Step::Read(read), Step::Load)
            }
            Phase::Fetching(_) => match self.next_frame.map(|due| due + FRAME_PATIENCE) {
                due if self.is_nudged || is_past(due, now) => self.publish(now, None),
                due => Step::Wait(due),
            },
            Phase::ToPublish(then) => {
                self.publish(now, then.is_none().then_some(self.round.requests))
            }
            Phase::ToAnswer => {
                self.phase = Phase::Resting;
                self.requests -= self.round.requests;
                Step::Answer(self.round.requests)
            }
        }
    }

    fn rest(&mut self, now: Instant, rules: &Rules) -> Step {
        let eviction = (self.handles == 0).then(|| {
            let has_fold = self.stale != Some(Reason::Open);
            self.left.filter(|_| has_fold).map_or(now, |left| left + rules.linger)
        });
        let next_read = self.pace.next_read(now, rules);
        if is_past(eviction, now) {
            Step::Evict
        } else if self.stale.is_none() && self.saving.is_due(now, rules.checkpoint_every) {
            Step::Save
        } else if self.requests > 0 || self.is_redefined || is_past(next_read, now) {
            self.begin_round(now);
            self.next(now, rules)
        } else if self.is_nudged || is_past(self.next_frame, now) {
            self.publish(now, None)
        } else {
            Step::Wait([next_read, self.next_frame, eviction].into_iter().flatten().min())
        }
    }

    fn begin_round(&mut self, now: Instant) {
        // A repair may be given up, so it cannot stand for this.
        if std::mem::take(&mut self.is_redefined)
            && matches!(self.stale, None | Some(Reason::GapRepaired))
        {
            self.stale = Some(Reason::ProjectionChanged);
        }
        let may_repair = self.requests > 0 || self.next_repair <= now;
        self.round = Round { requests: self.requests, may_repair, ..Round::default() };
        let check = self.pace.begin(now);
        self.fetch(check);
    }

    fn fetch(&mut self, check: Check) {
        self.phase = Phase::ToFetch(Read { access: self.pace.access(), check });
    }

    fn publish(&mut self, now: Instant, at_end: Option<usize>) -> Step {
        self.is_nudged = false;
        Step::Publish { at_end, moment: Moment { now, beat: self.pace.beat } }
    }
}

/// How a step went.
impl Schedule {
    pub fn loaded(&mut self, now: Instant, saving: CheckpointTimer) {
        if self.stale.take() == Some(Reason::GapRepaired) {
            let mib = saving.unsaved_bytes.div_ceil(1 << 20) as u32;
            self.next_repair = now + REST_AFTER_REPAIR_PER_MIB * mib;
        }
        self.saving = saving;
        self.round.may_repair = false;
        self.fetch(Check::LastEntry);
    }

    /// A repair has been given up, and the fold stays.
    pub fn kept_fold(&mut self, now: Instant) {
        self.loaded(now, CheckpointTimer { not_before: None, ..self.saving });
    }

    /// A page has come with this many new entries and bytes, and there may be `more`.
    pub fn read(&mut self, now: Instant, entries: usize, bytes: usize, more: bool) {
        let Phase::Fetching(Read { access, .. }) = self.phase else { return };
        self.saving.unsaved_bytes += bytes;
        self.round.has_found |= entries > 0;
        self.round.pages += 1;
        let then = if more {
            let is_short = bytes <= LARGE && self.round.pages < MOST_SHORT_PAGES;
            let access =
                if is_short && access != Access::Bulk { Access::Poll } else { Access::Bulk };
            Some(Read { access, check: Check::LastEntry })
        } else {
            self.pace.found(now, self.round.has_found);
            // Only a `Watch` read asks for a signal, so one must come last before waiting for it.
            (access != Access::Watch && !self.pace.is_busy())
                .then(|| Read { access: Access::Watch, check: self.pace.check(now) })
        };
        self.phase = Phase::ToPublish(then);
    }

    /// The log is no longer the one that was folded.
    pub fn log_changed(&mut self) {
        self.stale = Some(Reason::LogChanged);
        self.fetch(Check::LastEntry);
    }

    pub fn failed(&mut self, now: Instant) {
        self.pace.failed(now);
        (self.phase, self.is_nudged) = (Phase::ToAnswer, true);
    }

    /// The fold is gone, and all its viewers with it.
    pub fn broke(&mut self, now: Instant, rules: &Rules) {
        self.stale = Some(Reason::Open);
        self.published(now, PublishOutcome::default(), rules);
    }

    pub fn published(&mut self, now: Instant, outcome: PublishOutcome, rules: &Rules) {
        (self.next_frame, self.saving.position) = (outcome.next_frame, outcome.position);
        match self.phase {
            Phase::ToPublish(Some(read)) => self.phase = Phase::ToFetch(read),
            Phase::ToPublish(None) if outcome.has_late_entries && self.round.may_repair => {
                self.stale = Some(Reason::GapRepaired);
                self.fetch(Check::LastEntry);
            }
            Phase::ToPublish(None) => {
                let repair = outcome.has_late_entries.then_some(self.next_repair);
                self.pace.succeeded(now, outcome.hole_ends.into_iter().chain(repair).min(), rules);
                self.phase = Phase::ToAnswer;
            }
            _ => {}
        }
        self.pace.follow(now, outcome.fastest_cadence, outcome.next_frame);
    }

    pub fn saved(&mut self, now: Instant, took: Duration, is_saved: bool) {
        self.saving.tried(now, took, is_saved);
    }
}

fn is_past(time: Option<Instant>, now: Instant) -> bool {
    time.is_some_and(|time| time <= now)
}
