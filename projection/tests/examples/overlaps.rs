//! Two responses that are written to one run at once, in the AI SDK and AG-UI.

use expect_test::expect;

use crate::check_story;

#[test]
fn ai_sdk_parts_with_ids_of_their_own_keep_their_rows() {
    let log = r#"
        {"type":"start","messageId":"m1"}
        {"type":"text-start","id":"a"}
        {"type":"text-delta","id":"a","delta":"One"}
        {"type":"start","messageId":"m2"}
        {"type":"text-start","id":"b"}
        {"type":"text-delta","id":"b","delta":"Two"}
        {"type":"text-delta","id":"a","delta":" more"}
        {"type":"text-delta","id":"b","delta":" too"}
        {"type":"text-end","id":"b"}
        {"type":"finish"}
        {"type":"text-delta","id":"a","delta":" again"}
        {"type":"text-end","id":"a"}
        {"type":"finish"}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: One more again | [interrupted] | Two too | [completed]
    "#]],
    );
}

#[test]
fn so_do_those_of_responses_that_start_together() {
    let log = r#"
        {"type":"start"}
        {"type":"start"}
        {"type":"text-start","id":"a"}
        {"type":"text-start","id":"b"}
        {"type":"text-delta","id":"a","delta":"One"}
        {"type":"text-delta","id":"b","delta":"Two"}
        {"type":"text-delta","id":"a","delta":" more"}
        {"type":"text-end","id":"a"}
        {"type":"text-end","id":"b"}
        {"type":"finish"}
        {"type":"finish"}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: One more | Two | [completed]
    "#]],
    );
}

#[test]
fn ai_sdk_parts_with_one_id_get_one_notice() {
    let log = r#"
        {"type":"start","messageId":"m1"}
        {"type":"start","messageId":"m2"}
        {"type":"text-start","id":"0"}
        {"type":"text-start","id":"0"}
        {"type":"text-delta","id":"0","delta":"One"}
        {"type":"text-delta","id":"0","delta":"Two"}
        {"type":"text-end","id":"0"}
        {"type":"finish"}
        {"type":"text-delta","id":"0","delta":" too"}
        {"type":"text-end","id":"0"}
        {"type":"finish"}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: [interrupted] | OneTwo | ! Two responses were written to one run at the same time, so their words may be mixed. Give each a lane: use a library's `pipe`, or a `run/claim` with `within`. |  too | [completed]
    "#]],
    );
}

#[test]
fn a_retry_is_no_overlap() {
    let log = r#"
        {"type":"start","messageId":"m1"}
        {"type":"text-start","id":"0"}
        {"type":"text-delta","id":"0","delta":"Half"}
        {"type":"start","messageId":"m2"}
        {"type":"text-start","id":"0"}
        {"type":"text-delta","id":"0","delta":"Whole"}
        {"type":"text-end","id":"0"}
        {"type":"text-start","id":"0"}
        {"type":"text-delta","id":"0","delta":"Next"}
        {"type":"text-end","id":"0"}
        {"type":"finish"}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: Half interrupted | [interrupted] | Whole Next | [completed]
    "#]],
    );
}

#[test]
fn ag_ui_messages_keep_their_rows() {
    let log = r#"
        {"type":"RUN_STARTED","runId":"r1"}
        {"type":"TEXT_MESSAGE_START","messageId":"m1"}
        {"type":"TEXT_MESSAGE_CONTENT","messageId":"m1","delta":"One"}
        {"type":"RUN_STARTED","runId":"r2"}
        {"type":"TEXT_MESSAGE_START","messageId":"m2"}
        {"type":"TEXT_MESSAGE_CONTENT","messageId":"m2","delta":"Two"}
        {"type":"TEXT_MESSAGE_CONTENT","messageId":"m1","delta":" more"}
        {"type":"TEXT_MESSAGE_END","messageId":"m1"}
        {"type":"RUN_FINISHED","runId":"r1"}
        {"type":"TEXT_MESSAGE_CONTENT","messageId":"m2","delta":" too"}
        {"type":"RUN_FINISHED","runId":"r2"}
    "#;
    check_story(
        log,
        expect![[r#"
        idle: One more | [interrupted] | Two too | [completed]
    "#]],
    );
}
