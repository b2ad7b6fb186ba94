//! Runs that go on beside each other.

use expect_test::expect;
use foldgate_projection::event::RunState;
use serde_json::json;

use crate::{check_writers, data_of, story, support::*};

#[test]
fn two_models_answer_one_prompt_and_each_has_its_own_turn() {
    let log = r#"
        a {"type":"run/claim","data":{"beside":true,"name":"A"}}
        a {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        b {"type":"run/claim","data":{"beside":true,"name":"B"}}
        b {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        a {"type":"start","messageId":"m1"}
        b {"type":"message_start","message":{"id":"m2","usage":{"input_tokens":7}}}
        a {"type":"text-delta","id":"0","delta":"One"}
        b {"type":"content_block_delta","index":0,"delta":{"text":"Two"}}
        ---
        a {"type":"text-delta","id":"0","delta":" more"}
        a {"type":"finish"}
        a {"type":"run/end","data":{"own":true}}
        ---
        b {"type":"content_block_delta","index":0,"delta":{"text":" more"}}
        b {"type":"message_stop"}
        b {"type":"run/end","data":{"own":true}}
    "#;
    let fold = check_writers(
        log,
        expect![[r#"
        running: > Hi | A: One streaming | B: Two streaming
        running: > Hi | A: One more | B: Two streaming | A: [completed]
        idle: > Hi | A: One more | B: Two more | A: [completed] | B: [completed]
    "#]],
    );
    let footers = view(&fold, everything()).into_iter().filter(|node| node["kind"] == "turn");
    let footers =
        footers.map(|it| json!([it["location"]["turn"], it["data"]["usage"]["inputTokens"]]));
    assert_eq!(json!(footers.collect::<Vec<_>>()), json!([[1, null], [2, 7]]));
    let announced: Vec<_> = fold.milestones().map(|it| (it.turn, it.state)).collect();
    assert_eq!(announced, [(Some(1), RunState::Idle), (Some(2), RunState::Idle)]);
}

#[test]
fn the_run_node_lists_each_open_turn() {
    let log = r#"
        a {"type":"run/claim","data":{"beside":true,"name":"A"}}
        a {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        b {"type":"run/claim","data":{"beside":true,"name":"B"}}
        b {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        a {"type":"start","messageId":"m1"}
        b {"type":"message_start","message":{"id":"m2","usage":{"input_tokens":7}}}
        a {"type":"text-delta","id":"0","delta":"One"}
        b {"type":"content_block_delta","index":0,"delta":{"text":"Two"}}
    "#;
    let fold = check_writers(
        log,
        expect![[r#"
        running: > Hi | A: One streaming | B: Two streaming
    "#]],
    );
    let open = json!([{ "turn": 1, "writer": "a", "name": "A" }, { "turn": 2, "writer": "b", "name": "B" }]);
    let run = data_of(&fold, "run");
    assert_eq!([&run["turn"], &run["openTurns"]], [&json!(2), &open]);
    assert_eq!(fold.outline().turn, Some(2));
}

#[test]
fn a_stop_that_names_a_writer_or_a_turn_ends_that_run_alone() {
    let log = r#"
        a {"type":"run/claim","data":{"beside":true,"name":"A"}}
        a {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        b {"type":"run/claim","data":{"beside":true,"name":"B"}}
        b {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        a {"type":"start","messageId":"m1"}
        b {"type":"message_start","message":{"id":"m2","usage":{"input_tokens":7}}}
        a {"type":"text-delta","id":"0","delta":"One"}
        b {"type":"content_block_delta","index":0,"delta":{"text":"Two"}}
        c {"type":"run/claim","data":{"beside":true}}
        c {"type":"start","messageId":"m3"}
        c {"type":"text-delta","id":"0","delta":"Three"}
        s {"type":"run/end","data":{"reason":"aborted","writer":"nobody"}}
        t {"type":"run/end","data":{"reason":"aborted","writer":"a"}}
        a {"type":"text-delta","id":"0","delta":" late"}
        a {"type":"start","messageId":"m4"}
        ---
        u {"type":"run/end","data":{"reason":"aborted","turn":2}}
        b {"type":"content_block_delta","index":0,"delta":{"text":" late"}}
        c {"type":"text-delta","id":"0","delta":" more"}
    "#;
    check_writers(
        log,
        expect![[r#"
        running: > Hi | A: One interrupted | B: Two streaming | Three streaming | A: [aborted]
        running: > Hi | A: One interrupted | B: Two interrupted | Three more streaming | A: [aborted] | B: [aborted]
    "#]],
    );
}

#[test]
fn a_stop_that_names_nobody_ends_them_all() {
    let log = r#"
        a {"type":"run/claim","data":{"beside":true,"name":"A"}}
        a {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        b {"type":"run/claim","data":{"beside":true,"name":"B"}}
        b {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        a {"type":"start","messageId":"m1"}
        b {"type":"message_start","message":{"id":"m2","usage":{"input_tokens":7}}}
        a {"type":"text-delta","id":"0","delta":"One"}
        b {"type":"content_block_delta","index":0,"delta":{"text":"Two"}}
        c {"type":"run/claim","data":{"beside":true,"name":"C"}}
        s {"type":"run/end","data":{"reason":"aborted"}}
        a {"type":"text-delta","id":"0","delta":" late"}
        c {"type":"start","messageId":"m1"}
    "#;
    check_writers(
        log,
        expect![[r#"
        idle: > Hi | A: One interrupted | B: Two interrupted | A: [aborted] | B: [aborted] | C: [aborted]
    "#]],
    );
}

#[test]
fn a_plain_claim_replaces_them_all() {
    let log = r#"
        a {"type":"run/claim","data":{"beside":true,"name":"A"}}
        a {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        b {"type":"run/claim","data":{"beside":true,"name":"B"}}
        b {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        a {"type":"start","messageId":"m1"}
        b {"type":"message_start","message":{"id":"m2","usage":{"input_tokens":7}}}
        a {"type":"text-delta","id":"0","delta":"One"}
        b {"type":"content_block_delta","index":0,"delta":{"text":"Two"}}
        c {"type":"run/claim"}
        c {"type":"start","messageId":"m3"}
        c {"type":"text-delta","id":"0","delta":"Three"}
        a {"type":"text-delta","id":"0","delta":" late"}
        b {"type":"message_start","message":{"id":"m4","usage":{"input_tokens":0}}}
    "#;
    check_writers(
        log,
        expect![[r#"
        running: > Hi | A: One interrupted | B: Two interrupted | A: [interrupted] | B: [interrupted] | Three streaming
    "#]],
    );
}

#[test]
fn a_rewind_ends_them_all() {
    let log = r#"
        a {"type":"run/claim","data":{"beside":true,"name":"A"}}
        a {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        b {"type":"run/claim","data":{"beside":true,"name":"B"}}
        b {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        a {"type":"start","messageId":"m1"}
        b {"type":"message_start","message":{"id":"m2","usage":{"input_tokens":7}}}
        a {"type":"text-delta","id":"0","delta":"One"}
        b {"type":"content_block_delta","index":0,"delta":{"text":"Two"}}
        s {"type":"chat/rewind","data":{"from":"m2"}}
        a {"type":"text-delta","id":"0","delta":" late"}
        b {"type":"message_start","message":{"id":"m4","usage":{"input_tokens":0}}}
        b {"type":"content_block_delta","index":0,"delta":{"text":"Late"}}
    "#;
    check_writers(
        log,
        expect![[r#"
            idle: > Hi | A: One interrupted | A: [aborted]
        "#]],
    );
}

#[test]
fn runs_that_answer_one_edited_prompt_do_not_end_each_other() {
    let log = r#"
        a {"type":"run/claim","data":{"beside":true,"name":"A"}}
        a {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        b {"type":"run/claim","data":{"beside":true,"name":"B"}}
        b {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        a {"type":"start","messageId":"m1"}
        b {"type":"message_start","message":{"id":"m2","usage":{"input_tokens":7}}}
        a {"type":"text-delta","id":"0","delta":"One"}
        b {"type":"content_block_delta","index":0,"delta":{"text":"Two"}}
        c {"type":"run/claim","data":{"beside":true,"name":"C"}}
        d {"type":"run/claim","data":{"beside":true,"name":"D"}}
        c {"type":"user/message","data":{"id":"u1","content":"Edited"}}
        c {"type":"start","messageId":"m1"}
        c {"type":"text-delta","id":"0","delta":"Three"}
        d {"type":"user/message","data":{"id":"u1","content":"Edited"}}
        d {"type":"start","messageId":"m1"}
        d {"type":"text-delta","id":"0","delta":"Four"}
        a {"type":"text-delta","id":"0","delta":" late"}
    "#;
    check_writers(
        log,
        expect![[r#"
        running: > Edited | C: Three streaming | D: Four streaming
    "#]],
    );
}

#[test]
fn a_run_beside_the_main_one_leaves_it_alone() {
    let log = r#"
        a {"type":"run/claim"}
        a {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        a {"type":"start","messageId":"m1"}
        a {"type":"text-delta","id":"0","delta":"One"}
        a {"type":"tool-input-available","toolCallId":"c0","toolName":"ls","input":{}}
        b {"type":"run/claim","data":{"beside":true,"name":"B"}}
        b {"type":"user/message","data":{"id":"u2","content":"Also"}}
        b {"type":"start","messageId":"m1"}
        b {"type":"tool-input-available","toolCallId":"c0","toolName":"rm","input":{}}
        b {"type":"tool-output-available","toolCallId":"c0","output":"ok"}
        b {"type":"finish"}
        b {"type":"run/end","data":{"own":true}}
        ---
        a {"type":"tool-output-available","toolCallId":"c0","output":"ok"}
        a {"type":"finish"}
    "#;
    check_writers(
        log,
        expect![[r#"
        running: > Hi | One streaming | ls({}) running | > Also | B: rm({}) completed | B: [completed]
        idle: > Hi | One | ls({}) completed | > Also | B: rm({}) completed | B: [completed] | [completed]
    "#]],
    );
}

#[test]
fn one_of_two_waiting_runs_is_resumed_though_their_calls_have_one_id() {
    let log = r#"
        a {"type":"run/claim","data":{"beside":true,"name":"A"}}
        a {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        b {"type":"run/claim","data":{"beside":true,"name":"B"}}
        a {"type":"start","messageId":"m1"}
        b {"type":"start","messageId":"m2"}
        a {"type":"tool-input-available","toolCallId":"c0","toolName":"ls","input":{}}
        b {"type":"tool-input-available","toolCallId":"c0","toolName":"rm","input":{}}
        a {"type":"tool-approval-request","approvalId":"q1","toolCallId":"c0"}
        b {"type":"tool-approval-request","approvalId":"q2","toolCallId":"c0"}
        a {"type":"finish"}
        b {"type":"finish"}
        a {"type":"run/end","data":{"own":true}}
        b {"type":"run/end","data":{"own":true}}
        ---
        c {"type":"run/claim","data":{"beside":true}}
        c {"type":"approval/decided","data":{"id":"q1","outcome":"approved"}}
        c {"type":"start","messageId":"m1"}
        c {"type":"tool-output-available","toolCallId":"c0","output":"ok"}
        c {"type":"start-step"}
        c {"type":"text-delta","id":"0","delta":"Done"}
        c {"type":"finish"}
        c {"type":"run/end","data":{"own":true}}
        ---
        d {"type":"run/claim","data":{"beside":true}}
        d {"type":"approval/decided","data":{"id":"q2","outcome":"approved"}}
        d {"type":"start","messageId":"m2"}
        d {"type":"tool-output-available","toolCallId":"c0","output":"ok"}
        d {"type":"finish"}
        d {"type":"run/end","data":{"own":true}}
    "#;
    check_writers(
        log,
        expect![[r#"
        waiting: > Hi | A: ls({}) awaiting-approval | B: rm({}) awaiting-approval | A: q1? pending | B: q2? pending | A: [blocked] | B: [blocked]
        waiting: > Hi | A: ls({}) completed | B: rm({}) awaiting-approval | A: q1? approved | B: q2? pending | A: [blocked] | B: [blocked] | A: Done | A: [completed]
        idle: > Hi | A: ls({}) completed | B: rm({}) completed | A: q1? approved | B: q2? approved | A: [blocked] | B: [blocked] | A: Done | A: [completed] | B: [completed]
    "#]],
    );
}

#[test]
fn a_waiting_main_run_is_resumed_beside_another() {
    let log = r#"
        a {"type":"run/claim"}
        a {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        a {"type":"start","messageId":"m1"}
        a {"type":"data-n","id":"p","data":1}
        a {"type":"tool-input-available","toolCallId":"c0","toolName":"ls","input":{}}
        a {"type":"tool-approval-request","approvalId":"q1","toolCallId":"c0"}
        a {"type":"finish"}
        a {"type":"run/end","data":{"own":true}}
        b {"type":"run/claim","data":{"beside":true,"name":"B"}}
        b {"type":"start","messageId":"m2"}
        b {"type":"text-delta","id":"0","delta":"Two"}
        c {"type":"run/claim","data":{"beside":true}}
        c {"type":"approval/decided","data":{"id":"q1","outcome":"approved"}}
        c {"type":"start","messageId":"m1"}
        c {"type":"data-n","id":"p","data":2}
        c {"type":"tool-output-available","toolCallId":"c0","output":"ok"}
        c {"type":"finish"}
        c {"type":"run/end","data":{"own":true}}
    "#;
    check_writers(
        log,
        expect![[r#"
        running: > Hi | n=2 | ls({}) completed | q1? approved | [blocked] | B: Two streaming | [completed]
    "#]],
    );
}

#[test]
fn a_job_that_has_claimed_nothing_gives_a_side_runs_result_and_answer() {
    let log = r#"
        a {"type":"run/claim","data":{"beside":true,"name":"A"}}
        a {"type":"start","messageId":"m1"}
        a {"type":"tool-input-available","toolCallId":"c0","toolName":"ls","input":{}}
        a {"type":"tool-approval-request","approvalId":"q1","toolCallId":"c0"}
        j {"type":"approval/decided","data":{"id":"q1","outcome":"approved"}}
        ---
        j {"type":"tool-output-available","toolCallId":"c0","output":"ok"}
    "#;
    check_writers(
        log,
        expect![[r#"
        running: A: ls({}) running | A: q1? approved
        running: A: ls({}) completed | A: q1? approved
    "#]],
    );
}

#[test]
fn a_run_under_the_name_of_one_that_waits_goes_on_from_it() {
    let log = r#"
        a {"type":"run/claim","data":{"beside":true,"name":"A"}}
        a {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        a {"type":"start","messageId":"m1"}
        a {"type":"tool-input-available","toolCallId":"c0","toolName":"ls","input":{}}
        a {"type":"tool-approval-request","approvalId":"q1","toolCallId":"c0"}
        a {"type":"finish"}
        a {"type":"run/end","data":{"own":true}}
        b {"type":"run/claim","data":{"beside":true,"name":"A"}}
        b {"type":"user/message","data":{"id":"u2","content":"Next"}}
        b {"type":"start","messageId":"m2"}
        b {"type":"start-step"}
        b {"type":"finish"}
    "#;
    check_writers(
        log,
        expect![[r#"
        idle: > Hi | A: ls({}) interrupted | A: q1? resolved | A: [blocked] | > Next | A: [completed]
    "#]],
    );
}

#[test]
fn a_snapshot_touches_only_its_own_runs_rows() {
    let log = r#"
        z {"type":"run/claim"}
        z {"type":"user/message","data":{"id":"u0","content":"Old"}}
        z {"type":"RUN_STARTED"}
        z {"type":"TEXT_MESSAGE_CHUNK","messageId":"m0","delta":"Past"}
        z {"type":"RUN_FINISHED"}
        z {"type":"run/end","data":{"own":true}}
        a {"type":"run/claim","data":{"beside":true,"name":"A"}}
        b {"type":"run/claim","data":{"beside":true,"name":"B"}}
        a {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        a {"type":"RUN_STARTED"}
        b {"type":"RUN_STARTED"}
        a {"type":"TEXT_MESSAGE_CHUNK","messageId":"m1","delta":"One"}
        b {"type":"TEXT_MESSAGE_CHUNK","messageId":"m1","delta":"Two"}
        b {"type":"RUN_FINISHED"}
        a {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"m0","role":"assistant","content":"Changed"},{"id":"u1","role":"user","content":"Hi"},{"id":"m1","role":"assistant","content":"One, whole"}]}
        a {"type":"RUN_FINISHED"}
    "#;
    check_writers(
        log,
        expect![[r#"
        idle: > Old | Past | [completed] | > Hi | A: One, whole | B: Two | B: [completed] | A: [completed]
    "#]],
    );
}

#[test]
fn an_ending_leaves_another_runs_plan_and_subagent_open() {
    let log = r#"
        a {"type":"run/claim","data":{"beside":true,"name":"A"}}
        b {"type":"run/claim","data":{"beside":true,"name":"B"}}
        a {"type":"RUN_STARTED"}
        b {"type":"RUN_STARTED"}
        a {"type":"SUBAGENT_STARTED","subagentRunId":"s"}
        b {"type":"SUBAGENT_STARTED","subagentRunId":"s"}
        a {"type":"SUBAGENT_FINISHED","subagentRunId":"s"}
        a {"type":"RUN_FINISHED"}
    "#;
    let fold = check_writers(
        log,
        expect![[r#"
        running: A: subagent | B: subagent | A: [completed]
    "#]],
    );
    let subagents = view(&fold, everything()).into_iter().filter(|node| node["kind"] == "subagent");
    let statuses: Vec<_> = subagents.map(|node| node["data"]["status"].clone()).collect();
    assert_eq!(statuses, ["completed", "running"]);
}

#[test]
fn native_runs_that_give_one_turn_number_get_one_each() {
    let log = r#"
        a {"type":"run/claim","data":{"beside":true,"name":"A"}}
        b {"type":"run/claim","data":{"beside":true,"name":"B"}}
        a {"type":"turn/start","data":{"turn":1}}
        a {"type":"assistant/chunk","data":{"turn":1,"chunk":{"type":"text-delta","text":"One"}}}
        b {"type":"assistant/chunk","data":{"turn":1,"chunk":{"type":"text-delta","text":"Two"}}}
        a {"type":"assistant/chunk","data":{"turn":1,"chunk":{"type":"text-delta","text":" more"}}}
        b {"type":"assistant/chunk","data":{"turn":1,"chunk":{"type":"text-delta","text":" too"}}}
    "#;
    let fold = check_writers(
        log,
        expect![[r#"
        running: A: One more streaming | B: Two too streaming
    "#]],
    );
    let turns: Vec<_> =
        fold.nodes(crate::targets("chat")).iter().map(|it| it.location.turn).collect();
    assert_eq!(turns, [Some(1), Some(2)]);
}

#[test]
fn a_malformed_claim_is_named_and_stops_nobody() {
    let log = r#"
        a {"type":"run/claim"}
        a {"type":"start","messageId":"m1"}
        b {"type":"run/claim","data":{"key":5}}
        a {"type":"text-delta","id":"0","delta":"One"}
        c {"type":"run/claim","data":{"name":"nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn"}}
    "#;
    check_writers(
        log,
        expect![[r#"
        running: ! Skipped entry 0-0: it is malformed for its type: expected a string. | One streaming | ! Skipped entry 0-0: it is malformed for its type: expected a name of at most 100 characters.
    "#]],
    );
}

#[test]
fn past_the_limit_a_run_is_refused_with_a_notice_and_one_that_has_ended_makes_room() {
    let mut fold = empty_fold();
    let begin = |fold: &mut _, nth: usize| {
        push_written(fold, &format!("w{nth}"), 0, r#"{"type":"run/claim","data":{"beside":true}}"#);
        push_written(fold, &format!("w{nth}"), 1, r#"{"type":"start"}"#);
    };
    (0..257).for_each(|nth| begin(&mut fold, nth));
    expect!["running: ! A run is not shown: 256 runs and lanes are open already."]
        .assert_eq(&story(&fold));
    push_written(&mut fold, "w0", 2, r#"{"type":"run/end","data":{"own":true}}"#);
    begin(&mut fold, 257);
    assert_eq!(data_of(&fold, "run")["openTurns"][255]["writer"], "w257");
}

#[test]
fn a_result_goes_to_the_call_that_was_allowed_where_two_runs_share_its_id() {
    let log = r#"
        a {"type":"run/claim","data":{"beside":true}}
        a {"type":"user/message","data":{"id":"u1","content":"u1"}}
        a {"type":"start","messageId":"ma"}
        a {"type":"tool-input-available","toolCallId":"c","toolName":"t","input":{}}
        a {"type":"tool-approval-request","approvalId":"qa","toolCallId":"c"}
        a {"type":"finish"}
        a {"type":"run/end","data":{"own":true,"reason":"completed"}}
        b {"type":"run/claim","data":{"beside":true}}
        b {"type":"user/message","data":{"id":"u1","content":"u1"}}
        b {"type":"start","messageId":"mb"}
        b {"type":"tool-input-available","toolCallId":"c","toolName":"t","input":{}}
        b {"type":"tool-approval-request","approvalId":"qb","toolCallId":"c"}
        b {"type":"finish"}
        b {"type":"run/end","data":{"own":true,"reason":"completed"}}
        j {"type":"approval/decided","data":{"id":"qa","outcome":"allowed-once"}}
        a2 {"type":"run/claim","data":{"beside":true}}
        a2 {"type":"tool-output-available","toolCallId":"c","output":"ok"}
        a2 {"type":"finish"}
        a2 {"type":"run/end","data":{"own":true,"reason":"completed"}}
    "#;
    check_writers(
        log,
        expect![[r#"
        waiting: > u1 | t({}) completed | qa? approved | [blocked] | t({}) awaiting-approval | qb? pending | [blocked]
    "#]],
    );
}

#[test]
fn a_run_that_fails_while_another_waits_is_announced() {
    let log = r#"
        a {"type":"run/claim","data":{"beside":true,"name":"A"}}
        a {"type":"user/message","data":{"id":"u1","content":"u1"}}
        a {"type":"start","messageId":"ma"}
        a {"type":"tool-input-available","toolCallId":"c","toolName":"t","input":{}}
        a {"type":"tool-approval-request","approvalId":"q","toolCallId":"c"}
        a {"type":"finish"}
        a {"type":"run/end","data":{"own":true,"reason":"completed"}}
        b {"type":"run/claim","data":{"beside":true,"name":"B"}}
        b {"type":"start","messageId":"mb"}
        b {"type":"error","errorText":"No"}
        b {"type":"run/end","data":{"own":true,"reason":"completed"}}
    "#;
    let fold = check_writers(
        log,
        expect![[r#"
        waiting: > u1 | A: t({}) awaiting-approval | A: q? pending | A: [blocked] | B: ! No | B: [error]
    "#]],
    );
    let announced: Vec<_> = fold.milestones().map(|it| (it.turn, it.state)).collect();
    assert_eq!(announced, [(Some(1), RunState::Waiting), (Some(2), RunState::Failed)]);
}

#[test]
fn one_stop_announces_every_run_that_it_ends() {
    let log = r#"
        a {"type":"run/claim"}
        a {"type":"user/message","data":{"id":"u1","content":"u1"}}
        a {"type":"start","messageId":"ma"}
        b {"type":"run/claim","data":{"beside":true,"name":"B"}}
        b {"type":"start","messageId":"mb"}
        b {"type":"approval/asked","data":{"id":"q"}}
        c {"type":"run/claim","data":{"beside":true,"name":"C"}}
        s {"type":"run/end","data":{"reason":"aborted"}}
    "#;
    let fold = check_writers(
        log,
        expect![[r#"
        idle: > u1 | B: q? cancelled | [aborted] | B: [aborted] | C: [aborted]
    "#]],
    );
    let ended = fold.milestones().filter(|it| it.state == RunState::Idle).map(|it| it.turn);
    assert_eq!(ended.collect::<Vec<_>>(), [Some(1), Some(2), Some(3)]);
}

#[test]
fn a_rewind_leaves_the_footer_of_an_answer_that_stays() {
    let log = r#"
        a {"type":"run/claim","data":{"beside":true,"name":"A"}}
        a {"type":"user/message","data":{"id":"u1","content":"u1"}}
        a {"type":"start","messageId":"ma"}
        a {"type":"text-delta","id":"0","delta":"One"}
        b {"type":"run/claim","data":{"beside":true,"name":"B"}}
        b {"type":"start","messageId":"mb"}
        b {"type":"text-delta","id":"0","delta":"Two"}
        a {"type":"finish"}
        a {"type":"run/end","data":{"own":true,"reason":"completed"}}
        b {"type":"finish"}
        b {"type":"run/end","data":{"own":true,"reason":"completed"}}
        b2 {"type":"run/claim","data":{"beside":true,"name":"B"}}
        b2 {"type":"chat/rewind","data":{"from":"mb"}}
        b2 {"type":"start","messageId":"mb2"}
        b2 {"type":"text-delta","id":"0","delta":"Again"}
        b2 {"type":"finish"}
        b2 {"type":"run/end","data":{"own":true,"reason":"completed"}}
    "#;
    check_writers(
        log,
        expect![[r#"
        idle: > u1 | A: One | A: [completed] | B: Again | B: [completed]
    "#]],
    );
}

#[test]
fn an_edit_beside_a_claimed_main_run_does_not_call_that_off() {
    let log = r#"
        a {"type":"run/claim"}
        a {"type":"user/message","data":{"id":"u1","content":"u1"}}
        a {"type":"start","messageId":"m"}
        a {"type":"text-delta","id":"0","delta":"Old"}
        a {"type":"finish"}
        a {"type":"run/end","data":{"own":true,"reason":"completed"}}
        a2 {"type":"run/claim"}
        b {"type":"run/claim","data":{"beside":true,"name":"B"}}
        b {"type":"user/message","data":{"id":"u1","content":"new"}}
        b {"type":"start","messageId":"mb"}
        b {"type":"text-delta","id":"0","delta":"Two"}
        b {"type":"finish"}
        b {"type":"run/end","data":{"own":true,"reason":"completed"}}
        a2 {"type":"user/message","data":{"id":"u1","content":"new"}}
        a2 {"type":"start","messageId":"ma"}
        a2 {"type":"text-delta","id":"0","delta":"One"}
        a2 {"type":"finish"}
        a2 {"type":"run/end","data":{"own":true,"reason":"completed"}}
    "#;
    check_writers(
        log,
        expect![[r#"
        idle: > new | B: Two | B: [completed] | One | [completed]
    "#]],
    );
}

#[test]
fn a_listed_answer_is_not_taken_for_a_rivals_with_its_id() {
    let log = r#"
        a {"type":"run/claim","data":{"beside":true,"name":"A"}}
        a {"type":"RUN_STARTED","threadId":"t","runId":"r1","input":{"messages":[{"id":"u1","role":"user","content":"u1"}]}}
        a {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"u1","role":"user","content":"u1"},{"id":"m1","role":"assistant","content":"One"}]}
        a {"type":"RUN_FINISHED","threadId":"t","runId":"r1"}
        a {"type":"run/end","data":{"own":true,"reason":"completed"}}
        b {"type":"run/claim","data":{"beside":true,"name":"B"}}
        b {"type":"RUN_STARTED","threadId":"t","runId":"r2","input":{"messages":[{"id":"u1","role":"user","content":"u1"}]}}
        b {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"u1","role":"user","content":"u1"},{"id":"m1","role":"assistant","content":"Two"}]}
        b {"type":"RUN_FINISHED","threadId":"t","runId":"r2"}
        b {"type":"run/end","data":{"own":true,"reason":"completed"}}
    "#;
    check_writers(
        log,
        expect![[r#"
        idle: > u1 | A: One | A: [completed] | B: Two | B: [completed]
    "#]],
    );
}

#[test]
fn a_list_may_name_the_answer_to_an_earlier_prompt_that_came_after_its_claim() {
    let log = r#"
        a {"type":"run/claim","data":{"beside":true,"name":"A"}}
        a {"type":"user/message","data":{"id":"u1","content":"u1"}}
        a {"type":"RUN_STARTED","threadId":"t","runId":"r1"}
        b {"type":"run/claim","data":{"beside":true,"name":"B"}}
        b {"type":"user/message","data":{"id":"u2","content":"u2"}}
        b {"type":"RUN_STARTED","threadId":"t","runId":"r2"}
        a {"type":"TEXT_MESSAGE_START","messageId":"ma","role":"assistant"}
        a {"type":"TEXT_MESSAGE_CONTENT","messageId":"ma","delta":"One"}
        a {"type":"TEXT_MESSAGE_END","messageId":"ma"}
        a {"type":"RUN_FINISHED","threadId":"t","runId":"r1"}
        a {"type":"run/end","data":{"own":true,"reason":"completed"}}
        b {"type":"TEXT_MESSAGE_START","messageId":"mb","role":"assistant"}
        b {"type":"TEXT_MESSAGE_CONTENT","messageId":"mb","delta":"Two"}
        b {"type":"TEXT_MESSAGE_END","messageId":"mb"}
        b {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"u1","role":"user","content":"u1"},{"id":"ma","role":"assistant","content":"One"},{"id":"u2","role":"user","content":"u2"},{"id":"mb","role":"assistant","content":"Two"}]}
        b {"type":"RUN_FINISHED","threadId":"t","runId":"r2"}
        b {"type":"run/end","data":{"own":true,"reason":"completed"}}
    "#;
    check_writers(
        log,
        expect![[r#"
        idle: > u1 | > u2 | A: One | A: [completed] | B: Two | B: [completed]
    "#]],
    );
}

#[test]
fn a_run_may_be_resumed_before_its_worker_has_left() {
    let log = r#"
        a {"type":"run/claim","data":{"beside":true,"name":"A"}}
        a {"type":"user/message","data":{"id":"u1","content":"u1"}}
        a {"type":"start","messageId":"ma"}
        a {"type":"tool-input-available","toolCallId":"c","toolName":"t","input":{}}
        a {"type":"tool-approval-request","approvalId":"q","toolCallId":"c"}
        a {"type":"finish"}
        a2 {"type":"run/claim","data":{"beside":true,"name":"A"}}
        a2 {"type":"approval/decided","data":{"id":"q","outcome":"allowed-once"}}
        a {"type":"run/end","data":{"own":true,"reason":"completed"}}
        a2 {"type":"start","messageId":"ma"}
        a2 {"type":"tool-output-available","toolCallId":"c","output":"ok"}
        a2 {"type":"text-delta","id":"0","delta":"Done"}
        a2 {"type":"finish"}
        a2 {"type":"run/end","data":{"own":true,"reason":"completed"}}
        ---
        s {"type":"run/end","data":{"reason":"aborted"}}
    "#;
    check_writers(
        log,
        expect![[r#"
        idle: > u1 | A: t({}) completed | A: q? approved | A: [blocked] | A: Done | A: [completed]
        idle: > u1 | A: t({}) completed | A: q? approved | A: [blocked] | A: Done | A: [completed]
    "#]],
    );
}
