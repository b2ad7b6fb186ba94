//! Many watches on one connection.

use jsonwebtoken::get_current_timestamp;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpSocket, TcpStream},
};

use crate::support::{
    Gateway, Proxy, Redis, Watches, events::*, http, index::ask, parse_frames, pause, tokens::*,
};

fn one_each(count: usize) -> Value {
    (0..count)
        .map(|number| json!({ "tag": format!("t{number}"), "session": format!("s{number}") }))
        .collect()
}

#[tokio::test]
async fn each_watch_holds_what_its_single_stream_would_and_resumes_from_its_cursor() {
    for is_http2 in [false, true] {
        let mut gateway = Gateway::start(&[]).await;
        if is_http2 {
            gateway.client = http().http2_prior_knowledge().build().unwrap();
        }
        let large = "é".repeat(100_000);
        gateway.append("u:a", &[turn("One", &["1"]), turn("Two", &[&large])].concat()).await;
        let odd_tag = "{\"é\\}";
        let mut wanted = json!([
            { "tag": "a", "session": "u:a", "window": "all", "cursor": null },
            { "tag": odd_tag, "session": "u:a", "targets": ["chat", "tools"], "hide": "toolResults", "window": 2, "cadence": 0 },
            { "tag": "b", "session": "u:b" },
            { "tag": "list", "summaries": "u:", "state": ["waiting"] },
        ]);
        let mut watches = Watches::open(gateway.watching(&wanted)).await;
        watches.until(odd_tag, |view| view.text() == large).await;
        gateway.append("u:a", &[call("c"), result("c", "hidden"), prompt("Three")]).await;
        gateway.append("u:b", &[ask()]).await;
        watches.until("list", |list| list.ids() == ["u:b"]).await;
        let singles = [
            ("a", "u:a", "window=all"),
            (odd_tag, "u:a", "targets=chat,tools&hide=toolResults&window=4"),
            ("b", "u:b", ""),
        ];
        for (tag, session, query) in singles {
            let single = gateway.view(session, query).await;
            watches.until(tag, |view| view.cursor == single.cursor).await;
            assert_eq!(watches.views[tag].nodes, single.nodes);
        }
        assert_eq!(gateway.metric("foldgate_viewers").await, 4.0);

        for watch in wanted.as_array_mut().unwrap() {
            watch["cursor"] = json!(watches.views[watch["tag"].as_str().unwrap()].cursor);
        }
        let views = watches.views;
        drop(watches.stream);
        gateway.until_metric("foldgate_viewers", 0.0).await;
        gateway.append("u:b", &[prompt("Missed")]).await;
        let mut resumed = Watches { views, ..Watches::open(gateway.watching(&wanted)).await };
        while resumed.frames.iter().filter(|frame| frame.event == "ping").count() < 4 {
            assert_ne!(
                resumed.next().await.unwrap().event,
                "snapshot",
                "{:?}",
                resumed.frames.last()
            );
        }
        assert_eq!(resumed.views["b"].prompts(), ["Missed"]);
    }
}

#[tokio::test]
async fn a_watch_that_cannot_be_served_ends_alone() {
    let gateway = Gateway::start(&[
        WITH_SECRET,
        ("max-viewers-per-session", "1"),
        ("ping-interval", "200ms"),
    ])
    .await;
    let token = sign(json!({ "sessions": ["s", "full"], "publish": true }));
    let _seated = gateway.stream("full", &format!("token={token}")).await;
    let faults = [
        (json!({ "session": "other" }), "forbidden", "this session"),
        (json!({ "session": "s", "targets": ["model"] }), "forbidden", "model"),
        (json!({ "session": "s", "window": -1 }), "invalid", "`window`"),
        (json!({ "session": "no spaces" }), "invalid", "session id"),
        (json!({ "session": "s", "summaries": "" }), "invalid", "either"),
        (json!({ "summaries": "s" }), "invalid", "ends in `:`"),
        (json!({ "session": "full" }), "unavailable", "max-viewers-per-session"),
    ];
    let mut wanted = vec![json!({ "tag": "good", "session": "s" })];
    for (index, (watch, ..)) in faults.iter().enumerate() {
        wanted.push(watch.clone());
        wanted[index + 1]["tag"] = index.to_string().into();
    }
    let request = |wanted: &[Value]| {
        gateway.watching(&json!(wanted)).header("cookie", format!("foldgate_token={token}"))
    };
    let mut watches = Watches::open(request(&wanted)).await;
    for (index, (_, reason, cause)) in faults.iter().enumerate() {
        let end = watches.end_of(&index.to_string()).await;
        assert!(
            end["reason"] == *reason && end["detail"].as_str().unwrap().contains(cause),
            "{end}"
        );
    }
    let post = gateway.client.post(gateway.url("/v1/sessions/s/events")).bearer_auth(&token);
    assert_eq!(status(post.json(&prompt("Hi"))).await, 200);
    watches.until("good", |view| view.prompts() == ["Hi"]).await;
    let ping = watches.next().await.unwrap();
    assert_eq!((&*ping.event, &ping.data["tag"]), ("ping", &json!("good")));

    let mut hopeless = Watches::open(request(&wanted[1..3])).await;
    while hopeless.next().await.is_some() {}
    assert_eq!(hopeless.frames.len(), 2, "with no watch left, the connection closes");
}

