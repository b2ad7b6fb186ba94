//! Tokens: how they arrive, when they are refused, and the settings for them.

use jsonwebtoken::{Algorithm, Header, get_current_timestamp};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Gateway, Stream, View, events::*, foldgate, tokens::*};

const VIEW: &str = "/v1/sessions/s/view";

fn post(gateway: &Gateway, path: &str) -> reqwest::RequestBuilder {
    gateway.client.post(gateway.url(path)).json(&prompt("Hi"))
}

#[tokio::test]
async fn a_token_comes_three_ways_to_read_and_one_way_to_write() {
    let gateway = Gateway::start(&[WITH_SECRET]).await;
    let token = sign(json!({ "publish": true }));
    let cookie = format!("theme=dark; foldgate_token={token}");
    assert_refused(gateway.request(VIEW), 401, "a token is needed").await;
    assert_eq!(status(gateway.request(VIEW).bearer_auth(&token)).await, 200);
    assert_eq!(status(gateway.request(&format!("{VIEW}?token={token}"))).await, 200);
    // A proxy's own login may take the header.
    let behind_login = gateway.request(VIEW).basic_auth("a", Some("b"));
    assert_eq!(status(behind_login.header("cookie", &cookie)).await, 200);

    let events = "/v1/sessions/s/events";
    assert_refused(post(&gateway, events).header("cookie", &cookie), 401, "only as a bearer").await;
    assert_refused(post(&gateway, &format!("{events}?token={token}")), 401, "only as a bearer")
        .await;
    assert_refused(post(&gateway, events).bearer_auth(sign(json!({}))), 403, "publishing").await;
    assert_refused(post(&gateway, "/v1/sessions/t/events").bearer_auth(&token), 403, "session")
        .await;
    assert_eq!(status(post(&gateway, events).bearer_auth(&token)).await, 200);
    assert_eq!(gateway.view("s", &format!("token={token}")).await.prompts(), ["Hi"]);
}

#[tokio::test]
async fn a_bad_token_is_refused_with_its_cause() {
    let gateway = Gateway::start(&[WITH_SECRET]).await;
    let now = get_current_timestamp();
    let good = sign(json!({}));
    // The header is {"alg":"none"}.
    let unsigned = format!("eyJhbGciOiJub25lIn0.{}.", good.split('.').nth(1).unwrap());
    for (token, cause) in [
        ("nonsense".into(), "not a signed JWT"),
        (unsigned, "not a signed JWT"),
        (sign_with("another secret", &Header::default(), json!({})), "signature"),
        (sign_with(SECRET, &Header::new(Algorithm::HS512), json!({})), "algorithm"),
        (sign(json!({ "exp": null })), "`exp`"),
        (sign(json!({ "exp": "soon" })), "`exp`"),
        (sign(json!({ "exp": now })), "expired"),
        (sign(json!({ "nbf": now + 600 })), "not valid yet"),
        (sign(json!({ "aud": "another service" })), "audience"),
        (sign(json!({ "sessions": 5 })), "`sessions`"),
        (sign(json!({ "hide": ["reasonning"] })), "`hide`"),
        (sign(json!({ "targets": ["chats"] })), "`targets`"),
        (sign(json!({ "publish": "yes" })), "`publish`"),
    ] {
        assert_refused(gateway.request(VIEW).bearer_auth(token), 401, cause).await;
    }
    let distant = sign(json!({ "exp": 1_u64 << 62 }));
    assert_eq!(
        gateway.stream("s", &format!("token={distant}")).await.next().await.event,
        "snapshot"
    );
}

#[tokio::test]
async fn the_token_command_mints_what_the_gateway_accepts() {
    let settings = [
        ("FOLDGATE_AUTH_SECRET", SECRET),
        ("FOLDGATE_AUTH_ISSUER", "us"),
        ("FOLDGATE_AUTH_AUDIENCE", "foldgate"),
    ];
    let gateway = Gateway::start(&settings).await;
    let mint = |flags: &str| {
        let output =
            foldgate().arg("token").args(flags.split(' ')).envs(settings).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    };
    let token = mint(
        "--session a --session s* --targets chat --hide reasoning,context --publish --inspect --ttl 10m",
    );
    let mut claims: Value = jsonwebtoken::dangerous::insecure_decode_claims(&token).unwrap();
    let left = claims["exp"].take().as_u64().unwrap() - get_current_timestamp();
    assert!((500..=601).contains(&left), "{left}");
    let expected = json!({
        "exp": null, "iss": "us", "aud": "foldgate", "sessions": ["a", "s*"],
        "targets": ["chat"], "hide": ["reasoning", "context"], "publish": true, "inspect": true,
    });
    assert_eq!(claims, expected);
    assert_eq!(status(post(&gateway, "/v1/sessions/s1/events").bearer_auth(&token)).await, 200);
    let reader = mint("--session s1");
    assert_eq!(gateway.view("s1", &format!("token={reader}")).await.prompts(), ["Hi"]);
    assert_eq!(status(post(&gateway, "/v1/sessions/s1/events").bearer_auth(reader)).await, 403);

    for (session, cause) in [("s", "FOLDGATE_AUTH_SECRET"), ("a*b", "a session id is")] {
        let output = foldgate().args(["token", "--session", session]).output().unwrap();
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(cause)
        );
    }
}

