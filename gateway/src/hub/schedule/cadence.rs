//! When a group of viewers is due a frame.

use std::time::{Duration, Instant};

use foldgate_projection::Publication;

/// How long a change that asks for no frame of its own waits for one.
const RIDE_ALONG: Duration = Duration::from_millis(900);

/// The present, and when the latest read was due. Frames are timed by the second, so that a cadence
/// does not drift by the length of each read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment {
    pub now: Instant,
    pub beat: Instant,
}

pub struct Cadence {
    pub interval: Duration,
    last_frame: Option<Instant>,
    /// When the oldest unsent change was first seen.
    unsent_since: Option<Instant>,
}

impl Cadence {
    pub fn new(interval: Duration) -> Self {
        Self { interval, last_frame: None, unsent_since: None }
    }

    /// For unsent changes of this urgency: `Ok` if their frame goes now, or else when it will.
    pub fn release(
        &mut self,
        urgency: Publication,
        Moment { now, beat }: Moment,
    ) -> Result<(), Instant> {
        let unsent_since = *self.unsent_since.get_or_insert(now);
        let due = match urgency {
            Publication::Frame => self.last_frame.map_or(beat, |last| last + self.interval),
            Publication::None => unsent_since + RIDE_ALONG,
            _ => beat,
        };
        if due > now {
            return Err(due);
        }
        (self.last_frame, self.unsent_since) = (Some(due.max(beat)), None);
        Ok(())
    }
}
