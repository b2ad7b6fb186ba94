//! What a chat shows beside a message: its time, author, model, `meta` and files.

use expect_test::expect;
use foldgate_projection::{Entry, Fold, Origin, Part, Parts, Selection, Targets, Window};
use serde_json::json;

use crate::{check, check_rows, lines, support::*, targets};

const PROMPT: &str = r#"{"type":"user/message","time":1500000000000,"data":{"content":"Hi"}}"#;

fn fold_from(origin: Origin) -> Fold {
    let mut fold = empty_fold();
    fold.push(Entry::new(origin, Some(PROMPT.as_bytes())));
    fold
}

#[test]
fn a_nodes_time_is_its_imports_or_else_its_entrys_or_else_its_events() {
    let imported =
        |time| Origin::Detailed { era: 0, id: (1_700_000_000_000, 0), imported: Some(time) };
    let origins = [
        imported(1_600_000_000_000),
        Origin::Stream(1_700_000_000_000, 3),
        Origin::Stream(7, 0),
        imported(0),
        Origin::Line(1),
    ];
    let times = origins
        .map(|origin| fold_from(origin).nodes(targets("chat"))[0].at.unwrap() / 100_000_000_000);
    assert_eq!(times, [16, 17, 15, 15, 15]);
}

#[test]
fn a_cursor_does_not_fit_the_same_events_at_other_times() {
    let mut client = Client::open(
        &mut fold_from(Origin::Stream(1_700_000_000_000, 0)),
        everything(),
        Window::All,
    );
    let mut later = fold_from(Origin::Stream(1_700_000_000_001, 0));
    client.resume(&mut later, Window::All);
    assert_eq!(client.nodes(), view(&later, everything()));
}

