//! What a server relies on: which work is light, drafts that finish, and checkpoints that stay small.

use foldgate_projection::{
    Entry, Fault, Fold, FrameKind, Node, Origin, Reason, Viewer, Window,
    driver::{Draft, Heavy},
};
use serde_json::json;

use crate::{lines, support::*, targets};

const TURN_END: &str = r#"{"type":"turn/end","data":{}}"#;

fn try_push(fold: &mut Fold, event: &str) -> Result<Option<Fault>, Heavy> {
    fold.try_push(Entry::new(Origin::Line(1), Some(event.as_bytes())))
}

fn token(text: &str) -> String {
    json!({ "type": "TEXT_MESSAGE_CONTENT", "messageId": "reply", "delta": text }).to_string()
}

fn prompt(nth: usize) -> String {
    json!({ "type": "user/message", "data": { "id": format!("m{nth}"), "content": "Hi" } })
        .to_string()
}

fn rewind(nth: usize) -> String {
    json!({ "type": "chat/rewind", "data": { "from": format!("m{nth}") } }).to_string()
}

fn large_fold() -> Fold {
    fold_of((0..1_000).map(prompt))
}

fn restored(fold: &Fold) -> Fold {
    empty_fold().restore(&fold.checkpoint().unwrap()).unwrap()
}

#[test]
fn in_a_large_fold_the_tokens_of_every_vocabulary_are_light_and_the_rest_is_heavy() {
    let tokens = r#"
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","index":0,"text":"copy"}}}
        {"type":"assistant/chunk","data":{"chunk":{"type":"tool-call-delta","index":1,"id":"c","argumentsDelta":"{"}}}
        {"type":"text-chunks","data":{"index":0,"dt":[1],"texts":["a","b"]}}
        {"type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":"a"}
        {"type":"TOOL_CALL_ARGS","toolCallId":"c","delta":"a"}
        {"type":"text-delta","id":"0","delta":"a"}
        {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"a"}}
        {"type":"stream_event","event":{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"a"}},"session_id":"s"}
        {"type":"response.output_text.delta","item_id":"i","output_index":0,"content_index":0,"delta":"a"}
        {"id":"c","choices":[{"index":0,"delta":{"content":"a"},"finish_reason":null}]}
        {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"a"}}}}
    "#;
    let others = r#"
        {"type":"turn/end","data":{}}
        {"type":"chat/rewind","data":{"from":"m1"}}
        {"type":"STATE_SNAPSHOT","snapshot":{}}
        {"type":"assistant/chunk","data":{"chunk":{"type":"block-start","index":0}}}
        {"id":"c","choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}
        not JSON
    "#;
    let mut fold = restored(&large_fold());
    assert!(!fold.is_small());
    lines(tokens).for_each(|event| assert_eq!(try_push(&mut fold, event), Ok(None), "{event}"));
    lines(others).for_each(|event| assert_eq!(try_push(&mut fold, event), Err(Heavy), "{event}"));
    assert_eq!(try_push(&mut fold, &token(&"x".repeat(10_000))), Err(Heavy));
    let mut small = empty_fold();
    lines(others).for_each(|event| assert!(try_push(&mut small, event).is_ok(), "{event}"));
}

#[test]
fn tokens_count_towards_a_folds_size_by_their_text() {
    let mut fold = fold_of(vec![token("word "); 10_000]);
    assert_eq!(try_push(&mut fold, TURN_END), Ok(None));
    push_all(&mut fold, vec![token(&"x".repeat(1_000)); 300]);
    assert!(!fold.is_small() && !restored(&fold).is_small());
}

#[test]
fn a_copy_is_heavy_however_it_is_spelt_and_leaves_the_fold_large() {
    for name in ["copy", r"c\u006Fpy", r"cop\u0079"] {
        let patch = format!(
            r#"{{"type":"STATE_DELTA","delta":[{{"op":"{name}","from":"","path":"/a"}}]}}"#
        );
        let mut fold = empty_fold();
        assert_eq!(try_push(&mut fold, &patch), Err(Heavy));
        push(&mut fold, patch);
        assert!(!fold.is_small() && !restored(&fold).is_small());
    }
}

