//! What the producer libraries would write for a script's tokens, and when.

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;

/// The longest that a delta waits for others.
pub const MERGE_WAIT: Duration = Duration::from_millis(30);
/// All the runs of a process write at multiples of this, which wakes Redis less often.
const GRID: Duration = Duration::from_millis(10);
/// At multiples of this, each run asks for its log's length, to hear of a stop.
const CHECK_EVERY: Duration = Duration::from_millis(250);
const TEXT: &str = "/data/chunk/text";

#[derive(Debug, PartialEq)]
pub enum Step {
    Write(String),
    Check,
}

/// Each of `deltas` comes with the time at which the model gives it. The first is written at once.
/// Any other is held until the last point of the grid within the wait, and takes in the text of
/// those that come meanwhile.
pub fn steps<'a>(
    deltas: impl IntoIterator<Item = (Duration, &'a str)>,
) -> Result<Vec<(Duration, Step)>> {
    let mut writes: Vec<(Duration, Value)> = Vec::new();
    for (time, delta) in deltas {
        let delta = without_seq(delta)?;
        match writes.last_mut() {
            None => writes.push((time, delta)),
            Some((due, held)) if time < *due => {
                let texts = [&*held, &delta].map(|event| event.pointer(TEXT)?.as_str());
                let text: Option<String> = texts.into_iter().collect();
                let (text, place) = text.zip(held.pointer_mut(TEXT)).context("not a delta")?;
                *place = text.into();
            }
            Some(_) => writes.push((GRID * points(time + MERGE_WAIT, GRID), delta)),
        }
    }
    let end = writes.last().map_or(Duration::ZERO, |(time, _)| *time);
    let checks = (1..=points(end, CHECK_EVERY)).map(|nth| (CHECK_EVERY * nth, Step::Check));
    let writes = writes.into_iter().map(|(time, event)| (time, Step::Write(event.to_string())));
    let mut steps: Vec<_> = writes.chain(checks).collect();
    steps.sort_by_key(|(time, _)| *time);
    Ok(steps)
}

/// The libraries number entries by `writer` and `index`, and drop an event's own number.
pub fn without_seq(event: &str) -> Result<Value> {
    let mut event: Value = serde_json::from_str(event)?;
    event.as_object_mut().context("an event is not an object")?.shift_remove("seq");
    Ok(event)
}

fn points(time: Duration, step: Duration) -> u32 {
    (time.as_nanos() / step.as_nanos()) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_delta_goes_at_once_and_the_rest_on_the_grid_within_the_wait() {
        let ms = Duration::from_millis;
        let event = |seq, text| format!(r#"{{{seq}"data":{{"chunk":{{"text":"{text}"}}}}}}"#);
        let deltas = [(2, "a"), (2, "b"), (27, "c"), (52, "d"), (239, "e")]
            .map(|(time, text)| (ms(time), event(r#""seq":1,"#, text)));
        let write = |time, text| (ms(time), Step::Write(event("", text)));
        assert_eq!(
            steps(deltas.iter().map(|(time, delta)| (*time, &**delta))).unwrap(),
            [
                write(2, "a"),
                write(30, "bc"),
                write(80, "d"),
                (ms(250), Step::Check),
                write(260, "e")
            ]
        );
    }
}
