//! Tokens per CPU-second and latency, side by side with the relays and the plain loop.

use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::bench::{
    audience::Pace,
    finding::{Finding, Target},
    options::Bench,
    report::{Comparison, Report},
    row::Row,
    service::{Peer, Service},
    trial::{Trial, Workload},
};

const MOST_HALVINGS: usize = 5;
/// Long enough to tell that a server which was overloaded still is.
const GLANCE: Duration = Duration::from_secs(1);

/// One comparison.
struct Contest {
    row: Row,
    workload: Workload,
    /// Whether Foldgate and the references are fed merged deltas. The rivals never are.
    merges: bool,
    /// Each with the multiple of its tokens per CPU-second that is the target.
    rivals: &'static [(Peer, Option<f64>)],
    /// The most that Foldgate's p99 may be, as a multiple of the first rival's plus the cadence.
    latency: Option<f64>,
    /// Measured at the size that the others settle on, with no say in it and no target.
    references: &'static [Peer],
}

impl Contest {
    fn new(row: Row, workload: Workload, rivals: &'static [(Peer, Option<f64>)]) -> Self {
        let references = &[Peer::PlainLoop];
        Self { row, workload, merges: false, rivals, latency: Some(1.0), references }
    }
}

pub async fn fan_out(bench: &Bench, report: &mut Report) -> Result<()> {
    let viewers_each = bench.scaled(400);
    let workload = Workload { sessions: 1, viewers_each, pace: Pace::BURSTY, cadence: None };
    let rivals = &[(Peer::NchanMemory, Some(5.0)), (Peer::BareLoop, None)];
    compare(bench, report, Contest::new(Row::FanOut, workload, rivals)).await
}

pub async fn many_sessions(bench: &Bench, report: &mut Report) -> Result<()> {
    let against = |rivals| Contest::new(Row::ManySessions, one_viewer_each(bench), rivals);
    // Apart, because the Redis store carries far less, and would lower the load for the other.
    compare(bench, report, against(&[(Peer::NchanMemory, Some(3.5))])).await?;
    if bench.options.deployment.target.is_some() {
        return Ok(());
    }
    compare(bench, report, against(&[(Peer::NchanRedis, Some(7.0))])).await
}

pub async fn merged_deltas(bench: &Bench, report: &mut Report) -> Result<()> {
    let rivals = &[(Peer::NchanRedis, Some(10.0))];
    let contest = Contest {
        merges: true,
        latency: None,
        references: &[Peer::NchanRedis, Peer::PlainLoop],
        ..Contest::new(Row::MergedDeltas, one_viewer_each(bench), rivals)
    };
    report.notes.push(
        "The target of merged-deltas sets Foldgate with merged deltas against Nchan with an event \
         for each token. A relay gains from merging too: see \"Nchan on Redis, merged\"."
            .into(),
    );
    compare(bench, report, contest).await
}

pub async fn every_token(bench: &Bench, report: &mut Report) -> Result<()> {
    let viewers_each = bench.scaled(400);
    let workload = Workload { sessions: 1, viewers_each, pace: Pace::EVEN, cadence: Some(0) };
    let rivals = &[(Peer::NchanMemory, Some(1.2)), (Peer::BareLoop, Some(0.75))];
    let contest = Contest { latency: Some(1.3), ..Contest::new(Row::EveryToken, workload, rivals) };
    compare(bench, report, contest).await
}

fn one_viewer_each(bench: &Bench) -> Workload {
    Workload { sessions: bench.scaled(200), viewers_each: 1, pace: Pace::BURSTY, cadence: None }
}

