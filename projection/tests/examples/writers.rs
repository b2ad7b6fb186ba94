//! Several writers in one log: their numbers, and whose run an event belongs to.

use expect_test::expect;
use foldgate_projection::{Entry, Fold, Origin};
use serde_json::json;

use crate::{check_writers, data_of, prompt, rows, story, support::*};

fn delta(text: &str) -> String {
    json!({ "type": "text-delta", "id": "t", "delta": text }).to_string()
}

/// Pushes prompts that are named after their writer and index, as in `a0 b0 a1`.
fn write(fold: &mut Fold, entries: &str) {
    for entry in entries.split(' ') {
        push_written(fold, &entry[..1], entry[1..].parse().unwrap(), prompt(entry));
    }
}

#[test]
fn everything_behind_a_hole_waits_and_a_late_entry_goes_before_its_writers_next() {
    let mut fold = empty_fold();
    write(&mut fold, "a0 b0 a2 b1 a0");
    push(&mut fold, prompt("plain"));
    assert_eq!(story(&fold), "idle: > a0 | > b0");
    write(&mut fold, "a1");
    assert_eq!(story(&fold), "idle: > a0 | > b0 | > a1 | > a2 | > b1 | > plain");
}

#[test]
fn a_gap_names_its_writer_who_counts_from_zero() {
    let mut fold = empty_fold();
    write(&mut fold, "a1 b2");
    fold.skip_holes(0);
    expect![[r#"
        notice {"code":"gap","text":"Event 0 of writer a is missing from the log.","from":0,"to":0,"writer":"a"}
        user {"text":"a1"}
        notice {"code":"gap","text":"Events 0 to 1 of writer b are missing from the log.","from":0,"to":1,"writer":"b"}
        user {"text":"b2"}
    "#]].assert_eq(&rows(&fold));
}

#[test]
fn a_trim_covers_the_first_entries_only_of_writers_from_before_the_next_run() {
    let mut fold = empty_fold();
    fold.head_was_trimmed();
    write(&mut fold, "a40 b0 c7");
    push_written(&mut fold, "b", 1, r#"{"type":"start"}"#);
    write(&mut fold, "d1");
    fold.skip_holes(0);
    expect!["running: ! Earlier events are no longer in the log. | > a40 | > b0 | > c7 | ! Event 0 of writer d is missing from the log. | > d1"].assert_eq(&story(&fold));
}

#[test]
fn an_envelope_or_a_seq_field_does_not_order_a_writers_entry() {
    let mut fold = empty_fold();
    for (index, text) in [("0", "a"), ("1", "b")] {
        let event =
            json!({ "type": "user/message", "seq": 9, "data": { "content": text } }).to_string();
        let mut entry = Entry::new(Origin::Line(1), Some(event.as_bytes()));
        (entry.seq, entry.writer, entry.index) =
            (Some(&b"7"[..]), Some(&b"w"[..]), Some(index.as_bytes()));
        fold.push(entry);
    }
    assert_eq!(story(&fold), "idle: > a | > b");
}

#[test]
fn a_bad_writer_or_index_is_named_and_either_field_alone_means_nothing() {
    let (mut fold, long) = (empty_fold(), "w".repeat(65));
    for (writer, index) in [
        (Some("<b>"), Some("0")),
        (Some("Ann Lee"), None),
        (Some(&long), Some("0")),
        (None, Some("x")),
        (Some("w"), Some("-1")),
    ] {
        let event = prompt(fold.position());
        let mut entry = Entry::new(Origin::Line(fold.position()), Some(event.as_bytes()));
        (entry.writer, entry.index) = (writer.map(str::as_bytes), index.map(str::as_bytes));
        fold.push(entry);
    }
    expect!["idle: ! Skipped line 0: it has a writer that is not 1 to 64 characters of A-Z a-z 0-9 . _ : @ | -. | > 1 | ! Skipped line 2: it has a writer that is not 1 to 64 characters of A-Z a-z 0-9 . _ : @ | -. | > 3 | ! Skipped line 4: it has an index that is not a whole number below 2^53."].assert_eq(&story(&fold));
}

#[test]
fn a_title_that_takes_a_tokens_seq_is_a_conflict_and_with_writers_both_show() {
    let title = r#"{"type":"session/title","data":{"title":"Files"}}"#.to_owned();
    let log = [
        ("a", 0, delta("Do ")),
        ("b", 0, title),
        ("a", 1, delta("NOT ")),
        ("a", 2, delta("delete")),
    ];
    let (mut numbered, mut written) = (empty_fold(), empty_fold());
    for (seq, (writer, index, event)) in [1, 2, 2, 3].into_iter().zip(log) {
        push_numbered(&mut numbered, seq, &event);
        push_written(&mut written, writer, index, &event);
    }
    expect!["running: Do delete streaming | ! Skipped entry 2-0: another event already has the number 2."].assert_eq(&story(&numbered));
    assert_eq!(story(&written), "running: Do NOT delete streaming");
    assert_eq!(data_of(&written, "session")["title"], "Files");
}

#[test]
fn a_second_count_from_zero_gives_one_notice_whether_it_follows_the_first_or_races_it() {
    for order in [[0, 1, 2, 0, 1, 2], [0, 0, 1, 1, 2, 2]] {
        let mut fold = empty_fold();
        (0..).zip(order).for_each(|(nth, index)| push_written(&mut fold, "w", index, prompt(nth)));
        let notice = data_of(&fold, "notice");
        assert_eq!(
            json!([notice["code"], notice["count"], notice["writer"]]),
            json!(["conflict", 3, "w"])
        );
        assert_eq!(fold.take_counts().conflicts, 3);
    }
}

#[test]
fn a_conflict_is_seen_for_ten_thousand_entries_and_may_leave_the_state_incomplete() {
    let mut fold = empty_fold();
    push_numbered(&mut fold, 0, r#"{"type":"STATE_SNAPSHOT","snapshot":{}}"#);
    (1..10_000).for_each(|seq| push_numbered(&mut fold, seq, delta("x")));
    push_numbered(&mut fold, 0, delta("y"));
    assert!(data_of(&fold, "state")["incomplete"].is_null());
    push_numbered(&mut fold, 0, r#"{"type":"STATE_DELTA","delta":[]}"#);
    assert_eq!(data_of(&fold, "state")["incomplete"], true);
    assert_eq!(data_of(&fold, "notice")["count"], 2);
}

#[test]
fn a_stray_number_gives_one_notice_and_needs_no_wait_or_refold() {
    let mut fold = empty_fold();
    write(&mut fold, "a0 a1 a1790000000000 a2 a1790000000000 a3");
    assert!(fold.checkpoint().is_some());
    expect!["idle: > a0 | > a1 | ! An event of writer a was numbered 1790000000000 where 2 was due. | > a1790000000000 | > a2 | > a3"].assert_eq(&story(&fold));
}

#[test]
fn a_leap_that_the_next_number_bears_out_is_a_gap_which_late_entries_repair() {
    let (mut fold, log) = (empty_fold(), "a0 a50000 a50001 a1");
    write(&mut fold, log);
    let mut repaired = fold.refold().unwrap();
    write(&mut repaired, log);
    expect!["idle: > a0 | > a1 | ! Events 2 to 49999 of writer a are missing from the log. | > a50000 | > a50001"].assert_eq(&story(&repaired));
}

#[test]
fn a_replaced_writers_text_calls_and_ending_show_nothing_but_its_title_does() {
    check_writers(
        r#"
        a {"type":"user/message","data":{"id":"u1","content":"One"}}
        a {"type":"start"}
        a {"type":"text-delta","id":"0","delta":"Old"}
        b {"type":"user/message","data":{"id":"u2","content":"Two"}}
        b {"type":"start"}
        b {"type":"text-delta","id":"0","delta":"New"}
        a {"type":"text-delta","id":"0","delta":" late"}
        a {"type":"start"}
        a {"type":"tool-input-available","toolCallId":"c1","toolName":"rm","input":{}}
        a {"type":"finish"}
        a {"type":"run/end","data":{"reason":"aborted"}}
        a {"type":"command/run","data":{"name":"title"}}
        ---
        c {"type":"tool/call","data":{"callId":"c2","name":"ls"}}
        c {"type":"tool/result","data":{"callId":"c2","content":"."}}
        b {"type":"finish"}
        ---
        a {"type":"start"}
        a {"type":"text-delta","id":"0","delta":"Again"}
        b {"type":"text-delta","id":"0","delta":" late"}
        "#,
        expect![[r#"
            running: > One | Old interrupted | > Two | [interrupted] | New streaming | command
            idle: > One | Old interrupted | > Two | [interrupted] | New | command | ls() completed | [completed]
            running: > One | Old interrupted | > Two | [interrupted] | New | command | ls() completed | [completed] | Again streaming
        "#]],
    );
}

#[test]
fn a_rewind_silences_the_old_writer_and_not_a_new_one_that_has_no_start() {
    check_writers(
        r#"
        a {"type":"user/message","data":{"id":"u1","content":"One"}}
        a {"type":"RUN_STARTED"}
        a {"type":"TEXT_MESSAGE_CHUNK","messageId":"m1","delta":"Old"}
        b {"type":"chat/rewind","data":{"from":"u1"}}
        b {"type":"user/message","data":{"id":"u1","content":"Edited"}}
        a {"type":"TEXT_MESSAGE_CHUNK","messageId":"m2","delta":"Late"}
        b {"type":"TEXT_MESSAGE_CHUNK","messageId":"m3","delta":"New"}
        a {"type":"RUN_ERROR","message":"Cancelled"}
        ---
        b {"type":"RUN_FINISHED"}
        "#,
        expect![[r#"
            running: > Edited | New streaming
            idle: > Edited | New | [completed]
        "#]],
    );
}

#[test]
fn a_stop_from_outside_silences_the_writer_at_once() {
    check_writers(
        r#"
        a {"type":"message_start","message":{"id":"m1","role":"assistant"}}
        a {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Old"}}
        s {"type":"run/end","data":{"reason":"aborted"}}
        a {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":" late"}}
        a {"type":"message_start","message":{"id":"m2","role":"assistant"}}
        ---
        b {"type":"message_start","message":{"id":"m3","role":"assistant"}}
        b {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"New"}}
        a {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":" late"}}
        a {"type":"message_stop"}
        "#,
        expect![[r#"
            idle: Old interrupted | [aborted]
            running: Old interrupted | [aborted] | New streaming
        "#]],
    );
}

#[test]
fn another_writers_start_is_never_part_of_the_open_response() {
    check_writers(
        r#"
        a {"type":"start","messageId":"m1"}
        b {"type":"start","messageId":"m1"}
        a {"type":"text-delta","id":"0","delta":"Late"}
        b {"type":"text-delta","id":"0","delta":"New"}
        "#,
        expect![[r#"
            running: [interrupted] | New streaming
        "#]],
    );
}

#[test]
fn one_writer_may_mark_a_turn_that_others_fill() {
    check_writers(
        r#"
        a {"type":"turn/start"}
        b {"id":"r1","choices":[{"delta":{"role":"assistant","content":"One"}}]}
        b {"id":"r1","choices":[{"delta":{},"finish_reason":"stop"}]}
        c {"id":"r2","choices":[{"delta":{"role":"assistant","content":"Two"}}]}
        d {"id":"r3","choices":[{"delta":{"role":"assistant","content":"Retried"}}]}
        c {"id":"r2","choices":[{"delta":{"content":" late"}}]}
        d {"id":"r3","choices":[{"delta":{},"finish_reason":"stop"}]}
        a {"type":"turn/end"}
        "#,
        expect![[r#"
            running: One | Two interrupted | Retried
        "#]],
    );
}

#[test]
fn an_own_ending_shows_a_failure_before_the_start_and_never_ends_anothers_run() {
    check_writers(
        r#"
        a {"type":"user/message","data":{"content":"One"}}
        a {"type":"run/end","data":{"own":true,"reason":"error","message":"No key"}}
        ---
        d {"type":"user/message","data":{"content":"Two"}}
        d {"type":"start"}
        c {"type":"run/end","data":{"own":true,"reason":"aborted"}}
        ---
        d {"type":"run/end","data":{"own":true}}
        e {"type":"run/end","data":{"own":true}}
        f {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","text":"Unmarked"}}}
        f {"type":"run/end","data":{"own":true}}
        "#,
        expect![[r#"
            failed: > One | ! No key | [error]
            running: > One | ! No key | [error] | > Two
            idle: > One | ! No key | [error] | > Two | [completed] | Unmarked | [completed]
        "#]],
    );
}

#[test]
fn a_stop_or_a_rewind_calls_off_a_claimed_run_whose_start_comes_late() {
    check_writers(
        r#"
        a {"type":"run/claim"}
        a {"type":"user/message","data":{"id":"u1","content":"One"}}
        s {"type":"run/end","data":{"reason":"aborted"}}
        t {"type":"run/end","data":{"reason":"aborted"}}
        ---
        b {"type":"run/claim"}
        b {"type":"user/message","data":{"id":"u2","content":"Two"}}
        c {"type":"run/claim"}
        c {"type":"chat/rewind","data":{"from":"u2"}}
        c {"type":"user/message","data":{"id":"u2","content":"Edited"}}
        c {"type":"start"}
        a {"type":"RUN_STARTED"}
        b {"type":"start","messageId":"m1"}
        a {"type":"run/end","data":{"own":true,"reason":"aborted"}}
        c {"type":"text-delta","id":"0","delta":"New"}
        "#,
        expect![[r#"
            idle: > One | [aborted]
            running: > One | [aborted] | > Edited | New streaming
        "#]],
    );
}

#[test]
fn a_claimed_run_that_is_stopped_between_two_responses_stays_stopped() {
    check_writers(
        r#"
        a {"type":"run/claim"}
        a {"id":"r1","choices":[{"delta":{"role":"assistant","content":"One"},"finish_reason":"stop"}]}
        s {"type":"run/end","data":{"reason":"aborted"}}
        b {"id":"r2","choices":[{"delta":{"role":"assistant","content":"New"}}]}
        a {"id":"r3","choices":[{"delta":{"role":"assistant","content":"Late"}}]}
        "#,
        expect![[r#"
            running: One | [completed] | New streaming
        "#]],
    );
}

#[test]
fn a_claim_ends_the_run_of_a_dead_or_slower_worker() {
    check_writers(
        r#"
        a {"type":"run/claim"}
        a {"type":"text-delta","id":"0","delta":"Dead"}
        b {"type":"run/claim"}
        b {"type":"user/message","data":{"content":"Two"}}
        b {"type":"run/end","data":{"own":true,"reason":"error","message":"No key"}}
        ---
        c {"type":"run/claim"}
        c {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","text":"Slow"}}}
        d {"type":"run/claim"}
        d {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","text":"New"}}}
        c {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","text":" late"}}}
        d {"type":"run/end","data":{"own":true}}
        "#,
        expect![[r#"
            failed: Dead interrupted | [interrupted] | > Two | ! No key | [error]
            idle: Dead interrupted | [interrupted] | > Two | ! No key | [error] | Slow interrupted | [interrupted] | New | [completed]
        "#]],
    );
}

#[test]
fn an_approval_may_be_answered_before_the_worker_that_asked_has_finished() {
    check_writers(
        r#"
        a {"type":"run/claim"}
        a {"type":"start","messageId":"m1"}
        a {"type":"tool-input-available","toolCallId":"c1","toolName":"rm","input":{}}
        a {"type":"tool-approval-request","approvalId":"p1","toolCallId":"c1"}
        b {"type":"run/claim"}
        b {"type":"approval/decided","data":{"id":"p1","outcome":"approved"}}
        a {"type":"finish"}
        b {"type":"start","messageId":"m1"}
        b {"type":"tool-output-available","toolCallId":"c1","output":"Gone"}
        b {"type":"finish"}
        "#,
        expect![[r#"
            idle: rm({}) completed | p1? approved | [interrupted] | [completed]
        "#]],
    );
}
