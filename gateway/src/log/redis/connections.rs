//! The three connections that all of a replica's sessions share.

use std::time::Duration;

use redis::{
    AsyncConnectionConfig, Cmd, ConnectionInfo, ErrorKind, Pipeline, ProtocolVersion, PushInfo,
    RedisResult, Value,
    aio::{AsyncPushSender, ConnectionLike, MultiplexedConnection},
    cluster::ClusterClient,
    cluster_async::ClusterConnection,
};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::{
    address::tcp,
    commands::{refusal_as_none, track},
    dial::dial,
    node::Node,
};
use crate::log::{Access, Coverage};

/// Concurrent commands on one connection are pipelined.
#[derive(Clone)]
pub(super) enum Connection {
    Server(MultiplexedConnection),
    Cluster(ClusterConnection<Node>),
}

impl Connection {
    pub async fn command(mut self, command: &Cmd) -> RedisResult<Value> {
        let reply = match &mut self {
            Self::Server(server) => server.req_packed_command(command).await,
            Self::Cluster(cluster) => cluster.req_packed_command(command).await,
        };
        // `Value::extract_error` would rebuild every entry of a page to look inside it.
        match reply? {
            Value::ServerError(error) => Err(error.into()),
            reply => Ok(reply),
        }
    }

    /// `None` if the server will not say.
    pub async fn role(self) -> RedisResult<Option<Role>> {
        Role::from_reply(refusal_as_none(self.command(&redis::cmd("ROLE")).await)?)
    }

    pub async fn pipeline(mut self, pipeline: &Pipeline) -> RedisResult<Vec<Value>> {
        match &mut self {
            Self::Server(server) => pipeline.query_async(server).await,
            Self::Cluster(cluster) => pipeline.query_async(cluster).await,
        }
    }
}

pub(super) struct Connections {
    watch: Connection,
    poll: Connection,
    bulk: Connection,
    pub server: ConnectionInfo,
    /// One for each long reply that may be on its way. Redis holds them all in memory meanwhile.
    long_replies: Semaphore,
    /// What a single server said that it was, if it said.
    pub role: Option<Role>,
    pub coverage: Coverage,
    /// If `MULTI` is refused, the commands after it would run one by one.
    pub has_transactions: bool,
    pub has_scripts: bool,
    /// Fails the commands in flight when the connections are given up.
    pub lost: CancellationToken,
}

impl Connections {
    /// `some_key` is one that a log could have.
    pub async fn open(
        server: ConnectionInfo,
        timeout: Duration,
        some_key: &str,
        on_push: impl Fn(PushInfo, bool) + Clone + Send + Sync + 'static,
    ) -> RedisResult<Self> {
        // Commands have no timer of their own: the link's health check gives up for all of them.
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(timeout))
            .set_response_timeout(None);
        let connect = async |server: ConnectionInfo, config: &AsyncConnectionConfig| {
            dial(server, config.clone()).await.map(Connection::Server)
        };
        let poll = connect(server.clone(), &config).await?;
        let is_cluster =
            refusal_as_none(poll.clone().command(redis::cmd("CLUSTER").arg("SLOTS")).await)?
                .is_some();

        let has_transactions =
            refusal_as_none(poll.clone().command(&redis::cmd("MULTI")).await)?.is_some();
        if has_transactions {
            poll.clone().command(&redis::cmd("EXEC")).await?;
        }

        // Some hosts refuse a script with no key, and a user may have no right to this key.
        let has_scripts = runs_script(&poll, &[]).await? || runs_script(&poll, &[some_key]).await?;

