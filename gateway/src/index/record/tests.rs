use foldgate_projection::{Entry, Origin, driver::changes_only_tags};

use super::*;
use crate::folding::Sign;

pub const SINCE: u64 = 1_700_000_000_000;
const SWEEP: RecordContext = RecordContext {
    now: SINCE + 1000,
    stall_after: 60_000,
    since: SINCE,
    is_built: false,
    is_signalled: false,
    definitions: 1,
};
pub const LIVE: RecordContext = RecordContext { is_built: true, is_signalled: true, ..SWEEP };

const START: &str = r#"{"type":"turn/start"}"#;
const END: &str = r#"{"type":"turn/end"}"#;
const ASK: &str = r#"{"type":"approval/asked","data":{"id":"q"}}"#;

/// Whole turns, whose entries' ids count from `first`.
fn turns(first: u64, count: usize) -> Vec<(u64, &'static str)> {
    (first..).zip([START, END].repeat(count)).collect()
}

/// The next record, and each announcement with the first half of its entry's id.
fn after(
    old: Option<&Record>,
    log: &[(u64, &str)],
    context: RecordContext,
) -> (Record, Vec<(&'static str, u64)>) {
    let mut fold = Fold::new("s", Registry::built_in(), Limits::default());
    for (millis, event) in log {
        fold.push(Entry::new(Origin::Stream(*millis, 1), Some(event.as_bytes())));
    }
    let last = EntryId::new(log.last().unwrap().0, 1);
    let sign = log.iter().rfind(|it| !changes_only_tags(it.1.as_bytes())).unwrap().0;
    let seen = FoldedLog {
        purged_at: None,
        session: &"s".parse().unwrap(),
        fold: &fold,
        last,
        sign: Sign { id: EntryId::new(sign, 1), imported: None },
        bookmark: Some(serde_json::from_str("[[0,0,0],0,0,false]").unwrap()),
    };
    let (record, news) = Record::after(old, &seen, context);
    (record, news.iter().map(|it| (it.change, it.entry.millis)).collect())
}

#[test]
fn only_what_came_after_the_index_was_begun_is_news() {
    let (record, news) = after(None, &turns(SINCE - 4, 3), SWEEP);
    assert_eq!(news, [("finished", SINCE + 1)]);
    assert_eq!(after(Some(&record), &turns(SINCE - 4, 3), LIVE).1, []);
    let (record, news) = after(None, &[(SINCE - 100_000, START)], SWEEP);
    assert_eq!((record.summary.stalled, news), (true, vec![]));
}

#[test]
fn a_run_that_was_abandoned_before_the_index_was_begun_stalls_unannounced() {
    let later = RecordContext { now: SINCE + 100_000, ..LIVE };
    for (log, first) in
        [([(SINCE - 1, START)], SWEEP), ([(SINCE - 1, START)], LIVE), ([(1, START)], SWEEP)]
    {
        let (record, news) = after(Some(&after(None, &log, first).0), &log, later);
        assert_eq!((record.summary.stalled, news), (true, vec![]));
    }
}

#[test]
fn what_new_definitions_find_in_old_entries_is_no_news() {
    let unknown: Vec<_> =
        (SINCE..SINCE + 4).map(|millis| (millis, r#"{"type":"unknown"}"#)).collect();
    let (record, _) = after(None, &unknown, LIVE);
    let (_, news) =
        after(Some(&record), &turns(SINCE, 3), RecordContext { definitions: 2, ..LIVE });
    assert_eq!(news, [("finished", SINCE + 5)]);
}

#[test]
fn ids_that_are_no_times_are_news_once_the_index_is_built_or_when_just_written() {
    assert_eq!(after(None, &turns(0, 2), SWEEP).1, []);
    assert_eq!(
        after(None, &turns(0, 2), RecordContext { is_built: false, ..LIVE }).1,
        [("finished", 3)]
    );
    let (record, news) = after(None, &turns(0, 2), LIVE);
    assert_eq!(news, [("finished", 1), ("finished", 3)]);
    let later = RecordContext { now: LIVE.now + 5, ..LIVE };
    assert_eq!(after(Some(&record), &turns(0, 2), later).0.summary.updated_at, LIVE.now);
    assert_eq!(after(Some(&record), &turns(0, 3), later).0.summary.updated_at, later.now);
}

#[test]
fn a_trim_repeats_nothing_and_a_new_log_under_the_same_id_is_all_news() {
    let log = turns(SINCE, 100);
    let (record, news) = after(None, &log[..198], LIVE);
    assert_eq!(news.len(), 99);
    for trimmed in [0, 20, 150] {
        assert_eq!(after(Some(&record), &log[trimmed..], LIVE).1, [("finished", SINCE + 199)]);
    }
    let (trimmed, _) = after(Some(&record), &log[190..], LIVE);
    assert_eq!(after(Some(&trimmed), &log, LIVE).1, []);
    assert_eq!(after(Some(&record), &turns(SINCE + 500, 2), LIVE).1.len(), 2);
}

#[test]
fn a_new_log_that_shares_one_milestones_id_with_the_old_one_is_news_before_it_too() {
    let (record, _) = after(None, &turns(1000, 100), LIVE);
    let recreated = [turns(0, 2), turns(1198, 1)].concat();
    assert_eq!(after(Some(&record), &recreated, LIVE).1, [("finished", 1), ("finished", 3)]);
}

#[test]
fn a_late_entry_is_announced_though_later_ones_were() {
    let mut log = turns(SINCE, 3);
    let (record, _) = after(None, &log, LIVE);
    log.insert(1, (SINCE + 9, ASK));
    log.insert(
        2,
        (SINCE + 10, r#"{"type":"approval/decided","data":{"id":"q","outcome":"approved"}}"#),
    );
    assert_eq!(after(Some(&record), &log, LIVE).1, [("waiting", SINCE + 9)]);
}

#[test]
fn a_stall_is_announced_once_for_each_silence() {
    let at = |seconds: u64| RecordContext { now: SINCE + seconds * 1000, ..SWEEP };
    let log = [(SINCE, START), (SINCE + 70_000, r#"{"type":"heartbeat"}"#)];
    let mut record = None;
    for (entries, seconds, is_stalled, is_news) in [
        (1, 59, false, false),
        (1, 60, true, true),
        (1, 65, true, false),
        (2, 71, false, false),
        (2, 130, true, true),
    ] {
        let (next, news) = after(record.as_ref(), &log[..entries], at(seconds));
        assert_eq!((next.summary.stalled, next.summary.updated_at), (is_stalled, SINCE));
        assert_eq!(news, Vec::from_iter(is_news.then_some(("stalled", log[entries - 1].0))));
        record = Some(next);
    }
}

#[test]
fn a_label_neither_ends_a_stall_nor_puts_one_off() {
    const LABEL: &str = r#"{"type":"session/update","data":{"labels":{"seen":true}}}"#;
    let at = |seconds: u64| RecordContext { now: SINCE + seconds * 1000, ..LIVE };
    let log = [(SINCE, START), (SINCE + 50_000, LABEL), (SINCE + 70_000, LABEL)];
    let (running, _) = after(None, &log[..1], at(0));
    let (labelled, _) = after(Some(&running), &log[..2], at(50));
    assert_eq!(labelled.stalls_at(60_000), Some(SINCE + 60_000));
    let (stalled, news) = after(Some(&labelled), &log[..2], at(60));
    assert_eq!(news, [("stalled", SINCE + 50_000)]);
    let (still, news) = after(Some(&stalled), &log, at(70));
    assert_eq!((still.summary.stalled, news), (true, vec![]));
    let swept = RecordContext { now: SINCE + 71_000, ..SWEEP };
    assert!(after(None, &log, swept).0.summary.stalled);

    // The same with no fold.
    let id = EntryId::new(SINCE + 50_000, 1);
    let entry = crate::log::Entry { id, event: Some(LABEL.into()), ..Default::default() };
    let rules = (&Registry::built_in(), &Limits::default());
    assert!(running.after_labels(&[entry], rules, SINCE + 50_000) == Some(labelled));
}
