//! When viewers or memory run out, the user who holds the most is turned away or ended.

use futures_util::future::select_all;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpSocket, TcpStream},
    time::timeout,
};

use super::{open_all, query_of, tagged, token_of};
use crate::support::{
    Gateway, PATIENCE, Redis, Stream, Watches,
    events::*,
    eventually,
    files::InlineFile,
    index::INDEX,
    tokens::{WITH_SECRET, sign},
};

const SESSION_MEMORY: &str = "foldgate_session_memory_bytes";
const RESPONSE_MEMORY: &str = "foldgate_response_memory_bytes";
const ENDED: &str = r#"foldgate_closes_total{reason="unavailable"}"#;

/// How many of the watches have been ended for this limit.
fn ended_for(watches: &Watches, limit: &str) -> usize {
    let details = watches.frames.iter().filter_map(|frame| frame.data["detail"].as_str());
    details.filter(|detail| detail.contains(limit)).count()
}

async fn until_ended_for(watches: &mut Watches, limit: &str, count: usize) {
    while ended_for(watches, limit) < count {
        watches.next().await.expect("the connection ended");
    }
}

/// A watch is told of its end a moment before its memory has been freed.
async fn until_within(gateway: &Gateway, limit: f64) {
    let is_within = async || (gateway.metric(SESSION_MEMORY).await <= limit).then_some(());
    eventually("session memory to be within its limit", is_within).await;
}

async fn served(gateway: &Gateway, session: &str, query: &str) -> Stream {
    let mut stream = gateway.stream(session, query).await;
    let first = stream.next().await;
    assert_eq!(first.event, "snapshot", "{}", first.data);
    stream
}

/// A connection with little room, from which nothing is read.
async fn send(gateway: &Gateway, request: &str) -> TcpStream {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(16 << 10).unwrap();
    let mut socket = socket.connect(([127, 0, 0, 1], gateway.port).into()).await.unwrap();
    // The gateway may refuse a body before all of it has been sent.
    let _ = socket.write_all(request.as_bytes()).await;
    socket
}

/// Asks for these watches as Ann, reads none of them, and waits until each has been answered.
async fn leave_unread(gateway: &Gateway, watches: &Value) -> TcpStream {
    let answered = async || gateway.metric("foldgate_viewers").await + gateway.metric(ENDED).await;
    let (before, body) = (answered().await, json!({ "watch": watches }).to_string());
    let head =
        format!("POST /v1/stream?{} HTTP/1.0\r\nContent-Length: {}", query_of("ann"), body.len());
    let socket = send(gateway, &format!("{head}\r\n\r\n{body}")).await;
    let all = before + watches.as_array().unwrap().len() as f64;
    eventually("every watch to be answered", async || (answered().await >= all).then_some(()))
        .await;
    socket
}

fn unknown_sessions(count: usize) -> Value {
    tagged((0..count).map(|nth| json!({ "session": format!("ann:{nth}") })))
}

#[tokio::test]
async fn a_slow_connection_with_many_large_watches_leaves_response_memory_for_others() {
    let redis = Redis::start().await;
    redis.append("ann:chat", &vec![prompt(&"a".repeat(2000)); 100]);
    redis.append("bob:chat", &[prompt(&"b".repeat(45_000))]);
    let settings = [WITH_SECRET, ("max-response-memory", "4MiB"), ("stall-timeout", "10m")];
    let gateway = Gateway::on_with(&redis, &settings).await;
    let mut bob = served(&gateway, "bob:chat", &query_of("bob")).await;
    let windows = (61..=100).map(|window| json!({ "session": "ann:chat", "window": window }));
    let _ann = leave_unread(&gateway, &tagged(windows)).await;
    let turned_away = gateway.metric(ENDED).await;
    assert!(turned_away > 0.0);

    assert_eq!(gateway.view("bob:chat", &query_of("bob")).await.prompts().len(), 1);
    // This is more than Ann can have left free.
    redis.append("bob:chat", &[prompt(&"b".repeat(400_000))]);
    bob.until(|view| view.prompts().len() == 2).await;
    assert!(gateway.metric(ENDED).await > turned_away, "none of Ann's watches was ended");
    assert!(gateway.metric(RESPONSE_MEMORY).await <= f64::from(2 << 20));
}

