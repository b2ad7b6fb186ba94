//! The commands by which entries move out of Redis. They work on a full Redis, since they are what frees it.

use std::time::Duration;

use redis::{Cmd, Value};

use super::{RedisLog, pages::memory_usage};
use crate::{
    log::{EntryId, Error, Head, RawEntry, Result},
    session_id::SessionId,
    settings::hash_tag,
};

const SET_PERMIT: &str =
    "#!lua flags=allow-oom\nredis.call('SET', KEYS[3], ARGV[1], 'PX', ARGV[2])";
const KEEP_PERMIT: &str = "#!lua flags=allow-oom\n\
    redis.call('SET', KEYS[3], ARGV[1], 'PX', ARGV[2], 'NX') return redis.call('GET', KEYS[3])";
const TRIM: &str =
    concat!("#!lua flags=allow-oom\n", include_str!("groups.lua"), include_str!("trim.lua"));
const NEEDED: &str = concat!(include_str!("groups.lua"), "return unless_needed(KEYS[1], ARGV[1])");
const NOTE_IF_LEFT: &str =
    concat!("#!lua flags=allow-oom\n", include_str!("groups.lua"), include_str!("note.lua"));
/// A move that takes longer is finished by the next.
const PERMIT_LASTS: Duration = Duration::from_secs(60 * 60);

/// Allows one trim. An erasure takes it back, since the same entries may be written again after that.
pub struct Permit(u64);

/// What a move has put in the archive.
pub struct Trim<'a> {
    pub permit: Permit,
    /// The stream's first entry, and the last that is archived.
    pub first: &'a RawEntry,
    pub last: &'a RawEntry,
    /// The entries from this one on stay.
    pub keep_from: EntryId,
    /// The version of the manifest, to leave as a [note](RedisLog::has_left).
    pub version: u64,
}

impl RedisLog {
    /// About how much of Redis's memory the stream takes. `None` if Redis will not say.
    pub async fn memory(&self, session: &SessionId) -> Result<Option<u64>> {
        match self.run::<Option<u64>>(&memory_usage(&self.link.key(session))).await {
            Err(Error::Refused(_)) => Ok(None),
            usage => Ok(Some(usage?.unwrap_or_default())),
        }
    }

    /// `None` if the stream has no time to live.
    pub async fn expires_in(&self, session: &SessionId) -> Result<Option<Duration>> {
        let millis: i64 = self.run(redis::cmd("PTTL").arg(self.link.key(session))).await?;
        Ok(millis.try_into().ok().map(Duration::from_millis))
    }

    /// The entry from which consumer groups still need the stream, if it has any.
    pub async fn needed_by_groups(&self, session: &SessionId) -> Result<Option<EntryId>> {
        let id: String =
            self.run(self.script(NEEDED, session).arg(EntryId::LAST.to_string())).await?;
        Ok(id.parse().ok().filter(|id| *id != EntryId::LAST))
    }

    /// It replaces any other for the session.
    pub async fn permit(&self, session: &SessionId) -> Result<Permit> {
        let (number, mut script) = (fastrand::u64(..), self.script(SET_PERMIT, session));
        self.run::<()>(script.arg(number).arg(PERMIT_LASTS.as_millis())).await?;
        Ok(Permit(number))
    }

    /// What the permit's key holds, for an erasure to see that no move has begun or ended since. If it held
    /// nothing, it gets a mark that is no number, so that `amend.lua` can tell that from a move's permit.
    pub async fn watch_permit(&self, session: &SessionId) -> Result<String> {
        let mark = format!("no move {}", fastrand::u64(..));
        self.run(self.script(KEEP_PERMIT, session).arg(mark).arg(PERMIT_LASTS.as_millis())).await
    }

    /// Removes the entries that neither `keep_from` nor a consumer group keeps, if the permit holds, and
    /// the stream still begins with `first` and still has `last`, both unchanged.
    pub async fn trim(&self, session: &SessionId, trim: Trim<'_>) -> Result<bool> {
        let Trim { permit: Permit(number), first, last, keep_from, version } = trim;
        let note = if first.id.time().is_none() { version.to_string() } else { String::new() };
        let mut script = self.script(TRIM, session);
        script.arg(number).arg(keep_from.min(last.id.without_era()).to_string()).arg(note);
        for entry in [first, last] {
            script.arg(entry.id.to_string()).arg(entry.fields.len());
            entry.fields.iter().for_each(|field| _ = script.arg(&field[..]));
        }
        Ok(self.long_command(&script).await? == Value::Int(1))
    }

    /// Whether the stream that this version of the archive ends in has been trimmed, or has gone. A whole
    /// stream is then another one, even if a producer has given it the same ids and entries. A failover
    /// that brings the old stream back takes this note away. Ids that are times never repeat, and get none.
    pub async fn has_left(&self, session: &SessionId, version: u64) -> Result<bool> {
        let [.., note] = self.keys(session);
        let noted = self.run_if_allowed::<Option<u64>>(redis::cmd("GET").arg(note)).await?;
        Ok(noted == Some(version))
    }

    /// Leaves that note, if the stream is gone or still has this head, a trimmed one. A move by 0.2 left
    /// none. Erased entries that were removed from the stream do not count as a trim.
    pub async fn note_if_left(&self, session: &SessionId, version: u64, head: Head) -> Result<()> {
        let trimmed_to = head.first.filter(|_| head.removed > 0).map(|id| id.to_string());
        let mut script = self.script(NOTE_IF_LEFT, session);
        self.run(script.arg(version).arg(trimmed_to.unwrap_or_default())).await
    }

    /// One that is given the session's [keys](Self::keys).
    pub(super) fn script(&self, source: &str, session: &SessionId) -> Cmd {
        let keys = self.keys(session);
        redis::cmd("EVAL").arg(source).arg(keys.len()).arg(&keys).clone()
    }

    /// Those of the stream, the record of its erasure, its permit and its note. In a cluster they have
    /// one slot, so they change together and go back together.
    pub(super) fn keys(&self, session: &SessionId) -> [String; 4] {
        let stream = self.link.key(session);
        let (tag, catalog) = (hash_tag(&stream), &self.catalog_key);
        // The producer libraries make this name too.
        let record = format!("foldgate:archive:erased:{{{tag}}}:{stream}");
        let [permit, note] =
            ["permit", "left"].map(|it| format!("{catalog}:{{{tag}}}:{session}:{it}"));
        [stream, record, permit, note]
    }
}
