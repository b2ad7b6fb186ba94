//! The catalog: a hash from each archived session to the version of its manifest.
//!
//! The store has the truth, and a sweep fills the catalog from it. The catalog tells a reader that an
//! archive has changed or has lost its manifest, and which sessions can do without a store that is away.

use super::RedisLog;
use crate::{
    log::{Error, Result},
    session_id::SessionId,
};

/// No id begins with `!`.
const BEGUN: &str = "!begun";
const COMPLETE: &str = "!complete";

/// Gives the names whose versions were lower.
const RAISE: &str = "local raised = {} \
    for at = 1, #ARGV, 2 do \
      if tonumber(redis.call('HMGET', KEYS[1], ARGV[at])[1] or 0) < tonumber(ARGV[at + 1]) then \
        redis.call('HSET', KEYS[1], ARGV[at], ARGV[at + 1]) \
        raised[#raised + 1] = ARGV[at] \
      end \
    end \
    return raised";
const FINISH: &str = "if redis.call('HMGET', KEYS[1], ARGV[1])[1] == ARGV[2] then \
                      redis.call('HSET', KEYS[1], ARGV[3], 1) end";

/// What the catalog says of one session.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Listed {
    /// Its manifest has at least this version. 0 if it is not listed.
    pub version: u64,
    /// A session that is not listed has no archive.
    pub is_complete: bool,
}

impl RedisLog {
    pub async fn listed(&self, session: &SessionId) -> Result<Listed> {
        let mut get = redis::cmd("HMGET");
        get.arg(&self.catalog_key).arg(session.as_str()).arg(COMPLETE);
        let (version, complete): (Option<u64>, Option<u8>) = self.run(&get).await?;
        Ok(Listed { version: version.unwrap_or_default(), is_complete: complete.is_some() })
    }

    /// A user that may only read logs does without the catalog.
    pub async fn listed_if_allowed(&self, session: &SessionId) -> Result<Listed> {
        match self.listed(session).await {
            Err(Error::Refused(cause)) if cause.starts_with("NOPERM") => Ok(Listed::default()),
            listed => listed,
        }
    }

    /// For a command that has no archive to read, and would take the stream for the whole log.
    pub async fn check_unarchived(&self, session: &SessionId) -> Result<()> {
        let is_listed = self.listed_if_allowed(session).await?.version > 0;
        if is_listed { Err(Error::NeedsArchive) } else { Ok(()) }
    }

    /// Gives the sessions that were listed at a lower version, or not at all.
    pub async fn list(&self, versions: &[(SessionId, u64)]) -> Result<Vec<SessionId>> {
        let mut script = redis::cmd("EVAL");
        script.arg(RAISE).arg(1).arg(&self.catalog_key);
        versions
            .iter()
            .for_each(|(session, version)| _ = script.arg(session.as_str()).arg(version));
        let raised: Vec<String> = self.run(&script).await?;
        Ok(raised.iter().filter_map(|id| id.parse().ok()).collect())
    }

    /// Call it before every archived session is listed, and give its answer to `finish_catalog`.
    pub async fn begin_catalog(&self) -> Result<u64> {
        let pass = fastrand::u64(..);
        self.run::<()>(redis::cmd("HSET").arg(&self.catalog_key).arg(BEGUN).arg(pass)).await?;
        Ok(pass)
    }

    /// Marks the catalog as complete, unless Redis has lost it since that pass began.
    pub async fn finish_catalog(&self, pass: u64) -> Result<()> {
        let mut script = redis::cmd("EVAL");
        script.arg(FINISH).arg(1).arg(&self.catalog_key).arg(BEGUN).arg(pass).arg(COMPLETE);
        self.run(&script).await
    }
}
