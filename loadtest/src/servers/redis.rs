//! A Redis server that saves only when it is told to.

use std::{fs, process::Command, time::Duration};

use anyhow::{Context, Result};
use redis::{AsyncConnectionConfig, AsyncTypedCommands, aio::MultiplexedConnection};
use tempfile::TempDir;

use super::{Cores, Port, Process};
use crate::wait;

/// The gateway's default.
pub const STREAM_KEY: &str = "agent:<session>:events";
/// Matches every key of the index, and its lease.
const INDEX_KEYS: &str = "foldgate:index:*";
/// It ends in a hash. The archive's other keys have longer names.
const ARCHIVE_CATALOG: &str = "foldgate:archive:????????";
const DUMP: &str = "dump.rdb";
const SLOTS: usize = 16384;
const SLOTS_EACH: usize = SLOTS.div_ceil(3);

pub struct Redis {
    pub process: Process,
    pub port: u16,
    pub connection: MultiplexedConnection,
    directory: TempDir,
    _reserved: Port,
}

impl Redis {
    pub async fn start(cores: &Cores) -> Result<Self> {
        Self::start_in(TempDir::new()?, &[], cores).await
    }

    /// Three primaries, each with the slots that [`primary_of`] gives it.
    pub async fn start_cluster(cores: &Cores) -> Result<Vec<Self>> {
        let mut nodes = Vec::<Self>::new();
        for first in (0..SLOTS).step_by(SLOTS_EACH) {
            let bus = Port::reserve()?;
            let options = ["--cluster-enabled", "yes", "--cluster-port", &bus.number.to_string()];
            let mut node = Self::start_in(TempDir::new()?, &options, cores).await?;
            let slots = ("ADDSLOTSRANGE", first, SLOTS.min(first + SLOTS_EACH) - 1);
            redis::cmd("CLUSTER").arg(slots).exec_async(&mut node.connection).await?;
            for known in &mut nodes {
                let meet = ("MEET", "127.0.0.1", node.port, bus.number);
                redis::cmd("CLUSTER").arg(meet).exec_async(&mut known.connection).await?;
            }
            nodes.push(node);
        }
        for node in &mut nodes {
            wait::until(Duration::from_secs(20), "the cluster did not form", async || {
                let info: String =
                    redis::cmd("CLUSTER").arg("INFO").query_async(&mut node.connection).await?;
                Ok(info.contains("cluster_state:ok"))
            })
            .await?;
        }
        Ok(nodes)
    }

    /// Starts a server with the data that [`save`](Self::save) gave.
    pub async fn start_from(dump: &[u8], cores: &Cores) -> Result<Self> {
        let directory = TempDir::new()?;
        fs::write(directory.path().join(DUMP), dump)?;
        Self::start_in(directory, &[], cores).await
    }

    pub async fn save(&self) -> Result<Vec<u8>> {
        redis::cmd("SAVE").exec_async(&mut self.connection.clone()).await?;
        Ok(fs::read(self.directory.path().join(DUMP))?)
    }

    async fn start_in(directory: TempDir, options: &[&str], cores: &Cores) -> Result<Self> {
        let reserved = Port::reserve()?;
        let port = reserved.number;
        let mut command = Command::new("redis-server");
        command
            .current_dir(&directory)
            .args(["--bind", "127.0.0.1", "--port", &port.to_string(), "--save", ""])
            .args(["--repl-diskless-sync", "no", "--loglevel", "warning"])
            .args(options);
        let mut process = Process::spawn(&mut command, cores)?;
        let url = url_of(port);
        let answers = async || {
            let Ok(mut connection) = connect(&url).await else { return false };
            redis::cmd("DBSIZE").exec_async(&mut connection).await.is_ok()
        };
        process.wait_until(answers).await?;
        Ok(Self { process, port, connection: connect(&url).await?, directory, _reserved: reserved })
    }

    pub fn url(&self) -> String {
        url_of(self.port)
    }

    /// Waits until a gateway has saved a checkpoint of the session.
    pub async fn until_checkpoint(&mut self, session: &str) -> Result<()> {
        let is_saved = async || Ok(self.connection.exists(checkpoint_key(session)).await?);
        wait::until(Duration::from_secs(60), "the gateway saved no checkpoint", is_saved).await
    }

    /// The memory that these keys take between them.
    pub async fn bytes_of(&mut self, keys: &[String]) -> Result<u64> {
        let mut pipeline = redis::pipe();
        for key in keys {
            // With no limit on its samples, Redis counts and does not estimate.
            pipeline.cmd("MEMORY").arg("USAGE").arg(key).arg("SAMPLES").arg(0);
        }
        let sizes: Vec<Option<u64>> = pipeline.query_async(&mut self.connection).await?;
        Ok(sizes.into_iter().flatten().sum())
    }
}

/// The node of [`Redis::start_cluster`] that has this key.
pub async fn primary_of<'a>(nodes: &'a [Redis], key: &str) -> Result<&'a Redis> {
    let (mut any, mut ask) = (nodes[0].connection.clone(), redis::cmd("CLUSTER"));
    let slot: usize = ask.arg("KEYSLOT").arg(key).query_async(&mut any).await?;
    Ok(&nodes[slot / SLOTS_EACH])
}

fn url_of(port: u16) -> String {
    format!("redis://127.0.0.1:{port}")
}

pub async fn connect(url: &str) -> Result<MultiplexedConnection> {
    // The defaults, of a second or less, are too short for a server under load.
    let patience = Some(Duration::from_secs(20));
    let config = AsyncConnectionConfig::new()
        .set_connection_timeout(patience)
        .set_response_timeout(patience);
    let client = redis::Client::open(url).context("the Redis URL is not valid")?;
    let connection = client.get_multiplexed_async_connection_with_config(&config).await;
    connection.context("cannot connect to Redis")
}

/// Where a gateway with default settings keeps a session's checkpoint.
pub fn checkpoint_key(session: &str) -> String {
    format!("foldgate:{session}:checkpoint")
}

/// The keys of the index that exist just now, in order.
pub async fn index_keys(redis: &mut MultiplexedConnection) -> Result<Vec<String>> {
    let mut keys: Vec<String> = redis::cmd("KEYS").arg(INDEX_KEYS).query_async(redis).await?;
    keys.sort();
    Ok(keys)
}

/// The key of the hash that lists the archived sessions, if it exists just now.
pub async fn archive_catalog(redis: &mut MultiplexedConnection) -> Result<Option<String>> {
    Ok(redis.keys(ARCHIVE_CATALOG).await?.pop())
}

pub fn stream_key(pattern: &str, session: &str) -> String {
    pattern.replace("<session>", session)
}
