//! Asks the sentinels where the primary is, on one connection that stays open.
//!
//! The redis crate's own lookup connects to the primary each time, needs `ROLE` there, and cannot be
//! given a name to verify.

use std::{collections::HashMap, time::Duration};

use redis::{
    AsyncConnectionConfig, ConnectionInfo, ErrorKind, RedisResult, aio::MultiplexedConnection,
};

use super::dial::{beside, dial};

pub(super) struct Sentinels {
    /// The next to try is first.
    pub addresses: Vec<ConnectionInfo>,
    service: String,
    /// How to reach the primary, but for its host and port.
    model: ConnectionInfo,
    /// To the last one that gave an answer.
    kept: Option<MultiplexedConnection>,
}

impl Sentinels {
    pub fn new(addresses: Vec<ConnectionInfo>, service: String, model: ConnectionInfo) -> Self {
        Self { addresses, service, model, kept: None }
    }

    /// Each sentinel has `timeout` to connect, and again to answer.
    pub async fn primary(&mut self, timeout: Duration) -> RedisResult<ConnectionInfo> {
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(timeout))
            .set_response_timeout(Some(timeout));
        let mut outcome = match self.kept.take() {
            Some(kept) => self.ask(kept).await,
            None => Err((ErrorKind::Client, "the URL names no sentinel").into()),
        };
        for _ in 0..self.addresses.len() {
            if outcome.is_ok() {
                break;
            }
            let next = self.addresses[0].clone();
            self.addresses.rotate_left(1);
            outcome = async { self.ask(dial(next, config.clone()).await?).await }.await;
        }
        outcome
    }

    /// The last answer led nowhere, so the next should come from another sentinel.
    pub fn move_on(&mut self) {
        self.kept = None;
    }

    async fn ask(&mut self, mut sentinel: MultiplexedConnection) -> RedisResult<ConnectionInfo> {
        let primaries: Vec<HashMap<String, String>> =
            redis::cmd("SENTINEL").arg("MASTERS").query_async(&mut sentinel).await?;
        let problem = |what| (ErrorKind::Client, what, self.service.clone());
        let primary = primaries
            .iter()
            .find(|primary| primary.get("name") == Some(&self.service))
            .ok_or_else(|| problem("the sentinel knows no primary of this name"))?;
        let is_up = primary.get("flags").is_some_and(|flags| !flags.contains("_down"));
        let port = primary.get("port").and_then(|port| port.parse().ok());
        let (true, Some(host), Some(port)) = (is_up, primary.get("ip"), port) else {
            return Err(problem("the sentinel says that the primary is down").into());
        };
        self.kept = Some(sentinel);
        Ok(beside(&self.model, Some(host.clone()), port))
    }
}
