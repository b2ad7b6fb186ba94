//! Opens a viewer with any text as its cursor, on a fold that waits at a hole.
#![no_main]

use foldgate_projection::{
    Entry, Fold, FrameKind, Limits, Origin, Registry, Selection, Viewer, Window,
};

libfuzzer_sys::fuzz_target!(|cursor: &str| {
    let mut fold = Fold::new("fuzz", Registry::built_in(), Limits::default());
    for seq in [0, 1, 3] {
        let event = format!(r#"{{"type":"user/message","seq":{seq},"data":{{"content":"Hi"}}}}"#);
        fold.push(Entry::new(Origin::Line(seq), Some(event.as_bytes())));
    }
    fold.catch_up_with(cursor);
    let (_, first) = Viewer::open(&mut fold, Selection::default(), Window::Newest(1), Some(cursor));
    let (_, again) =
        Viewer::open(&mut fold, Selection::default(), Window::All, Some(&first.cursor));
    assert_eq!(again.kind, FrameKind::Patch);
});
