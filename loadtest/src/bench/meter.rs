//! The CPU time of a server, its Redis and the load generator.

use std::time::Duration;

use anyhow::Result;
use nix::unistd::Pid;
use tokio::time::Instant;

use super::service::Service;
use crate::servers::{Process, cpu_time};

pub struct Meter {
    server: Vec<Pid>,
    redis: Vec<Pid>,
}

pub struct Reading {
    pub time: Instant,
    pub server: Duration,
    pub redis: Duration,
    pub load: Duration,
}

impl Meter {
    pub fn new(service: &Service) -> Self {
        Self {
            server: service.server.iter().flat_map(Process::family).collect(),
            redis: service.redis.iter().flat_map(|redis| redis.process.family()).collect(),
        }
    }

    pub fn read(&self) -> Result<Reading> {
        Ok(Reading {
            time: Instant::now(),
            server: cpu_time(&self.server)?,
            redis: cpu_time(&self.redis)?,
            load: cpu_time(&[Pid::this()])?,
        })
    }
}
