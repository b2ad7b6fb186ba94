//! Rewinds, deletes, and prompts that come again.

use expect_test::expect;
use foldgate_projection::{Fold, Limits, Registry, RepeatedPrompt, Window};
use serde_json::json;

use crate::{check_story, data_of, lines, ops, prompt, story, support::*, targets};

#[test]
fn a_rewind_takes_the_message_and_all_after_it_and_frees_their_ids() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"One"}}
        {"type":"start","messageId":"a1"}
        {"type":"text-delta","id":"0","delta":"First"}
        {"type":"finish"}
        {"type":"user/message","data":{"id":"u2","content":"Two"}}
        {"type":"start","messageId":"a2"}
        {"type":"tool-input-available","toolCallId":"c1","toolName":"rm","input":{}}
        {"type":"tool-approval-request","approvalId":"q1","toolCallId":"c1"}
        {"type":"finish"}
        {"type":"chat/rewind","data":{"from":"nothing"}}
        ---
        {"type":"chat/rewind","data":{"from":"a2"}}
        ---
        {"type":"start","messageId":"a2"}
        {"type":"tool-input-available","toolCallId":"c1","toolName":"ls","input":{}}
        {"type":"tool-output-available","toolCallId":"c1","output":"ok"}
        {"type":"finish"}
        ---
        {"type":"chat/rewind","data":{"from":"u1"}}
    "#;
    check_story(
        log,
        expect![[r#"
        waiting: > One | First | [completed] | > Two | rm({}) awaiting-approval | q1? pending | [blocked]
        idle: > One | First | [completed] | > Two
        idle: > One | First | [completed] | > Two | ls({}) completed | [completed]
        idle:
    "#]],
    );
}

#[test]
fn a_rewind_takes_the_reasoning_plan_and_error_of_an_answer() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"One"}}
        {"type":"RUN_STARTED"}
        {"type":"todo/write","data":{"todos":[]}}
        {"type":"REASONING_MESSAGE_CHUNK","messageId":"k1","delta":"Hm"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m1","delta":"Half"}
        {"type":"deploy/started","data":{"deployId":1}}
        {"type":"RUN_ERROR","message":"Lost"}
        ---
        {"type":"chat/rewind","data":{"from":"m1"}}
    "#;
    check_story(
        log,
        expect![[r#"
        failed: > One | plan | (Hm) | Half interrupted | deploy | ! Lost | [error]
        idle: > One
    "#]],
    );
}

#[test]
fn a_rewind_into_a_run_keeps_its_start() {
    let log = r#"
        {"type":"RUN_STARTED"}
        {"type":"REASONING_MESSAGE_CHUNK","messageId":"k1","delta":"Look"}
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c1","toolCallName":"rm","delta":"{}","parentMessageId":"m1"}
        {"type":"TOOL_CALL_RESULT","toolCallId":"c1","content":"ok"}
        {"type":"REASONING_MESSAGE_CHUNK","messageId":"k2","delta":"So"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m2","delta":"Done"}
        {"type":"RUN_FINISHED"}
        {"type":"chat/rewind","data":{"from":"m2"}}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: (Look) | rm({}) completed
    "#]],
    );
}

#[test]
fn a_rewind_ends_the_open_run_and_its_late_events_show_nothing() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"One"}}
        {"type":"RUN_STARTED","runId":"r1"}
        {"type":"TEXT_MESSAGE_START","messageId":"m1"}
        {"type":"TEXT_MESSAGE_CONTENT","messageId":"m1","delta":"Old"}
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c1","toolCallName":"rm","delta":"{}"}
        {"type":"chat/rewind","data":{"from":"u1"}}
        {"type":"TEXT_MESSAGE_CONTENT","messageId":"m1","delta":" late"}
        {"type":"TOOL_CALL_RESULT","toolCallId":"c1","content":"ok"}
        {"type":"RUN_ERROR","runId":"r1","message":"Stopped"}
        ---
        {"type":"user/message","data":{"id":"u2","content":"Two"}}
        {"type":"RUN_STARTED","runId":"r2"}
        {"type":"TEXT_MESSAGE_CONTENT","messageId":"m1","delta":" later"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m2","delta":"New"}
        {"type":"RUN_FINISHED","runId":"r2"}
    "#;
    check_story(
        log,
        expect![[r#"
        idle:
        idle: > Two | New | [completed]
    "#]],
    );
}

#[test]
fn a_native_turn_that_was_rewound_does_not_end_again() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"One"}}
        {"type":"turn/start"}
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":0,"text":"Old"}}}
        {"type":"chat/rewind","data":{"from":"u1"}}
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":0,"text":" late"}}}
        {"type":"turn/end","data":{"reason":"aborted"}}
    "#;
    check_story(
        log,
        expect![[r#"
            idle:
        "#]],
    );
}

#[test]
fn notices_about_the_log_outlast_a_rewind() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"One"}}
        Traceback
        {"type":"assistant/message","data":{"content":"First"}}
        {"type":"chat/rewind","data":{"from":"u1"}}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: ! Skipped line 2: it is not JSON.
    "#]],
    );
}

