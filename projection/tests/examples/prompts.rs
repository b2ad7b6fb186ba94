//! Prompts that come again.

use expect_test::expect;
use foldgate_projection::{Fold, Limits, Registry, RepeatedPrompt};

use crate::{check_story, history, lines, story, support::*};

#[test]
fn a_prompt_that_no_run_has_answered_changes_in_place() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"Helo"}}
        {"type":"user/message","data":{"id":"u1","content":"Hello"}}
    "#;
    let fold = fold_of(lines(log));
    assert_eq!(story(&fold), "idle: > Hello");
    assert_eq!(history(&fold), ["Hello"]);
}

#[test]
fn a_prompt_that_was_queued_behind_an_answer_does_not_cut_that_answer() {
    let log = r#"
        {"type":"RUN_STARTED"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m1","delta":"Long"}
        {"type":"user/message","data":{"id":"u2","content":"Next"}}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m2","delta":"Rest"}
        {"type":"RUN_FINISHED"}
        {"type":"user/message","data":{"id":"u2","content":"Next"}}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: Long | > Next | Rest | [completed]
    "#]],
    );
}

#[test]
fn an_answered_prompt_that_comes_again_is_a_rewind() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"One"}}
        {"type":"start","messageId":"a1"}
        {"type":"text-delta","id":"0","delta":"First"}
        {"type":"finish"}
        {"type":"user/message","data":{"id":"u1","content":"One"}}
        ---
        {"type":"start","messageId":"a2"}
        {"type":"text-delta","id":"0","delta":"Again"}
        ---
        {"type":"user/message","data":{"id":"u1","content":"Edited"}}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: > One
        running: > One | Again streaming
        idle: > Edited
    "#]],
    );
}

#[test]
fn a_log_that_marks_no_runs_is_rewound_too() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"One"}}
        {"type":"assistant/message","data":{"content":"First"}}
        {"type":"user/message","data":{"id":"u1","content":"One"}}
        {"type":"assistant/message","data":{"content":"Again"}}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: > One | Again
    "#]],
    );
}

#[test]
fn a_prompt_that_comes_again_inside_its_new_turn_leaves_that_turn_open() {
    let log = r#"
        {"type":"turn/start"}
        {"type":"user/message","data":{"id":"u1","content":"One"}}
        {"type":"assistant/message","data":{"content":"First"}}
        {"type":"turn/end"}
        {"type":"turn/start"}
        {"type":"user/message","data":{"id":"u1","content":"Edited"}}
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":0,"text":"Again"}}}
    "#;
    check_story(
        log,
        expect![[r#"
        running: > Edited | Again streaming
    "#]],
    );
}

#[test]
fn the_prompt_of_a_turn_that_waits_is_an_echo_until_the_work_is_done() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"Go"}}
        {"type":"start","messageId":"a1"}
        {"type":"tool-input-available","toolCallId":"c1","toolName":"rm","input":{}}
        {"type":"tool-approval-request","approvalId":"q1","toolCallId":"c1"}
        {"type":"finish"}
        {"type":"approval/decided","data":{"id":"q1","outcome":"approved"}}
        {"type":"user/message","data":{"id":"u1","content":"Go"}}
        {"type":"start","messageId":"a1"}
        {"type":"tool-output-available","toolCallId":"c1","output":"ok"}
        {"type":"start-step"}
        {"type":"tool-input-available","toolCallId":"c2","toolName":"locate","input":{}}
        {"type":"finish"}
        {"type":"user/message","data":{"id":"u1","content":"Go"}}
        {"type":"start","messageId":"a1"}
        {"type":"start-step"}
        {"type":"text-delta","id":"0","delta":"Done"}
        {"type":"finish"}
        ---
        {"type":"user/message","data":{"id":"u1","content":"Go"}}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: > Go | rm({}) completed | q1? approved | [blocked] | locate({}) interrupted | [completed] | Done | [completed]
        idle: > Go
    "#]],
    );
}

#[test]
fn another_text_for_a_turn_that_waits_is_an_edit() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"Go"}}
        {"type":"start","messageId":"a1"}
        {"type":"tool-input-available","toolCallId":"c1","toolName":"rm","input":{}}
        {"type":"tool-approval-request","approvalId":"q1","toolCallId":"c1"}
        {"type":"finish"}
        {"type":"user/message","data":{"id":"u1","content":"Stop"}}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: > Stop
    "#]],
    );
}

#[test]
fn deepseek_harness_may_reuse_an_id() {
    let log = r#"
        {"type":"user/message","surfaceOp":"append","data":{"id":"u","content":"One"}}
        {"type":"assistant/message","data":{"content":"First"}}
        {"type":"user/message","surfaceOp":"append","data":{"id":"u","content":"Two"}}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: > One | First | > Two
    "#]],
    );
}

#[test]
fn a_backend_with_one_id_for_all_prompts_can_have_them_appended() {
    let log = r#"
        {"type":"user/message","data":{"id":"u","content":"One"}}
        {"type":"start"}
        {"type":"text-delta","id":"0","delta":"First"}
        {"type":"finish"}
        {"type":"user/message","data":{"id":"u","content":"Two"}}
        {"type":"RUN_STARTED","input":{"messages":[{"id":"u","role":"user","content":"Three"}]}}
    "#;
    let registry = Registry::built_in().with_repeated_prompt(RepeatedPrompt::Append);
    assert_ne!(registry.fingerprint(), Registry::built_in().fingerprint());
    let mut fold = Fold::new("s1", registry, Limits::default());
    push_all(&mut fold, lines(log));
    assert_eq!(story(&fold), "running: > One | First | [completed] | > Two");
}

#[test]
fn a_prompt_that_is_logged_twice_around_the_start_of_its_run_is_answered_once() {
    let log = r#"
        {"type":"RUN_STARTED","runId":"r1","input":{"messages":[{"id":"u1","role":"user","content":"One"}]}}
        {"type":"user/message","data":{"id":"u1","content":"One"}}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m1","delta":"First"}
        {"type":"RUN_FINISHED","runId":"r1"}
        {"type":"user/message","data":{"id":"u2","content":"Two"}}
        {"type":"RUN_STARTED","runId":"r2"}
        {"type":"user/message","data":{"id":"u2","content":"Two"}}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m2","delta":"Second"}
        {"type":"RUN_FINISHED","runId":"r2"}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: > One | First | [completed] | > Two | Second | [completed]
    "#]],
    );
}
