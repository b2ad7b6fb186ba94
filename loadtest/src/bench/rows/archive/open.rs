//! The time from a request to its snapshot, for a session on S3 and for the same one in Redis.
//!
//! Each is opened with its checkpoint, and by a gateway that uses none and so folds the whole log.

use std::time::Duration;

use anyhow::{Result, ensure};
use indicatif::HumanCount;

use super::{
    archiver::Archiver,
    chat::{Chat, TOKENS, TURNS},
    prose::Prose,
};
use crate::{
    bench::{
        finding::{Finding, Target},
        options::Bench,
        report::Report,
        row::Row,
        timing::median_ms,
    },
    client::{Client, Metrics},
    servers::{Gateway, Redis},
    wait,
};

const NO_CHECKPOINTS: &[(&str, &str)] = &[("CHECKPOINT_EVERY", "0")];
const PATIENCE: Duration = Duration::from_secs(60);

pub async fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    measure_with(1, bench.scaled(100), bench, report).await?;
    measure_with(10, bench.scaled(15), bench, report).await
}

/// With chats of this many `times` the usual length.
async fn measure_with(
    times: usize,
    sessions: usize,
    bench: &Bench,
    report: &mut Report,
) -> Result<()> {
    let work =
        format!("{} tokens, median of {sessions} sessions", HumanCount((times * TOKENS) as u64));
    bench.progress.set_message("Foldgate: cold opens from S3 and from Redis");
    let (mut archiver, prose) = (Archiver::start(bench).await?, Prose::new());
    let mut redis = Redis::start(&bench.cores.all).await?;
    let mut chats = Vec::new();
    for number in 0..sessions {
        Chat::with_turns(times * TURNS, number, &prose, &mut archiver.redis.connection).await?;
        chats.push(Chat::with_turns(times * TURNS, number, &prose, &mut redis.connection).await?);
    }
    let logs: Vec<_> = chats.iter().map(|chat| chat.key.clone()).collect();
    let writer = archiver.archive(&logs).await?;
    writer.process.terminate()?;
    writer.process.finish().await?;

    let url = redis.url();
    let without_archive = async |settings| {
        Gateway::start(&bench.options.binary, &url, settings, &bench.cores.all).await
    };
    save_checkpoints(without_archive(&[]).await?, &mut redis, &chats).await?;
    let gateways = [
        archiver.gateway(NO_CHECKPOINTS).await?,
        without_archive(NO_CHECKPOINTS).await?,
        without_archive(&[]).await?,
        archiver.gateway(&[]).await?,
    ];
    wait_for_sweep(&gateways[0]).await?;

    // By turns, so that noise falls on all alike. Each gateway opens each session once.
    let mut times = [const { Vec::new() }; 4];
    for chat in &chats {
        for (gateway, times) in gateways.iter().zip(&mut times) {
            times.push(chat.open(gateway).await?.0);
        }
    }
    for (gateway, owed) in gateways.iter().zip([0, 0, sessions as u64]) {
        let used = Metrics::fetch(&Client::new(None)?, &gateway.url).await?.checkpoints_used();
        ensure!(used == owed, "a gateway used {used} checkpoints, and not {owed}");
    }
    let [from_segments, from_stream, from_checkpoint, archived] = times.map(median_ms);
    let findings = [
        Finding::new(
            Row::ArchiveOpen,
            &work,
            "ms",
            archived,
            "From a checkpoint in Redis",
            from_checkpoint,
        ),
        Finding::new(
            Row::ArchiveOpen,
            &work,
            "ms with no checkpoint",
            from_segments,
            "From Redis",
            from_stream,
        ),
    ];
    report.findings.extend(findings.map(|finding| finding.aiming(Target::AtMost(2.0))));
    Ok(())
}

async fn save_checkpoints(gateway: Gateway, redis: &mut Redis, chats: &[Chat]) -> Result<()> {
    for chat in chats {
        let _viewer = chat.open(&gateway).await?;
        redis.until_checkpoint(&chat.session).await?;
    }
    Ok(())
}

/// A new keeper looks at every log first, which is no part of an open.
async fn wait_for_sweep(gateway: &Gateway) -> Result<()> {
    let client = Client::keeping_connections()?;
    let has_swept = async || Ok(Metrics::fetch(&client, &gateway.url).await?.sweeps_finished() > 0);
    wait::until(PATIENCE, "the sweep did not end", has_swept).await
}
