//! Chat Completions as the servers that imitate it write it.

use expect_test::expect;
use foldgate_projection::{Part, Parts, Selection, Targets, Window};
use serde_json::{Value, json};

use crate::{
    check_story, check_writers, data_of, fold_of, lines, story,
    support::{Client, empty_fold, push},
};

const STOP: &str = r#"{"id":"a","choices":[{"delta":{},"finish_reason":"stop"}]}"#;

fn chunk(delta: Value) -> String {
    json!({ "id": "a", "choices": [{ "delta": delta }] }).to_string()
}

fn told(log: &str) -> String {
    story(&fold_of(lines(log)))
}

fn tokens(log: &str) -> (Value, Value) {
    let usage = &data_of(&fold_of(lines(log)), "turn")["usage"];
    (usage["inputTokens"].clone(), usage["outputTokens"].clone())
}

/// Every way to cut a text in three, and then a piece for each character.
fn cuts(text: &str) -> Vec<Vec<&str>> {
    let places: Vec<_> = text.char_indices().map(|(at, _)| at).chain([text.len()]).collect();
    let pairs =
        places.iter().flat_map(|a| places.iter().filter(move |b| a <= *b).map(move |b| (*a, *b)));
    let characters = places.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect();
    pairs.map(|(a, b)| vec![&text[..a], &text[a..b], &text[b..]]).chain([characters]).collect()
}

