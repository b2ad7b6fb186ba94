//! One loop that serves a share of the sessions. A replica has one for each thread.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, HashMap, VecDeque},
    pin::pin,
    sync::Arc,
    time::Instant,
};

use futures_util::{
    FutureExt,
    future::{BoxFuture, OptionFuture},
};
use slab::Slab;
use tokio::{sync::mpsc::UnboundedReceiver, time::sleep_until};

use super::{
    message::{Inbox, Message, News, Place},
    resident::{Home, Pause, Resident},
    resources::Resources,
    schedule::Rules,
};
use crate::{
    folding::Workshop,
    log::{BatchedPage, Batcher},
    session_id::SessionId,
    telemetry::METRICS,
};

/// These bound how long the loop goes without looking at the rest of its work.
const LARGEST_BATCH: usize = 256;
const MESSAGES_AT_ONCE: usize = 64;

type BatchRead = BoxFuture<'static, (Box<dyn Batcher>, Vec<Place>, Vec<BatchedPage>)>;

pub(super) struct Shard {
    home: Home,
    residents: Slab<Resident>,
    places: HashMap<SessionId, Place>,
    /// One that is no longer its resident's `alarm` is passed over.
    alarms: BinaryHeap<Reverse<(Instant, Place)>>,
    /// `None` while a batch is on its way.
    batcher: Option<Box<dyn Batcher>>,
}

impl Shard {
    pub fn new(resources: Arc<Resources>, inbox: Inbox) -> Self {
        let Workshop { log, settings, .. } = &resources.workshop;
        let rules = Rules {
            linger: settings.linger,
            checkpoint_every: settings.checkpoint_every,
            coverage: log.streams().signals().coverage(),
            slowest_poll: settings.slowest_poll,
            epoch: Instant::now(),
        };
        let batcher = log.streams().batcher();
        let home = Home { resources, rules, inbox, batch: batcher.is_some().then(VecDeque::new) };
        Self {
            home,
            residents: Slab::new(),
            places: HashMap::new(),
            alarms: BinaryHeap::new(),
            batcher,
        }
    }

    /// Never returns.
    pub async fn run(mut self, mut inbox: UnboundedReceiver<Message>) {
        let (mut messages, mut batch) = (Vec::new(), None);
        let mut timer = pin!(sleep_until(Instant::now().into()));
        loop {
            let alarm = self.alarms.peek().map(|Reverse((at, _))| (*at).into());
            if let Some(alarm) = alarm.filter(|alarm| *alarm != timer.deadline()) {
                timer.as_mut().reset(alarm);
            }
            tokio::select! {
                Some((batcher, places, pages)) = OptionFuture::from(batch.as_mut()) => {
                    (batch, self.batcher) = (None, Some(batcher));
                    self.hand_out(places, pages);
                }
                _ = inbox.recv_many(&mut messages, MESSAGES_AT_ONCE) => {
                    messages.drain(..).for_each(|message| self.take(message));
                }
                () = &mut timer, if alarm.is_some() => self.ring_alarms(),
            }
            batch = batch.or_else(|| self.begin_batch());
        }
    }

    fn take(&mut self, message: Message) {
        match message {
            Message::Arrive(id, holder, request) => {
                let place = self.admit(id);
                self.tell(place, |resident, _| resident.arrive(holder, request));
            }
            Message::One(id, news) => {
                if let Some(place) = self.places.get(&id) {
                    self.tell(*place, |resident, _| resident.hear(news));
                }
            }
            Message::All(news) => self.tell_all(news),
            Message::Fetched(place, fetched) => {
                self.tell(place, |resident, _| resident.take_fetched(fetched))
            }
            Message::Returned(place, session, worked) => {
                self.tell(place, |resident, home| resident.take_back(session, worked, home));
            }
        }
    }

    fn admit(&mut self, id: SessionId) -> Place {
        *self.places.entry(id).or_insert_with_key(|id| {
            METRICS.sessions.increment(1);
            let place = self.residents.vacant_key();
            self.residents.insert(Resident::new(id.clone(), place, &self.home))
        })
    }

    fn tell_all(&mut self, news: fn() -> News) {
        self.home.rules.coverage = self.home.resources.workshop.log.streams().signals().coverage();
        for place in Vec::from_iter(self.places.values().copied()) {
            self.tell(place, |resident, _| resident.hear(news()));
        }
    }

    /// Tells a resident what has happened, and lets it act on that.
    fn tell(&mut self, place: Place, news: impl FnOnce(&mut Resident, &Home)) {
        let Some(resident) = self.residents.get_mut(place) else { return };
        news(resident, &self.home);
        match resident.advance(&mut self.home) {
            // An earlier alarm can stay: waking for nothing costs less than moving it every time.
            Pause::Until(Some(at)) if resident.alarm.is_none_or(|alarm| at < alarm) => {
                resident.alarm = Some(at);
                self.alarms.push(Reverse((at, place)));
            }
            Pause::Until(_) => {}
            Pause::Evicted => {
                self.places.remove(&self.residents.remove(place).id);
                METRICS.sessions.decrement(1);
            }
        }
    }

    fn ring_alarms(&mut self) {
        let now = Instant::now();
        while let Some(&Reverse((at, place))) =
            self.alarms.peek().filter(|Reverse((at, _))| *at <= now)
        {
            self.alarms.pop();
            if self.residents.get(place).is_some_and(|resident| resident.alarm == Some(at)) {
                self.tell(place, |resident, _| resident.alarm = None);
            }
        }
    }

    fn begin_batch(&mut self) -> Option<BatchRead> {
        let waiting = self.home.batch.as_mut().filter(|waiting| !waiting.is_empty())?;
        let mut batcher = self.batcher.take()?;
        let (places, tails): (Vec<_>, Vec<_>) =
            waiting.drain(..waiting.len().min(LARGEST_BATCH)).unzip();
        Some(
            async move {
                let pages = batcher.read(&tails).await;
                (batcher, places, pages)
            }
            .boxed(),
        )
    }

    fn hand_out(&mut self, places: Vec<Place>, pages: Vec<BatchedPage>) {
        for (place, page) in places.into_iter().zip(pages) {
            self.tell(place, |resident, home| resident.take_page(page, home));
        }
    }
}
