//! A session's labels and `meta`.

use expect_test::expect;
use foldgate_projection::{Fold, Limits, driver::changes_only_tags, event::Tags};
use serde_json::{Value, json};

use crate::{
    check_targets, data_of, lines, prompt, story,
    support::{empty_fold, fold_of, push, push_written, registry},
};

fn update(data: Value) -> String {
    json!({ "type": "session/update", "data": data }).to_string()
}

fn labels(names: impl IntoIterator<Item: Into<String>>) -> String {
    update(json!({ "labels": Value::from_iter(names.into_iter().map(|it| (it.into(), true))) }))
}

fn tags(fold: &Fold) -> Value {
    json!(fold.outline().tags)
}

#[test]
fn labels_are_set_and_cleared_and_meta_is_merged() {
    check_targets(
        "status",
        r#"{"type":"session/update","data":{"labels":{"pinned":true,"archived":false,"Zürich: *":true}}}
           {"type":"session/update","data":{"labels":{"pinned":true}}}
           {"type":"session/update","data":{"meta":{"read_at":5,"look":{"colour":"red","gone":null}}}}
           {"type":"session/update","data":{"labels":{"pinned":null},"meta":{"look":{"icon":[1]}}}}
           {"type":"session/update","data":{"labels":{"Zürich: *":false},"meta":null}}"#,
        expect![[r#"
            1 put session:session {"labels":["Zürich: *","pinned"]}
            3 set session:session /data/meta {"read_at":5,"look":{"colour":"red"}}
            4 set session:session /data/labels ["Zürich: *"]
            4 set session:session /data/meta/look/icon [1]
            5 put session:session {}
        "#]],
    );
}

#[test]
fn an_update_past_a_limit_changes_nothing_and_says_why() {
    let full = [labels((0..32).map(|n| n.to_string())), update(json!({ "meta": { "a": 1 } }))];
    let events = [
        labels(["one too many"]),
        labels([""]),
        labels(["a,b"]),
        labels(["-a"]),
        labels(["語".repeat(65)]),
        update(json!({ "labels": ["pinned"] })),
        update(json!({ "labels": { "0": "no" } })),
        update(json!({ "meta": 1 })),
        update(json!({ "meta": { "a": null, "$serde_json::private::RawValue": 1 } })),
        update(json!({ "labels": { "0": false }, "meta": { "b": "x".repeat(4083) } })),
    ];
    let told = events.map(|event| {
        let fold = fold_of(full.iter().chain([&event]));
        assert_eq!(tags(&fold), tags(&fold_of(&full)));
        story(&fold) + "\n"
    });
    expect![[r#"
        no run: ! Skipped line 3: it would take the session over the limit of 32 labels.
        no run: ! Skipped line 3: it is malformed for its type: expected labels of 1 to 64 characters, with no comma and no leading `-`.
        no run: ! Skipped line 3: it is malformed for its type: expected labels of 1 to 64 characters, with no comma and no leading `-`.
        no run: ! Skipped line 3: it is malformed for its type: expected labels of 1 to 64 characters, with no comma and no leading `-`.
        no run: ! Skipped line 3: it is malformed for its type: expected labels of 1 to 64 characters, with no comma and no leading `-`.
        no run: ! Skipped line 3: it is malformed for its type: expected a map.
        no run: ! Skipped line 3: it is malformed for its type: expected a boolean.
        no run: ! Skipped line 3: it is malformed for its type: expected a map.
        no run: ! Skipped line 3: it is malformed for its type: expected meta with no reserved key.
        no run: ! Skipped line 3: it would take meta over the limit of 4096 bytes.
    "#]].assert_eq(&told.concat());

    let longest = "語".repeat(64);
    let at_limits = update(
        json!({ "labels": { "0": false, &longest: true }, "meta": { "b": "x".repeat(4082) } }),
    );
    let fold = fold_of(full.iter().chain([&at_limits]));
    assert_eq!((story(&fold), &tags(&fold)["labels"][31]), ("no run:".into(), &json!(longest)));
}

#[test]
fn it_moves_nothing_else_and_counts_from_a_writer_whose_run_was_replaced() {
    let mut fold = empty_fold();
    push_written(&mut fold, "old", 0, r#"{"type":"run/claim"}"#);
    push_written(&mut fold, "new", 0, r#"{"type":"run/claim"}"#);
    push_written(&mut fold, "new", 1, r#"{"type":"start"}"#);
    let mut before = fold.outline();
    push_written(&mut fold, "old", 1, labels(["a"]));
    push(&mut fold, labels(["b"]));
    before.tags.labels = vec!["a".into(), "b".into()];
    assert_eq!(fold.outline(), before);
}

#[test]
fn a_checkpoint_and_a_settled_log_go_on_from_them_and_a_copy_has_none() {
    let first = update(json!({ "labels": { "secret": true }, "meta": { "note": "secret" } }));
    let log = [prompt("Hi"), r#"{"type":"session/title","data":{"title":"T"}}"#.into(), first];
    let fold = fold_of(&log);
    let restored = empty_fold().restore(&fold.checkpoint().unwrap()).unwrap();
    for mut later in [restored, fold_of(fold.settle().unwrap())] {
        assert_eq!(tags(&later), tags(&fold));
        push(&mut later, update(json!({ "labels": { "b": true }, "meta": { "n": 1 } })));
        let both = json!({ "title": "T", "labels": ["b", "secret"], "meta": { "note": "secret", "n": 1 } });
        assert_eq!(data_of(&later, "session"), both);
    }
    for through in [None, Some("Hi")] {
        assert!(!fold_of(&log).into_copy(through).unwrap().concat().contains("secret"));
    }
}

#[test]
fn a_settled_log_cannot_pass_the_limits() {
    let log = [labels(["mine"]), update(json!({ "meta": { "a": "short" } }))];
    for (honest, forged) in [("mine", "a,b".into()), ("short", "x".repeat(5000))] {
        let settled = fold_of(&log).settle().unwrap();
        let fold = fold_of(settled.iter().map(|event| event.replace(honest, &forged)));
        assert_eq!(tags(&fold), json!({}));
        assert!(story(&fold).contains("Skipped"));
    }
}

#[test]
fn changing_them_with_no_fold_gives_what_a_fold_does() {
    let plain = [
        update(json!({ "labels": { "a": true }, "meta": { "x": 1, "y": 2, "z": 3 } })),
        labels((0..32).map(|n| n.to_string())),
        update(json!({ "meta": { "x": null, "w": [1.5, "é"] } })),
        update(json!({ "meta": { "big": "x".repeat(5000) } })),
        update(json!({})),
    ];
    let (mut fold, mut alone, limits) = (empty_fold(), Tags::default(), Limits::default());
    for event in &plain {
        push(&mut fold, event);
        assert!(registry().change_tags(&mut alone, event.as_bytes(), &limits), "{event}");
        assert_eq!(alone, fold.outline().tags);
    }
    let others = r#"{"type":"session/update","seq":9,"data":{"labels":{"b":true}}}
        {"type":"session/update","data":{"labels":{"-":true}}}
        {"type":"session/title","data":{"title":"session/update"}}
        {"jsonrpc":"2.0","method":"session/update","params":{}}"#;
    for event in lines(others) {
        assert!(!registry().change_tags(&mut alone, event.as_bytes(), &limits));
    }
    let mut tight = Limits::default();
    tight.event_bytes = 20;
    assert!(!registry().change_tags(&mut alone, labels(["b"]).as_bytes(), &tight));
    assert_eq!(alone, fold.outline().tags);
}

#[test]
fn any_update_changes_only_tags_even_a_bad_one_or_one_with_more_members() {
    let updates = r#"{"type":"session/update","seq":9,"time":5,"data":{"labels":{"b":true}}}
        {"data":{"labels":{"a,b":true}},"type":"session/update"}
        {"type":"session/update"}"#;
    let others = r#"{"type":"session/title","data":{"title":"session/update"}}
        {"type":"data-note","data":{"type":"session/update"}}
        {"jsonrpc":"2.0","method":"session/update","params":{}}"#;
    for (events, expected) in [(updates, true), (others, false)] {
        for event in lines(events) {
            assert_eq!(changes_only_tags(event.as_bytes()), expected, "{event}");
        }
    }
}

#[test]
fn a_check_refuses_an_update_that_no_session_could_take() {
    let check =
        |event: String| Limits::default().check(event.as_bytes()).map_err(|it| it.to_string());
    let meta = |bytes| update(json!({ "meta": { "gone": null, "a": "x".repeat(bytes) } }));
    let many = |count| labels((0..count).map(|n: u8| n.to_string()));
    assert_eq!([check(meta(4088)), check(many(32))], [Ok(()), Ok(())]);
    assert_eq!(check(meta(4089)), Err("would take meta over the limit of 4096 bytes".into()));
    assert_eq!(check(many(33)), Err("would take the session over the limit of 32 labels".into()));
}
