//! What `/progress` tells a worker when runs go on beside each other, have lanes, or have keys.

use serde_json::{Value, json};

use crate::support::{Gateway, Redis, events::*};

const GOES_ON: [bool; 2] = [false, false];
const STOPPED: [bool; 2] = [true, false];
const DUPLICATE: [bool; 2] = [true, true];

/// An entry's writer and index, as `"w:0"` or `""`, and its event.
type Written = (&'static str, Value);

fn claim(number: &'static str, data: Value) -> Written {
    (number, event("run/claim", data))
}

fn keyed(number: &'static str, key: &str) -> Written {
    claim(number, json!({ "key": key }))
}

fn stop(number: &'static str, mut data: Value) -> Written {
    data["reason"] = "aborted".into();
    (number, event("run/end", data))
}

/// `stopped` and `duplicate`, for the writer `w`.
async fn ask(gateway: &Gateway, session: &str, from: &str) -> [bool; 2] {
    let path = format!("/v1/sessions/{session}/progress?writer=w&index=0&from={from}");
    let progress = gateway.json(&path).await;
    ["stopped", "duplicate"].map(|field| progress[field].as_bool().unwrap())
}

/// Logs each case in memory and on Redis, and asks from the last entry that is `w:0`.
async fn check(cases: &[(&[Written], [bool; 2])]) {
    let redis = Redis::start().await;
    for gateway in [Gateway::start(&[]).await, Gateway::on(&redis).await] {
        for (nth, (entries, expected)) in cases.iter().enumerate() {
            let (session, mut from) = (format!("s{nth}"), String::new());
            for (number, event) in *entries {
                let query = number.split_once(':').map(|(w, i)| format!("writer={w}&index={i}"));
                let reply =
                    gateway.post(&session, &query.unwrap_or_default(), event.to_string()).await;
                let id = reply.headers()["foldgate-last-entry"].to_str().unwrap();
                if *number == "w:0" {
                    from = id.into();
                }
            }
            assert_eq!(ask(&gateway, &session, &from).await, *expected, "{entries:?}");
        }
    }
}

#[tokio::test]
async fn only_a_claim_that_replaces_runs_stops_a_worker() {
    let after = |data| [claim("w:0", Value::Null), claim("x:0", data)];
    check(&[
        (&after(Value::Null), STOPPED),
        (&after(json!({ "beside": false, "within": "", "key": "", "name": null })), STOPPED),
        (&after(json!({ "name": "é".repeat(100) })), STOPPED),
        (&after(json!({ "beside": true })), GOES_ON),
        (&after(json!({ "within": "w" })), GOES_ON),
        (&[claim("w:0", json!({})), claim("", json!({ "beside": true }))], GOES_ON),
    ])
    .await;
}

#[tokio::test]
async fn a_malformed_claim_takes_no_key_and_stops_nobody() {
    let redis = Redis::start().await;
    let gateway = Gateway::on(&redis).await;
    let bad = [
        json!({ "key": "k", "name": "é".repeat(101) }),
        json!({ "key": "k", "beside": 0 }),
        json!({ "key": 7 }),
    ];
    let bad = bad.map(|data| event("run/claim", data));
    for claim in &bad {
        assert_eq!(gateway.post("s", "", claim.to_string()).await.status(), 400, "{claim}");
    }
    redis.append("s", &bad);
    let reply = gateway.post("s", "writer=w&index=0", keyed("", "k").1.to_string()).await;
    redis.append("s", &bad);
    let from = reply.headers()["foldgate-last-entry"].to_str().unwrap();
    assert_eq!(ask(&gateway, "s", from).await, GOES_ON);
}

#[tokio::test]
async fn a_stop_may_name_its_writer_and_a_lane_is_stopped_with_its_run() {
    let run = |last| [claim("w:0", json!({ "beside": true })), last];
    let lane = |rest: &[Written]| {
        [&[claim("p:0", json!({})), claim("w:0", json!({ "within": "p" }))], rest].concat()
    };
    let done = |number| (number, event("run/end", json!({ "reason": "completed", "own": true })));
    check(&[
        (&run(stop("", json!({}))), STOPPED),
        (&run(stop("", json!({ "writer": "" }))), STOPPED),
        (&run(stop("x:0", json!({ "writer": "w" }))), STOPPED),
        (&run(stop("x:0", json!({ "writer": "other" }))), GOES_ON),
        (&lane(&[stop("x:0", json!({ "writer": "w" }))]), STOPPED),
        (&lane(&[stop("x:0", json!({ "writer": "p" }))]), STOPPED),
        (&lane(&[stop("x:0", json!({ "writer": "other" }))]), GOES_ON),
        (&lane(&[claim("x:0", json!({}))]), STOPPED),
        (&lane(&[claim("p:0", json!({})), ("p:1", token("On"))]), GOES_ON),
        (&lane(&[done("p:1")]), STOPPED),
        (&lane(&[done("w:1"), done("p:1")]), GOES_ON),
    ])
    .await;
}

#[tokio::test]
async fn the_first_claim_with_a_key_wins_and_a_loser_stops_nobody() {
    check(&[
        (&[keyed("w:0", "k"), keyed("x:0", "k"), keyed("", "k")], GOES_ON),
        (&[keyed("x:0", "k"), keyed("w:0", "k")], DUPLICATE),
        (&[keyed("", "k"), claim("w:0", json!({ "key": "k", "beside": true }))], DUPLICATE),
        (&[keyed("x:0", "other"), keyed("w:0", "k")], GOES_ON),
        (&[keyed("x:0", ""), keyed("w:0", "")], GOES_ON),
        (&[keyed("w:0", "k"), keyed("x:0", "other")], STOPPED),
        (&[keyed("x:0", "k"), claim("w:0", json!({})), keyed("y:0", "k")], GOES_ON),
        // A retry is no new claim, whoever's it is.
        (&[keyed("w:0", "k"), keyed("x:0", "k"), keyed("w:0", "k")], GOES_ON),
        (&[keyed("x:0", "k"), keyed("w:0", "k"), keyed("w:0", "k")], DUPLICATE),
        (&[keyed("x:0", "k"), claim("w:0", json!({})), keyed("x:0", "k")], GOES_ON),
    ])
    .await;
}

#[tokio::test]
async fn a_key_is_taken_for_ten_minutes_of_entries_however_many() {
    let redis = Redis::start().await;
    let gateway = Gateway::on(&redis).await;
    let (now, (_, claim)) = (minutes_ago(0), keyed("", "k"));
    for (session, age, imported, expected) in [
        ("within", 600_000, None, DUPLICATE),
        ("past", 600_001, None, GOES_ON),
        ("copied", 1, Some(now - 600_001), GOES_ON),
        ("undated", 1, Some(0), DUPLICATE),
    ] {
        let mut first = Redis::xadd(session, &format!("{}-0", now - age), None, &claim);
        first.extend(imported.into_iter().flat_map(|time| ["imported".into(), time.to_string()]));
        let filler = |nth| Redis::xadd(session, &format!("{now}-{nth}"), None, &token("run"));
        let from = format!("{now}-3000");
        let mut own = Redis::xadd(session, &from, None, &claim);
        own.extend(["writer", "w", "index", "0"].map(String::from));
        redis.atomically([first].into_iter().chain((0..3000).map(filler)).chain([own]));
        assert_eq!(ask(&gateway, session, &from).await, expected, "{session}");
    }
}
