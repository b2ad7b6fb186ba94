//! Settings come in layers, and a bad one stops the gateway with its name.

use crate::support::{Gateway, Process, Redis, events::*, foldgate, free_port, http};

fn file(text: &str) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    file
}

#[tokio::test]
async fn a_flag_beats_a_variable_which_beats_the_file() {
    let address = |port| format!("127.0.0.1:{port}");
    let ports = [free_port(), free_port(), free_port()];
    let config = file(&format!("\u{feff}listen = \"{}\"\r\n", address(ports[0])));
    for (layers, port) in (1..).zip(ports) {
        let mut command = foldgate();
        command
            .arg("serve")
            .arg("--config")
            .arg(config.path())
            .env("FOLDGATE_PORT", "tcp://set-by-kubernetes");
        command.envs((layers > 1).then(|| ("FOLDGATE_LISTEN", address(ports[1]))));
        command.args((layers > 2).then(|| format!("--listen={}", address(ports[2]))));
        let mut gateway = Process::spawn(&mut command);
        gateway.until_it_listens(port).await;
        let ready =
            http().build().unwrap().get(format!("http://{}/readyz", address(port))).send().await;
        assert_eq!(ready.unwrap().status(), 200);
        assert!(gateway.output().contains("logs are kept in memory"));
    }
}

#[tokio::test]
async fn a_bad_setting_is_named_with_its_source() {
    let plugin = "[[plugin]]\nkind = 'tool'\nid = '/id'\nstart = ['x/y']";
    for (toml, variable, flag, cause) in [
        ("gap_wait = '1s'", None, None, "unknown setting `gap_wait` in /"),
        ("\nredis-url = \"redis://:hunter2@host", None, None, "is not valid TOML: line 2"),
        ("max-nesting = 500", None, None, "`max-nesting` must be from 1 to 120"),
        (plugin, None, None, "the kind \"tool\" is already defined"),
        (
            "",
            Some(("FOLDGATE_MAX_VIEWERS", "many")),
            None,
            "setting `max-viewers` in FOLDGATE_MAX_VIEWERS",
        ),
        ("", Some(("FOLDGATE_PING_INTERVAL", "0s")), None, "`ping-interval` must be at least"),
        ("", None, Some("--gap-wait=soon"), "setting `gap-wait` in the command line"),
        ("", None, Some("--stream-key=events"), "must contain <session>"),
        ("", None, Some("--listen=0.0.0.0:0"), "--no-auth"),
        (
            "listen = '127.0.0.1:0'",
            None,
            Some("--redis-url=http://:hunter2@127.0.0.1"),
            "the Redis URL cannot be used",
        ),
    ] {
        let config = file(toml);
        let mut gateway = Process::spawn(
            foldgate().arg("serve").arg("--config").arg(config.path()).envs(variable).args(flag),
        );
        assert_eq!(gateway.exit().await.code(), Some(1));
        assert!(
            gateway.output().contains(cause) && !gateway.output().contains("hunter2"),
            "{cause}: {}",
            gateway.output()
        );
    }
}

#[tokio::test]
async fn the_key_and_the_field_can_be_renamed() {
    let redis = Redis::start().await;
    let gateway =
        Gateway::on_with(&redis, &[("stream-key", "[t*]/<session>"), ("event-field", "json")])
            .await;
    redis.run::<()>(&["XADD", "[t*]/s", "*", "json", &prompt("one").to_string()]);
    redis.run::<()>(&["XADD", "t/other", "*", "json", "{}"]);
    gateway.append("s", &[prompt("two")]).await;
    assert_eq!(gateway.view("s", "").await.prompts(), ["one", "two"]);
    assert_eq!(gateway.json("/v1/sessions").await["sessions"], serde_json::json!(["s"]));
}
