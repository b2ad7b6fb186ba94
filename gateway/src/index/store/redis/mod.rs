//! The index in four keys of Redis. They share the activity stream's slot in a cluster, so that one
//! script can write a change and announce it.

mod restored;
mod search;

use std::{
    collections::BTreeSet,
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use parking_lot::Mutex;
use redis::Cmd;
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::{
    Announcement, Changes, Commit, Lease, Range, RangeEnd, Record, Revision, Store, order,
};
use crate::{
    archive::Archive,
    log::{ChangedIds, Coverage, Error, RedisLog, Result, Streams},
    offload::offload_if,
    session_id::SessionId,
    settings::Settings,
    telemetry::METRICS,
};

/// Raise it when a record or the order changes its form. The index is then built anew, under other keys.
const FORMAT: u32 = 2;

/// How often a summary may change under [`Store::revise`]. A keeper writes one about once a second.
const TRIES: usize = 8;

/// A page of records is only this large if they have many labels or much `meta`.
const LARGE_PAGE: usize = 512 << 10;

const GIVE_UP_LEASE: &str = "#!lua flags=allow-oom\n\
    if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('UNLINK', KEYS[1]) end";
const IS_COMPLETE: &str = "return redis.call('GET', KEYS[1]) and redis.call('ZSCORE', KEYS[3], '!') \
                           and redis.call('HMGET', KEYS[2], '!built')[1]";

/// While a list is open, its replica asks for the changed ids more often than this.
const CHANGES_ARE_FRESH: Duration = Duration::from_millis(500);

/// As the scripts number them.
#[derive(Clone, Copy)]
enum IndexKey {
    Lease = 1,
    /// A hash by session. No id begins with `!`, so such fields are about the index itself.
    Records,
    Order,
    Changes,
    Activity,
}

pub struct RedisStore {
    redis: Arc<RedisLog>,
    archive: Option<Arc<Archive>>,
    /// The count of doubts about Redis at which erasures were last repeated.
    checked: tokio::sync::Mutex<u64>,
    settings: Arc<Settings>,
    keys: [String; 5],
    replica: String,
    completeness: Mutex<CompletenessCache>,
}

/// A host with no tracking may bill for each command, and an open list asks five times a second
/// whether the index is complete. While no summary changes, only the death of the keeper could change
/// that, so there the answer is kept for as long as a lease.
#[derive(Default)]
struct CompletenessCache {
    found_complete: Option<Instant>,
    found_no_change: Option<Instant>,
}

impl RedisStore {
    pub fn new(
        redis: Arc<RedisLog>,
        archive: Option<Arc<Archive>>,
        settings: Arc<Settings>,
    ) -> Self {
        // Deployments that read different logs of one Redis must not list each other's sessions.
        let logs = (FORMAT, &settings.stream_key, &settings.event_field);
        let name = xxh3_64(json!(logs).to_string().as_bytes()) as u32;
        let key =
            |part| format!("foldgate:index:{{{}}}:{name:08x}:{part}", settings.activity_hash_tag());
        let keys = [
            key("lease"),
            key("records"),
            key("order"),
            key("bulletins"),
            settings.activity_key.clone(),
        ];
        Self {
            redis,
            archive,
            checked: 0.into(),
            settings,
            keys,
            replica: format!("{:016x}", fastrand::u64(..)),
            completeness: Mutex::default(),
        }
    }

    fn key(&self, key: IndexKey) -> &str {
        &self.keys[key as usize - 1]
    }

    /// A script that is given every key, this replica's name and the length of a lease.
    fn keepers_script(&self, source: &str) -> Cmd {
        let mut script = redis::cmd("EVAL");
        script.arg(source).arg(self.keys.len()).arg(&self.keys);
        script.arg(&self.replica).arg(self.settings.index_lease.as_millis());
        script
    }

    /// `false` if the record changed between reading it and revising it.
    async fn try_to_revise(&self, session: &SessionId, revision: &Revision) -> Result<bool> {
        let mut get = redis::cmd("HMGET");
        get.arg(self.key(IndexKey::Records)).arg(session.as_str());
        let json = self.redis.run::<(Option<String>,)>(&get).await?.0.unwrap_or_default();
        let old: Option<Record> = serde_json::from_str(&json).ok();
        let new = old.clone().and_then(revision);
        let summary = old.map(|old| old.summary).unwrap_or_default();
        let keys = &self.keys[..IndexKey::Changes as usize];
        let mut script = redis::cmd("EVAL");
        script.arg(include_str!("revise.lua")).arg(keys.len()).arg(keys);
        script.arg(session.as_str()).arg(&json).arg(fastrand::u64(..)).arg(ChangedIds::KEPT);
        match new {
            Some(new) => script.arg(json!(new).to_string()),
            None => script.arg("").arg(order::members(session, &summary)),
        };
        self.redis.run(&script).await
    }

    async fn stored(&self, sessions: &[SessionId]) -> Result<Vec<Option<Record>>> {
        if sessions.is_empty() {
            return Ok(Vec::new());
        }
        let ids = Vec::from_iter(sessions.iter().map(SessionId::as_str));
        let records: Vec<Option<String>> =
            self.redis.run(redis::cmd("HMGET").arg(self.key(IndexKey::Records)).arg(ids)).await?;
        let is_heavy = records.iter().flatten().map(String::len).sum::<usize>() > LARGE_PAGE;
        let parse = |json: Option<String>| serde_json::from_str(&json?).ok();
        Ok(offload_if(is_heavy, move || records.into_iter().map(parse).collect()).await)
    }

    fn is_still_complete(&self) -> bool {
        let completeness = self.completeness.lock();
        self.redis.signals().coverage() == Coverage::None
            && completeness
                .found_complete
                .is_some_and(|at| at.elapsed() < self.settings.index_lease)
            && completeness.found_no_change.is_some_and(|at| at.elapsed() < CHANGES_ARE_FRESH)
    }

    fn announce(&self, announcement: &Announcement) -> Value {
        let most = self.settings.max_activity_entries.to_string();
        let mut command = vec![json!(announcement.session), json!(IndexKey::Activity as u8)];
        command.extend(["XADD", "MAXLEN", "~", &most, "*"].map(Value::from));
        command.extend(announcement.fields());
        command.into()
    }
}

#[async_trait]
impl Store for RedisStore {
    async fn take_lease(&self, stamp: &str) -> Result<Option<Lease>> {
        self.repeat_erasures().await?;
        let mut script = self.keepers_script(include_str!("lease.lua"));
        let lease: Option<(u64, Option<u8>)> =
            self.redis.run(script.arg(stamp).arg(ChangedIds::KEPT)).await?;
        Ok(lease.map(|(since, built)| Lease { since, is_built: built.is_some() }))
    }

    async fn commit(&self, stamp: &str, next: &str, changes: &Changes) -> Result<Commit> {
        let [records, order, changed_ids] =
            [IndexKey::Records, IndexKey::Order, IndexKey::Changes].map(|key| key as u8);
        // First, so that no record can come to say that something was announced which was not.
        let mut commands: Vec<_> =
            changes.announcements.iter().map(|it| self.announce(it)).collect();
        commands.extend(changes.members.iter().map(|(session, members, are_added)| {
            let name = if *are_added { "ZADD" } else { "ZREM" };
            let mut command = vec![json!(session), json!(order), json!(name)];
            for member in members {
                command.extend(are_added.then(|| json!("0")));
                command.push(json!(member));
            }
            command.into()
        }));
        commands.extend(changes.records.iter().map(|(session, record)| match record {
            Some(record) => json!([session, records, "HSET", session, json!(record).to_string()]),
            None => json!([session, records, "HDEL", session]),
        }));
        if !changes.shown.is_empty() {
            let sessions = Vec::from_iter(changes.shown.iter().map(SessionId::as_str)).join(" ");
            let most = ChangedIds::KEPT.to_string();
            commands.push(json!([
                "",
                changed_ids,
                "XADD",
                "MAXLEN",
                most,
                "*",
                "stamp",
                next,
                "sessions",
                sessions
            ]));
        }
        commands.extend(changes.is_built.then(|| json!(["", records, "HSET", "!built", "1"])));
        let mut script = self.keepers_script(include_str!("commit.lua"));
        let forgotten: Option<String> = self
            .redis
            .run(script.arg(stamp).arg(next).arg(Value::from(commands).to_string()))
            .await?;
        let Some(forgotten) = forgotten else { return Ok(Commit::Overtaken) };
        METRICS.announcements.increment(changes.announcements.len() as u64);
        Ok(Commit::Written { forgotten: forgotten.split(' ').flat_map(str::parse).collect() })
    }

    async fn revise(&self, session: &SessionId, revision: &Revision) -> Result<()> {
        for _ in 0..TRIES {
            match self.try_to_revise(session, revision).await {
                Ok(false) => {}
                Err(Error::Refused(cause)) if is_for_lack_of_rights(&cause) => return Ok(()),
                outcome => return outcome.map(drop),
            }
        }
        Err(Error::Changing)
    }

    async fn sessions(&self, prefix: &SessionId) -> Result<BTreeSet<SessionId>> {
        self.find(prefix).await
    }

    async fn give_up_lease(&self) -> Result<()> {
        self.redis.run(&self.keepers_script(GIVE_UP_LEASE)).await
    }

    async fn records(&self, sessions: &[SessionId]) -> Result<Vec<Option<Record>>> {
        self.repeat_erasures().await?;
        self.stored(sessions).await
    }

    async fn members(&self, ranges: &[Range], end: RangeEnd, count: usize) -> Result<Vec<String>> {
        self.repeat_erasures().await?;
        let mut script = redis::cmd("EVAL_RO");
        script.arg(include_str!("members.lua")).arg(1).arg(self.key(IndexKey::Order));
        script.arg(if end == RangeEnd::High { "high" } else { "low" }).arg(count);
        ranges.iter().for_each(|range| _ = script.arg(&range.above).arg(&range.below));
        self.redis.run(&script).await
    }

    async fn is_complete(&self) -> Result<bool> {
        if self.is_still_complete() {
            return Ok(true);
        }
        let keys = [IndexKey::Lease, IndexKey::Records, IndexKey::Order].map(|key| self.key(key));
        let mut script = redis::cmd("EVAL_RO");
        let is_complete: bool =
            self.redis.run(script.arg(IS_COMPLETE).arg(keys.len()).arg(&keys)).await?;
        self.completeness.lock().found_complete = is_complete.then(Instant::now);
        Ok(is_complete)
    }

    async fn changed_ids(&self, back_to: Option<&str>) -> Result<Vec<ChangedIds>> {
        let entries = self.redis.changed_ids(self.key(IndexKey::Changes), back_to).await?;
        if matches!(&entries[..], [only] if Some(&*only.id) == back_to) {
            self.completeness.lock().found_no_change = Some(Instant::now());
        } else {
            *self.completeness.lock() = CompletenessCache::default();
        }
        Ok(entries)
    }
}

/// Inside a script, each release of Redis has its own words for it.
fn is_for_lack_of_rights(refusal: &str) -> bool {
    ["NOPERM", "The user executing the script", "ACL failure"].iter().any(|it| refusal.contains(it))
}
