//! When tokens fall due and under which model, and the counts in the AI SDK's metadata.

use expect_test::{Expect, expect};
use serde_json::{Value, json};

use crate::{data_of, lines, support::fold_of};

fn check_charges(log: &str, expected: Expect) {
    let fold = fold_of(lines(log));
    let words = fold.charges().iter().map(|it| {
        let (turn, model) = (it.turn.unwrap_or_default(), it.model.as_deref().unwrap_or("-"));
        format!("line {}: turn {turn} {model} {}\n", it.position, it.tokens.to_json())
    });
    expected.assert_eq(&words.collect::<String>());
}

#[test]
fn each_model_of_a_turn_has_its_own_charge() {
    let log = r#"
        {"type":"start"}
        {"type":"start-step"}
        {"type":"message-metadata","messageMetadata":{"model":"small","usage":{"inputTokens":5}}}
        {"type":"start-step"}
        {"type":"message-metadata","messageMetadata":{"model":"large","usage":{"inputTokens":7}}}
        {"type":"finish","messageMetadata":{"totalUsage":{"inputTokens":12}}}
        {"type":"RUN_STARTED"}
        {"type":"RUN_FINISHED","usage":[{"model":"small","inputTokens":1},{"model":"large","inputTokens":2}]}
        {"type":"start","messageMetadata":{"model":"uncounted"}}
        {"type":"finish"}"#;
    check_charges(
        log,
        expect![[r#"
        line 6: turn 1 small {"inputTokens":5}
        line 6: turn 1 large {"inputTokens":7}
        line 8: turn 2 small {"inputTokens":1}
        line 8: turn 2 large {"inputTokens":2}
        line 10: turn 3 uncounted {}
    "#]],
    );
}

#[test]
fn a_total_after_the_end_is_charged_as_its_difference() {
    let log = r#"
        {"type":"start"}
        {"type":"finish","messageMetadata":{"usage":{"inputTokens":10,"outputTokens":4}}}
        {"type":"message-metadata","messageMetadata":{"usage":{"inputTokens":8,"outputTokens":9}}}"#;
    check_charges(
        log,
        expect![[r#"
        line 2: turn 1 - {"inputTokens":10,"outputTokens":4}
        line 3: turn 1 - {"inputTokens":-2,"outputTokens":5}
    "#]],
    );
}

#[test]
fn a_turn_that_waits_for_a_person_holds_nothing_back() {
    let log = r#"
        {"type":"turn/start"}
        {"type":"assistant/message","data":{"content":"May I?","usage":{"outputTokens":3}}}
        {"type":"approval/asked","data":{"id":"q"}}
        {"type":"assistant/message","data":{"content":"Well?","usage":{"outputTokens":2}}}
        {"type":"approval/decided","data":{"id":"q","outcome":"approved"}}
        {"type":"assistant/message","data":{"content":"Done","usage":{"outputTokens":1}}}
        {"type":"turn/end"}"#;
    check_charges(
        log,
        expect![[r#"
        line 3: turn 1 - {"outputTokens":3}
        line 4: turn 1 - {"outputTokens":2}
        line 7: turn 1 - {"outputTokens":1}
    "#]],
    );
}

#[test]
fn merged_streams_add_up_and_a_start_repeats_no_count() {
    let log = r#"
        {"type":"start","messageId":"m"}
        {"type":"finish","messageMetadata":{"usage":{"inputTokens":10}}}
        {"type":"start-step"}
        {"type":"finish-step"}
        {"type":"finish","messageMetadata":{"usage":{"inputTokens":10}}}
        {"type":"finish","messageMetadata":{"usage":{"inputTokens":10}}}
        {"type":"start","messageId":"m","messageMetadata":{"usage":{"inputTokens":20}}}
        {"type":"finish"}"#;
    check_charges(
        log,
        expect![[r#"
        line 2: turn 1 - {"inputTokens":10}
        line 5: turn 1 - {"inputTokens":10}
    "#]],
    );
}

#[test]
fn steps_that_only_their_chunks_name_add_up() {
    let log = r#"
        {"type":"turn/start"}
        {"type":"assistant/chunk","data":{"step":1,"chunk":{"type":"text-delta","text":"One"}}}
        {"type":"assistant/chunk","data":{"step":1,"chunk":{"type":"usage","usage":{"outputTokens":4}}}}
        {"type":"assistant/chunk","data":{"step":2,"chunk":{"type":"text-delta","text":"Two"}}}
        {"type":"assistant/chunk","data":{"step":2,"chunk":{"type":"usage","usage":{"outputTokens":3}}}}
        {"type":"turn/end"}"#;
    check_charges(
        log,
        expect![[r#"
        line 6: turn 1 - {"outputTokens":7}
    "#]],
    );
}

fn footer_usage(metadata: &Value) -> Value {
    let finish = json!({ "type": "finish", "messageMetadata": metadata });
    let mut fold = fold_of([json!({ "type": "start" }).to_string(), finish.to_string()]);
    assert_eq!(fold.take_counts().bad, 0);
    data_of(&fold, "turn")["usage"].clone()
}

#[test]
fn each_version_of_the_ai_sdks_usage_is_read() {
    let names =
        ["inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens", "reasoningTokens"];
    for (usage, counts) in [
        (json!({ "promptTokens": 9, "completionTokens": 4 }), [9, 4, 0, 0, 0]),
        (
            json!({ "inputTokens": 9, "outputTokens": 4, "totalTokens": 13, "cachedInputTokens": 6, "reasoningTokens": 1 }),
            [3, 4, 6, 0, 1],
        ),
        (
            json!({ "inputTokens": 9, "outputTokens": 4, "totalTokens": 20, "cachedInputTokens": 60, "reasoningTokens": 7 }),
            [9, 11, 60, 0, 7],
        ),
        (
            json!({
                "inputTokens": 9, "inputTokenDetails": { "cacheReadTokens": 5, "cacheWriteTokens": 3 },
                "outputTokens": 4, "outputTokenDetails": { "reasoningTokens": 2 },
            }),
            [1, 4, 5, 3, 2],
        ),
    ] {
        let expected: Value = names.into_iter().zip(counts).collect();
        assert_eq!(footer_usage(&json!({ "usage": usage })), expected);
        assert_eq!(footer_usage(&json!({ "totalUsage": usage })), expected);
    }
}

#[test]
fn metadata_that_counts_no_tokens_is_only_metadata() {
    let others =
        [json!("heavy"), json!([1]), json!({ "cpu": 3 }), json!({ "inputTokens": "many" })];
    for usage in others {
        assert_eq!(footer_usage(&json!({ "usage": usage, "model": { "id": 1 } })), Value::Null);
    }
}
