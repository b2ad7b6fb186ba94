//! A session's charges have every token that its log has counted, once.

use fastrand::Rng;
use foldgate_projection::{
    Entry, Fold, Origin, Parts, Selection,
    event::{Tokens, Usage},
};
use proptest::{collection::vec, prelude::*, sample::Index};
use serde_json::json;

use crate::{
    config,
    logs::{logs, turns::turn},
    runs::{claim, end, fold_with, interleave},
    support::*,
};

fn counted(fold: &Fold) -> Tokens {
    let nodes = fold.nodes(Selection::new("analytics".parse().unwrap(), Parts::NONE));
    let usage = nodes.into_iter().find(|node| node.kind == "usage");
    usage.map_or_else(Tokens::default, |node| {
        serde_json::from_value::<Usage>(node.data["tokens"].clone()).unwrap().into()
    })
}

fn charged(fold: &Fold) -> Tokens {
    fold.charges().iter().map(|charge| charge.tokens).sum()
}

fn check_if_at_rest(fold: &Fold) {
    if fold.outline().turn.is_none() && fold.unfinished().is_none() {
        assert_eq!(charged(fold), counted(fold));
    }
}

fn stop() -> String {
    end(json!({ "reason": "aborted" }))
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn they_add_up_at_every_rest_and_none_changes(log in logs(), cut: Index) {
        let (mut fold, mut earlier, cut) = (empty_fold(), Vec::new(), cut.index(log.len() + 1));
        for (nth, event) in log.iter().map(|it| it.json.clone()).chain([stop()]).enumerate() {
            if nth == cut {
                fold = empty_fold().restore(&fold.checkpoint().unwrap()).unwrap();
            }
            push(&mut fold, event);
            prop_assert!(fold.charges().starts_with(&earlier));
            earlier = fold.charges().to_vec();
            check_if_at_rest(&fold);
        }
        prop_assert_eq!(charged(&fold), counted(&fold));
    }
}

proptest! {
    #![proptest_config(config(64))]

    #[test]
    fn they_add_up_over_runs_and_lanes(logs in vec(logs(), 2..6), seed: u64) {
        let mut rng = Rng::with_seed(seed);
        let mut writers = Vec::new();
        for (nth, log) in logs.iter().enumerate() {
            let other = format!("w{}", rng.usize(..logs.len()));
            let claims = [json!({}), json!({ "beside": true }), json!({ "within": other }), json!({ "within": "w0" })];
            let mut events: Vec<_> = log.iter().take(40).map(|it| it.json.clone()).collect();
            let ends = [json!({ "reason": "aborted", "writer": other }), json!({ "own": true })];
            events.insert(rng.usize(..=events.len()), end(rng.choice(ends).unwrap()));
            events.insert(0, claim(rng.choice(claims).unwrap()));
            writers.push(events.into_iter().map(|event| (format!("w{nth}"), event)).collect());
        }
        let mut stream = interleave(writers, &mut rng);
        stream.push(("stopper".into(), stop()));
        let fold = fold_with(&stream, |fold| check_if_at_rest(fold));
        prop_assert_eq!(charged(&fold), counted(&fold));
    }

    #[test]
    fn a_purge_keeps_them_and_a_copy_or_an_import_has_only_its_own(log in logs(), seed: u64) {
        let fold = fold_of(log.iter().map(|it| it.json.clone()).chain([stop()]));
        let settled = fold.settle().unwrap();
        let purged = fold_of(&settled);
        prop_assert_eq!((purged.charges(), purged.charged_since()), (fold.charges(), fold.charged_since()));

        let import = |events: Vec<String>| {
            let mut fold = empty_fold();
            for (nth, event) in (0..).zip(events) {
                let origin = Origin::Detailed { era: 0, id: (1, nth), imported: Some(0) };
                fold.push(Entry::new(origin, Some(event.as_bytes())));
            }
            fold
        };
        let exported = log.iter().map(|it| it.json.clone()).chain([stop()]).collect();
        for mut other in [import(exported), import(settled), fold_of(fold.into_copy(None).unwrap())] {
            prop_assert_eq!(other.charges(), []);
            let before = counted(&other);
            push_all(&mut other, turn(100, seed).iter().map(|it| it.to_string()).chain([stop()]));
            prop_assert_eq!(charged(&other), counted(&other) - before);
        }
    }
}