#[tokio::test]
async fn a_request_that_has_no_tag_to_blame_is_refused_whole() {
    let gateway = Gateway::start(&[]).await;
    let tagged =
        |tag: Value| json!([{ "tag": "a", "session": "s" }, { "tag": tag, "session": "s" }]);
    for (watches, cause) in [
        (one_each(0), "1 to 200"),
        (one_each(201), "1 to 200"),
        (json!(["s"]), "the body must be"),
        (tagged(json!("a")), "watch 1 needs a `tag`"),
        (tagged(json!(null)), "watch 1"),
        (tagged(json!("a\n\ndata: x")), "watch 1"),
        (tagged(json!("x".repeat(257))), "256 bytes"),
    ] {
        assert_refused(gateway.watching(&watches), 400, cause).await;
    }
    assert_refused(gateway.watching(&tagged(json!("x".repeat(300_000)))), 413, "256 KiB").await;
}

#[tokio::test]
async fn each_watch_counts_as_a_viewer() {
    let gateway = Gateway::start(&[("max-viewers", "150")]).await;
    let mut watches = Watches::open(gateway.watching(&one_each(200))).await;
    while watches.views.len() < 200 {
        watches.next().await;
    }
    assert_eq!(
        watches.frames.iter().filter(|frame| frame.data["reason"] == "unavailable").count(),
        50
    );
    gateway.until_metric("foldgate_viewers", 150.0).await;
    gateway.until_metric(r#"foldgate_closes_total{reason="unavailable"}"#, 50.0).await;
}

#[tokio::test]
async fn an_end_with_no_tag_is_the_last_frame_of_the_connection() {
    for reason in ["token-expired", "draining"] {
        let gateway = Gateway::start(&[WITH_SECRET, ("drain", "1s")]).await;
        let lasts = if reason == "draining" { 3600 } else { 3 };
        let token = sign(json!({ "sessions": "*", "exp": get_current_timestamp() + lasts }));
        let wanted = json!([{ "tag": "s", "session": "s" }, { "tag": "list", "summaries": "" }]);
        let mut watches = Watches::open(gateway.watching(&wanted).bearer_auth(token)).await;
        if reason == "draining" {
            gateway.until_metric("foldgate_viewers", 2.0).await;
            gateway.process.signal("TERM");
        }
        while watches.next().await.is_some() {}
        assert_eq!(watches.frames.last().unwrap().data, json!({ "reason": reason }));
        assert_eq!(watches.frames.iter().filter(|frame| frame.event == "end").count(), 1);
    }
}

#[tokio::test]
async fn a_cold_load_holds_up_no_other_watch() {
    let redis = Redis::start().await;
    redis.append("s0", &vec![prompt(&"x".repeat(1000)); 1500]);
    let proxy = Proxy::slow(redis.port, 500_000).await;
    let gateway = Gateway::start(&[("redis-url", &proxy.url())]).await;
    let _resident = gateway.stream("s1", "").await;
    let mut watches = Watches::open(gateway.watching(&one_each(2))).await;
    redis.append("s1", &[token("Live")]);
    watches.until("t1", |view| view.text() == "Live").await;
    assert!(!watches.views.contains_key("t0"));
    watches.until("t0", |view| view.prompts().len() == 50).await;
}

#[tokio::test]
async fn long_logs_of_one_connection_do_not_refuse_each_other() {
    let redis = Redis::start().await;
    ["s0", "s1"]
        .iter()
        .for_each(|session| redis.append(session, &vec![prompt(&"x".repeat(1000)); 1500]));
    let proxy = Proxy::slow(redis.port, 500_000).await;
    let gateway = Gateway::start(&[("redis-url", &proxy.url()), ("max-cold-loads", "1")]).await;
    let mut watches = Watches::open(gateway.watching(&one_each(2))).await;
    while watches.views.values().filter(|view| view.prompts().len() == 50).count() < 2 {
        assert_ne!(watches.next().await.unwrap().event, "end");
    }
}

/// A socket with little room, from which nothing has been read.
async fn unread(gateway: &Gateway, query: &str, watches: Value) -> TcpStream {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(16 << 10).unwrap();
    let mut socket = socket.connect(([127, 0, 0, 1], gateway.port).into()).await.unwrap();
    let body = json!({ "watch": watches }).to_string();
    let head = format!(
        "POST /v1/stream?{query} HTTP/1.0\r\nHost: localhost\r\nContent-Length: {}",
        body.len()
    );
    socket.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).await.unwrap();
    socket
}

