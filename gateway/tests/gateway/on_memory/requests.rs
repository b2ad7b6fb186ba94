//! Bad requests get a problem that names the cause.

use reqwest::Response;
use serde_json::Value;

use crate::support::{Gateway, events::*};

async fn assert_problem(response: Response, status: u16, cause: &str) {
    let url = response.url().clone();
    assert_eq!(response.status(), status, "{url}");
    assert_eq!(response.headers()["content-type"], "application/problem+json");
    let problem: Value = response.json().await.unwrap();
    assert!(problem["detail"].as_str().unwrap().contains(cause), "{url}: {problem}");
}

#[tokio::test]
async fn a_bad_id_or_parameter_is_named() {
    let gateway = Gateway::start(&[]).await;
    for (path, status, cause) in [
        ("/a%20b/stream", 400, "a session id is"),
        (&format!("/{}/view", "a".repeat(201)), 400, "a session id is"),
        ("/s/stream?targets=chat,nope", 400, "`targets`: unknown name \"nope\""),
        ("/s/stream?targets=", 400, "`targets`"),
        ("/s/view?hide=reasonning", 400, "`hide`: unknown name"),
        ("/s/view?hide=reasoning&hide=context", 400, "`hide` is given more than once"),
        ("/s/stream?window=-1", 400, "`window`"),
        ("/s/stream?cadence=1001", 400, "`cadence`"),
        ("/s/stream?cadence=fast", 400, "`cadence`"),
        ("?page=x", 400, "`page`"),
        ("/s/nodes/user:9", 404, "no node"),
        ("/s/nothing", 404, "no such route"),
        ("/s/purge", 405, "method"),
    ] {
        assert_problem(gateway.get(&format!("/v1/sessions{path}")).await, status, cause).await;
    }
}

#[tokio::test]
async fn a_post_is_all_or_nothing() {
    let gateway = Gateway::start(&[]).await;
    let good = prompt("Hi");
    for (query, body, cause) in [
        ("", format!("{good}\n{{oops\n"), "line 2 is not JSON"),
        (
            "",
            format!("{good}\n\n[1]"),
            "line 3 is not an object, or has a type that is not a string",
        ),
        (
            "",
            format!("{good}\n{{\"type\":\"text-delta\"}}"),
            "line 2 is malformed for its type: missing field `delta`",
        ),
        ("", "\n".into(), "no event"),
        ("seq=-1", good.to_string(), "`seq`"),
        ("seq=9007199254740992", good.to_string(), "`seq`"),
    ] {
        assert_problem(gateway.post("s", query, body).await, 400, cause).await;
    }
    let plain = gateway
        .client
        .post(gateway.url("/v1/sessions/s/events"))
        .header("content-type", "text/plain");
    assert_problem(plain.body(good.to_string()).send().await.unwrap(), 415, "Content-Type").await;
    assert_eq!(gateway.view("s", "").await.position, 0);

    for body in
        [format!("\u{feff}{good}\r\n\r\n{good}"), format!("{good:#}"), format!("[{good},{good:#}]")]
    {
        assert_eq!(gateway.post("s", "", body).await.status(), 200);
    }
    assert_eq!(gateway.view("s", "").await.prompts(), ["Hi"; 5]);
}

#[tokio::test]
async fn with_no_auth_only_a_loopback_host_is_answered() {
    let (guarded, open) = (Gateway::start(&[]).await, Gateway::start(&[("no-auth", "true")]).await);
    let status = async |gateway: &Gateway, host: &str| {
        gateway.request("/v1/sessions").header("host", host).send().await.unwrap().status()
    };
    for host in ["localhost:8080", "127.0.0.1", "[::1]:80"] {
        assert_eq!(status(&guarded, host).await, 200, "{host}");
    }
    for host in ["app.example", "localhost.example:80"] {
        assert_eq!(
            (status(&guarded, host).await.as_u16(), status(&open, host).await.as_u16()),
            (403, 200),
            "{host}"
        );
    }
}

#[tokio::test]
async fn a_frame_is_one_line_that_no_proxy_should_hold_back() {
    let gateway = Gateway::start(&[]).await;
    let text = "a\u{2028}b\u{2029}c\u{85}d\r\0\n\ndata: e";
    gateway.append("s", &[call("c"), result("c", text)]).await;
    let response = gateway.get("/v1/sessions/s/stream").await;
    assert_eq!(response.headers()["x-accel-buffering"], "no");
    assert!(response.headers()["cache-control"].to_str().unwrap().contains("no-store"));
    let mut stream = gateway.stream("s", "").await;
    stream.next().await;
    assert!(stream.bytes.is_ascii() && !stream.bytes.contains(&b'\r'));
    assert_eq!(stream.view.data("tool")[0]["result"]["text"], text);
}
