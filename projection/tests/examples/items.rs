//! The items of OpenAI's Responses, as other servers number and name them.

use expect_test::expect;
use serde_json::json;

use crate::{check_story, fold_of, lines, targets};

#[test]
fn items_are_known_by_id_when_the_index_is_missing_or_used_again() {
    let log = r#"
        {"type":"response.created","response":{"id":"r1"}}
        {"type":"response.reasoning_text.delta",@"item_id":"i1","delta":"Hm"}
        {"type":"response.output_item.added",@"item":{"type":"message","id":"i2"}}
        {"type":"response.output_item.added",@"item":{"type":"message","id":"i3"}}
        {"type":"response.output_text.delta",@"item_id":"i3","delta":"Two"}
        {"type":"response.output_text.delta",@"item_id":"i2","delta":"One"}
        {"type":"response.output_item.added",@"item":{"type":"function_call","call_id":"c1","name":"ls"}}
        {"type":"response.output_item.added",@"item":{"type":"function_call","call_id":"c2","name":"ls"}}
        {"type":"response.function_call_arguments.delta",@"item_id":"c1","delta":"1"}
        {"type":"response.function_call_arguments.delta",@"item_id":"c2","delta":"2"}
        ---
        {"type":"response.output_item.done",@"item":{"type":"function_call","call_id":"c1","name":"ls"}}
        {"type":"response.output_item.done",@"item":{"type":"function_call","call_id":"c2","name":"ls"}}
        {"type":"response.completed","response":{"id":"r1"}}
    "#;
    for index in ["", r#""output_index":0,"#, r#""output_index":-1,"#] {
        check_story(
            &log.replace('@', index),
            expect![[r#"
            running: (Hm) streaming | One streaming | Two streaming | ls(1) preparing | ls(2) preparing
            running: (Hm) | One | Two | ls(1) running | ls(2) running
        "#]],
        );
    }
}

#[test]
fn items_with_no_id_or_one_for_all_are_known_by_type_and_order() {
    let log = r#"
        {"type":"response.created","response":{"id":"r1"}}
        {"type":"response.output_item.added","item":{"type":"reasoning",@"summary":[]}}
        {"type":"response.output_item.added","item":{"type":"message",@"content":[]}}
        {"type":"response.reasoning_text.delta","delta":"Hm"}
        {"type":"response.output_text.delta","delta":"One"}
        {"type":"response.output_item.done","item":{"type":"message",@"content":[{"text":"One"}]}}
        {"type":"response.output_item.added","item":{"type":"message",@"content":[]}}
        {"type":"response.output_text.delta","delta":"Tw"}
        {"type":"response.completed","response":{"id":"r1","output":[{"type":"message",@"content":[{"text":"One"}]},{"type":"message",@"content":[{"text":"Two"}]}]}}
    "#;
    for id in ["", r#""id":"same","#] {
        check_story(
            &log.replace('@', id),
            expect![[r#"
            idle: (Hm) | One | Two | [completed]
        "#]],
        );
    }
}

#[test]
fn the_final_list_may_rename_items_and_number_their_parts_afresh() {
    let log = r#"
        {"type":"response.created","response":{"id":"r1"}}
        {"type":"response.reasoning_summary_text.delta","output_index":0,"item_id":"i1","summary_index":0,"delta":"Hm"}
        {"type":"response.output_text.delta","output_index":1,"item_id":"i2","content_index":2,"delta":"One"}
        {"type":"response.output_item.done","output_index":2,"item":{"type":"function_call","id":"i3","call_id":"c1","name":"ls","arguments":"{}"}}
        {"type":"response.completed","response":{"id":"r1","output":[{"type":"reasoning","id":"j1","content":[{"text":"Hm"}]},{"type":"message","id":"i2","content":[{"text":"One"}]},{"type":"function_call","id":"j3","call_id":"c1","name":"ls","arguments":"{}"},{"type":"message","id":"j4","content":[{"text":"Two"}]}]}}
    "#;
    check_story(
        log,
        expect![[r#"
        running: (Hm) | One | ls({}) running | Two
    "#]],
    );
}

#[test]
fn arguments_that_are_sent_again_show_once() {
    let log = r#"
        {"type":"response.output_item.added","output_index":0,"item":{"type":"function_call","call_id":"c1","name":"ls"}}
        {"type":"response.function_call_arguments.delta","output_index":0,"delta":"{\"a"}
        {"type":"response.function_call_arguments.delta","output_index":0,"delta":"{\"a\":1"}
        ---
        {"type":"response.function_call_arguments.delta","output_index":0,"delta":"{\"a\":1}{\"a\":1}"}
        {"type":"response.output_item.done","output_index":0,"item":{"type":"function_call","call_id":"c1","name":"ls"}}
    "#;
    check_story(
        log,
        expect![[r#"
        running: ls({"a":1) preparing
        running: ls({"a":1}) running
    "#]],
    );
}

#[test]
fn a_steered_response_leaves_its_turn_to_the_next() {
    let log = r#"
        {"type":"response.created","response":{"id":"r1"}}
        {"type":"response.output_text.delta","output_index":0,"delta":"North"}
        {"type":"response.incomplete","response":{"id":"r1","incomplete_details":{"reason":"steered"}}}
        ---
        {"type":"response.created","response":{"id":"r2"}}
        {"type":"response.output_text.delta","output_index":0,"delta":"South"}
        {"type":"response.completed","response":{"id":"r2"}}
    "#;
    check_story(
        log,
        expect![[r#"
        running: North
        idle: North | South | [completed]
    "#]],
    );
}

#[test]
fn items_with_an_agent_below_the_root_are_a_subagents() {
    let log = r#"
        {"type":"response.created","response":{"id":"r1"}}
        {"type":"response.output_item.done","output_index":0,"item":{"type":"multi_agent_call","call_id":"c1","action":"spawn_agent","arguments":"{}","agent":{"agent_name":"/root"}}}
        {"type":"response.output_item.done","output_index":1,"item":{"type":"multi_agent_call_output","call_id":"c1","output":[]}}
        {"type":"response.output_text.delta","output_index":2,"item_id":"i1","delta":"Fo","agent":{"agent_name":"/root/scout"}}
        {"type":"response.output_text.delta","output_index":3,"item_id":"i2","delta":"Waiting","agent":null}
        {"type":"response.output_text.delta","output_index":2,"item_id":"i1","delta":"und","agent":{"agent_name":"/root/scout"}}
        {"type":"response.completed","response":{"id":"r1","output":[{"type":"web_search_call","id":"c2","agent":{"agent_name":"/root/scout"}}]}}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: spawn_agent({}) completed | subagent | Found | Waiting | web_search() completed | [completed]
    "#]],
    );
    let nodes = json!(fold_of(lines(log)).nodes(targets("chat")));
    let is_scouts = |at: &usize| nodes[at]["location"]["subagent"] == "/root/scout";
    assert_eq!((0..6).filter(is_scouts).collect::<Vec<_>>(), [2, 4]);
    assert_eq!(nodes[1]["data"], json!({ "name": "scout", "status": "completed" }));
}
