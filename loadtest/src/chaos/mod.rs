//! `chaos`: faults against a small deployment, and a judge of every view.

mod activity;
mod agent;
mod archive;
mod archive_faults;
mod backup;
mod editor;
mod editor_faults;
mod entry;
mod erasing;
mod faults;
mod filter;
mod fleet;
mod front;
mod full_redis;
mod history;
mod index_loss;
mod journal;
mod judge;
mod marks;
mod options;
mod paused_worker;
mod proxy;
mod script;
mod shared_chat;
mod sidebar;
mod sightings;
mod store;
mod tally;
mod user_erasure;
mod viewer;
mod watch;
mod world;

use std::{cell::RefCell, iter, mem, ops::Range, process::ExitCode, time::Duration};

use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use indicatif::ProgressBar;

pub use self::options::Options;
use self::{
    archive::{Archive, Kind},
    faults::Fault,
    tally::Tally,
    world::World,
};
use crate::{
    servers::{Cores, Seaweed},
    terminal,
};

/// Faults within a round overlap. After it, the agents pause and every view is judged.
const FAULTS_IN_A_ROUND: usize = 10;
/// How many faults before a restore its backup is made. Many of those spans cross a rest.
const BACKUP_AGES: Range<usize> = 2..12;
const UNJUDGED_DELETION_ONE_IN: u8 = 3;
const FAULTS_FOR_ANOTHER_DEPLOYMENT: usize = 1000;
const MOST_DEPLOYMENTS_BY_DEFAULT: usize = 3;

pub async fn run(options: Options) -> Result<ExitCode> {
    options.binary.locate()?;
    let seed = options.seed.unwrap_or_else(|| fastrand::u32(..).into());
    let Options { faults, sessions, viewers, .. } = options;
    let usual = faults.div_ceil(FAULTS_FOR_ANOTHER_DEPLOYMENT).min(MOST_DEPLOYMENTS_BY_DEFAULT);
    let deployments = options.deployments.unwrap_or(usual).min(faults);
    println!(
        "seed {seed}, {}{sessions} sessions, {viewers} viewers, 3 gateways{}{}\n",
        if deployments > 1 { format!("{deployments} deployments, each of ") } else { "".into() },
        if options.nginx { " behind nginx" } else { "" },
        match options.archive {
            Some(Kind::File) => ", archiving to a directory",
            Some(Kind::S3) => ", archiving to S3",
            None => "",
        },
    );
    let s3 = match options.archive {
        Some(Kind::S3) => Some(Seaweed::start(&Cores::current()?).await?),
        _ => None,
    };
    let (progress, tally) = (terminal::progress(faults)?, RefCell::new(Tally::new()));
    let outcome = try_join_all((0..deployments).map(|index| {
        // A deployment can be run again alone, with its own seed.
        let seed = seed.wrapping_add(index as u64);
        let share = (faults + index) / deployments;
        let play = play(&options, s3.as_ref(), seed, share, &tally, &progress);
        async move { play.await.with_context(|| format!("in the deployment with seed {seed}")) }
    }))
    .await;
    progress.finish_and_clear();

    let mut tally = tally.into_inner();
    if outcome.is_ok() && tally.wrong.is_empty() {
        tally.wrong.extend(tally.archive.as_ref().and_then(|counts| counts.complaint(faults)));
        tally.wrong.extend(tally.sightings.complaint(faults, options.archive.is_some()));
    }
    // An error late in a long run should not hide how far it got.
    print!("{tally}");
    outcome?;
    Ok(if tally.wrong.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Runs one deployment until it has had its faults, or any deployment has a wrong view.
async fn play(
    options: &Options,
    s3: Option<&Seaweed>,
    seed: u64,
    faults: usize,
    tally: &RefCell<Tally>,
    progress: &ProgressBar,
) -> Result<()> {
    let archive = match s3 {
        Some(server) => {
            Some(Archive::on_s3(server, &format!("seed-{seed}"), &options.binary).await?)
        }
        None => options.archive.map(|_| Archive::in_directory(&options.binary)).transpose()?,
    };
    let world = &mut World::start(options, seed, archive).await?;
    // Whole decks, so that even a short run has every kind.
    let deck = || {
        let mut deck = Fault::deck(options.archive);
        world.rng.shuffle(&mut deck);
        deck
    };
    let plan: Vec<_> = iter::repeat_with(deck).flatten().take(faults).collect();
    let patience = Duration::from_secs(options.patience.into());
    let (mut to_come, mut backup_age) = (plan.iter(), world.rng.usize(BACKUP_AGES));
    for (number, round) in (1..).zip(plan.chunks(FAULTS_IN_A_ROUND)) {
        let leavers = world.renew_sessions().await?;
        leavers.iter().for_each(|watch| tally.borrow_mut().add_watch(watch));
        let mut wrong = Vec::new();
        for fault in round {
            progress.set_message(fault.to_string());
            world.stream(2..8).await?;
            let is_restore_near =
                to_come.clone().take(backup_age + 1).any(|it| *it == Fault::RestoreRedis);
            if is_restore_near && world.backup.is_none() {
                backup::make(world).await?;
                backup_age = world.rng.usize(BACKUP_AGES);
            }
            to_come.next();
            // A rebuild excuses all that came before it, and with that any loss in the round's
            // earlier faults. The other times, the deletion meets an indexer that is behind.
            if *fault == Fault::DeleteIndex && world.rng.u8(..UNJUDGED_DELETION_ONE_IN) != 0 {
                wrong.extend(judge::activity(world, patience).await?);
            }
            fault.inject(world).await.with_context(|| format!("during the fault \"{fault}\""))?;
            tally.borrow_mut().add_fault(*fault);
            progress.inc(1);
        }
        progress.set_message("judging every view");
        world.rest().await?;
        wrong.extend(mem::take(&mut world.wrong));
        wrong.extend(judge::everything(world, patience).await?);
        if !wrong.is_empty() {
            let names = round.iter().map(Fault::to_string).collect::<Vec<_>>().join("; ");
            progress.suspend(|| println!("Round {number} of seed {seed} went wrong: {names}.\n"));
        }
        let mut tally = tally.borrow_mut();
        tally.add_rest(world);
        tally.wrong.extend(wrong);
        if !tally.wrong.is_empty() {
            break;
        }
    }
    let checkpoints_used = world.fleet.checkpoints_used().await?;
    let mut tally = tally.borrow_mut();
    tally.checkpoints_used += checkpoints_used;
    tally.sessions += world.sessions_begun as u64;
    tally.add_changes(world.activity.counts);
    world.watches().for_each(|(_, watch)| tally.add_watch(&watch));
    Ok(())
}
