//! Traces, logs and metrics, as their collectors get them.

use serde_json::{Value, json};

use crate::support::{
    Gateway, Redis, Stream, View, WebServer, events::*, eventually, free_port, http, tokens::*,
};

const TRACE: &str = "5c1f0e7a9b3d4c2e8f6a1b0c9d8e7f60";
const CALLER: &str = "1a2b3c4d5e6f7081";

fn exporting(collector: &WebServer) -> Vec<(&str, &str)> {
    vec![
        ("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json"),
        ("OTEL_BSP_SCHEDULE_DELAY", "50"),
        ("NO_PROXY", "127.0.0.1"),
    ]
}

fn spans(collector: &WebServer) -> Vec<Value> {
    let spans = |body: &[u8]| {
        let export: Value = serde_json::from_slice(body).unwrap();
        export["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap().clone()
    };
    collector.requests().iter().flat_map(|request| spans(request.body())).collect()
}

fn exported(collector: &WebServer) -> String {
    collector.requests().iter().map(|request| String::from_utf8_lossy(request.body())).collect()
}

async fn stop(gateway: &mut Gateway) {
    gateway.process.signal("TERM");
    assert!(gateway.process.exit().await.success());
}

#[tokio::test]
async fn spans_cover_a_request_a_cold_load_and_a_gap_repair_but_no_token() {
    let (redis, collector) = (Redis::start().await, WebServer::start().await);
    let mut settings = exporting(&collector);
    settings.extend([("gap-wait", "50ms"), ("log-level", "error"), ("drain", "0s")]);
    let mut gateway = Gateway::on_with(&redis, &settings).await;
    redis.append_numbered("s", 0, &prompt("First"));
    let request = gateway.request("/v1/sessions/s/stream?cadence=0");
    let request = request.header("traceparent", format!("00-{TRACE}-{CALLER}-01"));
    let mut stream = Stream::open(request, View::default()).await;
    let span = async |name: &str| {
        eventually(name, async || spans(&collector).into_iter().find(|span| span["name"] == name))
            .await
    };

    // The stream is still open, so its span has ended before it.
    let (request, load) = (span("GET /v1/sessions/{id}/stream").await, span("cold load").await);
    assert_eq!((&request["traceId"], &request["parentSpanId"]), (&json!(TRACE), &json!(CALLER)));
    assert_eq!((&load["traceId"], &load["parentSpanId"]), (&json!(TRACE), &request["spanId"]));
    let status = json!({ "key": "http.response.status_code", "value": { "intValue": "200" } });
    assert!(request["attributes"].as_array().unwrap().contains(&status), "{request}");

    redis.append_numbered("s", 2, &prompt("Third"));
    stream.until(|view| view.notices() == ["gap"]).await;
    redis.append_numbered("s", 1, &prompt("Second"));
    span("gap repair").await;
    for count in 1..=20 {
        redis.append("s", [&token("x")]);
        stream.until_text(&"x".repeat(count)).await;
    }
    stop(&mut gateway).await;
    let mut names: Vec<_> = spans(&collector).iter().map(|span| span["name"].clone()).collect();
    names.sort_by_key(Value::to_string);
    assert_eq!(names, ["GET /v1/sessions/{id}/stream", "cold load", "cold load", "gap repair"]);
    let export: Value = serde_json::from_slice(collector.requests()[0].body()).unwrap();
    let service = json!({ "key": "service.name", "value": { "stringValue": "foldgate" } });
    assert!(
        export["resourceSpans"][0]["resource"]["attributes"].as_array().unwrap().contains(&service)
    );
}

#[tokio::test]
async fn the_last_spans_are_sent_on_exit_as_the_standard_variables_say() {
    let collector = WebServer::start().await;
    let mut settings = vec![
        ("OTEL_EXPORTER_OTLP_ENDPOINT", &*collector.url),
        ("OTEL_EXPORTER_OTLP_HEADERS", "x-team=agents"),
        ("OTEL_SERVICE_NAME", "edge-gateway"),
        ("OTEL_BSP_SCHEDULE_DELAY", "3600000"),
        ("NO_PROXY", "127.0.0.1"),
    ];
    for disabled in ["false", "true"] {
        settings.push(("OTEL_SDK_DISABLED", disabled));
        let mut gateway = Gateway::start(&settings).await;
        gateway.view("s", "").await;
        stop(&mut gateway).await;
    }
    let [export] = &collector.requests()[..] else { panic!("{:?}", collector.requests()) };
    assert_eq!(export.uri(), "/v1/traces");
    assert_eq!(export.headers()["content-type"], "application/x-protobuf");
    assert_eq!(export.headers()["x-team"], "agents");
    let body = exported(&collector);
    assert!(body.contains("GET /v1/sessions/{id}/view") && body.contains("edge-gateway"));
    let error = start_error(&[settings[0], ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")]).await;
    assert!(error.contains("must be http/protobuf or http/json"), "{error}");
    let error = start_error(&[("OTEL_EXPORTER_OTLP_ENDPOINT", "127.0.0.1:4318")]).await;
    assert!(error.contains("must be a URL"), "{error}");
}

#[tokio::test]
async fn no_token_or_password_reaches_a_log_a_trace_or_an_error() {
    let (mut redis, collector) =
        (Redis::start_with(&["requirepass swordfish"]).await, WebServer::start().await);
    let url = |redis: &Redis| format!("redis://:swordfish@127.0.0.1:{}", redis.port);
    let right = url(&redis);
    let mut settings = exporting(&collector);
    settings.extend([WITH_SECRET, ("log-level", "trace"), ("log-format", "json")]);
    let mut gateway = Gateway::start(&[&settings[..], &[("redis-url", &right)]].concat()).await;
    let tokens = [sign(json!({})), sign(json!({ "exp": 1 })), sign(json!({ "sessions": [] }))];
    let mut answers = String::new();
    for client in [http(), http().http2_prior_knowledge()].map(|client| client.build().unwrap()) {
        for (token, route) in
            tokens.iter().flat_map(|token| ["view", "nowhere"].map(|route| (token, route)))
        {
            let request = client.get(gateway.url(&format!("/v1/sessions/s/{route}?token={token}")));
            let request =
                request.bearer_auth(token).header("cookie", format!("foldgate_token={token}"));
            answers += &request.send().await.unwrap().text().await.unwrap();
        }
    }
    redis.kill();
    gateway.process.until_it_says("cannot connect to Redis").await;
    answers +=
        &gateway.get(&format!("/v1/sessions?token={}", tokens[0])).await.text().await.unwrap();
    answers += &gateway.get("/metrics").await.text().await.unwrap();
    stop(&mut gateway).await;

    let logs = gateway.process.output();
    let lines: Vec<Value> = logs.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let is_refusal =
        |line: &Value| line["status"] == 401 && line["span"]["url.path"] == "/v1/sessions/s/view";
    assert!(lines.iter().any(is_refusal), "{logs}");
    assert!(spans(&collector).len() >= 6);

    let redis_that_refuses = Redis::start_with(&["requirepass other"]).await;
    let wrong = url(&redis_that_refuses);
    let refused =
        start_error(&[("FOLDGATE_REDIS_URL", &wrong), ("FOLDGATE_LOG_LEVEL", "trace")]).await;
    let malformed =
        start_error(&[("FOLDGATE_REDIS_URL", "redis://:swordfish@127.0.0.1:port")]).await;

    let everything = [logs, answers, exported(&collector), refused, malformed].concat();
    let signatures = tokens.iter().map(|token| token.rsplit('.').next().unwrap());
    for secret in signatures.chain(["swordfish", SECRET]) {
        assert!(!everything.contains(secret), "{secret} is in:\n{everything}");
    }
}

#[tokio::test]
async fn metrics_move_to_a_listener_of_their_own() {
    let address = format!("127.0.0.1:{}", free_port());
    let gateway = Gateway::start(&[("metrics-listen", &address)]).await;
    let _stream = gateway.stream("private-id", "").await;
    assert_eq!(gateway.get("/metrics").await.status(), 404);
    let get = |path| gateway.client.get(format!("http://{address}{path}"));
    let scrape = get("/metrics").send().await.unwrap().text().await.unwrap();
    assert!(
        scrape.contains("\nfoldgate_viewers 1\n") && !scrape.contains("private-id"),
        "{scrape}"
    );
    assert_eq!(status(get("/v1/sessions")).await, 404);
}

#[tokio::test]
async fn every_series_that_the_dashboard_and_alerts_name_is_in_a_scrape() {
    let redis = Redis::start().await;
    let scrape = Gateway::on(&redis).await.get("/metrics").await.text().await.unwrap();
    let dashboard = include_str!("../../../deploy/grafana/dashboard.json");
    let alerts = include_str!("../../../deploy/prometheus/alerts.yml");
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    for file in [dashboard, alerts] {
        assert!(file.matches("foldgate_").count() >= 9);
        for (at, _) in file.match_indices("foldgate_") {
            let (name, rest) = file[at..].split_at(file[at..].find(|c| !is_word(c)).unwrap());
            let labels = rest.starts_with('{').then(|| &rest[..=rest.find('}').unwrap()]);
            // Prometheus adds `instance` itself.
            let series = name.to_owned()
                + labels.filter(|labels| !labels.contains("instance")).unwrap_or("");
            let is_scraped = |line: &str| {
                line.strip_prefix(&series).is_some_and(|rest| !rest.starts_with(is_word))
            };
            assert!(scrape.lines().any(is_scraped), "{series} is not in:\n{scrape}");
        }
    }
    let docs = include_str!("../../../docs/operations.md");
    for name in scrape.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next()) {
        assert!(docs.contains(&format!("`{name}`")), "docs/operations.md lacks {name}");
    }
}
