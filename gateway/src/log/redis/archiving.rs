//! The commands by which entries leave Redis.

use std::time::Duration;

use redis::{Cmd, Value};

use super::{RedisLog, pages::memory_usage};
use crate::{
    log::{Log, Result, Verbatim},
    session_id::SessionId,
    settings::hash_tag,
};

/// Adding an entry fails for a key that holds no stream, and has Redis signal even a key that was gone.
const ERASE: &str = "redis.call('XLEN', KEYS[1]) \
                     redis.pcall('XADD', KEYS[1], '*', 'erased', '') \
                     redis.call('UNLINK', KEYS[1], KEYS[2])";
/// A move that takes longer is finished by the next.
const PERMIT_LASTS: Duration = Duration::from_secs(60 * 60);

/// Allows one trim. An erasure takes it back, since the same entries may be written again after that.
pub struct Permit(u64);

impl RedisLog {
    /// About how much of Redis's memory the stream takes.
    pub async fn memory(&self, session: &SessionId) -> Result<u64> {
        let usage = memory_usage(&self.link.stream_key.key(session));
        Ok(self.run::<Option<u64>>(&usage).await?.unwrap_or_default())
    }

    /// It replaces any other for the session.
    pub async fn permit(&self, session: &SessionId) -> Result<Permit> {
        let (number, mut set) = (fastrand::u64(..), redis::cmd("SET"));
        set.arg(self.permit_key(session)).arg(number).arg("PX").arg(PERMIT_LASTS.as_millis());
        self.run::<()>(&set).await.map(|()| Permit(number))
    }

    /// Removes the entries before `last`, if the permit holds, and the stream still begins with
    /// `first` and still has `last`, both unchanged.
    pub async fn trim(
        &self,
        session: &SessionId,
        Permit(number): Permit,
        first: &Verbatim,
        last: &Verbatim,
    ) -> Result<bool> {
        let mut script = self.script(include_str!("trim.lua"), session);
        script.arg(number);
        for entry in [first, last] {
            script.arg(entry.id.to_string()).arg(entry.fields.len());
            entry.fields.iter().for_each(|field| _ = script.arg(&field[..]));
        }
        Ok(self.long_command(&script).await? == Value::Int(1))
    }

    /// Removes the stream and its checkpoint, whether or not the session has an archive.
    pub async fn erase_live(&self, session: &SessionId) -> Result<()> {
        self.long_command(&self.script(ERASE, session)).await?;
        self.drop_checkpoint(session).await
    }

    /// One that is given the keys of the stream and of its permit.
    fn script(&self, source: &str, session: &SessionId) -> Cmd {
        let keys = [self.link.stream_key.key(session), self.permit_key(session)];
        redis::cmd("EVAL").arg(source).arg(keys.len()).arg(&keys).clone()
    }

    /// In a cluster, it has the stream's slot.
    fn permit_key(&self, session: &SessionId) -> String {
        let stream = self.link.stream_key.key(session);
        format!("{}:{{{}}}:{session}:permit", self.catalog_key, hash_tag(&stream))
    }
}
