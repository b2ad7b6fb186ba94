//! Redis as it is deployed.

use std::process::Command;

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::redis_replies::stream_until_batched;
use crate::support::{
    Gateway, Process, Redis, events::*, eventually, foldgate, free_port, index::*, pause,
    topologies::*, users::*,
};

/// A session streams through a quiet spell, and its deletion is noticed.
async fn assert_follows(gateway: &Gateway, redis: &Redis) {
    redis.append("s", &[token("one ")]);
    let mut stream = gateway.stream("s", "").await;
    stream.until_text("one ").await;
    pause(200).await;
    redis.append("s", &[token("two")]);
    stream.until_text("one two").await;
    redis.run::<()>(&["DEL", &Redis::key("s")]);
    stream.until_text("").await;
}

#[tokio::test]
async fn tls_is_verified() {
    let (directory, port) = (tempfile::tempdir().unwrap(), free_port());
    let path = |name: &str| directory.path().join(name).to_str().unwrap().to_owned();
    for name in ["server", "stranger"] {
        let mut openssl = Command::new("openssl");
        openssl.args("req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=redis".split(' '));
        openssl.args([
            "-addext",
            "subjectAltName=IP:127.0.0.1",
            "-addext",
            "basicConstraints=critical,CA:FALSE",
        ]);
        openssl.args(["-keyout", &path(&format!("{name}.key")), "-out", &path(name)]);
        assert!(openssl.output().unwrap().status.success());
    }
    let tls = format!(
        "tls-port {port}\ntls-auth-clients no\ntls-cert-file {}\ntls-key-file {}",
        path("server"),
        path("server.key")
    );
    let redis = Redis::start_with(&[&tls]).await;
    let url = format!("rediss://127.0.0.1:{port}");
    let gateway = Gateway::start(&[("redis-url", &url), ("SSL_CERT_FILE", &path("server"))]).await;
    stream_until_batched(&gateway, &redis).await;
    assert_follows(&gateway, &redis).await;

    let indexing =
        Gateway::start(&[("redis-url", &url), ("SSL_CERT_FILE", &path("server")), INDEX]).await;
    indexing.until_list("", |_| true).await;
    redis.append("s", &[ask()]);
    indexing.until_state("s", "waiting").await;
    assert_eq!(indexing.metric("foldgate_index_sweeps_total").await, 1.0);

    let distrustful =
        Gateway::start(&[("redis-url", &url), ("SSL_CERT_FILE", &path("stranger"))]).await;
    assert_eq!(distrustful.get("/v1/sessions/s/view").await.status(), 503);
    assert!(distrustful.process.output().contains("certificate"));
}

#[tokio::test]
async fn a_user_that_can_only_read_is_enough_with_or_without_tracking() {
    for (commands, tracking) in [("+@read +@connection", 1.0), ("+@read", 0.0)] {
        let redis =
            Redis::start_with(&[&format!("user reader on >p@ss ~agent:* {commands}")]).await;
        let url = format!("redis://reader:p%40ss@127.0.0.1:{}", redis.port);
        let gateway = Gateway::start(&[("redis-url", &url), ("checkpoint-every", "1")]).await;
        assert_follows(&gateway, &redis).await;
        assert_eq!(gateway.metric("foldgate_redis_tracking").await, tracking);
        assert_eq!(gateway.metric("foldgate_redis_connects_total").await, 1.0);
        for count in [1, 2] {
            let refused = gateway.post("s", "", format!("{}\n", prompt("Hi")).repeat(count)).await;
            let problem: Value = refused.json().await.unwrap();
            assert!(
                problem["detail"].as_str().unwrap().starts_with("Redis refused: NOPERM"),
                "{problem}"
            );
        }
    }
}

#[tokio::test]
async fn batches_are_read_as_the_user_and_from_the_database_in_the_url() {
    let redis = Redis::start_with(&["user reader on >secret ~* +@all"]).await;
    redis.run::<()>(&["SELECT", "3"]);
    let url = format!("redis://reader:secret@127.0.0.1:{}/3", redis.port);
    let (_, client) =
        stream_until_batched(&Gateway::start(&[("redis-url", &url)]).await, &redis).await;
    assert!(client.contains(" db=3 ") && client.contains(" user=reader "), "{client}");
}