#[tokio::test]
async fn frames_of_a_few_kilobytes_count_too() {
    let redis = Redis::start().await;
    redis.append("ann:chat", &vec![prompt(&"a".repeat(10)); 100]);
    let settings = [WITH_SECRET, ("max-response-memory", "256KiB"), ("stall-timeout", "10m")];
    let gateway = Gateway::on_with(&redis, &settings).await;
    let windows = (41..=100).map(|window| json!({ "session": "ann:chat", "window": window }));
    let _ann = leave_unread(&gateway, &tagged(windows)).await;
    assert!(gateway.metric(ENDED).await > 0.0);
}

#[tokio::test]
async fn unread_views_are_dropped_for_a_user_who_holds_less() {
    let redis = Redis::start().await;
    let settings = [WITH_SECRET, ("max-response-memory", "10MiB"), ("stall-timeout", "10m")];
    let gateway = Gateway::on_with(&redis, &settings).await;
    let mut unread = Vec::new();
    for session in ["ann:1", "ann:2", "ann:3", "bob:chat"] {
        redis.append(session, &[prompt(&"x".repeat(2 << 20))]);
    }
    for session in ["ann:1", "ann:2", "ann:3"] {
        unread.push(
            gateway.unread(&format!("/v1/sessions/{session}/view?{}", query_of("ann"))).await,
        );
    }
    assert_eq!(gateway.view("bob:chat", &query_of("bob")).await.position, 1);
    assert!(unread[2].0.contains(" 503 "));

    let mut whole = 0;
    for (_, socket) in &mut unread[..2] {
        let mut body = Vec::new();
        let _ = socket.read_to_end(&mut body).await;
        whole += usize::from(body.len() > 2 << 20);
    }
    assert_eq!(whole, 1, "one of Ann's views makes room, and the other goes on");
}

#[tokio::test]
async fn unread_histories_and_files_are_dropped_for_a_user_who_holds_less() {
    let redis = Redis::start().await;
    let settings = [WITH_SECRET, ("max-response-memory", "10MiB"), ("stall-timeout", "10m")];
    let file = |nth: usize| InlineFile::new("image/png", (2 << 20) + nth);
    let sessions = ["ann:1", "ann:2", "ann:3", "bob:chat"];
    for (nth, session) in sessions.iter().enumerate() {
        redis.append(session, &[file(nth).in_prompt("u")]);
        redis.append(
            &format!("{session}:text"),
            &[prompt(&session.repeat((2 << 20) / session.len()))],
        );
    }
    let history =
        |nth: usize| format!("/v1/sessions/{}:text/history?format=anthropic&", sessions[nth]);
    let download = |nth: usize| file(nth).path(sessions[nth]) + "?";
    for path in [&history as &dyn Fn(usize) -> String, &download] {
        let gateway = Gateway::on_with(&redis, &settings).await;
        let mut unread = Vec::new();
        for nth in 0..3 {
            unread.push(gateway.unread(&(path(nth) + &query_of("ann"))).await);
        }
        let statuses = Vec::from_iter(unread.iter().map(|(head, _)| &head[9..12]));
        assert_eq!(statuses, ["200", "200", "503"]);
        let bobs = gateway.get(&(path(3) + &query_of("bob"))).await;
        assert!(bobs.bytes().await.unwrap().len() > 2 << 20);
    }
}

