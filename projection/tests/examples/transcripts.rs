//! What is particular to Claude Code's transcripts.

use expect_test::expect;

use crate::{check_rows, check_story, data_of, fold_of, lines};

#[test]
fn only_the_current_branch_shows() {
    let log = r#"
        {"uuid":"1","parentUuid":null,"sessionId":"s","type":"user","message":{"role":"user","content":"One"}}
        {"uuid":"2","parentUuid":"1","sessionId":"s","type":"assistant","message":{"role":"assistant","id":"m1","content":"First","stop_reason":"end_turn"}}
        {"uuid":"3","parentUuid":"2","sessionId":"s","type":"user","message":{"role":"user","content":"Two"}}
        {"uuid":"4","parentUuid":"3","sessionId":"s","type":"assistant","message":{"role":"assistant","id":"m2","content":"Second","stop_reason":"end_turn"}}
        ---
        {"uuid":"5","parentUuid":"2","sessionId":"s","type":"user","message":{"role":"user","content":"Two, edited"}}
        {"uuid":"6","parentUuid":"5","sessionId":"s","type":"assistant","message":{"role":"assistant","id":"m3","content":"Other","stop_reason":"end_turn"}}
        ---
        {"uuid":"7","parentUuid":"4","sessionId":"s","type":"user","message":{"role":"user","content":"Back"}}
        ---
        {"uuid":"8","parentUuid":null,"sessionId":"s","type":"user","message":{"role":"user","content":"Afresh"}}
    "#;
    check_story(
        log,
        expect![[r#"
            idle: > One | First | [completed] | > Two | Second | [completed]
            idle: > One | First | [completed] | > Two, edited | Other | [completed]
            running: > One | First | [completed] | > Two | Second | [completed] | > Back
            running: > Afresh
        "#]],
    );
}

#[test]
fn hooks_parallel_results_and_repeated_lines_are_no_branch() {
    let log = r#"
        {"uuid":"1","parentUuid":null,"sessionId":"s","type":"user","message":{"role":"user","content":"One"}}
        {"uuid":"2","parentUuid":"1","sessionId":"s","type":"assistant","message":{"role":"assistant","id":"m1","content":[{"type":"tool_use","id":"c1","name":"Read","input":{}}]}}
        {"uuid":"3","parentUuid":"2","sessionId":"s","type":"assistant","message":{"role":"assistant","id":"m1","content":[{"type":"tool_use","id":"c2","name":"Read","input":{}}]}}
        {"uuid":"4","parentUuid":"2","sessionId":"s","type":"progress"}
        {"uuid":"5","parentUuid":"3","sessionId":"s","type":"user","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"c2","content":"B"}]}}
        {"uuid":"6","parentUuid":"4","sessionId":"s","type":"user","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"A"}]}}
        {"uuid":"7","parentUuid":"6","sessionId":"s","type":"assistant","message":{"role":"assistant","id":"m2","content":"Both"}}
        {"uuid":"1","parentUuid":null,"sessionId":"s","type":"user","message":{"role":"user","content":"One"}}
        {"uuid":"8","parentUuid":null,"sessionId":"s","type":"assistant","message":{"role":"assistant","id":"m2","content":"Both"}}
        {"uuid":"9","parentUuid":"8","sessionId":"s","type":"user","message":{"role":"user","content":"Two"}}
    "#;
    check_story(
        log,
        expect![[r#"
        running: > One | Read({}) completed | Read({}) completed | Both | [completed] | > Two
    "#]],
    );
}

#[test]
fn a_message_that_goes_on_after_its_stop_reason_keeps_one_turn() {
    let log = r#"
        {"uuid":"1","parentUuid":null,"sessionId":"s","type":"user","message":{"role":"user","content":"One"}}
        {"uuid":"2","parentUuid":"1","sessionId":"s","type":"assistant","message":{"role":"assistant","id":"m1","content":"First","stop_reason":"end_turn"}}
        ---
        {"uuid":"3","parentUuid":"2","sessionId":"s","type":"assistant","message":{"role":"assistant","id":"m1","content":"Second","stop_reason":"end_turn"}}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: > One | First | [completed]
        idle: > One | First Second | [completed]
    "#]],
    );
}

#[test]
fn what_no_person_typed_is_no_prompt() {
    let log = r#"
        {"uuid":"1","parentUuid":null,"sessionId":"s","type":"system","subtype":"compact_boundary"}
        {"uuid":"2","parentUuid":"1","sessionId":"s","type":"user","message":{"role":"user","content":"So far"},"isCompactSummary":true}
        {"uuid":"3","parentUuid":"2","sessionId":"s","type":"user","message":{"role":"user","content":"A caveat"},"isMeta":true}
        {"uuid":"4","parentUuid":"3","sessionId":"s","type":"user","message":{"role":"user","content":"<command-name>/model</command-name> <command-args>big</command-args>"}}
        {"uuid":"5","parentUuid":"4","sessionId":"s","type":"user","message":{"role":"user","content":"<local-command-stdout>Now \u001b[1mbig\u001b[22m</local-command-stdout>"}}
        {"uuid":"6","parentUuid":"5","sessionId":"s","type":"user","message":{"role":"user","content":"<bash-input>ls</bash-input>"}}
        {"uuid":"7","parentUuid":"6","sessionId":"s","type":"attachment","attachment":{"type":"queued_command","prompt":"And this"}}
    "#;
    check_rows(
        log,
        expect![[r#"
        compaction {"summary":"So far"}
        context {"text":"A caveat","source":"claude-code"}
        command {"name":"model","args":"big","status":"completed","text":"Now big"}
        command {"name":"bash","args":"ls","status":"completed"}
        user {"text":"And this","steering":true}
    "#]],
    );
}

#[test]
fn a_sidechain_belongs_to_the_call_with_its_prompt() {
    let log = r#"
        {"uuid":"1","parentUuid":null,"sessionId":"s","type":"assistant","message":{"role":"assistant","id":"m1","content":[{"type":"tool_use","id":"c1","name":"Task","input":{"prompt":"Owls"}},{"type":"tool_use","id":"c2","name":"Task","input":{"prompt":"Bats"}}]}}
        {"uuid":"2","parentUuid":null,"sessionId":"s","type":"user","message":{"role":"user","content":"Bats"},"isSidechain":true}
        {"uuid":"3","parentUuid":"2","sessionId":"s","type":"assistant","message":{"role":"assistant","id":"s1","content":"They fly"},"isSidechain":true}
    "#;

    let nodes = fold_of(lines(log)).nodes(crate::targets("chat"));
    let reply = serde_json::json!(nodes.last().unwrap());
    assert_eq!(reply["location"]["subagent"], "c2");
}

#[test]
fn a_subagents_own_file_is_a_conversation() {
    let log = r#"
        {"uuid":"1","parentUuid":null,"sessionId":"s","type":"user","message":{"role":"user","content":"Bats"},"isSidechain":true}
        {"uuid":"2","parentUuid":"1","sessionId":"s","type":"assistant","message":{"role":"assistant","id":"s1","content":"They fly","stop_reason":"end_turn"},"isSidechain":true}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: context | They fly | [completed]
    "#]],
    );
}

#[test]
fn a_prompt_below_a_line_that_was_written_late_removes_no_reply() {
    let log = r#"
        {"uuid":"1","parentUuid":null,"sessionId":"s","type":"user","message":{"role":"user","content":"One"}}
        {"uuid":"2","parentUuid":"1","sessionId":"s","type":"assistant","message":{"role":"assistant","id":"m1","content":"First","stop_reason":"end_turn"}}
        {"uuid":"3","parentUuid":"1","sessionId":"s","type":"system","subtype":"api_error"}
        {"uuid":"4","parentUuid":"3","sessionId":"s","type":"system","subtype":"api_error"}
        ---
        {"uuid":"5","parentUuid":"4","sessionId":"s","type":"user","message":{"role":"user","content":"Two"}}
        {"uuid":"6","parentUuid":"5","sessionId":"s","type":"assistant","message":{"role":"assistant","id":"m2","content":"Second","stop_reason":"end_turn"}}
        {"uuid":"7","parentUuid":"2","sessionId":"s","type":"system","subtype":"stop_hook_summary"}
        {"uuid":"8","parentUuid":"7","sessionId":"s","type":"user","message":{"role":"user","content":"Three"}}
        {"uuid":"9","parentUuid":"8","sessionId":"s","type":"assistant","message":{"role":"assistant","id":"m3","content":"Third","stop_reason":"end_turn"}}
        {"uuid":"10","parentUuid":"8","sessionId":"s","type":"attachment","attachment":{"type":"hook_success"}}
        {"uuid":"11","parentUuid":"10","sessionId":"s","type":"user","message":{"role":"user","content":"Four"}}
        ---
        {"uuid":"12","parentUuid":"4","sessionId":"s","type":"user","message":{"role":"user","content":"Two, edited"}}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: > One | First | [completed]
        running: > One | First | [completed] | > Two | Second | [completed] | > Three | Third | [completed] | > Four
        running: > One | First | [completed] | > Two, edited
    "#]],
    );
}

#[test]
fn a_hook_that_runs_after_going_back_does_not_keep_the_old_branch() {
    let log = r#"
        {"uuid":"1","parentUuid":null,"sessionId":"s","type":"user","message":{"role":"user","content":"One"}}
        {"uuid":"2","parentUuid":"1","sessionId":"s","type":"assistant","message":{"role":"assistant","id":"m1","content":"First","stop_reason":"end_turn"}}
        {"uuid":"3","parentUuid":"2","sessionId":"s","type":"user","message":{"role":"user","content":"Two"}}
        {"uuid":"4","parentUuid":"3","sessionId":"s","type":"assistant","message":{"role":"assistant","id":"m2","content":"Second","stop_reason":"end_turn"}}
        {"uuid":"5","parentUuid":"2","sessionId":"s","type":"attachment","attachment":{"type":"hook_success"}}
        {"uuid":"6","parentUuid":"5","sessionId":"s","type":"user","message":{"role":"user","content":"Other"}}
    "#;
    check_story(
        log,
        expect![[r#"
        running: > One | First | [completed] | > Other
    "#]],
    );
}

#[test]
fn a_result_ahead_of_its_call_still_settles_it_and_its_subagent() {
    let log = r#"
        {"uuid":"1","parentUuid":null,"sessionId":"s","type":"user","message":{"role":"user","content":"One"}}
        {"uuid":"3","parentUuid":"2","sessionId":"s","type":"user","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"Found"}]}}
        {"uuid":"2","parentUuid":"1","sessionId":"s","type":"assistant","message":{"role":"assistant","id":"m1","content":[{"type":"tool_use","id":"c1","name":"Task","input":{}}],"stop_reason":"tool_use"}}
        ---
        {"uuid":"4","parentUuid":"3","sessionId":"s","type":"user","message":{"role":"user","content":"Two"}}
    "#;
    check_story(
        log,
        expect![[r#"
        running: > One | Task({}) completed | subagent
        running: > One | Task({}) completed | subagent | [completed] | > Two
    "#]],
    );
    assert_eq!(data_of(&fold_of(lines(log)), "subagent")["status"], "completed");
}

#[test]
fn a_message_with_a_call_goes_on_though_it_says_that_the_turn_is_over() {
    let log = r#"
        {"uuid":"1","parentUuid":null,"sessionId":"s","type":"user","message":{"role":"user","content":"One"}}
        {"uuid":"2","parentUuid":"1","sessionId":"s","type":"assistant","message":{"role":"assistant","id":"m1","content":[{"type":"text","text":"Wait"},{"type":"tool_use","id":"c1","name":"Read","input":{}}],"stop_reason":"end_turn"}}
        ---
        {"uuid":"3","parentUuid":"2","sessionId":"s","type":"user","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"A"}]}}
        {"uuid":"4","parentUuid":"3","sessionId":"s","type":"assistant","message":{"role":"assistant","id":"m2","content":"Read","stop_reason":"end_turn"}}
    "#;
    check_story(
        log,
        expect![[r#"
        running: > One | Wait | Read({}) running
        idle: > One | Wait | Read({}) completed | Read | [completed]
    "#]],
    );
}

#[test]
fn a_half_reply_that_the_cli_saves_before_an_interruption_is_aborted() {
    let log = r#"
        {"uuid":"1","parentUuid":null,"sessionId":"s","type":"user","message":{"role":"user","content":"One"}}
        {"uuid":"2","parentUuid":"1","sessionId":"s","type":"assistant","message":{"role":"assistant","id":"m1","content":"Hal","stop_reason":"stop_sequence","model":"<synthetic>"}}
        ---
        {"uuid":"3","parentUuid":"2","sessionId":"s","type":"user","message":{"role":"user","content":"[Request interrupted by user]"}}
        ---
        {"uuid":"4","parentUuid":"3","sessionId":"s","type":"user","message":{"role":"user","content":"Two"}}
        {"uuid":"5","parentUuid":"4","sessionId":"s","type":"assistant","message":{"role":"assistant","id":"m2","content":"API Error: Request was aborted.","model":"<synthetic>"},"isApiErrorMessage":true}
        {"uuid":"6","parentUuid":"5","sessionId":"s","type":"user","message":{"role":"user","content":"[Request interrupted by user]"}}
        ---
        {"uuid":"7","parentUuid":"6","sessionId":"s","type":"user","message":{"role":"user","content":"Three"}}
        {"uuid":"8","parentUuid":"7","sessionId":"s","type":"assistant","message":{"role":"assistant","id":"m3","content":"Whole","stop_reason":"end_turn"}}
        {"uuid":"9","parentUuid":"8","sessionId":"s","type":"user","message":{"role":"user","content":"[Request interrupted by user]"}}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: > One | Hal | [completed]
        idle: > One | Hal interrupted | [aborted]
        idle: > One | Hal interrupted | [aborted] | > Two | [aborted]
        idle: > One | Hal interrupted | [aborted] | > Two | [aborted] | > Three | Whole | [completed]
    "#]],
    );
}

#[test]
fn notes_at_either_end_of_a_prompt_are_context() {
    let log = r#"
        {"uuid":"1","parentUuid":null,"sessionId":"s","type":"user","message":{"role":"user","content":[{"type":"text","text":"<ide_selection>x = 1</ide_selection>"},{"type":"text","text":"Why?\n<system-reminder>Be brief</system-reminder>"}]}}
        {"uuid":"2","parentUuid":"1","sessionId":"s","type":"user","message":{"role":"user","content":"<teammate-message teammate_id=\"ann\">Done</teammate-message>"}}
        {"uuid":"3","parentUuid":"2","sessionId":"s","type":"user","message":{"role":"user","content":"Another Claude session sent a message:\n<agent-message>Hi</agent-message>\nTake care"}}
        {"uuid":"4","parentUuid":"3","sessionId":"s","type":"user","message":{"role":"user","content":"Is <ide_selection>this</ide_selection> a tag?"}}
        {"uuid":"5","parentUuid":"4","sessionId":"s","type":"user","message":{"role":"user","content":"<ide_selection> is never closed"}}
        {"uuid":"6","parentUuid":"5","sessionId":"s","type":"attachment","attachment":{"type":"queued_command","prompt":"<ide_opened_file>a.rs</ide_opened_file> And this"}}
    "#;
    check_rows(
        log,
        expect![[r#"
        user {"text":"Why?"}
        context {"text":"<ide_selection>x = 1</ide_selection>","source":"editor"}
        context {"text":"<system-reminder>Be brief</system-reminder>","source":"claude-code"}
        context {"text":"<teammate-message teammate_id=\"ann\">Done</teammate-message>","source":"teammate"}
        context {"text":"Another Claude session sent a message:\n<agent-message>Hi</agent-message>\nTake care","source":"teammate"}
        user {"text":"Is <ide_selection>this</ide_selection> a tag?"}
        user {"text":"<ide_selection> is never closed"}
        user {"text":"And this","steering":true}
        context {"text":"<ide_opened_file>a.rs</ide_opened_file>","source":"editor"}
    "#]],
    );
}

#[test]
fn a_refusal_that_another_model_answers_leaves_no_trace_but_the_notice() {
    let log = r#"
        {"uuid":"1","parentUuid":null,"sessionId":"s","type":"user","message":{"role":"user","content":"One"}}
        {"uuid":"2","parentUuid":"1","sessionId":"s","type":"assistant","message":{"role":"assistant","id":"m1","content":"I can","stop_reason":"refusal"}}
        {"uuid":"3","parentUuid":"1","sessionId":"s","type":"assistant","message":{"role":"assistant","id":"m2","content":"Here","stop_reason":"end_turn"},"supersedesUuids":["2"]}
        {"uuid":"4","parentUuid":"3","sessionId":"s","type":"system","subtype":"model_refusal_fallback","content":"Another model answered","retractedMessageUuids":["2"]}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: > One | Here | [completed] | ! Another model answered
    "#]],
    );
}