#[test]
fn a_new_id_continues_an_open_response_unless_it_has_a_role() {
    let log = r#"
        {"id":"1","choices":[{"delta":{"role":"assistant","content":"Lo"}}]}
        {"id":"2","choices":[{"delta":{"content":"st"}}]}
        {"id":"3","choices":[{"delta":{"role":"assistant","content":"Fou"}}]}
        {"id":"4","choices":[{"delta":{"content":"nd"}}]}
        {"id":"5","choices":[{"delta":{"tool_calls":[{"index":0,"id":"c1","function":{"name":"ls","arguments":"{"}}]}}]}
        {"id":"6","choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"}"}}]}}]}
        {"id":"7","choices":[{"delta":{},"finish_reason":"tool_calls"}]}
        {"id":"8","choices":[],"usage":{"prompt_tokens":4,"completion_tokens":2}}
        ---
        {"role":"tool","tool_call_id":"c1","content":"a.txt"}
        {"id":"9","choices":[{"delta":{"role":"assistant","content":"On"}}]}
        {"id":"10","choices":[{"delta":{"content":"e"}}]}
        {"type":"run/end","data":{"reason":"aborted"}}
        {"id":"11","choices":[{"delta":{"content":" file"},"finish_reason":"stop"}]}
    "#;
    check_story(
        log,
        expect![[r#"
        running: Lost interrupted | Found | ls({}) running
        idle: Lost interrupted | Found | ls({}) completed | One file interrupted | [aborted]
    "#]],
    );
}

#[test]
fn an_empty_first_chunk_does_not_join_its_response_to_the_last() {
    let log = r#"
        {"id":"a","choices":[{"delta":{"content":"One"},"finish_reason":"stop"}]}
        {"id":"b","choices":[]}
        {"id":"b","choices":[{"delta":{"content":"Tw"}}]}
        {"id":"c","choices":[{"delta":{"content":""}}]}
        {"id":"c","choices":[{"delta":{"role":"assistant","content":"Two"},"finish_reason":"stop"}]}
    "#;
    assert_eq!(told(log), "idle: One | [completed] | Tw interrupted | Two | [completed]");
}

#[test]
fn words_after_the_reason_go_on_with_their_response() {
    let log = r#"
        {"role":"user","content":"Bird?"}
        {"id":"a","choices":[{"delta":{},"finish_reason":"stop"}]}
        {"id":"a","choices":[{"delta":{"role":"assistant","content":"A w"},"finish_reason":"stop"}],"usage":{"prompt_tokens":3,"completion_tokens":1}}
        ---
        {"id":"a","choices":[{"delta":{"content":"ren"}}]}
        ---
        {"id":"a","choices":[],"usage":{"prompt_tokens":3,"completion_tokens":2}}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: > Bird? | A w | [completed]
        running: > Bird? | A wren streaming
        idle: > Bird? | A wren | [completed]
    "#]],
    );
    assert_eq!(tokens(&log.replace("---", "")), (json!(3), json!(2)));
}

#[test]
fn words_after_the_reason_go_on_in_a_lane_too() {
    let log = r#"
        p {"type":"run/claim"}
        a {"type":"run/claim","data":{"within":"p"}}
        a {"id":"a","choices":[{"delta":{"content":"A w"},"finish_reason":"stop"}]}
        a {"id":"a","choices":[{"delta":{"content":"ren"},"finish_reason":"stop"}]}
        a {"type":"run/end","data":{"own":true}}
        p {"type":"run/end","data":{"own":true}}
    "#;
    check_writers(
        log,
        expect![[r#"
        idle: a: A wren | [completed]
    "#]],
    );
}

#[test]
fn one_id_for_all_responses_still_leaves_them_apart() {
    let log = r#"
        {"id":"a","choices":[{"delta":{"role":"assistant","content":"One"},"finish_reason":"stop"}]}
        {"id":"a","choices":[{"delta":{"role":"assistant"}}]}
        {"id":"a","choices":[{"delta":{"content":"Two"},"finish_reason":"stop"}]}
        {"role":"user","content":"List"}
        {"id":"a","choices":[{"delta":{"tool_calls":[{"id":"c1","function":{"name":"ls"}}]},"finish_reason":"tool_calls"}]}
        {"role":"tool","tool_call_id":"c1","content":"a.txt"}
        {"id":"a","choices":[{"delta":{"content":"Three"},"finish_reason":"stop"}]}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: One | [completed] | Two | [completed] | > List | ls() completed | Three | [completed]
    "#]],
    );
}

#[test]
fn usage_that_comes_alone_ends_a_response_as_stop_would() {
    let log = r#"
        {"id":"a","choices":[{"delta":{"tool_calls":[{"id":"c1","function":{"name":"ls"}}]}}]}
        {"id":"a","choices":[],"usage":{"prompt_tokens":1}}
        ---
        {"id":"b","choices":[{"delta":{"role":"assistant"}}],"usage":{"prompt_tokens":2}}
        {"id":"b","choices":[{"delta":{"content":"Counted"}}],"usage":{"prompt_tokens":2,"completion_tokens":1}}
        {"id":"b","choices":[{"delta":{"content":""}}],"usage":{"prompt_tokens":2,"completion_tokens":1}}
        ---
        {"choices":[],"usage":{}}
        ---
        {"id":"c","choices":[{"delta":{"content":"Short"}}]}
        {"id":"c","choices":[{"delta":{}}],"usage":{"prompt_tokens":2}}
        ---
        {"id":"c","choices":[{"delta":{},"finish_reason":"content_filter"}]}
    "#;
    check_story(
        log,
        expect![[r#"
        running: ls() running
        running: ls() completed | Counted streaming
        idle: ls() completed | Counted | [completed]
        idle: ls() completed | Counted | [completed] | Short | [completed]
        idle: ls() completed | Counted | [completed] | Short | [blocked]
    "#]],
    );
}

#[test]
fn words_in_other_fields_show_unless_they_repeat_the_usual_ones() {
    let details = json!([{ "text": "H", "signature": "x" }, { "summary": "m" }, { "data": "x" }]);
    let cases = [
        [json!({ "reasoning_details": details }), json!({ "audio": { "transcript": "Yes" } })],
        [
            json!({ "reasoning_text": "Hm" }),
            json!({ "content": "Yes", "audio": { "transcript": "Yes" } }),
        ],
        [
            json!({ "reasoning": "Hm", "reasoning_details": details }),
            json!({ "content": "Yes", "reasoning_details": details }),
        ],
    ];
    for [first, second] in cases {
        let choices = json!([{ "message": first }, { "message": second }, { "index": 1, "message": { "content": "No" } }]);
        let whole = json!({ "choices": choices }).to_string();
        for log in [vec![chunk(first), chunk(second), STOP.into()], vec![whole]] {
            assert_eq!(story(&fold_of(&log)), "idle: (Hm) Yes | [completed]", "{log:?}");
        }
    }
}

#[test]
fn a_reply_that_opens_with_a_think_tag_is_reasoning_however_it_is_cut() {
    let cases = [
        (" \n<think>§<</t§</think>é<think>", "(§<</t§) é<think>"),
        ("<think>§</thin", "(§</thin)"),
        ("<think></think>a", "a"),
        (" <thin", " <thin"),
        ("<thing>", "<thing>"),
        ("a<think>b</think>", "a<think>b</think>"),
    ];
    let hiding = Selection::new(Targets::ALL, Parts::from_iter([Part::Reasoning]));
    for (text, wanted) in cases {
        let chunks = |pieces: &[&str]| {
            pieces.iter().map(|it| chunk(json!({ "content": it }))).chain([STOP.into()]).collect()
        };
        let events = |pieces: &[&str]| {
            let delta = |it| json!({ "type": "response.output_text.delta", "output_index": 0, "delta": it });
            let end = json!({ "type": "response.completed", "response": {} });
            pieces.iter().map(delta).chain([end]).map(|it| it.to_string()).collect()
        };
        let wholes = [
            json!({ "choices": [{ "message": { "content": text } }] }),
            json!({ "object": "response", "output": [{ "type": "message", "content": [{ "text": text }] }] }),
            json!({ "role": "assistant", "content": text }),
            json!({ "role": "assistant", "content": [{ "type": "text", "text": text }] }),
        ];
        let streams = cuts(text).into_iter().flat_map(|pieces| [chunks(&pieces), events(&pieces)]);
        for log in streams.chain(wholes.map(|whole| vec![whole.to_string()])) {
            let mut fold = empty_fold();
            let mut client = Client::open(&mut fold, hiding, Window::All);
            for event in &log {
                push(&mut fold, event);
                assert!(client.poll(&mut fold).is_none_or(|it| !it.data.contains('§')), "{log:?}");
            }
            assert_eq!(story(&fold), format!("idle: {wanted} | [completed]"), "{log:?}");
        }
    }
}

#[test]
fn half_a_character_may_stand_beside_a_tag() {
    let log = r#"
        {"id":"a","choices":[{"delta":{"content":"<think><\ud83d"}}]}
        {"id":"a","choices":[{"delta":{"content":"\ude00</think>\ud83d"}}]}
        {"id":"a","choices":[{"delta":{"content":"\ude00"},"finish_reason":"stop"}]}
    "#;
    assert_eq!(told(log), "idle: (<😀) 😀 | [completed]");
}

#[test]
fn one_odd_field_spoils_nothing_else() {
    let call = json!({ "index": 0, "id": "c1", "function": { "name": "ls", "arguments": "{}" } });
    let plain = json!({ "id": "a", "choices": [{
        "delta": { "content": "Hi", "tool_calls": [call] }, "finish_reason": "tool_calls",
    }] });
    let fields = [
        ("", "id model object usage x_groq citations search_results"),
        ("/choices/0", "index message"),
        ("/choices/0/delta", "role reasoning_details audio annotations images"),
        ("/choices/0/delta/tool_calls/0", "index id custom"),
    ];
    let values =
        [json!(-1), json!(""), json!({}), json!([]), json!(false), json!(null), json!(0.5)];
    for (parent, names) in fields {
        for (name, value) in
            names.split(' ').flat_map(|name| values.iter().map(move |it| (name, it)))
        {
            let mut odd = plain.clone();
            odd.pointer_mut(parent).unwrap()[name] = value.clone();
            assert_eq!(told(&odd.to_string()), "running: Hi | ls({}) running", "{odd}");
        }
    }
    let log = r#"
        {"id":"a","choices":[null,{"delta":{"content":"Route ","reasoning":{}}}],"error":{"code":0,"message":""}}
        {"id":"a","object":"chat.completion.chunk"}
        {"id":"a","object":"chat.completion.chunk","choices":null}
        {"id":"a","choices":[{"index":"0","delta":{"content":66},"finish_reason":false}]}
        {"id":"a","choices":[{"delta":{"tool_calls":[{"index":-1,"id":"c1","function":{"name":""},"custom":{"name":"sh","input":"p"}}]}}]}
        {"id":"a","choices":[{"delta":{"tool_calls":[{"index":0,"custom":{"input":"wd"}}]}}]}
        {"id":"a","usage":{"prompt_tokens":1}}
    "#;
    assert_eq!(told(log), "running: Route 66 | sh(pwd) running");
}

fn fragments(pieces: &[&str]) -> Vec<String> {
    let fragment =
        |text| json!({ "index": 0, "id": "c1", "function": { "name": "f", "arguments": text } });
    pieces.iter().map(|text| chunk(json!({ "tool_calls": [fragment(text)] }))).collect()
}

#[test]
fn arguments_that_are_sent_again_show_once_however_they_are_joined() {
    let cases = [
        (r#"{"a":"}\""}{"a": "}\""}"#, r#"{"a": "}\""}"#),
        (r#"{"{"a":{"a":"é{"a":"é"}"#, r#"{"a":"é"}"#),
        (r#"{"a":{"a":1}}{"a":{"a":1}}"#, r#"{"a":{"a":1}}"#),
        (r#"{"a":{"a":1}"#, r#"{"a":1}"#),
        (r#"{"a":1,"b":2}{"b":2,"a":1}"#, r#"{"b":2,"a":1}"#),
        // These are no repeats.
        (r#"{"a":{"a":{"a":1}}}"#, r#"{"a":{"a":{"a":1}}}"#),
        (r#"{"a":1}{"a":2}"#, r#"{"a":1}{"a":2}"#),
        ("haha", "haha"),
    ];
    for (sent, wanted) in cases {
        for pieces in cuts(sent) {
            let fold = fold_of(fragments(&pieces).into_iter().chain([STOP.into()]));
            assert_eq!(story(&fold), format!("running: f({wanted}) running"), "{pieces:?}");
        }
    }
}

#[test]
fn a_repeat_does_not_show_while_it_streams_and_nested_json_does() {
    let shown = |pieces| data_of(&fold_of(fragments(pieces)), "tool")["arguments"].clone();
    assert_eq!(shown(&[r#"{"a"#, r#"{"a":"b"#, r#"{"a":"bc"#]), r#"{"a":"bc"#);
    assert_eq!(shown(&[r#"{"a":"#, "1}", r#"{"a":1}"#]), r#"{"a":1}"#);
    assert_eq!(shown(&[r#"{"a":"#, r#"{"a":"#]), r#"{"a":{"a":"#);
}

#[test]
fn groqs_counts_stand_in_for_the_usual_ones() {
    let log = |usage| {
        let x_groq = json!({ "usage": { "prompt_tokens": 7, "completion_tokens": 1 } });
        let choice = json!({ "delta": { "content": "Hi" }, "finish_reason": "stop" });
        json!({ "choices": [choice], "usage": usage, "x_groq": x_groq }).to_string()
    };
    assert_eq!(tokens(&log(json!(null))), (json!(7), json!(1)));
    assert_eq!(tokens(&log(json!({ "prompt_tokens": 9 }))), (json!(9), json!(0)));
}
