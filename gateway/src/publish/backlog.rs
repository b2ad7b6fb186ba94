//! Finds where a session leaves off in a log, and reads on from there.

use anyhow::ensure;
use indicatif::ProgressBar;
use tokio::sync::mpsc::Sender;

use super::{
    Job, Start,
    events::{Events, Outgoing},
    pacer::Pacer,
};
use crate::{
    log::{Digest, Digester, NewEvent},
    saved::{SavedLog, Source},
    session_id::SessionId,
    stderr::say,
};

pub struct Backlog {
    pub job: Job,
    pub session: SessionId,
    pub held: Digest,
    pub keeps_bad: bool,
    pub progress: ProgressBar,
}

impl Backlog {
    /// Hands on what the session lacks, and returns how many events it had.
    pub fn read(&self, sender: &Sender<NewEvent>) -> anyhow::Result<u64> {
        let Self { job, session, held, progress, .. } = self;
        let log = SavedLog::open(&job.source, job.limits.event_bytes, progress.clone())?;
        let base = match job.start {
            Start::Beginning => 0,
            Start::End => held.next,
            Start::At(seq) => seq,
        };
        ensure!(
            base <= held.next,
            "--append={base} is past {session}'s next number, {}",
            held.next
        );
        let mut events = Events::new(log, job, base, self.keeps_bad);
        let skipped = match job.start {
            Start::Beginning => {
                self.check_without_following()?;
                self.pass_held(&mut events)?
            }
            Start::End => {
                say(progress, format_args!("appending from {base}; resume with --append={base}"));
                0
            }
            Start::At(_) if base == held.next => 0,
            Start::At(_) => events.pass_through(held.next - 1)?,
        };
        let mut pacer = job.pace.then(Pacer::default);
        let mut is_empty = held.events == 0;
        while let Some(Outgoing { mut new, time, resumes_seq }) = events.next()? {
            new.opens = std::mem::take(&mut is_empty) || resumes_seq;
            if let Some(pacer) = &mut pacer {
                pacer.wait_for(time);
            }
            sender.blocking_send(new)?;
        }
        Ok(skipped)
    }

    /// Passes the events that the session holds, which must be how the log begins.
    fn pass_held(&self, events: &mut Events) -> anyhow::Result<u64> {
        let Self { job, session, held, .. } = self;
        let mut digester = Digester::default();
        while digester.events() < held.events
            && let Some(Outgoing { new, .. }) = events.next()?
        {
            digester.add(new.writer.as_deref(), new.number, &new.event);
        }
        ensure!(
            digester.digest() == *held,
            "session {session} holds other events than those of {}; choose another --session, or \
             pass --append to continue after them",
            job.source
        );
        Ok(held.events)
    }

    /// A followed file that is shorter than the session would be waited for instead of refused.
    fn check_without_following(&self) -> anyhow::Result<()> {
        let Self { job, .. } = self;
        if job.source.follow && job.source.size().is_some() {
            let source = Source { follow: false, ..job.source.clone() };
            let log = SavedLog::open(&source, job.limits.event_bytes, ProgressBar::hidden())?;
            self.pass_held(&mut Events::new(log.quiet(), job, 0, self.keeps_bad))?;
        }
        Ok(())
    }
}
