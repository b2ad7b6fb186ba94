//! Prompts that come while a run is under way, queued or from a second person.

use expect_test::expect;

use crate::{check_story, check_writers, data_of, lines, support::*};

#[test]
fn a_second_persons_prompt_does_not_interrupt_a_claimed_run() {
    let log = r#"
        a {"type":"run/claim"}
        a {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        a {"type":"message_start","message":{"id":"m1","usage":{"input_tokens":0}}}
        a {"type":"content_block_delta","index":0,"delta":{"text":"One"}}
        p {"type":"user/message","data":{"id":"u2","content":"Me too"}}
        a {"type":"content_block_delta","index":0,"delta":{"text":" more"}}
        ---
        a {"type":"message_stop"}
        a {"type":"run/end","data":{"own":true}}
        b {"type":"run/claim"}
        b {"type":"message_start","message":{"id":"m2","usage":{"input_tokens":0}}}
        b {"type":"content_block_delta","index":0,"delta":{"text":"Two"}}
    "#;
    check_writers(
        log,
        expect![[r#"
        running: > Hi | One more streaming | > Me too
        running: > Hi | One more | > Me too | [completed] | Two streaming
    "#]],
    );
}

#[test]
fn a_worker_that_claims_nothing_still_answers_after_a_dead_claimant() {
    let log = r#"
        a {"type":"run/claim"}
        a {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        a {"type":"message_start","message":{"id":"m1","usage":{"input_tokens":0}}}
        a {"type":"content_block_delta","index":0,"delta":{"text":"One"}}
        p {"type":"user/message","data":{"id":"u2","content":"Again"}}
        p {"type":"message_start","message":{"id":"m2","usage":{"input_tokens":0}}}
        p {"type":"content_block_delta","index":0,"delta":{"text":"Two"}}
        p {"type":"message_stop"}
    "#;
    check_writers(
        log,
        expect![[r#"
        idle: > Hi | One interrupted | > Again | [interrupted] | Two | [completed]
    "#]],
    );
}

#[test]
fn a_queued_prompt_shows_last_until_it_is_logged_or_deleted() {
    let log = r#"
        {"type":"prompt/queued","data":{"id":"u1","content":"One"}}
        {"type":"prompt/queued","data":{"id":"u2","content":[{"type":"text","text":"Two"}]}}
        {"type":"agent/inbox/spliced","data":{"inserted":[{"id":"i1","content":"Inbox"}]}}
        {"type":"prompt/queued","data":{"id":"u1","content":"Better"}}
        {"type":"user/message","data":{"id":"u1","content":"Better"}}
        {"type":"prompt/queued","data":{"id":"u1","content":"Too late"}}
        {"type":"chat/delete","data":{"id":"u2"}}
    "#;
    let queued_after = |count| {
        let queued = data_of(&fold_of(lines(log).take(count)), "composer")["queued"].take();
        queued.as_array().unwrap().iter().map(|it| it["text"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(queued_after(3), ["Inbox", "One", "Two"]);
    assert_eq!(queued_after(4), ["Inbox", "Better", "Two"]);
    assert_eq!(queued_after(6), ["Inbox", "Two"]);
    assert_eq!(queued_after(7), ["Inbox"]);
    check_story(
        log,
        expect![[r#"
        idle: > Better
    "#]],
    );
}

#[test]
fn a_guest_who_answers_its_own_prompt_is_heard_when_the_claimant_is_dead() {
    let log = r#"
        p {"type":"run/claim"}
        p {"type":"user/message","data":{"id":"u1","content":"u1"}}
        p {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":0,"text":"Half"}}}
        g {"type":"user/message","data":{"id":"u2","content":"u2"}}
        g {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":0,"text":"Next"}}}
    "#;
    check_writers(
        log,
        expect![[r#"
        idle: > u1 | Half | > u2 | Next streaming
    "#]],
    );
}
