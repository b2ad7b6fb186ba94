//! What the routes of `/v1/sessions` take, and from whom.

use reqwest::Method;
use serde_json::json;

use crate::support::{
    Gateway,
    events::prompt,
    prefixes::{HERS, OTHERS},
    tokens::*,
};

#[tokio::test]
async fn a_prefix_lists_and_erases_just_its_own_sessions() {
    let gateway = Gateway::start(&[]).await;
    for session in HERS.into_iter().chain(OTHERS) {
        gateway.append(session, &[prompt("Hi")]).await;
    }
    assert_eq!(gateway.session_ids("prefix=alice:").await, HERS);
    assert_eq!(gateway.session_ids("prefix=alice2").await, ["alice2:1"]);
    gateway.until_list("", |list| list.nodes.len() == 10).await;

    assert_eq!(status(gateway.erasing_all("alice:work:")).await, 204);
    assert_eq!(gateway.session_ids("prefix=alice:").await, HERS[..4]);
    for _ in 0..2 {
        assert_eq!(status(gateway.erasing_all("alice:")).await, 204);
        assert_eq!(gateway.erasures().await, HERS.len());
    }
    assert_eq!(gateway.session_ids("").await, OTHERS);
    assert_eq!(gateway.list("").await.nodes.len(), OTHERS.len());
}

#[tokio::test]
async fn a_mistake_in_the_query_never_means_everybody() {
    let gateway = Gateway::start(&[]).await;
    gateway.append("a:1", &[prompt("Hi")]).await;
    let ask = |method, query| {
        gateway.client.request(method, gateway.url(&format!("/v1/sessions?{query}")))
    };
    for (query, cause) in [
        ("prefx=a:", "`prefx`"),
        ("prefix=a:&label=old", "`label`"),
        ("prefix=", "`prefix` is empty"),
        ("prefix", "`prefix` is empty"),
        ("prefix=a:&prefix=a:", "more than once"),
        ("prefix=a:&token=t&token=t", "more than once"),
        ("prefix=*:", "`prefix`"),
        ("prefix=%FF:", "`prefix`"),
    ] {
        for method in [Method::GET, Method::DELETE] {
            assert_refused(ask(method, query), 400, cause).await;
        }
    }
    for (query, cause) in
        [("", "is needed"), ("prefix=a", "end in `:`"), ("prefix=a:&page=0", "`page`")]
    {
        assert_refused(ask(Method::DELETE, query), 400, cause).await;
    }
    assert_eq!(gateway.session_ids("").await, ["a:1"]);
}

#[tokio::test]
async fn a_token_lists_its_part_of_a_prefix_and_erases_only_a_whole_one() {
    let gateway = Gateway::start(&[WITH_SECRET]).await;
    let publisher = sign(json!({ "sessions": "*", "publish": true }));
    for session in HERS.into_iter().chain(OTHERS) {
        gateway.append_as(&publisher, session, &[prompt("Hi")]).await;
    }
    let eraser = |sessions| sign(json!({ "sessions": sessions, "erase": true }));
    let partial = eraser(json!(["alice:", "alice:work:*", "alice2:*"]));
    let listed = gateway.session_ids(&format!("prefix=alice:&token={partial}")).await;
    assert_eq!(listed, ["alice:", "alice:work:1"]);
    let strangers = gateway.request("/v1/sessions?prefix=bob").bearer_auth(&partial);
    assert_refused(strangers, 403, "no session with this prefix").await;

    let erasing = || gateway.erasing_all("alice:");
    assert_refused(erasing().bearer_auth(&partial), 403, "every session").await;
    assert_refused(erasing().bearer_auth(&publisher), 403, "erasing").await;
    let whole = eraser(json!("ali*"));
    assert_refused(erasing().query(&[("token", &whole)]), 401, "bearer").await;
    assert_eq!(gateway.erasures().await, 0);
    assert_eq!(status(erasing().bearer_auth(&whole)).await, 204);
    assert_eq!(gateway.session_ids(&format!("token={publisher}")).await, OTHERS);
}

#[tokio::test]
async fn behind_a_proxy_it_lists_and_erases_only_once_allowed() {
    let app = "https://app.example.com";
    let behind_proxy = Gateway::start(&[("no-auth", "true"), ("cors-origins", app)]).await;
    assert_refused(behind_proxy.erasing_all("a:"), 403, "`no-auth-all-routes`").await;
    assert_eq!(status(behind_proxy.request("/v1/sessions?prefix=a:")).await, 200);
    let preflight =
        behind_proxy.client.request(Method::OPTIONS, behind_proxy.url("/v1/sessions?prefix=a:"));
    let preflight =
        preflight.header("origin", app).header("access-control-request-method", "DELETE");
    let answer = preflight.send().await.unwrap();
    assert!(answer.headers()["access-control-allow-methods"].to_str().unwrap().contains("DELETE"));

    let allowed = Gateway::start(&[("no-auth", "true"), ("no-auth-all-routes", "true")]).await;
    assert_eq!(status(allowed.erasing_all("a:")).await, 204);
    assert_eq!(allowed.metric(r#"foldgate_responses_total{status="204"}"#).await, 1.0);
}
