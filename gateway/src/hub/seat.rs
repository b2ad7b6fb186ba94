//! One watch's place in a session.

use std::{sync::atomic::Ordering::Relaxed, time::Instant};

use foldgate_projection::driver::Ping;
use tokio::sync::OwnedSemaphorePermit;

use super::{
    audience::Member,
    limits::Limits,
    message::News,
    visit::{Opened, Visit, Wish},
};
use crate::{
    outlet::{Event, Outlet, Supply},
    refusal::Refusal,
    telemetry::METRICS,
};

/// One of a replica's `max-viewers`.
pub struct Pass {
    _permit: OwnedSemaphorePermit,
    is_used: bool,
}

impl Pass {
    pub(super) fn new(permit: OwnedSemaphorePermit) -> Self {
        Self { _permit: permit, is_used: false }
    }

    /// Counts its holder as a viewer, which has had its first frame.
    pub fn used(mut self) -> Self {
        self.is_used = true;
        METRICS.viewers.increment(1);
        self
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        METRICS.viewers.decrement(u8::from(self.is_used));
    }
}

/// The session forgets it once it has been dropped and its outlet is closed.
pub struct Seat {
    _permits: (Pass, OwnedSemaphorePermit),
    visit: Visit,
}

impl Seat {
    pub(super) async fn take(
        visit: Visit,
        pass: Pass,
        wish: Wish,
        outlet: Outlet,
    ) -> Result<Self, Refusal> {
        let in_session = visit.lobby.seats.clone().try_acquire_owned();
        let in_session = in_session.map_err(|_| Refusal::Limit("max-viewers-per-session"))?;
        let encode = |opened: Opened, limits: &Limits| {
            Ok((limits.event(&opened.frame)?, opened.viewer, opened.generation))
        };
        let (first, viewer, generation) = visit.open(&wish, encode).await?;
        let seat = Self { _permits: (pass.used(), in_session), visit };
        let ping = seat.ping();
        [first, Event::ping(ping)].iter().for_each(|event| outlet.send(event, Instant::now()));

        let member = Member { viewer, generation, health: ping.log, outlet };
        seat.visit
            .ask(false, move |session| {
                let revision = session.fold.as_ref()?.revision();
                session.audience.join(wish.selection, wish.cadence, revision, member);
                Some(())
            })
            .await?;
        Ok(seat)
    }
}

impl Supply for Seat {
    fn ping(&self) -> Ping {
        self.visit.lobby.ping()
    }

    fn wake(&self) {
        self.visit.tell(News::Room);
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.visit.lobby.gone.fetch_add(1, Relaxed);
    }
}
