//! Which cores each part of a test runs on.

use anyhow::Result;
use nix::{
    sched::{CpuSet, sched_getaffinity, sched_setaffinity},
    unistd::Pid,
};

const THIS_THREAD: Pid = Pid::from_raw(0);

/// A set of cores.
#[derive(Clone, PartialEq)]
pub struct Cores(Vec<usize>);

impl Cores {
    /// Those that this thread may use.
    pub fn current() -> Result<Self> {
        let set = sched_getaffinity(THIS_THREAD)?;
        Ok(Self((0..CpuSet::count()).filter(|core| set.is_set(*core) == Ok(true)).collect()))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Confines this thread, and the threads and processes that it goes on to start.
    pub fn pin(&self) -> Result<()> {
        let mut set = CpuSet::new();
        self.0.iter().try_for_each(|core| set.set(*core))?;
        Ok(sched_setaffinity(THIS_THREAD, &set)?)
    }

    pub fn run<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        let before = Self::current()?;
        self.pin()?;
        let outcome = work();
        before.pin()?;
        Ok(outcome)
    }
}

/// One core for the server, one for Redis if there are three or more, and the rest for the load.
pub struct Placement {
    pub all: Cores,
    pub server: Cores,
    pub redis: Cores,
    pub load: Cores,
}

impl Placement {
    pub fn divide(all: Cores) -> Self {
        let (server, redis, load) = match all.0[..] {
            [server, redis, ref load @ ..] if !load.is_empty() => (server, redis, load.to_vec()),
            [server, load] => (server, server, vec![load]),
            _ => (all.0[0], all.0[0], all.0.clone()),
        };
        Self { all, server: Cores(vec![server]), redis: Cores(vec![redis]), load: Cores(load) }
    }

    pub fn describe(&self) -> String {
        let Self { server, redis, load, .. } = self;
        format!("server on core {}, Redis on {}, load on {:?}", server.0[0], redis.0[0], load.0)
    }
}
