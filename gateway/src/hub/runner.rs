//! One session in its shard: it takes the steps that its schedule gives.

use std::{
    collections::VecDeque,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::Instant,
};

use foldgate_projection::{
    Reason,
    driver::{Heavy, LogHealth},
};
use tracing::{Instrument, Span};

use super::{
    message::{Fetched, Inbox, Message, News, Request, RunnerKey, SessionJob, WorkResult},
    resources::Resources,
    schedule::{Moment, Rules, Schedule, Step},
    session::{Publishing, Session, SessionShared},
};
use crate::{
    budget::{Hold, Holder, JointShare},
    folding::{
        Batch, Check, Loaded, LogReader, MeasuredFold, MemoryReservation, Read, SESSION_OVERHEAD,
        Task, Thread, checkpoints, load,
    },
    log::{self, Access, BatchedPage, PageSize, Tail, unless_it_panics},
    offload::spawn_background,
    refusal::Refusal,
    session_id::SessionId,
};

/// The only read that goes in a batch.
const BATCHED: Read = Read { access: Access::Poll, check: Check::LastEntry };

/// What a runner uses of its shard.
pub(super) struct ShardContext {
    pub resources: Arc<Resources>,
    pub rules: Rules,
    pub inbox: Inbox,
    /// The reads for the next batch. `None` if the log has no batches.
    pub batch: Option<VecDeque<(RunnerKey, Tail)>>,
}

pub(super) struct SessionRunner {
    pub id: SessionId,
    /// The earliest time that the shard will call it.
    pub alarm: Option<Instant>,
    key: RunnerKey,
    schedule: Schedule,
    /// `None` while it is lent out. Nothing else is done for it then.
    session: Option<Box<Session>>,
    reader: LogReader,
    /// When the session had last been erased, as of its last load.
    erased_at: Option<u64>,
    shared: Arc<SessionShared>,
    requests: VecDeque<(Request, Hold)>,
    jobs: Vec<SessionJob>,
    /// What has come from the log, until the session is here to take it.
    arrival: Option<Arrival>,
    failure: Option<Refusal>,
}

enum Arrival {
    Batch(Batch),
    Fetched(Box<Fetched>),
}

pub(super) enum Pause {
    Until(Option<Instant>),
    Evicted,
}

impl SessionRunner {
    pub fn new(id: SessionId, key: RunnerKey, shard: &ShardContext) -> Self {
        let (loader, inbox, session) = (&shard.resources.loader, shard.inbox.clone(), id.clone());
        let give_up = move || _ = inbox.send(Message::One(session.clone(), News::StopLingering));
        let shared = SessionShared::new(&loader.settings, JointShare::new(&loader.memory, give_up));
        let memory = MemoryReservation::new(&shared.memory, SESSION_OVERHEAD);
        Self {
            id,
            alarm: None,
            key,
            schedule: Schedule::new(Instant::now()),
            session: Some(Box::new(Session::new(shared.clone(), memory))),
            reader: LogReader::default(),
            erased_at: None,
            shared,
            requests: VecDeque::new(),
            jobs: Vec::new(),
            arrival: None,
            failure: None,
        }
    }

    pub fn arrive(&mut self, holder: Holder, request: Request) {
        // Most sessions never have two at once, and there may be very many sessions.
        self.requests.reserve_exact(usize::from(self.requests.is_empty()));
        self.requests.push_back((request, self.shared.memory.hold(holder)));
        self.schedule.arrive();
    }

    pub fn hear(&mut self, news: News) {
        match news {
            News::Leave => {
                self.schedule.leave(Instant::now());
                self.schedule.nudge();
                if self.shared.memory.is_given_up() {
                    self.schedule.stop_lingering();
                }
            }
            News::Room => self.schedule.nudge(),
            News::Job(job) => self.jobs.push(job),
            News::Changed => self.schedule.pace.signal(),
            News::Moved => self.schedule.pace.moved(),
            News::Doubt => self.schedule.pace.doubt(),
            News::Redefined => self.schedule.redefine(),
            News::StopLingering => self.schedule.stop_lingering(),
        }
    }

    /// Its part of a batch. If that leaves any doubt, the log is read again by itself.
    pub fn take_page(&mut self, page: BatchedPage, shard: &ShardContext) {
        match page.and_then(|page| self.reader.accept(page).ok_or(BATCHED.access)) {
            Ok(batch) => self.arrival = Some(Arrival::Batch(batch)),
            Err(access) => self.read_alone(Read { access, ..BATCHED }, shard),
        }
    }

