//! Whether a log must move before it is quiet: because it is large, or will expire.

use std::{
    sync::Once,
    time::{Duration, Instant},
};

use super::Archive;
use crate::{
    log::{Coverage, Entry, EntryId, Error, Result, Streams, read_to_end},
    session_id::SessionId,
    settings::bytes,
};

/// A log moves when half of its time to live is left, which allows for an outage of the store. It
/// never waits until less than this is.
const LEAST_LEFT: Duration = Duration::from_secs(10);
/// From this long before it expires, a log is moved again and again, for the entries that still come.
const LAST_CALL: Duration = Duration::from_secs(1);
/// About what Redis takes for an entry beside its event.
const BYTES_PER_ENTRY: u64 = 32;

/// What has been measured of one stream since it last moved.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub is_large: bool,
    /// When it must move, if it has a time to live.
    pub expiry_nears_at: Option<Instant>,
    pub last_call: Option<Instant>,
    longest_to_live: Duration,
    /// Where Redis does not give a key's size: the sum of the entries so far, and the last of them.
    counted: (u64, Option<EntryId>),
}

impl Usage {
    pub fn after_move(self) -> Self {
        Self { counted: Default::default(), ..self }
    }
}

impl Archive {
    /// How soon to ask again for the time to live of a log that has not changed. `None` with
    /// tracking, which says when one has been set.
    pub fn pace_of_expiry_checks(&self) -> Option<Duration> {
        (self.redis.signals().coverage() == Coverage::None).then_some(self.settings.slowest_sweep)
    }

    pub async fn measure_life(&self, session: &SessionId, usage: &mut Usage) -> Result<()> {
        let left = match self.redis.expires_in(session).await {
            Err(Error::Refused(cause)) if cause.starts_with("NOPERM") => {
                static WARNING: Once = Once::new();
                WARNING.call_once(|| {
                    tracing::warn!("Redis refuses PTTL, so a log may expire before it is archived");
                });
                None
            }
            left => left?,
        };
        usage.longest_to_live = left.map_or(Duration::ZERO, |left| left.max(usage.longest_to_live));
        let margin = LEAST_LEFT.max(usage.longest_to_live / 2);
        let before_expiry = |margin| Instant::now().checked_add(left?.saturating_sub(margin));
        (usage.expiry_nears_at, usage.last_call) =
            (before_expiry(margin), before_expiry(LAST_CALL));
        Ok(())
    }

    pub async fn measure_size(&self, session: &SessionId, usage: &mut Usage) -> Result<()> {
        let size = match self.redis.memory(session).await? {
            Some(size) => size,
            None => {
                let from = usage.counted.1.map_or(EntryId::START, EntryId::successor);
                let add = |(size, last): &mut (u64, Option<EntryId>), entry: Entry| {
                    (*size, *last) =
                        (*size + entry.bytes() as u64 + BYTES_PER_ENTRY, Some(entry.id));
                };
                usage.counted =
                    match read_to_end(&*self.redis, session, from, usage.counted, add).await {
                        Err(Error::NotAStream) => Default::default(),
                        counted => counted?,
                    };
                usage.counted.0
            }
        };
        // A key that holds no stream has no length.
        usage.is_large = size > bytes(self.settings.archive_size) as u64
            && self.redis.length(session).await? > 1;
        Ok(())
    }
}
