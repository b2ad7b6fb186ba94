//! Keeps the connections alive. The redis crate's own reconnection would lose client tracking.

use std::{sync::Arc, time::Duration};

use backon::{BackoffBuilder, ExponentialBuilder};
use futures_util::future::try_join_all;
use parking_lot::RwLock;
use redis::{ErrorKind, PushInfo, PushKind, RedisError, RedisResult, Value};
use tokio::{sync::Notify, time::timeout};

use super::{
    address::RedisAddress,
    commands::refusal_as_none,
    connections::{BULK_PATIENCE, Connections, Role},
};
use crate::{
    log::{Access, Coverage, Error, Result, Signal, Signals},
    session_id::SessionId,
    settings::Settings,
    telemetry::METRICS,
};

const HEALTH_CHECK_EVERY: Duration = Duration::from_secs(1);
/// The jitter makes each pause up to twice as long, so that replicas do not all come back at once.
const RECONNECTION: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(35))
    .with_max_delay(Duration::from_millis(700))
    .with_jitter()
    .without_max_times();

pub(super) struct Link {
    current: RwLock<Option<Arc<Connections>>>,
    /// Asks for a health check now.
    doubt: Notify,
    pub signals: Signals,
    pub settings: Settings,
}

impl Link {
    pub fn new(settings: &Settings) -> Arc<Self> {
        Arc::new(Self {
            current: RwLock::default(),
            doubt: Notify::new(),
            signals: Signals::default(),
            settings: settings.clone(),
        })
    }

    /// The session whose log has this key. A wide `stream-key` may fit the activity stream too.
    pub fn session_of(&self, key: &[u8]) -> Option<SessionId> {
        let is_activity = self.settings.index && self.settings.activity_key.as_bytes() == key;
        self.settings.stream_key.session(key).filter(|_| !is_activity)
    }

    pub fn key(&self, session: &SessionId) -> String {
        self.settings.stream_key.key(session)
    }

    pub fn current(&self) -> Option<Arc<Connections>> {
        self.current.read().clone()
    }

    /// Runs `request` on the current connections, and fails at once if there are none.
    pub async fn request<T>(
        &self,
        request: impl AsyncFnOnce(&Connections) -> RedisResult<T>,
    ) -> Result<T> {
        let connections = self.current().ok_or(Error::Unreachable)?;
        match connections
            .lost
            .run_until_cancelled(request(&connections))
            .await
            .ok_or(Error::Unreachable)?
        {
            Ok(reply) => Ok(reply),
            Err(error) => Err(refusal(&error).unwrap_or_else(|| {
                tracing::debug!(%error, "a Redis command failed");
                self.doubt.notify_one();
                Error::Unreachable
            })),
        }
    }

    pub async fn connect(self: &Arc<Self>, address: &mut RedisAddress) -> RedisResult<()> {
        let link = Arc::downgrade(self);
        let on_push =
            move |push, is_cluster| _ = link.upgrade().map(|link| link.on_push(push, is_cluster));
        let some_key = "0".parse().map(|id| self.key(&id)).unwrap_or_default();
        let mut failure = timed_out();
        for server in address.resolve(self.settings.redis_timeout).await? {
            let opening =
                Connections::open(server, self.settings.redis_timeout, &some_key, on_push.clone());
            match self.within(1, opening).await {
                Ok(Connections { role: Some(Role::Replica), .. })
                    if matches!(address, RedisAddress::Sentinel(_)) =>
                {
                    failure = (ErrorKind::Client, "the sentinel names a replica as primary").into();
                }
                Ok(connections) => {
                    let tracking = connections.coverage != Coverage::None;
                    tracing::info!(server = %connections.server.addr(), cluster = connections.is_cluster(), tracking, "connected to Redis");
                    if !connections.has_scripts {
                        tracing::warn!(
                            "Redis refuses EVAL_RO, so a page of a log is bounded by count and not by size"
                        );
                    }
                    self.replace(Some(connections));
                    return Ok(());
                }
                Err(error) => failure = error,
            }
        }
        if let RedisAddress::Sentinel(sentinels) = address {
            sentinels.move_on();
        }
        Err(failure)
    }

    /// Reconnects whenever the connections fail or stop being the primary's. It never returns.
    pub async fn maintain(self: Arc<Self>, mut address: RedisAddress) {
        loop {
            if let Some(connections) = self.current() {
                let error = tokio::select! {
                    error = self.until_silent(&connections) => error,
                    error = self.until_demoted(&connections, &mut address) => error,
                };
                tracing::warn!(%error, "lost Redis; open streams stay open and will catch up");
                self.replace(None);
            }
            let (mut pauses, mut last_cause) = (RECONNECTION.build(), String::new());
            while let Err(error) = self.connect(&mut address).await {
                if std::mem::replace(&mut last_cause, error.to_string()) != last_cause {
                    tracing::warn!(%error, "cannot connect to Redis; will keep trying");
                }
                tokio::time::sleep(pauses.next().unwrap_or(HEALTH_CHECK_EVERY)).await;
            }
        }
    }

