//! What the gateway asks of Redis: batches for busy logs, and no huge replies.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Gateway, Redis, events::*, eventually, pause};

const NO_SCRIPTS: &str = "user default on nopass ~* &* +@all -@scripting";

fn stat(redis: &Redis, name: &str) -> u64 {
    redis.run::<redis::InfoDict>(&["INFO"]).get(name).unwrap()
}

/// The slow log's commands of this name, each after its client. A script's are left out.
fn sent(redis: &Redis, name: &str) -> Vec<(String, Vec<String>)> {
    type Logged = (u64, u64, u64, Vec<String>, String, String);
    let log: Vec<Logged> = redis.run(&["SLOWLOG", "GET", "-1"]);
    let log = log.into_iter().map(|(_, _, _, command, client, _)| (client, command));
    log.filter(|(client, command)| command[0] == name && client.starts_with("127")).collect()
}

fn clients_that_sent(redis: &Redis, name: &str) -> BTreeSet<String> {
    sent(redis, name).into_iter().map(|(client, _)| client).collect()
}

/// Tool results, which viewers get only previews of.
fn append_large(redis: &Redis, count: usize, bytes: usize) {
    let text = "y".repeat(bytes);
    (0..count).for_each(|number| redis.append("s", &[result(&format!("c{number}"), &text)]));
}

/// Streams tokens until a new connection reads them, and gives its id and its line of `CLIENT LIST`.
pub async fn stream_until_batched(gateway: &Gateway, redis: &Redis) -> (String, String) {
    let mut stream = gateway.stream("busy", "").await;
    let before = redis.run::<String>(&["CLIENT", "LIST"]);
    let mut text = gateway.view("busy", "").await.text();
    eventually("a batch", async || {
        redis.append("busy", &[token("a")]);
        text.push('a');
        stream.until_text(&text).await;
        let clients = redis.run::<String>(&["CLIENT", "LIST"]);
        let readers = clients.lines().filter(|line| line.contains("cmd=xrange"));
        let mut readers = readers.filter_map(|line| line.split_once(' '));
        let (id, rest) = readers.find(|(id, _)| !before.contains(&format!("{id} ")))?;
        Some((id["id=".len()..].into(), rest.into()))
    })
    .await
}

#[tokio::test]
async fn losing_the_connection_for_batches_goes_unnoticed() {
    let redis = Redis::start().await;
    let gateway = Gateway::on(&redis).await;
    let mut stream = gateway.stream("busy", "").await;
    let (batcher, _) = stream_until_batched(&gateway, &redis).await;
    redis.run::<()>(&["CLIENT", "KILL", "ID", &batcher]);
    assert_ne!(stream_until_batched(&gateway, &redis).await.0, batcher);
    stream.until_text(&gateway.view("busy", "").await.text()).await;
    assert!(stream.frames.iter().all(|frame| frame.data["log"] != "unreachable"));
    assert_eq!(stream.snapshots(), ["open"]);
    assert_eq!(gateway.metric("foldgate_redis_connects_total").await, 1.0);
}

#[tokio::test]
async fn a_large_entry_of_a_busy_log_leaves_its_batch() {
    let redis = Redis::start().await;
    let gateway = Gateway::on_with(&redis, &[("threads", "1")]).await;
    let mut stream = gateway.stream("busy", "").await;
    let (batcher, _) = stream_until_batched(&gateway, &redis).await;
    let large = Redis::xadd("busy", "*", None, &result("c", &"y".repeat(2 << 20)));
    let large: Vec<_> = large.iter().map(String::as_str).collect();
    eventually("a batch to meet a large entry", async || {
        for _ in 0..10 {
            redis.append("busy", &[token("b")]);
            pause(10).await;
        }
        redis.run::<()>(&large);
        gateway.view("busy", "").await;
        (!redis.run::<String>(&["CLIENT", "LIST"]).contains(&format!("id={batcher} ")))
            .then_some(())
    })
    .await;
    stream.until_text(&gateway.view("busy", "").await.text()).await;
    assert_eq!(stream.snapshots(), ["open"]);
    assert_eq!(gateway.metric("foldgate_redis_connects_total").await, 1.0);
}

#[tokio::test]
async fn large_entries_after_many_small_ones_come_a_few_at_a_time_on_every_route() {
    let redis = Redis::start().await;
    let gateway = Gateway::on_with(&redis, &[("checkpoint-every", "0")]).await;
    redis.append("s", &tokens("w", 0..200).0);
    append_large(&redis, 60, 1 << 20);
    let stored = stat(&redis, "used_memory");

    assert_eq!(gateway.view("s", "").await.position, 260);
    assert_eq!(gateway.json("/v1/sessions/s/digest").await["events"], 260);
    let progress = gateway.json("/v1/sessions/s/progress?writer=w&index=0&from=0-0").await;
    assert_eq!(progress["stopped"], false);
    let peak = stat(&redis, "used_memory_peak") - stored;
    assert!(peak < 20 << 20, "{peak} bytes");
}