#[test]
fn an_entry_that_may_release_others_is_heavy() {
    let try_numbered = |fold: &mut Fold, seq: &str| {
        let event = token("a");
        let mut entry = Entry::new(Origin::Line(1), Some(event.as_bytes()));
        entry.seq = Some(seq.as_bytes());
        fold.try_push(entry)
    };
    let mut fold = empty_fold();
    assert_eq!(
        ["0", "2", "1"].map(|seq| try_numbered(&mut fold, seq)),
        [Ok(None), Ok(None), Err(Heavy)]
    );

    fold.skip_holes(u64::MAX);
    assert_eq!(try_numbered(&mut fold, "1"), Ok(None));
    let mut again = fold.refold().unwrap();
    assert_eq!(["0", "2"].map(|seq| try_numbered(&mut again, seq)), [Ok(None), Err(Heavy)]);
}

#[test]
fn a_frame_is_heavy_if_it_is_large_or_needs_whole_nodes_of_a_large_fold() {
    let mut fold = large_fold();
    let (mut viewer, _) = Viewer::open(&mut fold, targets("chat"), Window::Newest(5), None);
    let mut is_light_after = |events: &[String], is_late: bool| {
        push_all(&mut fold, events);
        fold.urgency(targets("chat"), 0);
        fold.tidy(if is_late { 60_000 } else { 0 });
        let before = viewer.clone();
        let tried = viewer.try_poll(&mut fold);
        assert_eq!(viewer == before, tried.is_err());
        assert!(tried.clone().unwrap_or_else(|Heavy| viewer.poll(&mut fold)).is_some());
        tried.is_ok()
    };
    assert!(is_light_after(&[token("a"), token("b")], false));
    assert!(!is_light_after(&[token(&"x".repeat(300_000))], false));
    assert!(!is_light_after(&[rewind(900)], false));
    assert!(is_light_after(&[prompt(1_000)], false));
    assert!(!is_light_after(&[prompt(1_001)], true));
}

#[test]
fn viewers_of_different_folds_are_not_equal() {
    let open = |fold: &mut Fold| Viewer::open(fold, targets("chat"), Window::All, None).0;
    let mut fold = empty_fold();
    assert_eq!(open(&mut fold), open(&mut fold));
    assert_ne!(open(&mut fold), open(&mut empty_fold()));
}

#[test]
fn an_append_is_encoded_like_any_other_operation() {
    let mut fold = fold_of([token("a")]);
    let mut client = Client::open(&mut fold, targets("chat"), Window::All);
    for text in ["plain", "\"", "\\", "\n", "\u{7f}", "é", "\u{2028}"] {
        push(&mut fold, token(text));
        let path = "/data/blocks/0/text";
        let op = json!({ "op": "append", "key": "assistant:reply", "path": path, "text": text });
        let wanted = json!({ "position": fold.position(), "ops": [op] }).to_string();
        assert_eq!(*client.poll(&mut fold).unwrap().data, wanted.replace('\u{2028}', "\\u2028"));
    }
}

/// Runs a draft of the chat to its end, checks it, and counts its steps.
fn steps(
    fold: &mut Fold,
    cursor: Option<&str>,
    mut between: impl FnMut(&mut Fold, usize),
) -> usize {
    let mut draft = Draft::new(targets("chat"), Window::All, cursor);
    let mut steps = 1;
    while !draft.advance(fold) {
        assert!(steps < 100, "the draft does not finish");
        draft.encode();
        between(fold, steps);
        steps += 1;
    }
    let (_, frame) = std::thread::spawn(|| draft.finish()).join().unwrap();
    let (_, opened) = Viewer::open(fold, targets("chat"), Window::All, cursor);
    assert!((frame.kind, frame.cursor, frame.data) == (opened.kind, opened.cursor, opened.data));
    steps
}

#[test]
fn a_draft_takes_steps_in_proportion_to_what_the_client_lacks() {
    assert_eq!(steps(&mut fold_of((0..50).map(prompt)), None, |_, _| {}), 1);
    let mut fold = large_fold();
    let mut cursor_of = |window| Client::open(&mut fold, targets("chat"), window).last.cursor;
    let (few, all) = (cursor_of(Window::Newest(5)), cursor_of(Window::All));
    let counts = [None, Some(&*few), Some(&*all)].map(|cursor| steps(&mut fold, cursor, |_, _| {}));
    assert_eq!(counts, [3, 3, 1]);
}

