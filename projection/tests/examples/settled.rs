//! Settled logs and copies.
//!
//! `fixtures/settled-1/` has one in the first format, and what it showed then. Users store such logs,
//! so those files are never written again.

use std::collections::BTreeSet;

use expect_test::expect;
use foldgate_projection::{
    Entry, Fold, HistoryFormat, Limits, Origin, Registry,
    driver::{NotSettled, Unfinished, carried_counts},
};
use serde_json::{Value, json};

use crate::{data_of, lines, story, support::*};

const STORED: &str = include_str!("../fixtures/settled-1/log.jsonl");
const SHOWN: &str = include_str!("../fixtures/settled-1/shown.json");

const TRIP: &str = r#"
    {"type":"session/title","data":{"title":"A trip"}}
    {"type":"user/message","data":{"id":"u1","content":"Where?"}}
    {"type":"assistant/message","data":{"id":"m0","content":"Paris"}}
    {"type":"user/message","data":{"id":"u1","content":"Where?"}}
    {"type":"start","messageId":"m1"}
    {"type":"text-delta","id":"0","delta":"Oslo"}
    {"type":"finish"}
    {"type":"message/update","data":{"id":"m1","meta":{"rating":1}}}
    {"type":"STATE_SNAPSHOT","snapshot":{"city":"Oslo"}}
    {"type":"user/message","data":{"id":"u2","content":"Book it"}}
    {"type":"start","messageId":"m2"}
    {"type":"tool-input-available","toolCallId":"c1","toolName":"book","input":{}}
    {"type":"tool-approval-request","toolCallId":"c1","approvalId":"q1"}
    {"type":"text-delta","id":"0","delta":"One mom"}
    {"type":"prompt/queued","data":{"id":"u3","content":"And a hotel"}}
"#;

fn prepared(log: &str) -> Fold {
    let mut fold = empty_fold();
    fold.prepare_to_settle();
    push_all(&mut fold, lines(log));
    fold
}

fn copy(log: &str, through: Option<&str>) -> (Fold, String) {
    let events = prepared(log).into_copy(through).unwrap();
    (fold_of(&events), events.concat())
}

/// Whether `now` has all that `then` has. A later release may add members to any object.
fn has_all(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(name, then)| now.get(name).is_some_and(|now| has_all(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| has_all(now, then))
        }
        _ => now == then,
    }
}

#[test]
fn a_stored_one_shows_what_it_showed() {
    let mut fold = fold_of(lines(STORED));
    let then: Value = serde_json::from_str(SHOWN).unwrap();
    assert!(has_all(&json!(view(&fold, everything())), &then["nodes"]));
    for (format, then) in then["histories"].as_object().unwrap() {
        assert!(has_all(&history(&fold, format), then), "{format}");
    }
    assert_eq!(fold.take_counts().bad, 0);
}

/// A field that is renamed would quietly take its default, and the view alone might not show that.
#[test]
fn every_field_of_a_stored_one_is_still_read() {
    fn add_names(value: &Value, path: &str, names: &mut BTreeSet<String>) {
        match value {
            Value::Object(members) => members.iter().for_each(|(name, it)| {
                add_names(it, &format!("{path}/{}", name.trim_matches(char::is_numeric)), names)
            }),
            Value::Array(items) => items.iter().for_each(|item| add_names(item, path, names)),
            Value::String(json) if path.starts_with("/data/memories/") && json.starts_with('{') => {
                add_names(&serde_json::from_str(json).unwrap(), path, names)
            }
            _ => _ = names.insert(path.into()),
        }
    }
    let [now, then] = [&prepared(STORED).settle().unwrap().join("\n"), STORED].map(|log| {
        let mut names = BTreeSet::new();
        lines(log)
            .for_each(|event| add_names(&serde_json::from_str(event).unwrap(), "", &mut names));
        names
    });
    assert!(then.contains("/data/memories/AI SDK/message_id"));
    assert_eq!(&then - &now, BTreeSet::new());
}

