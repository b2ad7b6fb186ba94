//! Tokens per CPU-second and latency, side by side with the relays.

use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::Row;
use crate::bench::{
    Bench,
    audience::Pace,
    report::{Comparison, Finding, Report, Target},
    service::{Peer, Service},
    trial::{Trial, Workload},
};

pub async fn fan_out(bench: &Bench, report: &mut Report) -> Result<()> {
    let workload = Workload {
        sessions: 1,
        viewers_each: bench.scaled(400),
        pace: Pace::BURSTY,
        cadence: None,
    };
    let rivals = [(Peer::NchanMemory, Some(4.0)), (Peer::BareLoop, None)];
    compare(bench, report, Row::FanOut, workload, &rivals).await
}

pub async fn many_sessions(bench: &Bench, report: &mut Report) -> Result<()> {
    let workload = Workload {
        sessions: bench.scaled(200),
        viewers_each: 1,
        pace: Pace::BURSTY,
        cadence: None,
    };
    // Apart, because the Redis store carries far less, and would lower the load for the other.
    compare(bench, report, Row::ManySessions, workload, &[(Peer::NchanMemory, Some(4.0))]).await?;
    if bench.options.deployment.target.is_some() {
        return Ok(());
    }
    compare(bench, report, Row::ManySessions, workload, &[(Peer::NchanRedis, Some(8.0))]).await
}

pub async fn every_token(bench: &Bench, report: &mut Report) -> Result<()> {
    let viewers_each = bench.scaled(400);
    let workload = Workload { sessions: 1, viewers_each, pace: Pace::EVEN, cadence: Some(0) };
    let rivals = [(Peer::NchanMemory, Some(1.2)), (Peer::BareLoop, Some(0.75))];
    compare(bench, report, Row::EveryToken, workload, &rivals).await
}

/// Each of `rivals` comes with the multiple of its tokens per CPU-second that is the target.
async fn compare(
    bench: &Bench,
    report: &mut Report,
    row: Row,
    workload: Workload,
    rivals: &[(Peer, Option<f64>)],
) -> Result<()> {
    let rivals = if bench.options.deployment.target.is_some() { &[] } else { rivals };
    let peers: Vec<_> = rivals.iter().map(|rival| rival.0).chain([Peer::Foldgate]).collect();
    let (workload, mut trials) = sustain(bench, report, workload, &peers).await?;
    trials.rotate_right(1);
    let ours = &trials[0];
    for (theirs, (peer, multiple)) in trials[1..].iter().zip(rivals) {
        let (unit, rate): (_, fn(&Trial) -> _) = match peer {
            Peer::NchanRedis => ("tokens/CPU-s, with Redis", Trial::tokens_per_total_second),
            _ => ("tokens/CPU-s", Trial::tokens_per_server_second),
        };
        let (rate, their_rate) = rate(ours).zip(rate(theirs)).context("no CPU time was read")?;
        let finding = Finding::new(row, workload, unit, rate, peer, their_rate);
        report.findings.push(finding.aiming(multiple.map(Target::AtLeast)));
        if *peer != Peer::BareLoop {
            let cadence = workload.cadence_ms();
            let (name, bound) = (format!("{peer} + {cadence} ms"), theirs.p99_ms + cadence);
            let finding =
                Finding::new(Row::Latency, workload, "ms at p99", ours.p99_ms, name, bound);
            report.findings.push(finding.aiming(Target::AtMost(1.0)));
        }
    }
    report.comparisons.push(Comparison { row, work: workload.to_string(), trials });
    Ok(())
}

/// Halves the workload until every one of `peers` keeps up with it.
async fn sustain(
    bench: &Bench,
    report: &mut Report,
    mut workload: Workload,
    peers: &[Peer],
) -> Result<(Workload, Vec<Trial>)> {
    const MOST_HALVINGS: usize = 5;
    let window = Duration::from_secs(bench.options.seconds);
    let (mut trials, mut halvings) = (Vec::new(), 0);
    while let Some(peer) = peers.get(trials.len()) {
        let service = Service::start(*peer, bench).await?;
        let trial = Trial::run(bench, &service, workload, window).await;
        let trial = trial.with_context(|| format!("{peer} at {workload}"))?;
        let Some(cause) = &trial.overload else {
            trials.push(trial);
            continue;
        };
        let overload = format!("{peer} was overloaded at {workload}: {cause}");
        ensure!(halvings < MOST_HALVINGS, overload);
        report.notes.push(format!("{overload}. The load was halved."));
        workload = workload.halved().context(overload)?;
        halvings += 1;
        trials.clear();
    }
    Ok((workload, trials))
}