async fn compare(bench: &Bench, report: &mut Report, mut contest: Contest) -> Result<()> {
    if bench.options.deployment.target.is_some() {
        (contest.rivals, contest.references) = (&[], &[]);
    }
    let (workload, mut trials) = sustain(bench, report, &contest).await?;
    trials.rotate_right(1);
    for peer in contest.references {
        let trial = measure(bench, *peer, workload, contest.merges, bench.window()).await?;
        match &trial.overload {
            None => trials.push(trial),
            Some(cause) => report.notes.push(format!(
                "{} was overloaded at {workload}: {cause}. It is left out.",
                trial.name()
            )),
        }
    }
    let work = format!("{workload}{}", if contest.merges { ", merged" } else { "" });
    let comparison = Comparison { row: contest.row, work, trials };
    report.findings.extend(findings(&contest, &comparison)?);
    report.comparisons.push(comparison);
    Ok(())
}

fn findings(contest: &Contest, comparison: &Comparison) -> Result<Vec<Finding>> {
    let Comparison { row, work, trials } = comparison;
    let unit = if comparison.counts_redis() { "tokens/CPU-s, with Redis" } else { "tokens/CPU-s" };
    let rate = |trial| comparison.rate(trial).context("no CPU time was read");
    let (ours, mut findings) = (&trials[0], Vec::new());
    for (index, theirs) in trials[1..].iter().enumerate() {
        let multiple = contest.rivals.get(index).and_then(|(_, multiple)| *multiple);
        let finding = Finding::new(*row, work, unit, rate(ours)?, theirs.name(), rate(theirs)?);
        findings.push(finding.aiming(multiple.map(Target::AtLeast)));
    }
    if let Some((multiple, theirs)) = contest.latency.zip(trials.get(1)) {
        let cadence = contest.workload.cadence_ms();
        let (name, bound) = (format!("{} + {cadence} ms", theirs.peer), theirs.p99_ms + cadence);
        let finding = Finding::new(Row::Latency, work, "ms at p99", ours.p99_ms, name, bound);
        findings.push(finding.aiming(Target::AtMost(multiple)));
    }
    Ok(findings.into_iter().map(|finding| finding.halved_from(contest.workload)).collect())
}

/// Halves the workload until the rivals and Foldgate all keep up with it, and gives their trials
/// in that order. It begins where the last comparison with this workload and rival ended.
async fn sustain(
    bench: &Bench,
    report: &mut Report,
    contest: &Contest,
) -> Result<(Workload, Vec<Trial>)> {
    let rivals = contest.rivals.iter().map(|(peer, _)| (*peer, false));
    let entrants: Vec<_> = rivals.chain([(Peer::Foldgate, contest.merges)]).collect();
    let key = format!("{} at {}", entrants[0].0, contest.workload);
    let mut halvings = bench.halvings.borrow().get(&key).copied().unwrap_or(0);
    let most_halvings = halvings + MOST_HALVINGS;
    let mut workload = (0..halvings).fold(contest.workload, |it, _| it.halved().unwrap_or(it));
    let (mut trials, mut suspect) = (Vec::new(), None);
    while let Some(next) = entrants.get(trials.len()) {
        let window = if suspect.is_some() { GLANCE } else { bench.window() };
        let (peer, merges) = suspect.unwrap_or(*next);
        let trial = measure(bench, peer, workload, merges, window).await?;
        let Some(cause) = &trial.overload else {
            trials.extend(suspect.take().is_none().then_some(trial));
            continue;
        };
        let overload = format!("{} was overloaded at {workload}: {cause}", trial.name());
        ensure!(halvings < most_halvings, overload);
        report.notes.push(format!("{overload}. The load was halved."));
        workload = workload.halved().context(overload)?;
        halvings += 1;
        suspect = Some((peer, merges));
        trials.clear();
    }
    bench.halvings.borrow_mut().insert(key, halvings);
    Ok((workload, trials))
}

async fn measure(
    bench: &Bench,
    peer: Peer,
    workload: Workload,
    merges: bool,
    window: Duration,
) -> Result<Trial> {
    let service = Service::start(peer, bench).await?;
    let trial = Trial::run(bench, &service, workload, merges, window).await;
    trial.with_context(|| format!("{peer} at {workload}"))
}
