//! Lists that are filtered by label, by words of the title, or by stalls.

use serde_json::{Value, json};

use crate::support::{Gateway, Redis, Stream, View, Watches, events::*, index::*, tokens::*};

const SETTINGS: [(&str, &str); 3] = [INDEX, WITH_SECRET, ("stall-after", "1s")];

macro_rules! on_memory_and_redis {
    ($($name:ident,)*) => {
        mod on_memory {$(
            #[tokio::test]
            async fn $name() {
                super::$name(&super::Gateway::start(&super::SETTINGS).await).await;
            }
        )*}
        mod on_redis {$(
            #[tokio::test]
            async fn $name() {
                let redis = super::Redis::start().await;
                super::$name(&super::Gateway::on_with(&redis, &super::SETTINGS).await).await;
            }
        )*}
    };
}

on_memory_and_redis! {
    a_filtered_list_is_live_keeps_its_window_full_and_resumes,
    a_search_follows_titles_and_a_feed_follows_stalls,
    labels_and_searches_are_only_text,
    nothing_of_another_user_reaches_a_token_by_any_filter,
    a_bad_filter_is_refused_with_its_cause,
}

fn label(name: &str, is_set: bool) -> Value {
    event("session/update", json!({ "labels": { name: is_set } }))
}

fn title(text: &str) -> Value {
    event("session/title", json!({ "title": text }))
}

fn backend() -> String {
    sign(json!({ "sessions": ["*"], "publish": true, "erase": true }))
}

fn encode(token: &str, parameters: &[(&str, &str)]) -> String {
    let mut query = url::form_urlencoded::Serializer::new(String::new());
    query.append_pair("token", token).extend_pairs(parameters).finish()
}

async fn write(gateway: &Gateway, session: &str, events: &[Value]) {
    gateway.append_as(&backend(), session, events).await;
}

async fn follow(gateway: &Gateway, parameters: &[(&str, &str)], view: View) -> Stream {
    gateway.live_list(&encode(&backend(), parameters), view).await
}

/// Waits until a list of everybody's sessions has this many.
async fn until_count(gateway: &Gateway, parameters: &[(&str, &str)], count: usize) {
    gateway.until_list(&encode(&backend(), parameters), |list| list.nodes.len() == count).await;
}

async fn a_filtered_list_is_live_keeps_its_window_full_and_resumes(gateway: &Gateway) {
    for number in 0..8 {
        let events = [prompt("Hi"), label("pinned", number % 2 == 1)];
        write(gateway, &format!("a:{number}"), &events).await;
    }
    until_count(gateway, &[("label", "pinned")], 4).await;
    let filter = |window| [("label", "pinned,-archived"), ("window", window)];
    let mut list = follow(gateway, &filter("2"), View::default()).await;
    list.until(|list| list.ids() == ["a:5", "a:7"] && list.has_earlier).await;
    write(gateway, "a:6", &[label("pinned", true)]).await;
    list.until(|list| list.ids() == ["a:5", "a:6", "a:7"]).await;
    write(gateway, "a:5", &[label("archived", true)]).await;
    write(gateway, "a:7", &[label("pinned", false)]).await;
    list.until(|list| list.ids() == ["a:3", "a:6"] && list.has_earlier).await;

    let mut same = follow(gateway, &filter("1"), list.view.clone()).await;
    assert_eq!(same.next().await.data, json!({ "position": 0, "hasEarlier": true, "ops": [] }));
    let mut more = follow(gateway, &filter("3"), list.view.clone()).await;
    more.next().await;
    // `a:0` is earlier, but does not match.
    assert_eq!((more.view.ids(), more.view.has_earlier), (vec!["a:1", "a:3", "a:6"], false));

    gateway.erasing("a:1").bearer_auth(backend()).send().await.unwrap().error_for_status().unwrap();
    list.until(|list| !list.has_earlier).await;
    write(gateway, "a:0", &[label("pinned", true)]).await;
    list.until(|list| list.ids() == ["a:3", "a:6"] && list.has_earlier).await;
    more.until(|list| list.ids() == ["a:0", "a:3", "a:6"] && !list.has_earlier).await;
    assert_eq!(list.snapshots(), ["open"]);
}

async fn a_search_follows_titles_and_a_feed_follows_stalls(gateway: &Gateway) {
    let watches = json!([
        { "tag": "search", "summaries": "a:", "q": "OFFSITE zurich", "label": ["-archived"] },
        { "tag": "stalled", "summaries": "a:", "state": "stalled", "label": [] },
        { "tag": "feed", "summaries": "a:", "state": ["waiting", "stalled"], "q": "" },
        { "tag": "running", "summaries": "a:", "state": "running", "label": "" },
    ]);
    let mut lists = Watches::open(gateway.watching(&watches).bearer_auth(backend())).await;
    write(gateway, "a:1", &[prompt("Plan the Zürich offsite"), start()]).await;
    write(gateway, "a:2", &[prompt("Trains to Zürich"), start(), ask()]).await;
    write(gateway, "a:3", &[event("heartbeat", json!({}))]).await;
    lists.until("search", |list| list.ids() == ["a:1"]).await;
    lists.until("stalled", |list| list.ids() == ["a:1"]).await;
    lists.until("feed", |list| list.ids() == ["a:1", "a:2"]).await;
    lists.until("running", |list| list.summary("a:1")["stalled"] == true).await;

    write(gateway, "a:1", &[title("Dinner"), end("aborted")]).await;
    write(gateway, "a:2", &[title("Offsites near Zu\u{308}rich")]).await;
    lists.until("search", |list| list.ids() == ["a:2"]).await;
    lists.until("stalled", |list| list.nodes.is_empty()).await;
    lists.until("feed", |list| list.ids() == ["a:2"]).await;
}

