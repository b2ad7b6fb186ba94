//! What a backend gets that adds up `usage`, however the keeper comes to read the log.

use std::collections::BTreeMap;

use foldgate_projection::{Entry, Limits, Origin, Registry, event::Tokens};
use serde_json::{Value, json};

use super::{
    tests::{LIVE, SINCE},
    *,
};
use crate::folding::Sign;

const START: &str = r#"{"type":"start"}"#;
const STEP: &str = r#"{"type":"start-step"}"#;
const END: &str = r#"{"type":"finish"}"#;
const ASK: &str = r#"{"type":"approval/asked","data":{"id":"q"}}"#;
const STOP: &str = r#"{"type":"run/end","data":{"reason":"aborted"}}"#;
const USED: &str =
    r#"{"type":"message-metadata","messageMetadata":{"model":"a","usage":{"inputTokens":5}}}"#;
const USED_OTHER: &str =
    r#"{"type":"message-metadata","messageMetadata":{"model":"b","usage":{"inputTokens":3}}}"#;

/// The entries' ids count from `first`.
fn fold_of(first: u64, log: &[impl AsRef<str>]) -> Fold {
    let mut fold = Fold::new("s", Registry::built_in(), Limits::default());
    for (millis, event) in (first..).zip(log) {
        fold.push(Entry::new(Origin::Stream(millis, 0), Some(event.as_ref().as_bytes())));
    }
    fold
}

#[derive(Default)]
struct Keeper {
    record: Option<Record>,
    stream: Vec<Announcement>,
}

impl Keeper {
    fn look(&mut self, fold: &Fold, last: u64) {
        self.look_in(LIVE, fold, last);
    }

    fn look_in(&mut self, context: RecordContext, fold: &Fold, last: u64) {
        let bookmark = serde_json::from_str("[[0,0,0],0,0,false]").unwrap();
        let seen = FoldedLog {
            session: &"s".parse().unwrap(),
            fold,
            last: EntryId::new(last, 0),
            sign: Sign { id: EntryId::new(last, 0), imported: None },
            bookmark: fold.waiting_since().is_none().then_some(bookmark),
            purged_at: None,
        };
        let (record, news) = Record::after(self.record.as_ref(), &seen, context);
        self.record = serde_json::from_value(json!(record)).unwrap();
        self.stream.extend(news);
    }

    fn receipts(&self) -> BTreeMap<String, Tokens> {
        let all: Vec<_> = self.stream.iter().filter_map(|it| it.bill.as_ref()).collect();
        let distinct: BTreeMap<_, _> =
            all.iter().map(|it| (it.receipt.clone(), it.total())).collect();
        assert_eq!(distinct.len(), all.len());
        distinct
    }

    fn input(&self) -> Value {
        self.receipts().into_values().sum::<Tokens>().to_json()["inputTokens"].clone()
    }

    fn changes(&self) -> Vec<String> {
        let words = self.stream.iter().map(|it| {
            let fields: Vec<_> = it.fields().collect();
            let is_shown = |name: &Value| {
                ["change", "outcome", "model", "usage", "models"].iter().any(|it| name == it)
            };
            let shown = fields.chunks(2).filter(|field| is_shown(&field[0]));
            let words = Vec::from_iter(shown.filter_map(|field| field[1].as_str())).join(" ");
            words.replace('"', "").replace("inputTokens:", "")
        });
        words.collect()
    }
}

#[test]
fn a_change_has_all_of_its_turns_tokens_that_are_read_with_it() {
    const NEXT: &str = r#"{"type":"turn/start"}"#;
    for (log, changes) in [
        (&[START, END][..], &["finished completed"][..]),
        (&[START, STEP, USED, END], &["finished completed a {5}"]),
        (&[START, STEP, USED, STEP, USED_OTHER, END], &["finished completed b {8} {a:{5},b:{3}}"]),
        (&[START, STEP, END, USED], &["finished completed a {5}"]),
        (&[START, STEP, USED, ASK, STEP, USED, END], &["waiting a {10}"]),
        (&[START, STEP, USED, NEXT], &["finished interrupted a {5}"]),
        (&[START, STEP, NEXT], &[]),
        (
            &[START, STEP, USED, END, START, STEP, USED_OTHER, END],
            &["finished completed a {5}", "finished completed b {3}"],
        ),
    ] {
        let mut keeper = Keeper::default();
        keeper.look(&fold_of(SINCE, log), SINCE + log.len() as u64 - 1);
        assert_eq!(keeper.changes(), changes);
    }
}

#[test]
fn counts_that_come_after_their_change_was_announced_have_one_entry_of_their_own() {
    let (log, mut keeper) = ([START, STEP, ASK, USED, STEP, USED_OTHER], Keeper::default());
    keeper.look(&fold_of(SINCE, &log[..3]), SINCE + 2);
    keeper.look(&fold_of(SINCE, &log), SINCE + 5);
    assert_eq!(keeper.changes(), ["waiting", "usage interrupted b {8} {a:{5},b:{3}}"]);
}

