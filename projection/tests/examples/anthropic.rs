//! What is particular to Anthropic's Messages API.

use expect_test::expect;
use serde_json::json;

use crate::{check_rows, check_story, data_of, fold_of, lines};

#[test]
fn a_turn_goes_on_through_a_clients_call_and_later_counts_replace_earlier_ones() {
    let log = r#"
        {"role":"user","content":"Weather?"}
        {"type":"message_start","message":{"id":"m1","usage":{"input_tokens":5,"output_tokens":1}}}
        {"type":"content_block_delta","index":0,"delta":{"thinking":"Ask"}}
        {"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"c1","name":"sky","input":{}}}
        {"type":"content_block_delta","index":1,"delta":{"partial_json":"[1]"}}
        ---
        {"type":"content_block_stop","index":1}
        {"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"input_tokens":7,"output_tokens":9}}
        {"type":"message_stop"}
        ---
        {"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"No data","is_error":true}]}
        {"type":"message_start","message":{"id":"m2","usage":{"input_tokens":20,"cache_read_input_tokens":100}}}
        {"type":"content_block_delta","index":0,"delta":{"text":"Unknown"}}
        {"type":"message_delta","delta":{"stop_reason":"end_turn"}}
        {"type":"message_stop"}
    "#;
    check_story(
        log,
        expect![[r#"
        running: > Weather? | (Ask) | sky([1]) preparing
        running: > Weather? | (Ask) | sky([1]) running
        idle: > Weather? | (Ask) | sky([1]) failed | Unknown | [completed]
    "#]],
    );
    expect![[r#"{"inputTokens":27,"outputTokens":9,"cacheReadTokens":100,"cacheWriteTokens":0,"reasoningTokens":0}"#]].assert_eq(&data_of(&fold_of(lines(log)), "turn")["usage"].to_string());
}

#[test]
fn a_call_whose_result_is_not_logged_has_run_once_the_model_is_asked_again() {
    let log = r#"
        {"type":"message_start","message":{"id":"m1","content":[{"type":"tool_use","id":"c1","name":"now","input":{}}],"stop_reason":"tool_use"}}
        {"type":"message_stop"}
        ---
        {"type":"message_start","message":{"id":"m2"}}
        {"type":"content_block_delta","index":0,"delta":{"text":"Noon"}}
        {"type":"message_delta","delta":{"stop_reason":"max_tokens"}}
        {"type":"message_stop"}
    "#;
    check_story(
        log,
        expect![[r#"
        running: now({}) running
        idle: now({}) completed | Noon | ! The reply reached the model's output limit. | [max-tokens]
    "#]],
    );
}

#[test]
fn a_hosted_call_outlasts_its_message_and_shows_nothing_encrypted() {
    let log = r#"
        {"type":"message_start","message":{"id":"m1"}}
        {"type":"content_block_start","index":0,"content_block":{"type":"server_tool_use","id":"s1","name":"web_search","input":{"query":"owls"}}}
        {"type":"content_block_stop","index":0}
        {"type":"message_delta","delta":{"stop_reason":"pause_turn"}}
        {"type":"message_stop"}
        {"type":"message_start","message":{"id":"m2"}}
        {"type":"content_block_start","index":0,"content_block":{"type":"web_search_tool_result","tool_use_id":"s1","content":[{"title":"Owls","encrypted_content":"Zm9v"}]}}
        {"type":"content_block_start","index":1,"content_block":{"type":"redacted_thinking","data":"Zm9v"}}
        {"type":"content_block_start","index":2,"content_block":{"type":"text","text":""}}
        {"type":"content_block_delta","index":2,"delta":{"citation":{"url":"https://example.com/","title":"Owls","encrypted_index":"Zm9v"}}}
        {"type":"content_block_delta","index":2,"delta":{"text":"They hoot"}}
        {"type":"content_block_start","index":3,"content_block":{"type":"web_fetch_tool_result","tool_use_id":"s2","content":{"type":"web_fetch_tool_error","error_code":"too_long"}}}
        {"type":"message_delta","delta":{"stop_reason":"end_turn"}}
        {"type":"message_stop"}
    "#;
    check_rows(
        log,
        expect![[r#"
        tool {"callId":"s1","name":"web_search","arguments":"{\"query\":\"owls\"}","status":"completed","result":{"text":"[{\"title\":\"Owls\"}]"},"subCalls":[]}
        assistant {"status":"complete","blocks":[{"type":"text","text":"They hoot"},{"type":"source","name":"Owls","url":"https://example.com/"}]}
        tool {"callId":"s2","name":"","arguments":"","status":"failed","error":"too_long","subCalls":[]}
    "#]],
    );
}

#[test]
fn a_refusal_says_why_and_a_compaction_has_its_summary() {
    let log = r#"
        {"type":"message_start","message":{"id":"m1"}}
        {"type":"content_block_start","index":0,"content_block":{"type":"compaction","content":null}}
        {"type":"content_block_delta","index":0,"delta":{"content":"So far"}}
        {"type":"message_delta","delta":{"stop_reason":"refusal","stop_details":{"explanation":"Unsafe"}}}
        {"type":"message_stop"}
    "#;
    check_rows(
        log,
        expect![[r#"
        compaction {"summary":"So far"}
        notice {"code":"refusal","text":"Unsafe"}
    "#]],
    );
}

#[test]
fn a_whole_message_completes_a_stream_that_broke_off_and_is_not_shown_twice() {
    let log = r#"
        {"type":"message_start","message":{"id":"m1"}}
        {"type":"content_block_delta","index":0,"delta":{"text":"Hel"}}
        {"type":"message","id":"m1","model":"claude","content":[{"type":"text","text":"Hello"}],"stop_reason":"end_turn"}
        ---
        {"type":"message","id":"m1","model":"claude","content":[{"type":"text","text":"Hello"}],"stop_reason":"end_turn"}
        ---
        {"role":"user","content":"Again"}
        {"type":"message","id":"m2","model":"claude","content":"Hi","stop_reason":"end_turn"}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: Hello | [completed]
        idle: Hello | [completed]
        idle: Hello | [completed] | > Again | Hi | [completed]
    "#]],
    );
}

#[test]
fn the_calls_decide_whether_a_turn_goes_on_whatever_the_stop_reason_says() {
    let log = r#"
        {"type":"message_start","message":{"id":"m1","content":[{"type":"tool_use","id":"c1","name":"now","input":{}}]}}
        {"type":"message_delta","delta":{"stop_reason":"end_turn"}}
        {"type":"message_stop"}
        ---
        {"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"12"}]}
        {"type":"message_start","message":{"id":"m2"}}
        {"type":"content_block_delta","index":0,"delta":{"text":"Noon"}}
        {"type":"message_delta","delta":{"stop_reason":"tool_use"}}
        {"type":"message_stop"}
        ---
        {"type":"message","id":"m3","model":"claude","content":"Or so","stop_reason":"end_turn"}
        ---
        {"role":"user","content":"Again"}
        {"type":"message","id":"m4","model":"claude","content":[{"type":"tool_use","id":"c2","name":"now","input":{}}],"stop_reason":"max_tokens"}
    "#;
    check_story(
        log,
        expect![[r#"
        running: now({}) running
        idle: now({}) completed | Noon | [completed]
        idle: now({}) completed | Noon | Or so | [completed]
        idle: now({}) completed | Noon | Or so | [completed] | > Again | now({}) interrupted | ! The reply reached the model's output limit. | [max-tokens]
    "#]],
    );
}

#[test]
fn a_reply_that_the_server_timed_out_goes_on_in_the_next_response() {
    let log = r#"
        {"type":"message","id":"m1","model":"claude","content":"Half","stop_reason":"server_timeout"}
        ---
        {"type":"message","id":"m2","model":"claude","content":"Rest","stop_reason":"end_turn"}
    "#;
    check_story(
        log,
        expect![[r#"
        running: Half
        idle: Half | Rest | [completed]
    "#]],
    );
}

#[test]
fn output_that_breaks_its_schema_fails_the_turn_until_it_is_asked_for_again() {
    let log = r#"
        {"type":"message","id":"m1","model":"claude","content":[{"type":"tool_use","id":"c1","name":"now","input":{}}],"stop_reason":"schema_enforcement_failed"}
        ---
        {"type":"message","id":"m2","model":"claude","content":"Noon","stop_reason":"end_turn"}
    "#;
    check_story(
        log,
        expect![[r#"
        failed: now({}) interrupted | ! The model's output did not match its schema. | [error]
        idle: now({}) interrupted | ! The model's output did not match its schema. | Noon | [completed]
    "#]],
    );
}

#[test]
fn a_result_that_is_logged_ahead_of_its_call_shares_its_card() {
    let log = r#"
        {"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"12"}]}
        {"type":"message","id":"m1","model":"claude","content":[{"type":"tool_use","id":"c1","name":"now","input":{"zone":1}}],"stop_reason":"tool_use"}
        {"type":"message","id":"m2","model":"claude","content":"Noon","stop_reason":"end_turn"}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: now({"zone":1}) completed | Noon | [completed]
    "#]],
    );
}

#[test]
fn arguments_that_are_sent_again_show_once_however_the_deltas_are_merged() {
    let arguments = |deltas: &[&str]| {
        let delta = |json| json!({ "type": "content_block_delta", "index": 0, "delta": { "partial_json": json } });
        let stop = json!({ "type": "content_block_stop", "index": 0 });
        let events = deltas.iter().map(delta).chain([stop]).map(|event| event.to_string());
        data_of(&fold_of(events), "tool")["arguments"].clone()
    };
    let whole = r#"{"a":{"b":"}\"é"}}"#;
    let cumulative: Vec<_> = (1..=whole.len()).filter_map(|end| whole.get(..end)).collect();
    for deltas in [&[r#"{"a": "#, &whole[5..], whole][..], &[&whole[..5], whole], &cumulative] {
        assert_eq!(arguments(deltas), whole);
        assert_eq!(arguments(&[&deltas.concat()]), whole);
    }
    for deltas in [[r#"{"a":"#, r#"{"a":1}}"#], [r#"{"a":1}"#, r#"{"a":2}"#], [r#"{"a":"#, "[1]"]] {
        assert_eq!(arguments(&deltas), deltas.concat());
    }
}
