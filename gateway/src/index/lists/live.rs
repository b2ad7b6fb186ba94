//! Serves a list once, or sends its changes to a viewer.

use std::{
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, Instant},
};

use foldgate_projection::{
    Frame,
    driver::{End, EndReason, Ping},
};
use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::time::sleep;
use tokio_util::task::{AbortOnDropHandle, task_tracker::TaskTrackerToken};

use super::{
    dispatcher::{Dispatcher, Health, Mail, Mailbox, Subscription},
    filter::Filter,
    list::{List, ListQuery},
    query,
    reader::Reader,
};
use crate::{
    budget::{Holder, Turns},
    hub::{Hub, ViewerPermit},
    index::store::Store,
    log::{self, Listing},
    outlet::{Event, FrameSource, Outlet, Room},
    refusal::Refusal,
    scope::Scope,
    session_id::SessionId,
    user::User,
};

const RETRY_AFTER: Duration = Duration::from_secs(1);
/// How many lists may be reading the store. After a failover every list reads itself afresh. Commits
/// and loads share the connection, and must not wait behind them all.
const READERS: usize = 8;
const IDS_PER_PAGE: usize = 1000;
/// Begins a page's token, and none of those that a scan of the logs gives.
const PAGE_MARK: char = '~';

pub struct Lists {
    hub: Arc<Hub>,
    store: Arc<dyn Store>,
    turns: Arc<Turns>,
    dispatcher: Arc<Dispatcher>,
    _delivery: AbortOnDropHandle<()>,
}

impl Lists {
    pub fn start(hub: Arc<Hub>, store: Arc<dyn Store>) -> Arc<Self> {
        let dispatcher = Arc::new(Dispatcher::default());
        let delivery = tokio::spawn(dispatcher.clone().deliver(store.clone()));
        Arc::new(Self {
            hub,
            store,
            turns: Turns::new(READERS),
            dispatcher,
            _delivery: AbortOnDropHandle::new(delivery),
        })
    }

    /// A snapshot, and whether it is sure to lack no session.
    pub async fn view(&self, query: ListQuery, user: User) -> Result<(Frame, bool), Refusal> {
        let _admission = self.hub.admit()?;
        let mut reader = self.reader(user, &query.filter, query.rows()).await;
        let is_complete = self.store.is_complete().await?;
        let (list, snapshot) = List::open(
            &mut reader,
            self.hub.reserve_memory(Holder::brief(user)),
            ListQuery { cursor: None, ..query },
        )
        .await?;
        Ok((snapshot, is_complete && !list.is_cut_short()))
    }

    /// Gives `outlet` its first frame, and from then on the list's changes.
    pub async fn watch(
        self: Arc<Self>,
        query: ListQuery,
        outlet: Outlet,
    ) -> Result<Box<dyn FrameSource>, Refusal> {
        Ok(Box::new(ListWatch::open(self, query, outlet).await?))
    }

    /// One page of the ids in `scope`. `None` if it takes a scan of the logs to give them all, or
    /// `page` goes on with such a scan.
    pub async fn sessions(
        &self,
        scope: &Scope,
        page: Option<&str>,
        user: User,
    ) -> log::Result<Option<Listing>> {
        let _turn = self.turns.take(user, 1).await;
        let after: Option<SessionId> = match page.map(|page| page.strip_prefix(PAGE_MARK)) {
            Some(Some(id)) => Some(id.parse().map_err(|_| log::Error::BadPage)?),
            None if self.store.is_complete().await? => None,
            _ => return Ok(None),
        };
        let mut sessions =
            query::ids(&*self.store, scope, after.as_ref(), IDS_PER_PAGE + 1).await?;
        let has_more = sessions.len() > IDS_PER_PAGE;
        sessions.truncate(IDS_PER_PAGE);
        let next = sessions.last().filter(|_| has_more).map(|last| format!("{PAGE_MARK}{last}"));
        Ok(Some(Listing { sessions, next }))
    }

