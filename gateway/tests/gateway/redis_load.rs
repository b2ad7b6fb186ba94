//! What a gateway costs Redis while nothing happens. The tests count, and a slow machine only lowers a count.

use std::time::Instant;

use crate::support::{Gateway, Redis, events::*, eventually, pause, topologies::*};

/// A number of `INFO`, such as `total_connections_received:` or `cmdstat_ping:calls=`.
fn statistic(redis: &Redis, name: &str) -> u64 {
    let info: String = redis.run(&["INFO", "everything"]);
    let value = info.lines().find_map(|line| line.strip_prefix(name)?.split(',').next());
    value.map_or(0, |value| value.parse().unwrap())
}

const READS: &str = "cmdstat_xrange:calls=";

#[tokio::test]
async fn sentinels_and_their_primary_get_no_new_connection() {
    let primary = Redis::start().await;
    let monitor = format!("sentinel monitor main 127.0.0.1 {} 1", primary.port);
    let sentinel = Redis::start_with(&[&monitor]).await;
    until_reply_has(&primary, &["CLIENT", "LIST"], "-pubsub").await;
    let url = format!("redis+sentinel://127.0.0.1:{}/main", sentinel.port);
    let gateway = Gateway::start(&[("redis-url", &url)]).await;
    let _stream = gateway.stream("s", "").await;

    let connections =
        || [&primary, &sentinel].map(|it| statistic(it, "total_connections_received:"));
    let before = connections();
    // A sentinel counts only all commands together, and each look at the count is one.
    let commands = || statistic(&sentinel, "total_commands_processed:");
    let mut enough = commands() + 3;
    eventually("three lookups", async || {
        enough += 1;
        (commands() >= enough).then_some(())
    })
    .await;
    assert_eq!(connections(), before);
}

#[tokio::test]
async fn a_tracking_table_that_overflows_costs_no_more_than_polling() {
    const SESSIONS: u64 = 20;
    let redis = Redis::start_with(&["tracking-table-max-keys 10"]).await;
    let gateway = Gateway::on(&redis).await;
    let mut streams = Vec::new();
    let began = Instant::now();
    for number in 0..SESSIONS {
        streams.push(gateway.stream(&format!("s{number}"), "").await);
    }
    pause(3000).await;
    // Each is read some ten times before its wait has grown to a second.
    let (reads, most) = (statistic(&redis, READS), SESSIONS * (15 + began.elapsed().as_secs()));
    assert!(reads <= most, "{reads} reads");

    for (number, stream) in streams.iter_mut().enumerate() {
        redis.append(&format!("s{number}"), &[token("awake")]);
        stream.until_text("awake").await;
    }
}

#[tokio::test]
async fn the_slowest_poll_spaces_out_all_commands_where_there_is_no_tracking() {
    let redis = Redis::start_with(&["rename-command CLIENT \"\""]).await;
    let gateway = Gateway::on_with(&redis, &[("slowest-poll", "1h")]).await;
    let mut stream = gateway.stream("s", "").await;
    // By default, no second passes without a read and a check of the connections.
    let commands =
        || [READS, "cmdstat_ping:calls=", "cmdstat_role:calls="].map(|it| statistic(&redis, it));
    eventually("a silence", async || {
        let before = commands();
        pause(1500).await;
        (commands() == before).then_some(())
    })
    .await;
    redis.append("s", &[token("awake")]);
    stream.until_text("awake").await;
}
