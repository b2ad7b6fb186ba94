//! The commands by which entries leave Redis.

use redis::Value;

use super::{RedisLog, pages::memory_usage};
use crate::{
    log::{Log, Result, Verbatim},
    session_id::SessionId,
};

/// Adding an entry fails for a key that holds no stream, and has Redis signal even a key that was gone.
const ERASE: &str = "redis.call('XLEN', KEYS[1]) \
                     redis.pcall('XADD', KEYS[1], '*', 'erased', '') \
                     redis.call('UNLINK', KEYS[1])";

impl RedisLog {
    /// About how much of Redis's memory the stream takes.
    pub async fn memory(&self, session: &SessionId) -> Result<u64> {
        let usage = memory_usage(&self.link.stream_key.key(session));
        Ok(self.run::<Option<u64>>(&usage).await?.unwrap_or_default())
    }

    /// Removes the entries before `last`, if the stream still begins with `first` and still has
    /// `last`, both unchanged.
    pub async fn trim(
        &self,
        session: &SessionId,
        first: &Verbatim,
        last: &Verbatim,
    ) -> Result<bool> {
        let mut script = redis::cmd("EVAL");
        script.arg(include_str!("trim.lua")).arg(1).arg(self.link.stream_key.key(session));
        for entry in [first, last] {
            script.arg(entry.id.to_string()).arg(entry.fields.len());
            entry.fields.iter().for_each(|field| _ = script.arg(&field[..]));
        }
        Ok(self.long_command(&script).await? == Value::Int(1))
    }

    /// Removes the stream and its checkpoint, whether or not the session has an archive.
    pub async fn erase_live(&self, session: &SessionId) -> Result<()> {
        let key = self.link.stream_key.key(session);
        self.long_command(redis::cmd("EVAL").arg(ERASE).arg(1).arg(key)).await?;
        self.drop_checkpoint(session).await
    }
}
