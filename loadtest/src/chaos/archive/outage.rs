//! Taking the store away from the gateways for a time, while other faults go on.

use std::{sync::Arc, time::Duration};

use tokio::{task::JoinSet, time::sleep};

use crate::chaos::proxy::Proxy;

pub struct Outage {
    pub proxy: Arc<Proxy>,
    upstream: u16,
    /// They run on the clock, since a fault may wait for something that needs the store.
    endings: JoinSet<()>,
}

impl Outage {
    pub fn new(proxy: Proxy, upstream: u16) -> Self {
        Self { proxy: Arc::new(proxy), upstream, endings: JoinSet::new() }
    }

    /// Requests that are under way lose their replies, and new ones fail at once.
    pub fn cut_off(&mut self, time: Duration) {
        self.proxy.aim(None);
        let upstream = self.upstream;
        self.end_after(time, move |proxy| proxy.aim(Some(upstream)));
    }

    /// Requests wait, and reach the store afterwards even if their sender has given up.
    pub fn pause(&mut self, time: Duration) {
        self.proxy.freeze(true);
        self.end_after(time, |proxy| proxy.freeze(false));
    }

    pub async fn wait_until_over(&mut self) {
        while self.endings.join_next().await.is_some() {}
    }

    fn end_after(&mut self, time: Duration, end: impl FnOnce(&Proxy) + Send + 'static) {
        let proxy = self.proxy.clone();
        self.endings.spawn(async move {
            sleep(time).await;
            end(&proxy);
        });
    }
}
