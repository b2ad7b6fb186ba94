//! A list that sends its changes to a viewer.

use std::{
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, Instant},
};

use foldgate_projection::driver::{End, EndReason, Ping};
use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::time::sleep;
use tokio_util::task::{AbortOnDropHandle, task_tracker::TaskTrackerToken};

use super::{
    list::{List, ListQuery},
    post::{Health, Mail, Mailbox, Post, Subscription},
};
use crate::{
    budget::Turns,
    hub::{Hub, ViewerPermit},
    index::store::Store,
    outlet::{Event, Outlet, Room, Supply},
    refusal::Refusal,
    user::User,
};

const RETRY_AFTER: Duration = Duration::from_secs(1);

pub struct ListWatch {
    subscription: Subscription,
    /// As the viewer was last told.
    health: Arc<Mutex<Health>>,
    _task: AbortOnDropHandle<()>,
    _permits: (ViewerPermit, TaskTrackerToken),
}

struct Follower {
    hub: Arc<Hub>,
    turns: Arc<Turns>,
    user: User,
    list: List,
    mailbox: Arc<Mailbox>,
    health: Arc<Mutex<Health>>,
    outlet: Outlet,
}

impl ListWatch {
    pub async fn open(
        hub: &Arc<Hub>,
        store: &Arc<dyn Store>,
        turns: &Arc<Turns>,
        post: &Arc<Post>,
        query: ListQuery,
        outlet: Outlet,
    ) -> Result<Self, Refusal> {
        let holder = outlet.holder();
        let (user, permit, admission) =
            (holder.user, hub.viewer_permit(holder.clone())?, hub.admit()?);
        let _turn = turns.take(user, query.weight()).await;
        // Before the rows are read, so that no change can fall between the two.
        let subscription = post.subscribe(query.scope.clone());
        let health = Health::of(store.is_complete().await?);
        let (list, first) = Box::pin(List::open(store.clone(), hub.charge(holder), query)).await?;
        let first = outlet.reserve(Event::frame(&first, &hub.resources.responses))?;
        let _permits = (permit.used(), admission);
        [first, Event::ping(health.ping())]
            .iter()
            .for_each(|event| outlet.send(event, Instant::now()));

        let (mailbox, health) = (subscription.mailbox.clone(), Arc::new(Mutex::new(health)));
        let (hub, turns) = (hub.clone(), turns.clone());
        let follower = Follower { hub, turns, user, list, mailbox, health: health.clone(), outlet };
        Ok(Self {
            subscription,
            health,
            _task: AbortOnDropHandle::new(tokio::spawn(follower.run())),
            _permits,
        })
    }
}

impl Supply for ListWatch {
    fn ping(&self) -> Ping {
        self.health.lock().ping()
    }

    fn wake(&self) {
        self.subscription.mailbox.bell.notify_one();
    }
}

impl Follower {
    async fn run(mut self) {
        // After a panic, the viewer would get pings and no frames.
        if AssertUnwindSafe(self.follow()).catch_unwind().await.is_err() {
            self.outlet.end(&End::new(EndReason::Unavailable, None));
        }
    }

    async fn follow(&mut self) {
        loop {
            self.mailbox.bell.notified().await;
            // A slow reader's changes wait in its mailbox, and merge.
            if self.outlet.room() != Room::Free {
                self.mailbox.keep_at_most(self.list.len());
                continue;
            }
            let Ok(health) = Box::pin(self.read_mail()).await else {
                self.report(Health::Unreachable);
                sleep(RETRY_AFTER.mul_f32(0.5 + fastrand::f32())).await;
                self.mailbox.put(|mail| mail.is_doubtful = true);
                continue;
            };
            let event = self.list.poll().map(|it| Event::frame(&it, &self.hub.resources.responses));
            match event.map(|event| self.outlet.reserve(event)) {
                Some(Ok(event)) => self.outlet.send(&event, Instant::now()),
                Some(Err(_)) => return,
                None => {}
            }
            self.report(health);
        }
    }

    async fn read_mail(&mut self) -> Result<Health, Refusal> {
        let _turn = self.turns.take(self.user, 1).await;
        let Mail { changed, is_doubtful, health } = self.mailbox.take();
        let (told, held) = (*self.health.lock(), self.list.len());
        let health = health.unwrap_or(told);
        if is_doubtful {
            self.list.reload().await?;
        } else {
            self.list.update(&Vec::from_iter(changed)).await?;
        }
        // An index that is being built finds sessions in no order, and any number may pass the floor.
        let is_building = [told, health].contains(&Health::Incomplete);
        self.list.cut_to(if is_building { held } else { usize::MAX });
        Ok(health)
    }

    fn report(&self, health: Health) {
        if std::mem::replace(&mut *self.health.lock(), health) != health {
            self.outlet.send(&Event::ping(health.ping()), Instant::now());
        }
    }
}
