//! Criterion benchmarks for each stage of an event's way: decode, fold, encode.

mod logs;

use criterion::{BatchSize, Criterion, Throughput, criterion_group, criterion_main};
use foldgate_projection::{Entry, Fold, Limits, Origin, Registry, Selection, Viewer, Window};
use logs::{Shape, VOCABULARIES, log};

fn empty_fold() -> Fold {
    Fold::new("bench", Registry::built_in(), Limits::default())
}

fn push(fold: &mut Fold, event: &str) {
    assert_eq!(fold.push(Entry::new(Origin::Line(1), Some(event.as_bytes()))), None);
}

fn stages(criterion: &mut Criterion) {
    for vocabulary in VOCABULARIES {
        let log = log(vocabulary, Shape::of(10_000));
        let events: Vec<_> = log.lines().collect();
        let fold_all = || {
            let mut fold = empty_fold();
            events.iter().for_each(|event| push(&mut fold, event));
            fold
        };
        let mut group = criterion.benchmark_group(format!("{vocabulary:?}"));
        group.throughput(Throughput::Elements(events.len() as u64));

        group.bench_function("decode", |bencher| {
            let limits = Limits::default();
            bencher.iter(|| events.iter().try_for_each(|event| limits.check(event.as_bytes())));
        });
        group.bench_function("decode and fold", |bencher| bencher.iter(fold_all));
        group.bench_function("decode, fold and encode a patch for each event", |bencher| {
            bencher.iter(|| {
                let mut fold = empty_fold();
                let (mut viewer, _) =
                    Viewer::open(&mut fold, Selection::default(), Window::All, None);
                let frame = |(millis, event): (u64, &&str)| {
                    fold.tidy(millis);
                    push(&mut fold, event);
                    viewer.poll(&mut fold)
                };
                (0..).zip(&events).filter_map(frame).count()
            });
        });
        group.bench_function("encode a snapshot", |bencher| {
            let snapshot =
                |fold: &mut Fold| Viewer::open(fold, Selection::default(), Window::All, None);
            bencher.iter_batched_ref(fold_all, snapshot, BatchSize::LargeInput);
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(20);
    targets = stages
}
criterion_main!(benches);
