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
    list::{List, ListWish},
    post::{Health, Mail, Mailbox, Post, Subscription},
    shelf::Shelf,
};
use crate::{
    hub::{Hub, Pass},
    outlet::{Event, Outlet, Room, Supply},
    refusal::Refusal,
};

const RETRY_AFTER: Duration = Duration::from_secs(1);

pub struct Live {
    subscription: Subscription,
    /// As the viewer was last told.
    health: Arc<Mutex<Health>>,
    _task: AbortOnDropHandle<()>,
    _permits: (Pass, TaskTrackerToken),
}

struct Follower {
    hub: Arc<Hub>,
    list: List,
    mailbox: Arc<Mailbox>,
    health: Arc<Mutex<Health>>,
    outlet: Outlet,
}

impl Live {
    pub async fn open(
        hub: &Arc<Hub>,
        shelf: &Arc<Shelf>,
        post: &Arc<Post>,
        wish: ListWish,
        outlet: Outlet,
    ) -> Result<Self, Refusal> {
        let (pass, admission) = (hub.pass()?, hub.admit()?);
        // Before the rows are read, so that no change can fall between the two.
        let subscription = post.subscribe(wish.scope.clone());
        let health = Health::of(shelf.is_complete().await?);
        let (list, first) = List::open(shelf.clone(), hub.charge(), wish).await?;
        let (first, _permits) = (hub.event(&first)?, (pass.used(), admission));
        [first, Event::ping(health.ping())]
            .iter()
            .for_each(|event| outlet.send(event, Instant::now()));

        let (mailbox, health) = (subscription.mailbox.clone(), Arc::new(Mutex::new(health)));
        let follower = Follower { hub: hub.clone(), list, mailbox, health: health.clone(), outlet };
        Ok(Self {
            subscription,
            health,
            _task: AbortOnDropHandle::new(tokio::spawn(follower.run())),
            _permits,
        })
    }
}

impl Supply for Live {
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
                continue;
            }
            let Ok(health) = self.read_mail().await else {
                self.report(Health::Unreachable);
                sleep(RETRY_AFTER.mul_f32(0.5 + fastrand::f32())).await;
                self.mailbox.put(|mail| mail.is_doubtful = true);
                continue;
            };
            match self.list.poll().map(|frame| self.hub.event(&frame)) {
                Some(Ok(event)) => self.outlet.send(&event, Instant::now()),
                Some(Err(refusal)) => return self.outlet.end(&refusal.to_end()),
                None => {}
            }
            self.report(health);
        }
    }

    async fn read_mail(&mut self) -> Result<Health, Refusal> {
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
