//! Which row the words of an ACP agent, or of its client, belong to.

use expect_test::expect;
use serde_json::json;

use crate::{check_story, data_of, fold_of, lines, story};

#[test]
fn a_reply_that_is_sent_again_under_a_new_id_shows_once() {
    let log = r#"
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_thought_chunk","content":{"type":"text","text":"Hm"}}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Ye"}}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"s"}}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_thought_chunk","content":{"type":"text","text":"Hm"},"messageId":"m1"}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Yes"},"messageId":"m1"}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Yes"},"messageId":"m2"}}}
        ---
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":", and more"},"messageId":"m2"}}}
        ---
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"tool_call","toolCallId":"c1","kind":"read","status":"completed"}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Yes, and more"},"messageId":"m3"}}}
        {"jsonrpc":"2.0","id":1,"result":{"stopReason":"end_turn"}}
    "#;
    check_story(
        log,
        expect![[r#"
        running: (Hm) Yes
        running: (Hm) Yes | Yes, and more streaming
        idle: (Hm) Yes | Yes, and more | read() completed | Yes, and more | [completed]
    "#]],
    );
}

#[test]
fn a_repeat_does_not_depend_on_where_its_chunks_are_cut() {
    let chunk = |id: &str, text: &str| {
        let content = json!({ "type": "text", "text": text });
        let update =
            json!({ "sessionUpdate": "agent_message_chunk", "messageId": id, "content": content });
        json!({ "jsonrpc": "2.0", "method": "session/update", "params": { "update": update } })
            .to_string()
    };
    for (second, shown) in [("abc", ""), ("ab", " | ab streaming"), ("abcd", " | abcd streaming")] {
        for cut in 0..second.len() {
            let log = [chunk("1", "abc"), chunk("2", &second[..cut]), chunk("2", &second[cut..])];
            assert_eq!(story(&fold_of(log)), format!("running: abc{shown}"));
        }
    }
}

#[test]
fn messages_whose_chunks_alternate_keep_a_row_each() {
    let log = r#"
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"The"},"messageId":"a"}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"The"},"messageId":"b"}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":" owl"},"messageId":"a"}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":" bat"},"messageId":"b"}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":" hoots"},"messageId":"a"}}}
        ---
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"tool_call","toolCallId":"c1","kind":"read","status":"completed"}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Later"},"messageId":"b"}}}
        {"jsonrpc":"2.0","id":1,"result":{"stopReason":"end_turn"}}
    "#;
    check_story(
        log,
        expect![[r#"
        running: The owl hoots streaming | The bat streaming
        idle: The owl hoots | The bat | read() completed | Later | [completed]
    "#]],
    );
}

#[test]
fn a_steering_message_shows_once_if_the_agent_has_taken_it() {
    let log = r#"
        {"jsonrpc":"2.0","id":1,"method":"session/prompt","params":{"prompt":[{"type":"text","text":"One"}]}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"First"}}}}
        {"jsonrpc":"2.0","id":2,"method":"_session/steering","params":{"prompt":[{"type":"text","text":"Taken"}]}}
        {"jsonrpc":"2.0","id":2,"result":{"outcome":"injected"}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Second"}}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"user_message_chunk","content":{"type":"text","text":"Taken"}}}}
        {"jsonrpc":"2.0","id":3,"method":"_session/steering","params":{"prompt":[{"type":"text","text":"Failed"}]}}
        {"jsonrpc":"2.0","id":3,"error":{"message":"No"}}
        {"jsonrpc":"2.0","id":4,"method":"_session/steering","params":{"prompt":[{"type":"text","text":"Echoed"}]}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"user_message_chunk","content":{"type":"text","text":"Echoed"}}}}
        {"jsonrpc":"2.0","id":4,"result":{"outcome":"injected"}}
        {"jsonrpc":"2.0","id":5,"method":"_session/steering","params":{"prompt":[{"type":"text","text":"Too late"}]}}
        {"jsonrpc":"2.0","id":1,"result":{"stopReason":"end_turn"}}
        {"jsonrpc":"2.0","id":5,"result":{"outcome":"promptRequired"}}
        ---
        {"jsonrpc":"2.0","id":6,"method":"_session/steering","params":{"prompt":[{"type":"text","text":"Anew"}]}}
        {"jsonrpc":"2.0","id":6,"result":{"outcome":"startedNewTurn"}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Third"}}}}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: > One | First | > Taken | Second | > Echoed | [completed]
        idle: > One | First | > Taken | Second | > Echoed | [completed] | > Anew | Third
    "#]],
    );
    assert_eq!(data_of(&fold_of(lines(log).take(4)), "user")["steering"], true);
}

#[test]
fn text_that_no_prompt_asked_for_is_complete_and_begins_no_turn() {
    let log = r#"
        {"jsonrpc":"2.0","id":1,"method":"session/load"}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"user_message_chunk","content":{"type":"text","text":"Old"}}}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Reply"}}}}
        {"jsonrpc":"2.0","id":1,"result":{}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Loaded"},"messageId":"m1"}}}
        ---
        {"jsonrpc":"2.0","id":2,"method":"session/prompt","params":{"prompt":[{"type":"text","text":"One"}]}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"First"}}}}
        {"jsonrpc":"2.0","id":2,"result":{"stopReason":"end_turn"}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"A job is done"},"messageId":"m2"}}}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: > Old | Reply | [completed] | Loaded
        idle: > Old | Reply | [completed] | Loaded | > One | First | [completed] | A job is done
    "#]],
    );
}

#[test]
fn a_greeting_leaves_the_run_idle() {
    let log = r#"
        {"jsonrpc":"2.0","id":1,"method":"session/new"}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Wel"}}}}
        {"jsonrpc":"2.0","id":1,"result":{"sessionId":"s"}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"come"}}}}
        ---
        {"jsonrpc":"2.0","id":2,"method":"session/prompt","params":{"prompt":[{"type":"text","text":"One"}]}}
        {"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"First"}}}}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: Welcome
        running: Welcome | > One | First streaming
    "#]],
    );
}