    async fn reader(&self, user: User, filter: &Arc<Filter>, rows: usize) -> Reader {
        Reader::start((self.store.clone(), self.turns.clone()), user, filter.clone(), rows).await
    }
}

struct ListWatch {
    subscription: Subscription,
    /// As the viewer was last told.
    ping: Arc<Mutex<Ping>>,
    _task: AbortOnDropHandle<()>,
    _permits: (ViewerPermit, TaskTrackerToken),
}

struct Follower {
    lists: Arc<Lists>,
    user: User,
    filter: Arc<Filter>,
    list: List,
    mailbox: Arc<Mailbox>,
    health: Health,
    ping: Arc<Mutex<Ping>>,
    outlet: Outlet,
}

impl ListWatch {
    async fn open(lists: Arc<Lists>, query: ListQuery, outlet: Outlet) -> Result<Self, Refusal> {
        let Lists { hub, store, dispatcher, .. } = &*lists;
        let holder = outlet.holder();
        let (user, permit, admission) =
            (holder.user, hub.viewer_permit(holder.clone())?, hub.admit()?);
        let filter = query.filter.clone();
        let mut reader = lists.reader(user, &filter, query.rows()).await;
        // Before the rows are read, so that no change can fall between the two.
        let subscription = dispatcher.subscribe(query.scope.clone());
        let health = Health::of(store.is_complete().await?);
        let (list, first) =
            Box::pin(List::open(&mut reader, hub.reserve_memory(holder), query)).await?;
        let first = outlet.reserve(Event::frame(&first, &hub.resources.responses))?;
        let _permits = (permit.used(), admission);
        let ping = health.ping(list.is_cut_short());
        [first, Event::ping(ping)].iter().for_each(|event| outlet.send(event, Instant::now()));

        let (mailbox, ping) = (subscription.mailbox.clone(), Arc::new(Mutex::new(ping)));
        let follower =
            Follower { lists, user, filter, list, mailbox, health, ping: ping.clone(), outlet };
        Ok(Self {
            subscription,
            ping,
            _task: AbortOnDropHandle::new(tokio::spawn(follower.run())),
            _permits,
        })
    }
}

impl FrameSource for ListWatch {
    fn ping(&self) -> Ping {
        *self.ping.lock()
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
            let frame = Box::pin(self.list.poll()).await;
            let event = frame.map(|it| Event::frame(&it, &self.lists.hub.resources.responses));
            match event.map(|event| self.outlet.reserve(event)) {
                Some(Ok(event)) => self.outlet.send(&event, Instant::now()),
                Some(Err(_)) => return,
                None => {}
            }
            self.report(health);
        }
    }

    async fn read_mail(&mut self) -> Result<Health, Refusal> {
        let mut reader = self.lists.reader(self.user, &self.filter, 1).await;
        let Mail { changed, is_doubtful, health } = self.mailbox.take();
        let (told, held) = (self.health, self.list.len());
        let health = health.unwrap_or(told);
        if is_doubtful {
            self.list.reload(&mut reader).await?;
        } else {
            self.list.update(&mut reader, &Vec::from_iter(changed)).await?;
        }
        // An index that is being built finds sessions in no order, and any number may pass the floor.
        let is_building = [told, health].contains(&Health::Incomplete);
        self.list.cut_to(if is_building { held } else { usize::MAX });
        Ok(health)
    }

    fn report(&mut self, health: Health) {
        // A reading that failed halfway says nothing of where the list ends.
        let ping = health.ping(health != Health::Unreachable && self.list.is_cut_short());
        let told = std::mem::replace(&mut *self.ping.lock(), ping);
        if std::mem::replace(&mut self.health, health) != health
            || told.incomplete != ping.incomplete
        {
            self.outlet.send(&Event::ping(ping), Instant::now());
        }
    }
}
