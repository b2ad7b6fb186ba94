//! Has every session looked at, a page at a time, for the changes that nobody heard of. The archive's
//! store is listed on a clock of its own, for the sessions that Redis has forgotten.

use std::{
    pin::pin,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::{
    sync::{mpsc, oneshot, watch},
    time::{sleep, timeout},
};

use super::{agenda::Sweeper, context::Context, timetable::retry_after};
use crate::{
    archive::{Archive, InventoryPage},
    index::{order, store::RangeEnd},
    log,
    session_id::SessionId,
};

const PAGE: usize = 1000;
/// How many of each state's newest sessions are looked at first.
const NEWEST: usize = 200;
const LOOKS_AT_ONCE: usize = 16;
/// With no cause for doubt, a sweep is a safeguard, and finds the sessions that grow old.
pub const AT_LEAST_EVERY: Duration = Duration::from_secs(60 * 60);
/// The nodes of a cluster each give a doubt as they are connected to.
const GATHER_DOUBTS: Duration = Duration::from_millis(50);
/// While a connection keeps failing, doubts never stop. After a few passes in a row, each is therefore
/// followed by a rest of this many times its own length.
const REST: u32 = 2;
const PASSES_WITHOUT_REST: usize = 2;
const LONGEST_REST: Duration = Duration::from_secs(30);
const AFTER_FAILURE: Duration = Duration::from_secs(1);
const CHECK_CATALOG_EVERY: Duration = Duration::from_secs(3);
const TOMBSTONES_EVERY: Duration = Duration::from_secs(60);

pub struct Sweeps {
    pub context: Arc<Context>,
    pub requests: mpsc::UnboundedSender<(SessionId, Sweeper)>,
}

impl Sweeps {
    /// Sweeps whenever a signal may have been missed, which is first when signals begin. Never returns.
    pub async fn run(self, doubts: watch::Receiver<()>) {
        // What was missed is most likely among the newest sessions, which must not wait for a long sweep.
        tokio::join!(
            after_each(doubts.clone(), || self.newest()),
            after_each(doubts.clone(), || self.sweep()),
            self.keep_listing(doubts),
            self.keep_writing_tombstones()
        );
    }

    async fn sweep(&self) -> log::Result<()> {
        tokio::try_join!(self.indexed(), self.unindexed())?;
        self.context.finished_sweeps.fetch_add(1, Relaxed);
        Ok(())
    }

    async fn newest(&self) -> log::Result<()> {
        let lists = order::STATES.map(|state| order::by_time("", state, None));
        let members = self.context.store.members(&lists, RangeEnd::High, NEWEST).await?;
        let mut ranks: Vec<_> =
            members.iter().filter_map(|member| order::rank_of(member)).collect();
        ranks.sort();
        self.look_at(ranks.iter().rev().filter_map(|(_, id)| id.parse().ok()).collect()).await
    }

    async fn indexed(&self) -> log::Result<()> {
        let mut after = None;
        loop {
            let members = self
                .context
                .store
                .members(&[order::by_id("", after.as_ref())], RangeEnd::Low, PAGE)
                .await?;
            let sessions: Vec<_> = members.iter().filter_map(|it| order::id_of(it)).collect();
            after = sessions.last().cloned();
            self.look_at(sessions).await?;
            if members.len() < PAGE {
                return Ok(());
            }
        }
    }

    async fn unindexed(&self) -> log::Result<()> {
        let (loader, mut page) = (&self.context.loader, None);
        loop {
            let log::Listing { sessions, next } =
                loader.log.streams().sessions(page.as_deref()).await?;
            self.look_at(self.unknown(sessions).await?).await?;
            page = next;
            if page.is_none() {
                return Ok(());
            }
        }
    }

    /// Lists the store once signals have begun, then hourly, and whenever the catalog is incomplete.
    async fn keep_listing(&self, mut doubts: watch::Receiver<()>) {
        let Some(archive) = &self.context.archive else { return };
        let _ = doubts.changed().await;
        loop {
            // Each try costs requests to the store, so they slow down while they do not help.
            for earlier in 0.. {
                match self.archived(archive).await {
                    Ok(()) => {
                        self.context.has_listed.store(true, Relaxed);
                        if matches!(archive.redis.is_catalog_complete().await, Ok(true)) {
                            break;
                        }
                    }
                    Err(error) if earlier == 0 => {
                        tracing::warn!("cannot list the archive, and will keep trying: {error}");
                    }
                    Err(_) => {}
                }
                sleep(LONGEST_REST.min(retry_after(AFTER_FAILURE, earlier / 4))).await;
            }
            let is_incomplete = async {
                sleep(CHECK_CATALOG_EVERY).await;
                while !matches!(archive.redis.is_catalog_complete().await, Ok(false)) {
                    sleep(CHECK_CATALOG_EVERY).await;
                }
            };
            let _ = timeout(AT_LEAST_EVERY, is_incomplete).await;
        }
    }

    async fn keep_writing_tombstones(&self) {
        let Some(archive) = &self.context.archive else { return };
        loop {
            // The link and the store have said what is wrong.
            let _ = archive.write_owed_tombstones().await;
            sleep(TOMBSTONES_EVERY).await;
        }
    }

    async fn archived(&self, archive: &Archive) -> log::Result<()> {
        let mut inventory = pin!(archive.inventory());
        while let Some(InventoryPage { held, changed }) = inventory.try_next().await? {
            let mut sessions = self.unknown(held).await?;
            // What is wrong with one of them, its look will meet too.
            let tidy = async |session| _ = archive.tidy(session).await;
            stream::iter(&sessions).for_each_concurrent(LOOKS_AT_ONCE, tidy).await;
            sessions.extend(changed);
            sessions.sort();
            sessions.dedup();
            self.look_at(sessions).await?;
        }
        Ok(())
    }

    /// Those that have no record.
    async fn unknown(&self, sessions: Vec<SessionId>) -> log::Result<Vec<SessionId>> {
        let records = self.context.store.records(&sessions).await?;
        let unknown = sessions.into_iter().zip(records).filter(|(_, record)| record.is_none());
        Ok(unknown.map(|(session, _)| session).collect())
    }

    async fn look_at(&self, sessions: Vec<SessionId>) -> log::Result<()> {
        let ask = |session| {
            let (sweeper, answer) = oneshot::channel();
            let _ = self.requests.send((session, sweeper));
            answer
        };
        let answers = stream::iter(sessions).map(ask).buffer_unordered(LOOKS_AT_ONCE);
        let has_reached_all =
            answers.fold(true, async |all, answer| all && answer == Ok(true)).await;
        has_reached_all.then_some(()).ok_or(log::Error::Unreachable)
    }
}

/// Makes a pass after each doubt, and again until it has gone well.
async fn after_each<F: Future<Output = log::Result<()>>>(
    mut doubts: watch::Receiver<()>,
    pass: impl Fn() -> F,
) {
    loop {
        let _ = timeout(AT_LEAST_EVERY, doubts.changed()).await;
        for in_a_row in 1.. {
            sleep(GATHER_DOUBTS).await;
            doubts.mark_unchanged();
            let began = Instant::now();
            match pass().await {
                Ok(()) if !doubts.has_changed().unwrap_or_default() => break,
                Ok(()) => {}
                Err(error) => {
                    if in_a_row == 1 {
                        tracing::warn!("cannot sweep the sessions, and will keep trying: {error}");
                    }
                    sleep(AFTER_FAILURE).await;
                }
            }
            if in_a_row >= PASSES_WITHOUT_REST {
                sleep(LONGEST_REST.min(began.elapsed() * REST)).await;
            }
        }
    }
}