async fn labels_and_searches_are_only_text(gateway: &Gateway) {
    let labels = [
        "*", "a*", "ab", "Ab", " ab", "a:b", "a\"'\\", "%2C", "a+b&q=", "é", "e\u{301}", "仕事",
        "a-",
    ];
    let titles =
        ["2*3", "at 10:30", "one,two", "say \"hi\"", "[a-z]", "50%", "Привет", "東京の会議"];
    let searches = ["*", ":", ",", "\"", "[a-z]", "%", "ПРИВЕТ", "会議"];
    for (number, name) in labels.iter().enumerate() {
        let text = titles.get(number).unwrap_or(&"plain");
        write(
            gateway,
            &format!("a:{number}"),
            &[title(text), label(name, true), label("all", true)],
        )
        .await;
    }
    until_count(gateway, &[("label", "all")], labels.len()).await;
    let list = async |name, value: &str| gateway.list(&encode(&backend(), &[(name, value)])).await;
    for (number, name) in labels.iter().enumerate() {
        let session = format!("a:{number}");
        assert_eq!(list("label", name).await.ids(), [&session], "{name}");
        let others = list("label", &format!("all,-{name}")).await;
        assert!(others.nodes.len() == labels.len() - 1 && others.summary(&session).is_null());
    }
    for (number, search) in searches.iter().enumerate() {
        assert_eq!(list("q", search).await.ids(), [&format!("a:{number}")], "{search}");
    }
    for (name, value, count) in [("label", "", 13), ("q", " ", 13), ("label", "ab,-ab", 0)] {
        assert_eq!(list(name, value).await.nodes.len(), count);
    }
}

/// Every answer is the same, byte for byte, before and after other users have sessions that match.
async fn nothing_of_another_user_reaches_a_token_by_any_filter(gateway: &Gateway) {
    let stalled_with = |text: &str| {
        let labels = json!({ "pinned": true, "*": true, "bo:*": true, "\"秘\"": true, text: true });
        let update = event("session/update", json!({ "labels": labels, "meta": { "note": text } }));
        [update, prompt(&format!("{text} *:,\"秘\" plan")), start()]
    };
    let others = ["a", "a-:1", "al:1", "b:10", "b:2", "bo:1", "team", "teams", "team:1", "z:a:1"];
    let mut tokens = Vec::new();
    for (scope, session) in [("a:*", "a:1"), ("b:1", "b:1"), ("team-*", "team-1")] {
        write(gateway, session, &stalled_with("own")).await;
        tokens.push((sign(json!({ "sessions": [scope] })), session));
    }
    until_count(gateway, &[("state", "stalled")], 3).await;
    let mut filters = vec![("state", "stalled")];
    let labels = ["pinned", "-pinned", "*", "-*", "bo:*", "\"秘\"", "secret", "-own", "pinned,*"];
    filters.extend(labels.map(|it| ("label", it)));
    filters.extend(["plan", "secret", "*", ":", ",", "\"秘\"", "bo:"].map(|it| ("q", it)));
    let answers = async || {
        let mut answers = Vec::new();
        for ((token, _), filter) in
            tokens.iter().flat_map(|it| filters.iter().map(move |f| (it, f)))
        {
            for window in ["0", "1", "all"] {
                let query = encode(token, &[*filter, ("window", window)]);
                answers.push(gateway.json(&format!("/v1/summaries/view?{query}")).await);
            }
        }
        answers
    };
    let alone = answers().await;
    assert!(alone.iter().any(|it| it["nodes"][0]["data"]["meta"]["note"] == "own"));

    let mut streams = Vec::new();
    for (token, _) in &tokens {
        let watch = |(tag, (name, value)): (usize, &(&str, &str))| json!({ "tag": tag.to_string(), "summaries": "", *name: value, "window": 1 });
        let watches = Value::from_iter(filters.iter().enumerate().map(watch));
        streams.push(Watches::open(gateway.watching(&watches).bearer_auth(token)).await);
    }
    for session in others {
        write(gateway, session, &stalled_with("secret")).await;
    }
    until_count(gateway, &[("state", "stalled")], 3 + others.len()).await;
    assert_eq!(answers().await, alone);

    // Another's cursor names a floor, and gives nothing more.
    let foreign = gateway.list(&encode(&backend(), &[("label", "secret")])).await;
    for ((token, session), mut watches) in tokens.iter().zip(streams) {
        let query = encode(token, &[("label", "secret")]);
        let mut resumed = gateway.live_list(&query, foreign.clone()).await;
        assert_eq!(resumed.next().await.data["nodes"], json!([]));
        let path = format!("/v1/summaries/view?{query}&prefix=bo:");
        assert_refused(gateway.request(&path), 403, "no session").await;

        // This makes the user's own session the newest, with all the others' earlier than it.
        write(gateway, session, &[prompt("More"), label("done", true)]).await;
        watches
            .until("1", |list| list.summary(session)["labels"].to_string().contains("done"))
            .await;
        for view in watches.views.values() {
            assert!(!view.has_earlier && view.ids().iter().all(|id| id == session));
        }
        assert!(!String::from_utf8_lossy(&watches.stream.bytes).contains("secret"));
        let newest = gateway.list(&encode(token, &[("label", "pinned"), ("window", "1")])).await;
        assert_eq!((newest.ids(), newest.has_earlier), (vec![*session], false));
    }
}

