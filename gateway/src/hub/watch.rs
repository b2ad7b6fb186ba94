//! One watch's place in a session.

use std::{sync::atomic::Ordering::Relaxed, time::Instant};

use foldgate_projection::driver::Ping;
use tokio::sync::OwnedSemaphorePermit;

use super::{
    audience::Member,
    limits::Limits,
    message::News,
    visit::{Opened, ViewQuery, Visit},
};
use crate::{
    outlet::{Event, Outlet, Supply},
    refusal::Refusal,
    telemetry::METRICS,
};

/// One of a replica's `max-viewers`.
pub struct ViewerPermit {
    _permit: OwnedSemaphorePermit,
    is_used: bool,
}

impl ViewerPermit {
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

impl Drop for ViewerPermit {
    fn drop(&mut self) {
        METRICS.viewers.decrement(u8::from(self.is_used));
    }
}

/// The session forgets it once it has been dropped and its outlet is closed.
pub struct SessionWatch {
    _permits: (ViewerPermit, OwnedSemaphorePermit),
    visit: Visit,
}

impl SessionWatch {
    pub(super) async fn take(
        visit: Visit,
        permit: ViewerPermit,
        query: ViewQuery,
        outlet: Outlet,
    ) -> Result<Self, Refusal> {
        let in_session = visit.lobby.viewers.clone().try_acquire_owned();
        let in_session = in_session.map_err(|_| Refusal::Limit("max-viewers-per-session"))?;
        let encode = |opened: Opened, limits: &Limits| {
            Ok((limits.event(&opened.frame)?, opened.viewer, opened.generation))
        };
        let (first, viewer, generation) = visit.open(&query, encode).await?;
        let watch = Self { _permits: (permit.used(), in_session), visit };
        let ping = watch.ping();
        [first, Event::ping(ping)].iter().for_each(|event| outlet.send(event, Instant::now()));

        let member = Member { viewer, generation, health: ping.log, outlet };
        watch
            .visit
            .ask(false, move |session| {
                let revision = session.fold.as_ref()?.revision();
                session.audience.join(query.selection, query.cadence, revision, member);
                Some(())
            })
            .await?;
        Ok(watch)
    }
}

impl Supply for SessionWatch {
    fn ping(&self) -> Ping {
        self.visit.lobby.ping()
    }

    fn wake(&self) {
        self.visit.tell(News::Room);
    }
}

impl Drop for SessionWatch {
    fn drop(&mut self) {
        self.visit.lobby.gone.fetch_add(1, Relaxed);
    }
}