#[test]
fn a_stored_one_goes_on_from_its_approval_and_its_versions() {
    let mut fold = fold_of(lines(STORED));
    push_written(&mut fold, "w1", 3, r#"{"type":"user/message","data":{"content":"A retry"}}"#);
    let answer = r#"
        {"type":"approval/decided","data":{"id":"q7","outcome":"approved"}}
        {"type":"start","messageId":"m7"}
        {"type":"data-progress","id":"p","data":1}
        {"type":"tool-output-available","toolCallId":"c7","output":"Booked"}
        {"type":"finish"}
    "#;
    (60..)
        .zip(lines(answer))
        .for_each(|(index, event)| push_written(&mut fold, "w1", index, event));
    expect![[r#"idle: > Plan my trip | retry | plan | (Trains first.) Looking. | search({"to": "Bergen"}) completed | workflow | subagent | deploy | [completed] | command | > And the weather in May? | Mild. | [completed] | > Write it down | Written. | compaction | [completed] | > List the tasks | TaskCreate({"subject":"Pack"}) completed | plan | Listed. | [completed] | > Any seats? | seats={"free":4} | ! The railway did not answer. | [error] | ! Skipped entry 1790000051000-0: it is not an object with a type. | > Book it | progress=1 | book({"seat":12}) completed | q7? approved | [blocked] | [completed]"#]].assert_eq(&story(&fold));
    assert_eq!(data_of(&fold, "turn")["metadata"], json!({ "cost": 1 }));

    for list in ["prompt", "answer"] {
        let prompt = fold.nodes(everything()).into_iter().find(|node| node.id == "u2").unwrap();
        let version = &prompt.data["versions"][list]["ids"][0];
        push(
            &mut fold,
            json!({ "type": "chat/switch", "data": { "version": version } }).to_string(),
        );
    }
    assert!(
        story(&fold).contains("> And the weather? | (West coast.) Rain. | [completed] | deploy |")
    );
    let answer = fold.nodes(everything()).into_iter().rfind(|node| node.kind == "assistant");
    assert_eq!(answer.unwrap().meta, Some(json!({ "rating": -1 })));
    assert!(history(&fold, "anthropic").to_string().contains("c2lnbmVk"));
}

#[test]
fn a_copy_has_only_what_the_chat_shows() {
    let (fold, stored) = copy(TRIP, None);
    expect!["idle: > Where? | Oslo | [completed] | > Book it | book({}) interrupted | q1? cancelled | One mom interrupted | [interrupted]"].assert_eq(&story(&fold));
    assert_eq!(data_of(&fold, "session")["title"], "A trip");
    assert_eq!(data_of(&fold, "state")["value"]["city"], "Oslo");
    for word in ["Paris", "rating", "hotel", "versions"] {
        assert!(!stored.contains(word), "{word}");
    }
}

#[test]
fn a_copy_ends_with_the_message_that_it_is_given() {
    let stories = ["u1", "m1", "u2"].map(|id| {
        let (fold, stored) = copy(TRIP, Some(id));
        assert!(
            ["A trip", "city", "book\"", "mom", "m2", "q1"].iter().all(|it| !stored.contains(it))
        );
        story(&fold) + "\n"
    });
    expect![[r#"
        idle: > Where?
        idle: > Where? | Oslo | [completed]
        idle: > Where? | Oslo | [completed] | > Book it
    "#]]
    .assert_eq(&stories.concat());
    for id in ["m0", "nobody"] {
        assert!(matches!(prepared(TRIP).into_copy(Some(id)), Err(NotSettled::UnknownMessage)));
    }
}

#[test]
fn a_copy_gives_the_model_the_messages_in_place_of_any_summary() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"My PIN is 1234"}}
        {"type":"user/message","data":{"id":"u2","content":"Hello"}}
        {"type":"message","id":"m1","role":"assistant","stop_reason":"end_turn","content":[{"type":"compaction","content":"The PIN is 1234."},{"type":"text","text":"Hi"}]}
        {"type":"compaction","id":"z1","encrypted_content":"1234"}
        {"type":"chat/delete","data":{"id":"u1"}}
    "#;
    let (fold, stored) = copy(log, None);
    assert!(!stored.contains("PIN") && !stored.contains(r#"\"1234"#));
    for format in HistoryFormat::ALL {
        let history = history(&fold, format);
        assert_eq!(history["messages"].as_array().unwrap().len(), 2, "{history}");
    }
}

#[test]
fn a_copy_through_one_of_two_answers_side_by_side_has_nothing_of_the_later() {
    let fold = || {
        let mut fold = prepared("");
        let answer = |id: &str, text: &str| {
            [
                json!({ "type": "run/claim", "data": { "beside": true } }),
                json!({ "type": "user/message", "data": { "id": "u1", "content": "Hi" } }),
                json!({ "type": "start", "messageId": id }),
                json!({ "type": "text-delta", "id": "0", "delta": text }),
                json!({ "type": "finish" }),
            ]
        };
        for (index, (one, two)) in (0..).zip(answer("m1", "One").iter().zip(answer("m2", "Two"))) {
            push_written(&mut fold, "a", index, one.to_string());
            push_written(&mut fold, "b", index, two.to_string());
        }
        fold
    };
    let stories = ["m1", "m2"].map(|id| story(&fold_of(fold().into_copy(Some(id)).unwrap())));
    assert_eq!(
        stories,
        ["idle: > Hi | One | [completed]", "idle: > Hi | One | Two | [completed] | [completed]"]
    );
}

#[test]
fn a_summary_that_is_deleted_and_steering_that_is_discarded_leave_no_word() {
    let logs = [
        r#"
        {"type":"user/message","surfaceOp":{"op":"replace","start":0,"end":0},"data":{"id":"s","content":"Marked","source":{"kind":"compact-checkpoint"}}}
        {"type":"chat/delete","data":{"id":"s"}}
        "#,
        r#"
        {"type":"system","subtype":"compact_boundary","uuid":"s","parentUuid":null,"sessionId":"x"}
        {"type":"user","isCompactSummary":true,"uuid":"t","parentUuid":"s","sessionId":"x","message":{"role":"user","content":"Marked"}}
        {"type":"chat/delete","data":{"id":"s"}}
        "#,
        r#"
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"compaction_update","compactionId":"s","status":"completed","summary":[{"type":"text","text":"Marked"}]}}}
        {"type":"chat/delete","data":{"id":"s"}}
        "#,
        r#"
        {"jsonrpc":"2.0","id":1,"method":"session/prompt","params":{"messageId":"u2","prompt":[{"type":"text","text":"Go"}]}}
        {"jsonrpc":"2.0","id":2,"method":"_session/steering","params":{"prompt":[{"type":"text","text":"Marked"}]}}
        {"type":"chat/rewind","data":{"from":"u2","discard":true}}
        "#,
    ];
    for log in logs {
        let mut fold = prepared(&crate::prompt("Hi"));
        let events: Vec<_> = lines(log).collect();
        let (edit, earlier) = events.split_last().unwrap();
        push_all(&mut fold, earlier);
        assert!(fold.settle().unwrap().concat().contains("Marked"), "{log}");
        push(&mut fold, edit);
        assert!(!fold.settle().unwrap().concat().contains("Marked"), "{log}");
        assert_eq!(crate::history(&fold), ["Hi"]);
    }
}

#[test]
fn a_plugins_events_stay_as_they_are_while_its_node_does() {
    let log = r#"
        {"type":"user/message","seq":0,"data":{"id":"u1","content":"Ship it"}}
        {"type": "deploy/started", "seq":1, "data":{"deployId":"d1","service":"api"}}
        {"type":"nobody/knows","seq":2}
        {"type":"user/message","seq":3,"data":{"id":"u2","content":"And the site"}}
        {"type":"deploy/started","seq":4,"data":{"deployId":"d2","service":"site"}}
        {"type":"deploy/log","seq":5,"data":{"deployId":"d1","line":"Done"}}
        {"type":"chat/rewind","seq":6,"data":{"from":"u2","discard":true}}
    "#;
    let events = prepared(log).settle().unwrap();
    let own: Vec<_> = events.iter().filter(|event| !event.contains("settled/")).collect();
    assert_eq!(own, [1, 5].map(|nth| lines(log).nth(nth).unwrap()));

    let mut fold = fold_of(&events);
    push(&mut fold, r#"{"type":"deploy/log","seq":7,"data":{"deployId":"d1","line":"!"}}"#);
    assert_eq!(data_of(&fold, "deploy"), json!({ "service": "api", "log": "Done!" }));

    let (copy, stored) = copy(log, None);
    assert_eq!(data_of(&copy, "deploy"), json!({ "service": "api", "log": "Done" }));
    assert!(!stored.contains("deployId"));

    let mut without_plugin = Fold::new("s1", Registry::built_in(), Limits::default());
    push_all(&mut without_plugin, &events);
    assert_eq!(story(&without_plugin), "idle: > Ship it");
}

#[test]
fn rows_keep_their_times_and_the_session_its_place_in_lists() {
    let mut fold = prepared("");
    for (nth, event) in (0..).zip(lines(TRIP).take(7)) {
        fold.push(Entry::new(Origin::Stream(1_790_000_000_000 + nth, 0), Some(event.as_bytes())));
    }
    let fold_at = |events: &[String]| {
        let mut fold = empty_fold();
        for (nth, event) in (0..).zip(events) {
            fold.push(Entry::new(Origin::Stream(1_800_000_000_000, nth), Some(event.as_bytes())));
        }
        fold
    };
    let times =
        |fold: &Fold| fold.nodes(crate::targets("chat")).iter().map(|it| it.at).collect::<Vec<_>>();
    let settled = fold_at(&fold.settle().unwrap());
    assert_eq!(times(&settled), [3, 5, 6].map(|nth| Some(1_790_000_000_000 + nth)));
    assert_eq!(settled.outline(), fold.outline());
    assert_eq!(settled.milestones().collect::<Vec<_>>(), fold.milestones().collect::<Vec<_>>());

    let copy = fold_at(&fold.into_copy(None).unwrap());
    assert_eq!(times(&copy), times(&settled));
    assert_eq!(copy.outline().updated, Some(Origin::Stream(1_800_000_000_000, 0)));
}

#[test]
fn a_stopped_writer_a_taken_key_and_a_deleted_id_stay_so() {
    let mut fold = prepared("");
    let before = [
        ("a", 0, r#"{"type":"run/claim","data":{"key":"k"}}"#),
        ("a", 1, r#"{"type":"user/message","data":{"id":"u1","content":"Oops"}}"#),
        ("b", 0, r#"{"type":"run/end","data":{"reason":"aborted"}}"#),
        ("b", 1, r#"{"type":"chat/delete","data":{"id":"u1"}}"#),
    ];
    before
        .into_iter()
        .for_each(|(writer, index, event)| push_written(&mut fold, writer, index, event));
    let events = fold.settle().unwrap();
    let counts = [("a", 2), ("b", 2)].map(|(writer, next)| (Some(writer.into()), next));
    assert_eq!(carried_counts(events.last().unwrap().as_bytes()).unwrap(), counts);

    let mut fold = fold_of(events);
    let after = [
        ("a", 2, r#"{"type":"user/message","data":{"content":"From the stopped worker"}}"#),
        ("c", 0, r#"{"type":"run/claim","data":{"key":"k"}}"#),
        ("c", 1, r#"{"type":"user/message","data":{"content":"From the second tab"}}"#),
        ("d", 0, r#"{"type":"user/message","data":{"id":"u1","content":"Oops"}}"#),
        ("d", 1, r#"{"type":"user/message","data":{"content":"New"}}"#),
    ];
    after
        .into_iter()
        .for_each(|(writer, index, event)| push_written(&mut fold, writer, index, event));
    assert_eq!(story(&fold), "idle: [aborted] | > New");
}

#[test]
fn one_that_is_not_whole_or_not_first_says_so() {
    let events = prepared(TRIP).into_copy(Some("m1")).unwrap();
    let (start, rest) = (&events[0], &events[1..]);
    let mut trimmed = empty_fold();
    trimmed.head_was_trimmed();
    push_all(&mut trimmed, &events[2..]);
    let mut cut = fold_of(&events[..2]);
    assert_eq!(cut.unfinished(), Some(Unfinished::SettledLog));
    push(&mut cut, crate::prompt("More"));
    let second = fold_of([&crate::prompt("First")].into_iter().chain(&events));
    let newer =
        fold_of([&start.replace(r#""version":1"#, r#""version":2"#)].into_iter().chain(rest));
    let far = fold_of([r#"{"type":"settled/row","data":{"row":4000000000}}"#]);
    let stories = [trimmed, cut, second, newer, far].map(|fold| story(&fold) + "\n");
    expect![[r#"
        idle: ! Earlier events are no longer in the log. | Oslo | [completed]
        idle: > Where? | ! The end of the conversation above is missing from the log. | > More
        idle: > First | ! Skipped line 2: it is part of a settled log, which can only begin a session.
        no run: ! Skipped line 1: it begins a settled log of a later release.
        no run: ! Skipped line 1: it is malformed for its type: expected the next row.
    "#]].assert_eq(&stories.concat());
}

#[test]
fn a_row_that_no_entry_could_hold_is_refused() {
    let mut limits = Limits::default();
    limits.event_bytes = 4000;
    let mut fold = Fold::new("s1", Registry::built_in(), limits);
    let delta = json!({ "type": "text-delta", "id": "0", "delta": "x".repeat(3000) }).to_string();
    push_all(&mut fold, [&delta, &delta]);
    let error = fold.settle().unwrap_err().to_string();
    assert_eq!(error, "an event of the settled log is over the limit of 4000 bytes");
}

#[test]
fn the_most_frequent_unknown_types_are_listed_among_many_rare_ones() {
    let name = |nth: usize| {
        if nth.is_multiple_of(5) { format!("common{}", nth % 15) } else { format!("rare{nth}") }
    };
    let fold = fold_of((0..3001).map(|nth| json!({ "type": name(nth) }).to_string()));
    let names: Vec<_> = fold.unclaimed_types().into_iter().map(|(name, _)| name).collect();
    assert_eq!((names.len(), fold.unclaimed()), (10, 3001));
    assert!(names[..3].iter().all(|name| name.starts_with("common")), "{names:?}");
}
