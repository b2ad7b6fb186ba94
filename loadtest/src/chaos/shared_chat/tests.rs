use foldgate_projection::{Fold, Limits, Origin, Registry};

use super::*;
use crate::chaos::{
    entry::{StreamId, fold_of},
    judge::{check_endings, shown_text},
};

fn log_of(chat: &mut SharedChat, length: u64) -> Vec<(StreamId, LogEntry)> {
    (0..length).map(|place| (StreamId(1, place), chat.next_entry())).collect()
}

#[test]
fn the_known_text_is_what_a_fold_shows_at_every_position() {
    for seed in 0..20 {
        let mut chat = SharedChat::new(seed);
        let mut fold = Fold::new("s", Registry::built_in(), Limits::default());
        for place in 0..400 {
            if place % 50 == 25 {
                let mut lose_tail = || {
                    let tail: Vec<_> = (0..40).map(|_| chat.next_entry().event).collect();
                    chat.forget_from(place);
                    tail
                };
                assert_ne!(lose_tail(), lose_tail());
            }
            let entry = chat.next_entry();
            entry.push_to(&mut fold, Origin::Stream(1, 0));
            assert_eq!(shown_text(&fold), chat.text(), "seed {seed}, after {}", entry.event);
        }
    }
}

#[test]
fn the_known_endings_are_a_folds_milestones() {
    for seed in 0..20 {
        let mut chat = SharedChat::new(seed);
        let log = log_of(&mut chat, 1000);
        check_endings(chat.endings(), &log, &fold_of("s", &log)).unwrap();
        assert!(check_endings(chat.endings(), &log, &fold_of("s", &[])).is_err());
    }
}

#[test]
fn a_fold_that_overlooked_any_field_of_a_claim_or_a_stop_would_show_other_text() {
    let mut chat = SharedChat::new(1);
    let log = log_of(&mut chat, 1000);
    for field in ["beside", "within", "name", "key", "writer"] {
        let mut log = log.clone();
        for (_, entry) in log.iter_mut().filter(|(_, entry)| entry.event.contains("run/")) {
            entry.event = entry.event.replace(&format!("\"{field}\""), "\"other\"");
        }
        assert_ne!(shown_text(&fold_of("s", &log)), chat.text(), "{field}");
    }
}

#[test]
fn a_chat_has_every_kind_of_interruption_and_of_late_event() {
    let mut chat = SharedChat::new(1);
    let (mut events, mut late) = (String::new(), String::new());
    for _ in 0..4000 {
        let entry = chat.next_entry();
        let is_late = chat.state.silenced.iter().any(|it| entry.writer() == Some(&it.name));
        if is_late { &mut late } else { &mut events }.push_str(&entry.event);
    }
    for kind in
        [r#""from":"u"#, r#""from":"m"#, "aborted", "error", "approval/asked", "session/title"]
    {
        assert!(events.contains(kind), "{kind}");
    }
    for kind in ["text-delta", "text_delta", "TEXT_MESSAGE", "tool-input", r#""finish""#, "claim"] {
        assert!(late.contains(kind), "late {kind}");
    }
}
