//! One spell as the keeper: it hears of changes, has sessions looked at, and commits what they find.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use futures_util::StreamExt;
use tokio::{
    sync::{mpsc, watch},
    task::JoinSet,
    time::{MissedTickBehavior, interval, timeout},
};
use tokio_util::task::AbortOnDropHandle;

use super::{
    agenda::{Agenda, Look, Outcome},
    archiver::Archiver,
    context::Context,
    retention::Retention,
    sweep::Sweeps,
    timetable::WARN_AFTER,
    tracker::Cause,
};
use crate::{
    clock::unix_millis,
    hub::Hub,
    index::store::{Changes, Commit},
    log::{self, Batcher, Page, Signal, unless_it_panics},
    refusal::Refusal,
    session_id::SessionId,
    telemetry::METRICS,
};

/// Looks that fall due within a tick are read together, and their changes are committed together.
const TICK: Duration = Duration::from_millis(50);
const TIDY_EVERY: Duration = Duration::from_secs(1);
/// Redis does nothing else while it runs a commit.
const LARGEST_COMMIT: usize = 1000;
const LARGEST_BATCH: usize = 32;
/// The lease is not renewed meanwhile. Logs whose batch takes longer are read by themselves.
const BATCH_PATIENCE: Duration = Duration::from_millis(250);

#[derive(Debug, thiserror::Error)]
pub enum TermEnd {
    #[error("another replica has written it, or Redis has lost some of it")]
    Overtaken,
    #[error("the plugins have changed")]
    Redefined,
    #[error(transparent)]
    Store(#[from] log::Error),
}

/// What the index bears after this many commits of the term with this name.
pub fn stamp(name: u64, commits: u64) -> String {
    format!("{name:016x}-{commits}")
}

pub struct Term {
    hub: Arc<Hub>,
    context: Arc<Context>,
    agenda: Agenda,
    archiver: Option<Archiver>,
    retention: Option<Retention>,
    looks: JoinSet<(Look, Result<Changes, Refusal>)>,
    batcher: Option<Box<dyn Batcher>>,
    uncommitted: Changes,
    name: u64,
    commits: u64,

    renew_every: Duration,
    committed_at: Instant,
    tidied_at: Instant,
}

impl Term {
    pub fn new(hub: Arc<Hub>, context: Context, name: u64, renew_every: Duration) -> Self {
        let context = Arc::new(context);
        Self {
            archiver: Archiver::new(&context),
            retention: Retention::new(&hub, &context.store),
            context,
            agenda: Agenda::default(),
            looks: JoinSet::new(),
            batcher: hub.log.streams().batcher(),
            uncommitted: Changes::default(),
            name,
            commits: 0,
            renew_every,
            committed_at: Instant::now(),
            tidied_at: Instant::now(),
            hub,
        }
    }

    pub async fn run(mut self) -> TermEnd {
        let ((doubt, doubts), (requests, mut requested)) =
            (watch::channel(()), mpsc::unbounded_channel());
        let sweeps = Sweeps { context: self.context.clone(), requests };
        let _sweeps = AbortOnDropHandle::new(tokio::spawn(sweeps.run(doubts)));
        let (mut signals, mut ticks) = (self.hub.log.all_signals(), interval(TICK));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let step = tokio::select! {
                Some(signal) = signals.next() => {
                    match signal {
                        Signal::Changed(session) => {
                            let now = Instant::now();
                            self.archiver.iter_mut().for_each(|it| it.signal(&session, now));
                            self.agenda.signal(session, now);
                        }
                        Signal::Moved(Some(session)) => self.agenda.look_again(session, Instant::now()),
                        Signal::Moved(None) | Signal::Doubt => doubt.send_replace(()),
                    }
                    Ok(())
                }
                Some((session, sweeper)) = requested.recv() => {
                    if let Some(look) = self.agenda.sweep(session, sweeper, Instant::now()) {
                        self.spawn(look, None);
                    }
                    Ok(())
                }
                Some(Ok((look, found))) = self.looks.join_next() => self.conclude(look, found).await,
                archived = next_archived(&mut self.archiver) => {
                    archived.into_iter().for_each(|it| self.agenda.look_again(it, Instant::now()));
                    Ok(())
                }
                _ = ticks.tick() => self.tick().await,
            };
            if let Err(ending) = step {
                return ending;
            }
        }
    }

