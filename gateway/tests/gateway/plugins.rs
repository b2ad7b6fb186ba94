//! Plugins in the settings file, and their reload.

use serde_json::json;

use crate::support::{Gateway, Redis, events::*};

const PLUGIN: &str = r#"
[[plugin]]
kind = "build"
id = "/data/id"
start = ["build/queued"]
update = ["build/output"]
label = "/data/project"
set = { project = "/data/project" }
append = { output = "/data/text" }
"#;

#[tokio::test]
async fn a_plugin_added_to_a_running_gateway_appears_in_an_open_stream() {
    let redis = Redis::start().await;
    let file = tempfile::NamedTempFile::new().unwrap();
    let gateway = Gateway::on_with(&redis, &[("config", file.path().to_str().unwrap())]).await;
    let output = |text: &str| event("build/output", json!({ "id": 7, "text": text }));
    redis.append(
        "s",
        &[
            prompt("Build it"),
            event("build/queued", json!({ "id": 7, "project": "api" })),
            output("one "),
        ],
    );
    let mut stream = gateway.stream("s", "").await;
    stream.next().await;
    let before = stream.view.clone();

    std::fs::write(&file, PLUGIN).unwrap();
    gateway.process.signal("HUP");
    assert_eq!(stream.next_of("snapshot").await.data["reason"], "projection-changed");
    assert_eq!(stream.view.data("build"), [&json!({ "project": "api", "output": "one " })]);
    assert_eq!(stream.view.nodes["build:7"]["label"], "api");
    assert_eq!(gateway.resume("s", "", before).await.next().await.data["reason"], "stale-cursor");

    std::fs::write(&file, PLUGIN.replace("/data/id", "data.id")).unwrap();
    gateway.process.signal("HUP");
    gateway.process.until_it_says(r#""data.id" is not a JSON Pointer"#).await;
    redis.append("s", &[output("two")]);
    let append =
        json!([{ "op": "append", "key": "build:7", "path": "/data/output", "text": "two" }]);
    assert_eq!(stream.next_of("patch").await.data["ops"], append);
}
