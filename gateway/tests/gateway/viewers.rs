//! Slow, stopped and numerous viewers, and a replica that shuts down under them.

use std::collections::HashSet;

use futures_util::future::join_all;
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::support::{
    Gateway, PATIENCE, Redis, View, events::*, eventually, http, parse_frames, pause,
};

async fn raw_stream(gateway: &Gateway, query: &str) -> TcpStream {
    gateway.unread(&format!("/v1/sessions/s/stream?{query}")).await.1
}

#[tokio::test]
async fn a_stopped_reader_is_closed_and_a_slow_one_gets_merged_patches() {
    const UPDATES: usize = 200;
    let gateway = Gateway::start(&[("stall-timeout", "3s")]).await;
    let query = "targets=state&cadence=0";
    let (_stopped, mut slow) =
        (raw_stream(&gateway, query).await, raw_stream(&gateway, query).await);
    let mut fast = gateway.stream("s", query).await;
    let state = |update: usize| json!(format!("{update} {}", "x".repeat(20_000)));
    let has = |view: &View, update| {
        view.data("state").first().is_some_and(|data| data["value"] == state(update))
    };

    let write = async {
        for update in 1..=UPDATES {
            gateway
                .append("s", &[json!({ "type": "STATE_SNAPSHOT", "snapshot": state(update) })])
                .await;
            fast.until(|view| has(view, update)).await;
        }
    };
    let read_slowly = async {
        let (mut view, mut bytes, mut frames) = (View::default(), Vec::new(), 0);
        while !has(&view, UPDATES) {
            let mut chunk = [0; 4096];
            let length = slow.read(&mut chunk).await.unwrap();
            assert!(length > 0, "the slow reader was closed");
            bytes.extend(&chunk[..length]);
            frames += parse_frames(&mut bytes).iter().map(|frame| view.apply(frame)).count();
            pause(25).await;
        }
        frames
    };
    let ((), frames) = tokio::join!(write, read_slowly);
    assert!(frames < UPDATES, "{frames} frames");
    gateway.until_metric(r#"foldgate_closes_total{reason="stalled"}"#, 1.0).await;
    assert_eq!(gateway.metric("foldgate_viewers").await, 2.0);
    eventually("the session to let go of its recent changes", async || {
        (gateway.metric("foldgate_session_memory_bytes").await < 200_000.0).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_request_that_never_finishes_is_dropped() {
    let gateway = Gateway::start(&[("request-timeout", "200ms")]).await;
    let post = "POST /v1/sessions/s/events HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 9\r\n\r\n{";
    for start in [
        "",
        "PR",
        "PRI",
        "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
        "GET /healthz HTTP/1.1\r\nHost: loc",
        post,
    ] {
        let mut socket = TcpStream::connect(("127.0.0.1", gateway.port)).await.unwrap();
        socket.write_all(start.as_bytes()).await.unwrap();
        let mut reply = Vec::new();
        let _ = tokio::time::timeout(PATIENCE, socket.read_to_end(&mut reply)).await.expect(start);
        assert_eq!(reply.starts_with(b"HTTP/1.1 408"), start == post, "{start}");
    }
}

#[tokio::test]
async fn a_drain_waits_for_a_request_that_has_begun() {
    let mut gateway = Gateway::start(&[("drain", "20s")]).await;
    let event = prompt("Hi").to_string();
    let head = format!(
        "POST /v1/sessions/s/events HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n\
         Content-Type: application/json\r\nContent-Length: {}\r\n\r\n",
        event.len()
    );
    let mut socket = TcpStream::connect(("127.0.0.1", gateway.port)).await.unwrap();
    socket.write_all(head.as_bytes()).await.unwrap();
    socket.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).await.unwrap();

    gateway.process.signal("TERM");
    pause(500).await;
    socket.write_all(event.as_bytes()).await.unwrap();
    let mut reply = String::new();
    socket.read_to_string(&mut reply).await.unwrap();
    assert!(reply.starts_with("HTTP/1.1 200"), "{reply}");
    assert!(gateway.process.exit().await.success());
}

#[tokio::test]
async fn a_draining_replica_hands_its_viewers_over_a_few_at_a_time() {
    const SESSIONS: usize = 60;
    let redis = Redis::start().await;
    let (mut old, new) = (
        Gateway::on_with(&redis, &[("drain", "3s")]).await,
        Gateway::on_with(&redis, &[("threads", "2")]).await,
    );
    let session = |viewer: usize| format!("s{}", viewer % SESSIONS);
    (0..SESSIONS).for_each(|viewer| redis.append(&session(viewer), &[token("one ")]));
    let streams =
        join_all((0..5 * SESSIONS).map(async |viewer| old.stream(&session(viewer), "").await))
            .await;

    old.process.signal("TERM");
    old.process.until_it_says("draining").await;
    assert_eq!(old.get("/readyz").await.status(), 503);
    assert_eq!(old.stream("s0", "").await.next().await.data["reason"], "draining");
    (0..SESSIONS).for_each(|viewer| redis.append(&session(viewer), &[token("two")]));

    let moved = join_all(streams.into_iter().enumerate().map(async |(viewer, mut stream)| {
        let end = stream.next_of("end").await;
        let ended = std::time::Instant::now();
        assert_eq!(end.data, json!({ "reason": "draining" }));
        let mut stream = new.resume(&session(viewer), "", stream.view).await;
        assert_eq!((&*stream.next().await.event, &*stream.view.text()), ("patch", "one two"));
        (ended, end.retry.unwrap(), stream)
    }))
    .await;
    assert!(old.process.exit().await.success());
    let ends = || moved.iter().map(|(ended, ..)| *ended);
    assert!((ends().max().unwrap() - ends().min().unwrap()).as_millis() > 500);
    assert!(moved.iter().map(|(_, retry, _)| retry).collect::<HashSet<_>>().len() > 100);
    assert_eq!(new.metric("foldgate_cold_load_seconds_count").await, SESSIONS as f64);
    let connections = redis.run::<String>(&["CLIENT", "LIST"]).lines().count();
    assert!(connections <= 3 + 2 + 1, "three, one for each thread, and the test's");
}

#[tokio::test]
async fn a_stopped_reader_is_closed_in_http2_too() {
    let mut gateway = Gateway::start(&[("stall-timeout", "3s")]).await;
    let client = http().http2_prior_knowledge().http2_initial_stream_window_size(16 << 10);
    gateway.client = client.build().unwrap();
    let _stopped = gateway.get("/v1/sessions/s/stream").await;
    let mut reader = gateway.stream("s", "").await;
    gateway.append("s", &[token(&"x".repeat(200 << 10))]).await;
    reader.until(|view| !view.text().is_empty()).await;
    gateway.until_metric(r#"foldgate_closes_total{reason="stalled"}"#, 1.0).await;
    gateway.append("s", &[token("y")]).await;
    reader.until(|view| view.text().ends_with("xy")).await;
    assert_eq!(gateway.metric("foldgate_viewers").await, 1.0);
}

#[tokio::test]
async fn a_stream_follows_earlier_answers_on_its_connection_and_ends_its_chunks() {
    let gateway = Gateway::start(&[("drain", "1s")]).await;
    gateway.append("s", &[prompt(&"x".repeat(1 << 20))]).await;
    let request = |method, route| {
        format!("{method} /v1/sessions/s/{route} HTTP/1.1\r\nHost: localhost\r\n\r\n")
    };
    let mut socket = TcpStream::connect(("127.0.0.1", gateway.port)).await.unwrap();
    let requests = request("GET", "view") + &request("GET", "stream?targets=state");
    socket.write_all(requests.as_bytes()).await.unwrap();
    let mut bytes = Vec::new();
    while !bytes.ends_with(b"}\n\n\r\n") {
        assert!(socket.read_buf(&mut bytes).await.unwrap() > 0);
    }
    assert_eq!(
        gateway.client.head(gateway.url("/v1/sessions/s/stream")).send().await.unwrap().status(),
        200
    );
    gateway.until_metric("foldgate_viewers", 1.0).await;
    gateway.process.signal("TERM");
    socket.read_to_end(&mut bytes).await.unwrap();

    let text = String::from_utf8(bytes).unwrap();
    let [_, view, stream] = text.split("HTTP/1.1 200 OK").collect::<Vec<_>>()[..] else { panic!() };
    assert!(view.len() > 1 << 20 && view.ends_with("]}\n"));
    assert!(stream.contains("event: snapshot"), "{stream}");
    assert!(stream.ends_with("{\"reason\":\"draining\"}\n\n\r\n0\r\n\r\n"), "{stream}");
}

#[tokio::test]
async fn thousands_of_viewers_of_one_session_each_get_every_frame() {
    rlimit::increase_nofile_limit(4096).unwrap();
    let gateway = Gateway::start(&[("threads", "3")]).await;
    let mut streams = Vec::new();
    for _ in 0..22 {
        streams.extend(join_all((0..100).map(|_| gateway.stream("s", ""))).await);
    }
    for (word, text) in [("one ", "one "), ("two", "one two")] {
        gateway.append("s", &[token(word)]).await;
        for stream in &mut streams {
            stream.until_text(text).await;
        }
    }
    drop(streams);
    gateway.until_metric("foldgate_viewers", 0.0).await;
}
