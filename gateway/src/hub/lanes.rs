//! Decides when viewers get a frame. Those with one selection and cadence share a lane, and so wake
//! together and share the frame.

use std::time::Duration;

use foldgate_projection::{Fold, Publication, Selection};
use tokio::{sync::watch, time::Instant};

use crate::{clock::unix_millis, telemetry::METRICS};

/// How long a change that asks for no frame of its own waits for one.
const RIDE_ALONG: Duration = Duration::from_millis(900);
/// An entry logged longer ago than this is history that somebody has copied, not a late one.
const PLAUSIBLE_LAG_MILLIS: u64 = 10 * 60 * 1000;

#[derive(Default)]
pub(super) struct Lanes(Vec<Lane>);

struct Lane {
    selection: Selection,
    cadence: Duration,
    wake: watch::Sender<()>,
    /// The fold's revision, and the time, when the lane last woke.
    revision: u64,
    woken: Option<Instant>,
    /// When the oldest unsent change was folded, and when it was logged.
    unsent: Option<(Instant, Option<u64>)>,
}

impl Lanes {
    pub fn join(
        &mut self,
        selection: Selection,
        cadence: Duration,
        revision: u64,
    ) -> watch::Receiver<()> {
        if let Some(lane) =
            self.0.iter().find(|lane| lane.selection == selection && lane.cadence == cadence)
        {
            return lane.wake.subscribe();
        }
        let (wake, woken) = watch::channel(());
        self.0.push(Lane { selection, cadence, wake, revision, woken: None, unsent: None });
        woken
    }

    /// Wakes the lanes that are due, and says when the next will be. `logged` is the time in the id
    /// of the first entry folded since the last call, and `beat` is when the latest read was due.
    pub fn publish(
        &mut self,
        fold: &mut Fold,
        beat: Instant,
        logged: Option<u64>,
    ) -> Option<Instant> {
        self.0.retain(|lane| !lane.wake.is_closed());
        self.0.iter_mut().filter_map(|lane| lane.publish(fold, beat, logged)).min()
    }

    pub fn viewers(&self) -> usize {
        self.0.iter().map(|lane| lane.wake.receiver_count()).sum()
    }

    pub fn fastest_cadence(&self) -> Option<Duration> {
        self.0.iter().map(|lane| lane.cadence).min()
    }

    /// Starts over on a new fold.
    pub fn restart(&mut self, revision: u64) {
        self.0.iter_mut().for_each(|lane| (lane.revision, lane.unsent) = (revision, None));
        self.wake_all();
    }

    /// For news that is not in the fold.
    pub fn wake_all(&self) {
        self.0.iter().for_each(|lane| lane.wake.send_replace(()));
    }
}

impl Lane {
    fn publish(&mut self, fold: &mut Fold, beat: Instant, logged: Option<u64>) -> Option<Instant> {
        let urgency = fold.urgency(self.selection, self.revision)?;
        let now = Instant::now();
        let (folded, logged) = *self.unsent.get_or_insert((now, logged));
        let due = match urgency {
            Publication::Frame => self.woken.map_or(beat, |woken| woken + self.cadence),
            Publication::None => folded + RIDE_ALONG,
            _ => beat,
        };
        if due > now {
            return Some(due);
        }
        (self.revision, self.woken, self.unsent) = (fold.revision(), Some(due.max(beat)), None);
        self.wake.send_replace(());
        if let Some(lag) = logged
            .map(|logged| unix_millis().saturating_sub(logged))
            .filter(|lag| *lag < PLAUSIBLE_LAG_MILLIS)
        {
            METRICS.lag.record(Duration::from_millis(lag));
        }
        None
    }
}
