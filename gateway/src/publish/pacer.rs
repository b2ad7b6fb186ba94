//! Replays a log at the speed at which it was written.

use std::time::{Duration, Instant};

const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// About a model's token rate.
const UNTIMED_PAUSE: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Pacer {
    due: Option<Instant>,
    time: Option<i64>,
}

impl Pacer {
    /// Sleeps until the event with this timestamp is due.
    pub fn wait_for(&mut self, time: Option<i64>) {
        let (pause, now) = (self.pause_before(time), Instant::now());
        // Time lost to an outage or a slow writer is not made up in a burst.
        let due = self.due.map_or(now, |due| now.max(due + pause));
        std::thread::sleep(due - now);
        self.due = Some(due);
    }

    fn pause_before(&mut self, time: Option<i64>) -> Duration {
        // A log whose times were scrubbed has 0 for them.
        let time = time.filter(|time| *time != 0);
        match (std::mem::replace(&mut self.time, time), time) {
            (Some(before), Some(time)) => {
                let millis = time.saturating_sub(before).try_into().unwrap_or_default();
                Duration::from_millis(millis).min(LONGEST_PAUSE)
            }
            _ => UNTIMED_PAUSE,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_follow_the_timestamps_and_are_steady_without_them() {
        let mut pacer = Pacer::default();
        let times = [1000, 1007, 1007, 900, 90_000].map(Some).into_iter();
        let times = times.chain([None, Some(0), Some(0), Some(i64::MIN), Some(i64::MAX)]);
        let pauses: Vec<_> = times.map(|time| pacer.pause_before(time).as_millis()).collect();
        assert_eq!(pauses, [20, 7, 0, 0, 2000, 20, 20, 20, 20, 2000]);
    }
}
