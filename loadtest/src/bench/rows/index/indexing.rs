//! The CPU that it takes to index busy sessions, beside what it takes to show each to a viewer.
//!
//! CPU is counted from the first token until the summaries must be right, and they are then
//! checked. So an indexer gains nothing by putting its work off.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use foldgate_projection::{Entry, Fold, Limits, Origin, Registry};
use serde_json::json;
use tokio::{
    task::JoinSet,
    time::{Instant, sleep_until},
};

use crate::{
    bench::{
        agent::Agent,
        audience::{Audience, Pace, Script},
        finding::{Finding, Target},
        meter::Meter,
        options::Bench,
        report::Report,
        row::Row,
        service::{Peer, Service},
    },
    client::List,
    summary,
    terminal::figure,
    wait,
};

const PACE: Pace = Pace::BURSTY;
const PROMISED_DELAY: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(20);
/// Producers that end later than this have not kept the pace.
const LATEST_END: Duration = Duration::from_millis(250);
/// Past this share of a core, reads merge by accident, and cost less than they would.
const BUSIEST: f64 = 0.9;

/// Who reads the logs.
#[derive(Clone, Copy, PartialEq)]
enum Readers {
    Nobody,
    Viewers,
    Index,
}

/// In percent of a core, over the time for which tokens came.
struct Cost {
    gateway: f64,
    redis: f64,
    /// The part of `redis` that it counts itself for commands other than appends.
    reads: f64,
}

pub async fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let sessions = bench.scaled(200);
    let control = cost(bench, sessions, Readers::Nobody).await.context("with no gateway")?;
    let watched = cost(bench, sessions, Readers::Viewers).await.context("with viewers")?;
    let indexed = cost(bench, sessions, Readers::Index).await.context("with the index")?;

    let work = format!("{sessions} sessions, unwatched, {}", PACE.name);
    let finding = |unit, share: &dyn Fn(&Cost) -> f64| {
        Finding::new(Row::Indexing, &work, unit, share(&indexed), "1 viewer each", share(&watched))
    };
    let redis = |cost: &Cost| cost.redis - control.redis;
    report.findings.extend([
        finding("% of a core, gateway", &|cost| cost.gateway),
        finding("% of a core, with Redis's reads", &|cost| cost.gateway + cost.reads)
            .aiming(Target::AtMost(0.5)),
        // Signals make each append dearer, which Redis counts for no command.
        finding("% of a core, with all that Redis adds", &|cost| cost.gateway + redis(cost))
            .aiming(Target::AtMost(0.5)),
    ]);
    report.notes.push(format!(
        "The indexing row leaves out the {} % of a core that Redis takes for the producers alone.",
        figure(control.redis)
    ));
    Ok(())
}

async fn cost(bench: &Bench, sessions: usize, readers: Readers) -> Result<Cost> {
    let (label, index) = match readers {
        Readers::Nobody => ("Redis: producers alone", "false"),
        Readers::Viewers => ("Foldgate: a viewer for each session", "false"),
        Readers::Index => ("Foldgate: indexing", "true"),
    };
    bench.progress.set_message(label);
    let mut service = Service::start_with(Peer::Foldgate, bench, &[("INDEX", index)]).await?;
    if readers == Readers::Nobody {
        service.server = None;
    }
    let (window, tokens) = (bench.window(), PACE.tokens_in(bench.window()));
    let scripts: Vec<_> = (0..sessions)
        .map(|index| Script::new(format!("busy:{index}"), index as u64, PACE, tokens))
        .collect();
    let mut agents = Vec::new();
    for (index, script) in scripts.iter().enumerate() {
        let phase = PACE.period * index as u32 / sessions as u32;
        agents
            .push((Agent::begin(&service, script.clone(), phase, false).await?, approval(script)));
    }
    let mut audience = Audience::new()?;
    match readers {
        Readers::Nobody => {}
        Readers::Viewers => audience.join(&service, "", scripts.iter()).await?,
        Readers::Index => wait_until_listed(&service, sessions).await?,
    }

    let meter = Meter::new(&service);
    let (reads_before, before) = (time_in_reads(&service).await?, meter.read()?);
    let perform = |(agent, approval): (Agent, String)| {
        let tokens = agent.perform(before.time);
        async move {
            let mut publisher = tokens.await?;
            publisher.send(&[approval]).await?;
            anyhow::Ok(publisher)
        }
    };
    let agents: JoinSet<_> = agents.into_iter().map(perform).collect();
    // Kept, since closing their connections would be work for Redis.
    let _publishers = agents.join_all().await.into_iter().collect::<Result<Vec<_>>>()?;
    let end = Instant::now();
    ensure!(
        end < before.time + window + LATEST_END,
        "the producers fell behind; try a lower --scale"
    );
    sleep_until(end + PROMISED_DELAY).await;
    let (after, reads_after) = (meter.read()?, time_in_reads(&service).await?);

    ensure!(audience.finish(PATIENCE).await?, "some viewers did not get every token");
    if readers == Readers::Index {
        check_summaries(&service, &scripts).await?;
    }
    let share = |before: Duration, after: Duration| (after - before).div_duration_f64(window);
    let (gateway, redis) = (share(before.server, after.server), share(before.redis, after.redis));
    let is_shared = bench.cores.server == bench.cores.redis;
    let busiest = if is_shared { gateway + redis } else { gateway.max(redis) };
    ensure!(busiest <= BUSIEST, "a core was {:.0} % busy; try a lower --scale", busiest * 100.0);
    let reads = share(reads_before, reads_after);
    Ok(Cost { gateway: gateway * 100.0, redis: redis * 100.0, reads: reads * 100.0 })
}

async fn time_in_reads(service: &Service) -> Result<Duration> {
    let mut connection =
        service.redis.first().context("it takes a Redis of its own")?.connection.clone();
    let stats: String = redis::cmd("INFO").arg("commandstats").query_async(&mut connection).await?;
    let micros =
        |line: &str| line.split(',').find_map(|it| it.strip_prefix("usec=")?.parse::<u64>().ok());
    let reads = stats.lines().filter(|line| !line.starts_with("cmdstat_xadd:"));
    Ok(Duration::from_micros(reads.filter_map(micros).sum()))
}

/// The last event of a session. Tokens change no summary, but this does.
fn approval(script: &Script) -> String {
    let seq = script.opening().len() + script.tokens().len();
    json!({ "type": "approval/asked", "seq": seq, "data": { "id": "q" } }).to_string()
}

async fn list(service: &Service) -> Result<List> {
    List::fetch(&service.client, &service.url, "window=all").await
}

async fn wait_until_listed(service: &Service, sessions: usize) -> Result<()> {
    let is_listed =
        async || list(service).await.map(|list| !list.incomplete && list.nodes.len() == sessions);
    wait::until(PATIENCE, "the sessions were never listed", is_listed).await
}

async fn check_summaries(service: &Service, scripts: &[Arc<Script>]) -> Result<()> {
    let list = list(service).await?;
    for script in scripts {
        let (session, last) = (&script.session, [approval(script)]);
        let mut fold = Fold::new(session, Registry::built_in(), Limits::default());
        for (line, event) in (1..).zip(script.opening().iter().chain(script.tokens()).chain(&last))
        {
            fold.push(Entry::new(Origin::Line(line), Some(event.as_bytes())));
        }
        let node = list.row(session).with_context(|| format!("{session} is not listed"))?;
        summary::check(node, &fold, false)
            .with_context(|| format!("{PROMISED_DELAY:?} after the last event"))?;
    }
    Ok(())
}
