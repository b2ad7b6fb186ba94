//! Nothing of one user's sessions reaches another's token, and a proxy's rules keep their meaning.

use serde_json::{Value, json};

use crate::support::{Gateway, Redis, View, Watches, events::*, foldgate, index::*, tokens::*};

const BY_SUBJECT: (&str, &str) = ("auth-sessions", "{sub}:*");

fn token_of(sub: impl Into<Value>) -> String {
    sign(json!({ "sessions": null, "sub": sub.into() }))
}

#[tokio::test]
async fn other_users_sessions_change_no_byte_that_a_token_gets() {
    let redis = Redis::start().await;
    for time in 1..=3 {
        redis.append_old(&format!("idp|al:{time}"), time * 10, &[prompt("Mine"), start(), ask()]);
    }
    let gateway = Gateway::on_with(&redis, &[INDEX, WITH_SECRET, BY_SUBJECT]).await;
    let (mine, everything) =
        (token_of("idp|al"), format!("token={}", sign(json!({ "sessions": "*" }))));
    gateway.until_list(&everything, |list| list.nodes.len() == 3).await;
    let forged = "s1.0.0.summary:idp~alice:secret";
    let paths = [
        "summaries/view?",
        "summaries/view?window=2",
        "summaries/view?window=3",
        "summaries/view?state=waiting",
        "summaries/view?state=failed",
        "summaries/view?prefix=idp|al:",
        "summaries/view?prefix=idp|alice:",
        "summaries/view?prefix=idp|nobody:",
        "summaries/view?prefix=:",
        "sessions?",
        "sessions?page=~a",
        "sessions?page=~idp|alice:",
        "sessions/idp|alice:secret/view?",
    ];
    let answers = async || {
        let mut answers = Vec::new();
        for path in paths {
            answers
                .push(gateway.get(&format!("/v1/{path}&token={mine}")).await.text().await.unwrap());
        }
        let mut resumed = gateway
            .live_list(&format!("token={mine}&window=1&cursor={forged}"), View::default())
            .await;
        resumed.next_of("ping").await;
        answers.push(String::from_utf8(resumed.bytes).unwrap());
        answers
    };
    let alone = answers().await;
    let watches = json!([
        { "tag": "mine", "summaries": "" },
        { "tag": "list", "summaries": "idp|alice:" },
        { "tag": "session", "session": "idp|alice:secret" },
    ]);
    let mut watches = Watches::open(gateway.watching(&watches).bearer_auth(&mine)).await;
    for tag in ["list", "session"] {
        assert_eq!(watches.end_of(tag).await["reason"], "forbidden");
    }
    watches.until("mine", |list| list.nodes.len() == 3).await;

    let others = [
        "idp|alice:secret",
        "idp|al",
        "idp|al|x:secret",
        "idp:al:secret",
        "idp|a:secret",
        "al:secret",
    ];
    for (time, session) in (0..).step_by(9).zip(others) {
        redis.append_old(
            session,
            time,
            &[prompt("secret"), start(), if time % 2 == 0 { ask() } else { end("error") }],
        );
    }
    gateway.until_list(&everything, |list| list.nodes.len() == 9).await;
    assert_eq!(answers().await, alone);

    redis.append("idp|al:1", &[end("aborted")]);
    watches.until("mine", |list| list.summary("idp|al:1")["state"] == "idle").await;
    let events = watches.frames.iter().filter(|it| it.data["tag"] == "mine").map(|it| &*it.event);
    assert_eq!(Vec::from_iter(events), ["snapshot", "ping", "patch"]);
}

