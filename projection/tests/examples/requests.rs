//! What the model APIs share: logged requests, retries, and responses that are stopped.

use expect_test::expect;

use crate::{check_story, data_of, fold_of, lines};

#[test]
fn a_conversation_of_request_messages_alone_is_whole() {
    let log = r#"
        {"role":"system","content":"Be brief"}
        {"role":"user","content":"List"}
        {"role":"assistant","content":"Looking"}
        {"role":"assistant","content":null,"tool_calls":[{"id":"c1","function":{"name":"ls","arguments":"{}"}}]}
        {"role":"tool","tool_call_id":"c1","content":"a.txt"}
        {"type":"function_call","call_id":"c2","name":"cat","arguments":"{}"}
        {"type":"function_call_output","call_id":"c2","output":"Hi"}
        {"role":"assistant","content":"It says hi"}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: context | > List | Looking | ls({}) completed | cat({}) completed | It says hi | [completed]
    "#]],
    );
}

#[test]
fn a_reply_that_the_next_request_sends_back_is_not_shown_again() {
    let log = r#"
        {"id":"a","choices":[{"delta":{"content":"Looking"}}]}
        {"id":"a","choices":[{"delta":{"tool_calls":[{"id":"c1","function":{"name":"ls"}}]},"finish_reason":"tool_calls"}]}
        {"role":"tool","tool_call_id":"c1","content":"a.txt"}
        {"role":"assistant","content":"Looking","tool_calls":[{"id":"c1","function":{"name":"ls"}}]}
        {"id":"b","choices":[{"delta":{"content":"One file"},"finish_reason":"stop"}]}
        {"role":"assistant","content":"One file"}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: Looking | ls() completed | One file | [completed]
    "#]],
    );
}

#[test]
fn a_request_that_is_made_again_goes_on_with_its_turn() {
    let log = r#"
        {"type":"turn/start"}
        {"id":"a","choices":[{"delta":{"content":"Hal"}}]}
        {"error":{"message":"Overloaded"}}
        ---
        {"id":"a","choices":[{"delta":{"content":"Whole"},"finish_reason":"stop"}]}
        {"type":"turn/end"}
    "#;
    check_story(
        log,
        expect![[r#"
        failed: Hal interrupted | ! Overloaded | [error]
        idle: Hal interrupted | ! Overloaded | Whole | [completed]
    "#]],
    );
}

#[test]
fn the_rest_of_a_stopped_response_begins_no_turn() {
    let log = r#"
        {"type":"response.created","response":{"id":"r1"}}
        {"type":"response.output_text.delta","output_index":0,"delta":"Hal"}
        {"type":"run/end","data":{"reason":"aborted"}}
        {"type":"response.output_text.delta","output_index":0,"delta":"f"}
        {"type":"response.output_item.done","output_index":1,"item":{"type":"function_call","call_id":"c1","name":"rm","arguments":"{}"}}
        {"type":"response.completed","response":{"id":"r1"}}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: Half interrupted | [aborted] | rm({}) interrupted
    "#]],
    );
}

#[test]
fn the_rest_of_a_response_is_no_answer_to_the_next_prompt() {
    let log = r#"
        {"id":"a","choices":[{"delta":{"content":"Hal"}}]}
        {"role":"user","content":"Two"}
        {"id":"a","choices":[{"delta":{"content":"f"}}]}
        {"id":"a","choices":[{"delta":{"tool_calls":[{"id":"c1","function":{"name":"rm"}}]},"finish_reason":"tool_calls"}]}
        ---
        {"type":"message_start","message":{"id":"m1"}}
        {"type":"content_block_delta","index":0,"delta":{"text":"Sec"}}
        {"role":"user","content":"Three"}
        {"type":"content_block_delta","index":0,"delta":{"text":"ond"}}
        {"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"c2","name":"rm"}}
        {"type":"message_delta","delta":{"stop_reason":"tool_use"}}
        {"type":"message_stop"}
        ---
        {"id":"b","choices":[{"delta":{"content":"Third"},"finish_reason":"stop"}]}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: Half interrupted | [interrupted] | > Two
        idle: Half interrupted | [interrupted] | > Two | Second interrupted | [interrupted] | > Three
        idle: Half interrupted | [interrupted] | > Two | Second interrupted | [interrupted] | > Three | Third | [completed]
    "#]],
    );
}

#[test]
fn a_prompt_may_be_logged_just_after_its_response_has_begun() {
    let log = r#"
        {"id":"a","choices":[{"delta":{"tool_calls":[{"id":"c1","function":{"name":"ls"}}]},"finish_reason":"tool_calls"}]}
        {"type":"message_start","message":{"id":"m1"}}
        {"role":"user","content":"Two"}
        {"type":"content_block_delta","index":0,"delta":{"text":"Second"}}
        {"type":"message_delta","delta":{"stop_reason":"end_turn"}}
        {"type":"message_stop"}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: ls() completed | [completed] | > Two | Second | [completed]
    "#]],
    );
}

#[test]
fn an_applications_own_events_with_these_names_are_left_alone() {
    let log = r#"
        {"type":"user","name":"Ada"}
        {"type":"result","score":3}
        {"type":"system","load":1}
        {"type":"progress","data":{"done":1}}
        {"type":"ping","from":"app"}
        {"type":"response.saved"}
        {"type":"message","text":"Hi"}
        {"jsonrpc":"2.0","id":1,"method":"tools/list"}
    "#;

    let mut fold = fold_of(lines(log));
    assert_eq!((fold.take_counts().unclaimed, data_of(&fold, "run").is_null()), (8, true));
}
