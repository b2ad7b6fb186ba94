//! The chart as Helm renders it, and the alerts as Prometheus evaluates them.

use std::{fs, process::Command};

use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};

use crate::support::{Gateway, Process, eventually, foldgate, free_port, http, tokens::*};

const DEPLOY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy");

fn render(values: &str, flags: &[&str]) -> String {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, values).unwrap();
    let mut helm = Command::new("helm");
    helm.args(["template", "chat", &format!("{DEPLOY}/helm/foldgate")]).args(flags);
    let output =
        helm.arg("--values").arg(file.path()).output().expect("scripts/test installs helm");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The rest of the first line that begins so.
fn after<'a>(manifests: &'a str, start: &str) -> &'a str {
    let rest = manifests.lines().find_map(|line| line.trim_start().strip_prefix(start));
    rest.unwrap_or_else(|| panic!("no {start} in:\n{manifests}"))
}

#[test]
fn a_number_keeps_its_digits_where_text_is_wanted() {
    for (values, flags, tag) in [
        ("image: { tag: 20261226 }", &[][..], "20261226"),
        ("", &["--set", "image.tag=20261226"], "20261226"),
        ("image: { tag: '1.10' }", &[], "1.10"),
        ("", &[], env!("CARGO_PKG_VERSION")),
    ] {
        assert_eq!(after(&render(values, flags), "image: "), format!("\"foldgate:{tag}\""));
    }
    let values = "podLabels: { build: 20261226 }\npodAnnotations: { revision: 20261227 }\n\
                  archive: { size: 16777216 }\npodMonitor: { enabled: true, labels: { shard: 1 } }";
    let manifests = render(values, &[]);
    for (start, rest) in [
        ("build: ", r#""20261226""#),
        ("revision: ", r#""20261227""#),
        ("shard: ", r#""1""#),
        ("- { name: FOLDGATE_ARCHIVE_SIZE, value: ", r#""16777216" }"#),
    ] {
        assert_eq!(after(&manifests, start), rest);
    }
}

#[test]
fn the_values_that_the_first_chart_lacked_may_be_absent() {
    // A null takes a default away, as `helm upgrade --reuse-values` does.
    assert_eq!(
        render("{ archive: null, serviceAccount: null, podLabels: null }", &[]),
        render("", &[])
    );
}

#[tokio::test]
async fn a_pod_is_probed_and_scraped_over_ipv4_and_ipv6() {
    let (manifests, config) = (render("", &[]), NamedTempFile::new().unwrap());
    let settings: String = serde_json::from_str(after(&manifests, "foldgate.toml: ")).unwrap();
    fs::write(&config, settings).unwrap();
    let (mut command, ports) = (foldgate(), [free_port(), free_port()]);
    for (name, port) in ["FOLDGATE_LISTEN", "FOLDGATE_METRICS_LISTEN"].iter().zip(ports) {
        let address = after(&manifests, &format!("- {{ name: {name}, value: \""));
        command.env(name, format!("{}:{port}", address.rsplit_once(':').unwrap().0));
    }
    command.arg("serve").env("FOLDGATE_CONFIG", config.path()).env("FOLDGATE_AUTH_SECRET", SECRET);
    let mut pod = Process::spawn(&mut command);
    pod.until_it_listens(ports[0]).await;
    for host in ["127.0.0.1", "[::1]"] {
        for (port, path) in [(ports[0], "healthz"), (ports[0], "readyz"), (ports[1], "metrics")] {
            let request = http().build().unwrap().get(format!("http://{host}:{port}/{path}"));
            assert_eq!(status(request).await, 200, "{host} {path}");
        }
    }
}

/// Prometheus finds an annotated pod under a job for all such pods, and copies the pod's labels.
#[tokio::test]
async fn the_alerts_notice_a_replica_that_is_down_however_it_was_found() {
    let manifests = render("", &[]);
    assert_eq!(after(&manifests, "prometheus.io/scrape: "), r#""true""#);
    let name = after(&manifests, "app.kubernetes.io/name: ");
    let mut gateway = Gateway::start(&[]).await;
    let targets = [format!("127.0.0.1:{}", gateway.port)];
    let found = [
        json!({ "job": "kubernetes-pods", "app_kubernetes_io_name": name, "by": "annotations" }),
        json!({ "job": "default/chat-foldgate", "by": "a pod monitor" }),
        json!({ "job": "kubernetes-pods", "app_kubernetes_io_name": "other", "by": "another app" }),
    ];
    let found = found.map(|labels| json!({ "targets": targets, "labels": labels }));
    let config = json!({
        "global": { "scrape_interval": "500ms", "evaluation_interval": "500ms" },
        "rule_files": [format!("{DEPLOY}/prometheus/alerts.yml")],
        "scrape_configs": [{ "job_name": "all", "static_configs": found }],
    });
    let (directory, port) = (TempDir::new().unwrap(), free_port());
    fs::write(directory.path().join("prometheus.yml"), config.to_string()).unwrap();
    let mut command = Command::new("prometheus");
    command
        .current_dir(&directory)
        .args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"]);
    let _prometheus = Process::spawn(command.arg(format!("--web.listen-address=127.0.0.1:{port}")));

    // An alert is listed once its condition holds, and fires when that has lasted.
    let until_alerts = async |wanted: &[&str]| {
        eventually(&format!("the alerts {wanted:?}"), async || {
            let request =
                http().build().unwrap().get(format!("http://127.0.0.1:{port}/api/v1/alerts"));
            let reply: Value = request.send().await.ok()?.json().await.ok()?;
            let alerts = reply["data"]["alerts"].as_array()?.iter().map(|alert| &alert["labels"]);
            let mut down: Vec<_> = alerts
                .filter(|labels| labels["alertname"].as_str().unwrap().ends_with("Down"))
                .map(|labels| labels["by"].as_str().or(labels["alertname"].as_str()).unwrap())
                .collect();
            down.sort();
            (down == wanted).then_some(())
        })
        .await
    };
    gateway.process.kill();
    until_alerts(&["FoldgateAllDown", "a pod monitor", "annotations"]).await;
    gateway.restart().await;
    until_alerts(&[]).await;
}
