//! A lone gateway with the index on, and its first sweep.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::{
    bench::options::Bench,
    client::{Client, Metrics},
    servers::{Gateway, Redis},
    wait,
};

const SETTINGS: &[(&str, &str)] = &[("THREADS", "1"), ("INDEX", "true")];
const PATIENCE: Duration = Duration::from_secs(600);

pub struct Replica {
    pub gateway: Gateway,
    started: Instant,
}

impl Replica {
    pub async fn start(bench: &Bench, redis: &Redis) -> Result<Self> {
        let (started, Bench { options, cores, .. }) = (Instant::now(), bench);
        let gateway =
            Gateway::start(&options.binary, &redis.url(), SETTINGS, &cores.server).await?;
        Ok(Self { gateway, started })
    }

    /// Waits for the end of its first sweep, and says how long that took. The wait for another
    /// replica's lease to lapse is no part of it.
    pub async fn swept(&self) -> Result<Duration> {
        let (client, url) = (Client::keeping_connections()?, &self.gateway.url);
        let mut began = self.started;
        let has_swept = async || {
            let asked = Instant::now();
            let metrics = Metrics::fetch(&client, url).await?;
            if !metrics.is_indexing() {
                began = asked;
            }
            Ok(metrics.sweeps_finished() > 0)
        };
        wait::until(PATIENCE, "the sweep did not end", has_swept).await?;
        Ok(began.elapsed())
    }

    /// As in a deployment, so that it can give up its lease.
    pub async fn stop(self) -> Result<()> {
        self.gateway.process.terminate()?;
        self.gateway.process.finish().await
    }
}
