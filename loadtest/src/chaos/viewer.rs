//! A client that keeps one connection through every fault, to whichever gateway it is sent to.

use std::{mem, sync::Arc, time::Duration};

use anyhow::Result;
use fastrand::Rng;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use tokio::{sync::mpsc, time::sleep};

use super::{fleet::Balancer, watch::Watch};
use crate::client::{Client, Frame, Stream};

pub enum Order {
    /// Drop the connection, and come back with the cursors after this long.
    Leave(Duration),
    /// Keep the connection, and read nothing for this long.
    Stall(Duration),
}

pub struct Viewer {
    watches: Arc<Mutex<Vec<Arc<Watch>>>>,
    orders: mpsc::UnboundedSender<Order>,
}

impl Viewer {
    /// Several watches share a multiplexed stream. It stops when it is dropped.
    pub fn spawn(watches: Vec<Arc<Watch>>, client: Client, balancer: Balancer, rng: Rng) -> Self {
        let watches = Arc::new(Mutex::new(watches));
        let (orders, inbox) = mpsc::unbounded_channel();
        tokio::spawn(Follower { watches: watches.clone(), client, balancer, inbox, rng }.run());
        Self { watches, orders }
    }

    pub fn watches(&self) -> Vec<Arc<Watch>> {
        self.watches.lock().clone()
    }

    pub fn is_multiplexed(&self) -> bool {
        self.watches.lock().len() > 1
    }

    pub fn kind(&self) -> &'static str {
        if self.is_multiplexed() { "multiplexed viewer" } else { "viewer" }
    }

    /// Replaces each watch of `session`, and returns those. It reconnects to make the change.
    pub fn replace(&self, session: &str, mut new: impl FnMut() -> Arc<Watch>) -> Vec<Arc<Watch>> {
        let mut watches = self.watches.lock();
        let old = watches.iter_mut().filter(|watch| watch.is_of(session));
        let old: Vec<_> = old.map(|watch| mem::replace(watch, new())).collect();
        if !old.is_empty() {
            self.send(Order::Leave(Duration::ZERO));
        }
        old
    }

    pub fn send(&self, order: Order) {
        // The follower outlives this sender.
        let _ = self.orders.send(order);
    }
}

struct Follower {
    watches: Arc<Mutex<Vec<Arc<Watch>>>>,
    client: Client,
    balancer: Balancer,
    inbox: mpsc::UnboundedReceiver<Order>,
    rng: Rng,
}

impl Follower {
    async fn run(mut self) {
        while !self.inbox.is_closed() {
            let watches = self.watches.lock().clone();
            let (absence, pause) = match self.follow(&watches).await {
                Ok(pause) => ("it was told to leave".into(), pause),
                Err(error) => (format!("{error:#}"), Duration::from_millis(self.rng.u64(20..200))),
            };
            watches.iter().for_each(|watch| watch.state.lock().absence = Some(absence.clone()));
            sleep(pause).await;
        }
    }

    /// Reads one stream, until that or any of its watches ends, since only a new request brings a
    /// watch back. If it is told to leave, returns for how long.
    async fn follow(&mut self, watches: &[Arc<Watch>]) -> Result<Duration> {
        let mut stream = self.open(watches).await?;
        loop {
            tokio::select! {
                frame = stream.next() => self.deliver(frame?, watches),
                order = self.inbox.recv() => match order {
                    Some(Order::Stall(time)) => {
                        watches.iter().for_each(|watch| watch.state.lock().is_stalled = true);
                        sleep(time).await;
                        watches.iter().for_each(|watch| watch.state.lock().is_stalled = false);
                    }
                    Some(Order::Leave(time)) => return Ok(time),
                    None => return Ok(Duration::ZERO),
                },
            }
        }
    }

    async fn open(&mut self, watches: &[Arc<Watch>]) -> Result<Stream> {
        let gateway = self.balancer.pick(&mut self.rng).unwrap_or_default();
        // Most ask for gzip, so that plain and compressed streams share frames.
        let client = self.client.clone().compressing(self.rng.u8(..4) > 0);
        if let [watch] = watches {
            let (path, cursor) = watch.request_alone(&mut self.rng);
            return client.open(&format!("{gateway}{path}"), cursor.as_deref()).await;
        }
        let items: Vec<_> = (watches.iter().enumerate())
            .map(|(index, watch)| watch.request_among_others(&index.to_string(), &mut self.rng))
            .collect();
        client.open_with(&format!("{gateway}/v1/stream"), &json!({ "watch": items })).await
    }

    fn deliver(&mut self, frame: Frame, watches: &[Arc<Watch>]) {
        let index = if watches.len() > 1 { tagged_index(&frame) } else { Some(0) };
        match index.and_then(|index| watches.get(index)) {
            Some(watch) => watch.receive(frame, &mut self.rng),
            None => {
                let cause = format!("a frame has no watch's tag: {frame:?}");
                watches[0].state.lock().wrong.get_or_insert(cause);
            }
        }
    }
}

/// A watch's tag is its index among those of its connection.
fn tagged_index(frame: &Frame) -> Option<usize> {
    #[derive(Deserialize)]
    struct Tagged {
        tag: String,
    }
    serde_json::from_str::<Tagged>(frame.data.as_deref()?).ok()?.tag.parse().ok()
}
