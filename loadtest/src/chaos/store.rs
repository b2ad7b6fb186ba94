//! A Redis primary and its replica, behind the one address that the gateways know.

use std::{mem, time::Duration};

use anyhow::Result;
use redis::{InfoDict, aio::MultiplexedConnection, cmd};

use super::proxy::Proxy;
use crate::{
    servers::{Cores, Redis},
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

    pub async fn save(&self) -> Result<()> {
        // Redis refuses to save while it is writing the dump that feeds a new replica.
        self.wait_for_replica().await?;
        Ok(cmd("SAVE").exec_async(&mut self.connection()).await?)
    }

    /// Loses what was written since [`save`](Self::save).
    pub async fn restart(&mut self) -> Result<()> {
        self.proxy.aim(None);
        self.primary.restart(&Cores::current()?).await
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

async fn start_replica(primary: &Redis) -> Result<Redis> {
    let mut replica = Redis::start(&Cores::current()?).await?;
    cmd("REPLICAOF").arg("127.0.0.1").arg(primary.port).exec_async(&mut replica.connection).await?;
    Ok(replica)
}

async fn replication(redis: &Redis) -> Result<InfoDict> {
    Ok(cmd("INFO").arg("replication").query_async(&mut redis.connection.clone()).await?)
}
