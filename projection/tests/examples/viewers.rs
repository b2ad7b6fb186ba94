//! Windows, paging, cursors and shared frames.

use std::sync::Arc;

use expect_test::expect;
use foldgate_projection::{
    Fold, FrameKind, Limits, Parts, Reason, Registry, Selection, Targets, Viewer, Window,
};

use crate::{check_in, ops, prompt, support::*, targets};

const CALL: &str = r#"{"type":"tool/call","data":{"callId":"c1","name":"ls"}}"#;
const RESULT: &str = r#"{"type":"tool/result","data":{"callId":"c1","content":"a.txt"}}"#;

fn delta(text: &str) -> String {
    format!(r#"{{"type":"TEXT_MESSAGE_CONTENT","messageId":"m1","delta":"{text}"}}"#)
}

#[test]
fn joining_in_the_middle_of_arguments_shows_the_partial_card() {
    let mut fold = fold_of([
        r#"{"type":"TOOL_CALL_CHUNK","toolCallId":"c1","toolCallName":"ls","delta":"{\"pa"}"#,
    ]);
    let client = Client::open(&mut fold, targets("chat"), Window::Newest(50));
    expect![[
        r#"{"callId":"c1","name":"ls","arguments":"{\"pa","status":"preparing","subCalls":[]}"#
    ]]
    .assert_eq(&client.nodes()[0]["data"].to_string());
}

#[test]
fn a_card_outside_the_window_is_silent_and_is_current_when_paged_to() {
    let mut fold = fold_of([CALL]);
    push_all(&mut fold, (1..=50).map(prompt));
    let mut client = Client::open(&mut fold, targets("chat"), Window::Newest(50));
    assert!(client.has_earlier);
    push(&mut fold, RESULT);
    assert!(client.poll(&mut fold).is_none());

    push(&mut fold, delta("Hel"));
    client.poll(&mut fold);
    push(&mut fold, delta("lo"));
    client.resume(&mut fold, Window::Newest(60));
    expect![[r#"
        put tool:c1 {"callId":"c1","name":"ls","arguments":"","status":"completed","result":{"text":"a.txt"},"subCalls":[]}
        put assistant:m1 {"status":"streaming","blocks":[{"type":"text","text":"Hello"}]}"#]].assert_eq(&ops(&client.last).join("\n"));
    assert_eq!((client.chat_len(), client.has_earlier), (52, false));

    push(&mut fold, delta("!"));
    expect![[r#"append assistant:m1 /data/blocks/0/text "!""#]]
        .assert_eq(&ops(&client.poll(&mut fold).unwrap()).join("\n"));
}

#[test]
fn the_run_lists_a_nested_subagents_approval_from_far_outside_the_window() {
    let mut fold = fold_of([
        r#"{"type":"SUBAGENT_STARTED","subagentRunId":"a2","name":"Scout","parentSubagentRunId":"a1"}"#,
        r#"{"type":"RUN_FINISHED","outcome":{"type":"interrupt","interrupts":[{"id":"q1","reason":"confirmation","subagentRunId":"a2"}]}}"#,
    ]);
    push_all(&mut fold, (0..200).map(prompt));
    let nodes = Client::open(&mut fold, Selection::default(), Window::Newest(5)).nodes();
    assert!(nodes.iter().all(|node| node["kind"] != "approval"));
    let run = nodes.iter().find(|node| node["kind"] == "run").unwrap();
    expect![[r#"{"state":"waiting","pendingApprovals":[{"id":"q1","status":"pending","reason":"confirmation"}],"openTurns":[]}"#]].assert_eq(&run["data"].to_string());
}

#[test]
fn a_cursor_fits_only_its_own_session_definitions_and_selection() {
    let cursor = Client::open(&mut fold_of([CALL]), targets("chat"), Window::All).last.cursor;
    let first = |session, registry, selection, cursor: &str| {
        let mut fold = Fold::new(session, registry, Limits::default());
        push(&mut fold, CALL);
        Viewer::open(&mut fold, selection, Window::All, Some(cursor)).1.kind
    };
    let (chat, stale) = (targets("chat"), FrameKind::Snapshot(Reason::StaleCursor));
    assert_eq!(first("s1", registry(), chat, &cursor), FrameKind::Patch);
    assert_eq!(first("s2", registry(), chat, &cursor), stale);
    assert_eq!(first("s1", Registry::built_in(), chat, &cursor), stale);
    assert_eq!(first("s1", registry(), targets("chat,tools"), &cursor), stale);
    assert_eq!(first("s1", registry(), Selection::new(chat.targets, Parts::ALL), &cursor), stale);
    for garbage in ["", "1", "1.0.0.0", "2.0.0.0.0", "1.ffffffffffffffff.0.0.0", "1.é.0.0.0"] {
        assert_eq!(first("s1", registry(), chat, garbage), stale);
    }
}

#[test]
fn viewers_that_keep_up_share_a_frame_and_one_that_falls_behind_gets_what_it_missed() {
    let mut fold = fold_of([delta("a")]);
    let [mut one, mut two, mut slow] =
        [(); 3].map(|()| Client::open(&mut fold, targets("chat"), Window::All));
    push_all(&mut fold, [delta("b"), delta("c")]);
    let (first, second) = (one.poll(&mut fold).unwrap(), two.poll(&mut fold).unwrap());
    assert!(Arc::ptr_eq(&first.data, &second.data));
    expect![[r#"append assistant:m1 /data/blocks/0/text "bc""#]].assert_eq(&ops(&first).join("\n"));

    fold.tidy(60_000);
    expect![[r#"append assistant:m1 /data/blocks/0/text "bc""#]]
        .assert_eq(&ops(&slow.poll(&mut fold).unwrap()).join("\n"));
    assert!(slow.poll(&mut fold).is_none());
}

#[test]
fn hiding_drops_reasoning_and_context_and_empties_calls() {
    let log = r#"
        {"type":"user/message","data":{"content":"Secret","source":{"kind":"plugin"}}}
        {"type":"assistant/chunk","data":{"chunk":{"type":"reasoning-delta","index":0,"text":"Secret"}}}
        {"type":"assistant/message","data":{"content":[{"type":"reasoning","text":"Secret"},{"type":"text","text":"Hi"},{"type":"tool-call","id":"c1","name":"ls","arguments":"Secret"}]}}
        {"type":"tool/result","data":{"callId":"c1","content":"Secret","meta":"Secret","error":"Secret"}}
    "#;
    let targets: Targets = "chat,model".parse().unwrap();
    check_in(
        empty_fold(),
        Selection::new(targets, Parts::ALL),
        log,
        expect![[r#"
            3 put assistant:1 {"status":"complete","blocks":[{"type":"text","text":"Hi"}]}
            3 put tool:c1 {"callId":"c1","name":"ls","arguments":"","status":"preparing","subCalls":[]}
            3 put message:2 {"role":"assistant","content":[{"type":"text","text":"Hi"},{"type":"tool-call","id":"c1","name":"ls","arguments":""}]}
            4 set tool:c1 /data/status "failed"
            4 set tool:c1 /data/result {"text":""}
            4 set tool:c1 /data/error ""
            4 put message:3 {"role":"user","content":[{"type":"tool-result","toolCallId":"c1","content":[],"isError":true}]}
        "#]],
    );
}
