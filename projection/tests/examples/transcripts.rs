//! What is particular to Claude Code's transcripts.

use expect_test::expect;

use crate::{check_rows, check_story, fold_of, lines};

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
        running: > One | First | [completed] | > Two, edited | Other | [completed] | ! The conversation went back to a branch that it had left. The model no longer sees all that is above, and that branch is not shown. | > Back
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
