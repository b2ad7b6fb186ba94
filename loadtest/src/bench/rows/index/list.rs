//! The time to list one owner's sessions, in a small Redis and in a large one.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use indicatif::HumanCount;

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
    servers::Redis,
};

const WINDOW: usize = 50;
const OF_ALICE: usize = 200;
const WARM_UP_ROUNDS: usize = 50;
const ROUNDS: usize = 500;

pub async fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    // Alice's share is not scaled, so that a list is always as long.
    let among = |sessions, other_keys| Population {
        sessions: bench.scaled(sessions).max(OF_ALICE),
        of_alice: OF_ALICE,
        other_keys: bench.scaled(other_keys),
    };
    let (few, many) = (among(1000, 0), among(100_000, 500_000));
    let mut sides = [Side::start(bench, &few).await?, Side::start(bench, &many).await?];

    bench.progress.set_message("Foldgate: listing");
    let client = Client::keeping_connections()?;
    for round in 0..WARM_UP_ROUNDS + ROUNDS {
        // By turns, and each first in every other round, so that noise falls on both alike.
        for turn in 0..sides.len() {
            let side = &mut sides[(round + turn) % 2];
            let time = side.list(&client).await?;
            side.times.extend((round >= WARM_UP_ROUNDS).then_some(time));
        }
    }

    let [small, large] = sides.map(|side| median_ms(side.times) * 1000.0);
    let count = |count: usize| HumanCount(count as u64);
    let work = format!(
        "{WINDOW} rows of {} sessions, {} other keys",
        count(many.sessions),
        count(many.other_keys)
    );
    let against = format!("Of {} sessions", count(few.sessions));
    let finding = Finding::new(Row::List, work, "µs", large, against, small);
    report.findings.push(finding.aiming(Target::AtMost(1.5)));
    Ok(())
}

struct Side {
    url: String,
    /// The sessions that the list must give.
    expected: Vec<String>,
    times: Vec<Duration>,
    _replica: Replica,
    _redis: Redis,
}

impl Side {
    async fn start(bench: &Bench, population: &Population) -> Result<Self> {
        let redis = population.load(bench).await?;
        bench.progress.set_message("Foldgate: building the index");
        let replica = Replica::start(bench, &redis).await?;
        replica.swept().await?;
        let of_alice = population.ids().filter(|id| id.starts_with(ALICE));
        Ok(Self {
            url: List::url(&replica.gateway.url, &format!("prefix={ALICE}&window={WINDOW}")),
            expected: of_alice.skip(OF_ALICE - WINDOW).collect(),
            times: Vec::new(),
            _replica: replica,
            _redis: redis,
        })
    }

    async fn list(&self, client: &Client) -> Result<Duration> {
        let start = Instant::now();
        let body = client.text(&self.url).await?;
        let time = start.elapsed();
        let list = List::parse(&body)?;
        let ids = list.nodes.iter().map(|node| node["id"].as_str().unwrap_or_default());
        ensure!(
            ids.eq(&self.expected) && list.has_earlier && !list.incomplete,
            "a list does not give alice's newest sessions"
        );
        Ok(time)
    }
}