#[test]
fn usage_and_state_outlast_a_rewind_and_cards_leave_the_summary() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"One"}}
        {"type":"RUN_STARTED"}
        {"type":"STATE_SNAPSHOT","snapshot":1}
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c1","toolCallName":"rm","delta":"{}"}
        {"type":"TOOL_CALL_RESULT","toolCallId":"c1","content":"ok"}
        {"type":"RUN_FINISHED","usage":[{"outputTokens":7}]}
        {"type":"chat/rewind","data":{"from":"u1"}}
    "#;
    let fold = fold_of(lines(log));
    let usage = data_of(&fold, "usage");
    assert_eq!([&usage["toolCalls"], &usage["tokens"]["outputTokens"], &usage["turns"]], [1, 7, 1]);
    assert_eq!(data_of(&fold, "state"), json!({ "value": 1 }));
    assert_eq!(data_of(&fold, "tools"), json!({ "open": [], "counts": {} }));
}

#[test]
fn a_rewind_past_a_compaction_gives_the_model_its_earlier_history_back() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"One"}}
        {"type":"assistant/message","data":{"id":"a1","content":"First"}}
        {"type":"user/message","data":{"id":"u2","content":"Two"}}
        {"type":"assistant/message","data":{"id":"a2","content":"Second"}}
        {"type":"user/message","surfaceOp":{"op":"replace","start":0,"end":3},"data":{"content":"Summary","source":{"kind":"compact-checkpoint"}}}
        {"type":"user/message","data":{"id":"u3","content":"Three"}}
    "#;
    let mut fold = fold_of(lines(log));
    assert_eq!(history(&fold), ["Summary", "Three"]);
    push(&mut fold, r#"{"type":"chat/rewind","data":{"from":"a2"}}"#);
    assert_eq!(history(&fold), ["One", "First", "Two"]);
    assert_eq!(story(&fold), "idle: > One | First | > Two");
}

#[test]
fn a_compaction_whose_first_message_is_lost_leaves_earlier_ones() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"One"}}
        {"type":"assistant/message","data":{"id":"a1","content":"First"}}
        {"type":"heartbeat"}
        {"type":"assistant/message","data":{"id":"a2","content":"Second"}}
        {"type":"user/message","surfaceOp":{"op":"replace","start":2,"end":3},"data":{"content":"Summary","source":{"kind":"compact-checkpoint"}}}
    "#;
    assert_eq!(history(&fold_of(lines(log))), ["One", "First", "Summary"]);
}

#[test]
fn a_deleted_message_leaves_every_target() {
    let log = r#"
        {"type":"agent/inbox/spliced","data":{"inserted":[{"id":"u2","content":"Secret"}]}}
        {"type":"user/message","data":{"id":"u1","content":"Secret"}}
        {"type":"assistant/message","data":{"id":"a1","content":[{"type":"text","text":"Secret"},{"type":"tool-call","id":"c1","name":"Secret"}]}}
        {"type":"approval/asked","data":{"id":"q1","callId":"c1","reason":"Secret"}}
        {"type":"tool/result","data":{"callId":"c1","content":"Secret"}}
        {"type":"user/message","data":{"id":"u3","content":"Kept"}}
        {"type":"chat/delete","data":{"id":"u1"}}
        {"type":"chat/delete","data":{"id":"a1"}}
        {"type":"chat/delete","data":{"id":"u2"}}
        {"type":"user/message","data":{"id":"u1","content":"Secret"}}
    "#;
    let fold = fold_of(lines(log));
    assert!(!json!(view(&fold, everything())).to_string().contains("Secret"));
    assert_eq!(history(&fold), ["Kept"]);
}

