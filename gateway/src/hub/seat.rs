//! One open stream's place in a session.

use std::{sync::Arc, time::Duration};

use foldgate_projection::{
    Frame, Selection, Viewer, Window,
    driver::{LogHealth, Ping},
};
use tokio::sync::{OwnedSemaphorePermit, watch};

use super::{Hub, Refusal, Visit, session::State};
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
        let sit = |state: &mut State| {
            if state.lanes.viewers() >= most {
                return Err(Refusal::Limit("max-viewers-per-session"));
            }
            let fold = state.fold.as_mut().ok_or(log::Error::Unreachable)?;
            let opened = Viewer::open(fold, wish.selection, wish.window, wish.cursor.as_deref());
            let lane = state.lanes.join(wish.selection, wish.cadence, fold.revision());
            Ok((opened, lane, state.generation))
        };
        let ((viewer, frame), lane, generation) = visit.session.render(sit).await?;
        METRICS.viewers.increment(1);
        // The driver may be reading at the pace of a slower lane.
        visit.session.attention.notify_one();
        Ok((Self { viewer, generation, lane, visit, _permit: permit }, frame))
    }

    /// Waits until there may be something to send. `false` if the session is no longer served.
    pub async fn woken(&mut self) -> bool {
        self.lane.changed().await.is_ok()
    }

    /// All that has changed since the last frame, and the log's health.
    pub async fn poll(&mut self) -> (Option<Frame>, LogHealth) {
        let Self { viewer, generation, visit: Visit { session, .. }, .. } = self;
        if !session.is_rendering() {
            let state = &mut *session.lock();
            if state.generation == *generation {
                return next_frame(viewer, generation, state);
            }
        }
        // Boxed, or every idle viewer would carry the room for the wait.
        Box::pin(session.render(|state| next_frame(viewer, generation, state))).await
    }

    pub fn ping(&self) -> Ping {
        let state = self.visit.session.lock();
        let known = state.last_entry.filter(|_| state.health == LogHealth::Ok);
        let mut ping =
            Ping::new(known.map(|logged| unix_millis().saturating_sub(logged)), state.health);
        ping.unclaimed =
            state.fold.as_ref().map(|fold| fold.unclaimed()).filter(|count| *count > 0);
        ping
    }
}

fn next_frame(
    viewer: &mut Viewer,
    generation: &mut u64,
    state: &mut State,
) -> (Option<Frame>, LogHealth) {
    let frame = state.fold.as_mut().and_then(|fold| {
        if std::mem::replace(generation, state.generation) == state.generation {
            viewer.poll(fold)
        } else {
            Some(viewer.rejoin(fold, state.replaced_because))
        }
    });
    (frame, state.health)
}

impl Drop for Seat {
    fn drop(&mut self) {
        METRICS.viewers.decrement(1);
    }
}
