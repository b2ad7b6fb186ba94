//! Sends a saved log to a session: one thread reads it, while what is ready goes out in batches.

mod backlog;
mod destination;
mod events;
mod job;
mod numbering;
mod pacer;
mod settled;

use std::{thread, time::Duration};

use anyhow::anyhow;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tokio::sync::mpsc::{self, Receiver};

use self::backlog::Backlog;
pub use self::{
    destination::Destination,
    job::{Job, Start},
};
use crate::{
    log::NewEvent,
    remote::{FIRST_PATIENCE, PATIENCE, retry},
    stderr::say,
};

const BATCH_EVENTS: usize = 1000;
const BATCH_BYTES: usize = 512 << 10;

impl Job {
    pub async fn run(self, destination: Destination) -> anyhow::Result<()> {
        let progress = self.progress()?;
        let held = retry(FIRST_PATIENCE, &progress, || destination.digest()).await?;
        let session = destination.session.clone();
        let patience = if self.source.follow { Duration::MAX } else { PATIENCE };
        let (sender, receiver) = mpsc::channel(BATCH_EVENTS);
        let backlog = Backlog {
            job: self,
            session: session.clone(),
            held,
            keeps_bad: destination.takes_bad_events(),
            progress: progress.clone(),
        };
        // Not the runtime's thread, which would hold up the exit while it waits for input.
        let reader = thread::spawn(move || backlog.read(&sender));
        let sent = send(receiver, &destination, patience, &progress).await?;
        let skipped = reader.join().map_err(|_| anyhow!("reading the log failed"))??;
        progress.finish_and_clear();
        let already = if skipped > 0 { format!("; it already held {skipped}") } else { "".into() };
        let plural = if sent == 1 { "" } else { "s" };
        say(&progress, format_args!("published {sent} event{plural} to {session}{already}"));
        Ok(())
    }

    /// Draws only on a terminal.
    fn progress(&self) -> anyhow::Result<ProgressBar> {
        let (bar, template) = match self.source.size().filter(|_| !self.source.follow) {
            Some(size) => (ProgressBar::new(size), "{wide_bar} {percent}% read, {msg}"),
            None => (ProgressBar::no_length(), "{spinner} {bytes} read, {msg}"),
        };
        let style = ProgressStyle::with_template(template)?;
        Ok(bar.with_style(style).with_message("0 sent").with_finish(ProgressFinish::AndClear))
    }
}

/// A batch is a run of one count's consecutive numbers. It never waits to fill, so that a live log stays live.
async fn send(
    mut events: Receiver<NewEvent>,
    destination: &Destination,
    patience: Duration,
    progress: &ProgressBar,
) -> anyhow::Result<usize> {
    let (mut sent, mut ready) = (0, Vec::new());
    while events.recv_many(&mut ready, BATCH_EVENTS).await > 0 {
        let mut bytes = 0;
        let batches = ready.chunk_by(|before, next| {
            bytes += before.bytes();
            let joins = before.number.map(|seq| seq + 1) == next.number
                && before.writer == next.writer
                && bytes + next.bytes() <= BATCH_BYTES;
            if !joins {
                bytes = 0;
            }
            joins
        });
        for batch in batches {
            retry(patience, progress, || destination.append(batch))
                .await
                .map_err(|error| error.context(format!("stopped after {sent} events")))?;
            sent += batch.len();
            progress.set_message(format!("{sent} sent"));
        }
        ready.clear();
    }
    Ok(sent)
}
