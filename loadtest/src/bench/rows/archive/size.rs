//! What resting sessions take once they are archived: in Redis, and in the store.

use anyhow::Result;
use indicatif::HumanCount;

use super::{
    archiver::Archiver,
    chat::{Chat, TOKENS},
    prose::Prose,
};
use crate::bench::{
    finding::{Finding, Target},
    options::Bench,
    report::Report,
    row::Row,
};

pub const PROMISED_BYTES: f64 = 8192.0;
/// How many sessions are exported afterwards.
const SAMPLES: usize = 20;

pub async fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let sessions = bench.scaled(1000);
    let work =
        format!("{} sessions of {} tokens", HumanCount(sessions as u64), HumanCount(TOKENS as u64));
    bench.progress.set_message(format!("Redis: writing {work}"));
    let (mut archiver, prose) = (Archiver::start(bench).await?, Prose::new());
    let mut chats = Vec::new();
    for number in 0..sessions {
        chats.push(Chat::write(number, &prose, &mut archiver.redis.connection).await?);
    }
    let logs: Vec<_> = chats.iter().map(|chat| chat.key.clone()).collect();
    let before = archiver.redis.bytes_of(&logs).await?;

    bench.progress.set_message(format!("Foldgate: archiving {work}"));
    let _gateway = archiver.archive(&logs).await?;
    for chat in chats.iter().step_by(sessions.div_ceil(SAMPLES)) {
        archiver.ensure_whole(&chat.session, chat.entries).await?;
    }
    let keys: Vec<String> =
        redis::cmd("KEYS").arg("*").query_async(&mut archiver.redis.connection).await?;
    let after = archiver.redis.bytes_of(&keys).await?;
    let streams = archiver.redis.bytes_of(&logs).await?;
    let objects = archiver.object_sizes().await?;

    let stored = |with_checkpoints: bool| {
        let counted =
            objects.iter().filter(|(_, is_checkpoint)| with_checkpoints || !is_checkpoint);
        counted.map(|(bytes, _)| bytes).sum()
    };
    let each = |bytes: u64| bytes as f64 / sessions as f64;
    let finding = |unit, bytes, against, baseline| {
        Finding::new(Row::ArchiveSize, &work, unit, each(bytes), against, baseline)
    };
    report.findings.extend([
        finding("bytes of Redis a session", after, "Promised", PROMISED_BYTES)
            .aiming(Target::AtMost(1.0)),
        finding("bytes of S3 a session", stored(true), "Its log in Redis", each(before))
            .aiming(Target::AtMost(0.1)),
        finding("the same, less its checkpoint", stored(false), "Its log in Redis", each(before)),
    ]);
    report.notes.push(format!(
        "After archiving, a session's stream takes {:.0} bytes and its share of all other keys \
         {:.0}. The store has {} objects.",
        each(streams),
        each(after - streams),
        HumanCount(objects.len() as u64),
    ));
    Ok(())
}
