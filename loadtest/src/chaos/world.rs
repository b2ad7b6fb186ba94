//! One deployment with its agents and viewers, and the clock that drives its agents.

use std::{mem, ops::Range, time::Duration};

use anyhow::Result;
use fastrand::Rng;

use super::{agent::Agent, fleet::Fleet, options::Options, store::Store, viewer::Viewer};
use crate::{
    client::Client,
    servers::{STREAM_KEY, checkpoint_key, stream_key},
};

/// Agents write once a tick. Counting ticks and not time makes a seed give the same logs.
const TICK: Duration = Duration::from_millis(20);
pub const GAP_WAIT_TICKS: u32 = 15;

pub struct World<'a> {
    pub rng: Rng,
    pub agents: Vec<Agent>,
    pub viewers: Vec<Viewer>,
    pub fleet: Fleet<'a>,
    pub store: Store,
    /// How many sessions have begun. It numbers their names.
    pub sessions_begun: usize,
    /// For each agent, how many entries it makes before it retires.
    lifetimes: Vec<usize>,
    /// Sessions that retired after the last round, whose keys are still in Redis.
    retired: Vec<String>,
    /// Apart from `rng`, so that `--session-events` changes no fault before the first retirement.
    lifetime_rng: Rng,
    client: Client,
    options: &'a Options,
}

impl<'a> World<'a> {
    pub async fn start(options: &'a Options, seed: u64) -> Result<Self> {
        let store = Store::start().await?;
        let gap_wait = TICK * GAP_WAIT_TICKS;
        let mut world = Self {
            rng: Rng::with_seed(seed),
            agents: Vec::new(),
            viewers: Vec::new(),
            fleet: Fleet::start(&options.binary, store.proxy.url(), gap_wait, options.nginx)
                .await?,
            store,
            sessions_begun: 0,
            lifetimes: Vec::new(),
            retired: Vec::new(),
            lifetime_rng: Rng::with_seed(!seed),
            client: Client::new(None)?,
            options,
        };
        (world.agents, world.lifetimes) =
            (0..options.sessions).map(|index| world.new_agent(index)).unzip();
        world.viewers = (0..options.viewers).map(|index| world.new_viewer(index)).collect();
        Ok(world)
    }

    /// Replaces each session that has had its time, and returns the viewers that it had. Logs then
    /// stay short, and so does all that reads one whole: judging, cold loads and Redis's restarts.
    ///
    /// Call it only once the views have been judged. A session with an open hole stays, so that
    /// its repair is judged too.
    pub async fn renew_sessions(&mut self) -> Result<Vec<Viewer>> {
        // A round late, since a gateway may save a checkpoint after the last viewer has left.
        for session in mem::take(&mut self.retired) {
            let keys = [stream_key(STREAM_KEY, &session), checkpoint_key(&session)];
            redis::cmd("DEL").arg(&keys).exec_async(&mut self.store.connection()).await?;
        }
        let mut leavers = Vec::new();
        for index in 0..self.agents.len() {
            let agent = &self.agents[index];
            if agent.made < self.lifetimes[index] || !agent.has_written_all() {
                continue;
            }
            self.retired.push(agent.session.clone());
            (self.agents[index], self.lifetimes[index]) = self.new_agent(index);
            for seat in (index..self.viewers.len()).step_by(self.agents.len()) {
                let viewer = self.new_viewer(seat);
                leavers.push(mem::replace(&mut self.viewers[seat], viewer));
            }
        }
        Ok(leavers)
    }

    /// An agent and its lifetime. Lifetimes differ, so that logs of all ages meet each fault.
    fn new_agent(&mut self, index: usize) -> (Agent, usize) {
        let session = format!("chaos-{}", self.sessions_begun);
        self.sessions_begun += 1;
        let longest = self.options.session_events;
        (
            Agent::new(session, index, self.rng.fork()),
            self.lifetime_rng.usize(longest / 10..=longest),
        )
    }

    /// It opens before its log exists.
    fn new_viewer(&mut self, index: usize) -> Viewer {
        let agent = &self.agents[index % self.agents.len()];
        Viewer::spawn(agent, self.client.clone(), self.fleet.balancer(), self.rng.fork())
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
