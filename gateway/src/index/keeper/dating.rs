//! Dates a log that has just been read to its end.

use crate::{
    clock::unix_millis,
    folding::LogReader,
    index::record::{Arrival, Record},
    log::{Log, Result},
    session_id::SessionId,
};

/// It goes by the old record if that is of the same log, else by the archive's store, and else it is now.
pub async fn arrival(
    old: Option<&Record>,
    reader: &LogReader,
    log: &dyn Log,
    session: &SessionId,
) -> Result<Arrival> {
    let (checksum, old) = (reader.checksum(), old.and_then(|old| old.arrival));
    if let Some(known) = old.and_then(|old| old.carried_to(checksum)) {
        return Ok(known);
    }
    // A log that has lost its stream ends in an older segment, but its session is no older for that.
    let stored =
        reader.archived_at(log, session).await?.map(|at| at.max(old.map_or(0, |it| it.at)));
    Ok(Arrival { at: stored.unwrap_or(u64::MAX).min(unix_millis()), log: checksum })
}
