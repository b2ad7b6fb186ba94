//! Responses of OpenAI's APIs that are written to one run at the same time.

use expect_test::expect;
use fastrand::Rng;
use serde_json::{Value, json};

use crate::{check_story, data_of, fold_of, lines, story};

const NOTICE: &str = "Two responses were written";

fn has_notice(log: &str) -> bool {
    story(&fold_of(lines(log))).contains(NOTICE)
}

/// A response that says its id twice and, if it `calls`, has a call with that id.
type Stream = fn(id: &str, calls: bool) -> Vec<Value>;

fn chunks(id: &str, calls: bool) -> Vec<Value> {
    let chunk = |delta| json!({ "id": id, "choices": [{ "delta": delta }] });
    let call =
        |function| chunk(json!({ "tool_calls": [{ "index": 0, "id": id, "function": function }] }));
    let mut log = vec![chunk(json!({ "role": "assistant" }))];
    for count in 1..=2 {
        let mut token = chunk(json!({ "content": id }));
        token["usage"] = json!({ "prompt_tokens": 10, "completion_tokens": count });
        log.push(token);
    }
    if calls {
        log.extend([
            call(json!({ "name": "f", "arguments": id })),
            call(json!({ "arguments": "!" })),
        ]);
    }
    log.push(json!({ "id": id, "choices": [{ "delta": {}, "finish_reason": "stop" }] }));
    log.push(json!({ "id": id, "choices": [], "usage": { "prompt_tokens": 10, "completion_tokens": 3 } }));
    log
}

fn events(id: &str, calls: bool) -> Vec<Value> {
    let message =
        json!({ "type": "message", "id": format!("m{id}"), "content": [{ "text": id.repeat(2) }] });
    let call = json!({ "type": "function_call", "id": format!("f{id}"), "call_id": id, "name": "f", "arguments": format!("{id}!") });
    let mut items = vec![(message, "output_text", [id, id])];
    items.extend(calls.then_some((call, "function_call_arguments", [id, "!"])));
    let mut log = vec![json!({ "type": "response.created", "response": { "id": id } })];
    for (index, (item, name, deltas)) in items.iter().enumerate() {
        let whole = |name| json!({ "type": format!("response.output_item.{name}"), "output_index": index, "item": item });
        let delta = |text| json!({ "type": format!("response.{name}.delta"), "output_index": index, "item_id": item["id"], "delta": text });
        log.extend([whole("added"), delta(deltas[0]), delta(deltas[1]), whole("done")]);
    }
    let output: Vec<_> = items.into_iter().map(|(item, ..)| item).collect();
    let usage = json!({ "input_tokens": 10, "output_tokens": 3 });
    log.push(json!({ "type": "response.completed", "response": { "id": id, "output": output, "usage": usage } }));
    log
}

#[test]
fn however_responses_interleave_each_has_its_own_rows_and_usage() {
    for seed in 0..400 {
        let mut rng = Rng::with_seed(seed);
        let stream = [chunks as Stream, events][seed as usize % 2];
        let ids = &["a", "b", "c"][..rng.usize(2..=3)];
        let calls: Vec<_> = ids.iter().map(|_| rng.u8(..3) == 0).collect();
        let mut streams: Vec<_> =
            ids.iter().zip(&calls).map(|(id, calls)| stream(id, *calls).into_iter()).collect();
        let (mut log, mut begun) = (Vec::new(), 0);
        while streams.iter().any(|stream| stream.len() > 0) {
            // Each begins before any has ended.
            let is_due = begun < ids.len()
                && (streams[..begun].iter().any(|it| it.len() < 4) || begun == 0 || rng.bool());
            begun += usize::from(is_due);
            let at = if is_due { begun - 1 } else { rng.usize(..begun) };
            log.extend(streams[at].next().map(|event| event.to_string()));
        }
        let mut wanted: Vec<_> = ids.iter().map(|id| id.repeat(2)).collect();
        let callers = ids.iter().zip(&calls).filter(|(_, calls)| **calls);
        wanted.extend(callers.map(|(id, _)| format!("f({id}!) running")));
        let has_calls = calls.contains(&true);
        wanted.extend((!has_calls).then(|| "[completed]".into()));
        wanted.sort();

        let (fold, log) = (fold_of(&log), log.join("\n"));
        let story = story(&fold);
        let (state, rows) = story.split_once(": ").unwrap();
        let mut rows: Vec<_> = rows.split(" | ").collect();
        assert!(has_calls || rows.last() == Some(&"[completed]"), "{story}\n{log}");
        rows.sort_unstable();
        assert_eq!(rows, wanted, "{log}");
        assert_eq!(state, if has_calls { "running" } else { "idle" }, "{log}");
        let usage = data_of(&fold, "usage");
        let counts = [&usage["turns"], &usage["tokens"]["outputTokens"], &usage["contextTokens"]];
        assert_eq!(counts, [&json!(1), &json!(3 * ids.len()), &json!(10)], "{log}");
    }
}

