//! A load takes its turn before it reads.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use futures_util::future::{join_all, select_all};
use serde_json::json;
use tempfile::TempDir;

use super::{open_all, query_of, tagged, token_of};
use crate::support::{
    Gateway, Redis, Watches,
    events::*,
    eventually,
    index::SHORT_LEASE,
    pause,
    tokens::{WITH_SECRET, assert_refused, sign},
};

/// A gateway with this many turns, whose archive has these sessions. Each has a large segment.
async fn with_archived(redis: &Redis, store: &Path, turns: &str, sessions: &[&str]) -> Gateway {
    let url = format!("file://{}", store.display());
    let settings = [
        WITH_SECRET,
        SHORT_LEASE,
        ("archive-url", &url),
        ("archive-after", "300ms"),
        ("archive-timeout", "40s"),
        ("max-cold-loads", turns),
    ];
    let gateway = Gateway::on_with(redis, &settings).await;
    sessions
        .iter()
        .for_each(|it| redis.append(it, &[prompt("Hi"), token(&"x".repeat(100_000)), token("!")]));
    for session in sessions {
        let is_archived = async || redis.run::<usize>(&["XLEN", &Redis::key(session)]) == 1;
        eventually("a log to be archived", async || is_archived().await.then_some(())).await;
    }
    gateway
}

/// Puts a pipe in the place of the session's segment, so that whoever reads it waits.
fn block_segment(store: &Path, session: &str) {
    let within = |folder: PathBuf| fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    let is_own = |path: &PathBuf| path.file_stem().unwrap() == session;
    let folder = within(store.join("sessions")).find(is_own).unwrap();
    let segment = within(folder).find(|path| path.extension().unwrap() == "zst").unwrap();
    fs::remove_file(&segment).unwrap();
    assert!(Command::new("mkfifo").arg(segment).status().unwrap().success());
}

#[tokio::test]
async fn no_segment_is_read_without_a_turn_and_another_user_still_gets_one() {
    let (redis, store) = (Redis::start().await, TempDir::new().unwrap());
    let sessions = ["ann:1", "ann:2", "ann:3", "ann:4", "bob:chat"];
    let gateway = with_archived(&redis, store.path(), "2", &sessions).await;
    sessions[..3].iter().for_each(|session| block_segment(store.path(), session));
    redis.append("ann:short", &[token("short")]);

    let get = |path: &str| gateway.request(&format!("/v1/sessions/{path}?{}", query_of("ann")));
    let views = sessions[..3].iter().map(|it| Box::pin(get(&format!("{it}/view")).send()));
    let (first, _, _reading) = select_all(views).await;
    let refusal = first.unwrap().text().await.unwrap();
    assert!(refusal.contains("max-cold-loads"), "{refusal}");

    let copy = gateway.copying("ann:4", "ann:copy").bearer_auth(token_of("ann"));
    let requests = [get("ann:4/digest"), get("ann:4/events"), copy];
    join_all(requests.map(|request| assert_refused(request, 503, "max-cold-loads"))).await;
    assert_eq!(gateway.view("ann:short", &query_of("ann")).await.text(), "short");
    assert_eq!(gateway.view("bob:chat", &query_of("bob")).await.position, 3);
}

#[tokio::test]
async fn the_keeper_reads_no_segment_without_a_turn() {
    let (redis, store) = (Redis::start().await, TempDir::new().unwrap());
    let mut gateway = with_archived(&redis, store.path(), "1", &["blocked", "next"]).await;
    // So that it has no fold left, and is at rest.
    gateway.restart().await;
    gateway.until_metric("foldgate_index_sweeps_total", 1.0).await;
    block_segment(store.path(), "blocked");
    let all = format!("token={}", sign(json!({ "sessions": "*" })));
    let title = [event("session/title", json!({ "title": "New" }))];
    let until_titled = async |session| {
        redis.append(session, &title);
        gateway.until_list(&all, |list| list.summary(session)["title"] == "New").await
    };

    redis.append("blocked", &title);
    until_titled("short-1").await;
    pause(500).await;
    redis.append("next", &title);
    until_titled("short-2").await;
    pause(1500).await;
    assert_eq!(gateway.list(&all).await.summary("next")["title"], "Hi");
}

#[tokio::test]
async fn a_storm_of_tiny_loads_waits_in_little_memory() {
    const VIEWERS: usize = 4000;
    let redis = Redis::start().await;
    redis.atomically(
        (0..VIEWERS).map(|nth| Redis::xadd(&format!("s{nth}"), "*", None, &prompt("Hi"))),
    );
    let watch = |nth| json!({ "session": format!("s{nth}") });
    let requests = Vec::from_iter(
        (0..VIEWERS).step_by(200).map(|first| tagged((first..first + 200).map(watch))),
    );
    let settings = [("redis-timeout", "2m"), ("threads", "2")];

    let in_turn = Gateway::on_with(&redis, &settings).await;
    let (idle, mut open) = (in_turn.process.resident_kib(), Vec::new());
    for request in &requests {
        open.push(open_all(&in_turn, "unused", request).await);
    }
    let served = in_turn.process.resident_kib() - idle;

    // With Redis stopped, they all wait at once however fast the machine is.
    let at_once = Gateway::on_with(&redis, &settings).await;
    redis.signal("STOP");
    let mut storm = join_all(requests.iter().map(|it| Watches::open(at_once.watching(it)))).await;
    at_once.until_metric("foldgate_sessions", VIEWERS as f64).await;
    let waiting = at_once.process.resident_kib() - idle;
    redis.signal("CONT");
    assert!(
        waiting * 2 <= served * 3,
        "{waiting} KiB while they wait, and {served} KiB once served"
    );
    for watches in &mut storm {
        while watches.views.values().filter(|view| view.prompts() == ["Hi"]).count() < 200 {
            assert_ne!(watches.next().await.unwrap().event, "end");
        }
    }
}
