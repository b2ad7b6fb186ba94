//! A small session's token latency on an idle replica, and beside each of several heavy loads.

mod crowd;
mod loads;

use std::{iter, time::Duration};

use anyhow::{Context, Result, ensure};
use hdrhistogram::Histogram;
use tokio::{
    task::JoinSet,
    time::{Instant, sleep, sleep_until},
};

use self::{
    crowd::Crowd,
    loads::{HEAVY, Plan},
};
use crate::bench::{
    agent::Agent,
    audience::{Audience, Pace, Script},
    finding::{Finding, Target},
    options::Bench,
    report::{Bystander, Report},
    row::{Load, Row},
    service::{Peer, Service},
};

/// A thousand tokens in the longest window, so that a p99 rests on ten.
const PACE: Pace = Pace { name: "even", burst: 1, period: Duration::from_millis(4) };
const LONGEST_WINDOW: Duration = Duration::from_secs(4);
const ALLOWANCE_MS: f64 = 10.0;
/// Against a slower baseline, a load that does delay the bystander could meet its target.
const SLOWEST_IDLE_MS: f64 = 20.0;
/// How long the last token may take.
const PATIENCE: Duration = Duration::from_secs(3);
/// A gateway that keeps to no limit then aborts, and leaves the machine alone.
const ADDRESS_SPACE: u64 = 4 << 30;
const MIB: f64 = 1_048_576.0;

pub async fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let window = bench.window().min(LONGEST_WINDOW);
    let plan = |load| Plan::new(load, window, |count| bench.scaled(count));
    let idle = on_fresh_gateway(bench, Load::Idle, &plan(Load::Idle), window).await?;
    let idle_ms = idle.p99_ms;
    report.bystanders.push(idle);
    ensure!(
        idle_ms <= SLOWEST_IDLE_MS,
        "the idle replica's p99 was {idle_ms:.0} ms, which is no baseline; is the machine busy?"
    );
    for load in loads::chosen(&bench.options.loads) {
        let plan = plan(load);
        match on_fresh_gateway(bench, load, &plan, window).await {
            Ok(trial) => {
                report.findings.extend(findings(&plan, &trial, idle_ms));
                if trial.tokens_missing > 0 {
                    report.notes.push(format!(
                        "Beside {load}, {} tokens had not come {PATIENCE:?} after the last was due. \
                         Each counts with its wait so far, so the latency is a lower bound.",
                        trial.tokens_missing
                    ));
                }
                report.bystanders.push(trial);
            }
            Err(error) => report.failures.push(format!("{}, {load}: {error:#}", Row::Bystander)),
        }
    }
    Ok(())
}

fn findings(plan: &Plan, trial: &Bystander, idle_ms: f64) -> impl Iterator<Item = Finding> {
    let load = trial.load;
    let latency = |work: String, p99| {
        let (name, bound) = (format!("Idle replica + {ALLOWANCE_MS} ms"), idle_ms + ALLOWANCE_MS);
        Finding::new(Row::Bystander, work, "ms at p99", p99, name, bound)
    };
    let beside = latency(format!("beside {load}"), trial.p99_ms).aiming(Target::AtMost(1.0));
    let own = trial.own_p99_ms.map(|p99| latency(format!("{load}, its own tokens"), p99));
    let memory = plan.memory.as_ref().map(|bound| {
        let peak = trial.peak_bytes as f64 / MIB;
        Finding::new(Row::Bystander, load, "MiB at peak", peak, bound.name, bound.mib.into())
            .aiming(bound.is_target.then_some(Target::AtMost(1.0)))
    });
    iter::once(beside).chain(own).chain(memory)
}

async fn on_fresh_gateway(
    bench: &Bench,
    load: Load,
    plan: &Plan,
    window: Duration,
) -> Result<Bystander> {
    bench.progress.set_message(format!("Foldgate: a bystander, {load}"));
    let settings: Vec<_> = plan.settings.iter().map(|(name, value)| (*name, &**value)).collect();
    let mut service = Service::start_with(Peer::Foldgate, bench, &settings).await?;
    service.server.as_ref().context("the server is not a local one")?.cap_memory(ADDRESS_SPACE)?;
    let trial = run(&service, load, plan, window).await;
    if trial.is_err() {
        // A process that is dying closes its sockets before it can be waited for.
        sleep(Duration::from_millis(500)).await;
    }
    if let Some(gateway) = &mut service.server {
        gateway.ensure_running().context("the gateway died")?;
    }
    trial
}

async fn run(service: &Service, load: Load, plan: &Plan, window: Duration) -> Result<Bystander> {
    let (gateway, redis) =
        service.server.as_ref().zip(service.redis.first()).context("not local")?;
    let mut crowd = Crowd::new(service.url.trim_start_matches("http://"), redis.url())?;
    crowd.set_up(plan).await?;
    let (mut timed, mut agents) = (Vec::new(), Vec::new());
    for session in iter::once("bystander").chain(plan.has_own_tokens.then_some(HEAVY)) {
        let script = Script::new(session.into(), 0, PACE, PACE.tokens_in(window));
        agents.push(Agent::begin(service, script.clone(), Duration::ZERO, false).await?);
        let mut audience = Audience::new()?;
        audience.join(service, "cadence=0", iter::once(&script)).await?;
        timed.push((script, audience));
    }

    // Far enough ahead that scheduling the load does not make the first tokens late.
    let start = Instant::now() + Duration::from_millis(50);
    crowd.begin(plan, start, window);
    let _agents: JoinSet<_> = agents.into_iter().map(|agent| agent.perform(start)).collect();
    let own_delay = tokio::spawn(timer_lateness(start, window)).await??;
    let (mut latencies, mut tokens_missing) = (Vec::new(), 0);
    for (script, audience) in timed {
        let (latency, missing) = latency(&script, audience, start + window + PATIENCE).await?;
        latencies.push(latency);
        tokens_missing += missing;
    }
    let answers = crowd.finish().await?;
    let ms = |latency: &Histogram<u64>, quantile| latency.value_at_quantile(quantile) as f64 / 1e3;
    Ok(Bystander {
        load,
        p50_ms: ms(&latencies[0], 0.5),
        p99_ms: ms(&latencies[0], 0.99),
        max_ms: ms(&latencies[0], 1.0),
        own_p99_ms: latencies.get(1).map(|latency| ms(latency, 0.99)),
        generator_p99_ms: ms(&own_delay, 0.99),
        tokens_missing,
        answers,
        peak_bytes: gateway.peak_memory()?,
    })
}

/// How late the bystander's thread wakes during the window, which no gateway is to blame for.
async fn timer_lateness(start: Instant, window: Duration) -> Result<Histogram<u64>> {
    let mut lateness = Histogram::new(3)?;
    for token in 0..PACE.tokens_in(window) {
        let due = start + PACE.time_of(token);
        sleep_until(due).await;
        lateness.record(due.elapsed().as_micros() as u64)?;
    }
    Ok(lateness)
}

/// The latency of every token, and how many had not come by `deadline`. Leaving those out would
/// make a gateway that froze look quick, so each counts with its wait so far.
async fn latency(
    script: &Script,
    mut audience: Audience,
    deadline: Instant,
) -> Result<(Histogram<u64>, usize)> {
    audience.finish(deadline.saturating_duration_since(Instant::now())).await?;
    let mut latency = audience.take_tally()?.latency;
    let missing = latency.len() as usize..script.tokens().len();
    for token in missing.clone() {
        latency.saturating_record(script.due(token).elapsed().as_micros() as u64);
    }
    Ok((latency, missing.len()))
}