#[tokio::test]
async fn the_long_pages_of_a_log_of_small_entries_need_no_script_if_redis_gives_its_size() {
    const NO_SIZES: &str = "user default on nopass ~* &* +@all -memory";
    // The second is large, but has no large entries.
    for (options, length, is_scripted) in
        [(&[][..], 1, false), (&[], 400, false), (&[NO_SIZES], 1, true)]
    {
        let redis = Redis::start_with(options).await;
        let gateway = Gateway::on_with(&redis, &[("checkpoint-every", "0")]).await;
        redis.append("s", &tokens(&"w".repeat(length), 0..15_000).0);
        assert_eq!(gateway.view("s", "").await.position, 15_000);
        // The script reads a dozen entries at a time.
        let stats: redis::InfoDict = redis.run(&["INFO", "commandstats"]);
        let reads: String = stats.get("cmdstat_xrange").unwrap();
        let calls: usize = reads["calls=".len()..reads.find(',').unwrap()].parse().unwrap();
        assert_eq!(calls > 600, is_scripted, "{calls} reads");
    }
}

#[tokio::test]
async fn a_log_of_large_entries_opens_where_redis_limits_its_replies() {
    let limit = "client-output-buffer-limit normal 32mb 0 0";
    for (options, small) in [(&[limit][..], 200), (&[limit, NO_SCRIPTS], 0)] {
        let redis = Redis::start_with(options).await;
        let gateway = Gateway::on_with(&redis, &[("checkpoint-every", "0")]).await;
        let mut other = gateway.stream("other", "").await;
        redis.append("s", &tokens("w", 0..small).0);
        append_large(&redis, 40, 3 << 19);
        assert_eq!(gateway.view("s", "").await.position as usize, small + 40);
        redis.append("other", &[token("fine")]);
        other.until_text("fine").await;
        assert_eq!(gateway.metric("foldgate_redis_connects_total").await, 1.0);
    }
}

#[tokio::test]
async fn without_scripts_a_page_that_was_too_large_is_not_asked_for_again() {
    let redis = Redis::start_with(&["client-output-buffer-limit normal 8mb 0 0", NO_SCRIPTS]).await;
    let gateway = Gateway::on_with(&redis, &[("checkpoint-every", "0")]).await;
    gateway.process.until_it_says("refuses EVAL_RO").await;
    redis.append("s", &tokens("w", 0..200).0);
    append_large(&redis, 60, 300 << 10);
    let view = eventually("the log to open", async || {
        gateway.get("/v1/sessions/s/view").await.error_for_status().ok()
    });
    assert_eq!(view.await.json::<Value>().await.unwrap()["position"], 260);
}

#[tokio::test]
async fn a_large_last_entry_stays_off_the_connections_that_tokens_use() {
    let redis = Redis::start().await;
    append_large(&redis, 1, 5 << 20);
    let gateway = Gateway::on_with(&redis, &[("checkpoint-every", "0")]).await;
    redis.run::<()>(&["CONFIG", "SET", "slowlog-log-slower-than", "0"]);
    assert_eq!(gateway.view("s", "").await.position, 1);

    let clients_of = |name| clients_that_sent(&redis, name);
    assert_eq!(clients_of("XINFO"), clients_of("EVAL_RO"));
    assert!(clients_of("XINFO").is_disjoint(&clients_of("XRANGE")));
    // The other connections are asked only for what follows the entry.
    let tails = sent(&redis, "XRANGE");
    let last: Vec<(String, Vec<String>)> = redis.run(&["XRANGE", &Redis::key("s"), "-", "+"]);
    assert!(!tails.is_empty() && tails.iter().all(|(_, command)| command[2] > last[0].0));
}

#[tokio::test]
async fn the_first_token_of_a_session_stays_off_the_connection_that_loads_use() {
    let redis = Redis::start_with(&["slowlog-log-slower-than 0"]).await;
    let gateway = Gateway::on(&redis).await;
    let mut stream = gateway.stream("s", "").await;
    let loads = clients_that_sent(&redis, "GET");
    redis.run::<()>(&["SLOWLOG", "RESET"]);
    redis.append("s", &[token("first")]);
    stream.until_text("first").await;
    let asked = clients_that_sent(&redis, "XINFO");
    assert!(!asked.is_empty() && !loads.is_empty() && asked.is_disjoint(&loads));
}
