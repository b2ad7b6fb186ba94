//! Three gateways, of which one at a time may be down.

use std::{iter, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use fastrand::Rng;
use parking_lot::Mutex;

use super::front::Front;
use crate::{
    client::Client,
    servers::{Binary, Cores, Gateway, Port, Process},
};

const SIZE: usize = 3;
/// A round spans two decks of faults at most, and each deck has one drain.
const MOST_DRAINING: usize = 2;

/// The addresses that viewers may connect to: nginx's, or those of the gateways in service.
#[derive(Clone, Default)]
pub struct Balancer(Arc<Mutex<Vec<String>>>);

impl Balancer {
    pub fn pick(&self, rng: &mut Rng) -> Option<String> {
        rng.choice(self.0.lock().iter()).cloned()
    }
}

pub struct Fleet<'a> {
    binary: &'a Binary,
    redis_url: String,
    gap_wait: String,
    serving: Vec<(Gateway, Port)>,
    draining: Vec<(Process, Port)>,
    /// The ports stay the same for a whole run, so that nginx needs no reload.
    vacant: Vec<Port>,
    front: Option<Front>,
    balancer: Balancer,
    client: Client,
    /// By the gateways that have been withdrawn.
    checkpoints_used: u64,
}

impl<'a> Fleet<'a> {
    pub async fn start(
        binary: &'a Binary,
        redis_url: String,
        gap_wait: Duration,
        is_behind_nginx: bool,
    ) -> Result<Self> {
        let ports = iter::repeat_with(Port::reserve).take(SIZE + MOST_DRAINING);
        let vacant = ports.collect::<Result<Vec<_>>>()?;
        let upstreams: Vec<_> = vacant.iter().map(|port| port.number).collect();
        let mut fleet = Self {
            binary,
            redis_url,
            gap_wait: format!("{}ms", gap_wait.as_millis()),
            serving: Vec::new(),
            draining: Vec::new(),
            vacant,
            front: None,
            balancer: Balancer::default(),
            client: Client::new(None)?,
            checkpoints_used: 0,
        };
        fleet.refill().await?;
        if is_behind_nginx {
            fleet.front = Some(Front::start(&upstreams).await?);
            fleet.announce();
        }
        Ok(fleet)
    }

    pub fn balancer(&self) -> Balancer {
        self.balancer.clone()
    }

    pub async fn kill(&mut self, choice: usize) -> Result<()> {
        let (process, port) = self.withdraw(choice).await?;
        drop(process);
        self.vacant.push(port);
        Ok(())
    }

    pub async fn drain(&mut self, choice: usize) -> Result<()> {
        let (process, port) = self.withdraw(choice).await?;
        process.terminate()?;
        self.draining.push((process, port));
        Ok(())
    }

    /// Back to full strength. A gateway that crashed, or did not drain cleanly, is an error.
    pub async fn restore(&mut self) -> Result<()> {
        for (process, port) in self.draining.drain(..) {
            process.finish().await?;
            self.vacant.push(port);
        }
        self.refill().await
    }

    /// How many sessions have been loaded from a checkpoint, as the gateways count them.
    pub async fn checkpoints_used(&self) -> Result<u64> {
        let mut count = self.checkpoints_used;
        for (gateway, _) in &self.serving {
            count += self.checkpoints_used_by(gateway).await?;
        }
        Ok(count)
    }

    async fn checkpoints_used_by(&self, gateway: &Gateway) -> Result<u64> {
        let metrics = self.client.text(&format!("{}/metrics", gateway.url)).await?;
        let series = r#"foldgate_checkpoints_total{outcome="used"} "#;
        Ok(metrics.lines().find_map(|line| line.strip_prefix(series)?.parse().ok()).unwrap_or(0))
    }

    async fn withdraw(&mut self, choice: usize) -> Result<(Process, Port)> {
        // The viewers who lose their gateway then find both warm ones and a cold one.
        self.refill().await?;
        let (gateway, port) = self.serving.remove(choice % SIZE);
        self.checkpoints_used += self.checkpoints_used_by(&gateway).await?;
        self.announce();
        Ok((gateway.process, port))
    }

    async fn refill(&mut self) -> Result<()> {
        self.serving.iter_mut().try_for_each(|(gateway, _)| gateway.process.ensure_running())?;
        self.front.iter_mut().try_for_each(|front| front.process.ensure_running())?;
        let cores = Cores::current()?;
        let settings = [
            // Even on one core, so that sessions and viewers meet across threads.
            ("THREADS", &*cores.count().clamp(2, 4).to_string()),
            // Small values, so that a short run evicts sessions and loads checkpoints.
            ("GAP_WAIT", &*self.gap_wait),
            ("DRAIN", "300ms"),
            ("LINGER", "500ms"),
            ("CHECKPOINT_EVERY", "40"),
        ];
        while self.serving.len() < SIZE {
            let port = self.vacant.pop().context("too many gateways are draining")?;
            let gateway =
                Gateway::start_on(&port, self.binary, &self.redis_url, &settings, &cores).await?;
            self.serving.push((gateway, port));
            self.announce();
        }
        Ok(())
    }

    fn announce(&self) {
        *self.balancer.0.lock() = match &self.front {
            Some(front) => vec![front.url.clone()],
            None => self.serving.iter().map(|(gateway, _)| gateway.url.clone()).collect(),
        };
    }
}