    async fn tick(&mut self) -> Result<(), TermEnd> {
        // Until the store has been listed, a sweep has not had every session.
        let has_listed = self.context.has_listed.load(Relaxed);
        let sweeps = if has_listed { self.context.finished_sweeps.swap(0, Relaxed) } else { 0 };
        self.uncommitted.is_built = sweeps > 0 && !self.context.is_built.swap(true, Relaxed);
        if self.uncommitted.size() > 0 || self.committed_at.elapsed() >= self.renew_every {
            self.commit().await?;
        }
        // Only now does every list have what they found.
        METRICS.index_sweeps.increment(sweeps);
        let (now, memory) = (Instant::now(), &self.context.loader.memory);
        let excess = memory.excess();
        if excess > 0 || now - self.tidied_at >= TIDY_EVERY {
            // Queued looks slow down while there is no room, so it makes some to spare.
            let spare = if excess > 0 { memory.limit / 10 } else { 0 };
            self.tidied_at = now;
            self.agenda.tidy(now, excess + spare);
            METRICS.index_lag.set(self.agenda.lag(now));
            if let Some(archiver) = &self.archiver {
                METRICS.archive_lag.set(archiver.lag(now));
                METRICS.archive_held.set(archiver.held() as f64);
            }
            if let Some(retention) = &self.retention {
                METRICS.erase_backlog.set(retention.deadlines.backlog(unix_millis()) as f64);
            }
            self.hub.log.check_usable()?;
            if self.hub.registry().fingerprint()
                != self.context.loader.registry.read().fingerprint()
            {
                return Err(TermEnd::Redefined);
            }
        }
        self.archiver.iter_mut().for_each(|archiver| archiver.begin_due(now));
        self.retention.iter_mut().for_each(|retention| retention.tick(now));
        let mut looks = self.agenda.take_due(now).into_iter().peekable();
        while looks.peek().is_some() {
            self.begin(looks.by_ref().take(LARGEST_BATCH).collect()).await;
        }
        Ok(())
    }

    /// Reads the ends of the busy logs together, and sends each look on its way.
    async fn begin(&mut self, looks: Vec<Look>) {
        let (mut batched, mut tails) = (Vec::new(), Vec::new());
        for look in looks {
            match look.tracker.tail(&look.session).filter(|_| look.cause == Cause::Signal) {
                Some(tail) => {
                    batched.push(look);
                    tails.push(tail);
                }
                None => self.spawn(look, None),
            }
        }
        let pages = match &mut self.batcher {
            Some(batcher) if !tails.is_empty() => {
                timeout(BATCH_PATIENCE, batcher.read(&tails)).await.unwrap_or_default()
            }
            _ => Vec::new(),
        };
        let mut pages = pages.into_iter().map(Result::ok);
        batched.into_iter().for_each(|look| self.spawn(look, pages.next().flatten()));
    }

    fn spawn(&mut self, mut look: Look, page: Option<Page>) {
        let context = self.context.clone();
        self.looks.spawn(async move {
            let found = look.tracker.look(&context, &look.session, look.cause, page);
            // One log must not stop the index of all the others.
            let found = unless_it_panics(found).await;
            (look, found)
        });
    }

    async fn conclude(
        &mut self,
        look: Look,
        found: Result<Changes, Refusal>,
    ) -> Result<(), TermEnd> {
        let session = look.session.clone();
        let found = if self.agenda.is_void(&look) { Ok(Changes::default()) } else { found };
        let outcome = match &found {
            Ok(_) => Outcome::Done(look.tracker.alarm(&self.context)),
            Err(Refusal::Log(log::Error::Unreachable)) => Outcome::Unreachable,
            Err(_) => Outcome::Failed,
        };
        if let Some(archiver) = self.archiver.as_mut().filter(|_| found.is_ok()) {
            archiver.note(&session, look.tracker.unarchived(&self.context), Instant::now());
        }
        // After a failed look too, or a log that cannot be folded would be kept, and not counted.
        if let Some(retention) = &mut self.retention {
            retention.deadlines.note(&session, look.tracker.arrival(), unix_millis());
        }
        let failures = self.agenda.finish(look, outcome, Instant::now());
        match found {
            Ok(changes) => self.uncommitted.append(changes),
            Err(refusal) if (outcome, failures) == (Outcome::Failed, WARN_AFTER) => {
                tracing::warn!(%session, "cannot index a session, and will keep trying: {refusal}");
            }
            Err(_) => {}
        }
        if self.context.loader.memory.excess() == 0
            && let Some(look) = self.agenda.take_queued(Instant::now())
        {
            self.spawn(look, None);
        }
        if self.uncommitted.size() >= LARGEST_COMMIT { self.commit().await } else { Ok(()) }
    }

    async fn commit(&mut self) -> Result<(), TermEnd> {
        let changes = std::mem::take(&mut self.uncommitted);
        // One that only renews the lease keeps the stamp, which saves a command.
        let next = self.commits + u64::from(changes.size() > 0);
        let [old, new] = [self.commits, next].map(|commits| stamp(self.name, commits));
        (self.commits, self.committed_at) = (next, Instant::now());

        let Commit::Written { forgotten } = self.context.store.commit(&old, &new, &changes).await?
        else {
            return Err(TermEnd::Overtaken);
        };
        forgotten.into_iter().for_each(|session| self.agenda.forget(session, Instant::now()));
        Ok(())
    }
}

async fn next_archived(archiver: &mut Option<Archiver>) -> Option<SessionId> {
    match archiver {
        Some(archiver) => archiver.conclude().await,
        None => std::future::pending().await,
    }
}
