//! Building the index of a Redis that is full already: the time, the memory, and the delay that it
//! causes for live sessions.

use std::time::Duration;

use anyhow::{Result, ensure};
use indicatif::HumanCount;

use super::{
    approvals::{self, Approvals},
    population::Population,
    replica::Replica,
};
use crate::{
    bench::{
        finding::{Finding, Target},
        options::Bench,
        report::Report,
        row::Row,
    },
    client::{Client, List},
    servers::{STREAM_KEY, index_keys, stream_key},
};

const PROMISED_DELAY_MS: f64 = 2000.0;
/// How many sessions are looked up afterwards, so that a sweep gains nothing by skipping any.
const SAMPLES: usize = 200;

pub async fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let few = Sweep::run(bench, bench.scaled(10_000)).await?;
    let many = Sweep::run(bench, bench.scaled(100_000)).await?;
    let (work, fewer) = (many.name(), few.name());
    let ms = |time: Duration| time.as_secs_f64() * 1000.0;
    let mib = |bytes: u64| bytes as f64 / 1_048_576.0;
    let finding = |detail: &str, unit, ours, against: &str, baseline| {
        Finding::new(Row::Sweep, format!("{work}, {detail}"), unit, ours, against, baseline)
    };
    let delay =
        |unit, time| finding("a live approval", unit, ms(time), "Promised", PROMISED_DELAY_MS);
    let delays = &many.delays;
    report.findings.extend([
        finding("first sweep", "ms", ms(many.first), &fewer, ms(few.first)),
        finding("after a restart", "ms", ms(many.second), "First sweep", ms(many.first)),
        finding("first sweep", "MiB at peak", mib(many.peak_bytes), &fewer, mib(few.peak_bytes)),
        delay("ms at worst", delays[delays.len() - 1]).aiming(Target::AtMost(1.0)),
        delay("ms at p50", delays[delays.len() / 2]),
        finding("index", "bytes of Redis a session", many.index_bytes, "Its log", many.log_bytes),
    ]);
    report.notes.push(format!("{} approvals were timed during the sweep.", delays.len()));
    Ok(())
}

struct Sweep {
    sessions: usize,
    first: Duration,
    /// By another gateway, with the index in place.
    second: Duration,
    peak_bytes: u64,
    /// Shortest first.
    delays: Vec<Duration>,
    /// For each session.
    index_bytes: f64,
    log_bytes: f64,
}

impl Sweep {
    async fn run(bench: &Bench, sessions: usize) -> Result<Self> {
        let population = Population { sessions, of_alice: 0, other_keys: 0 };
        let mut redis = population.load(bench).await?;
        let approvals = Approvals::begin(&redis).await?;
        let samples: Vec<_> = population.ids().step_by(sessions.div_ceil(SAMPLES)).collect();

        bench.progress.set_message("Foldgate: the first sweep");
        let replica = Replica::start(bench, &redis).await?;
        let (first, delays) = approvals.during(&replica.gateway.url, replica.swept()).await?;
        let peak_bytes = replica.gateway.process.peak_memory()?;
        ensure_listed(&replica, &samples).await?;
        let keys = index_keys(&mut redis.connection).await?;
        let index_bytes =
            redis.bytes_of(&keys).await? as f64 / (sessions + approvals::SESSIONS) as f64;
        let keys: Vec<_> = samples.iter().map(|id| stream_key(STREAM_KEY, id)).collect();
        let log_bytes = redis.bytes_of(&keys).await? as f64 / keys.len() as f64;
        replica.stop().await?;

        bench.progress.set_message("Foldgate: a sweep after a restart");
        let replica = Replica::start(bench, &redis).await?;
        let second = replica.swept().await?;
        ensure_listed(&replica, &samples).await?;
        Ok(Self { sessions, first, second, peak_bytes, delays, index_bytes, log_bytes })
    }

    fn name(&self) -> String {
        format!("{} sessions", HumanCount(self.sessions as u64))
    }
}

async fn ensure_listed(replica: &Replica, sessions: &[String]) -> Result<()> {
    let client = Client::keeping_connections()?;
    for session in sessions {
        let (owner, _) = session.split_once(':').unwrap_or_default();
        let query = format!("prefix={owner}:&state=idle&window=all");
        let list = List::fetch(&client, &replica.gateway.url, &query).await?;
        let has_title = list.row(session).is_some_and(|node| node["data"]["title"].is_string());
        ensure!(has_title, "after a sweep, {session} is not listed as finished with its title");
    }
    Ok(())
}
