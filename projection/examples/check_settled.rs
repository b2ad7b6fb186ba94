//! Settles each of the logs given, whole and at several places, and checks that the settled log shows the
//! same, and goes on in the same way with the rest of the log.
//!
//! ```sh
//! cargo run -p foldgate-projection --example check_settled -- logs/*.jsonl
//! ```

#[path = "../tests/support/settled.rs"]
mod compare;

use std::{error::Error, process::ExitCode};

use foldgate_projection::{Entry, Fold, Limits, Origin, Registry};

/// How many places of each log are tried, beside its end.
const CUTS: usize = 4;

fn push_all<'a>(fold: &mut Fold, first_line: usize, events: impl IntoIterator<Item = &'a str>) {
    for (line, event) in (first_line as u64 + 1..).zip(events) {
        fold.push(Entry::new(Origin::Line(line), Some(event.as_bytes())));
    }
    fold.skip_holes(u64::MAX);
}

fn check(events: &[&str], cut: usize) -> Result<(), Box<dyn Error>> {
    let [mut fold, mut settled] =
        [(); 2].map(|()| Fold::new("s", Registry::built_in(), Limits::default()));
    push_all(&mut fold, 0, events[..cut].iter().copied());
    push_all(&mut settled, 0, fold.settle()?.iter().map(String::as_str));
    let next_turn = [
        r#"{"type":"user/message","data":{"id":"next","content":"And now?"}}"#,
        r#"{"type":"text-delta","id":"0","delta":"This."}"#,
        r#"{"type":"finish"}"#,
    ];
    for fold in [&mut fold, &mut settled] {
        push_all(fold, cut, events[cut..].iter().copied().chain(next_turn));
    }
    compare::difference(&fold, &settled).map_or(Ok(()), |difference| Err(difference.into()))
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let (mut passed, mut failed) = (0, 0);
    for path in std::env::args().skip(1) {
        let log = String::from_utf8_lossy(&std::fs::read(&path)?).into_owned();
        let events: Vec<_> = log.lines().filter(|line| !line.trim().is_empty()).collect();
        let cuts = (1..=CUTS + 1).rev().map(|nth| events.len() * nth / (CUTS + 1));
        match cuts.into_iter().find_map(|cut| Some((cut, check(&events, cut).err()?))) {
            Some((cut, error)) => {
                println!("{path}, settled after {cut} of {} events: {error}", events.len());
                failed += 1;
            }
            None => passed += 1,
        }
    }
    println!("{passed} logs settle alike, and {failed} do not");
    Ok(if failed == 0 && passed > 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
