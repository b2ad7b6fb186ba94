//! The time from a request to its snapshot, for a session on S3 and for the same one in Redis.
//!
//! Archiving removes a checkpoint, so the target compares two folds from the start. A third gateway
//! shows what a session that had a checkpoint gives up.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use indicatif::HumanCount;
use redis::AsyncTypedCommands;
use tokio::time::{sleep, timeout};

use super::{
    archiver::Archiver,
    chat::{Chat, TOKENS},
    prose::Prose,
};
use crate::{
    bench::{
        finding::{Finding, Target},
        options::Bench,
        report::Report,
        row::Row,
    },
    client::{Client, Metrics, Stream, View, text_of},
    servers::{Gateway, Redis, checkpoint_key},
};

const NO_CHECKPOINTS: &[(&str, &str)] = &[("CHECKPOINT_EVERY", "0")];
const PATIENCE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(10);

pub async fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let sessions = bench.scaled(100);
    let work = format!("{} tokens, median of {sessions} sessions", HumanCount(TOKENS as u64));
    bench.progress.set_message("Foldgate: cold opens from S3 and from Redis");
    let (mut archiver, prose) = (Archiver::start(bench).await?, Prose::new());
    let mut redis = Redis::start(&bench.cores.all).await?;
    let mut chats = Vec::new();
    for number in 0..sessions {
        Chat::write(number, &prose, &mut archiver.redis.connection).await?;
        chats.push(Chat::write(number, &prose, &mut redis.connection).await?);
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
    ];
    wait_for_sweep(&gateways[0]).await?;

    // By turns, so that noise falls on all alike. Each gateway opens each session once.
    let mut times = [const { Vec::new() }; 3];
    for chat in &chats {
        for (gateway, times) in gateways.iter().zip(&mut times) {
            times.push(open(gateway, chat).await?.0);
        }
    }
    for (gateway, owed) in gateways.iter().zip([0, 0, sessions as u64]) {
        let used = Metrics::fetch(&Client::new(None)?, &gateway.url).await?.checkpoints_used();
        ensure!(used == owed, "a gateway used {used} checkpoints, and not {owed}");
    }
    let [archived, folded, checkpointed] = times.map(|mut times| {
        times.sort();
        times[times.len() / 2].as_secs_f64() * 1000.0
    });
    let finding = |against, baseline| {
        Finding::new(Row::ArchiveOpen, &work, "ms", archived, against, baseline)
    };
    report.findings.extend([
        finding("From Redis", folded).aiming(Target::AtMost(2.0)),
        finding("From a checkpoint", checkpointed),
    ]);
    Ok(())
}

async fn save_checkpoints(gateway: Gateway, redis: &mut Redis, chats: &[Chat]) -> Result<()> {
    for chat in chats {
        let _viewer = open(&gateway, chat).await?;
        let saved = async {
            while !redis.connection.exists(checkpoint_key(&chat.session)).await? {
                sleep(POLL).await;
            }
            anyhow::Ok(())
        };
        timeout(PATIENCE, saved).await.context("the gateway saved no checkpoint")??;
    }
    Ok(())
}

/// A new keeper looks at every log first, which is no part of an open.
async fn wait_for_sweep(gateway: &Gateway) -> Result<()> {
    let client = Client::keeping_connections()?;
    let swept = async {
        while Metrics::fetch(&client, &gateway.url).await?.sweeps_finished() == 0 {
            sleep(POLL).await;
        }
        Ok(())
    };
    timeout(PATIENCE, swept).await.context("the sweep did not end")?
}

async fn open(gateway: &Gateway, chat: &Chat) -> Result<(Duration, Stream)> {
    let client = Client::new(None)?;
    let url = format!("{}/v1/sessions/{}/stream?window=all", gateway.url, chat.session);
    let start = Instant::now();
    let first_frame = async {
        let mut stream = client.open(&url, None).await?;
        anyhow::Ok((stream.next().await?, stream))
    };
    let (frame, stream) = timeout(PATIENCE, first_frame).await.context("no snapshot came")??;
    let time = start.elapsed();

    let mut view = View::default();
    view.apply(frame)?;
    ensure!(text_of(view.nodes()) == chat.text, "the snapshot does not show the whole log");
    Ok((time, stream))
}
