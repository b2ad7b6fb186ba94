//! One server under one streaming workload.

use std::{fmt, iter, time::Duration};

use anyhow::Result;
use futures_util::future::try_join_all;
use serde::Serialize;
use tokio::{
    task::JoinSet,
    time::{Instant, sleep_until},
};

use super::{
    agent::Agent,
    audience::{Audience, Pace, Script},
    merging::MERGE_WAIT,
    meter::Meter,
    options::Bench,
    service::{Peer, Service},
};
use crate::servers::Process;

const WARM_UP: Duration = Duration::from_secs(1);
/// Tokens keep coming for this long after the measurement, so that it sees a steady state.
const COOL_DOWN: Duration = Duration::from_millis(200);
/// How long the last token may take.
const PATIENCE: Duration = Duration::from_secs(3);
/// Past this share of a core, latency is mostly queueing and writes merge by accident.
const BUSIEST: f64 = 0.9;
/// A median this far above the cadence means that a queue has built up.
const LONGEST_DELAY_MS: f64 = 50.0;
const DEFAULT_CADENCE_MS: u32 = 33;

#[derive(Clone, Copy)]
pub struct Workload {
    pub sessions: usize,
    pub viewers_each: usize,
    pub pace: Pace,
    /// `None` leaves it to the gateway.
    pub cadence: Option<u32>,
}

impl Workload {
    pub fn cadence_ms(self) -> f64 {
        self.cadence.unwrap_or(DEFAULT_CADENCE_MS).into()
    }

    /// Fewer sessions or viewers. The pace stays, since it decides how many tokens share a frame.
    pub fn halved(self) -> Option<Self> {
        match (self.sessions, self.viewers_each) {
            (1, 1) => None,
            (1, viewers) => Some(Self { viewers_each: viewers / 2, ..self }),
            (sessions, _) => Some(Self { sessions: sessions / 2, ..self }),
        }
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.sessions {
            1 => write!(f, "1 session, {} viewers", self.viewers_each)?,
            sessions => write!(f, "{sessions} sessions, {} viewer each", self.viewers_each)?,
        }
        write!(f, ", {}", self.pace.name)?;
        self.cadence.map_or(Ok(()), |cadence| write!(f, ", cadence={cadence}"))
    }
}

/// What was measured. CPU is in cores: 1 is one core, fully used.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Trial {
    pub peer: Peer,
    /// Whether it was fed merged deltas.
    pub merged: bool,
    /// Summed over the viewers.
    pub tokens_per_second: f64,
    pub tokens_per_frame: f64,
    pub server_cpu: Option<f64>,
    pub redis_cpu: Option<f64>,
    pub load_cpu: f64,
    pub server_bytes: Option<u64>,
    pub p50_ms: f64,
    pub p99_ms: f64,
    /// Why the figures must not be quoted.
    pub overload: Option<String>,
}

impl Trial {
    pub async fn run(
        bench: &Bench,
        service: &Service,
        workload: Workload,
        merged: bool,
        window: Duration,
    ) -> Result<Self> {
        bench.progress.set_message(format!("{}: {workload}", service.peer));
        let Workload { sessions, viewers_each, pace, cadence } = workload;
        let (run, tokens) = (fastrand::u32(..), pace.tokens_in(WARM_UP + window + COOL_DOWN));
        let scripts: Vec<_> = (0..sessions)
            .map(|index| {
                Script::new(format!("loadtest-{run:x}-{index}"), index as u64, pace, tokens)
            })
            .collect();
        let mut agents = Vec::new();
        for (index, script) in scripts.iter().enumerate() {
            // Real sessions are not in step with each other.
            let phase = pace.period * index as u32 / sessions as u32;
            agents.push(Agent::begin(service, script.clone(), phase, merged).await?);
        }
        let mut audience = Audience::new()?;
        let query = cadence.map(|cadence| format!("cadence={cadence}")).unwrap_or_default();
        let seats = scripts.iter().flat_map(|script| iter::repeat_n(script, viewers_each));
        audience.join(service, &query, seats).await?;

        let meter = Meter::new(service);
        let start = Instant::now();
        let agents: JoinSet<_> = agents.into_iter().map(|agent| agent.perform(start)).collect();
        sleep_until(start + WARM_UP).await;
        audience.take_tally()?;
        let before = meter.read()?;
        sleep_until(start + WARM_UP + window).await;
        let (tally, after) = (audience.take_tally()?, meter.read()?);
        let server_bytes = service.server.as_ref().map(Process::memory).transpose()?;
        let delivered = audience.finish(COOL_DOWN + PATIENCE).await?;
        // An overloaded server of our own is about to be killed; don't wait for its backlog.
        if delivered || service.server.is_none() {
            let agents = agents.join_all().await.into_iter();
            try_join_all(agents.map(async |agent| agent?.delete_log().await)).await?;
        }

        let seconds = (after.time - before.time).as_secs_f64();
        let share = |before: Duration, after: Duration| (after - before).as_secs_f64() / seconds;
        let quantile = |quantile| tally.latency.value_at_quantile(quantile) as f64 / 1000.0;
        let mut trial = Self {
            peer: service.peer,
            merged,
            tokens_per_second: tally.latency.len() as f64 / seconds,
            tokens_per_frame: tally.latency.len() as f64 / tally.frames.max(1) as f64,
            server_cpu: service.server.as_ref().map(|_| share(before.server, after.server)),
            redis_cpu: service.redis.first().map(|_| share(before.redis, after.redis)),
            load_cpu: share(before.load, after.load),
            server_bytes,
            p50_ms: quantile(0.5),
            p99_ms: quantile(0.99),
            overload: None,
        };
        trial.overload = trial.find_overload(bench, workload, delivered);
        Ok(trial)
    }

    fn find_overload(&self, bench: &Bench, workload: Workload, delivered: bool) -> Option<String> {
        if !delivered {
            return Some(format!("tokens were still missing after {PATIENCE:?}"));
        }
        // The user's deployment may be far away, so its delay says nothing of its load.
        let (server, redis) = (self.server_cpu?, self.redis_cpu.unwrap_or_default());
        let cores = &bench.cores;
        let busiest = if cores.server == cores.redis { server + redis } else { server.max(redis) };
        let cadence = if self.peer.folds() { workload.cadence_ms() } else { 0.0 };
        let merge_wait = if self.merged { MERGE_WAIT.as_secs_f64() * 1000.0 } else { 0.0 };
        if busiest > BUSIEST {
            Some(format!("its core was {:.0} % busy", busiest * 100.0))
        } else if self.load_cpu > BUSIEST * cores.load.count() as f64 {
            Some("the load generator's cores were full".into())
        } else if self.p50_ms > cadence + merge_wait + LONGEST_DELAY_MS {
            Some(format!("its median latency was {:.0} ms", self.p50_ms))
        } else {
            None
        }
    }

    pub fn name(&self) -> String {
        format!("{}{}", self.peer, if self.merged { ", merged" } else { "" })
    }

    /// The CPU of the server and its Redis together.
    pub fn total_cpu(&self) -> Option<f64> {
        Some(self.server_cpu? + self.redis_cpu.unwrap_or_default())
    }

    pub fn tokens_per_server_second(&self) -> Option<f64> {
        Some(self.tokens_per_second / self.server_cpu?)
    }

    pub fn tokens_per_total_second(&self) -> Option<f64> {
        Some(self.tokens_per_second / self.total_cpu()?)
    }
}