#[tokio::test]
async fn lists_keep_within_session_memory_and_leave_it_for_others() {
    let redis = Redis::start().await;
    let ids = (0..100).map(|nth| format!("ann:{nth}"));
    redis.atomically(ids.map(|id| Redis::xadd(&id, "*", None, &prompt("Hi"))));
    redis.append("bob:chat", &[prompt(&"b".repeat(10_000))]);
    let gateway =
        Gateway::on_with(&redis, &[WITH_SECRET, INDEX, ("max-session-memory", "1MiB")]).await;
    let all = format!("window=all&token={}", sign(json!({ "sessions": "*" })));
    gateway.until_list(&all, |list| list.ids().len() == 101).await;

    let lists = tagged(vec![json!({ "summaries": "ann:", "window": "all" }); 60]);
    let mut ann = open_all(&gateway, &token_of("ann"), &lists).await;
    until_within(&gateway, f64::from(1 << 20)).await;
    let turned_away = ended_for(&ann, "max-session-memory");
    assert!((1..60).contains(&turned_away), "{turned_away} were turned away");

    let _bob = served(&gateway, "bob:chat", &query_of("bob")).await;
    assert_eq!(gateway.list(&query_of("bob")).await.ids(), ["bob:chat"]);
    until_ended_for(&mut ann, "max-session-memory", turned_away + 1).await;
}

#[tokio::test]
async fn watches_of_sessions_that_do_not_exist_leave_viewers_and_memory_for_others() {
    for (limit, value) in [("max-viewers", "100"), ("max-session-memory", "1MiB")] {
        let redis = Redis::start().await;
        redis.append("bob:chat", &[prompt(&"b".repeat(45_000))]);
        let gateway = Gateway::on_with(&redis, &[WITH_SECRET, (limit, value)]).await;
        let mut ann = open_all(&gateway, &token_of("ann"), &unknown_sessions(200)).await;
        let turned_away = ended_for(&ann, limit);
        assert!((1..200).contains(&turned_away), "{turned_away} were turned away for {limit}");

        let mut bob = served(&gateway, "bob:chat", &query_of("bob")).await;
        until_ended_for(&mut ann, limit, turned_away + 1).await;
        // Asking again ends nothing of Bob's.
        let _again =
            Watches::open(gateway.watching(&unknown_sessions(200)).bearer_auth(token_of("ann")))
                .await;
        redis.append("bob:chat", &[token("fine")]);
        bob.until_text("fine").await;
    }
}

#[tokio::test]
async fn the_sessions_of_a_connection_that_is_stuck_are_freed_for_others() {
    let redis = Redis::start().await;
    let sessions = Vec::from_iter((0..12).map(|nth| format!("ann:{nth}")));
    for session in sessions.iter().map(String::as_str).chain(["bob:chat"]) {
        redis.append(session, &vec![prompt(&"x".repeat(3000)); 10]);
    }
    let settings = [WITH_SECRET, ("max-viewers", "12"), ("linger", "0s"), ("stall-timeout", "10m")];
    let gateway = Gateway::on_with(&redis, &settings).await;
    let watches = tagged(sessions.iter().map(|session| json!({ "session": session })));
    let _ann = leave_unread(&gateway, &watches).await;
    let _bob = served(&gateway, "bob:chat", &query_of("bob")).await;
    gateway.until_metric("foldgate_sessions", 12.0).await;
}

#[tokio::test]
async fn a_user_is_a_subject_or_else_a_set_of_sessions_or_else_a_connection() {
    let claims = |sub: Value, sessions: &str| sign(json!({ "sub": sub, "sessions": sessions }));
    let (ann, bob, none) = (json!("ann"), json!("bob"), Value::Null);
    for (first, second, is_same_user) in [
        (claims(ann.clone(), "*"), claims(bob, "*"), false),
        (claims(ann.clone(), "*"), claims(ann, "ann:*"), true),
        (claims(none.clone(), "*"), claims(none.clone(), "ann:*"), false),
        (claims(none.clone(), "*"), sign(json!({ "sessions": ["*"], "jti": "2" })), true),
    ] {
        let gateway = Gateway::start(&[WITH_SECRET, ("max-viewers", "4")]).await;
        let _first = open_all(&gateway, &first, &unknown_sessions(4)).await;
        let frame = gateway.stream("ann:0", &format!("token={second}")).await.next().await;
        assert_eq!(frame.event, if is_same_user { "end" } else { "snapshot" });
    }
    let gateway = Gateway::start(&[("max-viewers", "4")]).await;
    let _first = open_all(&gateway, "unused", &unknown_sessions(4)).await;
    served(&gateway, "ann:0", "").await;
}