#[tokio::test]
async fn a_claim_that_could_name_anothers_sessions_is_refused() {
    let gateway =
        Gateway::start(&[WITH_SECRET, ("auth-sessions", "{sub}:*, org:{org}:*, solo-{sub}")]).await;
    let get = |path: &str, token: &str| gateway.request(&format!("/v1/{path}")).bearer_auth(token);
    for sub in [
        json!("*"),
        json!("al*"),
        json!("alice:1"),
        json!(":"),
        json!(""),
        json!("a b"),
        json!("{org}"),
        json!(null),
    ] {
        for path in ["summaries/view", "summaries/stream", "sessions", "sessions/alice:1:2/view"] {
            assert_refused(get(path, &token_of(sub.clone())), 403, "`auth-sessions`").await;
        }
    }
    for org in [json!(7), json!(["o"]), json!("o:x")] {
        let token = sign(json!({ "sessions": null, "sub": "al", "org": org }));
        assert_refused(get("sessions/al:1/view", &token), 403, "`org`").await;
    }
    let member = sign(json!({ "sessions": null, "sub": "al", "org": "o" }));
    for (session, without_org, with_org) in
        [("al:1", 200, 200), ("solo-al", 200, 200), ("solo-alice", 403, 403), ("org:o:1", 403, 200)]
    {
        let path = format!("sessions/{session}/view");
        assert_eq!(
            [status(get(&path, &token_of("al"))).await, status(get(&path, &member)).await],
            [without_org, with_org]
        );
    }
    let named = sign(json!({ "sessions": "s", "sub": "al" }));
    assert_eq!(status(get("sessions/s/view", &named)).await, 200);
    assert_eq!(status(get("sessions/al:1/view", &named)).await, 403);
    for targets in [["chat"], ["status"]] {
        assert_refused(
            get("summaries/view", &sign(json!({ "targets": targets }))),
            403,
            "chat and status",
        )
        .await;
    }
}

#[tokio::test]
async fn a_pattern_that_would_let_users_overlap_stops_the_start() {
    for pattern in ["{sub}*", "{sub}-*", "{a}{b}:*", "{sub", "{}:*", "*:{sub}", "{sub}:}"] {
        let said = start_error(&[("FOLDGATE_AUTH_SESSIONS", pattern)]).await;
        assert!(said.contains("`auth-sessions`") && said.contains(pattern), "{said}");
    }
}

#[tokio::test]
async fn with_a_claim_prefix_only_claims_under_it_count() {
    let settings = [
        WITH_SECRET,
        ("auth-claim-prefix", "https://x.test/"),
        ("auth-audience", "app"),
        ("auth-audience-claim", "client_id"),
    ];
    let gateway = Gateway::start(&settings).await;
    let token =
        sign(json!({ "client_id": "app", "https://x.test/sessions": ["t"], "publish": true }));
    let get = |path: &str, token: &str| {
        status(gateway.request(&format!("/v1/sessions/{path}")).bearer_auth(token))
    };
    assert_eq!(
        [get("t/view", &token).await, get("s/view", &token).await, get("t/digest", &token).await],
        [200, 403, 403]
    );

    let variables = settings
        .map(|(key, value)| (format!("FOLDGATE_{}", key.replace('-', "_").to_uppercase()), value));
    let made =
        foldgate().args(["token", "--session", "t", "--publish"]).envs(variables).output().unwrap();
    assert_eq!(get("t/digest", str::from_utf8(&made.stdout).unwrap().trim()).await, 200);
}

#[tokio::test]
async fn behind_a_proxy_the_routes_with_no_session_in_their_path_are_off_until_allowed() {
    for allowed in ["false", "true"] {
        let gateway = Gateway::start(&[("no-auth", "true"), ("no-auth-all-routes", allowed)]).await;
        let watch = gateway.watching(&json!([{ "tag": "a", "session": "s" }]));
        for request in
            [watch, gateway.request("/v1/summaries/view"), gateway.request("/v1/summaries/stream")]
        {
            match allowed {
                "true" => assert_eq!(status(request).await, 200),
                _ => assert_refused(request, 403, "`no-auth-all-routes`").await,
            }
        }
        assert_eq!(status(gateway.request("/v1/sessions")).await, 200);
    }
}
