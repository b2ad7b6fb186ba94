//! What a deployment of 0.1.0 has still works. `scripts/check-release` runs that release itself.
//!
//! `fixtures/0.1.0` came from it, and is never made again. Its `publish` wrote `stream.json` from the
//! projection's fixture, and its `serve` gave the checkpoint, the view and the metrics.

use serde_json::Value;

use crate::support::{
    Gateway, Redis, View,
    events::prompt,
    saved::{ALL_TARGETS, run},
    tokens::WITH_SECRET,
};

#[path = "../fixtures/0.1.0/custom_kind.rs"]
#[expect(dead_code, reason = "the test is that it compiles")]
mod custom_kind;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/0.1.0");

fn fixture(name: &str) -> String {
    std::fs::read_to_string(format!("{FIXTURES}/{name}")).unwrap()
}

/// A Redis as the release left it, with the user that its manual gave.
async fn released_redis() -> Redis {
    let redis = Redis::start_with(&[fixture("user.acl").trim()]).await;
    let entries: Vec<(String, Vec<String>)> =
        serde_json::from_str(&fixture("stream.json")).unwrap();
    let xadd = |(id, fields)| [vec!["XADD".into(), Redis::key("s"), id], fields].concat();
    redis.atomically(entries.into_iter().map(xadd));
    let checkpoint = std::fs::read(format!("{FIXTURES}/checkpoint.bin")).unwrap();
    let mut connection = redis::Client::open(redis.url()).unwrap();
    redis::cmd("SET").arg("foldgate:s:checkpoint").arg(checkpoint).exec(&mut connection).unwrap();
    redis
}

/// What each target shows, in order. Keys and anchors are opaque.
fn shown(view: &View) -> Vec<[&Value; 6]> {
    let mut nodes = Vec::from_iter(view.nodes.values());
    nodes.sort_by_key(|node| (node["target"].as_str(), node["anchorSeq"].as_u64()));
    let fields = ["kind", "id", "target", "location", "label", "data"];
    nodes.into_iter().map(|node| fields.map(|field| &node[field])).collect()
}

#[tokio::test]
async fn its_viewer_resumes_with_its_settings_token_redis_user_log_and_checkpoint() {
    let redis = released_redis().await;
    let url = format!("redis://foldgate:PASSWORD@127.0.0.1:{}", redis.port);
    let config = format!("{FIXTURES}/foldgate.toml");
    let gateway = Gateway::start(&[("config", &config), ("redis-url", &url), WITH_SECRET]).await;
    let query = format!("targets={ALL_TARGETS}&token={}", fixture("token.txt").trim());
    let held = View::of(&serde_json::from_str(&fixture("view.json")).unwrap());

    let mut stream = gateway.resume("s", &query, held.clone()).await;
    stream.next().await;
    assert_eq!(shown(&stream.view), shown(&held));

    redis.append_numbered("s", 22, &prompt("Thanks"));
    stream.until(|view| view.prompts() == ["Deploy the API", "Thanks"]).await;
    assert_eq!(stream.view.nodes, gateway.view("s", &query).await.nodes);
}

#[tokio::test]
async fn a_log_that_it_published_is_not_published_again() {
    let redis = released_redis().await;
    let gateway = Gateway::on(&redis).await;
    let log = include_bytes!("../../../projection/tests/fixtures/0.1.0/log.jsonl");
    for to in [redis.url(), gateway.url("")] {
        run(&["publish", "-", "--session", "s", "--to", &to], log).succeeds_saying("0 events");
        assert_eq!(redis.run::<usize>(&["XLEN", &Redis::key("s")]), 22);
    }
}

#[test]
fn its_commands_have_their_flags() {
    for line in fixture("flags.txt").lines() {
        let (command, flags) = line.split_once(' ').unwrap();
        let help = run(&[command, "--help"], b"").stdout;
        let words = Vec::from_iter(help.split([' ', '\n', '[']));
        for flag in flags.split(' ') {
            assert!(words.contains(&flag), "`{command}` has lost {flag}");
        }
    }
}

#[tokio::test]
async fn its_metrics_have_their_names_and_types() {
    let scrape = Gateway::start(&[]).await.get("/metrics").await.text().await.unwrap();
    for metric in fixture("metrics.txt").lines() {
        assert!(scrape.lines().any(|line| line == metric), "the scrape has lost `{metric}`");
    }
}
