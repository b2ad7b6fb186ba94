//! The invariants, over generated logs. The cases are the same on every run; set
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` for more or others.

mod charges;
mod editing;
mod folding;
mod hiding;
mod history;
mod logs;
mod mangled;
mod patches;
mod rules;
mod runs;
mod settled;
mod stepping;
#[path = "../support/mod.rs"]
mod support;
mod tree;
mod viewing;
mod writers;

use foldgate_projection::{Part, Selection, Target, Targets};
use proptest::{prelude::*, sample::subsequence, test_runner::RngSeed};

fn config(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

/// Any hidden parts, with all targets or any of them.
fn selections() -> impl Strategy<Value = Selection> {
    use Target::{Analytics, Chat, Model, State, Status, Tools};
    let some = subsequence(vec![Chat, Status, Tools, Model, Analytics, State], 0..=6);
    let targets = prop_oneof![2 => Just(Targets::ALL), 1 => some.prop_map(Targets::from_iter)];
    let parts: Vec<Part> = logs::MARKERS.iter().map(|(part, _)| *part).collect();
    (targets, subsequence(parts, 0..=4))
        .prop_map(|(targets, hide)| Selection::new(targets, hide.into_iter().collect()))
}
