//! Which reply a piece of text joins, and which message a data part is in.

use expect_test::expect;

use crate::{check_rows, check_story};

#[test]
fn text_after_a_call_is_below_it_though_its_message_never_ended() {
    let log = r#"
        {"type":"TEXT_MESSAGE_START","messageId":"m"}
        {"type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":"Before"}
        {"type":"TOOL_CALL_START","toolCallId":"c1","toolCallName":"ls"}
        {"type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":" and beside"}
        {"type":"TOOL_CALL_END","toolCallId":"c1"}
        {"type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":"After"}
        {"type":"TEXT_MESSAGE_END","messageId":"m"}
    "#;
    check_story(
        log,
        expect![[r#"
        running: Before and beside | ls() running | After
    "#]],
    );
}

#[test]
fn the_same_holds_for_a_part_that_stays_open() {
    let log = r#"
        {"type":"text-start","id":"0"}
        {"type":"text-delta","id":"0","delta":"Before"}
        {"type":"tool-input-available","toolCallId":"c1","toolName":"rm","input":{}}
        {"type":"tool-output-available","toolCallId":"c1","output":"ok"}
        {"type":"text-delta","id":"0","delta":"After"}
        {"type":"finish"}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: Before | rm({}) completed | After | [completed]
    "#]],
    );
}

#[test]
fn a_native_message_does_not_repeat_what_stands_above_its_call() {
    let log = r#"
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":0,"text":"Before. "}}}
        {"type":"tool/call","data":{"callId":"c1","name":"ls"}}
        {"type":"tool/result","data":{"callId":"c1","content":"ok"}}
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":0,"text":"Aft"}}}
        ---
        {"type":"assistant/message","data":{"content":"Before. After."}}
        ---
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":0,"text":"Next"}}}
        {"type":"tool/call","data":{"callId":"c2","name":"ls"}}
        {"type":"assistant/message","data":{"content":"Other"}}
    "#;
    check_story(
        log,
        expect![[r#"
        no run: Before. | ls() completed | Aft streaming
        no run: Before. | ls() completed | After.
        no run: Before. | ls() completed | After. | Next | ls() running | Other
    "#]],
    );
}

#[test]
fn a_native_message_that_comes_after_its_call_settles_its_text_in_place() {
    let log = r#"
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":0,"text":"Before"}}}
        {"type":"tool/call","data":{"callId":"c1","name":"ls"}}
        {"type":"assistant/message","data":{"content":"Before"}}
    "#;
    check_story(
        log,
        expect![[r#"
        no run: Before | ls() running
    "#]],
    );
}

#[test]
fn another_agents_call_does_not_split_a_reply() {
    let log = r#"
        {"type":"TEXT_MESSAGE_START","messageId":"m"}
        {"type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":"One "}
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c1","toolCallName":"rm","delta":"{}","subagentRunId":"s"}
        {"type":"TOOL_CALL_END","toolCallId":"c1","subagentRunId":"s"}
        {"type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":"piece"}
    "#;
    check_story(
        log,
        expect![[r#"
        running: One piece streaming | rm({}) running
    "#]],
    );
}

#[test]
fn after_a_prompt_a_delta_begins_another_reply_in_each_vocabulary() {
    let log = r#"
        {"type":"text-delta","id":"0","delta":"A"}
        {"type":"user/message","data":{"id":"u1","content":"1"}}
        {"type":"text-delta","id":"0","delta":"B"}
        {"type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":"C"}
        {"type":"user/message","data":{"id":"u2","content":"2"}}
        {"type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":"D"}
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":0,"text":"E"}}}
        {"type":"user/message","data":{"id":"u3","content":"3"}}
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":0,"text":"F"}}}
    "#;
    check_story(
        log,
        expect![[r#"
        running: A | > 1 | B streaming | C | > 2 | D streaming | E | > 3 | F streaming
    "#]],
    );
}

#[test]
fn a_data_part_before_start_belongs_to_the_response_that_follows() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"One"}}
        {"type":"data-step","id":"p","data":"early"}
        {"type":"start","messageId":"a1"}
        {"type":"data-step","id":"p","data":"done"}
        {"type":"finish"}
        ---
        {"type":"data-step","id":"p","data":"next"}
        {"type":"start","messageId":"a2"}
        ---
        {"type":"data-step","id":"p","data":"done too"}
        {"type":"finish"}
        ---
        {"type":"chat/rewind","data":{"from":"a2"}}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: > One | step="done" | [completed]
        running: > One | step="done" | [completed] | step="next"
        idle: > One | step="done" | [completed] | step="done too" | [completed]
        idle: > One | step="done" | [completed]
    "#]],
    );
}

#[test]
fn a_data_part_after_finish_updates_its_own_response() {
    let log = r#"
        {"type":"start","messageId":"a1"}
        {"type":"data-step","id":"p","data":"early"}
        {"type":"finish"}
        {"type":"data-step","id":"p","data":"late"}
        ---
        {"type":"user/message","data":{"id":"u2","content":"Two"}}
        {"type":"start","messageId":"a2"}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: step="late" | [completed]
        running: step="late" | [completed] | > Two
    "#]],
    );
}

#[test]
fn with_no_message_id_a_data_part_is_shared_only_by_a_response_and_its_resumption() {
    let log = r#"
        {"type":"start"}
        {"type":"data-step","id":"p","data":1}
        {"type":"finish"}
        {"type":"start"}
        {"type":"data-step","id":"p","data":2}
        {"type":"tool-input-available","toolCallId":"c1","toolName":"rm","input":{}}
        {"type":"tool-approval-request","approvalId":"q1","toolCallId":"c1"}
        {"type":"finish"}
        {"type":"start"}
        {"type":"tool-output-available","toolCallId":"c1","output":"ok"}
        {"type":"data-step","id":"p","data":3}
    "#;
    check_story(
        log,
        expect![[r#"
        running: step=1 | [completed] | step=3 | rm({}) completed | q1? approved | [blocked]
    "#]],
    );
}

#[test]
fn a_block_of_an_unknown_type_leaves_a_mark_and_none_of_its_content() {
    let log = r#"
        {"type":"user/message","data":{"content":[{"type":"txet","text":"Hi"}]}}
        {"type":"assistant/message","data":{"content":[{"type":"thinkng","text":"Secret"}]}}
    "#;
    check_rows(
        log,
        expect![[r#"
        user {"text":"","attachments":[{"type":"unknown","name":"txet"}]}
        assistant {"status":"complete","blocks":[{"type":"unknown","name":"thinkng"}]}
    "#]],
    );
}

#[test]
fn a_retry_removes_text_from_both_sides_of_a_call() {
    let log = r#"
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":0,"text":"Before"}}}
        {"type":"assistant/chunk","data":{"chunk":{"type":"tool-call-delta","index":1,"id":"c1"}}}
        {"type":"tool/call","data":{"callId":"c1","name":"ls"}}
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":0,"text":"After"}}}
        {"type":"llm/retry","data":{"retryId":"r1"}}
    "#;
    check_story(
        log,
        expect![[r#"
        no run: retry
    "#]],
    );
}

#[test]
fn native_chunks_that_no_message_settles_are_whole_if_their_run_completes() {
    let log = r#"
        {"type":"turn/start"}
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","text":"A"}}}
        {"type":"turn/end"}
        {"type":"turn/start"}
        {"type":"step/start"}
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","text":"B"}}}
        {"type":"step/end"}
        {"type":"step/start"}
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","text":"C"}}}
        {"type":"run/end"}
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","text":"D"}}}
        {"type":"run/end"}
        {"type":"turn/start"}
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","text":"E"}}}
        {"type":"turn/end","data":{"reason":"aborted"}}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: A | [completed] | B interrupted | C | [completed] | D | [completed] | E interrupted | [aborted]
    "#]],
    );
}

#[test]
fn a_native_message_that_a_providers_stream_has_shown_shows_once() {
    let log = r#"
        {"type":"message_start","message":{"id":"m1","usage":{"input_tokens":0}}}
        {"type":"content_block_delta","index":0,"delta":{"text":"Hello"}}
        {"type":"message_stop"}
        {"type":"assistant/message","data":{"id":"m1","content":"Hello"}}
        ---
        {"type":"user/message","data":{"id":"u1","content":"Next"}}
        {"type":"start","messageId":"m2"}
        {"type":"text-delta","id":"0","delta":"Hal"}
        {"type":"tool-input-available","toolCallId":"c0","toolName":"ls","input":{}}
        {"type":"tool-output-available","toolCallId":"c0","output":"ok"}
        {"type":"assistant/message","data":{"id":"m2","content":[{"type":"text","text":"Half and whole"},{"type":"tool-call","id":"c0","name":"ls","arguments":"{}"}]}}
        {"type":"finish"}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: Hello | [completed]
        idle: Hello | [completed] | > Next | ls({}) completed | Half and whole | [completed]
    "#]],
    );
}