#[tokio::test]
async fn auth_lifts_the_host_check_and_leaves_the_probes_and_viewer_open() {
    let gateway = Gateway::start(&[WITH_SECRET]).await;
    let from_outside = |path| gateway.request(path).header("host", "gateway.example.com");
    assert_eq!(status(from_outside(VIEW).bearer_auth(sign(json!({})))).await, 200);
    for path in ["/healthz", "/readyz", "/metrics", "/"] {
        assert_eq!(status(from_outside(path)).await, 200, "{path}");
    }
    let without_viewer = Gateway::start(&[WITH_SECRET, ("viewer", "false")]).await;
    assert_refused(without_viewer.request("/"), 404, "no such route").await;
}

#[tokio::test]
async fn cors_is_off_until_origins_are_listed() {
    let (app, query) = ("https://app.example.com", format!("token={}", sign(json!({}))));
    let listed = ("cors-origins", "http://localhost:5173, https://App.example.com:443/");
    let (open, closed) =
        (Gateway::start(&[WITH_SECRET, listed]).await, Gateway::start(&[WITH_SECRET]).await);
    let preflight = |gateway: &Gateway, origin: &str| {
        let request = gateway.client.request(Method::OPTIONS, gateway.url("/v1/sessions/s/stream"));
        let request =
            request.header("origin", origin).header("access-control-request-method", "GET");
        request.header("access-control-request-headers", "authorization,last-event-id")
    };
    let get = |gateway: &Gateway, origin: &str, query: &str| {
        gateway.request(&format!("/v1/sessions/s/stream?{query}")).header("origin", origin)
    };
    // A page must be able to read a refusal too, to know that it needs another token.
    for (request, status) in
        [(preflight(&open, app), 200), (get(&open, app, &query), 200), (get(&open, app, ""), 401)]
    {
        let response = request.send().await.unwrap();
        assert_eq!(response.status(), status);
        assert_eq!(response.headers()["access-control-allow-origin"], app);
        assert_eq!(response.headers()["access-control-allow-credentials"], "true");
    }
    let response = preflight(&open, app).send().await.unwrap();
    assert_eq!(response.headers()["access-control-allow-headers"], "authorization,last-event-id");
    for (gateway, origin) in
        [(&open, "https://app.example.com.example.net"), (&open, "null"), (&closed, app)]
    {
        for request in [preflight(gateway, origin), get(gateway, origin, &query)] {
            let response = request.send().await.unwrap();
            assert!(!response.headers().contains_key("access-control-allow-origin"), "{origin}");
        }
    }
    let mut stream = Stream::open(get(&open, app, &query), View::default()).await;
    assert_eq!(stream.next().await.event, "snapshot");
}

#[tokio::test]
async fn settings_that_do_not_go_together_stop_the_start() {
    let (secret, jwks) =
        (("FOLDGATE_AUTH_SECRET", SECRET), ("FOLDGATE_AUTH_JWKS_URL", "http://127.0.0.1:1"));
    for (variables, cause) in [
        (
            &[secret, ("FOLDGATE_NO_AUTH", "true")][..],
            "`auth-secret` and `no-auth` cannot be used together",
        ),
        (&[secret, jwks], "cannot be used together"),
        (&[jwks, ("FOLDGATE_AUTH_ISSUER", "us")], "needs `auth-issuer` and `auth-audience`"),
        (&[secret, ("FOLDGATE_AUTH_ALGORITHM", "RS256")], "must be HS256"),
        (&[("FOLDGATE_CORS_ORIGINS", "*")], "wildcard"),
        (&[("FOLDGATE_CORS_ORIGINS", "app.example.com")], "is not an origin"),
        (&[("FOLDGATE_CORS_ORIGINS", "https://app.example.com/chat")], "is not an origin"),
    ] {
        let error = start_error(variables).await;
        assert!(error.contains(cause) && !error.contains(SECRET), "{error}");
    }
}
