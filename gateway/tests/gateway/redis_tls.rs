//! Servers that announce IP addresses, have certificates for a name, and want one from their clients.

use crate::redis_replies::stream_until_batched;
use crate::support::{
    Certificates, Gateway, Redis, events::*, free_port, index::*, tokens::start_error,
    topologies::*, users::*,
};

fn server_options(certificates: &Certificates) -> String {
    let [ca, certificate, key] =
        ["ca.crt", "server.crt", "server.key"].map(|it| certificates.path(it));
    format!(
        "tls-port {}\ntls-ca-cert-file {ca}\ntls-cert-file {certificate}\ntls-key-file {key}\n\
         tls-auth-clients yes\ntls-replication yes\ntls-cluster yes",
        free_port()
    )
}

/// A gateway with all that such servers need, but for `changes`.
async fn gateway(url: &str, certificates: &Certificates, changes: &[(&str, &str)]) -> Gateway {
    let settings = [
        ("redis-url", url),
        ("SSL_CERT_FILE", &certificates.path("ca.crt")),
        ("redis-tls-name", "redis.test"),
        ("redis-tls-certificate", &certificates.path("client.crt")),
        ("redis-tls-key", &certificates.path("client.key")),
    ];
    Gateway::start(&[&settings, changes].concat()).await
}

#[tokio::test]
async fn a_server_needs_the_right_name_and_a_client_certificate_that_can_be_renewed() {
    let (ours, strangers) = (Certificates::new(), Certificates::new());
    let redis = Redis::start_with(&[&server_options(&ours)]).await;
    let url = format!("rediss://127.0.0.1:{}", announced_port(&redis));
    stream_until_batched(&gateway(&url, &ours, &[]).await, &redis).await;

    for (changes, cause) in [
        (&[("redis-tls-name", "")][..], "not valid for name \"127.0.0.1\""),
        (&[("redis-tls-name", "other.test")], "not valid for name \"other.test\""),
        (&[("SSL_CERT_FILE", &*strangers.path("ca.crt"))], "invalid peer certificate"),
        (&[("redis-tls-certificate", ""), ("redis-tls-key", "")], "cannot connect to Redis"),
    ] {
        let gateway = gateway(&url, &ours, changes).await;
        assert_eq!(gateway.get("/v1/sessions/s/view").await.status(), 503);
        assert!(gateway.process.output().contains(cause), "{cause}");
    }

    let gateway = gateway(&url, &strangers, &[("SSL_CERT_FILE", &ours.path("ca.crt"))]).await;
    assert_eq!(gateway.get("/v1/sessions/s/view").await.status(), 503);
    for file in ["client.crt", "client.key"] {
        std::fs::copy(ours.path(file), strangers.path(file)).unwrap();
    }
    gateway.until_metric("foldgate_redis_up", 1.0).await;
}

#[tokio::test]
async fn a_cluster_is_read_written_and_indexed_by_the_manuals_user() {
    let certificates = Certificates::new();
    let options = || format!("{}\n{}", server_options(&certificates), documented_publisher(1));
    let nodes = cluster_with(options).await;
    let url = format!("rediss://{LOGIN}@127.0.0.1:{}", announced_port(&nodes[0]));
    let gateway = gateway(&url, &certificates, &[INDEX]).await;
    gateway.until_list("", |_| true).await;
    for session in (0..12).map(|number| format!("s{number}")) {
        let mut stream = gateway.stream(&session, "").await;
        gateway.append(&session, &[start(), token("Hi"), ask()]).await;
        stream.until_text("Hi").await;
    }
    gateway.until_list("state=waiting", |list| list.nodes.len() == 12).await;
    for node in &nodes[..3] {
        // Flag B is broadcast tracking, whose connection is not the redis crate's.
        until_reply_has(node, &["CLIENT", "LIST"], "flags=tB").await;
        assert_ne!(node.run::<usize>(&["DBSIZE"]), 0);
        assert_nothing_was_refused(node);
    }
}

#[tokio::test]
async fn sentinels_are_followed_through_a_failover_by_the_manuals_users() {
    let certificates = Certificates::new();
    let with = |user| format!("{}\n{user}", server_options(&certificates));
    let [mut primary, replica, sentinel] =
        with_sentinel_and(|| with(documented_publisher(0)), &with(documented_sentinel_user()))
            .await;
    let url = format!(
        "rediss+sentinel://{LOGIN}@127.0.0.1:{}/main\
         ?sentinel-username=foldgate-sentinel&sentinel-password=PASSWORD",
        announced_port(&sentinel)
    );
    let gateway = gateway(&url, &certificates, &[]).await;
    let mut stream = gateway.stream("s", "").await;
    gateway.append("s", &[token("one ")]).await;
    stream.until_text("one ").await;
    until_reply_has(&replica, &["XLEN", &Redis::key("s")], "1").await;
    assert_nothing_was_refused(&primary);

    primary.kill();
    until_reply_has(&replica, &["ROLE"], "master").await;
    replica.append("s", &[token("two")]);
    stream.until_text("one two").await;
    [replica, sentinel].iter().for_each(assert_nothing_was_refused);
}

#[tokio::test]
async fn settings_that_cannot_work_stop_the_start() {
    let certificates = Certificates::new();
    let [certificate, key, other_key] =
        ["client.crt", "client.key", "server.key"].map(|file| certificates.path(file));
    for (scheme, name, certificate, key, cause) in [
        ("redis", "redis.test", "", "", "need a Redis URL that begins with rediss"),
        ("rediss", "no name", "", "", "`redis-tls-name`"),
        ("rediss", "", &certificate, "", "need each other"),
        ("rediss", "", "no-such-file", &key, "`redis-tls-certificate` names: No such file"),
        ("rediss", "", &key, &key, "`redis-tls-certificate` names: it has no PEM certificate"),
        ("rediss", "", &certificate, &certificate, "`redis-tls-key` names: it has no unencrypted"),
        (
            "rediss",
            "",
            &certificate,
            &other_key,
            "`redis-tls-key` names: keys may not be consistent",
        ),
    ] {
        let error = start_error(&[
            ("FOLDGATE_REDIS_URL", &format!("{scheme}://127.0.0.1:{}", free_port())),
            ("FOLDGATE_REDIS_TLS_NAME", name),
            ("FOLDGATE_REDIS_TLS_CERTIFICATE", certificate),
            ("FOLDGATE_REDIS_TLS_KEY", key),
        ])
        .await;
        assert!(error.contains(cause), "{cause}: {error}");
    }
}
