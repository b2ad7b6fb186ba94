//! The OpenAI Agents SDK. To keep the logs short, a word before an event says what it is wrapped in.

use expect_test::expect;
use serde_json::{Value, json};

use crate::{check_history, check_rows, check_story, data_of, fold_of, lines, story};

pub(crate) fn wrapped(log: &str) -> String {
    let wrap = |line: &str| {
        let Some((word, json)) = line.split_once(" {").filter(|_| !line.starts_with('{')) else {
            return line.to_owned();
        };
        let item = |name: &str, member: &str| {
            format!(
                r#"{{"name":"{name}","item":{{"agent":{{"name":"Clerk"}},{member}:{{{json}}},"type":"run_item_stream_event"}}"#
            )
        };
        match word {
            "raw" => format!(r#"{{"data":{{{json},"type":"raw_response_event"}}"#),
            "js" => format!(r#"{{"data":{{{json},"type":"raw_model_stream_event"}}"#),
            "model" => format!(
                r#"{{"data":{{"type":"model","event":{{{json}}},"type":"raw_model_stream_event"}}"#
            ),
            "agent" => format!(r#"{{"new_agent":{{{json},"type":"agent_updated_stream_event"}}"#),
            "item" => item("any", r#""raw_item""#),
            "js-item" => item("any", r#""rawItem""#),
            "js-ran" => item("tool_output", r#""executionStatus":"executed","rawItem""#),
            "js-asks" => item("tool_approval_requested", r#""rawItem""#),
            _ => panic!("{line}"),
        }
    };
    lines(log).map(|line| wrap(line) + "\n").collect()
}

const HANDOFF: &str = r#"
    agent {"name":"Clerk"}
    raw {"type":"response.created","response":{"id":"r1","model":"gpt","instructions":"Be terse"}}
    raw {"type":"response.output_text.delta","item_id":"msg_1","output_index":1,"delta":"One moment"}
    raw {"type":"response.completed","response":{"id":"r1","usage":{"input_tokens":5,"output_tokens":2},"output":[{"type":"message","id":"msg_1","role":"assistant","content":[{"type":"output_text","text":"One moment"}]},{"type":"function_call","id":"fc_1","call_id":"c1","name":"transfer_to_chef","arguments":"{}"}]}}
    item {"type":"message","id":"msg_1","role":"assistant","content":[{"type":"output_text","text":"One moment"}]}
    item {"type":"function_call","id":"fc_1","call_id":"c1","name":"transfer_to_chef","arguments":"{}"}
    item {"type":"function_call_output","call_id":"c1","output":"Chef"}
    agent {"name":"Chef"}
    raw {"type":"response.created","response":{"id":"r2"}}
    raw {"type":"response.output_text.delta","item_id":"msg_2","output_index":1,"delta":"Soup"}
    raw {"type":"response.completed","response":{"id":"r2","usage":{"input_tokens":7,"output_tokens":1},"output":[{"type":"message","id":"msg_2","role":"assistant","content":[{"type":"output_text","text":"Soup"}]}]}}
    item {"type":"message","id":"msg_2","role":"assistant","content":[{"type":"output_text","text":"Soup"}]}
    ---
    {"type":"run/end"}
"#;

#[test]
fn items_repeat_nothing_and_only_the_runs_end_ends_the_turn() {
    check_story(
        &wrapped(HANDOFF),
        expect![[r#"
        running: One moment | transfer_to_chef({}) completed | Soup
        idle: One moment | transfer_to_chef({}) completed | Soup | [completed]
    "#]],
    );
    check_rows(
        &wrapped(&HANDOFF.replace("---", "")),
        expect![[r#"
        assistant {"status":"complete","blocks":[{"type":"text","text":"One moment"}],"name":"Clerk"}
        tool {"callId":"c1","name":"transfer_to_chef","arguments":"{}","status":"completed","result":{"text":"Chef"},"subCalls":[]}
        assistant {"status":"complete","blocks":[{"type":"text","text":"Soup"}],"name":"Clerk"}
    "#]],
    );
    let turn = data_of(&fold_of(lines(&wrapped(&HANDOFF.replace("---", "")))), "turn");
    assert_eq!((&turn["usage"]["inputTokens"], &turn["model"]), (&json!(12), &json!("gpt")));
}

#[test]
fn a_log_that_leaves_out_a_kind_of_event_tells_the_same_story() {
    let told = |left_out: &[&str]| {
        let kept = lines(HANDOFF).filter(|line| !left_out.iter().any(|it| line.contains(it)));
        let log = wrapped(&kept.collect::<Vec<_>>().join("\n").replace("---", ""));
        // The second run shows that the first has left nothing open.
        let next = log.replace("_1", "_3").replace("_2", "_4").replace("c1", "c2");
        let fold = fold_of(lines(&log).chain([&*crate::prompt("More")]).chain(lines(&next)));
        (story(&fold), crate::support::history(&fold, "openai-responses")["messages"].take())
    };
    let kinds: [&[&str]; 5] = [
        &["raw {"],
        &["raw {", "agent {"],
        &["response.created", "response.completed"],
        &["response.completed"],
        &["delta"],
    ];
    for left_out in kinds {
        assert_eq!(told(left_out), told(&[]), "{left_out:?}");
    }
}

#[test]
fn text_shows_once_whichever_of_its_twins_are_logged_and_however_they_are_merged() {
    let of_responses = |text| json!({ "type": "response.output_text.delta", "item_id": "m", "output_index": 0, "delta": text });
    let of_chat = |text| json!({ "id": "m", "choices": [{ "delta": { "content": text } }] });
    let providers: [(Value, &dyn Fn(&'static str) -> Value); 2] = [
        (json!({ "type": "response.created", "response": { "id": "r" } }), &of_responses),
        (json!({ "id": "m", "choices": [{ "delta": { "role": "assistant" } }] }), &of_chat),
    ];
    let orders = [
        "js:Té model:Té js:a model:a js:pot model:pot",
        "model:Té js:Té model:a js:a model:pot js:pot",
        "js:Té js:apot",
        "model:Téa model:pot",
        "js:Té model:Téa js:apot model:pot",
        "model:T js:Téa model:éapot js:pot",
    ];
    for ((start, of_provider), order) in
        providers.iter().flat_map(|it| orders.map(|order| (it, order)))
    {
        let mut log = format!("js {}\nmodel {start}\n", json!({ "type": "response_started" }));
        for (twin, text) in order.split(' ').filter_map(|it| it.split_once(':')) {
            let own = json!({ "type": "output_text_delta", "delta": text, "itemId": "m" });
            log += &format!("{twin} {}\n", if twin == "js" { own } else { of_provider(text) });
        }
        assert_eq!(story(&fold_of(lines(&wrapped(&log)))), "running: Téapot streaming", "{log}");
    }
}

#[test]
fn chunks_in_js_are_a_response_that_its_end_closes_if_they_have_not() {
    let log = r#"
        js {"type":"response_started"}
        model {"id":"a","choices":[{"delta":{"role":"assistant","reasoning":"Hm"}}]}
        model {"id":"a","choices":[{"delta":{"tool_calls":[{"index":0,"id":"c1","function":{"name":"ls","arguments":"{}"}}]}}]}
        js {"type":"response_done","response":{"id":"a","output":[]}}
        js-item {"type":"reasoning","content":[],"rawContent":[{"type":"reasoning_text","text":"Hm"}]}
        js-item {"type":"function_call","id":"a","callId":"c1","name":"ls","arguments":"{}"}
        ---
        js-ran {"type":"function_call_result","callId":"c1","output":{"type":"text","text":"a.txt"}}
        js {"type":"response_started"}
        model {"id":"b","choices":[{"delta":{"role":"assistant","content":"One"},"finish_reason":"stop"}]}
        js {"type":"output_text_delta","delta":"One","itemId":"b"}
        js {"type":"response_done","response":{"id":"b","output":[]}}
        js-item {"type":"message","id":"b","role":"assistant","content":[{"type":"output_text","text":"One"}]}
    "#;
    check_story(
        &wrapped(log),
        expect![[r#"
        running: (Hm) | ls({}) running
        running: (Hm) | ls({}) completed | One
    "#]],
    );
    check_history(
        "openai-chat,openai-responses",
        &wrapped(&log.replace("---", "")),
        expect![[r#"
        openai-chat
          {"role":"assistant","content":null,"tool_calls":[{"id":"c1","type":"function","function":{"name":"ls","arguments":"{}"}}],"reasoning":"Hm"}
          {"role":"tool","tool_call_id":"c1","content":"a.txt"}
          {"role":"assistant","content":"One"}
        openai-responses
          {"type":"function_call","call_id":"c1","name":"ls","arguments":"{}"}
          {"type":"function_call_output","call_id":"c1","output":"a.txt"}
          {"type":"message","role":"assistant","content":[{"type":"output_text","text":"One","annotations":[]}]}
    "#]],
    );
}

#[test]
fn an_unknown_providers_text_streams_and_the_end_of_its_response_gives_the_rest() {
    let log = r#"
        js {"type":"response_started"}
        model {"type":"reasoning-delta","id":"0","delta":"Hm"}
        model {"type":"error","error":"Not ours to read"}
        js {"type":"output_text_delta","delta":"Look"}
        ---
        js {"type":"response_done","response":{"id":"r1","providerData":{"model":"other"},"usage":{"inputTokens":9,"outputTokens":3,"inputTokensDetails":[{"cached_tokens":4}]},"output":[{"type":"reasoning","content":[{"type":"input_text","text":"Hm"}],"providerData":{"vendor":{"signature":"S"}}},{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Looking"}]},{"type":"hosted_tool_call","id":"h1","name":"find","arguments":"{}","output":"Found"},{"type":"function_call","id":"x","callId":"c1","name":"ls","arguments":"{}","providerData":{"vendor":1}}]}}
        js-item {"type":"reasoning","content":[{"type":"input_text","text":"Hm"}]}
        js-item {"type":"message","role":"assistant","content":[{"type":"output_text","text":"Looking"}]}
        js-item {"type":"hosted_tool_call","id":"h1","name":"find","arguments":"{}","output":"Found"}
        js-item {"type":"function_call","id":"x","callId":"c1","name":"ls","arguments":"{}"}
        js-ran {"type":"function_call_result","callId":"c1","output":{"type":"text","text":"a.txt"}}
        js {"type":"response_started"}
        js {"type":"output_text_delta","delta":"Do"}
        {"type":"run/end","data":{"reason":"aborted"}}
    "#;
    check_story(
        &wrapped(log),
        expect![[r#"
        running: Look streaming
        idle: (Hm) | Looking | find({}) completed | ls({}) completed | Do interrupted | [aborted]
    "#]],
    );
    let log = wrapped(&log.replace("---", ""));
    check_history(
        "openai-responses",
        &log,
        expect![[r#"
            openai-responses
              {"type":"reasoning","summary":[{"type":"summary_text","text":"Hm"}]}
              {"type":"message","role":"assistant","content":[{"type":"output_text","text":"Looking","annotations":[]}]}
              {"type":"function_call","call_id":"h1","name":"find","arguments":"{}"}
              {"type":"function_call","call_id":"c1","name":"ls","arguments":"{}"}
              {"type":"function_call_output","call_id":"h1","output":"Found"}
              {"type":"function_call_output","call_id":"c1","output":"a.txt"}
              {"type":"message","role":"assistant","content":[{"type":"output_text","text":"Do","annotations":[]}]}
        "#]],
    );
    expect![[r#"{"reason":"aborted","usage":{"inputTokens":5,"outputTokens":3,"cacheReadTokens":4,"cacheWriteTokens":0,"reasoningTokens":0},"model":"other"}"#]].assert_eq(&data_of(&fold_of(lines(&log)), "turn").to_string());
}

#[test]
fn a_result_shows_the_answer_to_its_approval_as_far_as_it_can() {
    let log = r#"
        js-item {"type":"function_call","callId":"c1","name":"rm","arguments":"1"}
        js-item {"type":"function_call","callId":"c2","name":"rm","arguments":"2"}
        js-asks {"type":"function_call","callId":"c1","name":"rm","arguments":"1"}
        js-asks {"type":"function_call","callId":"c2","name":"rm","arguments":"2"}
        {"type":"run/end"}
        ---
        js-ran {"type":"function_call_result","callId":"c1","output":"Done"}
        js-asks {"type":"function_call","callId":"c2","name":"rm","arguments":"2"}
        {"type":"run/end"}
        ---
        js-item {"type":"function_call_result","callId":"c2","output":"Not today"}
    "#;
    check_story(
        &wrapped(log),
        expect![[r#"
        waiting: rm(1) awaiting-approval | rm(2) awaiting-approval | c1? pending | c2? pending | [blocked]
        waiting: rm(1) completed | rm(2) awaiting-approval | c1? approved | c2? pending | [blocked]
        idle: rm(1) completed | rm(2) denied | c1? approved | c2? denied | [blocked]
    "#]],
    );
    let log = r#"
        item {"type":"function_call","call_id":"c1","name":"rm","arguments":"1"}
        item {"type":"function_call","call_id":"c2","name":"rm","arguments":"2"}
        item {"type":"function_call","call_id":"c3","name":"rm","arguments":"3"}
        {"type":"approval/asked","data":{"id":"c1","callId":"c1"}}
        {"type":"approval/asked","data":{"id":"c2","callId":"c2"}}
        {"type":"approval/asked","data":{"id":"c3","callId":"c3"}}
        {"type":"run/end"}
        {"type":"approval/decided","data":{"id":"c1","outcome":"denied"}}
        agent {"name":"Clerk"}
        item {"type":"function_call_output","call_id":"c1","output":"Not today"}
        item {"type":"function_call_output","call_id":"c2","output":"Tool execution was not approved."}
        item {"type":"function_call_output","call_id":"c3","output":"Who knows"}
    "#;
    check_story(
        &wrapped(log),
        expect![[r#"
        running: rm(1) denied | rm(2) denied | rm(3) completed | c1? denied | c2? denied | c3? resolved | [blocked]
    "#]],
    );
}

#[test]
fn the_answer_to_another_prompt_stops_the_wait_for_an_approval() {
    let log = r#"
        item {"type":"function_call","call_id":"c1","name":"rm","arguments":"1"}
        {"type":"approval/asked","data":{"id":"c1","callId":"c1"}}
        {"type":"run/end"}
        {"role":"user","content":"Never mind"}
        agent {"name":"Clerk"}
        item {"type":"message","id":"msg_1","content":[{"text":"Fine"}]}
        {"type":"run/end"}
    "#;
    check_story(
        &wrapped(log),
        expect![[r#"
        idle: rm(1) interrupted | c1? resolved | [blocked] | > Never mind | Fine | [completed]
    "#]],
    );
}

#[test]
fn a_question_from_an_agent_that_is_a_tool_adds_no_call() {
    let log = r#"
        js-item {"type":"function_call","callId":"c1","name":"ask_chef","arguments":"{}"}
        js-asks {"type":"function_call","callId":"inner","name":"buy","arguments":"1"}
        {"type":"run/end"}
    "#;
    check_rows(
        &wrapped(log),
        expect![[r#"
        tool {"callId":"c1","name":"ask_chef","arguments":"{}","status":"running","subCalls":[]}
        approval {"status":"pending","callId":"inner","toolName":"buy","details":{"arguments":"1"}}
    "#]],
    );
}

#[test]
fn that_question_waits_only_until_its_agent_is_done_or_another_prompt_is_answered() {
    let asked = r#"
        item {"type":"function_call","call_id":"c1","name":"chef","arguments":"1"}
        {"type":"approval/asked","data":{"id":"inner","callId":"inner"}}
        {"type":"run/end"}
    "#;
    let resumed = r#"
        agent {"name":"Clerk"}
        ---
        item {"type":"function_call_output","call_id":"c1","output":"Bought"}
        {"type":"run/end"}
    "#;
    let passed_over = r#"
        {"role":"user","content":"Never mind"}
        agent {"name":"Clerk"}
        {"type":"run/end"}
    "#;
    check_story(
        &wrapped(&format!("{asked}{resumed}")),
        expect![[r#"
        waiting: chef(1) running | inner? pending | [blocked]
        idle: chef(1) completed | inner? resolved | [blocked] | [completed]
    "#]],
    );
    check_story(
        &wrapped(&format!("{asked}{passed_over}")),
        expect![[r#"
        idle: chef(1) interrupted | inner? resolved | [blocked] | > Never mind | [completed]
    "#]],
    );
}

#[test]
fn a_failure_shows_once_and_a_retry_resumes_its_turn() {
    let log = r#"
        agent {"name":"Clerk"}
        raw {"type":"response.created","response":{"id":"r1"}}
        raw {"type":"error","code":"busy","message":"Try later"}
        raw {"type":"response.failed","response":{"id":"r1","error":{"message":"Try later"}}}
        ---
        raw {"type":"response.created","response":{"id":"r2"}}
        raw {"type":"response.failed","response":{"id":"r2","error":{"message":"No credit"}}}
        {"type":"run/end","data":{"reason":"error"}}
        ---
        {"role":"user","content":"Rude"}
        agent {"name":"Clerk"}
        {"type":"run/end","data":{"reason":"error","message":"A guardrail"}}
    "#;
    check_story(
        &wrapped(log),
        expect![[r#"
        failed: ! Try later | [error]
        failed: ! Try later | ! No credit | [error]
        failed: ! Try later | ! No credit | [error] | > Rude | ! A guardrail | [error]
    "#]],
    );
}

#[test]
fn items_that_come_after_a_rewind_bring_nothing_back() {
    let log = r#"
        {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        raw {"type":"response.created","response":{"id":"r1"}}
        raw {"type":"response.completed","response":{"id":"r1","output":[{"type":"message","id":"m1","content":[{"text":"Well"}]},{"type":"function_call","call_id":"c1","name":"ls"}]}}
        {"type":"chat/rewind","data":{"from":"r1"}}
        item {"type":"message","id":"m1","content":[{"text":"Well"}]}
        item {"type":"function_call","call_id":"c1","name":"ls"}
        item {"type":"function_call_output","call_id":"c1","output":"a.txt"}
    "#;
    check_story(
        &wrapped(log),
        expect![[r#"
        idle: > Hi
    "#]],
    );
}
