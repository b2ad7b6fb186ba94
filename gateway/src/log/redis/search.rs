//! Finds all that Redis has of the sessions with a prefix. It does not go by the index, which may be behind.

use std::collections::BTreeSet;

use futures_util::{
    FutureExt, StreamExt, TryStreamExt,
    future::{BoxFuture, try_join_all},
    stream,
};

use super::{RedisLog, primaries::Primaries};
use crate::{
    log::{Access, Error, Found, Result},
    session_id::SessionId,
};

const FIELDS_PER_PAGE: usize = 1000;
const TYPES_AT_ONCE: usize = 64;

/// The sessions that Redis knows of, by how it does.
#[derive(Default)]
pub struct Traces {
    /// They have a stream or a checkpoint.
    pub held: BTreeSet<SessionId>,
    /// They have the record of an erasure or a purge.
    pub recorded: BTreeSet<SessionId>,
    /// The catalog has them.
    pub listed: BTreeSet<SessionId>,
}

/// What a key's name says that it is. Patterns may overlap, so it can be more than one.
struct Names {
    stream: Option<SessionId>,
    checkpoint: Option<SessionId>,
    record: Option<SessionId>,
}

impl RedisLog {
    /// For a replica with no archive.
    pub(super) async fn find_unarchived(&self, prefix: &SessionId) -> Result<Found<'_>> {
        let primaries = Primaries::open(&self.link).await?;
        let Traces { mut held, listed, .. } = self.traces(&primaries, prefix).await?;
        // Their erasure fails, and says why.
        held.extend(listed);
        let confirmation = async move {
            if self.named_store().await?.is_some() && !self.is_catalog_complete().await? {
                return Err(Error::NeedsArchive);
            }
            // Even if nothing was found, since an earlier request may have given up this wait.
            let waits = primaries.routes().into_iter().map(|route| self.until_replicated(route));
            try_join_all(Vec::from_iter(waits)).await?;
            primaries.check_unchanged().await
        };
        Ok(Found { sessions: held, confirmation: confirmation.boxed() })
    }

    /// For a replica with an archive. What comes with them is a [`Found::confirmation`].
    pub async fn find_traces(
        &self,
        prefix: &SessionId,
    ) -> Result<(Traces, BoxFuture<'_, Result<()>>)> {
        let primaries = Primaries::open(&self.link).await?;
        let traces = self.traces(&primaries, prefix).await?;
        Ok((traces, async move { primaries.check_unchanged().await }.boxed()))
    }

    /// The sessions with this prefix that are fields of a hash.
    pub async fn fields_under(&self, key: &str, prefix: &SessionId) -> Result<BTreeSet<SessionId>> {
        let (mut sessions, mut cursor) = (BTreeSet::new(), 0);
        loop {
            let mut scan = redis::cmd("HSCAN");
            scan.arg(key).arg(cursor).arg("MATCH").arg(format!("{prefix}*"));
            let (next, fields): (u64, Vec<(String, Vec<u8>)>) =
                self.run(scan.arg("COUNT").arg(FIELDS_PER_PAGE)).await?;
            sessions.extend(fields.iter().filter_map(|(field, _)| field.parse().ok()));
            if next == 0 {
                return Ok(sessions);
            }
            cursor = next;
        }
    }

    async fn traces(&self, primaries: &Primaries<'_>, prefix: &SessionId) -> Result<Traces> {
        let settings = &self.link.settings;
        let is_wanted = |session: &SessionId| session.as_str().starts_with(prefix.as_str());
        let pick = |key: &[u8]| {
            let stream = self.link.session_of(key).filter(is_wanted);
            let checkpoint = settings.checkpoint_key.session(key).filter(is_wanted);
            let record = self.session_of_record(key).filter(is_wanted);
            (stream.is_some() || checkpoint.is_some() || record.is_some()).then_some(Names {
                stream,
                checkpoint,
                record,
            })
        };
        let (mut traces, mut streams) = (Traces::default(), BTreeSet::new());
        // One pass serves for every sort of key. No character of an id is special in a pattern.
        for names in primaries.scan(&format!("*{prefix}*"), pick).await? {
            streams.extend(names.stream);
            traces.held.extend(names.checkpoint);
            traces.recorded.extend(names.record);
        }
        // A `stream-key` that ends in the id fits other keys too, such as `chat:alice:1:settings`.
        if settings.stream_key.parts(prefix).last() == Some(&"") {
            let checks = stream::iter(streams).map(|session| self.unless_another_type(session));
            let checked: Vec<_> = checks.buffer_unordered(TYPES_AT_ONCE).try_collect().await?;
            streams = checked.into_iter().flatten().collect();
        }
        traces.held.extend(streams);
        traces.listed = self.fields_under(&self.catalog_key, prefix).await?;
        Ok(traces)
    }

    async fn unless_another_type(&self, session: SessionId) -> Result<Option<SessionId>> {
        let length = redis::cmd("XLEN").arg(self.link.key(&session)).clone();
        match self.link.request(async |it| it.get(Access::Bulk).command(&length).await).await {
            Err(Error::NotAStream) => Ok(None),
            length => length.map(|_| Some(session)),
        }
    }

    /// A record's key ends in its stream's, after a hash tag that may be any text.
    fn session_of_record(&self, key: &[u8]) -> Option<SessionId> {
        let key = str::from_utf8(key).ok()?;
        let streams = key.match_indices("}:").map(|(at, end)| &key[at + end.len()..]);
        let mut sessions = streams.filter_map(|stream| self.link.session_of(stream.as_bytes()));
        sessions.find(|session| matches!(self.keys(session), [_, record, ..] if record == key))
    }
}
