//! One open stream's place in a session.

use std::{sync::Arc, time::Duration};

use foldgate_projection::{Frame, LogHealth, Ping, Selection, Viewer, Window};
use tokio::sync::{OwnedSemaphorePermit, watch};

use super::{Hub, Refusal, Visit, offload_if};
use crate::{clock::unix_millis, log, session_id::SessionId, telemetry::METRICS};

/// What a viewer asks to see.
#[derive(Clone)]
pub struct Wish {
    pub selection: Selection,
    pub window: Window,
    pub cadence: Duration,
    pub cursor: Option<String>,
}

pub struct Seat {
    viewer: Viewer,
    generation: u64,
    lane: watch::Receiver<()>,
    visit: Visit,
    _permit: OwnedSemaphorePermit,
}

impl Seat {
    /// Joins a session, and gives the first frame.
    pub async fn take(
        hub: &Arc<Hub>,
        session: &SessionId,
        wish: Wish,
    ) -> Result<(Self, Frame), Refusal> {
        let permit =
            hub.viewers.clone().try_acquire_owned().map_err(|_| Refusal::Limit("max-viewers"))?;
        let visit = hub.visit(session, wish.cursor.as_deref()).await?;
        let most = hub.settings.max_viewers_per_session.get();
        let is_wide = !matches!(wish.window, Window::Newest(..=200));
        offload_if(is_wide, move || Self::sit(visit, permit, &wish, most)).await
    }

    fn sit(
        visit: Visit,
        permit: OwnedSemaphorePermit,
        wish: &Wish,
        most: usize,
    ) -> Result<(Self, Frame), Refusal> {
        let mut guard = visit.0.lock();
        let state = &mut *guard;
        if state.seats >= most {
            return Err(Refusal::Limit("max-viewers-per-session"));
        }
        let fold = state.fold.as_mut().ok_or(log::Error::Unreachable)?;
        let (viewer, frame) =
            Viewer::open(fold, wish.selection, wish.window, wish.cursor.as_deref());
        let lane = state.lanes.join(wish.selection, wish.cadence, fold.revision());
        let generation = state.generation;
        state.seats += 1;
        drop(guard);
        METRICS.viewers.increment(1);
        // The driver may be reading at the pace of a slower lane.
        visit.0.attention.notify_one();
        Ok((Self { viewer, generation, lane, visit, _permit: permit }, frame))
    }

    /// Waits until there may be something to send. `false` if the session is no longer served.
    pub async fn woken(&mut self) -> bool {
        self.lane.changed().await.is_ok()
    }

    /// All that has changed since the last frame, and the log's health.
    pub fn poll(&mut self) -> (Option<Frame>, LogHealth) {
        let state = &mut *self.visit.0.lock();
        let frame = state.fold.as_mut().and_then(|fold| {
            if std::mem::replace(&mut self.generation, state.generation) == state.generation {
                self.viewer.poll(fold)
            } else {
                Some(self.viewer.rejoin(fold, state.replaced_because))
            }
        });
        (frame, state.health)
    }

    pub fn ping(&self) -> Ping {
        let state = self.visit.0.lock();
        let known = state.last_entry.filter(|_| state.health == LogHealth::Ok);
        Ping::new(known.map(|logged| unix_millis().saturating_sub(logged)), state.health)
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.visit.0.lock().seats -= 1;
        METRICS.viewers.decrement(1);
    }
}
