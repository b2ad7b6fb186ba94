//! A Redis primary and its replica, behind the one address that the gateways know.

use std::{mem, time::Duration};

use anyhow::{Context, Result, bail};
use redis::{AsyncTypedCommands, InfoDict, Value, aio::MultiplexedConnection, cmd};

use super::proxy::Proxy;
use crate::{
    servers::{Cores, Redis, STREAM_KEY, checkpoint_key, stream_key},
    wait,
};

pub struct Store {
    pub proxy: Proxy,
    primary: Redis,
    replica: Redis,
}

impl Store {
    pub async fn start() -> Result<Self> {
        let primary = Redis::start(&Cores::current()?).await?;
        let replica = start_replica(&primary).await?;
        Ok(Self { proxy: Proxy::start(primary.port).await?, primary, replica })
    }

    pub fn url_for_gateways(&self) -> String {
        format!("redis://127.0.0.1:{}", self.proxy.port)
    }

    pub fn direct_url(&self) -> String {
        self.primary.url()
    }

    /// A direct line to the primary, which the proxy's faults do not touch.
    pub fn connection(&self) -> MultiplexedConnection {
        self.primary.connection.clone()
    }

    /// Gives the file that Redis saved.
    pub async fn save(&self) -> Result<Vec<u8>> {
        // Redis refuses to save while it is writing the dump that feeds a new replica.
        self.wait_for_replica().await?;
        self.primary.save().await
    }

    /// Loses what was written since [`save`](Self::save) gave this.
    pub async fn restart(&mut self, dump: &[u8]) -> Result<()> {
        self.proxy.aim(None);
        self.primary = Redis::start_from(dump, &Cores::current()?).await?;
        Ok(())
    }

    pub async fn has_stream(&self, session: &str) -> Result<bool> {
        Ok(self.connection().exists(stream_key(STREAM_KEY, session)).await?)
    }

    /// The keys of the streams of sessions that begin so. No owner's name has a wildcard.
    pub async fn streams_of(&self, prefix: &str) -> Result<Vec<String>> {
        Ok(self.connection().keys(stream_key(STREAM_KEY, &format!("{prefix}*"))).await?)
    }

    /// Deletes a session's keys, with no word to a gateway.
    pub async fn delete(&self, session: &str) -> Result<()> {
        self.connection().del(&[stream_key(STREAM_KEY, session), checkpoint_key(session)]).await?;
        Ok(())
    }

    /// Every key, with all the strings in its value joined.
    pub async fn contents(&self) -> Result<Vec<(String, Vec<u8>)>> {
        let mut redis = self.connection();
        let keys = redis.keys("*").await?;
        let mut types = redis::pipe();
        keys.iter().for_each(|key| _ = types.cmd("TYPE").arg(key));
        let types: Vec<String> = types.query_async(&mut redis).await?;
        let mut reads = redis::pipe();
        for (key, kind) in keys.iter().zip(types) {
            match &*kind {
                "string" => reads.get(key),
                "hash" => reads.hgetall(key),
                "list" => reads.lrange(key, 0, -1),
                "set" => reads.smembers(key),
                "zset" => reads.zrange(key, 0, -1),
                "stream" => reads.cmd("XRANGE").arg(key).arg("-").arg("+"),
                "none" => reads.exists(key),
                _ => bail!("{key} is a {kind}, which the search cannot read"),
            };
        }
        let values: Vec<Value> = reads.query_async(&mut redis).await?;
        Ok(keys.into_iter().zip(values.into_iter().map(strings)).collect())
    }

    /// As Redis compares it with its limit.
    pub async fn used_memory(&self) -> Result<usize> {
        let info: InfoDict = cmd("INFO").arg("memory").query_async(&mut self.connection()).await?;
        let bytes = |name| info.get::<usize>(name).with_context(|| format!("INFO lacks {name}"));
        Ok(bytes("used_memory")? - bytes("mem_not_counted_for_evict")?)
    }

    /// Past this many bytes, Redis refuses writes and evicts nothing.
    pub async fn limit_memory(&self, bytes: Option<usize>) -> Result<()> {
        let mut pipeline = redis::pipe();
        pipeline.cmd("CONFIG").arg(&["SET", "maxmemory-policy", "noeviction"]);
        pipeline.cmd("CONFIG").arg(&["SET", "maxmemory"]).arg(bytes.unwrap_or(0));
        Ok(pipeline.exec_async(&mut self.connection()).await?)
    }

    pub async fn is_full(&self) -> Result<bool> {
        // With `XX` it is refused like any write, and never makes the key.
        match cmd("SET").arg(&["probe", "", "XX"]).exec_async(&mut self.connection()).await {
            Err(error) if error.code() == Some("OOM") => Ok(true),
            outcome => Ok(outcome.map(|()| false)?),
        }
    }

    /// From now on, writes do not reach the replica.
    pub async fn detach_replica(&mut self) -> Result<()> {
        self.wait_for_replica().await?;
        Ok(cmd("REPLICAOF").arg("NO").arg("ONE").exec_async(&mut self.replica.connection).await?)
    }

    pub fn promote_replica(&mut self) {
        self.proxy.aim(None);
        mem::swap(&mut self.primary, &mut self.replica);
    }

    pub fn reconnect_gateways(&self) {
        self.proxy.aim(Some(self.primary.port));
    }

    pub async fn replace_replica(&mut self) -> Result<()> {
        self.replica = start_replica(&self.primary).await?;
        Ok(())
    }

    /// Waits until the replica has all that has been written so far.
    async fn wait_for_replica(&self) -> Result<()> {
        let written = replication(&self.primary).await?.get::<u64>("master_repl_offset");
        let has_caught_up = async || {
            let replica = replication(&self.replica).await?;
            Ok(replica.get::<String>("master_link_status").as_deref() == Some("up")
                && replica.get("slave_repl_offset") >= written)
        };
        wait::until(Duration::from_secs(20), "the replica never caught up", has_caught_up).await
    }
}

fn strings(value: Value) -> Vec<u8> {
    match value {
        Value::BulkString(bytes) => bytes,
        Value::Array(items) => items.into_iter().map(strings).collect::<Vec<_>>().concat(),
        _ => Vec::new(),
    }
}

async fn start_replica(primary: &Redis) -> Result<Redis> {
    let mut replica = Redis::start(&Cores::current()?).await?;
    cmd("REPLICAOF").arg("127.0.0.1").arg(primary.port).exec_async(&mut replica.connection).await?;
    Ok(replica)
}

async fn replication(redis: &Redis) -> Result<InfoDict> {
    Ok(cmd("INFO").arg("replication").query_async(&mut redis.connection.clone()).await?)
}
