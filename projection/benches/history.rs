//! What the model's history costs: its time beside the whole view's, and the memory of what it keeps.
//! Times are CPU time, the least of several alternating runs, and include encoding.

mod logs;

use std::{env, hint::black_box};

use foldgate_projection::{
    Entry, Fold, HistoryFormat, Limits, Origin, Registry, Selection, Viewer, Window,
};
use logs::{Shape, VOCABULARIES, Vocabulary, log};
use rustix::time::{ClockId, clock_gettime};

const TURNS: usize = 200;
const RUNS: usize = 9;

fn main() {
    // `cargo test --all-targets` runs benchmarks too, with no flag and no optimisation.
    if env::args().any(|argument| argument == "--bench") {
        report_time();
        report_memory();
    }
}

fn turns(vocabulary: Vocabulary, count: usize, signature_bytes: usize) -> String {
    let shape = Shape { signature_bytes, ..Shape::of(1) };
    let events = count * log(vocabulary, shape).lines().count();
    log(vocabulary, Shape { events, ..shape })
}

fn fold_of(log: &str) -> Fold {
    let mut fold = Fold::new("bench", Registry::built_in(), Limits::default());
    for event in log.lines() {
        assert_eq!(fold.push(Entry::new(Origin::Line(1), Some(event.as_bytes()))), None);
    }
    fold
}

fn millis(work: impl FnOnce() -> usize) -> f64 {
    let now = || {
        let time = clock_gettime(ClockId::ProcessCPUTime);
        time.tv_sec as f64 * 1e3 + time.tv_nsec as f64 / 1e6
    };
    let start = now();
    black_box(work());
    now() - start
}

fn report_time() {
    println!(
        "The history of {TURNS} turns over their whole view, and that of ten times as many over it\n"
    );
    let names: Vec<_> = HistoryFormat::ALL.iter().map(ToString::to_string).collect();
    println!("| Log | View | {} |\n|---|---|{}", names.join(" | "), "---|".repeat(names.len()));
    for vocabulary in VOCABULARIES {
        let [mut short, long] =
            [TURNS, 10 * TURNS].map(|count| fold_of(&turns(vocabulary, count, 500)));
        let (mut view, mut histories) = (f64::MAX, vec![[f64::MAX; 2]; names.len()]);
        for _ in 0..RUNS {
            let open =
                || Viewer::open(&mut short, Selection::default(), Window::All, None).1.data.len();
            view = view.min(millis(open));
            for (format, least) in HistoryFormat::ALL.iter().zip(&mut histories) {
                for (fold, least) in [&short, &long].into_iter().zip(least) {
                    let encode = || fold.history(*format).len();
                    *least = least.min(millis(encode));
                }
            }
        }
        let cells = histories
            .iter()
            .map(|[short, long]| format!("{:.2}x, {:.1}x", short / view, long / short));
        println!("| {vocabulary:?} | {view:.1} ms | {} |", cells.collect::<Vec<_>>().join(" | "));
    }
}

fn report_memory() {
    println!(
        "\nThe heap of a fold of {TURNS} turns, with no signatures and with 500 bytes in each step\n"
    );
    println!("| Log | Without | Signatures | With | Growth beyond them |\n|---|---|---|---|---|");
    for vocabulary in VOCABULARIES {
        let [without, with] = [0, 500].map(|bytes| {
            let (log, mut fold) = (turns(vocabulary, TURNS, bytes), None);
            allocation_counter::measure(|| fold = Some(fold_of(&log))).bytes_current as f64
        });
        let signatures = (TURNS * Shape::of(1).steps_per_turn * 500) as f64;
        let [without_kb, with_kb, signatures_kb] =
            [without, with, signatures].map(|bytes| bytes / 1e3);
        let beyond = 100.0 * (with - without - signatures) / without;
        if with > without {
            println!(
                "| {vocabulary:?} | {without_kb:.0} KB | {signatures_kb:.0} KB | {with_kb:.0} KB | {beyond:.1}% |"
            );
        } else {
            println!("| {vocabulary:?} | {without_kb:.0} KB | none | | |");
        }
    }
}
