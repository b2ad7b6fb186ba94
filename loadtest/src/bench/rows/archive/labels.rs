//! How soon a label shows in a filtered list, and what labelled sessions take in Redis.

use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};
use tokio::time::sleep;

use super::{
    archiver::Archiver,
    chat::{Chat, TURNS},
    prose::Prose,
    size::PROMISED_BYTES,
};
use crate::{
    bench::{
        finding::{Finding, Target},
        options::Bench,
        report::Report,
        row::Row,
        timing::longest_delay,
    },
    client::{Client, List},
    servers::Gateway,
};

const PROMISED_DELAY_MS: f64 = 2000.0;
/// After a chat's last entry, and still past the default `archive-after`.
const AGE: Duration = Duration::from_secs(2 * 60 * 60);
/// For whatever a keeper writes after a change has shown, such as a checkpoint.
const SETTLING: Duration = Duration::from_secs(3);

pub async fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let sessions = bench.scaled(40);
    let mut add = |work: &str, unit, ours, most| {
        let finding = Finding::new(Row::Labels, work, unit, ours, "Promised", most);
        report.findings.push(finding.aiming(Target::AtMost(1.0)));
    };
    let (bytes, worst) = ("bytes of Redis a session", "ms at worst");

    let meta = json!({ "readAt": 1_790_000_000_000_u64, "color": "green" });
    let usual = json!({ "labels": { "work": true, "folder:Travel": true }, "meta": meta });
    let mut resting = Resting::start(bench, sessions, TURNS, usual).await?;
    add("Two labels and a small meta", bytes, resting.bytes_each().await?, PROMISED_BYTES);
    let archived = resting.chats.iter().map(|chat| chat.session.clone()).collect();
    let delay = resting.pin(archived).await?;
    add("A label on an archived session", worst, delay, PROMISED_DELAY_MS);
    sleep(SETTLING).await;
    add("Labelled again once archived", bytes, resting.bytes_each().await?, PROMISED_BYTES);

    let (prose, mut in_redis) = (Prose::new(), Vec::new());
    for number in sessions..2 * sessions {
        let redis = &mut resting.archiver.redis.connection;
        let chat = Chat::with_turns(1, number, &prose, redis).await?;
        // A fresh entry keeps it from being archived.
        let heartbeat = json!({ "type": "heartbeat" }).to_string();
        redis::cmd("XADD").arg((&chat.key, "*", "event", heartbeat)).exec_async(redis).await?;
        in_redis.push(chat.session);
    }
    add("A label on a session in Redis", worst, resting.pin(in_redis).await?, PROMISED_DELAY_MS);
    drop(resting);

    for (work, letter) in
        [("The most labels and meta, in ASCII", "x"), ("The same, in emoji", "📌")]
    {
        let label = |number| (format!("{number:02}{}", letter.repeat(62)), true.into());
        let (labels, note) = (Map::from_iter((0..32).map(label)), "x".repeat(4080));
        let most = json!({ "labels": labels, "meta": { "note": note } });
        let mut resting = Resting::start(bench, sessions, 1, most).await?;
        add(work, bytes, resting.bytes_each().await?, PROMISED_BYTES);
    }
    Ok(())
}

/// Chats that ended with an update, and have been archived since.
struct Resting<'a> {
    gateway: Gateway,
    archiver: Archiver<'a>,
    chats: Vec<Chat>,
}

impl<'a> Resting<'a> {
    async fn start(bench: &'a Bench, sessions: usize, turns: usize, data: Value) -> Result<Self> {
        bench.progress.set_message(format!("Foldgate: archiving {sessions} labelled sessions"));
        let (mut archiver, prose) = (Archiver::start(bench).await?, Prose::new());
        let (redis, mut chats) = (&mut archiver.redis.connection, Vec::new());
        let id = format!("{}-0", (SystemTime::UNIX_EPOCH.elapsed()? - AGE).as_millis());
        let update = json!({ "type": "session/update", "data": data }).to_string();
        for number in 0..sessions {
            let chat = Chat::with_turns(turns, number, &prose, redis).await?;
            redis::cmd("XADD").arg((&chat.key, &id, "event", &update)).exec_async(redis).await?;
            chats.push(chat);
        }
        let logs = Vec::from_iter(chats.iter().map(|chat| chat.key.clone()));
        let gateway = archiver.archive(&logs).await?;
        // An update past a limit would be left out, and the figure would flatter.
        let list = List::fetch(&Client::new(None)?, &gateway.url, "window=all").await?;
        let labelled = list.nodes.iter().filter(|node| node["data"]["meta"] == data["meta"]);
        ensure!(labelled.count() == sessions, "a session lacks its labels and meta");
        Ok(Self { gateway, archiver, chats })
    }

    /// All keys count.
    async fn bytes_each(&mut self) -> Result<f64> {
        let redis = &mut self.archiver.redis;
        let keys: Vec<String> =
            redis::cmd("KEYS").arg("*").query_async(&mut redis.connection).await?;
        Ok(redis.bytes_of(&keys).await? as f64 / self.chats.len() as f64)
    }

    /// The longest that a live list of pinned sessions took to show one, in milliseconds.
    async fn pin(&mut self, sessions: Vec<String>) -> Result<f64> {
        let url = format!("{}/v1/summaries/stream?label=pinned&window=all", self.gateway.url);
        let list = Client::new(None)?.open(&url, None).await?;
        let pin = json!({ "type": "session/update", "data": { "labels": { "pinned": true } } });
        let delay =
            longest_delay(&mut self.archiver.redis.connection, list, sessions, &pin).await?;
        Ok(delay.as_secs_f64() * 1000.0)
    }
}
