//! Claims with keys: of several alike, only the first goes ahead.

use expect_test::expect;
use foldgate_projection::{Entry, Origin};

use crate::{check_writers, story, support::*};

#[test]
fn of_claims_with_one_key_the_first_wins_and_nothing_of_the_others_shows() {
    let log = r#"
        a {"type":"run/claim","data":{"key":"k"}}
        a {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        a {"type":"start","messageId":"m1"}
        b {"type":"run/claim","data":{"key":"k"}}
        b {"type":"user/message","data":{"id":"u1","content":"Other"}}
        b {"type":"deploy/started","data":{"deployId":1}}
        b {"type":"chat/rewind","data":{"from":"u1"}}
        b {"type":"start","messageId":"m2"}
        b {"type":"run/end","data":{"reason":"aborted"}}
        a {"type":"text-delta","id":"0","delta":"One"}
        ---
        c {"type":"run/claim","data":{"key":"other"}}
    "#;
    check_writers(
        log,
        expect![[r#"
        running: > Hi | One streaming
        idle: > Hi | One interrupted | [interrupted]
    "#]],
    );
}

#[test]
fn a_key_counts_for_ten_minutes_in_one_stream() {
    let outcome = |origins: [Origin; 2]| {
        let mut fold = empty_fold();
        for (writer, origin) in ["a", "b"].into_iter().zip(origins) {
            let claim = r#"{"type":"run/claim","data":{"key":"k"}}"#.to_owned();
            for (index, event) in [("0", claim), ("1", crate::prompt(writer))] {
                let mut entry = Entry::new(origin, Some(event.as_bytes()));
                (entry.writer, entry.index) = (Some(writer.as_bytes()), Some(index.as_bytes()));
                fold.push(entry);
            }
        }
        story(&fold).contains("> b")
    };
    let copy = |time| Origin::Detailed { era: 0, id: (5_000_000, 0), imported: Some(time) };
    assert!(!outcome([Origin::Stream(1, 0), Origin::Stream(600_001, 0)]));
    assert!(outcome([Origin::Stream(1, 0), Origin::Stream(600_002, 0)]));
    assert!(!outcome([copy(1), copy(2)]) && outcome([copy(1), copy(700_000)]));
    assert!(outcome([
        Origin::Stream(1, 0),
        Origin::Detailed { era: 1, id: (2, 0), imported: None }
    ]));
}
