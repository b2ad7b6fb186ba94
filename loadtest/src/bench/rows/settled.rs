//! What a purge saves: a chat's memory in Redis, and the time to open it cold.
//!
//! The chats and the opens are those of `archive-open`. Two servers get the same chats, and one's are purged.

use anyhow::{Result, ensure};
use indicatif::HumanCount;

use super::archive::{Chat, Prose, TOKENS};
use crate::{
    bench::{
        finding::{Finding, Target},
        options::Bench,
        report::Report,
        row::Row,
        timing::median_ms,
    },
    client::Client,
    servers::{Gateway, Redis},
};

pub async fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let sessions = bench.scaled(100);
    let work = format!("{} tokens, {sessions} sessions", HumanCount(TOKENS as u64));
    bench.progress.set_message("Foldgate: cold opens before and after a purge");
    let (cores, prose, client) = (&bench.cores.all, Prose::new(), Client::new(None)?);
    let (mut original, mut purged) = (Redis::start(cores).await?, Redis::start(cores).await?);
    let mut chats = Vec::new();
    for number in 0..sessions {
        Chat::write(number, &prose, &mut original.connection).await?;
        chats.push(Chat::write(number, &prose, &mut purged.connection).await?);
    }
    let start = async |redis: &Redis| {
        Gateway::start(&bench.options.binary, &redis.url(), &[("CHECKPOINT_EVERY", "0")], cores)
            .await
    };
    let (purger, mut views) = (start(&purged).await?, 0);
    for Chat { session, .. } in &chats {
        let url = format!("{}/v1/sessions/{session}", purger.url);
        let answer = client.post(&format!("{url}/purge"), None).await;
        ensure!(matches!(answer, Some((204, _))), "a purge was answered with {answer:?}");
        views += client.text(&format!("{url}/view?window=all")).await?.len();
    }
    drop(purger);
    let logs = Vec::from_iter(chats.iter().map(|chat| chat.key.clone()));
    let keys: Vec<String> = redis::cmd("KEYS").arg("*").query_async(&mut purged.connection).await?;
    let each = |bytes: u64| bytes as f64 / sessions as f64;
    let (before, after) = (original.bytes_of(&logs).await?, purged.bytes_of(&keys).await?);
    report.notes.push(format!(
        "A chat's log takes {:.0} bytes of Redis before a purge, and {:.0} after it. The settled \
         row counts the record of the purge too.",
        each(before),
        each(purged.bytes_of(&logs).await?),
    ));

    // By turns, so that noise falls on both alike. Each gateway opens each session once.
    let gateways = [start(&original).await?, start(&purged).await?];
    let mut times = [const { Vec::new() }; 2];
    for chat in &chats {
        for (gateway, times) in gateways.iter().zip(&mut times) {
            times.push(chat.open(gateway).await?.0);
        }
    }
    let [unsettled, settled] = times.map(median_ms);
    let finding = |unit, figure, against, baseline| {
        Finding::new(Row::Settled, &work, unit, figure, against, baseline)
    };
    report.findings.extend([
        finding("bytes of Redis a session", each(after), "Its view", each(views as u64))
            .aiming(Target::AtMost(2.0)),
        finding("ms", settled, "Before the purge", unsettled).aiming(Target::AtMost(0.2)),
    ]);
    Ok(())
}
