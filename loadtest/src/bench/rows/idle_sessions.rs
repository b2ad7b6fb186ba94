//! The CPU that resident sessions cost while nothing happens in them.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use indicatif::HumanCount;

use crate::{
    bench::{
        audience::{Audience, Pace, Script},
        finding::{Finding, Target},
        options::Bench,
        publisher::Publisher,
        report::Report,
        row::Row,
        service::{Peer, Service},
        trial::{Trial, Workload},
    },
    servers::{STREAM_KEY, stream_key},
};

/// The measurement spans whole rounds of pings, which are most of what an idle viewer costs.
const PING_SECONDS: u64 = 15;

pub async fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let (active, resident) = (bench.scaled(200), bench.scaled(10_000));
    let workload = Workload { sessions: active, viewers_each: 1, pace: Pace::EVEN, cadence: None };
    let alone = cpu_percent(bench, workload, 0).await?;
    let crowded = cpu_percent(bench, workload, resident - active).await?;
    let work = format!("{} sessions, {active} active", HumanCount(resident as u64));
    let unit = "% of a core, with Redis";
    let finding = Finding::new(Row::IdleSessions, work, unit, crowded, "Active ones alone", alone);
    report.findings.push(finding.aiming(Target::AtMost(1.1)));
    Ok(())
}

/// Runs `workload` beside `idle` sessions that each have a log and a viewer.
async fn cpu_percent(bench: &Bench, workload: Workload, idle: usize) -> Result<f64> {
    bench.progress.set_message(format!("Foldgate: opening {idle} idle sessions"));
    let service = Service::start(Peer::Foldgate, bench).await?;
    let redis = service.redis.first().context("Redis is not a local one")?;
    let publisher = |script: &Script| {
        Publisher::stream(redis.connection.clone(), stream_key(STREAM_KEY, &script.session))
    };
    let scripts: Vec<_> =
        (0..idle).map(|index| Script::new(format!("idle-{index}"), 0, Pace::EVEN, 1)).collect();
    for script in &scripts {
        publisher(script).send(script.opening()).await?;
    }
    let mut audience = Audience::new()?;
    audience.join(&service, "", scripts.iter()).await?;

    let window = Duration::from_secs(bench.options.seconds.next_multiple_of(PING_SECONDS));
    let trial = Trial::run(bench, &service, workload, false, window).await?;
    if let Some(cause) = trial.overload {
        bail!("Foldgate was overloaded with {idle} idle sessions: {cause}; try a lower --scale");
    }

    for script in &scripts {
        publisher(script).send(script.tokens()).await?;
    }
    let all_alive = audience.finish(Duration::from_secs(20)).await?;
    ensure!(all_alive, "some idle sessions did not deliver their next token");
    Ok(trial.total_cpu().context("no CPU time was read")? * 100.0)
}