#[test]
fn a_start_is_a_retry_until_more_of_the_first_comes() {
    let log = r#"
        {"id":"a","choices":[{"delta":{"role":"assistant","content":"Fi"}}]}
        {"id":"b","choices":[{"delta":{"role":"assistant","content":"Second"}}]}
        ---
        {"id":"b","choices":[{"delta":{},"finish_reason":"stop"}]}
        ---
        {"id":"a","choices":[{"delta":{"content":"rst"}}]}
        ---
        {"id":"a","choices":[{"delta":{},"finish_reason":"stop"}]}
    "#;
    let events = r#"
        {"type":"response.created","response":{"id":"a"}}
        {"type":"response.output_text.delta","output_index":0,"item_id":"i1","delta":"Fi"}
        {"type":"response.created","response":{"id":"b"}}
        {"type":"response.output_text.delta","output_index":0,"item_id":"i2","delta":"Second"}
        ---
        {"type":"response.completed","response":{"id":"b"}}
        ---
        {"type":"response.output_text.delta","output_index":0,"item_id":"i1","delta":"rst"}
        ---
        {"type":"response.completed","response":{"id":"a"}}
    "#;
    for log in [log, events] {
        check_story(
            log,
            expect![[r#"
            running: Fi interrupted | Second streaming
            idle: Fi interrupted | Second | [completed]
            running: First streaming | Second
            idle: First | Second | [completed]
        "#]],
        );
    }
}

#[test]
fn an_item_that_went_to_the_wrong_response_outlasts_it() {
    let log = r#"
        {"type":"response.created","response":{"id":"a"}}
        {"type":"response.created","response":{"id":"b"}}
        {"type":"response.output_text.delta","output_index":0,"item_id":"i1","delta":"Fi"}
        {"type":"response.output_text.delta","output_index":0,"item_id":"i2","delta":"Second"}
        {"type":"response.completed","response":{"id":"b"}}
        {"type":"response.output_text.delta","output_index":0,"item_id":"i1","delta":"rst"}
        {"type":"response.completed","response":{"id":"a"}}
        ---
        {"type":"chat/delete","data":{"id":"b"}}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: First | Second | [completed]
        idle: First | [completed]
    "#]],
    );
}

#[test]
fn one_that_falls_short_or_fails_leaves_the_other_whole() {
    let log = |ending| {
        format!(
            r#"
            {{"id":"a","choices":[{{"delta":{{"role":"assistant","content":"F"}}}}]}}
            {{"id":"b","choices":[{{"delta":{{"role":"assistant","content":"Sec"}}}}]}}
            {{"id":"a","choices":[{{"delta":{{"content":"i"}}}}]}}
            {ending}
            {{"id":"a","choices":[{{"delta":{{"content":"rst"}},"finish_reason":"stop"}}]}}
            "#
        )
    };
    check_story(
        &log(r#"{"id":"b","choices":[{"delta":{},"finish_reason":"length"}]}"#),
        expect![[r#"
        idle: First | Sec | ! The reply reached the model's output limit. | [max-tokens]
    "#]],
    );
    check_story(
        &log(r#"{"error":{"message":"Reset"}}"#),
        expect![[r#"
        idle: First | Sec interrupted | ! Reset | [completed]
    "#]],
    );
}

#[test]
fn the_rest_of_a_stopped_response_stays_out_of_the_next() {
    for stream in [chunks as Stream, events] {
        let (old, new) = (stream("a", false), stream("b", false));
        let stop = [
            json!({ "type": "run/end", "data": { "reason": "aborted" } }),
            json!({ "role": "user", "content": "Again" }),
        ];
        let log = [&old[..3], &stop, &new[..2], &old[3..], &new[2..]].concat();
        let story = story(&fold_of(log.iter().map(Value::to_string)));
        assert!(
            story.ends_with("a interrupted | [aborted] | > Again | bb | [completed]"),
            "{story}"
        );
    }
}

#[test]
fn streams_that_ids_cannot_tell_apart_get_a_notice_and_a_retry_does_not() {
    let start = r#"{@"choices":[{"delta":{"role":"assistant"}}]}"#;
    let word = r#"{@"choices":[{"delta":{"content":"Hi"}}]}"#;
    let stop = r#"{@"choices":[{"delta":{},"finish_reason":"stop"}]}"#;
    for id in ["", r#""id":"a","#] {
        let notices = |log: &[&str]| has_notice(&log.join("\n").replace('@', id));
        assert!(notices(&[start, start, word, word, stop, stop]));
        assert!(notices(&[start, word, start, word, stop, word, stop]));
        assert!(notices(&[start, word, stop, start, start, word, stop, word]));
        assert!(!notices(&[start, word, start, word, stop]));
        assert!(!notices(&[start, word, stop, word, stop, stop, start, word, stop]));
    }
    let turns = ["a", "b", "a", "b"].map(|id| word.replace('@', &format!(r#""id":"{id}","#)));
    assert!(has_notice(&turns.join("\n")));

    let start = r#"{"type":"response.created","response":{"id":"@"}}"#;
    let word = r#"{"type":"response.output_text.delta","output_index":0,"delta":"Hi"}"#;
    let end = r#"{"type":"response.completed","response":{"id":"@"}}"#;
    for second in ["a", "b"] {
        let [start, restart, end, other_end] =
            [(start, "a"), (start, second), (end, second), (end, "a")]
                .map(|(it, id)| it.replace('@', id));
        let retry = [&start, word, &restart, word, &end].join("\n");
        assert!(!has_notice(&retry));
        assert!(has_notice(&format!("{retry}\n{other_end}")));
    }
}

#[test]
fn more_responses_than_are_remembered_get_a_notice_and_as_many_retries_do_not() {
    for stream in [chunks as Stream, events] {
        let streams: Vec<_> = (0..20).map(|id| stream(&id.to_string(), false)).collect();
        let starts: Vec<_> = streams.iter().flat_map(|stream| stream[..2].to_vec()).collect();
        let notices = |rest: &[Value]| {
            story(&fold_of([&starts, rest].concat().iter().map(Value::to_string))).contains(NOTICE)
        };
        assert!(!notices(&streams[19][2..]));
        assert!(!notices(&streams[10][2..]));
        assert!(notices(&streams[0][2..]));
    }
}
