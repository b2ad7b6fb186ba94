//! Tool cards, and the summary of them.

use expect_test::expect;

use serde_json::json;

use crate::{check, check_rows, check_targets, support::fold_of, targets};

#[test]
fn a_card_appears_with_its_first_argument_and_ends_with_its_result() {
    let log = r#"
        {"type":"assistant/chunk","data":{"chunk":{"type":"tool-call-delta","index":0,"id":"c1","name":"read","argumentsDelta":"{\"path\":"}}}
        {"type":"assistant/chunk","data":{"chunk":{"type":"tool-call-delta","index":0,"id":"c1","name":"read","argumentsDelta":"\"a\"}"}}}
        {"type":"tool/call","data":{"callId":"c1","name":"read","arguments":"{\"path\": \"a\"}"}}
        {"type":"tool/result","data":{"message":{"role":"tool","toolCallId":"c1","content":[{"type":"text","text":"Hi"}]},"meta":{"lines":1}}}
    "#;
    check(
        log,
        expect![[r#"
        1 put tool:c1 {"callId":"c1","name":"read","arguments":"{\"path\":","status":"preparing","subCalls":[]}
        2 append tool:c1 /data/arguments "\"a\"}"
        3 set tool:c1 /data/status "running"
        4 set tool:c1 /data/status "completed"
        4 set tool:c1 /data/result {"text":"Hi","meta":{"lines":1}}
    "#]],
    );
}

#[test]
fn nested_calls_go_under_their_parent_and_end_with_the_step() {
    let log = r#"
        {"type":"tool/call","data":{"callId":"c1","name":"script"}}
        {"type":"tool/code-dispatch-start","data":{"rootCallId":"c1","parentCallId":"c1","subCallId":"s1","name":"map","arguments":{"n": 1}}}
        {"type":"tool/code-dispatch","data":{"rootCallId":"c1","parentCallId":"s1","subCallId":"s2","name":"ls","isError":true,"content":"No"}}
        {"type":"step/end"}
    "#;
    check(
        log,
        expect![[r#"
        1 put tool:c1 {"callId":"c1","name":"script","arguments":"","status":"running","subCalls":[]}
        2 set tool:c1 /data/subCalls/0 {"callId":"s1","name":"map","arguments":"{\"n\":1}","status":"running","subCalls":[]}
        3 set tool:c1 /data/subCalls/0/subCalls/0 {"callId":"s2","name":"ls","arguments":"","status":"failed","result":{"text":"No"},"subCalls":[]}
        4 set tool:c1 /data/status "interrupted"
        4 set tool:c1 /data/subCalls/0/status "interrupted"
    "#]],
    );
}

#[test]
fn a_refused_call_is_denied_and_an_undispatched_one_abandoned() {
    let log = r#"
        {"type":"tool/call","data":{"callId":"c1","name":"rm"}}
        {"type":"approval/asked","data":{"id":"q1","callId":"c1"}}
        {"type":"approval/decided","data":{"id":"q1","outcome":"rejected"}}
        {"type":"assistant/chunk","data":{"chunk":{"type":"tool-call-delta","index":0,"id":"c2","name":"ls"}}}
        {"type":"step/end"}
    "#;
    check(
        log,
        expect![[r#"
            1 put tool:c1 {"callId":"c1","name":"rm","arguments":"","status":"running","subCalls":[]}
            2 set tool:c1 /data/status "awaiting-approval"
            2 put approval:q1 {"status":"pending","callId":"c1","toolName":"rm"}
            3 set tool:c1 /data/status "running"
            3 set approval:q1 /data/status "denied"
            4 put tool:c2 {"callId":"c2","name":"ls","arguments":"","status":"preparing","subCalls":[]}
            5 set tool:c1 /data/status "denied"
            5 set tool:c2 /data/status "abandoned"
        "#]],
    );
}

#[test]
fn one_call_id_in_three_steps_is_three_cards() {
    let log = r#"
        {"type":"tool/call","data":{"step":1,"callId":"c","name":"one"}}
        {"type":"tool/result","data":{"callId":"c","content":"1"}}
        {"type":"tool/call","data":{"step":2,"callId":"c","name":"two"}}
        {"type":"tool/result","data":{"callId":"c","content":"2"}}
        {"type":"tool/call","data":{"step":3,"callId":"c","name":"three"}}
    "#;
    check_rows(
        log,
        expect![[r#"
        tool {"callId":"c","name":"one","arguments":"","status":"completed","result":{"text":"1"},"subCalls":[]}
        tool {"callId":"c","name":"two","arguments":"","status":"completed","result":{"text":"2"},"subCalls":[]}
        tool {"callId":"c","name":"three","arguments":"","status":"running","subCalls":[]}
    "#]],
    );
}

#[test]
fn the_repeated_start_of_an_open_call_is_one_card() {
    let log = r#"
        {"type":"tool/call","data":{"callId":"c","name":"ls","arguments":"{}"}}
        {"type":"tool/call","data":{"callId":"c","id":"item-7","name":"ls","arguments":"{}"}}
        {"type":"tool/result","data":{"callId":"c","content":"a.txt"}}
    "#;
    check_rows(
        log,
        expect![[r#"
        tool {"callId":"c","name":"ls","arguments":"{}","status":"completed","result":{"text":"a.txt"},"subCalls":[]}
    "#]],
    );
}

#[test]
fn the_summary_lists_open_calls_and_counts_the_rest() {
    let log = r#"
        {"type":"tool/call","data":{"callId":"c1","name":"ls"}}
        {"type":"tool/call","data":{"callId":"c2","name":"ls"}}
        {"type":"tool/result","data":{"callId":"c1","content":"a.txt"}}
        {"type":"tool/result","data":{"callId":"c2","content":"No","isError":true}}
    "#;
    check_targets(
        "tools",
        log,
        expect![[r#"
        1 put tools:session {"open":[{"callId":"c1","name":"ls","status":"running"}],"counts":{}}
        2 set tools:session /data/open/1 {"callId":"c2","name":"ls","status":"running"}
        3 set tools:session /data/open [{"callId":"c2","name":"ls","status":"running"}]
        3 set tools:session /data/counts/ls {"completed":1}
        4 set tools:session /data/open []
        4 set tools:session /data/counts/ls/failed 1
    "#]],
    );
}

#[test]
fn twenty_interleaved_calls_with_results_in_reverse_stay_in_start_order() {
    let delta = |n, text: &str| json!({ "type": "TOOL_CALL_ARGS", "toolCallId": n, "delta": text });
    let starts = (0..20).map(|n| json!({ "type": "TOOL_CALL_START", "toolCallId": n }));
    let deltas = (0..20).map(|n| delta(n, "in ")).chain((0..20).map(|n| delta(n, &n.to_string())));
    let results = (0..20).rev().map(
        |n| json!({ "type": "TOOL_CALL_RESULT", "toolCallId": n, "content": format!("out {n}") }),
    );
    let fold = fold_of(starts.chain(deltas).chain(results).map(|event| event.to_string()));

    let cards = fold.nodes(targets("chat"));
    assert_eq!(cards.len(), 20);
    for (n, card) in cards.iter().enumerate() {
        assert_eq!(card.data["arguments"], format!("in {n}"));
        assert_eq!(card.data["result"]["text"], format!("out {n}"));
        assert_eq!(card.data["status"], "completed");
    }
}