    pub fn take_fetched(&mut self, fetched: Box<Fetched>) {
        self.arrival = Some(Arrival::Fetched(fetched));
    }

    pub fn take_back(&mut self, session: Box<Session>, result: WorkResult, shard: &ShardContext) {
        self.session = Some(session);
        self.report(result, Instant::now(), shard);
    }

    /// Takes steps until it has to wait.
    pub fn advance(&mut self, shard: &mut ShardContext) -> Pause {
        let now = Instant::now();
        while let Some(mut session) = self.session.take() {
            match self.arrival.take() {
                Some(Arrival::Batch(batch)) => self.receive(&mut session, batch, now),
                Some(Arrival::Fetched(fetched)) => self.conclude(&mut session, *fetched, now),
                None => {}
            }
            let step = self.schedule.next(now, &shard.rules);
            self.session = Some(session);
            match step {
                Step::Load(reason) => self.load(reason, shard),
                Step::Read(read) => self.read(read, shard),
                Step::Publish { at_end, moment } => self.publish(at_end, moment, shard),
                Step::Answer(count) => self.answer(count),
                Step::Save => self.save(shard),
                Step::Evict => {
                    self.session.iter_mut().for_each(|session| session.close());
                    return Pause::Evicted;
                }
                Step::Wait(until) if self.jobs.is_empty() => return Pause::Until(until),
                Step::Wait(_) => self.run_jobs(now, shard),
            }
        }
        Pause::Until(None)
    }
}

/// The steps that wait for the log.
impl SessionRunner {
    fn load(&mut self, reason: Reason, shard: &ShardContext) {
        let (resources, id, reader) =
            (shard.resources.clone(), self.id.clone(), self.reader.clone());
        let span =
            self.requests.front().map_or_else(Span::none, |(request, _)| request.span.clone());
        let memory = self.shared.memory.clone();
        self.fetch(shard, async move {
            let loaded = unless_it_panics(
                load(&resources.loader, &id, reason, &reader, &memory).instrument(span),
            );
            Fetched::Loaded(reason, loaded.await)
        });
    }

    fn read(&mut self, read: Read, shard: &mut ShardContext) {
        if read == BATCHED
            && let Some(batch) = &mut shard.batch
            && let Some(tail) = self.reader.tail(&self.id, PageSize::BLIND)
        {
            batch.push_back((self.key, tail));
        } else {
            self.read_alone(read, shard);
        }
    }

    fn read_alone(&mut self, read: Read, shard: &ShardContext) {
        let (log, id, mut reader) =
            (shard.resources.loader.log.clone(), self.id.clone(), std::mem::take(&mut self.reader));
        self.fetch(shard, async move {
            let batch = unless_it_panics(reader.next(&*log, &id, read)).await;
            Fetched::Read(reader, batch)
        });
    }

    fn fetch(&self, shard: &ShardContext, fetch: impl Future<Output = Fetched> + Send + 'static) {
        let (inbox, key) = (shard.inbox.clone(), self.key);
        tokio::spawn(async move { _ = inbox.send(Message::Fetched(key, Box::new(fetch.await))) });
    }

    fn conclude(&mut self, session: &mut Session, fetched: Fetched, now: Instant) {
        match fetched {
            Fetched::Loaded(reason, Ok(Some(Loaded { work, reader, saving, .. }))) => {
                let MeasuredFold { fold, memory } = work.into_inner();
                let before = std::mem::replace(&mut self.erased_at, reader.edition().erased_at);
                let is_erased = reason != Reason::Open && before < self.erased_at;
                let reason = if is_erased { Reason::Erased } else { reason };
                session.replace_fold(fold, memory, reason, reader.last_time());
                self.shared.memory.share.settle();
                self.reader = reader;
                self.schedule.loaded(now, saving);
            }
            Fetched::Loaded(_, Ok(None)) => match &mut session.fold {
                Some(fold) => {
                    fold.give_up_late_entries();
                    self.schedule.kept_fold(now);
                }
                // A panic has taken the fold that was to stay.
                None => self.schedule.log_changed(),
            },
            Fetched::Loaded(_, Err(refusal)) => self.fail(session, refusal, now),
            Fetched::Read(reader, batch) => {
                self.reader = reader;
                match batch {
                    Ok(Some(batch)) => self.receive(session, batch, now),
                    Ok(None) => self.schedule.log_changed(),
                    Err(error) => self.fail(session, error.into(), now),
                }
            }
        }
    }

