//! A session's fold and viewers. It has one owner at a time, and so no lock: its shard, or the thread
//! that the shard has lent it to for heavy work.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use foldgate_projection::{
    Fold, Reason,
    driver::{Heavy, LogHealth, Ping},
};
use parking_lot::Mutex;

use super::{
    resources::{RENDERING_KIB, Resources},
    schedule::{Moment, PublishOutcome},
    viewers::{FrameInputs, Viewers},
};
use crate::{
    budget::{Budget, JointShare, Turns},
    clock::unix_millis,
    folding::{Batch, HoleWait, MemoryReservation, Thread},
    log::Entry,
    offload::spawn_background,
    refusal::Refusal,
    settings::Settings,
    telemetry::METRICS,
};

pub(super) struct Session {
    pub fold: Option<Fold>,
    /// Counts the folds that the session has had. A viewer of an older one needs a snapshot.
    pub generation: u64,
    pub viewers: Viewers,
    replaced_because: Reason,
    batch: Batch,
    /// The time in the id of the first entry that groups have not heard of.
    logged: Option<u64>,
    memory: MemoryReservation,
    status: Status,
    shared: Arc<SessionShared>,
}

pub(super) struct Publishing {
    pub moment: Moment,
    /// At the end of the log: the cursors of the requests that wait.
    pub cursors: Option<Vec<String>>,
}

impl Session {
    pub fn new(shared: Arc<SessionShared>, memory: MemoryReservation) -> Self {
        let status = *shared.status.lock();
        Self {
            fold: None,
            generation: 0,
            viewers: Viewers::default(),
            replaced_because: Reason::Open,
            batch: Batch::default(),
            logged: None,
            memory,
            status,
            shared,
        }
    }

    /// Begins the next generation.
    pub fn replace_fold(
        &mut self,
        fold: Fold,
        memory: MemoryReservation,
        reason: Reason,
        last_entry: Option<u64>,
    ) {
        self.viewers.restart(fold.revision());
        (self.generation, self.replaced_because) = (self.generation + 1, reason);
        (self.memory, self.status.last_entry) = (memory, last_entry);
        self.batch = Batch::default();
        discard(self.fold.replace(fold));
    }

    /// Takes entries for the next publishing.
    pub fn receive(&mut self, batch: Batch) {
        self.memory.add(batch.bytes);
        self.logged = self.logged.or(batch.unfolded().first().and_then(|entry| entry.id.time()));
        self.batch = batch;
    }

    pub fn set_health(&mut self, health: LogHealth) -> bool {
        let is_news = std::mem::replace(&mut self.status.health, health) != health;
        if is_news {
            self.viewers.owe_all();
        }
        is_news
    }

    /// Folds what has been received, and sends the frames that are due. After [`Heavy`], another call
    /// goes on from where this one stopped.
    pub fn publish(
        &mut self,
        job: &Publishing,
        resources: &Resources,
        thread: Thread,
    ) -> Result<PublishOutcome, Heavy> {
        let gone = self.shared.gone.load(Relaxed);
        if self.viewers.sweep(gone) {
            self.shared.gone.fetch_sub(gone, Relaxed);
        }
        let Some(fold) = &mut self.fold else { return Ok(PublishOutcome::default()) };
        let now = unix_millis();
        let has_entries = !self.batch.unfolded().is_empty();
        fold.tidy(now);
        if !self.batch.unfolded().iter().all(Entry::changes_only_tags) {
            self.status.last_entry = Some(now);
        }
        if has_entries {
            self.memory.stream(job.moment.now);
        }
        let (gap_wait, cursors) = (resources.loader.settings.gap_wait, job.cursors.as_deref());
        let wait = HoleWait { now, gap_wait, is_loading: false, cursors };
        self.batch.fold_into(fold, &wait, thread)?;
        METRICS.count(fold.take_counts());
        let next_frame = self.viewers.release(fold, job.moment, self.logged.take());
        self.status.unclaimed = fold.unclaimed();
        let (generation, replaced_because, ping) =
            (self.generation, self.replaced_because, self.status.ping(now));
        let mut inputs =
            FrameInputs { fold, generation, replaced_because, ping, resources, thread };
        self.viewers.serve(&mut inputs, job.moment.now)?;
        // A small entry that was heavy to fold may have added much.
        if self.memory.is_due(job.moment.now) || (has_entries && thread == Thread::Background) {
            self.memory.measure(fold, thread)?;
            self.memory.settle();
        }
        self.status.large_bytes = (!fold.is_small()).then(|| self.memory.bytes());
        *self.shared.status.lock() = self.status;
        let hole_left = |since: u64| Duration::from_millis(since.saturating_sub(wait.deadline()));
        Ok(PublishOutcome {
            position: fold.position(),
            next_frame,
            fastest_cadence: self.viewers.fastest_cadence(),
            hole_ends: fold.waiting_since().map(|since| job.moment.now + hole_left(since)),
            has_late_entries: fold.has_late_entries(),
        })
    }

    /// Drops the fold, and sends the viewers off to come again.
    pub fn close(&mut self) {
        self.viewers.dismiss();
        self.batch = Batch::default();
        discard(self.fold.take());
    }
}

/// Freeing a large fold is heavy work too.
fn discard(fold: Option<Fold>) {
    if let Some(fold) = fold.filter(|fold| !fold.is_small()) {
        spawn_background(|| drop(fold));
    }
}

/// The little of a session that its handles use without asking its shard.
pub(super) struct SessionShared {
    pub status: Mutex<Status>,
    pub viewers: Arc<Budget>,
    /// The session's share of `max-session-memory`, which each handle holds.
    pub memory: Arc<JointShare>,
    /// Viewers who have left since the session last looked.
    pub gone: AtomicUsize,
    /// The session's share of the replica's renderings, so that its handles queue behind each other.
    pub renderings: Arc<Turns>,
}

#[derive(Clone, Copy)]
pub(super) struct Status {
    pub health: LogHealth,
    /// When the last entry was logged, in Unix milliseconds.
    pub last_entry: Option<u64>,
    pub unclaimed: u64,
    /// The fold's memory, unless it is so small that any view of it is quick.
    pub large_bytes: Option<usize>,
}

impl SessionShared {
    pub fn new(settings: &Settings, memory: Arc<JointShare>) -> Arc<Self> {
        let status =
            Status { health: LogHealth::Ok, last_entry: None, unclaimed: 0, large_bytes: None };
        Arc::new(Self {
            status: Mutex::new(status),
            viewers: Budget::new(
                settings.max_viewers_per_session.get(),
                Refusal::Limit("max-viewers-per-session"),
            ),
            memory,
            gone: AtomicUsize::new(0),
            renderings: Turns::new(RENDERING_KIB),
        })
    }

    pub fn ping(&self) -> Ping {
        self.status.lock().ping(unix_millis())
    }
}

impl Status {
    pub fn ping(&self, now: u64) -> Ping {
        let known = self.last_entry.filter(|_| self.health == LogHealth::Ok);
        let mut ping = Ping::new(known.map(|logged| now.saturating_sub(logged)), self.health);
        ping.unclaimed = Some(self.unclaimed).filter(|count| *count > 0);
        ping
    }
}