#[test]
fn no_snapshot_or_request_brings_a_deleted_message_back() {
    let log = r#"
        {"type":"RUN_STARTED","input":{"messages":[{"id":"u1","role":"user","content":"Secret"}]}}
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c1","toolCallName":"rm","delta":"{}","parentMessageId":"m1"}
        {"type":"TOOL_CALL_RESULT","toolCallId":"c1","content":"ok"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m2","delta":"Noted"}
        {"type":"RUN_FINISHED"}
        {"type":"chat/delete","data":{"id":"u1"}}
        {"type":"chat/delete","data":{"id":"m1"}}
        ---
        {"type":"RUN_STARTED","input":{"messages":[{"id":"u1","role":"user","content":"Secret"},{"id":"m1","role":"assistant","toolCalls":[{"id":"c1","function":{"name":"rm","arguments":"{}"}}]},{"id":"tc1","role":"tool","toolCallId":"c1","content":"ok"},{"id":"m2","role":"assistant","content":"Noted"},{"id":"u2","role":"user","content":"Next"}]}}
        {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"u1","role":"user","content":"Secret"},{"id":"m1","role":"assistant","toolCalls":[{"id":"c1","function":{"name":"rm","arguments":"{}"}}]},{"id":"tc1","role":"tool","toolCallId":"c1","content":"ok"},{"id":"m2","role":"assistant","content":"Noted"},{"id":"u2","role":"user","content":"Next"}]}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: Noted | [completed]
        running: Noted | [completed] | > Next
    "#]],
    );
}

#[test]
fn a_reply_that_is_deleted_as_it_streams_stays_away() {
    let log = r#"
        {"type":"start","messageId":"a1","messageMetadata":"Secret"}
        {"type":"text-delta","id":"0","delta":"Sec"}
        {"type":"chat/delete","data":{"id":"a1"}}
        {"type":"text-delta","id":"0","delta":"ret"}
        {"type":"tool-input-available","toolCallId":"c1","toolName":"rm","input":{}}
        {"type":"tool-output-available","toolCallId":"c1","output":"ok"}
        {"type":"data-step","id":"p","data":1}
        {"type":"text-delta","id":"1","delta":"More"}
        ---
        {"type":"finish"}
        ---
        {"type":"start","messageId":"a2"}
        {"type":"text-delta","id":"0","delta":"Next"}
    "#;
    check_story(
        log,
        expect![[r#"
        running:
        idle:
        running: Next streaming
    "#]],
    );
}

#[test]
fn a_deleted_answer_leaves_no_footer() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"One"}}
        {"type":"RUN_STARTED"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m1","delta":"First"}
        {"type":"RUN_FINISHED"}
        {"type":"chat/delete","data":{"id":"m1"}}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: > One
    "#]],
    );
}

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
fn a_row_names_its_message_once_that_is_known() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"One"}}
        {"type":"data-step","id":"p","data":1}
        {"type":"start","messageId":"a1"}
        {"type":"text-delta","id":"0","delta":"Hi"}
        {"type":"tool-input-available","toolCallId":"c1","toolName":"rm","input":{}}
        {"type":"tool-approval-request","approvalId":"q1","toolCallId":"c1"}
        {"type":"error","errorText":"Lost"}
        {"type":"turn/start"}
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":0,"text":"Yes"}}}
        {"type":"assistant/message","data":{"id":"a2","content":"Yes"}}
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c2","toolCallName":"rm","delta":"{}"}
    "#;
    let fold = fold_of(lines(log));
    let named = |node: foldgate_projection::Node| {
        format!("{}:{}", node.kind, node.message_id.unwrap_or_default())
    };
    let names: Vec<_> = fold.nodes(targets("chat")).into_iter().map(named).collect();
    expect![
        "user:u1 custom:a1 assistant:a1 tool:a1 approval:a1 notice:a1 turn:a1 assistant:a2 tool:c2"
    ]
    .assert_eq(&names.join(" "));
}

#[test]
fn a_viewer_whose_window_is_emptied_gets_earlier_rows_in_the_same_patch() {
    let mut fold = fold_of((1..=6).map(prompt));
    let mut client = Client::open(&mut fold, targets("chat"), Window::Newest(2));
    push(&mut fold, r#"{"type":"chat/rewind","data":{"from":"4"}}"#);
    expect![[r#"
        put user:2 {"text":"2"}
        put user:3 {"text":"3"}
        remove user:5
        remove user:6"#]]
    .assert_eq(&ops(&client.poll(&mut fold).unwrap()).join("\n"));
    assert!(client.has_earlier);
}

#[test]
fn whatever_a_rewound_runs_worker_goes_on_to_write_shows_nothing() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"One"}}
        {"type":"start","messageId":"a1"}
        {"type":"text-delta","id":"0","delta":"Old"}
        {"type":"chat/rewind","data":{"from":"a1"}}
        {"type":"tool-input-available","toolCallId":"c1","toolName":"rm","input":{}}
        {"type":"tool-output-available","toolCallId":"c1","output":"ok"}
        {"type":"start-step"}
        {"type":"text-delta","id":"1","delta":"Late"}
        {"type":"error","errorText":"Cancelled"}
        ---
        {"type":"RUN_STARTED","runId":"r1"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m1","delta":"Old"}
        {"type":"user/message","data":{"id":"u1","content":"Edited"}}
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c2","toolCallName":"rm","delta":"{}"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m2","delta":"Late"}
        {"type":"RUN_FINISHED","runId":"r1"}
        ---
        {"type":"turn/start"}
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":0,"text":"Old"}}}
        {"type":"chat/rewind","data":{"from":"u1"}}
        {"type":"step/start"}
        {"type":"assistant/message","data":{"content":"Late"}}
        {"type":"turn/end"}
        ---
        {"type":"assistant/message","data":{"content":"New"}}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: > One
        idle: > Edited
        idle:
        idle: New
    "#]],
    );
}