async fn a_bad_filter_is_refused_with_its_cause(gateway: &Gateway) {
    let view = |name, value: &str| {
        gateway.request(&format!("/v1/summaries/view?{}", encode(&backend(), &[(name, value)])))
    };
    let labels = |count| vec![format!("-{}", "長".repeat(64)); count].join(",");
    for bad in ["-", "--a", "a,", ",", &"a".repeat(65)] {
        assert_refused(view("label", bad), 400, "1 to 64 characters").await;
    }
    assert_refused(view("label", &["a"; 33].join(",")), 400, "32 labels at most").await;
    assert_refused(view("q", &"é".repeat(201)), 400, "200 characters at most").await;
    assert_refused(view("state", "stuck"), 400, "`stalled`").await;
    for (name, value) in
        [("label", labels(2)), ("label", ["a"; 32].join(",")), ("q", "é".repeat(200))]
    {
        assert_eq!(status(view(name, &value)).await, 200);
    }

    let bad = [
        ("label", json!(["a,b"])),
        ("label", json!([""])),
        ("label", json!({})),
        ("label", json!(["-"])),
        ("q", json!(["a", "b"])),
    ];
    for (name, value) in bad {
        let watches = json!([{ "tag": "t", "summaries": "", name: value }]);
        let mut watches = Watches::open(gateway.watching(&watches).bearer_auth(backend())).await;
        let end = watches.end_of("t").await;
        assert!(
            end["reason"] == "invalid" && end.to_string().contains(&format!("`{name}`")),
            "{end}"
        );
    }
}

#[tokio::test]
async fn a_list_says_that_it_is_incomplete_just_while_its_own_user_has_too_many_sessions() {
    let redis = Redis::start().await;
    redis.append_old("a:plain", 1, &[prompt("Hi")]);
    for session in ["a:0", "b:0"] {
        redis.append_old(session, 0, &[label("pinned", true)]);
    }
    let gateway = Gateway::on_with(&redis, &SETTINGS).await;
    gateway.until_metric("foldgate_index_sweeps_total", 1.0).await;
    copy_in_index(&redis, "plain", 10_000);
    let [many, few] = ["a:*", "b:*"]
        .map(|scope| encode(&sign(json!({ "sessions": [scope] })), &[("label", "pinned")]));
    gateway.until_list(&few, |list| list.ids() == ["b:0"] && !list.has_earlier).await;

    let view = gateway.json(&format!("/v1/summaries/view?{many}")).await;
    assert!(view["incomplete"] == true && view["hasEarlier"] == true && view["nodes"] == json!([]));
    let mut list = gateway.live_list(&many, View::default()).await;
    assert_eq!(list.next_of("ping").await.data["incomplete"], true);
    redis.run::<()>(&["DEL", &Redis::key("a:plain")]);
    list.until_frame(|frame, _| frame.event == "ping" && frame.data["incomplete"].is_null()).await;
    assert_eq!((list.view.ids(), list.view.has_earlier), (vec!["a:0"], false));
}

/// Gives the index more sessions like `a:NAME`. To sweep as many logs would take a debug build long.
fn copy_in_index(redis: &Redis, name: &str, copies: usize) {
    let key = |part| redis.index_keys().into_iter().find(|key| key.ends_with(part)).unwrap();
    let (records, order) = (key("records"), key("order"));
    let record: String = redis.run(&["HGET", &records, &format!("a:{name}")]);
    let members: Vec<String> = redis.run(&["ZRANGE", &order, "0", "-1"]);
    let (mut set, mut add) = (vec!["HSET".into(), records], vec!["ZADD".into(), order]);
    for copy in 1..=copies {
        set.extend([format!("a:{copy}"), record.clone()]);
        for start in members.iter().filter_map(|member| member.strip_suffix(name)) {
            add.extend(["0".into(), format!("{start}{copy}")]);
        }
    }
    redis.atomically([set, add]);
}