#[tokio::test]
async fn a_server_without_the_client_command_is_polled() {
    let redis =
        Redis::start_with(&["rename-command CLIENT \"\"", "rename-command HELLO \"\""]).await;
    let gateway = Gateway::on(&redis).await;
    assert_follows(&gateway, &redis).await;
    assert_eq!(gateway.metric("foldgate_redis_tracking").await, 0.0);
}

#[tokio::test]
async fn a_replica_is_read_only_while_it_has_its_primary() {
    let mut primary = Redis::start().await;
    let replica = Redis::start_with(&[&format!("replicaof 127.0.0.1 {}", primary.port)]).await;
    until_reply_has(&replica, &["ROLE"], "connected").await;
    let gateway = Gateway::on(&replica).await;
    let mut stream = gateway.stream("s", "").await;
    primary.append("s", &[token("one ")]);
    stream.until_text("one ").await;

    primary.kill();
    stream.until_frame(|frame, _| frame.data["log"] == "unreachable").await;
    gateway.process.until_it_says("has lost its primary").await;
    replica.run::<()>(&["REPLICAOF", "NO", "ONE"]);
    replica.append("s", &[token("two")]);
    stream.until_text("one two").await;
}

#[tokio::test]
async fn a_primary_that_is_demoted_is_looked_up_again() {
    let (old, new) = (Redis::start().await, Redis::start().await);
    let gateway = Gateway::on(&old).await;
    gateway.until_metric("foldgate_redis_connects_total", 1.0).await;
    old.run::<()>(&["REPLICAOF", "127.0.0.1", &new.port.to_string()]);
    gateway.until_metric("foldgate_redis_connects_total", 2.0).await;
}

#[tokio::test]
async fn a_wrong_password_stops_the_gateway_without_being_repeated() {
    let redis = Redis::start_with(&["requirepass right"]).await;
    for login in [":hunter2@", ""] {
        let url = format!("redis://{login}127.0.0.1:{}", redis.port);
        let mut gateway = Process::spawn(foldgate().args([
            "serve",
            "--listen",
            "127.0.0.1:0",
            "--redis-url",
            &url,
        ]));
        assert!(!gateway.exit().await.success());
        assert!(gateway.output().contains("password") && !gateway.output().contains("hunter2"));
    }
}

#[tokio::test]
async fn quiet_sessions_cost_no_commands() {
    let redis = Redis::start().await;
    let gateway = Gateway::on(&redis).await;
    let mut streams = Vec::new();
    for session in (0..100).map(|number| format!("s{number}")) {
        redis.append(&session, &[prompt("Hi")]);
        streams.push(gateway.stream(&session, "").await);
    }
    redis.run::<()>(&["CONFIG", "RESETSTAT"]);
    pause(1500).await;
    assert!(!redis.run::<String>(&["INFO", "commandstats"]).contains("xrange"));
    redis.append("s7", &[token("awake")]);
    streams[7].until_text("awake").await;
}

#[tokio::test]
async fn a_sentinel_failover_that_loses_the_tail_gives_everybody_the_new_truth() {
    let [mut primary, replica, sentinel] = with_sentinel().await;
    let url =
        format!("redis+sentinel://127.0.0.1:{},127.0.0.1:{}/main", free_port(), sentinel.port);
    let gateway = Gateway::start(&[("redis-url", &url)]).await;

    // The new primary reuses both the numbers and the ids of the entries that it never got.
    let write = |redis: &Redis, word: &str, numbers: std::ops::Range<usize>| {
        let (events, text) = tokens(word, numbers.clone());
        redis.atomically(
            numbers.zip(&events).map(|(seq, event)| Redis::xadd("s", "1-*", Some(seq), event)),
        );
        text
    };
    let kept = write(&primary, "kept", 0..10);
    until_reply_has(&replica, &["XLEN", &Redis::key("s")], "10").await;
    replica.run::<()>(&["CONFIG", "SET", "masterauth", "wrong"]);
    primary.run::<()>(&["CLIENT", "KILL", "TYPE", "replica"]);
    let lost = write(&primary, "lost", 10..60);
    let mut open = gateway.stream("s", "").await;
    open.until_text(&format!("{kept}{lost}")).await;
    let away = open.view.clone();

    primary.kill();
    until_reply_has(&replica, &["ROLE"], "master").await;
    let truth = kept + &write(&replica, "new", 10..110);
    open.until_text(&truth).await;
    assert_eq!(open.snapshots(), ["open", "log-changed"]);
    let mut returning = gateway.resume("s", "", away).await;
    returning.next().await;
    assert_eq!((returning.view.text(), returning.snapshots()), (truth, vec!["stale-cursor"]));
}