    /// A host that bills for each command is checked less often than its logs are polled.
    pub fn check_every(&self, connections: &Connections) -> Duration {
        match connections.coverage {
            Coverage::None => HEALTH_CHECK_EVERY.max(3 * self.settings.slowest_poll),
            _ => HEALTH_CHECK_EVERY,
        }
    }

    async fn until_silent(&self, connections: &Connections) -> RedisError {
        loop {
            let _ = timeout(self.check_every(connections), self.doubt.notified()).await;
            let ping = async |(access, patience)| {
                refusal_as_none(
                    self.within(patience, connections.get(access).command(&redis::cmd("PING")))
                        .await,
                )
            };
            let checks = [(Access::Watch, 1), (Access::Poll, 1), (Access::Bulk, BULK_PATIENCE)];
            // With no tracking, the first two are one connection.
            let checks =
                checks.into_iter().skip(usize::from(connections.coverage == Coverage::None));
            match try_join_all(checks.map(ping)).await {
                // One node's failure is no reason to leave the others. Its sessions' reads will fail.
                Err(_) if connections.is_cluster() => {
                    METRICS.redis_up.set(0);
                    tokio::time::sleep(HEALTH_CHECK_EVERY).await;
                }
                Err(error) => return error,
                Ok(_) => METRICS.redis_up.set(1),
            }
        }
    }

    /// After a failover, the address may lead to another server than these connections do.
    async fn until_demoted(
        &self,
        connections: &Connections,
        address: &mut RedisAddress,
    ) -> RedisError {
        loop {
            tokio::time::sleep(self.check_every(connections)).await;
            if let Ok(servers) = address.resolve(self.settings.redis_timeout).await
                && servers.iter().all(|server| server.addr() != connections.server.addr())
            {
                return (ErrorKind::Client, "the sentinels name another primary").into();
            }
            if connections.role.is_some() {
                match connections.get(Access::Poll).role().await {
                    Ok(Some(Role::Replica)) if connections.role == Some(Role::Primary) => {
                        return (ErrorKind::Client, "the primary has become a replica").into();
                    }
                    Ok(_) => {}
                    Err(error) => return error,
                }
            }
        }
    }

    fn replace(&self, connections: Option<Connections>) {
        METRICS.redis_up.set(u8::from(connections.is_some()));
        if let Some(connections) = &connections {
            METRICS.redis_connects.increment(1);
            METRICS.redis_tracking.set(u8::from(connections.coverage != Coverage::None));
            self.signals.set_coverage(connections.coverage);
        }
        if let Some(old) = std::mem::replace(&mut *self.current.write(), connections.map(Arc::new))
        {
            old.lost.cancel();
        }
        self.signals.send(Signal::Doubt);
    }

    fn on_push(&self, push: PushInfo, is_cluster: bool) {
        match (push.kind, push.data.first()) {
            (PushKind::Invalidate, Some(Value::Array(keys))) => {
                for key in keys {
                    if let Value::BulkString(key) = key
                        && let Some(session) = self.settings.stream_key.session(key)
                    {
                        self.signals.send(Signal::Changed(session));
                    }
                }
            }
            // With no keys, the database was flushed.
            (PushKind::Invalidate, _) => self.signals.send(Signal::Doubt),
            (PushKind::Disconnection, _) if is_cluster => self.signals.send(Signal::Doubt),
            (PushKind::Disconnection, _) => self.doubt.notify_one(),
            _ => {}
        }
    }

    async fn within<T>(
        &self,
        patience: u32,
        work: impl Future<Output = RedisResult<T>>,
    ) -> RedisResult<T> {
        timeout(self.settings.redis_timeout * patience, work)
            .await
            .unwrap_or_else(|_| Err(timed_out()))
    }
}

fn timed_out() -> RedisError {
    std::io::Error::from(std::io::ErrorKind::TimedOut).into()
}

/// The server's own answer, if the error is one. Of a pipeline's, the first says it all.
fn refusal(error: &RedisError) -> Option<Error> {
    let errors = error.clone().into_server_errors()?;
    let (_, first) = errors.first()?;
    Some(match first.code() {
        "WRONGTYPE" => Error::NotAStream,
        code => Error::Refused(format!("{code} {}", first.details().unwrap_or_default())),
    })
}
