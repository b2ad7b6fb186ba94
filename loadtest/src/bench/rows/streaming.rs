//! Tokens per CPU-second and latency, side by side with the relays and the plain loop.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::bench::{
    audience::Pace,
    finding::{Finding, Target},
    options::Bench,
    report::{Comparison, Report},
    row::Row,
    service::{Peer, Service},
    trial::{Trial, Workload},
};

const DELAY_BUDGET_MS: f64 = 22.0;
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
    /// Measured at the size that the others settle on, with no say in it.
    references: &'static [Peer],
    /// The share of the plain loop's rate that is the target.
    share_of_loop: Option<f64>,
}

impl Contest {
    fn new(row: Row, workload: Workload, rivals: &'static [(Peer, Option<f64>)]) -> Self {
        let references = &[Peer::PlainLoop];
        Self {
            row,
            workload,
            merges: false,
            rivals,
            latency: Some(1.0),
            references,
            share_of_loop: None,
        }
    }
}

pub async fn fan_out(bench: &Bench, report: &mut Report) -> Result<()> {
    let rivals = &[(Peer::NchanMemory, Some(5.0)), (Peer::BareLoop, None)];
    compare(bench, report, Contest::new(Row::FanOut, one_crowd(bench), rivals)).await
}

pub async fn many_sessions(bench: &Bench, report: &mut Report) -> Result<()> {
    let against = |rivals| Contest::new(Row::ManySessions, one_viewer_each(bench), rivals);
    // Apart, because the Redis store carries far less, and would lower the load for the other.
    let in_memory = against(&[(Peer::NchanMemory, Some(5.5))]);
    compare(bench, report, Contest { share_of_loop: Some(0.9), ..in_memory }).await?;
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
    let rivals = &[(Peer::NchanMemory, Some(1.3)), (Peer::BareLoop, Some(0.75))];
    let contest = Contest { latency: Some(1.3), ..Contest::new(Row::EveryToken, workload, rivals) };
    compare(bench, report, contest).await
}

pub async fn cluster(bench: &Bench, report: &mut Report) -> Result<()> {
    cpu_against_plain(
        bench,
        report,
        Row::Cluster,
        Peer::FoldgateCluster,
        one_viewer_each(bench),
        1.25,
    )
    .await
}

/// The plain loop reads each log once a cadence, so Redis must spend no more than it does for that.
pub async fn token_delay(bench: &Bench, report: &mut Report) -> Result<()> {
    let (row, workload) = (Row::TokenDelay, one_viewer_each(bench));
    let [ours, theirs] = pair(bench, [Peer::Foldgate, Peer::PlainLoop], workload, true).await?;
    let work = format!("{workload}, merged");
    let percent = |trial: &Trial| trial.redis_cpu.unwrap_or_default() * 100.0;
    let findings = [
        Finding::new(row, &work, "ms at p50", ours.p50_ms, "Budget", DELAY_BUDGET_MS),
        Finding::new(
            row,
            &work,
            "% of a core in Redis",
            percent(&ours),
            theirs.name(),
            percent(&theirs),
        ),
    ];
    report.findings.extend(findings.map(|finding| finding.aiming(Target::AtMost(1.0))));
    Ok(())
}

/// The CPU of a gateway that is set up as `peer` says, which may be `most` times a plain one's.
pub async fn cpu_against_plain(
    bench: &Bench,
    report: &mut Report,
    row: Row,
    peer: Peer,
    workload: Workload,
    most: f64,
) -> Result<()> {
    let [ours, plain] = pair(bench, [peer, Peer::Foldgate], workload, false).await?;
    let percent = |trial: &Trial| trial.server_cpu.unwrap_or_default() * 100.0;
    let finding = Finding::new(
        row,
        workload,
        "% of a core",
        percent(&ours),
        "Plain, on one server",
        percent(&plain),
    );
    report.findings.push(finding.aiming(Target::AtMost(most)));
    Ok(())
}

/// Two trials of a load that both must keep up with.
async fn pair(
    bench: &Bench,
    peers: [Peer; 2],
    workload: Workload,
    merges: bool,
) -> Result<[Trial; 2]> {
    let kept_up = async |peer| {
        let trial = measure(bench, peer, workload, merges, bench.window()).await?;
        match &trial.overload {
            Some(cause) => bail!("{peer} was overloaded at {workload}: {cause}"),
            None => Ok(trial),
        }
    };
    Ok([kept_up(peers[0]).await?, kept_up(peers[1]).await?])
}

pub fn one_crowd(bench: &Bench) -> Workload {
    Workload { sessions: 1, viewers_each: bench.scaled(400), pace: Pace::BURSTY, cadence: None }
}

pub fn one_viewer_each(bench: &Bench) -> Workload {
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
        let multiple =
            if theirs.peer == Peer::PlainLoop { contest.share_of_loop } else { multiple };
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