#[tokio::test]
async fn a_reader_that_pauses_past_its_tokens_expiry_gets_nothing_that_was_logged_after_it() {
    let redis = Redis::start().await;
    redis.append("s0", &[prompt(&"x".repeat(1 << 20))]);
    let gateway = Gateway::on_with(&redis, &[WITH_SECRET]).await;
    let query = |lasts: u64| {
        format!(
            "token={}",
            sign(json!({ "sessions": "*", "exp": get_current_timestamp() + lasts }))
        )
    };
    let mut socket = unread(&gateway, &query(3), one_each(2)).await;
    pause(3100).await;
    redis.append("s1", &[prompt("Too late")]);
    gateway.view("s1", &query(60)).await;
    let mut text = String::new();
    socket.read_to_string(&mut text).await.unwrap();
    assert!(text.ends_with("{\"reason\":\"token-expired\"}\n\n") && !text.contains("Too late"));
}

#[tokio::test]
async fn a_small_frame_waits_for_one_large_snapshot_and_not_for_all() {
    const LARGE: usize = 6;
    let gateway = Gateway::start(&[]).await;
    for number in 0..LARGE {
        gateway.append(&format!("s{number}"), &[prompt(&"x".repeat(1 << 20))]).await;
    }
    let mut socket = unread(&gateway, "", one_each(LARGE + 1)).await;
    gateway.until_metric("foldgate_viewers", LARGE as f64 + 1.0).await;
    gateway.append(&format!("s{LARGE}"), &[token("Live")]).await;
    gateway.view(&format!("s{LARGE}"), "").await;

    let (mut bytes, mut order) = (Vec::new(), Vec::new());
    while !bytes.ends_with(b"\r\n\r\n") {
        bytes.push(socket.read_u8().await.unwrap());
    }
    bytes.clear();
    while order.len() <= LARGE {
        let known = bytes.len();
        assert!(socket.read_buf(&mut bytes).await.unwrap() > 0);
        if bytes[known..].contains(&b'\n') {
            let frames = parse_frames(&mut bytes).into_iter().map(|frame| frame.data.to_string());
            order.extend(
                frames
                    .filter(|it| it.len() > 1 << 20 || it.contains("Live"))
                    .map(|it| it.contains("Live")),
            );
        }
    }
    // Its first frame may wait for one, and then its patch for another.
    assert!(order[..3].contains(&true), "{order:?}");
}

#[tokio::test]
async fn every_quiet_watch_of_a_full_connection_keeps_getting_pings() {
    let gateway = Gateway::start(&[("ping-interval", "200ms")]).await;
    let mut watches = Watches::open(gateway.watching(&one_each(200))).await;
    let mut pings = [0; 200];
    while pings.iter().any(|count| *count < 3) {
        let frame = watches.next().await.unwrap();
        let watch: usize = frame.data["tag"].as_str().unwrap()[1..].parse().unwrap();
        pings[watch] += usize::from(frame.event == "ping");
        assert!(pings[watch] < 100, "some watches are passed over: {pings:?}");
    }
}
