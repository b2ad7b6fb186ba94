//! `chaos`: faults against a small deployment, and a judge of every view.

mod agent;
mod entry;
mod faults;
mod fleet;
mod judge;
mod proxy;
mod script;
mod shared_chat;
mod store;
mod viewer;
mod world;

use std::{collections::BTreeMap, iter, process::ExitCode, time::Duration};

use anyhow::{Context, Result};
use clap::builder::RangedU64ValueParser;
use indicatif::{HumanCount, ProgressBar};

use self::{faults::Fault, world::World};
use crate::{servers::Binary, terminal};

/// Faults within a round overlap. After it, the agents pause and every view is judged.
const FAULTS_IN_A_ROUND: usize = 10;
const WRONG_VIEWS_SHOWN: usize = 5;

/// Inject faults, and check that no viewer is left with a wrong view.
///
/// Starts Redis, a replica and three gateways on loopback, and streams known text into many
/// sessions. Half of them get native events, numbered by seq. The rest get the AI SDK's, from
/// writers that overlap: runs are stopped, replaced, edited and regenerated while their workers
/// write on.
///
/// It kills and drains gateways, cuts connections, restarts and fails over Redis, and reorders,
/// repeats and delays writes. After a loss, agents reuse numbers and entry ids for other text.
///
/// After every ten faults, each viewer must come to equal a fresh fold of the surviving log. In
/// between, views must show text that an agent really wrote, up to the position that they claim.
///
/// Needs redis-server. Stops after the first round with a wrong view, and exits with 1.
#[derive(clap::Args)]
pub struct Options {
    /// Decides the faults and the text. Timing still differs from run to run [default: random]
    #[arg(long)]
    seed: Option<u64>,
    /// How many faults to inject
    #[arg(long, default_value_t = 100, value_parser = count())]
    faults: usize,
    /// How many viewers to spread over the sessions
    #[arg(long, default_value_t = 100, value_parser = count())]
    viewers: usize,
    /// How many sessions to stream into
    #[arg(long, default_value_t = 10, value_parser = count())]
    sessions: usize,
    /// How long a view may take to become right once the agents pause
    #[arg(long, value_name = "SECONDS", default_value_t = 20)]
    patience: u32,
    #[command(flatten)]
    binary: Binary,
}

fn count() -> RangedU64ValueParser<usize> {
    (1..=1_000_000).into()
}

#[derive(Default)]
struct Tally {
    injected: BTreeMap<Fault, u64>,
    rounds: u64,
    wrong: Vec<String>,
}

pub async fn run(options: Options) -> Result<ExitCode> {
    options.binary.locate()?;
    let seed = options.seed.unwrap_or_else(|| fastrand::u32(..).into());
    println!("seed {seed}, {} sessions, 3 gateways\n", options.sessions);
    let progress = terminal::progress(options.faults)?;
    let mut world = World::start(&options, seed).await?;
    let tally = play(&mut world, &options, &progress).await?;
    progress.finish_and_clear();

    let rows = tally.injected.iter().map(|(fault, count)| [fault.to_string(), count.to_string()]);
    println!("{}\n", terminal::table(["Fault", "Injected"], &[1], rows));
    let (judged_live, resumes) = world.viewers.iter().fold((0, 0), |sum, viewer| {
        let state = viewer.state.lock();
        (sum.0 + state.frames_judged, sum.1 + state.resumes)
    });
    let viewers = options.viewers as u64;
    for (name, count) in [
        ("faults injected", tally.injected.values().sum()),
        ("viewers checked", viewers),
        ("resumes from a cursor", resumes),
        ("views judged at rest", viewers * tally.rounds),
        ("views judged mid-stream", judged_live),
        ("views wrong", tally.wrong.len() as u64),
    ] {
        println!("{name:<24}{:>10}", HumanCount(count).to_string());
    }
    tally.wrong.iter().take(WRONG_VIEWS_SHOWN).for_each(|wrong| println!("\n{wrong}"));
    Ok(if tally.wrong.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn play(world: &mut World<'_>, options: &Options, progress: &ProgressBar) -> Result<Tally> {
    // Whole decks, so that even a short run has every kind.
    let deck = || {
        let mut deck = Fault::ALL;
        world.rng.shuffle(&mut deck);
        deck
    };
    let plan: Vec<_> = iter::repeat_with(deck).flatten().take(options.faults).collect();
    let patience = Duration::from_secs(options.patience.into());
    let mut tally = Tally::default();
    for round in plan.chunks(FAULTS_IN_A_ROUND) {
        for fault in round {
            progress.set_message(fault.to_string());
            world.stream(2..8).await?;
            fault.inject(world).await.with_context(|| format!("during the fault \"{fault}\""))?;
            *tally.injected.entry(*fault).or_default() += 1;
            progress.inc(1);
        }
        progress.set_message("judging every view");
        world.rest().await?;
        tally.wrong = judge::wrong_views(world, patience).await?;
        tally.rounds += 1;
        if !tally.wrong.is_empty() {
            let names: Vec<_> = round.iter().map(Fault::to_string).collect();
            progress
                .suspend(|| println!("Round {} went wrong: {}.\n", tally.rounds, names.join("; ")));
            break;
        }
    }
    Ok(tally)
}
