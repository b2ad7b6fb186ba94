//! What 0.1.0 left in Redis still opens. `archive/format.rs` has the same for 0.2.0.
//!
//! `fixtures/0.1.0` came from it, and is never made again. Its `publish` wrote `stream.json` from the
//! projection's fixture, and its `serve` gave the checkpoint and the view, with `plugin.toml`.

use serde_json::Value;

use crate::support::{
    Gateway, Redis, View,
    events::prompt,
    saved::{ALL_TARGETS, run},
};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/0.1.0");

fn fixture(name: &str) -> String {
    std::fs::read_to_string(format!("{FIXTURES}/{name}")).unwrap()
}

/// A Redis as the release left it.
async fn released_redis() -> Redis {
    let redis = Redis::start().await;
    let entries: Vec<(String, Vec<String>)> =
        serde_json::from_str(&fixture("stream.json")).unwrap();
    let xadd = |(id, fields)| [vec!["XADD".into(), Redis::key("s"), id], fields].concat();
    redis.atomically(entries.into_iter().map(xadd));
    let checkpoint = std::fs::read(format!("{FIXTURES}/checkpoint.bin")).unwrap();
    let mut connection = redis::Client::open(redis.url()).unwrap();
    redis::cmd("SET").arg("foldgate:s:checkpoint").arg(checkpoint).exec(&mut connection).unwrap();
    redis
}

/// What each target but `model` shows, in order. Keys and anchors are opaque.
fn shown(view: &View) -> Vec<[&Value; 6]> {
    let mut nodes = Vec::from_iter(view.nodes.values().filter(|node| node["target"] != "model"));
    nodes.sort_by_key(|node| (node["target"].as_str(), node["anchorSeq"].as_u64()));
    let fields = ["kind", "id", "target", "location", "label", "data"];
    nodes.into_iter().map(|node| fields.map(|field| &node[field])).collect()
}

/// Each block of the `model` target in order, with its message's role.
fn model_blocks(view: &View) -> impl Iterator<Item = (&Value, &Value)> {
    view.data("message").into_iter().flat_map(|message| {
        message["content"].as_array().unwrap().iter().map(|block| (&message["role"], block))
    })
}

/// `now`, less the members that later releases have added to the objects of `then`.
fn without_additions(now: &Value, then: &Value) -> Value {
    let (Some(members), Some(old)) = (now.as_object(), then.as_object()) else {
        return now.clone();
    };
    let known = members.iter().filter(|(name, _)| old.contains_key(*name));
    known.map(|(name, value)| (name.clone(), without_additions(value, &old[name]))).collect()
}

#[tokio::test]
async fn its_log_shows_what_it_did_whatever_its_checkpoint_and_cursor() {
    let redis = released_redis().await;
    let gateway = Gateway::on_with(&redis, &[("config", &format!("{FIXTURES}/plugin.toml"))]).await;
    let query = format!("targets={ALL_TARGETS}");
    let held = View::of(&serde_json::from_str(&fixture("view.json")).unwrap());

    let mut stream = gateway.resume("s", &query, held.clone()).await;
    stream.next().await;
    let [now, then] = [&stream.view, &held].map(shown);
    assert_eq!(now.len(), then.len());
    for (now, then) in now.as_flattened().iter().zip(then.as_flattened()) {
        assert_eq!(without_additions(now, then), **then);
    }
    // `model` has gained the calls that no message lists, and the messages of other vocabularies.
    let kept =
        model_blocks(&stream.view).filter(|now| model_blocks(&held).any(|then| then == *now));
    assert_eq!(Vec::from_iter(kept), Vec::from_iter(model_blocks(&held)));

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
