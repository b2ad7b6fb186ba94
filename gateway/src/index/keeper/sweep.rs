//! Has every session looked at, a page at a time, for the changes that nobody heard of.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use foldgate_projection::event::RunState;
use futures_util::{StreamExt, stream};
use tokio::{
    sync::{mpsc, oneshot, watch},
    time::{sleep, timeout},
};

use super::{agenda::Sweeper, context::Context};
use crate::{
    index::{order, store::End},
    log,
    session_id::SessionId,
    telemetry::METRICS,
};

const PAGE: usize = 1000;
const LOOKS_AT_ONCE: usize = 16;
/// With no cause for doubt, a sweep is only a safeguard.
const AT_LEAST_EVERY: Duration = Duration::from_secs(60 * 60);
/// The nodes of a cluster each give a doubt as they are connected to.
const GATHER_DOUBTS: Duration = Duration::from_millis(50);
/// Where Redis gives no signals, one sweep follows another, after this many times its own length.
const REST: u32 = 2;
const LONGEST_REST: Duration = Duration::from_secs(30);
const AFTER_FAILURE: Duration = Duration::from_secs(1);

pub struct Sweeps {
    pub context: Arc<Context>,
    pub requests: mpsc::UnboundedSender<(SessionId, Sweeper)>,
}

impl Sweeps {
    /// Sweeps after each doubt, of which the first comes when signals begin. It never returns.
    pub async fn run(self, mut doubts: watch::Receiver<()>) {
        let mut is_owed = false;
        loop {
            if !is_owed {
                let _ = timeout(AT_LEAST_EVERY, doubts.changed()).await;
            }
            sleep(GATHER_DOUBTS).await;
            doubts.mark_unchanged();
            let began = Instant::now();
            let swept = self
                .sweep()
                .await
                .inspect_err(|error| tracing::warn!("cannot sweep the sessions: {error}"));
            is_owed = !matches!(swept, Ok(true));
            if !is_owed {
                self.context.is_built.store(true, Relaxed);
                METRICS.index_sweeps.increment(1);
            }
            let least = if is_owed { AFTER_FAILURE } else { Duration::ZERO };
            sleep((began.elapsed() * REST).clamp(least, LONGEST_REST)).await;
        }
    }

    /// Says whether every look went well.
    async fn sweep(&self) -> log::Result<bool> {
        let Context { store, workshop, .. } = &*self.context;
        // What changed while nobody kept the index is most likely among the sessions last at work.
        let lists =
            [RunState::Running, RunState::Waiting].map(|state| order::by_time("", state, None));
        let newest = store.members(&lists, End::High, PAGE / 2).await?;
        self.look_at(newest.iter().filter_map(|it| order::rank_of(it)?.1.parse().ok()).collect())
            .await;

        let (mut is_whole, mut after) = (true, None);
        loop {
            let members =
                store.members(&[order::by_id("", after.as_ref())], End::Low, PAGE).await?;
            let sessions: Vec<_> =
                members.iter().filter_map(|member| order::id_of(member)).collect();
            let Some(last) = sessions.last() else { break };
            after = Some(last.clone());
            is_whole &= self.look_at(sessions).await;
        }

        let mut page = None;
        loop {
            let log::Listing { sessions, next } = workshop.log.sessions(page.as_deref()).await?;
            let records = store.records(&sessions).await?;
            let unknown = sessions.into_iter().zip(records).filter(|(_, record)| record.is_none());
            is_whole &= self.look_at(unknown.map(|(session, _)| session).collect()).await;
            page = next;
            if page.is_none() {
                return Ok(is_whole);
            }
        }
    }

    async fn look_at(&self, sessions: Vec<SessionId>) -> bool {
        let ask = |session| {
            let (sweeper, answer) = oneshot::channel();
            let _ = self.requests.send((session, sweeper));
            answer
        };
        let answers = stream::iter(sessions).map(ask).buffer_unordered(LOOKS_AT_ONCE);
        answers.fold(true, async |all, answer| all && answer == Ok(true)).await
    }
}