#[test]
fn a_producer_that_announces_no_runs_is_not_silenced_by_a_rewind() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"One"}}
        {"type":"text-start","id":"0"}
        {"type":"text-delta","id":"0","delta":"Old"}
        {"type":"user/message","data":{"id":"u1","content":"One"}}
        {"type":"text-delta","id":"0","delta":"New"}
        {"type":"finish"}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: > One | New | [completed]
    "#]],
    );
}

#[test]
fn a_source_ahead_of_the_response_after_a_rewind_shows() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"One"}}
        {"type":"start"}
        {"type":"text-delta","id":"0","delta":"Old"}
        {"type":"user/message","data":{"id":"u1","content":"One"}}
        {"type":"source-url","url":"https://example.com/"}
        {"type":"start"}
    "#;
    assert_eq!(
        story(&fold_of(lines(log))),
        r#"running: > One | {"type":"source","url":"https://example.com/"}"#
    );
}

#[test]
fn the_failure_of_the_request_after_a_rewind_shows() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"One"}}
        {"type":"start","messageId":"a1"}
        {"type":"text-delta","id":"0","delta":"Old"}
        {"type":"user/message","data":{"id":"u1","content":"Edited"}}
        {"type":"error","errorText":"No model"}
    "#;
    check_story(
        log,
        expect![[r#"
        failed: > Edited | ! No model | [error]
    "#]],
    );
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

#[test]
fn a_deleted_result_leaves_its_card() {
    let log = r#"
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c1","toolCallName":"rm","delta":"{}","parentMessageId":"m1"}
        {"type":"TOOL_CALL_RESULT","messageId":"t1","toolCallId":"c1","content":"Secret"}
        {"type":"chat/delete","data":{"id":"t1"}}
        {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"m1","role":"assistant","toolCalls":[{"id":"c1","function":{"name":"rm","arguments":"{}"}}]},{"id":"t1","role":"tool","toolCallId":"c1","content":"Secret"}]}
        {"type":"tool/call","data":{"callId":"c2","name":"ls"}}
        {"type":"tool/result","data":{"id":"t2","callId":"c2","content":"Secret","meta":"Secret"}}
        {"type":"chat/delete","data":{"id":"t2"}}
    "#;
    let fold = fold_of(lines(log));
    assert_eq!(story(&fold), "running: rm({}) completed | ls() completed");
    assert!(!json!(view(&fold, everything())).to_string().contains("Secret"));
}

#[test]
fn a_native_message_is_deleted_even_if_its_id_comes_last() {
    let log = r#"
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":0,"text":"Secret"}}}
        {"type":"tool/call","data":{"callId":"c1","name":"ls"}}
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":0,"text":"Secret too"}}}
        {"type":"chat/delete","data":{"id":"a1"}}
        {"type":"assistant/message","data":{"id":"a1","content":"Secret too"}}
        {"type":"assistant/message","data":{"id":"a1","content":"Secret"}}
    "#;
    let fold = fold_of(lines(log));
    assert!(!json!(view(&fold, everything())).to_string().contains("Secret"));
}

#[test]
fn a_removed_messages_metadata_goes_to_no_other() {
    let log = r#"
        {"type":"start","messageId":"a1","messageMetadata":"Secret"}
        {"type":"tool-input-available","toolCallId":"c1","toolName":"rm","input":{}}
        {"type":"finish"}
        {"type":"chat/delete","data":{"id":"a1"}}
        {"type":"start"}
        {"type":"finish"}
        {"type":"start","messageId":"a2","messageMetadata":"Secret"}
        {"type":"text-delta","id":"0","delta":"Old"}
        {"type":"finish"}
        {"type":"chat/rewind","data":{"from":"a2"}}
        {"type":"start","messageId":"a2"}
        {"type":"finish"}
    "#;
    assert!(!json!(view(&fold_of(lines(log)), everything())).to_string().contains("Secret"));
}

fn history(fold: &Fold) -> Vec<String> {
    let text =
        |node: foldgate_projection::Node| node.data["content"][0]["text"].as_str().unwrap().into();
    fold.nodes(targets("model")).into_iter().map(text).collect()
}