        let resp3 = server.clone().set_redis_settings(
            server.redis_settings().clone().set_protocol(ProtocolVersion::RESP3),
        );
        let pushes = Pushes { on_push, is_cluster };
        let tracked =
            match connect(resp3.clone(), &config.clone().set_push_sender(pushes.clone())).await {
                Ok(watch) => refusal_as_none(watch.clone().command(&track()).await)?.map(|_| watch),
                Err(error) if error.is_io_error() => return Err(error),
                Err(_) => None,
            };
        let mut connections = Self {
            watch: poll.clone(),
            bulk: poll.clone(),
            poll,
            server: server.clone(),
            // In a cluster, reads of a node that has failed would hold every permit until they timed out.
            long_replies: Semaphore::new(if is_cluster {
                Semaphore::MAX_PERMITS
            } else {
                LONG_REPLIES
            }),
            role: None,
            coverage: Coverage::None,
            has_transactions,
            has_scripts,
            lost: CancellationToken::new(),
        };
        if !is_cluster {
            if let Some(watch) = tracked {
                (connections.watch, connections.coverage) = (watch, Coverage::Complete);
            }
            connections.bulk = connect(server, &config).await?;
            connections.role = connections.poll.clone().role().await?;
            return Ok(connections);
        }

        let cluster = |server, timeout| {
            ClusterClient::builder([server])
                .tcp_settings(tcp())
                .connection_timeout(timeout)
                .response_timeout(timeout)
                .retries(3)
        };
        let join = async |builder: redis::cluster::ClusterClientBuilder| {
            builder.build()?.get_async_generic_connection().await.map(Connection::Cluster)
        };
        connections.poll = join(cluster(server.clone(), timeout)).await?;
        connections.watch = connections.poll.clone();
        if tracked.is_some() {
            let watch = cluster(resp3, timeout).use_protocol(ProtocolVersion::RESP3);
            connections.watch = join(watch.push_sender(pushes)).await?;
            connections.coverage = Coverage::Partial;
        }
        connections.bulk = join(cluster(server, timeout * BULK_PATIENCE)).await?;
        Ok(connections)
    }

    pub fn get(&self, access: Access) -> Connection {
        match access {
            Access::Watch => &self.watch,
            Access::Poll => &self.poll,
            Access::Bulk => &self.bulk,
        }
        .clone()
    }

    /// For a command whose reply may be large.
    pub async fn long_command(&self, command: &Cmd) -> RedisResult<Value> {
        let _permit = self.long_replies.acquire().await;
        self.get(Access::Bulk).command(command).await
    }

    pub fn is_cluster(&self) -> bool {
        matches!(self.poll, Connection::Cluster(_))
    }
}

async fn runs_script(connection: &Connection, keys: &[&str]) -> RedisResult<bool> {
    let mut probe = redis::cmd("EVAL_RO");
    probe.arg("return cmsgpack.pack(0)").arg(keys.len()).arg(keys);
    match connection.clone().command(&probe).await {
        // A cluster's node looks for the key only once it has accepted the command.
        Err(error) if matches!(error.code(), Some("MOVED" | "ASK" | "CLUSTERDOWN")) => Ok(true),
        reply => Ok(refusal_as_none(reply)?.is_some()),
    }
}

const LONG_REPLIES: usize = 8;
/// How many times the usual timeout a bulk command may take.
pub(super) const BULK_PATIENCE: u32 = 6;

#[derive(Clone)]
struct Pushes<F> {
    on_push: F,
    is_cluster: bool,
}

impl<F: Fn(PushInfo, bool) + Send + Sync + 'static> AsyncPushSender for Pushes<F> {
    fn send(&self, push: PushInfo) -> Result<(), redis::aio::SendError> {
        (self.on_push)(push, self.is_cluster);
        Ok(())
    }
}

/// A server that a failover has left behind goes on answering, with logs that have stopped.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Primary,
    Replica,
}

impl Role {
    /// Reads the reply to `ROLE`. Fails if it is that of a replica that hears nothing.
    pub fn from_reply(reply: Option<Value>) -> RedisResult<Option<Self>> {
        let Some(Value::Array(reply)) = reply else {
            return Ok(None);
        };
        let says = |index, word: &str| reply.get(index) == Some(&Value::BulkString(word.into()));
        match (says(0, "slave"), says(3, "connected")) {
            (false, _) => Ok(Some(Self::Primary)),
            (true, true) => Ok(Some(Self::Replica)),
            (true, false) => {
                Err((ErrorKind::Client, "the server is a replica that has lost its primary").into())
            }
        }
    }
}
