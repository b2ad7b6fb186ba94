//! The catalog: a hash from each archived session to the version of its manifest.
//!
//! The store has the truth, and a listing of it fills the catalog. The catalog tells a reader that an
//! archive has changed or has lost its manifest, and which sessions can do without a store that is away.
//! It also names the store.

use redis::Cmd;

use super::RedisLog;
use crate::{
    log::{Error, Result, Streams},
    session_id::SessionId,
};

/// No id begins with `!`.
const BEGUN: &str = "!begun";
const COMPLETE: &str = "!complete";
const STORE: &str = "!store";

/// Gives the names whose versions were lower, and adds them to the stream of moves.
const RAISE: &str = "#!lua flags=allow-oom\n\
    local raised = {} \
    for at = 1, #ARGV, 2 do \
      if tonumber(redis.call('HMGET', KEYS[1], ARGV[at])[1] or 0) < tonumber(ARGV[at + 1]) then \
        redis.call('HSET', KEYS[1], ARGV[at], ARGV[at + 1]) \
        redis.call('XADD', KEYS[2], 'MAXLEN', '~', 4096, '*', 'session', ARGV[at]) \
        raised[#raised + 1] = ARGV[at] \
      end \
    end \
    return raised";
const SET: &str = "redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])";
const SET_IF_ABSENT: &str = "local known = redis.call('HMGET', KEYS[1], ARGV[1])[1] \
                             if not known then redis.call('HSET', KEYS[1], ARGV[1], ARGV[2]) end \
                             return known or ARGV[2]";
const FINISH: &str = "if redis.call('HMGET', KEYS[1], ARGV[1])[1] == ARGV[2] then \
                      redis.call('HSET', KEYS[1], ARGV[3], 1) end";
const OWE: &str = "#!lua flags=allow-oom\nredis.call('HSET', KEYS[1], ARGV[1], 1)";
const SETTLE: &str = "#!lua flags=allow-oom\nredis.call('HDEL', KEYS[1], ARGV[1])";
const OWED_AT_ONCE: usize = 10_000;

/// How many listed sessions are enough to tell a deployment's store from another.
const SAMPLE: usize = 16;
const SAMPLED_PAGES: usize = 100;

/// What the catalog says of one session.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Listed {
    /// Its manifest has at least this version. 0 if it is not listed.
    pub version: u64,
    /// A session that is not listed has no archive.
    pub is_complete: bool,
}

impl RedisLog {
    /// A user that may only read logs does without the catalog.
    pub async fn listed(&self, session: &SessionId) -> Result<Listed> {
        let (version, complete): (Option<u64>, Option<u8>) =
            self.run_if_allowed(&self.fields(&[session.as_str(), COMPLETE])).await?;
        Ok(Listed { version: version.unwrap_or_default(), is_complete: complete.is_some() })
    }

    /// For a reader that has no archive, and would take the stream for the whole log.
    pub async fn check_unarchived(&self, session: &SessionId) -> Result<()> {
        if self.listed(session).await?.version > 0 { Err(Error::NeedsArchive) } else { Ok(()) }
    }

    pub async fn is_catalog_complete(&self) -> Result<bool> {
        let mut get = redis::cmd("HMGET");
        let (mark,): (Option<u8>,) = self.run(get.arg(&self.catalog_key).arg(COMPLETE)).await?;
        Ok(mark.is_some())
    }

    /// Gives the sessions that were listed at a lower version, or not at all.
    pub async fn list(&self, versions: &[(SessionId, u64)]) -> Result<Vec<SessionId>> {
        let mut script = redis::cmd("EVAL");
        script.arg(RAISE).arg(2).arg(&self.catalog_key).arg(self.moves_key());
        versions
            .iter()
            .for_each(|(session, version)| _ = script.arg(session.as_str()).arg(version));
        let raised: Vec<String> = self.run(&script).await?;
        Ok(raised.iter().filter_map(|id| id.parse().ok()).collect())
    }

