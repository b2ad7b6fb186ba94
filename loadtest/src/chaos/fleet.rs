//! Three gateways, of which one at a time may be down.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use fastrand::Rng;
use parking_lot::Mutex;

use crate::servers::{Binary, Cores, Gateway, Process};

const SIZE: usize = 3;

/// The addresses of the gateways in service, as a load balancer knows them.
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
    serving: Vec<Gateway>,
    draining: Vec<Process>,
    balancer: Balancer,
}

impl<'a> Fleet<'a> {
    pub async fn start(binary: &'a Binary, redis_url: String, gap_wait: Duration) -> Result<Self> {
        let mut fleet = Self {
            binary,
            redis_url,
            gap_wait: format!("{}ms", gap_wait.as_millis()),
            serving: Vec::new(),
            draining: Vec::new(),
            balancer: Balancer::default(),
        };
        fleet.refill().await?;
        Ok(fleet)
    }

    pub fn balancer(&self) -> Balancer {
        self.balancer.clone()
    }

    pub async fn kill(&mut self, choice: usize) -> Result<()> {
        self.withdraw(choice).await.map(drop)
    }

    pub async fn drain(&mut self, choice: usize) -> Result<()> {
        let process = self.withdraw(choice).await?;
        process.terminate()?;
        self.draining.push(process);
        Ok(())
    }

    /// Back to full strength. A gateway that crashed, or did not drain cleanly, is an error.
    pub async fn restore(&mut self) -> Result<()> {
        for process in self.draining.drain(..) {
            process.finish().await?;
        }
        self.refill().await
    }

    async fn withdraw(&mut self, choice: usize) -> Result<Process> {
        // The viewers who lose their gateway then find both warm ones and a cold one.
        self.refill().await?;
        let Gateway { process, url } = self.serving.remove(choice % SIZE);
        self.balancer.0.lock().retain(|address| *address != url);
        Ok(process)
    }

    async fn refill(&mut self) -> Result<()> {
        self.serving.iter_mut().try_for_each(|gateway| gateway.process.ensure_running())?;
        // Small values, so that a short run evicts sessions and loads checkpoints.
        let settings = [
            ("GAP_WAIT", &*self.gap_wait),
            ("DRAIN", "300ms"),
            ("LINGER", "500ms"),
            ("CHECKPOINT_EVERY", "40"),
        ];
        while self.serving.len() < SIZE {
            let cores = Cores::current()?;
            let gateway = Gateway::start(self.binary, &self.redis_url, &settings, &cores).await?;
            self.balancer.0.lock().push(gateway.url.clone());
            self.serving.push(gateway);
        }
        Ok(())
    }
}
