//! What gzip saves of a reply and of a snapshot, and what it costs the gateway.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use indicatif::HumanCount;
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::{interval, timeout},
};

use super::{
    archive::{Chat, Prose, TOKENS},
    streaming::{cpu_against_plain, one_crowd, one_viewer_each},
};
use crate::{
    bench::{
        finding::{Finding, Target},
        options::Bench,
        publisher::Publisher,
        report::Report,
        row::Row,
        service::Peer,
    },
    client::{Client, View, text_of},
    servers::{Gateway, Redis, STREAM_KEY, cpu_time, stream_key},
};

const MOST_BYTES: Target = Target::AtMost(0.4);
const MOST_CPU: f64 = 1.3;
const REPLY_TOKENS: usize = 600;
const BETWEEN_TOKENS: Duration = Duration::from_micros(12_500);
/// A stream that has brought nothing for this long has brought all that it will.
const QUIET: Duration = Duration::from_secs(1);

pub async fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    for workload in [one_viewer_each(bench), one_crowd(bench)] {
        cpu_against_plain(bench, report, Row::Compression, Peer::FoldgateGzip, workload, MOST_CPU)
            .await?;
    }
    bench.progress.set_message("Foldgate: a reply and snapshots, plain and compressed");
    let (mut redis, prose) = (Redis::start(&bench.cores.redis).await?, Prose::new());
    let url = redis.url();
    let start = async || {
        Gateway::start(&bench.options.binary, &url, &[("THREADS", "1")], &bench.cores.server).await
    };
    let (gateway, mut chats) = (start().await?, Vec::new());
    for number in 0..bench.scaled(100) {
        let chat = Chat::write(number, &prose, &mut redis.connection).await?;
        let _viewer = chat.open(&gateway).await?;
        redis.until_checkpoint(&chat.session).await?;
        chats.push(chat);
    }
    let mut add = |work: &str, unit, [plain, compressed]: [f64; 2], target| {
        let finding = Finding::new(Row::Compression, work, unit, compressed, "Plain", plain);
        report.findings.push(finding.aiming(target));
    };

    let (reply, written) =
        tokio::try_join!(bytes_on_wire(&gateway, "reply"), write_reply(&redis, &prose))?;
    ensure!(shown(&gateway, "reply", true).await?.ends_with(&written), "the reply is not whole");
    add("A reply at 80 tokens a second", "bytes", reply, MOST_BYTES);
    let snapshot = format!("A snapshot of {} tokens", HumanCount(TOKENS as u64));
    add(&snapshot, "bytes", bytes_on_wire(&gateway, &chats[0].session).await?, MOST_BYTES);

    let gateways = [start().await?, start().await?];
    for source in ["from its checkpoint", "in memory"] {
        let cpu = cpu_to_open(&gateways, &chats).await?;
        add(&format!("{snapshot}, {source}"), "ms of CPU", cpu, Target::AtMost(MOST_CPU));
    }
    Ok(())
}

/// Gives its text.
async fn write_reply(redis: &Redis, prose: &Prose) -> Result<String> {
    let mut log = Publisher::stream(redis.connection.clone(), stream_key(STREAM_KEY, "reply"));
    let (rng, mut text, mut ticks) =
        (&mut Rng::with_seed(0), String::new(), interval(BETWEEN_TOKENS));
    let opening = [json!({ "type": "start" }), json!({ "type": "text-start", "id": "0" })];
    log.send(&opening.map(|event| event.to_string())).await?;
    for _ in 0..REPLY_TOKENS {
        ticks.tick().await;
        let token = prose.token(rng);
        text.push_str(token);
        log.send(&[json!({ "type": "text-delta", "id": "0", "delta": token }).to_string()]).await?;
    }
    let ending = [json!({ "type": "text-end", "id": "0" }), json!({ "type": "finish" })];
    log.send(&ending.map(|event| event.to_string())).await?;
    Ok(text)
}

/// All that comes through the socket of a plain stream and of a compressed one, with heads and chunks.
async fn bytes_on_wire(gateway: &Gateway, session: &str) -> Result<[f64; 2]> {
    let host = gateway.url.strip_prefix("http://").context("not HTTP")?;
    let count = async |compress: bool| {
        let path = format!("/v1/sessions/{session}/stream?window=all&compress={compress}");
        let request =
            format!("GET {path} HTTP/1.1\r\nhost: {host}\r\naccept-encoding: gzip\r\n\r\n");
        let (mut socket, mut bytes) = (TcpStream::connect(host).await?, Vec::new());
        socket.write_all(request.as_bytes()).await?;
        while let Ok(read) = timeout(QUIET, socket.read_buf(&mut bytes)).await {
            ensure!(read? > 0, "the gateway closed the stream");
        }
        Ok(bytes.len() as f64)
    };
    Ok(tokio::try_join!(count(false), count(true))?.into())
}

/// For each chat, in milliseconds: on the first gateway plain, and on the second compressed.
async fn cpu_to_open(gateways: &[Gateway; 2], chats: &[Chat]) -> Result<[f64; 2]> {
    let used = |index: usize| cpu_time(&gateways[index].process.family());
    let before = [used(0)?, used(1)?];
    // By turns, so that noise falls on both alike.
    for chat in chats {
        for (gateway, compresses) in gateways.iter().zip([false, true]) {
            let text = shown(gateway, &chat.session, compresses).await?;
            ensure!(text == chat.text, "the snapshot does not show the whole log");
        }
    }
    let spent = [used(0)? - before[0], used(1)? - before[1]];
    Ok(spent.map(|time| time.as_secs_f64() * 1000.0 / chats.len() as f64))
}

async fn shown(gateway: &Gateway, session: &str, compresses: bool) -> Result<String> {
    let url = format!("{}/v1/sessions/{session}/stream?window=all", gateway.url);
    let mut stream = Client::new(None)?.compressing(compresses).open(&url, None).await?;
    let mut view = View::default();
    view.apply(stream.next().await?)?;
    Ok(text_of(view.nodes()))
}
