//! The commands that erase. They work on a full Redis.

use std::time::{Duration, Instant};

use redis::{
    Cmd, Value,
    cluster_routing::{Route, RoutingInfo, SingleNodeRoutingInfo},
};

use super::{
    RedisLog,
    commands::refusal_as_none,
    connections::Connection,
    record::{hash_of, record_name},
};
use crate::{
    log::{Access, EntryId, Erasure, ErasureUpdate, Error, Removal, Result},
    session_id::SessionId,
};

/// Well past the day in which entries can be late, so that a replica has time to find the last of them.
const RECORD_LASTS: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const AMEND: &str = concat!(
    "#!lua flags=allow-oom\n",
    include_str!("groups.lua"),
    include_str!("record.lua"),
    include_str!("amend.lua")
);
/// Reading it first fails for anything but a string, so no log can be lost to this.
const DROP_STRING: &str = "#!lua flags=allow-oom\n\
                           if redis.call('GET', KEYS[1]) then redis.call('UNLINK', KEYS[1]) end";
const SIGNAL_IF_GONE: &str = "#!lua flags=allow-oom\n\
    if redis.call('XLEN', KEYS[1]) == 0 and redis.pcall('XINFO', 'STREAM', KEYS[1]).err then \
      redis.pcall('XADD', KEYS[1], '*', 'erased', '') redis.call('UNLINK', KEYS[1]) \
    end";
/// A replica says how far it has got once a second.
const ASK_REPLICAS_EVERY: Duration = Duration::from_millis(100);
const LEAST_WAIT_FOR_REPLICAS: Duration = Duration::from_secs(3);

impl RedisLog {
    pub(super) async fn read_record(&self, session: &SessionId) -> Result<Option<Erasure>> {
        let [_, key, ..] = self.keys(session);
        let json: Option<String> = self.run_if_allowed(redis::cmd("GET").arg(&key)).await?;
        let damaged = |_| Error::Refused(format!("{key} is not the record of an erasure"));
        json.map(|json| serde_json::from_str(&json).map_err(damaged)).transpose()
    }

    pub(super) async fn write_record(
        &self,
        session: &SessionId,
        ErasureUpdate { old, new, seen, removal }: ErasureUpdate<'_>,
    ) -> Result<bool> {
        let text = |id: Option<EntryId>| id.map(|id| id.to_string()).unwrap_or_default();
        let mut script = self.record_script(AMEND, session, old, new);
        let (id, event) = seen.unzip();
        script.arg(text(id)).arg(hash_of(event.as_deref()));
        match removal {
            Removal::Stream { last, takes_unnamed } => {
                script.arg(if takes_unnamed { "unnamed" } else { "named" }).arg(text(last))
            }
            Removal::Unchanged { end, permit } => {
                script.arg("unchanged").arg(text(end.last().map(|last| last.id)));
                script.arg(permit.unwrap_or_default());
                let known = end.iter().map(|it| (it.id.to_string(), hash_of(it.event.as_deref())));
                script.arg(Vec::from_iter(known))
            }
            Removal::Entries { before, ids } => {
                let ids = Vec::from_iter(ids.iter().map(EntryId::to_string));
                script.arg("entries").arg(text(before)).arg(ids)
            }
        };
        Ok(self.long_command(&script).await? == Value::Int(1))
    }

    /// One that begins with the arguments for `record.lua`.
    pub(super) fn record_script(
        &self,
        source: &str,
        session: &SessionId,
        old: Option<&Erasure>,
        new: &Erasure,
    ) -> Cmd {
        let lasts = (!new.is_lasting()).then(|| RECORD_LASTS.as_millis().to_string());
        let mut script = self.script(source, session);
        script.arg(record_name(old)).arg(serde_json::json!(new).to_string());
        script.arg(lasts.unwrap_or_default());
        script
    }

    pub(super) async fn remove_checkpoint(&self, session: &SessionId) -> Result<()> {
        // A time long past removes it. Unlike `DEL`, this needs no right that saving does not.
        let (key, mut set) = (self.checkpoint_key(session), redis::cmd("SET"));
        set.arg(&key).arg("").arg("XX").arg("PXAT").arg(1).arg("GET");
        match self.long_command(&set).await {
            Err(Error::Refused(cause)) if cause.starts_with("OOM") => {
                self.run(redis::cmd("EVAL").arg(DROP_STRING).arg(1).arg(key)).await
            }
            dropped => dropped.map(drop),
        }
    }

    /// Has Redis tell the readers of a session that has no stream to look at its archive again.
    pub async fn signal_if_gone(&self, session: &SessionId) -> Result<()> {
        self.run(&self.script(SIGNAL_IF_GONE, session)).await
    }

    /// Waits until the replicas of that primary have all that it has now, if it will say.
    /// `WAIT` would hold up a connection that other sessions share.
    pub(super) async fn until_replicated(&self, primary: Route) -> Result<()> {
        let Some((written, mut behind)) = self.offsets(primary).await? else { return Ok(()) };
        let deadline =
            Instant::now() + self.link.settings.redis_timeout.max(LEAST_WAIT_FOR_REPLICAS);
        while behind < written {
            if Instant::now() > deadline {
                return Err(Error::Unreplicated);
            }
            tokio::time::sleep(ASK_REPLICAS_EVERY).await;
            (_, behind) = self.offsets(primary).await?.ok_or(Error::Unreplicated)?;
        }
        Ok(())
    }

    /// How far a primary has got, and its slowest replica.
    async fn offsets(&self, primary: Route) -> Result<Option<(u64, u64)>> {
        let (role, route) = (redis::cmd("ROLE"), SingleNodeRoutingInfo::SpecificNode(primary));
        let reply = self.link.request(async |connections| {
            refusal_as_none(match connections.get(Access::Bulk) {
                Connection::Cluster(mut cluster) => {
                    cluster.route_command(role, RoutingInfo::SingleNode(route)).await
                }
                server => server.command(&role).await,
            })
        });
        type Primary = (String, u64, Vec<Vec<String>>);
        let primary = reply.await?.and_then(|it| redis::from_redis_value::<Primary>(it).ok());
        Ok(primary.map(|(_, written, replicas)| {
            let offsets = replicas.iter().filter_map(|replica| replica.get(2)?.parse().ok());
            (written, offsets.min().unwrap_or(written))
        }))
    }
}
