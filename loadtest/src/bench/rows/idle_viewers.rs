//! The memory that a connected viewer costs while nothing happens.

use std::{iter, time::Duration};

use anyhow::{Context, Result, ensure};
use indicatif::HumanCount;

use crate::bench::{
    audience::{Audience, Pace, Script},
    finding::{Finding, Target},
    options::Bench,
    report::Report,
    row::Row,
    service::{Peer, Service},
};

const BUDGET_KIB: f64 = 4.0;

pub async fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let viewers = bench.scaled(10_000);
    let work = format!("{} idle viewers", HumanCount(viewers as u64));
    let ours = kib_per_viewer(bench, Peer::Foldgate, viewers).await?;
    let against =
        |name: String, kib| Finding::new(Row::IdleViewers, &work, "KiB/viewer", ours, name, kib);
    report.findings.push(against("Budget".into(), BUDGET_KIB).aiming(Target::AtMost(1.0)));
    let compressed = kib_per_viewer(bench, Peer::FoldgateGzip, viewers).await?;
    let (row, work_with_gzip) = (Row::IdleViewers, format!("{work}, compressed"));
    let finding = Finding::new(row, work_with_gzip, "KiB/viewer", compressed, "Budget", BUDGET_KIB);
    report.findings.push(finding.aiming(Target::AtMost(1.0)));
    for peer in [Peer::NchanMemory, Peer::NchanRedis] {
        report
            .findings
            .push(against(peer.to_string(), kib_per_viewer(bench, peer, viewers).await?));
    }
    Ok(())
}

async fn kib_per_viewer(bench: &Bench, peer: Peer, viewers: usize) -> Result<f64> {
    bench.progress.set_message(format!("{peer}: {viewers} idle viewers"));
    let service = Service::start(peer, bench).await?;
    let server = service.server.as_ref().context("the server is not a local one")?;
    let script = Script::new("idle".into(), 0, Pace::EVEN, 1);
    let mut publisher = service.publisher(&script.session).await?;
    publisher.begin(script.opening()).await?;

    // The first viewer pays for the session and for code that is paged in.
    let mut audience = Audience::new()?;
    audience.join(&service, "", iter::once(&script)).await?;
    let before = server.memory()?;
    audience.join(&service, "", iter::repeat_n(&script, viewers)).await?;
    tokio::time::sleep(Duration::from_secs(2)).await;
    let after = server.memory()?;

    publisher.send(script.tokens()).await?;
    let all_alive = audience.finish(Duration::from_secs(20)).await?;
    ensure!(all_alive, "some idle viewers of {peer} did not get the next token");
    Ok(after.saturating_sub(before) as f64 / 1024.0 / viewers as f64)
}
