//! What is particular to OpenAI's Responses and Chat Completions.

use expect_test::expect;

use crate::{check_rows, check_story, data_of, fold_of, lines};

#[test]
fn items_are_known_by_their_index_and_their_whole_text_wins() {
    let log = r#"
        {"type":"response.created","response":{"id":"r1"}}
        {"type":"response.reasoning_summary_text.delta","output_index":0,"summary_index":0,"delta":"One"}
        {"type":"response.reasoning_summary_text.delta","output_index":0,"summary_index":1,"delta":"Two"}
        {"type":"response.output_text.delta","output_index":2,"item_id":"x","delta":"He"}
        ---
        {"type":"response.output_item.done","output_index":2,"item":{"type":"message","id":"y","content":[{"text":"Hello"}]}}
        {"type":"response.output_item.done","output_index":3,"item":{"type":"function_call","id":"f","call_id":"c1","name":"ls","arguments":"{}"}}
        {"type":"response.completed","response":{"id":"r1","usage":{"input_tokens":10,"input_tokens_details":{"cached_tokens":4},"output_tokens":3}}}
        ---
        {"type":"function_call_output","call_id":"c1","output":"a.txt"}
        {"type":"response.created","response":{"id":"r2"}}
        {"type":"response.incomplete","response":{"id":"r2","incomplete_details":{"reason":"max_output_tokens"}}}
    "#;
    check_story(
        log,
        expect![[r#"
        running: (One) (Two) streaming | He streaming
        running: (One) (Two) | Hello | ls({}) running
        idle: (One) (Two) | Hello | ls({}) completed | ! The reply reached the model's output limit. | [max-tokens]
    "#]],
    );
    expect![[r#"{"inputTokens":6,"outputTokens":3,"cacheReadTokens":4,"cacheWriteTokens":0,"reasoningTokens":0}"#]].assert_eq(&data_of(&fold_of(lines(log)), "turn")["usage"].to_string());
}

#[test]
fn an_mcp_approval_waits_for_its_answer_and_the_call_comes_after() {
    let log = r#"
        {"type":"response.created","response":{"id":"r1"}}
        {"type":"response.output_item.done","output_index":0,"item":{"type":"mcp_approval_request","id":"q1","name":"rm","arguments":"{}"}}
        {"type":"response.completed","response":{"id":"r1"}}
        ---
        {"type":"mcp_approval_response","approval_request_id":"q1","approve":true}
        {"type":"response.created","response":{"id":"r2"}}
        {"type":"response.output_item.done","output_index":0,"item":{"type":"mcp_call","id":"c1","name":"rm","arguments":"{}","error":"Locked","approval_request_id":"q1"}}
        {"type":"response.completed","response":{"id":"r2"}}
    "#;
    check_story(
        log,
        expect![[r#"
        waiting: q1? pending
        idle: q1? approved | rm({}) failed | [completed]
    "#]],
    );
}

#[test]
fn a_failure_that_is_reported_twice_shows_once() {
    let log = r#"
        {"type":"response.created","response":{"id":"r1"}}
        {"type":"error","sequence_number":1,"error":{"code":"quota","message":"No credit"}}
        {"type":"response.failed","response":{"id":"r1","error":{"message":"No credit"}}}
    "#;
    check_story(
        log,
        expect![[r#"
        failed: ! No credit | [error]
    "#]],
    );
}

#[test]
fn a_chunk_needs_no_role_index_or_id_and_usage_may_follow_the_finish() {
    let log = r#"
        {"id":"","choices":[]}
        {"id":"a","choices":[{"delta":{"reasoning_content":"Hm","reasoning":"Hm"}}]}
        {"id":"a","choices":[{"delta":{"content":[{"type":"text","text":"Looking"}]}}]}
        {"id":"a","choices":[{"delta":{"tool_calls":[{"function":{"name":"ls","arguments":"1"}},{"function":{"name":"cat","arguments":"2"}}]},"finish_reason":"stop"}]}
        ---
        {"id":"b","choices":[{"delta":{"content":"Fou"},"finish_reason":"length"}]}
        {"id":"b","choices":[],"usage":{"prompt_tokens":5.0,"completion_tokens":"2","total_tokens":10,"completion_tokens_details":{"reasoning_tokens":3}}}
    "#;
    check_story(
        log,
        expect![[r#"
        running: (Hm) Looking | ls(1) running | cat(2) running
        idle: (Hm) Looking | ls(1) completed | cat(2) completed | Fou | ! The reply reached the model's output limit. | [max-tokens]
    "#]],
    );
    expect![[r#"{"inputTokens":5,"outputTokens":5,"cacheReadTokens":0,"cacheWriteTokens":0,"reasoningTokens":3}"#]].assert_eq(&data_of(&fold_of(lines(log)), "turn")["usage"].to_string());
}

#[test]
fn citations_that_every_chunk_repeats_show_once() {
    let log = r#"
        {"id":"a","choices":[{"delta":{"content":"Owls"}}],"citations":["https://example.com/"]}
        {"id":"a","choices":[{"delta":{"content":" hoot"},"finish_reason":"stop"}],"citations":["https://example.com/"]}
    "#;
    check_rows(
        log,
        expect![[r#"
        assistant {"status":"complete","blocks":[{"type":"text","text":"Owls hoot"},{"type":"source","url":"https://example.com/"}]}
    "#]],
    );
}
