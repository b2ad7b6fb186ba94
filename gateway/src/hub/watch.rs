//! One watch's place in a session.

use std::{sync::atomic::Ordering::Relaxed, time::Instant};

use foldgate_projection::driver::Ping;

use super::{
    audience::Member,
    message::News,
    resources::Resources,
    visit::{Opened, ViewQuery, Visit},
};
use crate::{
    budget::{Holder, Share},
    outlet::{Event, Outlet, Supply},
    refusal::Refusal,
    telemetry::METRICS,
};

/// One of a replica's `max-viewers`.
pub struct ViewerPermit {
    _share: Share,
    is_used: bool,
}

impl ViewerPermit {
    pub(super) fn new(share: Share) -> Self {
        Self { _share: share, is_used: false }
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
    _permits: (ViewerPermit, Share),
    visit: Visit,
}

impl SessionWatch {
    pub(super) async fn take(
        visit: Visit,
        permit: ViewerPermit,
        query: ViewQuery,
        outlet: Outlet,
        holder: Holder,
    ) -> Result<Self, Refusal> {
        let (in_session, reserver) = (visit.lobby.viewers.take(holder, 1)?, outlet.clone());
        let encode = move |opened: Opened, resources: &Resources| {
            let first = reserver.reserve(Event::frame(&opened.frame, &resources.responses))?;
            Ok((first, opened.viewer, opened.generation))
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
