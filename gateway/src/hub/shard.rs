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
    message::{Inbox, Message, News, RunnerKey},
    resources::Resources,
    runner::{Pause, SessionRunner, ShardContext},
    schedule::Rules,
};
use crate::{
    folding::FoldLoader,
    log::{BatchedPage, Batcher},
    session_id::SessionId,
    telemetry::METRICS,
};

/// These bound how long the loop goes without looking at the rest of its work.
const LARGEST_BATCH: usize = 256;
const MESSAGES_AT_ONCE: usize = 64;

type BatchRead = BoxFuture<'static, (Box<dyn Batcher>, Vec<RunnerKey>, Vec<BatchedPage>)>;

pub(super) struct Shard {
    shard: ShardContext,
    runners: Slab<SessionRunner>,
    keys: HashMap<SessionId, RunnerKey>,
    /// One that is no longer its runner's `alarm` is passed over.
    alarms: BinaryHeap<Reverse<(Instant, RunnerKey)>>,
    /// `None` while a batch is on its way.
    batcher: Option<Box<dyn Batcher>>,
}

impl Shard {
    pub fn new(resources: Arc<Resources>, inbox: Inbox) -> Self {
        let FoldLoader { log, settings, .. } = &resources.loader;
        let rules = Rules {
            linger: settings.linger,
            checkpoint_every: settings.checkpoint_every,
            coverage: log.streams().signals().coverage(),
            slowest_poll: settings.slowest_poll,
            epoch: Instant::now(),
        };
        let batcher = log.streams().batcher();
        let shard =
            ShardContext { resources, rules, inbox, batch: batcher.is_some().then(VecDeque::new) };
        Self {
            shard,
            runners: Slab::new(),
            keys: HashMap::new(),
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
                Some((batcher, keys, pages)) = OptionFuture::from(batch.as_mut()) => {
                    (batch, self.batcher) = (None, Some(batcher));
                    self.hand_out(keys, pages);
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
                let key = self.admit(id);
                self.tell(key, |runner, _| runner.arrive(holder, request));
            }
            Message::One(id, news) => {
                if let Some(key) = self.keys.get(&id) {
                    self.tell(*key, |runner, _| runner.hear(news));
                }
            }
            Message::All(news) => self.tell_all(news),
            Message::Fetched(key, fetched) => {
                self.tell(key, |runner, _| runner.take_fetched(fetched))
            }
            Message::Returned(key, session, result) => {
                self.tell(key, |runner, shard| runner.take_back(session, result, shard));
            }
        }
    }

    fn admit(&mut self, id: SessionId) -> RunnerKey {
        *self.keys.entry(id).or_insert_with_key(|id| {
            METRICS.sessions.increment(1);
            let key = self.runners.vacant_key();
            self.runners.insert(SessionRunner::new(id.clone(), key, &self.shard))
        })
    }

    fn tell_all(&mut self, news: fn() -> News) {
        self.shard.rules.coverage = self.shard.resources.loader.log.streams().signals().coverage();
        for key in Vec::from_iter(self.keys.values().copied()) {
            self.tell(key, |runner, _| runner.hear(news()));
        }
    }

    /// Tells a runner what has happened, and lets it act on that.
    fn tell(&mut self, key: RunnerKey, news: impl FnOnce(&mut SessionRunner, &ShardContext)) {
        let Some(runner) = self.runners.get_mut(key) else { return };
        news(runner, &self.shard);
        match runner.advance(&mut self.shard) {
            // An earlier alarm can stay: waking for nothing costs less than moving it every time.
            Pause::Until(Some(at)) if runner.alarm.is_none_or(|alarm| at < alarm) => {
                runner.alarm = Some(at);
                self.alarms.push(Reverse((at, key)));
            }
            Pause::Until(_) => {}
            Pause::Evicted => {
                self.keys.remove(&self.runners.remove(key).id);
                METRICS.sessions.decrement(1);
            }
        }
    }

    fn ring_alarms(&mut self) {
        let now = Instant::now();
        while let Some(&Reverse((at, key))) =
            self.alarms.peek().filter(|Reverse((at, _))| *at <= now)
        {
            self.alarms.pop();
            if self.runners.get(key).is_some_and(|runner| runner.alarm == Some(at)) {
                self.tell(key, |runner, _| runner.alarm = None);
            }
        }
    }

    fn begin_batch(&mut self) -> Option<BatchRead> {
        let waiting = self.shard.batch.as_mut().filter(|waiting| !waiting.is_empty())?;
        let mut batcher = self.batcher.take()?;
        let (keys, tails): (Vec<_>, Vec<_>) =
            waiting.drain(..waiting.len().min(LARGEST_BATCH)).unzip();
        Some(
            async move {
                let pages = batcher.read(&tails).await;
                (batcher, keys, pages)
            }
            .boxed(),
        )
    }

    fn hand_out(&mut self, keys: Vec<RunnerKey>, pages: Vec<BatchedPage>) {
        for (key, page) in keys.into_iter().zip(pages) {
            self.tell(key, |runner, shard| runner.take_page(page, shard));
        }
    }
}