#[tokio::test]
async fn each_primary_is_read_in_batches_and_one_that_hangs_holds_up_no_other() {
    let nodes = cluster().await;
    for node in &nodes {
        node.run::<()>(&["CONFIG", "SET", "cluster-node-timeout", "60000"]);
    }
    let gateway = Gateway::on_with(&nodes[0], &[("threads", "1"), ("redis-timeout", "60s")]).await;
    let key = Redis::key("busy");
    let has_it = |node: &Redis| node.try_run::<usize>(&["XLEN", &key]).is_ok();
    let first = nodes[..3].iter().position(has_it).unwrap();
    let [from, to] = [first, (first + 1) % 3].map(|index| &nodes[index]);
    stream_until_batched(&gateway, from).await;
    move_slot(&key, from, to);
    stream_until_batched(&gateway, to).await;

    let sessions = (0..).map(|number| format!("s{number}"));
    let mut on_first =
        sessions.filter(|it| from.try_run::<usize>(&["XLEN", &Redis::key(it)]).is_ok());
    let stuck = on_first.next().unwrap();
    let mut streams = [gateway.stream("busy", "").await, gateway.stream(&stuck, "").await];
    let mut text = gateway.view("busy", "").await.text();
    for round in 0..30 {
        if round < 10 {
            from.append(&stuck, &[token("b")]);
        } else if round == 10 {
            from.signal("STOP");
        }
        to.append("busy", &[token("a")]);
        text.push('a');
        streams[0].until_text(&text).await;
    }
    from.signal("CONT");
    from.append(&stuck, &[token("c")]);
    streams[1].until_text("bbbbbbbbbbc").await;
    assert_eq!([streams[0].snapshots(), streams[1].snapshots()], [["open"]; 2]);
}

#[tokio::test]
async fn a_cluster_is_followed_through_resharding_and_failover() {
    let mut nodes = cluster().await;
    let gateway = Gateway::on(&nodes[1]).await;
    let sessions: Vec<_> = (0..12).map(|number| format!("s{number}")).collect();
    let mut streams = Vec::new();
    for session in &sessions {
        streams.push(gateway.stream(session, "").await);
    }
    let (mut text, mut seq) = (String::new(), 0);
    let mut say = async |word: &str| {
        text += word;
        for (session, stream) in sessions.iter().zip(&mut streams) {
            let post = async || {
                gateway
                    .post(session, &format!("seq={seq}"), token(word).to_string())
                    .await
                    .error_for_status()
                    .ok()
            };
            eventually("the cluster to take a write", post).await;
            stream.until_text(&text).await;
            assert_eq!(stream.snapshots(), ["open"]);
        }
        seq += 1;
    };
    say("one ").await;
    for node in &nodes[..3] {
        assert!(!node.run::<String>(&["INFO", "clients"]).contains("tracking_clients:0"));
    }

    let (mut listed, mut page) = (Vec::new(), json!({ "next": "0-0" }));
    while let Some(next) = page["next"].as_str() {
        page = gateway.json(&format!("/v1/sessions?page={next}")).await;
        listed.extend(page["sessions"].as_array().unwrap().clone());
    }
    assert_eq!(listed.len(), sessions.len());

    move_slot(&nodes[1].run::<String>(&["RANDOMKEY"]), &nodes[1], &nodes[2]);
    say("two ").await;

    let keys: Vec<String> = nodes[0].run(&["KEYS", "*"]);
    assert!(!keys.is_empty());
    nodes[3].run::<()>(&["READONLY"]);
    for key in keys {
        until_reply_has(&nodes[3], &["XRANGE", &key, "-", "+"], "two").await;
    }
    nodes[0].kill();
    until_reply_has(&nodes[3], &["ROLE"], "master").await;
    say("three").await;
}

