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
    let checksum = reader.checksum();
    if let Some(known) = old.and_then(|old| old.arrival?.carried_to(checksum)) {
        return Ok(known);
    }
    let (archived_at, now) = (reader.archived_at(log, session).await?, unix_millis());
    Ok(Arrival { at: archived_at.map_or(now, |at| at.min(now)), log: checksum })
}
