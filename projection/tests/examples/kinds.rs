//! Each kind but the tool card, from native events.

use expect_test::expect;

use crate::{check, check_rows, check_targets};

#[test]
fn a_prompt_and_injected_context_are_told_apart_by_their_source() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":[{"type":"text","text":"Look"},{"type":"image","attachment":{"attachmentId":"a1","mediaType":"image/png"}},{"type":"text","text":"here"}]}}
        {"type":"user/message","data":{"id":"u2","content":"It is Tuesday","source":{"kind":"plugin"}}}
        {"type":"developer/message","data":{"message":{"id":"u3","content":"Be brief"}}}
        {"type":"system/message","data":{"message":{"content":"You are an agent"}}}
    "#;
    check(
        log,
        expect![[r#"
        1 put user:u1 {"text":"Look\nhere","attachments":[{"type":"image","mediaType":"image/png","id":"a1"}]}
        2 put context:u2 {"text":"It is Tuesday","source":"plugin"}
        3 put context:u3 {"text":"Be brief","source":"developer"}
    "#]],
    );
}

#[test]
fn a_prompt_taken_from_the_queue_mid_turn_is_steering() {
    let log = r#"
        {"type":"turn/start"}
        {"type":"agent/inbox/spliced","data":{"target":"next-step","start":0,"inserted":[{"id":"u1","content":"Use tabs"}]}}
        {"type":"agent/inbox/spliced","data":{"target":"next-turn","start":0,"inserted":[{"id":"u2","content":"Then test"}]}}
        {"type":"agent/inbox/spliced","data":{"target":"next-step","start":0,"removedCount":1}}
        {"type":"user/message","data":{"id":"u1","content":"Use tabs"}}
    "#;
    check_targets(
        "chat,status",
        log,
        expect![[r#"
            1 put run:session {"state":"running","turn":1,"pendingApprovals":[],"openTurns":[{"turn":1}]}
            1 put composer:session {"mode":"busy","queued":[]}
            2 set composer:session /data/queued/0 {"id":"u1","text":"Use tabs","steering":true}
            3 set composer:session /data/queued/1 {"id":"u2","text":"Then test"}
            4 set composer:session /data/queued [{"id":"u2","text":"Then test"}]
            5 put user:u1 {"text":"Use tabs","steering":true}
        "#]],
    );
}

#[test]
fn a_reply_streams_as_appends_and_is_not_sent_again_when_it_completes() {
    let log = r#"
        {"type":"turn/start"}
        {"type":"step/start"}
        {"type":"assistant/chunk","data":{"chunk":{"type":"reasoning-delta","index":0,"text":"Hm"}}}
        {"type":"assistant/chunk","data":{"chunk":{"type":"reasoning-delta","index":0,"text":"m."}}}
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":1,"text":"Hel"}}}
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":1,"text":"lo"}}}
        {"type":"assistant/message","data":{"message":{"content":[{"type":"reasoning","text":"Hmm."},{"type":"text","text":"Hello!"}]}}}
    "#;
    check(
        log,
        expect![[r#"
        3 put assistant:1:1 {"status":"streaming","blocks":[{"type":"reasoning","text":"Hm"}]}
        4 append assistant:1:1 /data/blocks/0/text "m."
        5 set assistant:1:1 /data/blocks/1 {"type":"text","text":"Hel"}
        6 append assistant:1:1 /data/blocks/1/text "lo"
        7 set assistant:1:1 /data/status "complete"
        7 append assistant:1:1 /data/blocks/1/text "!"
    "#]],
    );
}

#[test]
fn a_blank_reply_has_no_node_and_a_broken_off_one_is_interrupted() {
    let log = r#"
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":0,"text":"\n"}}}
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":0,"text":"Well"}}}
        {"type":"step/end"}
    "#;
    check(
        log,
        expect![[r#"
        2 put assistant:0 {"status":"streaming","blocks":[{"type":"text","text":"\nWell"}]}
        3 set assistant:0 /data/status "interrupted"
    "#]],
    );
}

#[test]
fn a_block_that_starts_again_loses_its_text() {
    let log = r#"
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":0,"text":"Draft"}}}
        {"type":"assistant/chunk","data":{"chunk":{"type":"block-start","index":0,"blockType":"text"}}}
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":0,"text":"Final"}}}
    "#;
    check_rows(
        log,
        expect![[r#"
        assistant {"status":"streaming","blocks":[{"type":"text","text":"Final"}]}
    "#]],
    );
}

#[test]
fn a_packed_row_is_the_deltas_that_it_holds() {
    let log = r#"
        {"type":"session","version":0,"id":"s1"}
        {"type":"text-chunks","seq0":0,"time0":5,"data":{"turn":1,"step":1,"index":0,"dt":[1,1],"texts":["a","b","c"]}}
        {"type":"assistant/chunk","seq":3,"data":{"turn":1,"step":1,"chunk":{"type":"text-delta","index":0,"text":"d"}}}
    "#;
    check(
        log,
        expect![[r#"
        2 put assistant:1:1 {"status":"streaming","blocks":[{"type":"text","text":"abc"}]}
        3 append assistant:1:1 /data/blocks/0/text "d"
    "#]],
    );
}

#[test]
fn a_retry_removes_the_partial_text_and_the_partial_call() {
    let log = r#"
        {"type":"turn/start"}
        {"type":"step/start"}
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":0,"text":"First try"}}}
        {"type":"assistant/chunk","data":{"chunk":{"type":"tool-call-delta","index":1,"id":"c1","name":"read","argumentsDelta":"{\"pa"}}}
        {"type":"llm/retry","data":{"retryId":"r1","retry":1,"failure":{"message":"Overloaded","code":"SERVER"}}}
        {"type":"llm/retry-started","data":{"retryId":"r1","retry":1}}
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":0,"text":"Second try"}}}
    "#;
    check(
        log,
        expect![[r#"
        3 put assistant:1:1 {"status":"streaming","blocks":[{"type":"text","text":"First try"}]}
        4 put tool:c1 {"callId":"c1","name":"read","arguments":"{\"pa","status":"preparing","subCalls":[]}
        5 remove assistant:1:1
        5 remove tool:c1
        5 put retry:r1 {"attempt":1,"status":"scheduled","message":"Overloaded"}
        6 set retry:r1 /data/status "started"
        7 put assistant:1:1~n2 {"status":"streaming","blocks":[{"type":"text","text":"Second try"}]}
    "#]],
    );
}

#[test]
fn a_failed_attempt_of_format_4_shows_until_it_is_retried() {
    let log = r#"
        {"type":"assistant/attempt","data":{"turn":1,"step":1,"stream":[{"type":"text-chunks","time0":1,"index":0,"dt":[1],"texts":["Ha","lf"]}]}}
        {"type":"llm/retry","data":{"retryId":"r1","retry":1,"failure":{"message":"Reset"}}}
        {"type":"step/end"}
    "#;
    check(
        log,
        expect![[r#"
        1 put assistant:1:1 {"status":"streaming","blocks":[{"type":"text","text":"Half"}]}
        2 remove assistant:1:1
        2 put retry:r1 {"attempt":1,"status":"scheduled","message":"Reset"}
        3 set retry:r1 /data/status "cancelled"
    "#]],
    );
}

#[test]
fn an_approval_holds_the_run_and_the_composer_until_it_is_decided() {
    let log = r#"
        {"type":"turn/start"}
        {"type":"approval/asked","data":{"id":"q1","toolName":"rm","reason":"Deletes files"}}
        {"type":"approval/decided","data":{"id":"q1","outcome":"allowed-once"}}
        {"type":"turn/end","data":{"reason":{"kind":"completed"}}}
    "#;
    check_targets(
        "chat,status",
        log,
        expect![[r#"
            1 put run:session {"state":"running","turn":1,"pendingApprovals":[],"openTurns":[{"turn":1}]}
            1 put composer:session {"mode":"busy","queued":[]}
            2 set run:session /data/state "waiting"
            2 set run:session /data/pendingApprovals/0 {"id":"q1","status":"pending","toolName":"rm","reason":"Deletes files"}
            2 set composer:session /data/mode "blocked"
            2 put approval:q1 {"status":"pending","toolName":"rm","reason":"Deletes files"}
            3 set run:session /data/state "running"
            3 set run:session /data/pendingApprovals []
            3 set composer:session /data/mode "busy"
            3 set approval:q1 /data/status "approved"
            4 put run:session {"state":"idle","pendingApprovals":[],"openTurns":[]}
            4 set composer:session /data/mode "ready"
            4 put turn:1 {"reason":"completed"}
        "#]],
    );
}

#[test]
fn a_plan_changes_in_place_within_its_turn() {
    let log = r#"
        {"type":"turn/start"}
        {"type":"todo/write","data":{"todos":[{"content":"Read","status":"in_progress"}]}}
        {"type":"todo/write","data":{"todos":[{"content":"Read","status":"completed"},{"content":"Write","status":"pending"}]}}
        {"type":"turn/start"}
        {"type":"todo/write","data":{"todos":[{"content":"Rest","status":"pending"}]}}
    "#;
    check(
        log,
        expect![[r#"
        2 put plan:1 {"items":[{"text":"Read","status":"in-progress"}]}
        3 set plan:1 /data/items/0/status "completed"
        3 set plan:1 /data/items/1 {"text":"Write","status":"pending"}
        4 put turn:1 {"reason":"interrupted"}
        5 put plan:2 {"items":[{"text":"Rest","status":"pending"}]}
    "#]],
    );
}

#[test]
fn a_subagent_with_its_own_log_outlives_the_turn() {
    let log = r#"
        {"type":"turn/start"}
        {"type":"subagent/catalog","data":{"childId":"s2","label":"Scout"}}
        {"type":"turn/end"}
        {"type":"user/message","data":{"id":"n1","content":"Done","source":{"kind":"subagent-settled","senderSessionId":"s2"}}}
    "#;
    check(
        log,
        expect![[r#"
        2 put subagent:s2 {"name":"Scout","status":"running","sessionId":"s2"}
        3 set subagent:s2 /data/status "detached"
        3 put turn:1 {"reason":"completed"}
        4 set subagent:s2 /data/status "completed"
        4 put context:n1 {"text":"Done","source":"subagent-settled"}
    "#]],
    );
}

#[test]
fn a_workflow_that_its_step_outruns_is_interrupted() {
    let log = r#"
        {"type":"tool-workflow/run-start","data":{"runId":"w1","name":"Audit"}}
        {"type":"tool-workflow/agent-start","data":{"runId":"w1","seq":1,"label":"Lint","phase":"check","childId":"s2"}}
        {"type":"tool-workflow/agent-start","data":{"runId":"w1","seq":2,"label":"Test"}}
        {"type":"tool-workflow/agent-end","data":{"runId":"w1","seq":1,"outcome":"completed"}}
        {"type":"step/end"}
    "#;
    check(
        log,
        expect![[r#"
        1 put workflow:w1 {"name":"Audit","status":"running","members":[]}
        2 set workflow:w1 /data/members/0 {"number":1,"label":"Lint","status":"running","phase":"check","sessionId":"s2"}
        3 set workflow:w1 /data/members/1 {"number":2,"label":"Test","status":"running"}
        4 set workflow:w1 /data/members/0/status "completed"
        5 set workflow:w1 /data/status "interrupted"
        5 set workflow:w1 /data/members/1/status "interrupted"
    "#]],
    );
}

#[test]
fn a_command_gets_its_outcome() {
    let log = r#"
        {"type":"command/run","data":{"commandId":"m1","name":"model","args":" large"}}
        {"type":"command/done","data":{"commandId":"m1","kind":"error","text":"No such model"}}
    "#;
    check(
        log,
        expect![[r#"
        1 put command:m1 {"name":"model","args":"large","status":"running"}
        2 set command:m1 /data/status "failed"
        2 set command:m1 /data/text "No such model"
    "#]],
    );
}

#[test]
fn a_compaction_rewrites_the_models_history_and_keeps_the_chat() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"One"}}
        {"type":"user/message","data":{"id":"u2","content":"Two"}}
        {"type":"compaction/summary","data":{"summary":[{"type":"text","text":"Counted"}]}}
        {"type":"user/message","surfaceOp":{"op":"replace","start":0,"end":1},"data":{"content":"We counted","source":{"kind":"compact-checkpoint","compactionId":"k1"}}}
    "#;
    check_targets(
        "chat,model",
        log,
        expect![[r#"
            1 put user:u1 {"text":"One"}
            1 put message:0 {"role":"user","content":[{"type":"text","text":"One"}]}
            2 put user:u2 {"text":"Two"}
            2 put message:1 {"role":"user","content":[{"type":"text","text":"Two"}]}
            4 put compaction:k1 {"summary":"Counted"}
            4 remove message:0
            4 remove message:1
            4 put message:2 {"role":"user","content":[{"type":"text","text":"We counted"}]}
        "#]],
    );
}

#[test]
fn the_footer_has_the_turns_usage_and_speed() {
    let log = r#"
        {"type":"turn/start"}
        {"type":"step/start","time":1000}
        {"type":"assistant/chunk","time":1250,"data":{"chunk":{"type":"text-delta","index":0,"text":"Hi"}}}
        {"type":"assistant/chunk","data":{"chunk":{"type":"usage","usage":{"inputTokens":10,"outputTokens":20}}}}
        {"type":"assistant/message","time":1750,"data":{"message":{"content":"Hi"},"usage":{"inputTokens":10,"outputTokens":20}}}
        {"type":"turn/end","data":{"reason":{"kind":"max-tokens"}}}
    "#;
    check(
        log,
        expect![[r#"
        3 put assistant:1:1 {"status":"streaming","blocks":[{"type":"text","text":"Hi"}]}
        5 set assistant:1:1 /data/status "complete"
        5 set assistant:1:1 /data/usage {"inputTokens":10,"outputTokens":20,"cacheReadTokens":0,"cacheWriteTokens":0,"reasoningTokens":0}
        6 put notice:end:5 {"code":"max-tokens","text":"The reply reached the model's output limit."}
        6 put turn:1 {"reason":"max-tokens","usage":{"inputTokens":10,"outputTokens":20,"cacheReadTokens":0,"cacheWriteTokens":0,"reasoningTokens":0},"ttftMs":250,"tokensPerSecond":40.0}
    "#]],
    );
}

#[test]
fn a_failed_turn_has_a_notice_that_never_quotes_a_key() {
    let log = r#"
        {"type":"turn/end","data":{"turn":1,"reason":{"kind":"error","error":{"code":"AUTH","message":"Bad key abc123"}}}}
    "#;
    check(
        log,
        expect![[r#"
            1 put notice:end:0 {"code":"error","text":"The provider rejected the API key.","errorCode":"AUTH"}
            1 put turn:1 {"reason":"error"}
        "#]],
    );
}

#[test]
fn a_turn_whose_start_was_lost_still_ends() {
    let log = r#"
        {"type":"turn/start"}
        {"type":"turn/end"}
        {"type":"step/start"}
        {"type":"turn/end"}
    "#;
    check(
        log,
        expect![[r#"
        2 put turn:1 {"reason":"completed"}
        4 put turn:0 {"reason":"completed"}
    "#]],
    );
}

#[test]
fn the_latest_fact_about_the_session_holds() {
    let log = r#"
        {"type":"session/title","data":{"title":"Tidy up"}}
        {"type":"request/context","data":{"provider":"p","model":"small"}}
        {"type":"plan/mode","data":{"active":true}}
        {"type":"goal/change","data":{"goal":{"objective":"Ship","phase":"active"}}}
        {"type":"goal/change","data":{"operation":"clear"}}
    "#;
    check_targets(
        "status",
        log,
        expect![[r#"
        1 put session:session {"title":"Tidy up"}
        2 set session:session /data/model "small"
        3 set session:session /data/planMode true
        4 set session:session /data/goal {"objective":"Ship","phase":"active"}
        5 put session:session {"title":"Tidy up","planMode":true,"model":"small"}
    "#]],
    );
}

#[test]
fn a_requests_usage_counts_once() {
    let log = r#"
        {"type":"turn/start"}
        {"type":"step/start"}
        {"type":"request/context","data":{"model":"small","contextWindow":1000}}
        {"type":"assistant/chunk","data":{"chunk":{"type":"usage","usage":{"inputTokens":10,"outputTokens":5,"cacheReadTokens":90}}}}
        {"type":"assistant/message","data":{"message":{"content":"Hi"},"usage":{"inputTokens":10,"outputTokens":5,"cacheReadTokens":90}}}
        {"type":"tool/call","data":{"callId":"c1","name":"ls"}}
        {"type":"llm/retry","data":{"retryId":"r1"}}
    "#;
    check_targets(
        "analytics",
        log,
        expect![[r#"
        1 put usage:session {"turns":1,"steps":0,"toolCalls":0,"retries":0,"tokens":{"inputTokens":0,"outputTokens":0,"cacheReadTokens":0,"cacheWriteTokens":0,"reasoningTokens":0}}
        2 set usage:session /data/steps 1
        3 set usage:session /data/contextWindow 1000
        4 set usage:session /data/tokens/inputTokens 10
        4 set usage:session /data/tokens/outputTokens 5
        4 set usage:session /data/tokens/cacheReadTokens 90
        4 set usage:session /data/contextTokens 100
        6 set usage:session /data/toolCalls 1
        7 set usage:session /data/retries 1
    "#]],
    );
}
