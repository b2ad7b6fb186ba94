//! What is news in a graph's state, which lists the whole thread again at every step.

use expect_test::expect;
use serde_json::json;

use crate::{check_history, check_story, data_of, fold_of, langgraph::wrapped, lines, story};

#[test]
fn a_state_whose_messages_have_no_ids_shows_each_once() {
    let log = r#"
        state [["user","Soup?"]]
        update [["ai","Yes"]]
        state [["user","Soup?"],["ai","Yes"]]
        state [["user","Soup?"],["ai","Yes"],["system","Hurry"],["ai","Yes"]]
        state [["user","Soup?"],["ai","Yes"],["system","Hurry"],["ai","Yes"]]
        {"type":"run/end"}
        state [["user","Soup?"],["ai","Yes"],["system","Hurry"],["ai","Yes"],["user","Soup?"]]
        state [["user","Soup?"],["ai","Yes"],["system","Hurry"],["ai","Yes"],["user","Soup?"],["ai","Yes"]]
    "#;
    let story = story(&fold_of(lines(&wrapped(log))));
    assert_eq!(story, "running: > Soup? | Yes | Yes | [completed] | > Soup? | Yes");
}

#[test]
fn a_prompt_that_is_logged_apart_shows_once_whatever_the_graph_calls_it() {
    let log = r#"
        prompt {"id":"u1","content":"Yes"}
        state [{"type":"human","id":"h1","content":"Yes"}]
        state [{"type":"human","id":"h1","content":"Yes"},{"type":"ai","id":"m1","content":"One"}]
        {"type":"run/end"}
        {"role":"user","content":"Yes"}
        state [{"type":"human","id":"h1","content":"Yes"},{"type":"ai","id":"m1","content":"One"},{"type":"human","id":"h2","content":"Be brief. Yes"}]
        update [{"type":"ai","id":"m2","content":"Two"}]
        {"type":"run/end"}
        state [{"type":"human","id":"h2","content":"Be brief. Yes"},{"type":"ai","id":"m2","content":"Two"},{"type":"human","id":"h3","content":"Yes"}]
    "#;
    check_story(
        &wrapped(log),
        expect![[r#"
        running: > Yes | One | [completed] | > Yes | Two | [completed] | > Yes
    "#]],
    );
}

#[test]
fn a_prompt_that_comes_after_its_answer_goes_above_it() {
    let log = r#"
        chunk@team {"id":"m1","content":"Leek"}
        update [{"type":"human","id":"u1","content":"Soup?"},{"type":"ai","id":"m1","content":"Leek"}]
        update [{"type":"human","id":"u2","content":"Try harder"}]
        update [{"type":"ai","id":"m2","content":"Onion"}]
        {"type":"run/end"}
    "#;
    check_story(
        &wrapped(log),
        expect![[r#"
        idle: > Soup? | Leek | > Try harder | Onion | [completed]
    "#]],
    );
}

#[test]
fn a_log_that_begins_in_the_middle_of_a_thread_shows_its_past_and_counts_none_of_it() {
    let log = r#"
        prompt {"id":"u2","content":"More?"}
        state [{"type":"human","id":"u1","content":"Soup?"},{"type":"ai","id":"m1","content":"Leek","usage_metadata":{"output_tokens":4}},{"type":"human","id":"u2","content":"More?"}]
        update [{"type":"ai","id":"m2","content":"Onion","usage_metadata":{"output_tokens":1}}]
        {"type":"run/end"}
    "#;
    let fold = fold_of(lines(&wrapped(log)));
    assert_eq!(story(&fold), "idle: > Soup? | Leek | > More? | Onion | [completed]");
    assert_eq!(data_of(&fold, "usage")["tokens"]["outputTokens"], 1);
}

#[test]
fn nothing_that_was_rewound_or_deleted_comes_back() {
    let state = r#"state [{"type":"human","id":"u1","content":"Soup?"},{"type":"ai","id":"m1","content":"Leek"},{"type":"ai","id":"m2","content":"","tool_calls":[{"id":"c1","name":"menu","args":{}}]},{"type":"tool","id":"r1","tool_call_id":"c1","content":"Onion"}"#;
    let log = format!(
        r#"{state}]
        {{"type":"run/end"}}
        {{"type":"chat/rewind","data":{{"from":"m2","discard":true}}}}
        {state}]
        ---
        {{"type":"chat/delete","data":{{"id":"m1"}}}}
        {state}]
        {state},{{"type":"human","id":"u2","content":"Bread?"}}]"#
    );
    check_story(
        &wrapped(&log),
        expect![[r#"
        idle: > Soup? | Leek
        running: > Soup? | > Bread?
    "#]],
    );
}

#[test]
fn instructions_and_the_rest_of_the_state_show_nowhere() {
    let log = r#"
        values {"key":"secret","messages":[{"type":"system","id":"s1","content":"secret"},{"type":"human","id":"u1","content":"Soup?"}]}
        values@team {"messages":[{"type":"human","id":"u2","content":"secret"}]}
        updates {"plan":{"notes":"secret"},"idle":null}
        tasks {"input":"secret"}
        {"event":"on_chat_model_stream","run_id":"r","tags":["nostream"],"data":{"chunk":{"type":"AIMessageChunk","content":"secret"}}}
        {"event":"on_chain_end","run_id":"r","tags":["seq:step:1"],"data":{"output":{"messages":[{"type":"human","content":"secret"}]}}}
        whole {"type":"system","id":"s2","content":"secret"}
        update [{"type":"system","id":"s2","content":"secret"}]
        state [{"type":"human","id":"u1","content":"Soup?"},{"type":"system","id":"s2","content":"secret"}]
        {"type":"system","content":"The kitchen is shut","additional_kwargs":{}}
        custom {"stage":"looking"}
    "#;
    let mut fold = fold_of(lines(&wrapped(log)));
    assert_eq!(story(&fold), r#"running: > Soup? | context | custom={"stage":"looking"}"#);
    assert!(!json!(fold.nodes(crate::everything())).to_string().contains("secret"));
    assert_eq!(fold.take_counts().bad + fold.unclaimed(), 0);
}

#[test]
fn a_removal_takes_back_only_what_this_turn_has_said_and_a_summary_shortens_the_history() {
    let log = r#"
        state [{"type":"human","id":"u1","content":"Soup?"},{"type":"ai","id":"m1","content":"Leek"}]
        {"type":"run/end"}
        prompt {"id":"u2","content":"More?"}
        update [{"type":"ai","id":"m2","content":"Never"}]
        update [{"type":"remove","id":"m1"},{"type":"remove","id":"m2"}]
        update [{"type":"remove","id":"__remove_all__"},{"type":"human","id":"u1","content":"They like leek","additional_kwargs":{"lc_source":"summarization"}},{"type":"human","id":"u2","content":"More?"}]
        update [{"type":"ai","id":"m3","content":"Onion"}]
    "#;
    check_story(
        &wrapped(log),
        expect![[r#"
        running: > Soup? | Leek | [completed] | > More? | compaction | Onion
    "#]],
    );
    check_history(
        "langchain",
        &wrapped(log),
        expect![[r#"
        langchain
          {"type":"human","id":"foldgate:5:human","content":"They like leek"}
          {"type":"human","id":"u2","content":"More?"}
          {"type":"ai","id":"m3","content":"Onion"}
    "#]],
    );
}

#[test]
fn another_vocabularys_messages_convert_and_are_known_when_the_graph_lists_them() {
    let log = r#"
        {"role":"system","content":"Be kind"}
        {"role":"user","content":[{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":"AAAA"}}]}
        {"role":"assistant","content":[{"type":"thinking","thinking":"Hm","signature":"sealed"},{"type":"text","text":"Wait"},{"type":"tool_use","id":"c.1","name":"menu","input":{}}]}
        {"type":"run/end","data":{"reason":"aborted"}}
        {"role":"system","content":"Be quick"}
        {"role":"user","content":"Well?"}
    "#;
    check_history(
        "langchain",
        log,
        expect![[r#"
        langchain
          {"type":"system","id":"foldgate:0:system","content":"Be kind"}
          {"type":"human","id":"foldgate:1:human","content":[{"type":"file","source_type":"base64","mime_type":"application/pdf","data":"AAAA","metadata":{"filename":"file.pdf"}}]}
          {"type":"ai","id":"foldgate:2:ai","content":"Wait","tool_calls":[{"type":"tool_call","id":"c_1","name":"menu","args":{}}]}
          {"type":"tool","id":"foldgate:3:tool","tool_call_id":"c_1","name":"menu","content":"This call has no result. It was cut off, or its result was not logged.","status":"error"}
          {"type":"human","id":"foldgate:5:human","content":"Be quick"}
          {"type":"human","id":"foldgate:6:human","content":"Well?"}
    "#]],
    );
    let mut fold = fold_of(lines(log));
    let before = crate::support::history(&fold, "langchain")["messages"].take();
    crate::push(&mut fold, wrapped(&format!("state {before}")).trim());
    assert_eq!(crate::support::history(&fold, "langchain")["messages"], before);
}

#[test]
fn a_nodes_copy_of_a_reply_shows_once_and_its_correction_wins() {
    let log = r#"
        chunk {"id":"m1","content":"Leek","chunk_position":"last"}
        update [{"role":"assistant","content":"Leek"}]
        state [{"type":"ai","id":"copy","content":"Leek"}]
        update [["ai","Anything else?"]]
        state [{"type":"ai","id":"copy","content":"Leek"},{"type":"ai","id":"m2","content":"Anything else?"}]
        ---
        update [{"type":"ai","id":"copy","content":"Onion"}]
    "#;
    check_story(
        &wrapped(log),
        expect![[r#"
        running: Leek | Anything else?
        running: Onion | Anything else?
    "#]],
    );
}
