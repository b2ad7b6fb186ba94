//! Everything in a chaos run, and the clock that drives its agents.

use std::{ops::Range, time::Duration};

use anyhow::Result;
use fastrand::Rng;

use super::{Options, agent::Agent, fleet::Fleet, store::Store, viewer::Viewer};
use crate::client::Client;

/// Agents write once a tick. Counting ticks and not time makes a seed give the same logs.
const TICK: Duration = Duration::from_millis(20);
pub const GAP_WAIT_TICKS: u32 = 15;

pub struct World<'a> {
    pub rng: Rng,
    pub agents: Vec<Agent>,
    pub viewers: Vec<Viewer>,
    pub fleet: Fleet<'a>,
    pub store: Store,
}

impl<'a> World<'a> {
    pub async fn start(options: &'a Options, seed: u64) -> Result<Self> {
        let mut rng = Rng::with_seed(seed);
        let store = Store::start().await?;
        let fleet = Fleet::start(&options.binary, store.proxy.url(), TICK * GAP_WAIT_TICKS).await?;
        let agents: Vec<_> =
            (0..options.sessions).map(|index| Agent::new(index, rng.fork())).collect();
        // They open before their logs exist.
        let client = Client::new(None)?;
        let viewers = (0..options.viewers)
            .map(|index| {
                let agent = &agents[index % agents.len()];
                Viewer::spawn(agent, client.clone(), fleet.balancer(), rng.fork())
            })
            .collect();
        Ok(Self { rng, agents, viewers, fleet, store })
    }

    /// Lets the agents write for some number of ticks in this range.
    pub async fn stream(&mut self, ticks: Range<u32>) -> Result<()> {
        for _ in 0..self.rng.u32(ticks) {
            self.write(Agent::tick).await?;
            tokio::time::sleep(TICK).await;
        }
        Ok(())
    }

    /// After Redis has lost writes, each agent continues from what survived.
    pub async fn recover(&mut self) -> Result<()> {
        // Half of the time the gateways never see the shorter log, only the rewritten one.
        let unnoticed = self.rng.bool();
        if !unnoticed {
            self.store.reconnect_gateways();
            tokio::time::sleep(TICK * self.rng.u32(..10)).await;
        }
        for agent in &mut self.agents {
            agent.recover(&mut self.store.connection()).await?;
        }
        if unnoticed {
            self.store.reconnect_gateways();
        }
        self.store.replace_replica().await
    }

    /// Brings back the gateways and lands the delayed writes, so that every view can settle.
    pub async fn rest(&mut self) -> Result<()> {
        self.fleet.restore().await?;
        while self.agents.iter().any(Agent::has_delayed_writes) {
            self.stream(1..2).await?;
        }
        self.write(Agent::end_round).await
    }

    async fn write(&mut self, step: fn(&mut Agent, &mut redis::Pipeline)) -> Result<()> {
        let mut pipeline = redis::pipe();
        self.agents.iter_mut().for_each(|agent| step(agent, &mut pipeline));
        if !pipeline.is_empty() {
            pipeline.exec_async(&mut self.store.connection()).await?;
        }
        Ok(())
    }
}