#[test]
fn meta_is_merged_onto_each_node_of_a_message_and_goes_with_it() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        {"type":"assistant/message","data":{"id":"m1","content":[{"type":"text","text":"Hello"},{"type":"tool-call","id":"c1","name":"ls"}]}}
        {"type":"message/update","data":{"id":"m1","meta":{"rating":1,"tags":{"a":1}}}}
        {"type":"message/update","data":{"id":"m1","meta":{"rating":null,"tags":{"b":2}}}}
        {"type":"message/update","data":{"id":"unknown","meta":{"rating":1}}}
        {"type":"chat/rewind","data":{"from":"m1"}}
        {"type":"assistant/message","data":{"id":"m1","content":"Again"}}
    "#;
    let (mut fold, mut metas) = (empty_fold(), Vec::new());
    let mut client = Client::open(&mut fold, everything(), Window::All);
    for event in lines(log) {
        push(&mut fold, event);
        client.poll(&mut fold);
        assert_eq!(client.nodes(), view(&fold, everything()));
        metas.push(
            json!(fold.nodes(targets("chat")).iter().map(|it| &it.meta).collect::<Vec<_>>())
                .to_string(),
        );
    }
    expect![[r#"
        [null]
        [null,null,null]
        [null,{"rating":1,"tags":{"a":1}},{"rating":1,"tags":{"a":1}}]
        [null,{"tags":{"a":1,"b":2}},{"tags":{"a":1,"b":2}}]
        [null,{"tags":{"a":1,"b":2}},{"tags":{"a":1,"b":2}}]
        [null]
        [null,null]"#]]
    .assert_eq(&metas.join("\n"));
}

#[test]
fn meta_past_its_limit_is_refused_whole_and_takes_nothing_from_the_history() {
    let update = |name: &str| {
        json!({ "type": "message/update", "data": { "id": "u1", "meta": { name: "x".repeat(3_000) } } }).to_string()
    };
    let mut fold = fold_of([
        r#"{"type":"user/message","data":{"id":"u1","content":"Hi"}}"#.into(),
        update("a"),
        update("b"),
    ]);
    let nodes = fold.nodes(targets("chat"));
    assert_eq!(
        nodes[0].meta.as_ref().unwrap().as_object().unwrap().keys().collect::<Vec<_>>(),
        ["a"]
    );
    expect![[r#""Skipped line 3: it would take meta over the limit of 4096 bytes.""#]]
        .assert_eq(&nodes[1].data["text"].to_string());
    assert_eq!(
        (fold.take_counts().panics, history(&fold, "anthropic")["incomplete"] == true),
        (0, false)
    );
}

#[test]
fn a_prompt_has_its_author_and_metadata_and_an_approval_its_first_answer() {
    let log = r#"
        {"type":"user/message","data":{"name":"Ann","metadata":{"tab":2},"content":[{"type":"text","text":"Hi"},{"type":"data-place","data":1}]}}
        {"type":"approval/asked","data":{"id":"q1"}}
        {"type":"approval/decided","data":{"id":"q1","outcome":"denied","by":"Bo","answer":"Too dear"}}
        {"type":"approval/decided","data":{"id":"q1","outcome":"approved","by":"Cy"}}
    "#;
    check_rows(
        log,
        expect![[r#"
        user {"text":"Hi","name":"Ann","metadata":{"tab":2}}
        approval {"status":"denied","by":"Bo","answer":"Too dear"}
    "#]],
    );
}

#[test]
fn a_turn_has_the_model_that_it_names_or_else_the_one_that_was_chosen() {
    let log = r#"
        {"type":"request/context","data":{"model":"small"}}
        {"type":"start"}
        {"type":"finish"}
        {"type":"user/message","data":{"content":"Hi"}}
        {"id":"a","model":"large","choices":[{"delta":{"role":"assistant"},"finish_reason":"stop"}]}
        {"type":"start"}
        {"type":"finish"}
    "#;
    check(
        log,
        expect![[r#"
        3 put turn:1 {"reason":"completed","model":"small"}
        4 put user:3 {"text":"Hi"}
        5 put turn:2 {"reason":"completed","model":"large"}
        7 put turn:3 {"reason":"completed"}
    "#]],
    );
}

#[test]
fn a_large_file_has_an_address_at_which_only_those_who_see_it_find_it() {
    let image = |letters: &str| json!({ "type": "image", "mediaType": "image/png", "data": letters.repeat(6_000) });
    let mut fold = fold_of([
        json!({ "type": "user/message", "data": { "id": "u1", "content": [image("YWFh")] } })
            .to_string(),
        json!({ "type": "tool/result", "data": { "callId": "c1", "content": [image("YmJi")] } })
            .to_string(),
    ]);
    let nodes = Client::open(&mut fold, targets("chat"), Window::All).nodes();
    let shown =
        [&nodes[0]["data"]["attachments"][0], &nodes[1]["data"]["result"]["attachments"][0]];
    expect![[r#"[{"type":"image","mediaType":"image/png","url":"data:image/png;base64,","href":"/v1/sessions/s1/files/e7ebbf818ccf97d833b0dc47b850b3bbcc12abdd204a32131f5ca6a5f6fca918","size":18000},{"/data/attachments/0/url":24022}]"#]].assert_eq(&json!([shown[0], nodes[0]["truncated"]]).to_string());
    let whole = &fold.nodes(targets("chat"))[0].data["attachments"][0];
    assert_eq!((whole["url"].as_str().unwrap().len(), &whole["href"]), (24_022, &shown[0]["href"]));

    let hashes = shown.map(|file| file["href"].as_str().unwrap().rsplit('/').next().unwrap());
    let found = |fold: &Fold, selection| {
        hashes.map(|hash| fold.file(hash, selection).map(|it| (it.bytes[0], it.bytes.len())))
    };
    let [a, b] = [b'a', b'b'].map(|letter| Some((letter, 18_000)));
    assert_eq!(found(&fold, targets("chat")), [a, b]);
    assert_eq!(found(&fold, targets("model")), [a, b]);
    assert_eq!(found(&fold, targets("status,tools")), [None, None]);
    assert_eq!(
        found(&fold, Selection::new(Targets::ALL, Parts::from_iter([Part::ToolResults]))),
        [a, None]
    );
    push(&mut fold, r#"{"type":"chat/delete","data":{"id":"u1"}}"#);
    assert_eq!(found(&fold, everything()), [None, b]);
}
