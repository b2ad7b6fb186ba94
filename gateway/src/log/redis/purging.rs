//! The commands of a purge. They work on a full Redis.

use redis::Value;

use super::{RedisLog, record::hash_of};
use crate::{
    log::{Entry, EntryId, Error, Replacement, Result},
    offload::offload,
    session_id::SessionId,
};

const REPLACE: &str = concat!(
    "#!lua flags=allow-oom\n",
    include_str!("groups.lua"),
    include_str!("record.lua"),
    include_str!("replaceable.lua"),
    include_str!("replace.lua")
);
const IS_BEHIND: &str = concat!(
    "#!lua flags=allow-oom\n",
    include_str!("groups.lua"),
    include_str!("replaceable.lua"),
    "local found = survey(KEYS[1], KEYS[2], KEYS[3], ARGV[1]) return found.err and found or found.is_behind"
);

impl RedisLog {
    /// Fails if the entries up to this one may not be replaced, or this user could not do it.
    pub async fn check_replaceable(&self, session: &SessionId, through: EntryId) -> Result<()> {
        let is_behind = self.run(self.script(IS_BEHIND, session).arg(through.to_string())).await?;
        if is_behind { Err(Error::GroupBehind) } else { Ok(()) }
    }

    pub(super) async fn replace_entries(
        &self,
        session: &SessionId,
        Replacement { old, new, first, last, entries }: Replacement<'_>,
    ) -> Result<bool> {
        let text = |id: Option<EntryId>| id.map(|id| id.to_string()).unwrap_or_default();
        let mut script = self.record_script(REPLACE, session, old, new);
        for seen in [first, last] {
            script.arg(text(seen.map(|entry| entry.id)));
            script.arg(hash_of(seen.and_then(|entry| entry.event.as_deref())));
        }
        script.arg(text(entries.last().map(|entry| entry.id)));
        script.arg(Entry::PURGED_AT).arg(new.edition().purged_at.unwrap_or_default());
        let script = offload(move || {
            for entry in entries {
                script.arg(entry.id.to_string()).arg(entry.fields.len());
                entry.fields.iter().for_each(|field| _ = script.arg(&field[..]));
            }
            script
        });
        match self.long_command(&script.await).await? {
            Value::Int(2) => Err(Error::GroupBehind),
            reply => Ok(reply == Value::Int(1)),
        }
    }
}