#[tokio::test]
async fn the_manuals_user_reads_and_writes_a_log_whose_slot_is_moving() {
    let nodes = cluster_with(|| documented_publisher(0)).await;
    let url = format!("redis://{LOGIN}@127.0.0.1:{}", nodes[0].port);
    let gateway = Gateway::start(&[("redis-url", &url)]).await;
    let sessions: Vec<_> = (0..24).map(|number| format!("s{number}")).collect();
    let mut streams = join_all(sessions.iter().map(|session| gateway.stream(session, ""))).await;
    let mut text = String::new();
    // All at once, so that other sessions' commands crowd the connections to the slot's new node.
    let mut say = async |words: &[&str]| {
        text += &words.concat();
        let events = Vec::from_iter(words.iter().map(|word| token(word)));
        join_all(sessions.iter().zip(&mut streams).map(async |(session, stream)| {
            gateway.append(session, &events).await;
            assert_eq!(gateway.view(session, "").await.text(), text);
            stream.until_text(&text).await;
            assert_eq!(stream.snapshots(), ["open"]);
        }))
        .await;
    };
    say(&["before "]).await;

    let keys: Vec<String> = nodes[0].run(&["KEYS", "*"]);
    assert!(keys.len() > 2);
    let moves = Vec::from_iter(keys.iter().map(|key| begin_moving_slot(key, &nodes[0], &nodes[2])));
    for _ in 0..5 {
        say(&["alone "]).await;
        say(&["in a ", "transaction "]).await;
    }
    let cold = Gateway::start(&[("redis-url", &url)]).await;
    for session in &sessions {
        assert_eq!(cold.view(session, "").await.text(), gateway.view(session, "").await.text());
    }
    assert!(nodes[2].run::<String>(&["INFO", "commandstats"]).contains("cmdstat_asking"));
    moves.into_iter().for_each(|finish| finish());
    say(&["after"]).await;
    nodes.iter().for_each(assert_nothing_was_refused);
}

#[tokio::test]
async fn without_role_the_sentinels_word_is_taken_even_while_the_old_primary_answers() {
    let [primary, replica, sentinel] =
        with_sentinel_and(|| format!("{} -role", documented_user(0)), "").await;
    let url = format!("redis+sentinel://{LOGIN}@127.0.0.1:{}/main", sentinel.port);
    let gateway = Gateway::start(&[("redis-url", &url)]).await;
    let mut stream = gateway.stream("s", "").await;
    primary.append("s", &[token("one ")]);
    stream.until_text("one ").await;
    until_reply_has(&replica, &["XLEN", &Redis::key("s")], "1").await;

    until_reply_has(&sentinel, &["SENTINEL", "FAILOVER", "main"], "Ok(").await;
    until_reply_has(&replica, &["ROLE"], "master").await;
    replica.append("s", &[token("two")]);
    stream.until_text("one two").await;
}

#[tokio::test]
async fn a_sentinel_that_names_a_replica_or_knows_no_such_primary_is_passed_over() {
    let primary = Redis::start().await;
    let replica = Redis::start_with(&[&format!("replicaof 127.0.0.1 {}", primary.port)]).await;
    until_reply_has(&replica, &["ROLE"], "connected").await;
    let mut sentinels = Vec::new();
    for (name, server) in [("other", &primary), ("main", &replica), ("main", &primary)] {
        let monitor = format!("sentinel monitor {name} 127.0.0.1 {} 3", server.port);
        sentinels.push(Redis::start_with(&[&monitor]).await);
    }
    let hosts = Vec::from_iter(sentinels.iter().map(|it| format!("127.0.0.1:{}", it.port)));
    let url = |hosts: &[String]| format!("redis+sentinel://{}/main", hosts.join(","));
    let gateway = Gateway::start(&[("redis-url", &url(&hosts))]).await;
    gateway.until_metric("foldgate_redis_up", 1.0).await;
    gateway.append("s", &[token("Only a primary takes this")]).await;

    let lost = Gateway::start(&[("redis-url", &url(&hosts[..1]))]).await;
    lost.process.until_it_says("knows no primary of this name").await;
}
