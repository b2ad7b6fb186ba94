//! `chat/rewind`, and the message ids that it goes by.

use expect_test::expect;
use foldgate_projection::Window;
use serde_json::json;

use crate::{check_story, data_of, history, lines, ops, prompt, story, support::*, targets};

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