#[test]
fn a_draft_finishes_though_the_fold_changes_faster_than_a_step_renders() {
    let delta = |id, text: &str| {
        json!({ "type": "TEXT_MESSAGE_CONTENT", "messageId": id, "delta": text }).to_string()
    };
    let ids = ["a", "b", "c"];
    let mut fold = large_fold();
    push_all(&mut fold, ids.map(|id| delta(id, &"x".repeat(300_000))));
    steps(&mut fold, None, |fold, _| push_all(fold, ids.map(|id| delta(id, "y"))));
    steps(&mut fold, None, |fold, step| push_all(fold, (0..500).map(|n| prompt(1_000 * step + n))));
}

#[test]
fn a_draft_starts_again_if_its_fold_is_replaced_or_reaches_its_cursor() {
    let replace = |fold: &mut Fold, _| *fold = fold_of([token("a")]);
    assert_eq!(steps(&mut large_fold(), None, replace), 2);

    let mut ahead = large_fold();
    push(&mut ahead, token("a"));
    let cursor = Client::open(&mut ahead, targets("chat"), Window::All).last.cursor;
    assert_eq!(steps(&mut large_fold(), Some(&cursor), |fold, _| push(fold, token("a"))), 2);
}

#[test]
fn giving_up_late_entries_keeps_the_view_and_allows_a_checkpoint() {
    let mut fold = empty_fold();
    [0, 2].into_iter().for_each(|seq| push_numbered(&mut fold, seq, prompt(seq as usize)));
    fold.skip_holes(u64::MAX);
    let with_gap = view(&fold, everything());
    push_numbered(&mut fold, 1, prompt(1));
    assert!(fold.has_late_entries() && fold.checkpoint().is_none());

    fold.give_up_late_entries();
    for mut fold in [restored(&fold), fold] {
        push_numbered(&mut fold, 1, prompt(1));
        assert!(!fold.has_late_entries());
        assert_eq!(view(&fold, everything()), with_gap);
    }
}

#[test]
fn a_checkpoint_keeps_the_newest_cursors_that_fit_and_every_hash_for_repeats() {
    let mut fold = empty_fold();
    let mut clients = Vec::new();
    for seq in 0..30_000 {
        push_numbered(&mut fold, seq, token("abc"));
        if [20_000, 28_000].contains(&seq) {
            clients.push(Client::open(&mut fold, targets("chat"), Window::All));
        }
    }
    let view_bytes = Client::open(&mut fold, everything(), Window::All).last.data.len();
    assert!(fold.checkpoint().unwrap().len() <= 2 * view_bytes);

    let mut cold = restored(&fold);
    let firsts: Vec<_> = clients.iter_mut().map(|it| it.resume(&mut cold, Window::All)).collect();
    assert_eq!(firsts, [FrameKind::Snapshot(Reason::StaleCursor), FrameKind::Patch]);
    for (seq, text, conflicts) in [(19_999, "other", 0), (20_000, "abc", 0), (20_000, "other", 1)] {
        push_numbered(&mut cold, seq, token(text));
        assert_eq!(cold.take_counts().conflicts, conflicts);
    }
}

#[test]
fn a_node_is_found_by_its_own_key_and_no_other_spelling() {
    let call = |id: &str| {
        let start = json!({ "type": "TOOL_CALL_START", "toolCallId": id, "toolCallName": "t" });
        let result = json!({ "type": "TOOL_CALL_RESULT", "toolCallId": id, "messageId": "r", "content": "" });
        [json!({ "type": "RUN_STARTED" }), start, result].map(|event| event.to_string())
    };
    let long = "x".repeat(200);
    let fold = fold_of(["c", "c", "~n2 é:", &long, &long].into_iter().flat_map(call));
    let cards = fold.nodes(targets("chat")).into_iter().filter(|node| node.kind == "tool");
    let is_found = |node: &Node| fold.node(&node.key, targets("chat")).as_ref() == Some(node);
    assert_eq!(cards.filter(is_found).count(), 5);
    for key in ["", "tool", "tool:~63", "tool:c~n1", "tool:c~n0", "tool:c~n3", "tool:~é", "tool:~h"]
    {
        assert_eq!(fold.node(key, targets("chat")), None, "{key}");
    }
}
