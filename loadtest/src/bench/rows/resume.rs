//! The bytes that bring a returning viewer up to date, beside those that a relay would replay.

use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::HumanCount;
use tokio::time::timeout;

use crate::{
    bench::{
        finding::{Finding, Target},
        options::Bench,
        report::Report,
        row::Row,
        service::{Peer, Service},
    },
    client::{Frame, View, text_of},
    transcript::{LONG_REPLY_TOKENS, Transcript},
};

const SESSION: &str = "resumed";

pub async fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let tokens = bench.scaled(10_000);
    let work = format!("{} missed tokens", HumanCount(tokens as u64));
    bench.progress.set_message(format!("Foldgate: resume after {work}"));
    let service = Service::start(Peer::Foldgate, bench).await?;
    let mut publisher = service.publisher(SESSION).await?;
    let (mut transcript, mut view) = (Transcript::new(0, LONG_REPLY_TOKENS), View::default());
    // The viewer leaves in the middle of the fourth reply.
    publisher.send(transcript.extend(LONG_REPLY_TOKENS * 7 / 2)).await?;
    catch_up(&service, &mut view, transcript.text()).await?;

    let left_at = transcript.events().len();
    for _ in 0..tokens {
        while !transcript.extend(1)[0].contains("assistant/chunk") {}
    }
    let missed = &transcript.events()[left_at..];
    publisher.send(missed).await?;
    let sent = catch_up(&service, &mut view, transcript.text()).await?;

    let kib = |bytes: usize| bytes as f64 / 1024.0;
    let replayed = kib(missed.iter().map(String::len).sum());
    let finding = Finding::new(Row::Resume, work, "KiB", kib(sent), "The missed events", replayed);
    report.findings.push(finding.aiming(Target::AtMost(0.1)));
    Ok(())
}

/// Connects, and counts the bytes of the frames until the view shows `text`.
async fn catch_up(service: &Service, view: &mut View, text: &str) -> Result<usize> {
    let frames = async {
        let url = service.stream_url(SESSION, "");
        let mut stream = service.client.open(&url, view.cursor.as_deref()).await?;
        let mut bytes = 0;
        while text_of(view.nodes()) != text {
            let frame = stream.next().await?;
            bytes += wire_size(&frame);
            view.apply(frame)?;
        }
        Ok(bytes)
    };
    timeout(Duration::from_secs(20), frames).await.context("the view never showed the text")?
}

fn wire_size(frame: &Frame) -> usize {
    let fields = [&frame.event, &frame.id, &frame.data].into_iter().flatten();
    "event: \nid: \ndata: \n\n".len() + fields.map(String::len).sum::<usize>()
}
