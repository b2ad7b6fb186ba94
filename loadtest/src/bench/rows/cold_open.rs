//! The time from a request to its snapshot, on a gateway that has never seen the session.
//!
//! Nothing is pinned here: the figure is elapsed time, and the load generator only waits.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use indicatif::HumanCount;
use redis::Value;

use crate::{
    bench::{
        finding::{Finding, Target},
        options::Bench,
        publisher::Publisher,
        report::Report,
        row::Row,
        timing::{median_ms, time_to_snapshot},
    },
    client::{Stream, text_of},
    servers::{Gateway, Redis, STREAM_KEY, stream_key},
    transcript::{LONG_REPLY_TOKENS, Transcript},
};

const SESSION: &str = "long";
/// The page size at which the redis crate reads fastest.
const PAGE: usize = 1000;
const ROUNDS: usize = 5;

pub async fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let events = bench.scaled(280_000);
    let work = format!("{} events", HumanCount(events as u64));
    bench.progress.set_message(format!("Foldgate: cold open of {work}"));
    let mut redis = Redis::start(&bench.cores.all).await?;
    let mut transcript = Transcript::new(0, LONG_REPLY_TOKENS);
    let key = stream_key(STREAM_KEY, SESSION);
    Publisher::stream(redis.connection.clone(), key.clone())
        .send(transcript.extend(events))
        .await?;
    let url = redis.url();
    let open = async |checkpoint_every| open(bench, &url, &transcript, checkpoint_every).await;

    let (mut reads, mut folds) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        reads.push(bench.cores.all.run(|| read_log(&url, &key, events))??);
        folds.push(open(0).await?.time);
    }
    let read = median_ms(reads);
    let finding =
        |work, times| Finding::new(Row::ColdOpen, work, "ms", median_ms(times), "XRANGE", read);
    report.findings.push(finding(work.clone(), folds).aiming(Target::AtMost(1.2)));

    let checkpoint_every = bench.scaled(10_000);
    let writer = open(checkpoint_every).await?;
    redis.until_checkpoint(SESSION).await?;
    drop(writer);
    let mut loads = Vec::new();
    for _ in 0..ROUNDS {
        loads.push(open(checkpoint_every).await?.time);
    }
    report
        .findings
        .push(finding(format!("{work}, checkpoint"), loads).aiming(Target::AtMost(0.15)));
    Ok(())
}

struct Opened {
    time: Duration,
    _stream: Stream,
    _gateway: Gateway,
}

async fn open(
    bench: &Bench,
    redis_url: &str,
    transcript: &Transcript,
    checkpoint_every: usize,
) -> Result<Opened> {
    let settings = [("CHECKPOINT_EVERY", &*checkpoint_every.to_string())];
    let gateway =
        Gateway::start(&bench.options.binary, redis_url, &settings, &bench.cores.all).await?;
    let (time, view, stream) =
        time_to_snapshot(&format!("{}/v1/sessions/{SESSION}/stream", gateway.url)).await?;
    let text = text_of(view.nodes());
    ensure!(
        view.position == transcript.events().len()
            && !text.is_empty()
            && transcript.text().ends_with(&text),
        "the snapshot does not show the end of the log"
    );
    Ok(Opened { time, _stream: stream, _gateway: gateway })
}

/// Reads every entry a page at a time, and does nothing with them.
fn read_log(url: &str, key: &str, events: usize) -> Result<Duration> {
    let mut connection = redis::Client::open(url)?.get_connection()?;
    let (start, mut from, mut read) = (Instant::now(), "-".to_owned(), 0);
    while read < events {
        let mut range = redis::cmd("XRANGE");
        range.arg(key).arg(&from).arg("+").arg("COUNT").arg(PAGE);
        let page: Value = range.query(&mut connection)?;
        let entries = page.as_sequence().unwrap_or_default();
        let last = entries.last().and_then(|entry| entry.as_sequence()?.first());
        let id: String = redis::from_redis_value_ref(last.context("the log ended early")?)?;
        (from, read) = (format!("({id}"), read + entries.len());
    }
    Ok(start.elapsed())
}