#[test]
fn only_a_new_change_whose_count_may_follow_is_waited_for() {
    const REASON: &str =
        r#"{"id":"c","choices":[{"delta":{"content":"Hi"},"finish_reason":"stop"}]}"#;
    const COUNT: &str = r#"{"id":"c","choices":[],"usage":{"prompt_tokens":5}}"#;
    for (log, is_awaited) in [
        (&[REASON][..], true),
        (&[REASON, COUNT], false),
        (
            &[
                r#"{"messageStart":{"role":"assistant"}}"#,
                r#"{"messageStop":{"stopReason":"end_turn"}}"#,
            ],
            true,
        ),
        (&[START, STEP], false),
        (&[START, STEP, ASK], true),
        (&[START, STEP, ASK, USED], false),
        (&[START, STEP, ASK, END], false),
        (&[START, STEP, END], false),
        (&[START, STEP, STOP], false),
    ] {
        let (fold, last) = (fold_of(1, log), EntryId::new(log.len() as u64, 0));
        assert_eq!(awaits_usage(&fold, None), is_awaited, "{log:?}");
        assert!(!awaits_usage(&fold, Some(last)));
    }
}

#[test]
fn any_cuts_and_purges_give_the_same_sum_and_a_second_reading_no_new_receipt() {
    let events = [START, STEP, STEP, END, ASK, STOP, USED, USED_OTHER];
    for seed in 0..100 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut log: Vec<_> = (0..40).map(|_| rng.choice(events).unwrap()).collect();
        log.push(STOP);
        let (mut at_once, mut in_steps) = (Keeper::default(), Keeper::default());
        let (whole, mut fold) = (fold_of(SINCE, &log), fold_of(SINCE, &[""; 0]));
        for (millis, event) in (SINCE..).zip(&log) {
            fold.push(Entry::new(Origin::Stream(millis, 0), Some(event.as_bytes())));
            if fold.unfinished().is_none() && rng.u8(..8) == 0 {
                let settled = fold.settle().unwrap();
                fold = fold_of(millis + 1 - settled.len() as u64, &settled);
            }
            if rng.u8(..4) == 0 {
                in_steps.look(&fold, millis);
            }
        }
        in_steps.look(&fold, SINCE + 40);
        at_once.look(&whole, SINCE + 40);
        let first = in_steps.receipts();
        assert!(at_once.receipts().keys().all(|it| first.contains_key(it)), "seed {seed}");
        let charged: Tokens = whole.charges().iter().map(|it| it.tokens).sum();
        assert_eq!(at_once.receipts().into_values().sum::<Tokens>(), charged);
        assert_eq!(first.into_values().sum::<Tokens>(), charged);
    }
}

#[test]
fn a_purge_loses_none_of_many_turns_that_were_not_read() {
    let settled = fold_of(SINCE, &[START, STEP, USED, END].repeat(100)).settle().unwrap();
    let mut keeper = Keeper::default();
    keeper.look(&fold_of(SINCE + 400 - settled.len() as u64, &settled), SINCE + 399);
    assert_eq!(keeper.input(), 500);
}

#[test]
fn history_a_trim_and_new_definitions_bill_nothing_and_give_nothing_back() {
    let (log, mut keeper) = ([START, STEP, USED, END].repeat(4), Keeper::default());
    keeper.look(&fold_of(SINCE - 4, &log[..8]), SINCE + 3);
    assert_eq!(keeper.input(), 5);
    keeper.look(&fold_of(SINCE + 4, &log[8..12]), SINCE + 7);
    keeper.look(&fold_of(SINCE - 4, &log[..12]), SINCE + 7);
    assert_eq!(keeper.input(), 10);

    let mut keeper = Keeper::default();
    keeper.look(&fold_of(SINCE, &[START, STEP, STEP, END]), SINCE + 3);
    let redefined = RecordContext { definitions: 2, ..LIVE };
    keeper.look_in(redefined, &fold_of(SINCE, &log[..8]), SINCE + 7);
    assert_eq!(keeper.input(), 5);
}

#[test]
fn whichever_entry_comes_late_the_sum_is_right() {
    let log = [START, STEP, USED, END].repeat(3);
    for late in 1..log.len() - 1 {
        let order: Vec<_> = (0..log.len()).filter(|it| *it != late).chain([late]).collect();
        let push = |fold: &mut Fold, nth: usize| {
            let (origin, seq) = (Origin::Stream(SINCE + nth as u64, 0), order[nth].to_string());
            let mut entry = Entry::new(origin, Some(log[order[nth]].as_bytes()));
            entry.seq = Some(seq.as_bytes());
            fold.push(entry);
        };
        let (mut keeper, mut fold) = (Keeper::default(), fold_of(SINCE, &[""; 0]));
        (0..11).for_each(|nth| push(&mut fold, nth));
        keeper.look(&fold, SINCE + 10);
        fold.skip_holes(u64::MAX);
        keeper.look(&fold, SINCE + 10);
        push(&mut fold, 11);
        let mut repaired = fold.refold().unwrap();
        (0..12).for_each(|nth| push(&mut repaired, nth));
        keeper.look(&repaired, SINCE + 11);
        assert_eq!(keeper.input(), 15, "{late}: {:?}", keeper.changes());
    }
}
