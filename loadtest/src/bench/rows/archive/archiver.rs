//! A Redis, an S3 server, and the gateways that move logs from one to the other.
//!
//! Nothing is pinned here: the figures are sizes and elapsed time.

use std::{process::Stdio, time::Duration};

use anyhow::{Context, Result, ensure};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    time::timeout,
};

use crate::{
    bench::options::Bench,
    servers::{ArchiveAddress, Gateway, Port, Redis, Seaweed},
    wait,
};

const PREFIX: &str = "archive";
const SETTLING: Duration = Duration::from_secs(2);
/// For any one log.
const PATIENCE: Duration = Duration::from_secs(600);

pub struct Archiver<'a> {
    pub redis: Redis,
    s3: Seaweed,
    bench: &'a Bench,
}

impl<'a> Archiver<'a> {
    pub async fn start(bench: &'a Bench) -> Result<Self> {
        let cores = &bench.cores.all;
        Ok(Self { redis: Redis::start(cores).await?, s3: Seaweed::start(cores).await?, bench })
    }

    pub async fn gateway(&self, settings: &[(&str, &str)]) -> Result<Gateway> {
        let (Bench { options, cores, .. }, port) = (self.bench, Port::reserve()?);
        let (url, address) = (self.redis.url(), self.address());
        Gateway::start_on(&port, &options.binary, &url, Some(&address), settings, &cores.all).await
    }

    /// Runs a gateway with default settings until each of these streams is down to its last entry, and
    /// the store has had no new object for a while, since checkpoints follow the moves.
    pub async fn archive(&self, keys: &[String]) -> Result<Gateway> {
        let mut gateway = self.gateway(&[]).await?;
        let mut redis = self.redis.connection.clone();
        for key in keys {
            wait::until(PATIENCE, &format!("{key} was not archived"), async || {
                gateway.process.ensure_running()?;
                Ok(redis::cmd("XLEN").arg(key).query_async::<usize>(&mut redis).await? <= 1)
            })
            .await?;
        }
        let mut objects = 0;
        while std::mem::replace(&mut objects, self.object_sizes().await?.len()) != objects {
            tokio::time::sleep(SETTLING).await;
        }
        Ok(gateway)
    }

    /// So that a gateway gains nothing by dropping entries.
    pub async fn ensure_whole(&self, session: &str, entries: usize) -> Result<()> {
        let binary = &self.bench.options.binary;
        let mut command = binary.export(&self.redis.url(), &self.address(), session)?;
        let mut export = self.bench.cores.all.run(|| command.stdout(Stdio::piped()).spawn())??;
        let mut lines = BufReader::new(export.stdout.take().context("no pipe")?).lines();
        let mut count = 0;
        while timeout(PATIENCE, lines.next_line()).await.context("an export hangs")??.is_some() {
            count += 1;
        }
        ensure!(export.wait().await?.success(), "cannot export {session}");
        ensure!(count == entries, "{session} is exported with {count} of its {entries} entries");
        Ok(())
    }

    /// Each with whether it is a checkpoint.
    pub async fn object_sizes(&self) -> Result<Vec<(u64, bool)>> {
        let objects = self.s3.objects(PREFIX).await?;
        Ok(objects
            .iter()
            .map(|object| (object.size, object.key.ends_with(".checkpoint")))
            .collect())
    }

    fn address(&self) -> ArchiveAddress {
        ArchiveAddress::s3(self.s3.port, PREFIX)
    }
}
