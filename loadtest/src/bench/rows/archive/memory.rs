//! A gateway's peak memory while it archives one very long log, and one a tenth as long.
//!
//! The events are heartbeats with a kilobyte of text that no view shows. The keeper folds them as
//! it does any log, but its fold stays small, so that the figure is the archiver's.

use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use fastrand::Rng;
use serde_json::json;

use super::{archiver::Archiver, prose::Prose};
use crate::{
    bench::{
        finding::{Finding, Target},
        options::Bench,
        report::Report,
        row::Row,
    },
    servers::{Redis, STREAM_KEY, stream_key},
};

const SESSION: &str = "long";
const TOKENS_IN_AN_EVENT: usize = 200;
const COMMANDS_AT_ONCE: usize = 500;
/// Even its last entry is then well past the default `archive-after`.
const AGE: Duration = Duration::from_secs(24 * 60 * 60);

pub async fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let (short, long) = (bench.scaled(100), bench.scaled(1000));
    let (baseline, _) = archive(bench, short).await?;
    let (peak, time) = archive(bench, long).await?;
    let name = |megabytes| format!("A log of {megabytes} MB");
    let finding =
        Finding::new(Row::ArchiveMemory, name(long), "MiB at peak", peak, name(short), baseline);
    report.findings.push(finding.aiming(Target::AtMost(1.25)));
    report.notes.push(format!("Indexing and archiving {long} MB took {time:.1?}."));
    Ok(())
}

/// The peak in MiB, and the time, both from the gateway's start.
async fn archive(bench: &Bench, megabytes: usize) -> Result<(f64, Duration)> {
    bench.progress.set_message(format!("Foldgate: archiving a log of {megabytes} MB"));
    let (mut archiver, key) = (Archiver::start(bench).await?, stream_key(STREAM_KEY, SESSION));
    let entries = write_log(&mut archiver.redis, &key, megabytes * 1_000_000).await?;
    let start = Instant::now();
    let gateway = archiver.archive(&[key]).await?;
    let (time, peak) = (start.elapsed(), gateway.process.peak_memory()?);
    archiver.ensure_whole(SESSION, entries).await?;
    Ok((peak as f64 / 1_048_576.0, time))
}

/// Writes about this many bytes of events, and says how many those are.
async fn write_log(redis: &mut Redis, key: &str, bytes: usize) -> Result<usize> {
    let (prose, rng) = (Prose::new(), &mut Rng::with_seed(0));
    let first_millis = (SystemTime::UNIX_EPOCH.elapsed()? - AGE).as_millis() as usize;
    let (mut written, mut entries) = (0, 0);
    while written < bytes {
        let mut pipeline = redis::pipe();
        for _ in 0..COMMANDS_AT_ONCE {
            let data = json!({ "note": prose.words(rng, TOKENS_IN_AN_EVENT) });
            let event = json!({ "type": "heartbeat", "data": data }).to_string();
            let id = format!("{}-0", first_millis + entries);
            pipeline.cmd("XADD").arg((key, id, "writer", "w", "index", entries, "event", &event));
            (written, entries) = (written + event.len(), entries + 1);
        }
        pipeline.exec_async(&mut redis.connection).await?;
    }
    Ok(entries)
}
