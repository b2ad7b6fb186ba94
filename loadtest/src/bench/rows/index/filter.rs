//! The time to filter or search all of one owner's sessions, alone in Redis and among many others.

use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};
use indicatif::HumanCount;
use serde_json::json;

use super::{
    population::{ALICE, Population},
    replica::Replica,
};
use crate::{
    bench::{
        finding::{Finding, Target},
        options::Bench,
        report::Report,
        row::Row,
        timing::median_ms,
    },
    client::{Client, List},
    servers::{Redis, STREAM_KEY, stream_key},
};

const FEW: usize = 100;
/// Each with the share of the sessions that it gives: one in so many. The first is the baseline.
const LISTS: [(&str, &str, usize); 5] = [
    ("No filter", "", 1),
    ("A label that few have", "label=pinned,-archived", FEW),
    ("A label that all have", "label=work,-archived", 1),
    ("A search that finds few", "q=zurich+offsite", FEW),
    ("A search that finds all", "q=zurich+reunion", 1),
];
/// After the population's last entries, and as little like a busy log.
const AGE: Duration = Duration::from_secs(12 * 60 * 60);
const WARM_UP_ROUNDS: usize = 3;
const ROUNDS: usize = 40;

pub async fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let (of_alice, others) = (bench.scaled(1000), bench.scaled(100_000));
    let mut sides =
        [Side::start(bench, of_alice, 0).await?, Side::start(bench, of_alice, others).await?];

    bench.progress.set_message("Foldgate: filtering");
    let client = Client::keeping_connections()?;
    for round in 0..WARM_UP_ROUNDS + ROUNDS {
        for (index, (_, filter, one_in)) in LISTS.into_iter().enumerate() {
            // By turns, and each first in every other round, so that noise falls on both alike.
            for turn in 0..sides.len() {
                let side = &mut sides[(round + turn) % 2];
                let time = side.list(&client, filter, of_alice.div_ceil(one_in)).await?;
                side.times[index].extend((round >= WARM_UP_ROUNDS).then_some(time));
            }
        }
    }

    let [alone, among] = sides.map(|side| side.times.map(median_ms));
    let [of_alice, others] = [of_alice, others].map(|count| HumanCount(count as u64));
    for (index, (name, ..)) in LISTS.iter().enumerate().skip(1) {
        let work = format!("{name}, in {of_alice} sessions");
        let crowded = format!("{work} among {others}");
        report.findings.extend([
            Finding::new(Row::Filter, work, "ms", alone[index], "Their plain list", alone[0])
                .aiming(Target::AtMost(5.0)),
            Finding::new(Row::Filter, crowded, "ms", among[index], "Among none", alone[index])
                .aiming(Target::AtMost(1.5)),
        ]);
    }
    Ok(())
}

struct Side {
    times: [Vec<Duration>; LISTS.len()],
    replica: Replica,
    _redis: Redis,
}

impl Side {
    async fn start(bench: &Bench, of_alice: usize, others: usize) -> Result<Self> {
        let population = Population { sessions: of_alice + others, of_alice, other_keys: 0 };
        let (mut redis, mut pipeline) = (population.load(bench).await?, redis::pipe());
        let id = format!("{}-*", (SystemTime::UNIX_EPOCH.elapsed()? - AGE).as_millis());
        for (number, session) in population.ids().filter(|id| id.starts_with(ALICE)).enumerate() {
            let is_rare = number % FEW == 0;
            // With accents, since a title in ASCII is far quicker to search.
            let place = if is_rare { "offsite" } else { "office" };
            let title =
                format!("Réunion {number} à Zürich: agenda, travel and budget for the {place}");
            let labels = json!({ "work": true, "pinned": is_rare });
            let update = json!({ "labels": labels, "meta": { "readAt": 1_790_000_000_000_u64 } });
            for (kind, data) in
                [("session/title", json!({ "title": title })), ("session/update", update)]
            {
                let event = json!({ "type": kind, "data": data }).to_string();
                pipeline.cmd("XADD").arg((stream_key(STREAM_KEY, &session), &id, "event", event));
            }
        }
        pipeline.exec_async(&mut redis.connection).await?;
        bench.progress.set_message("Foldgate: building the index");
        let replica = Replica::start(bench, &redis).await?;
        replica.swept().await?;
        Ok(Self { times: Default::default(), replica, _redis: redis })
    }

    async fn list(&self, client: &Client, filter: &str, rows: usize) -> Result<Duration> {
        let query = format!("prefix={ALICE}&window=all&{filter}");
        let (url, start) = (List::url(&self.replica.gateway.url, &query), Instant::now());
        let body = client.text(&url).await?;
        let (time, list) = (start.elapsed(), List::parse(&body)?);
        ensure!(
            list.nodes.len() == rows && !list.has_earlier && !list.incomplete,
            "{query} does not give just the {rows} sessions that match"
        );
        Ok(time)
    }
}