#[tokio::test]
async fn the_viewers_of_one_session_are_shared_too() {
    let gateway = Gateway::start(&[WITH_SECRET, ("max-viewers-per-session", "5")]).await;
    let watches = tagged(vec![json!({ "session": "shared" }); 5]);
    let mut ann = open_all(&gateway, &token_of("ann"), &watches).await;
    let _bob = served(&gateway, "shared", &query_of("bob")).await;
    until_ended_for(&mut ann, "max-viewers-per-session", 1).await;
}

#[tokio::test]
async fn open_files_are_shared_too() {
    let gateway = Gateway::with_open_files(200, &[WITH_SECRET]).await;
    let mut ann = Vec::new();
    for _ in 0..134 {
        ann.push(served(&gateway, "ann:chat", &query_of("ann")).await);
    }
    assert_eq!(gateway.stream("ann:chat", &query_of("ann")).await.next().await.event, "end");
    let _bob = served(&gateway, "bob:chat", &query_of("bob")).await;
    let ends = ann.iter_mut().map(|stream| Box::pin(stream.next_of("end")));
    let (end, ..) = select_all(ends).await;
    assert!(end.data["detail"].as_str().unwrap().contains("open files"));
}

#[tokio::test]
async fn an_open_session_that_outgrows_the_limit_is_ended_and_the_others_stay() {
    let redis = Redis::start().await;
    let gateway = Gateway::on_with(&redis, &[WITH_SECRET, ("max-session-memory", "1MiB")]).await;
    let mut ann = served(&gateway, "ann:chat", &query_of("ann")).await;
    let mut bob = served(&gateway, "bob:chat", &query_of("bob")).await;
    redis.append("ann:chat", &vec![prompt(&"x".repeat(100_000)); 20]);
    let end = ann.next_of("end").await;
    assert!(end.data["detail"].as_str().unwrap().contains("max-session-memory"));

    gateway.until_metric("foldgate_sessions", 1.0).await;
    redis.append("bob:chat", &[token("fine")]);
    bob.until_text("fine").await;
    served(&gateway, "bob:other", &query_of("bob")).await;
}

#[tokio::test]
async fn bodies_that_never_finish_are_bounded_and_leave_room_for_others() {
    let settings = [WITH_SECRET, ("max-request-size", "4MiB"), ("request-timeout", "10m")];
    let gateway = Gateway::start(&settings).await;
    let unfinished = format!(
        "POST /v1/sessions/ann:chat/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\n\
         Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{}",
        token_of("ann"),
        4 << 20,
        " ".repeat((4 << 20) - 1),
    );
    let mut ann = Vec::new();
    for _ in 0..5 {
        ann.push(send(&gateway, &unfinished).await);
    }
    let statuses = ann.iter_mut().map(|socket| {
        Box::pin(async {
            let mut status = [0; 12];
            // A connection that is closed with bytes unread may be reset before its answer is read.
            socket.read_exact(&mut status).await.map(|_| status).ok()
        })
    });
    let (status, ..) = timeout(PATIENCE, select_all(statuses)).await.expect("none was refused");
    assert!(status.is_none_or(|status| &status == b"HTTP/1.1 503"));

    let post = gateway.client.post(gateway.url("/v1/sessions/bob:chat/events"));
    let post = post.bearer_auth(token_of("bob")).json(&prompt(&"x".repeat(10_000)));
    assert_eq!(post.send().await.unwrap().status(), 200);
}