    /// A few of the listed sessions.
    pub async fn some_listed(&self) -> Result<Vec<SessionId>> {
        let mut sample = redis::cmd("HRANDFIELD");
        let sample = self.run_if_allowed(sample.arg(&self.catalog_key).arg(SAMPLE)).await?;
        if let Some::<Vec<String>>(fields) = sample {
            return Ok(fields.iter().filter_map(|field| field.parse().ok()).collect());
        }
        // A user without that right can still find those whose streams have not expired.
        let (mut listed, mut page) = (Vec::new(), None);
        for _ in 0..SAMPLED_PAGES {
            let listing = self.sessions(page.as_deref()).await?;
            let ids = listing.sessions.iter().map(SessionId::as_str).chain([BEGUN]);
            let versions: Vec<Option<u64>> = self.run(&self.fields(&Vec::from_iter(ids))).await?;
            let found = listing.sessions.into_iter().zip(versions);
            listed.extend(found.filter_map(|(session, version)| version.and(Some(session))));
            page = listing.next;
            if page.is_none() || listed.len() >= SAMPLE {
                break;
            }
        }
        listed.truncate(SAMPLE);
        Ok(listed)
    }

    /// The identity of the deployment's store.
    pub async fn named_store(&self) -> Result<Option<String>> {
        let (store,) = self.run_if_allowed(&self.fields(&[STORE])).await?;
        Ok(store)
    }

    /// Names this one unless another is named, and gives the one that then is.
    pub async fn name_store(&self, identity: &str) -> Result<String> {
        self.run(self.catalog_script(SET_IF_ABSENT).arg(STORE).arg(identity)).await
    }

    /// Call it before every archived session is listed, and give its answer to `finish_catalog`.
    pub async fn begin_catalog(&self) -> Result<u64> {
        let pass = fastrand::u64(..);
        self.run::<()>(self.catalog_script(SET).arg(BEGUN).arg(pass)).await?;
        Ok(pass)
    }

    /// Marks the catalog as complete, unless it has been lost or doubted since that pass began.
    pub async fn finish_catalog(&self, pass: u64) -> Result<()> {
        self.run(self.catalog_script(FINISH).arg(BEGUN).arg(pass).arg(COMPLETE)).await
    }

    /// Takes that mark away, until the store has been listed again.
    pub async fn doubt_catalog(&self) -> Result<()> {
        self.run(redis::cmd("HDEL").arg(&self.catalog_key).arg(BEGUN).arg(COMPLETE)).await
    }

    /// Notes that the store has yet to take the session's tombstone, or that it no longer has to.
    pub async fn set_owed(&self, session: &SessionId, is_owed: bool) -> Result<()> {
        let mut script = redis::cmd("EVAL");
        script.arg(if is_owed { OWE } else { SETTLE }).arg(1).arg(self.owed_key());
        self.run(script.arg(session.as_str())).await
    }

    pub async fn is_owed(&self, session: &SessionId) -> Result<bool> {
        let mut get = redis::cmd("HMGET");
        let (note,): (Option<u8>,) =
            self.run(get.arg(self.owed_key()).arg(session.as_str())).await?;
        Ok(note.is_some())
    }

    /// The sessions that are noted so, or many of them.
    pub async fn owed(&self) -> Result<Vec<SessionId>> {
        let mut sample = redis::cmd("HRANDFIELD");
        let fields: Vec<String> =
            self.run_if_allowed(sample.arg(self.owed_key()).arg(OWED_AT_ONCE)).await?;
        Ok(fields.iter().filter_map(|field| field.parse().ok()).collect())
    }

    fn owed_key(&self) -> String {
        format!("{}:owed", self.catalog_key)
    }

    fn fields(&self, names: &[&str]) -> Cmd {
        redis::cmd("HMGET").arg(&self.catalog_key).arg(names).clone()
    }

    /// Moves and erasures write the catalog, and must work on a full Redis.
    fn catalog_script(&self, source: &str) -> Cmd {
        let source = format!("#!lua flags=allow-oom\n{source}");
        redis::cmd("EVAL").arg(source).arg(1).arg(&self.catalog_key).clone()
    }
}
