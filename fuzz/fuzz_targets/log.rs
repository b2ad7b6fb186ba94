//! Folds any bytes as JSON Lines. A panic aborts, even one that the fold would catch.
#![no_main]

use foldgate_projection::{
    Entry, Fold, Limits, Origin, Parts, Registry, Selection, Targets, Viewer, Window,
    driver::unpack,
};

fn empty_fold() -> Fold {
    Fold::new("fuzz", Registry::built_in(), Limits::default())
}

libfuzzer_sys::fuzz_target!(|log: &[u8]| {
    let everything = Selection::new(Targets::ALL, Parts::NONE);
    let mut fold = empty_fold();
    let (mut viewer, _) = Viewer::open(&mut fold, everything, Window::Newest(2), None);
    for (number, line) in (1..).zip(log.split(|byte| *byte == b'\n')) {
        unpack(line.to_vec());
        let mut entry = Entry::new(Origin::Line(number), Some(line));
        // A line may begin with a writer's letter and an index, as in `a7{"type":…`.
        if let [b'a'..=b'c', b'0'..=b'9', event @ ..] = line {
            (entry.writer, entry.index, entry.event) =
                (Some(&line[..1]), Some(&line[1..2]), Some(event));
        }
        fold.push(entry);
        viewer.poll(&mut fold);
    }
    fold.skip_holes(u64::MAX);
    fold.nodes(Selection::new(Targets::ALL, Parts::ALL));
    if let Some(checkpoint) = fold.checkpoint() {
        let restored = empty_fold().restore(&checkpoint).expect("a fold reads its own checkpoint");
        assert_eq!(restored.nodes(everything), fold.nodes(everything));
    }
});