    fn receive(&mut self, session: &mut Session, batch: Batch, now: Instant) {
        self.schedule.read(now, batch.unfolded().len(), batch.bytes, batch.more);
        if !batch.more {
            session.set_health(LogHealth::Ok);
        }
        session.receive(batch);
    }

    fn fail(&mut self, session: &mut Session, refusal: Refusal, now: Instant) {
        use log::Error::{ArchiveDamaged, Changing, Refused};
        let is_news = session.set_health(LogHealth::Unreachable);
        if is_news && matches!(refusal, Refusal::Log(Refused(_) | Changing | ArchiveDamaged(_))) {
            tracing::warn!(session = %self.id, "cannot read the log: {refusal}");
        }
        self.failure = Some(refusal);
        self.schedule.failed(now);
    }

    fn answer(&mut self, count: usize) {
        let failure = self.failure.take();
        for (request, hold) in self.requests.drain(..count) {
            let answer = failure.clone().map_or_else(|| Ok((self.shared.clone(), hold)), Err);
            let _ = request.reply.send(answer);
        }
    }
}

/// The steps that work on the session.
impl SessionRunner {
    fn publish(&mut self, at_end: Option<usize>, moment: Moment, shard: &ShardContext) {
        let cursors = |count| {
            self.requests.range(..count).filter_map(|(request, _)| request.cursor.clone()).collect()
        };
        let job = Publishing { moment, cursors: at_end.map(cursors) };
        self.work(moment.now, shard, move |session, resources, thread| {
            session.publish(&job, resources, thread).map(WorkResult::Published)
        });
    }

    fn save(&mut self, shard: &ShardContext) {
        let (id, reader) = (self.id.clone(), self.reader.clone());
        self.work(Instant::now(), shard, move |session, resources, thread| {
            thread.allow(Task::Checkpoint)?;
            let save = |fold| checkpoints::save(&resources.loader.log, &id, fold, &reader);
            let (took, is_saved) = session.fold.as_ref().map(save).unwrap_or_default();
            Ok(WorkResult::Saved { took, is_saved })
        });
    }

    /// All that wait, since a session with a crowd may be free only once in a frame.
    fn run_jobs(&mut self, now: Instant, shard: &ShardContext) {
        let mut jobs = std::mem::take(&mut self.jobs);
        self.work(now, shard, move |session, _, thread| {
            let renderings = jobs.iter().filter(|job| job.renders).count();
            if let Some(fold) = &session.fold {
                thread.allow(Task::Render(renderings, fold))?;
            }
            jobs.drain(..).for_each(|job| (job.run)(session));
            Ok(WorkResult::RanJobs)
        });
    }

    /// Does `job` here if it is light, and lends the session to another thread for the rest.
    fn work(
        &mut self,
        now: Instant,
        shard: &ShardContext,
        mut job: impl FnMut(&mut Session, &Resources, Thread) -> Result<WorkResult, Heavy>
        + Send
        + 'static,
    ) {
        let Some(mut session) = self.session.take() else { return };
        let mut attempt = move |session: &mut Session, resources: &Resources, thread| {
            catch_unwind(AssertUnwindSafe(|| job(session, resources, thread))).unwrap_or_else(
                |_| {
                    session.close();
                    Ok(WorkResult::Panicked)
                },
            )
        };
        if let Ok(result) = attempt(&mut session, &shard.resources, Thread::Shared) {
            self.session = Some(session);
            return self.report(result, now, shard);
        }
        let (resources, inbox, key) = (shard.resources.clone(), shard.inbox.clone(), self.key);
        spawn_background(move || {
            let result = attempt(&mut session, &resources, Thread::Background)
                .unwrap_or(WorkResult::Panicked);
            let _ = inbox.send(Message::Returned(key, session, result));
        });
    }

    fn report(&mut self, result: WorkResult, now: Instant, shard: &ShardContext) {
        match result {
            WorkResult::Published(outcome) => self.schedule.published(now, outcome, &shard.rules),
            WorkResult::Saved { took, is_saved } => self.schedule.saved(now, took, is_saved),
            // They may have added a viewer.
            WorkResult::RanJobs => self.schedule.nudge(),
            WorkResult::Panicked => self.schedule.broke(now, &shard.rules),
        }
    }
}
