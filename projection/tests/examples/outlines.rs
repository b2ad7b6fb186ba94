//! What a list shows of a session, and the list's own frames.

use foldgate_projection::{
    Entry, Fold, FrameKind, Origin, Reason,
    driver::{ListViewer, Summary},
    event::RunState,
};
use serde_json::{Value, json};

use crate::{lines, support::empty_fold};

/// The entry of each event is its line, counting from 1.
fn folded(log: &str) -> Fold {
    let mut fold = empty_fold();
    for (line, event) in (1..).zip(lines(log)) {
        fold.push(Entry::new(Origin::Line(line), Some(event.as_bytes())));
    }
    fold
}

fn milestones(fold: &Fold) -> Vec<String> {
    let words = fold.milestones().map(|it| {
        assert_eq!(it.origin, Origin::Line(it.position));
        format!("{:?} {:?} in {:?} at {}", it.state, it.outcome, it.turn, it.position)
    });
    words.collect()
}

const ASKS_THEN_FAILS: &str = r#"
    {"type":"start"}
    {"type":"finish"}
    {"type":"start"}
    {"type":"tool-input-available","toolCallId":"c1","toolName":"rm","input":{}}
    {"type":"tool-approval-request","approvalId":"q1","toolCallId":"c1"}
    {"type":"tool-input-available","toolCallId":"c2","toolName":"rm","input":{}}
    {"type":"tool-approval-request","approvalId":"q2","toolCallId":"c2"}
    {"type":"finish"}
    {"type":"tool-output-denied","toolCallId":"c1"}
    {"type":"tool-output-denied","toolCallId":"c2"}
    {"type":"start"}
    {"type":"run/end","data":{"reason":"error"}}
"#;

#[test]
fn each_halt_of_the_agent_is_one_milestone_and_a_checkpoint_keeps_them() {
    let fold = folded(ASKS_THEN_FAILS);
    let expected = [
        "Idle Some(Completed) in Some(1) at 2",
        "Waiting None in Some(2) at 5",
        "Failed Some(Error) in Some(3) at 12",
    ];
    assert_eq!(milestones(&fold), expected);
    let restored = empty_fold().restore(&fold.checkpoint().unwrap()).unwrap();
    assert_eq!(milestones(&restored), expected);
    assert_eq!(restored.outline(), fold.outline());
}

#[test]
fn a_turn_that_is_one_event_is_a_milestone_and_a_rewind_takes_none_back() {
    let fold = folded(
        r#"
        {"type":"user/message","data":{"id":"m1","content":"Hi"}}
        {"object":"chat.completion","id":"r1","choices":[{"index":0,"message":{"role":"assistant","content":"Hello"},"finish_reason":"stop"}]}
        {"type":"chat/rewind","data":{"from":"m1"}}
    "#,
    );
    assert_eq!(milestones(&fold), ["Idle Some(Completed) in Some(1) at 2"]);
}

#[test]
fn a_run_that_the_next_one_cuts_off_is_no_milestone() {
    let log = r#"
        {"type":"RUN_STARTED","runId":"r1"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"m1","delta":"A"}
        {"type":"RUN_STARTED","runId":"r2"}
        {"type":"RUN_FINISHED","runId":"r2"}
    "#;
    assert_eq!(milestones(&folded(log)), ["Idle Some(Completed) in Some(2) at 4"]);
}

#[test]
fn a_prompt_or_a_change_of_state_moves_the_outline_and_nothing_else_does() {
    let steps = [
        (r#"{"type":"unknown"}"#, 1, RunState::Idle),
        (r#"{"type":"user/message","data":{"content":"Hi"}}"#, 2, RunState::Idle),
        (r#"{"type":"RUN_STARTED"}"#, 3, RunState::Running),
        (r#"{"type":"TEXT_MESSAGE_CHUNK","messageId":"m1","delta":"A"}"#, 3, RunState::Running),
        (r#"{"type":"session/title","data":{"title":"T"}}"#, 3, RunState::Running),
        (r#"{"type":"approval/asked","data":{"id":"q1"}}"#, 6, RunState::Waiting),
        (r#"{"type":"approval/asked","data":{"id":"q2"}}"#, 6, RunState::Waiting),
        (
            r#"{"type":"TEXT_MESSAGE_CHUNK","messageId":"m2","role":"user","delta":"B"}"#,
            8,
            RunState::Waiting,
        ),
        (r#"{"type":"TEXT_MESSAGE_CHUNK","messageId":"m2","delta":"C"}"#, 8, RunState::Waiting),
    ];
    let mut log = String::new();
    for (event, line, state) in steps {
        log += &format!("{event}\n");
        let outline = folded(&log).outline();
        assert_eq!((outline.updated, outline.state), (Some(Origin::Line(line)), state), "{event}");
    }
    assert_eq!(folded(&log).outline().pending_approvals, 2);
}

#[test]
fn the_title_is_the_sessions_own_or_the_start_of_the_first_prompt_that_is_left() {
    let prompt = |id: &str, text: &str| json!({ "type": "user/message", "data": { "id": id, "content": text } });
    let delete = json!({ "type": "chat/delete", "data": { "id": "m2" } });
    let own = json!({ "type": "session/title", "data": { "title": "Its\nown" } });
    let mut log = String::new();
    for (event, title) in [
        (prompt("m1", " \n"), None),
        (
            prompt("m2", "\n Speed  up\r\nthe\u{2028}export\u{0}"),
            Some("Speed up the export".into()),
        ),
        (prompt("m3", &"é".repeat(5000)), Some("Speed up the export".into())),
        (delete, Some("é".repeat(80) + "…")),
        (own, Some("Its own".into())),
    ] {
        log += &format!("{event}\n");
        assert_eq!(folded(&log).outline().title, title);
    }
}

fn row(updated_at: u64) -> Option<Summary> {
    let mut summary = Summary::default();
    summary.updated_at = updated_at;
    Some(summary)
}

#[test]
fn a_list_sends_only_what_differs_and_its_cursor_stands_for_its_rows() {
    let mut list = ListViewer::default();
    list.set("b", row(2));
    list.set("auth0|a:1", row(1));
    let first = list.open(None);
    let snapshot: Value = serde_json::from_str(&first.data).unwrap();
    assert_eq!(
        snapshot["nodes"][0],
        json!({
            "key": "summary:auth0~a:1", "kind": "summary", "id": "auth0|a:1", "target": "summaries",
            "anchorSeq": 1, "location": {}, "visibility": "visible",
            "data": { "state": "idle", "pendingApprovals": 0, "stalled": false, "updatedAt": 1 },
        })
    );
    assert_eq!(ListViewer::floor_in(&first.cursor), Some((1, "auth0|a:1".into())));

    list.set("b", row(3));
    list.set("b", row(2));
    list.set("c", row(4));
    list.set("c", None);
    assert!(list.poll().is_none());
    assert_eq!(list.open(Some(&first.cursor)).kind, FrameKind::Patch);

    list.set("b", None);
    list.has_earlier = true;
    let patch = r#"{"position":0,"hasEarlier":true,"ops":[{"op":"remove","key":"summary:b"}]}"#;
    assert_eq!(&*list.poll().unwrap().data, patch);
    assert_eq!(list.open(Some(&first.cursor)).kind, FrameKind::Snapshot(Reason::StaleCursor));
}
