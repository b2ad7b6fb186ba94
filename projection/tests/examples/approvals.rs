//! Approvals, and the calls that wait across runs.

use expect_test::expect;
use foldgate_projection::{Part, Selection, Targets};
use serde_json::json;

use crate::{check_rows, check_story, lines, support::*};

#[test]
fn an_interrupt_has_its_id_its_question_and_its_payload() {
    let log = r#"
        {"type":"CUSTOM","name":"on_interrupt","value":"{\"question\": \"Ship?\", \"cost\": NaN}","rawEvent":{"id":"q1"}}
        {"type":"CUSTOM","name":"on_interrupt","value":"{\"amount\": 5}","rawEvent":{"id":"q2"}}
        {"type":"RUN_FINISHED"}
        {"type":"approval/decided","data":{"id":"q1","outcome":"denied"}}
        {"type":"RUN_STARTED"}
        {"type":"CUSTOM","name":"on_interrupt","value":"Again?"}
        {"type":"RUN_FINISHED","outcome":{"type":"interrupt","interrupts":[{"id":"q3","reason":"langgraph:interrupt","expiresAt":"2027-01-01T00:00:00Z","metadata":{"langgraph":{"raw":{"question":"Again?"}}}}]}}
    "#;
    check_rows(
        log,
        expect![[r#"
        approval {"status":"denied","reason":"Ship?","details":{"question":"Ship?","cost":null}}
        approval {"status":"resolved","details":{"amount":5}}
        approval {"status":"pending","reason":"Again?","details":{"question":"Again?"},"expiresAt":"2027-01-01T00:00:00Z"}
    "#]],
    );
}

#[test]
fn a_payload_is_hidden_with_the_arguments() {
    let log = r#"
        {"type":"tool-input-available","toolCallId":"c1","toolName":"rm","input":{}}
        {"type":"tool-approval-request","approvalId":"q1","toolCallId":"c1","approvalDescriptor":{"path":"Secret"},"signature":"Signed"}
        {"type":"CUSTOM","name":"on_interrupt","value":"{\"question\":\"Ship?\",\"to\":\"Secret\"}"}
        {"type":"RUN_FINISHED"}
    "#;
    let fold = fold_of(lines(log));
    let shown = json!(view(&fold, everything())).to_string();
    assert_eq!((shown.matches("Secret").count(), shown.contains("Signed")), (4, false));
    let hidden = Selection::new(Targets::ALL, [Part::ToolArguments].into_iter().collect());
    let shown = json!(view(&fold, hidden)).to_string();
    assert!(shown.contains("Ship?") && !shown.contains("Secret"));
}

#[test]
fn an_error_does_not_show_that_a_person_agreed() {
    let log = r#"
        {"type":"tool-input-available","toolCallId":"c1","toolName":"rm","input":{}}
        {"type":"tool-approval-request","approvalId":"q1","toolCallId":"c1"}
        {"type":"tool-output-error","toolCallId":"c1","errorText":"No"}
        {"type":"tool/call","data":{"callId":"c2","name":"ls"}}
        {"type":"approval/asked","data":{"id":"q2","callId":"c2"}}
        {"type":"tool/result","data":{"callId":"c2","content":"ok","isError":true}}
        {"type":"tool/call","data":{"callId":"c3","name":"ls"}}
        {"type":"approval/asked","data":{"id":"q3","callId":"c3"}}
        {"type":"tool/result","data":{"callId":"c3","content":"ok"}}
    "#;
    check_story(
        log,
        expect![[r#"
        running: rm({}) failed | q1? resolved | ls() failed | q2? resolved | ls() completed | q3? approved
    "#]],
    );
}

#[test]
fn an_approved_call_that_is_never_reported_ends_with_the_resumed_run() {
    let log = r#"
        {"type":"start","messageId":"a1"}
        {"type":"tool-input-available","toolCallId":"c1","toolName":"rm","input":{}}
        {"type":"tool-approval-request","approvalId":"q1","toolCallId":"c1"}
        {"type":"finish"}
        {"type":"approval/decided","data":{"id":"q1","outcome":"approved"}}
        ---
        {"type":"start","messageId":"a1"}
        {"type":"start-step"}
        {"type":"tool-input-available","toolCallId":"c2","toolName":"rm","input":{}}
        {"type":"tool-approval-request","approvalId":"q2","toolCallId":"c2"}
        {"type":"finish"}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: rm({}) running | q1? approved | [blocked]
        waiting: rm({}) interrupted | q1? approved | [blocked] | rm({}) awaiting-approval | q2? pending | [blocked]
    "#]],
    );
}

#[test]
fn a_call_waits_for_all_of_its_approvals() {
    let log = r#"
        {"type":"tool/call","data":{"callId":"c1","name":"ls"}}
        {"type":"approval/asked","data":{"id":"q1","callId":"c1"}}
        {"type":"approval/asked","data":{"id":"q2","callId":"c1"}}
        {"type":"approval/decided","data":{"id":"q1","outcome":"approved"}}
        ---
        {"type":"approval/decided","data":{"id":"q2","outcome":"approved"}}
    "#;
    check_story(
        log,
        expect![[r#"
        waiting: ls() awaiting-approval | q1? approved | q2? pending
        idle: ls() running | q1? approved | q2? approved
    "#]],
    );
}

#[test]
fn a_nested_call_waits_for_its_approval() {
    let log = r#"
        {"type":"tool/code-dispatch-start","data":{"rootCallId":"c1","subCallId":"s1","name":"rm"}}
        {"type":"approval/asked","data":{"id":"q1","callId":"s1"}}
    "#;
    check_rows(
        log,
        expect![[r#"
        tool {"callId":"c1","name":"","arguments":"","status":"running","subCalls":[{"callId":"s1","name":"rm","arguments":"","status":"awaiting-approval","subCalls":[]}]}
        approval {"status":"pending","callId":"s1","toolName":"rm"}
    "#]],
    );
}

#[test]
fn a_question_that_is_asked_again_unanswered_is_one_approval() {
    let log = r#"
        {"type":"RUN_STARTED"}
        {"type":"CUSTOM","name":"on_interrupt","value":"Name?","rawEvent":{"id":"q1"}}
        {"type":"RUN_FINISHED"}
        {"type":"RUN_STARTED"}
        {"type":"CUSTOM","name":"on_interrupt","value":"Name?","rawEvent":{"id":"q1"}}
        {"type":"RUN_FINISHED"}
        ---
        {"type":"RUN_STARTED"}
        {"type":"CUSTOM","name":"on_interrupt","value":"Age?","rawEvent":{"id":"q1"}}
        {"type":"RUN_FINISHED"}
    "#;
    check_story(
        log,
        expect![[r#"
        waiting: q1? pending | [blocked] | [blocked]
        waiting: q1? resolved | [blocked] | [blocked] | q1? pending | [blocked]
    "#]],
    );
}

#[test]
fn the_answer_to_a_rewound_approval_shows_nothing() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"Go"}}
        {"type":"start","messageId":"a1"}
        {"type":"tool-input-available","toolCallId":"c1","toolName":"rm","input":{}}
        {"type":"tool-approval-request","approvalId":"q1","toolCallId":"c1"}
        {"type":"finish"}
        {"type":"chat/rewind","data":{"from":"a1"}}
        {"type":"approval/decided","data":{"id":"q1","outcome":"approved"}}
        {"type":"tool-output-available","toolCallId":"c1","output":"ok"}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: > Go
    "#]],
    );
}

#[test]
fn a_finished_call_that_is_run_again_on_resuming_is_one_card() {
    let log = r#"
        {"type":"RUN_STARTED"}
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c1","toolCallName":"ls","delta":"{\"a\":1}"}
        {"type":"TOOL_CALL_RESULT","toolCallId":"c1","content":"ok"}
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c2","toolCallName":"ls","delta":"{\"a\":2}"}
        {"type":"TOOL_CALL_RESULT","toolCallId":"c2","content":"ok"}
        {"type":"CUSTOM","name":"on_interrupt","value":"Go on?"}
        {"type":"RUN_FINISHED"}
        {"type":"RUN_STARTED"}
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c1","toolCallName":"ls","delta":"{\"a\": 1}"}
        {"type":"TOOL_CALL_RESULT","toolCallId":"c1","content":"ok"}
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c2","toolCallName":"ls","delta":"{\"a\":3}"}
        {"type":"TOOL_CALL_RESULT","toolCallId":"c2","content":"ok"}
    "#;
    check_story(
        log,
        expect![[r#"
        running: ls({"a":1}) completed | ls({"a":2}) completed | 5? resolved | [blocked] | ls({"a":3}) completed
    "#]],
    );
}

#[test]
fn after_a_prompt_the_id_of_an_unanswered_call_means_another() {
    let log = r#"
        {"type":"RUN_STARTED"}
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c0","toolCallName":"ls","delta":"1"}
        {"type":"RUN_FINISHED","outcome":{"type":"interrupt","interrupts":[{"id":"q1","toolCallId":"c0"}]}}
        {"type":"user/message","data":{"id":"u2","content":"No, this"}}
        {"type":"RUN_STARTED"}
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c0","toolCallName":"ls","delta":"2"}
        {"type":"RUN_FINISHED"}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: ls(1) interrupted | q1? resolved | [blocked] | > No, this | ls(2) running | [completed]
    "#]],
    );
}

#[test]
fn a_question_that_was_answered_and_comes_again_is_another_approval() {
    let log = r#"
        {"type":"RUN_STARTED"}
        {"type":"RUN_FINISHED","outcome":{"type":"interrupt","interrupts":[{"id":"q","message":"More?"}]}}
        {"type":"RUN_STARTED","input":{"resume":[{"interruptId":"q","payload":"yes"}]}}
        {"type":"RUN_FINISHED","outcome":{"type":"interrupt","interrupts":[{"id":"q","message":"More?"}]}}
        {"type":"RUN_STARTED"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m1","delta":"One done"}
        {"type":"RUN_FINISHED","outcome":{"type":"interrupt","interrupts":[{"id":"q","message":"More?"}]}}
    "#;
    check_story(
        log,
        expect![[r#"
        waiting: q? resolved | [blocked] | q? resolved | [blocked] | One done | q? pending | [blocked]
    "#]],
    );
}

#[test]
fn a_like_call_after_a_wait_for_the_client_is_another() {
    let log = r#"
        {"type":"RUN_STARTED"}
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c0","toolCallName":"rm","delta":"{}"}
        {"type":"TOOL_CALL_RESULT","toolCallId":"c0","content":"ok"}
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c1","toolCallName":"locate","delta":"{}"}
        {"type":"RUN_FINISHED"}
        {"type":"RUN_STARTED"}
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c0","toolCallName":"rm","delta":"{}"}
        {"type":"TOOL_CALL_RESULT","toolCallId":"c0","content":"ok"}
    "#;
    check_story(
        log,
        expect![[r#"
        running: rm({}) completed | locate({}) running | [completed] | rm({}) completed
    "#]],
    );
}

#[test]
fn the_first_yes_or_no_stands() {
    let log = r#"
        {"type":"approval/asked","data":{"id":"q1","callId":"c1"}}
        {"type":"approval/decided","data":{"id":"q1","outcome":"approved"}}
        {"type":"approval/decided","data":{"id":"q1","outcome":"denied"}}
        {"type":"approval/decided","data":{"callId":"c1","outcome":"cancelled"}}
        {"type":"approval/asked","data":{"id":"q2"}}
        {"type":"approval/decided","data":{"id":"q2","outcome":"resolved"}}
        {"type":"approval/decided","data":{"id":"q2","outcome":"denied"}}
        {"type":"approval/decided","data":{"id":"q2","outcome":"approved"}}
        {"type":"approval/asked","data":{"id":"q2"}}
        {"type":"approval/decided","data":{"id":"q2","outcome":"approved"}}
    "#;
    check_rows(
        log,
        expect![[r#"
        approval {"status":"approved","callId":"c1"}
        approval {"status":"denied"}
        approval {"status":"approved"}
    "#]],
    );
}
