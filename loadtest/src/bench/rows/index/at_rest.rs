//! What archived sessions cost while nothing happens, on a Redis that refuses client tracking, and
//! how long a change then takes to show in a list.

use std::time::Duration;

use anyhow::Result;
use redis::aio::MultiplexedConnection;
use serde_json::json;
use tempfile::TempDir;
use tokio::time::{Instant, sleep};

use super::population::Population;
use crate::{
    bench::{
        finding::{Finding, Target},
        options::Bench,
        report::Report,
        row::Row,
        timing::longest_delay,
    },
    client::Client,
    servers::{ArchiveAddress, Gateway, Port, STREAM_KEY, stream_key},
    wait,
};

const MOST_COMMANDS: f64 = 60.0;
const PROMISED_DELAY_MS: f64 = 5000.0;
/// The checks take this long to slow down.
const SETTLING: Duration = Duration::from_secs(10);
/// Four rounds of checks.
const WINDOW: Duration = Duration::from_secs(18);
/// Twice this many span a whole round, so that one change comes just after its log was checked.
const CHANGES: usize = 50;
const PATIENCE: Duration = Duration::from_secs(120);

pub async fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let population = Population { sessions: bench.scaled(200), of_alice: 0, other_keys: 0 };
    let (server, store) = (population.load(bench).await?, TempDir::new()?);
    let mut redis = server.connection.clone();
    redis::cmd("ACL")
        .arg(&["SETUSER", "default", "-client|tracking"])
        .exec_async(&mut redis)
        .await?;

    bench.progress.set_message("Foldgate: archiving");
    let (Bench { options, cores, .. }, port) = (bench, Port::reserve()?);
    let (url, archive) = (server.url(), ArchiveAddress::directory(store.path()));
    let gateway =
        Gateway::start_on(&port, &options.binary, &url, Some(&archive), &[], &cores.server).await?;
    for key in population.ids().map(|id| stream_key(STREAM_KEY, &id)) {
        wait::until(PATIENCE, &format!("{key} was not archived"), async || {
            Ok(redis::cmd("XLEN").arg(&key).query_async::<usize>(&mut redis).await? <= 1)
        })
        .await?;
    }

    bench.progress.set_message("Foldgate: at rest");
    sleep(SETTLING).await;
    let unwatched = commands_a_second(&mut redis).await?;
    let url = format!("{}/v1/summaries/stream?state=running&window=all", gateway.url);
    let list = Client::new(None)?.open(&url, None).await?;
    sleep(Duration::from_secs(1)).await;
    let watched = commands_a_second(&mut redis).await?;

    bench.progress.set_message("Foldgate: changes");
    let old = population.ids().take(CHANGES);
    let changes = old.enumerate().flat_map(|(nth, id)| [id, format!("new:{nth}")]);
    let delay =
        longest_delay(&mut redis, list, changes.collect(), &json!({ "type": "start" })).await?;

    let work = format!("{} archived sessions, no tracking", population.sessions);
    for (detail, unit, ours, most) in [
        ("", "Redis commands/s", unwatched, MOST_COMMANDS),
        (", a list open", "Redis commands/s", watched, MOST_COMMANDS),
        (", a change", "ms at worst", delay.as_secs_f64() * 1000.0, PROMISED_DELAY_MS),
    ] {
        let finding =
            Finding::new(Row::AtRest, format!("{work}{detail}"), unit, ours, "Promised", most);
        report.findings.push(finding.aiming(Target::AtMost(1.0)));
    }
    Ok(())
}

/// Those inside scripts count too.
async fn commands_a_second(redis: &mut MultiplexedConnection) -> Result<f64> {
    let began = Instant::now();
    redis::cmd("CONFIG").arg("RESETSTAT").exec_async(redis).await?;
    sleep(WINDOW).await;
    let stats: String = redis::cmd("INFO").arg("commandstats").query_async(redis).await?;
    let lines = stats.lines().filter(|line| !line.starts_with("cmdstat_config"));
    let calls = lines.filter_map(|line| line.split(['=', ',']).nth(1)?.parse::<f64>().ok());
    Ok(calls.sum::<f64>() / began.elapsed().as_secs_f64())
}
