//! What is particular to ADK's events. `@name` stands for what each event of that author has.

use expect_test::expect;
use serde_json::json;

use crate::{
    check_history, check_rows, check_story, data_of, everything, fold_of, lines, support, view,
};

/// Writes out each `@name`, in the invocation `i1` unless one follows, as in `@name/i2`.
fn events(log: &str) -> String {
    let write_out = |line: &str| {
        let Some((author, rest)) = line.strip_prefix('@').and_then(|it| it.split_once(" {")) else {
            return format!("{line}\n");
        };
        let (author, invocation) = author.split_once('/').unwrap_or((author, "i1"));
        format!("{{\"author\":\"{author}\",\"invocationId\":\"{invocation}\",{rest}\n")
    };
    lines(log).map(write_out).collect()
}

#[test]
fn a_whole_event_repeats_its_partial_ones_and_only_then_do_its_calls_run() {
    let log = &events(
        r#"
        {"type":"user/message","data":{"content":"Tides?"}}
        @user {"id":"u1","content":{"role":"user","parts":[{"text":"Tides?"}]}}
        @guide {"id":"e1","partial":true,"content":{"parts":[{"text":"Look","thought":true},{"text":"One "}]},"usageMetadata":{"promptTokenCount":7}}
        @guide {"id":"e1","partial":true,"content":{"parts":[{"text":"moment."},{"functionCall":{"id":"adk-1","name":"tide"},"thoughtSignature":"S1"}]}}
        ---
        @guide {"id":"e1","modelVersion":"flash","content":{"parts":[{"text":"Look","thought":true},{"text":"One moment."},{"functionCall":{"id":"adk-1","name":"tide"},"thoughtSignature":"S1"},{"functionCall":{"id":"c2","name":"moon"}}]},"finishReason":"STOP","usageMetadata":{"promptTokenCount":7}}
        ---
        @guide {"id":"e2","content":{"role":"user","parts":[{"functionResponse":{"id":"adk-1","name":"tide","response":{"result":6}}},{"functionResponse":{"id":"c2","name":"moon","response":{"error":"Cloud"}}}]}}
        @guide {"id":"e3","content":{"parts":[{"text":"At six."}]},"finishReason":"STOP","usageMetadata":{"promptTokenCount":7}}
        {"type":"run/end"}
    "#,
    );
    check_story(
        log,
        expect![[r#"
        running: > Tides? | (Look) One moment. | tide({}) preparing
        running: > Tides? | (Look) One moment. | tide({}) running | moon({}) running
        idle: > Tides? | (Look) One moment. | tide({}) completed | moon({}) failed | At six. | [completed]
    "#]],
    );
    let log = &log.replace("---", "");
    expect![[r#"{"reason":"completed","usage":{"inputTokens":14,"outputTokens":0,"cacheReadTokens":0,"cacheWriteTokens":0,"reasoningTokens":0},"model":"flash"}"#]].assert_eq(&data_of(&fold_of(lines(log)), "turn").to_string());
    check_history(
        "gemini",
        log,
        expect![[r#"
        gemini
          {"role":"user","parts":[{"text":"Tides?"}]}
          {"role":"model","parts":[{"text":"Look","thought":true},{"text":"One moment."},{"functionCall":{"name":"tide","args":{}},"thoughtSignature":"S1"},{"functionCall":{"id":"c2","name":"moon","args":{}}}]}
          {"role":"user","parts":[{"functionResponse":{"name":"tide","response":{"result":6}}},{"functionResponse":{"id":"c2","name":"moon","response":{"error":"Cloud"}}}]}
          {"role":"model","parts":[{"text":"At six."}]}
    "#]],
    );
}

#[test]
fn the_whole_event_wins_and_names_the_message_whatever_ids_came_before() {
    let log = r#"
        @guide {"id":"p1","partial":true,"content":{"parts":[{"text":"The code is "}]}}
        @guide {"id":"p2","partial":true,"content":{"parts":[{"text":"4111"}]}}
        @guide {"id":"e1","content":{"parts":[{"text":"The code is hidden."}]}}
        @guide {"id":"p3","partial":true,"content":{"parts":[{"text":"Bye"}]}}
        @guide {"id":"e2","content":{"parts":[{"text":"Bye"}]}}
        ---
        {"type":"chat/delete","data":{"id":"e2"}}
    "#;
    check_story(
        &events(log),
        expect![[r#"
        running: The code is hidden. | Bye
        running: The code is hidden.
    "#]],
    );
}

#[test]
fn parallel_agents_keep_their_own_replies_and_approvals() {
    let log = r#"
        @poet {"id":"e1","branch":"a","partial":true,"content":{"parts":[{"text":"Grey "}]}}
        @poet {"id":"e2","branch":"b","content":{"parts":[{"functionCall":{"id":"c1","name":"print"}}]}}
        @poet {"id":"e3","branch":"b","content":{"parts":[{"functionCall":{"id":"a1","name":"adk_request_confirmation","args":{"originalFunctionCall":{"id":"c1"}}}}]}}
        @critic {"id":"e4","content":{"parts":[{"text":"Too"}]},"finishReason":"MAX_TOKENS"}
        @poet {"id":"e1","branch":"a","partial":true,"content":{"parts":[{"text":"gulls"}]}}
        ---
        @poet {"id":"e1","branch":"a","content":{"parts":[{"text":"Grey gulls"}]},"finishReason":"STOP"}
    "#;
    check_story(
        &events(log),
        expect![[r#"
        waiting: Grey gulls streaming | print({}) awaiting-approval | a1? pending | Too
        waiting: Grey gulls | print({}) awaiting-approval | a1? pending | Too | ! The reply reached the model's output limit. | [max-tokens]
    "#]],
    );
}

#[test]
fn a_failure_ends_the_turn_until_the_run_goes_on() {
    let log = r#"
        @guide {"id":"e1","partial":true,"content":{"parts":[{"text":"At"}]}}
        @guide {"id":"e2","errorCode":"UNAVAILABLE","errorMessage":"Busy"}
        @guide {"id":"e3","actions":{"endOfAgent":true}}
        ---
        @guide {"id":"e4","content":{"parts":[{"text":"At six."}]}}
        {"type":"run/end"}
        ---
        @user/i2 {"id":"u2","content":{"parts":[{"text":"More"}]}}
        @guide/i2 {"id":"e5","partial":true,"errorCode":"OTHER"}
        @guide/i2 {"id":"e5","errorCode":"OTHER"}
        {"type":"run/end"}
        @user/i3 {"id":"u3","content":{"parts":[{"text":"Less"}]}}
        @guide/i3 {"id":"e6","partial":true,"content":{"parts":[{"text":"At"}]}}
        @guide/i3 {"id":"e7","errorCode":"INVOCATION_ABORTED","errorMessage":"Stopped"}
    "#;
    check_story(
        &events(log),
        expect![[r#"
        failed: At interrupted | ! Busy | [error]
        idle: At interrupted | ! Busy | At six. | [completed]
        idle: At interrupted | ! Busy | At six. | [completed] | > More | [blocked] | > Less | At interrupted | [aborted]
    "#]],
    );
}

#[test]
fn the_rest_of_a_run_that_was_stopped_or_rewound_begins_no_turn() {
    let log = r#"
        @user {"id":"u1","content":{"parts":[{"text":"One"}]}}
        @guide {"id":"e1","partial":true,"content":{"parts":[{"text":"Once "}]}}
        {"type":"run/end","data":{"reason":"aborted"}}
        @guide {"id":"e1","content":{"parts":[{"text":"Once "}]}}
        @guide {"id":"e2","errorCode":"INVOCATION_ABORTED"}
        ---
        @user/i2 {"id":"u2","content":{"parts":[{"text":"Two"}]}}
        @guide/i2 {"id":"e3","content":{"parts":[{"text":"Twice"}]}}
        {"type":"chat/rewind","data":{"from":"u2"}}
        @guide/i2 {"id":"e4","content":{"parts":[{"text":"Thrice"}]}}
        @user/i3 {"id":"u3","content":{"parts":[{"text":"Three"}]}}
        @guide/i3 {"id":"e5","content":{"parts":[{"text":"Yes"}]}}
    "#;
    check_story(
        &events(log),
        expect![[r#"
        idle: > One | Once  interrupted | [aborted]
        running: > One | Once  interrupted | [aborted] | > Three | Yes
    "#]],
    );
}

#[test]
fn a_confirmation_is_an_approval_and_its_stand_in_result_does_not_show() {
    let log = r#"
        @clerk {"id":"e1","content":{"parts":[{"functionCall":{"id":"c1","name":"pay"}},{"functionCall":{"id":"c2","name":"look"}}]}}
        @clerk {"id":"e2","content":{"role":"user","parts":[{"functionResponse":{"id":"c1","name":"pay","response":{"error":"Ask first"}}},{"functionResponse":{"id":"c2","name":"look","response":{}}}]},"actions":{"requested_tool_confirmations":{"c1":{}}}}
        @clerk {"id":"e3","content":{"role":"user","parts":[{"functionCall":{"id":"a1","name":"adk_request_confirmation","args":{"originalFunctionCall":{"id":"c1","name":"pay"},"toolConfirmation":{"hint":"Pay?"}}}}]}}
        {"type":"run/end"}
        ---
        {"role":"user","parts":[{"functionResponse":{"id":"a1","name":"adk_request_confirmation","response":{"response":"{\"confirmed\":false}"}}}]}
        @clerk {"id":"e4","content":{"role":"user","parts":[{"functionResponse":{"id":"c1","name":"pay","response":{"error":"Refused"}}}]}}
        @clerk {"id":"e5","content":{"parts":[{"text":"Not paid."}]}}
        {"type":"run/end"}
    "#;
    check_story(
        &events(log),
        expect![[r#"
        waiting: pay({}) awaiting-approval | look({}) completed | a1? pending | [blocked]
        idle: pay({}) denied | look({}) completed | a1? denied | [blocked] | Not paid. | [completed]
    "#]],
    );
}

#[test]
fn no_credential_reaches_a_node_or_the_history() {
    let log = &events(
        r#"
        @clerk {"id":"e1","content":{"parts":[{"functionCall":{"id":"c1","name":"mail"}}]}}
        @clerk {"id":"e2","content":{"parts":[{"functionCall":{"id":"a1","name":"adk_request_credential","args":{"functionCallId":"c1","authConfig":{"exchangedAuthCredential":{"oauth2":{"clientSecret":"SECRET","authUri":"https://example.com/in"}}}}}}]}}
        @clerk {"id":"e3","content":{"parts":[{"functionResponse":{"id":"c1","name":"mail","response":{"wait":"SECRET"}}}]},"actions":{"requestedAuthConfigs":{"c1":{"key":"SECRET"}}}}
        @user {"id":"u1","content":{"parts":[{"functionResponse":{"id":"a1","name":"adk_request_credential","response":{"accessToken":"SECRET"}}}]}}
        {"role":"user","parts":[{"functionResponse":{"id":"lost","name":"adk_request_credential","response":{"accessToken":"SECRET"}}}]}
        @clerk {"id":"e4","actions":{"stateDelta":{"a/b":1,"user:city":"Hull","login":"none","max_tokens":5}}}
        @clerk {"id":"e5","partial":true,"actions":{"stateDelta":{"a/b":2}}}
        @clerk {"id":"e6","actions":{"state_delta":{"temp:x":"SECRET","adk_oauth_state:a1":"SECRET","sheets_token_cache":"SECRET","user:apiKey":"SECRET","AWS_SECRET_ACCESS_KEY":"SECRET","session_cookie":"SECRET","login":{"auth_type":"http","http":"SECRET"},"saved":"{\"refresh_token\":\"SECRET\"}"}}}
    "#,
    );
    check_rows(
        log,
        expect![[r#"
        tool {"callId":"c1","name":"mail","arguments":"{}","status":"running","subCalls":[]}
        approval {"status":"approved","callId":"c1","toolName":"mail","reason":"Sign in to continue.","details":{"authUri":"https://example.com/in"}}
    "#]],
    );
    let fold = fold_of(lines(log));
    expect![[r#"{"value":{"a/b":1,"user:city":"Hull","login":null,"max_tokens":5,"saved":null}}"#]]
        .assert_eq(&data_of(&fold, "state").to_string());
    let all = json!([view(&fold, everything()), support::history(&fold, "gemini")]);
    assert!(!all.to_string().contains("SECRET"));
}

#[test]
fn a_long_running_call_and_a_request_for_input_get_their_results_from_the_client() {
    let log = &events(
        r#"
        @clerk {"id":"e1","longRunningToolIds":["c1","c2"],"content":{"parts":[{"functionCall":{"id":"c1","name":"ship"}},{"functionCall":{"id":"c2","name":"adk_request_input","args":{"message":"Where?"}}}]}}
        {"type":"run/end"}
        ---
        @user {"id":"u1","content":{"parts":[{"functionResponse":{"id":"c2","name":"adk_request_input","response":{"result":"Hull"}}},{"functionResponse":{"id":"c1","name":"ship","response":{"status":"packing"}}}]}}
        @user/i2 {"id":"u2","content":{"parts":[{"functionResponse":{"id":"c1","name":"ship","response":{"status":"sent"}}}]}}
    "#,
    );
    check_story(
        log,
        expect![[r#"
        waiting: ship({}) running | adk_request_input({"message":"Where?"}) awaiting-approval | c2? pending | [blocked]
        idle: ship({}) completed | adk_request_input({"message":"Where?"}) completed | c2? approved | [blocked]
    "#]],
    );
    check_history(
        "gemini",
        &log.replace("---", ""),
        expect![[r#"
        gemini
          {"role":"user","parts":[{"text":"Continue."}]}
          {"role":"model","parts":[{"functionCall":{"id":"c1","name":"ship","args":{}}},{"functionCall":{"id":"c2","name":"adk_request_input","args":{"message":"Where?"}}}]}
          {"role":"user","parts":[{"functionResponse":{"id":"c1","name":"ship","response":{"status":"sent"}}},{"functionResponse":{"id":"c2","name":"adk_request_input","response":{"result":"Hull"}}}]}
    "#]],
    );
}

const SESSION: &str = r#"
    @user {"id":"u1","timestamp":1.5,"content":{"parts":[{"text":"One"}]}}
    @guide {"id":"e1","timestamp":2,"content":{"parts":[{"text":"Ein"}]},"actions":{"stateDelta":{"n":1}}}
    @user/i2 {"id":"u2","timestamp":3,"content":{"parts":[{"text":"Two"}]}}
    @guide/i2 {"id":"e2","timestamp":4,"content":{"parts":[{"text":"Zwei"}]},"actions":{"stateDelta":{"n":2}}}
    @user/i3 {"id":"u3","timestamp":5,"content":{"parts":[{"text":"Three"}]}}
    @guide/i3 {"id":"e3","timestamp":6,"content":{"parts":[{"text":"Drei"}]}}
"#;

#[test]
fn a_rewind_goes_back_to_before_an_invocation_and_the_stored_session_brings_nothing_back() {
    let edits = r#"
        @user/i4 {"id":"r1","actions":{"rewindBeforeInvocationId":"i2","stateDelta":{"n":1}}}
        @user/i5 {"id":"u5","timestamp":7,"content":{"parts":[{"text":"Five"}]}}
    "#;
    let log = &events(&[SESSION, edits, "---", SESSION, edits].concat());
    check_story(
        log,
        expect![[r#"
        idle: > One | Ein | [completed] | > Five
        idle: > One | Ein | [completed] | > Five
    "#]],
    );
    assert_eq!(data_of(&fold_of(lines(&log.replace("---", ""))), "state")["value"]["n"], 1);
    check_story(
        &events(edits),
        expect![[r#"
        idle: ! The agent went back to a point that this log does not have. | > Five
    "#]],
    );
}

#[test]
fn the_stored_session_adds_nothing_to_a_run_that_has_streamed() {
    let log = r#"
        {"type":"user/message","data":{"content":"One"}}
        @guide {"id":"e1","timestamp":1.8,"partial":true,"content":{"parts":[{"text":"Ein"}]}}
        @guide {"id":"e1","timestamp":2,"content":{"parts":[{"text":"Ein"}]}}
        {"type":"run/end"}
    "#;
    check_story(
        &events(&[log, SESSION].concat()),
        expect![[r#"
        running: > One | Ein | [completed] | > Two | Zwei | [completed] | > Three | Drei
    "#]],
    );
}

#[test]
fn a_summary_stands_in_for_the_events_between_its_times() {
    let summaries = r#"
        @user/s1 {"id":"s1","actions":{"compaction":{"startTimestamp":1.5,"endTimestamp":2,"compactedContent":{"parts":[{"text":"Said one"}]}}}}
        @user/s2 {"id":"s2","actions":{"compaction":{"start_timestamp":3,"end_timestamp":4,"compacted_content":{"parts":[{"text":"Hm","thought":true},{"text":"Said two"}]}}}}
    "#;
    let wider = r#"
        @user/s3 {"id":"s3","actions":{"compaction":{"startTimestamp":1.5,"endTimestamp":4,"compactedContent":{"parts":[{"text":"Said both"}]}}}}
    "#;
    let log = &events(&[SESSION, summaries].concat());
    assert_eq!(data_of(&fold_of(lines(log)), "compaction")["summary"], "Said two");
    check_history(
        "gemini",
        log,
        expect![[r#"
        gemini
          {"role":"user","parts":[{"text":"Said one"}]}
          {"role":"user","parts":[{"text":"Said two"}]}
          {"role":"user","parts":[{"text":"Three"}]}
          {"role":"model","parts":[{"text":"Drei"}]}
    "#]],
    );
    check_history(
        "gemini",
        &events(&[SESSION, summaries, wider].concat()),
        expect![[r#"
        gemini
          {"role":"user","parts":[{"text":"Said both"}]}
          {"role":"user","parts":[{"text":"Three"}]}
          {"role":"model","parts":[{"text":"Drei"}]}
    "#]],
    );
}

#[test]
fn a_response_in_two_events_counts_once_and_two_with_the_same_counts_count_twice() {
    let log = r#"
        @guide {"id":"e1","content":{"parts":[{"text":"Again"}]},"usageMetadata":{"promptTokenCount":7}}
        @guide {"id":"e2","content":{"parts":[{"text":"Again"}]},"usageMetadata":{"promptTokenCount":7}}
        @guide {"id":"e3","content":{"parts":[{"functionCall":{"id":"c1","name":"exit_loop"}}]},"usageMetadata":{"promptTokenCount":7}}
        {"type":"run/end"}
    "#;
    assert_eq!(data_of(&fold_of(lines(&events(log))), "turn")["usage"]["inputTokens"], 14);
}
