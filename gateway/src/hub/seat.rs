//! One open stream's place in a session.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Instant,
};

use foldgate_projection::driver::Ping;
use tokio::sync::OwnedSemaphorePermit;

use super::{
    audience::Member,
    limits::{Limits, Refusal},
    message::News,
    visit::{Opened, Visit, Wish},
};
use crate::{
    outlet::{Event, Outlet},
    telemetry::METRICS,
};

/// Dropping it closes its outlet.
pub struct Seat {
    pub outlet: Arc<Outlet>,
    _permits: [OwnedSemaphorePermit; 2],
    visit: Visit,
}

impl Seat {
    pub(super) async fn take(
        visit: Visit,
        permit: OwnedSemaphorePermit,
        wish: Wish,
        outlet: Arc<Outlet>,
    ) -> Result<Self, Refusal> {
        let in_session = visit.lobby.seats.clone().try_acquire_owned();
        let _permits = [permit, in_session.map_err(|_| Refusal::Limit("max-viewers-per-session"))?];
        let encode = |opened: Opened, limits: &Limits| {
            Ok((limits.event(&opened.frame)?, opened.viewer, opened.generation))
        };
        let (first, viewer, generation) = visit.open(&wish, encode).await?;
        let ping = visit.lobby.ping();
        [first, Event::ping(ping)].iter().for_each(|event| outlet.send(event, Instant::now()));

        let member = Member { viewer, generation, health: ping.log, outlet: outlet.clone() };
        let seat = Self { outlet, _permits, visit };
        METRICS.viewers.increment(1);
        seat.visit
            .ask(false, move |session| {
                let revision = session.fold.as_ref()?.revision();
                session.audience.join(wish.selection, wish.cadence, revision, member);
                Some(())
            })
            .await?;
        Ok(seat)
    }

    pub fn ping(&self) -> Ping {
        self.visit.lobby.ping()
    }

    /// Tells the session that the outlet has room again.
    pub fn wake(&self) {
        self.visit.tell(News::Room);
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.outlet.close();
        self.visit.lobby.gone.fetch_add(1, Relaxed);
        METRICS.viewers.decrement(1);
    }
}
