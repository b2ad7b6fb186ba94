//! Replaces a log with its settled form.

use foldgate_projection::driver::Unfinished;

use super::{
    loader::FoldLoader,
    reader::Read,
    settling::{FreshFold, SettleError},
};
use crate::{
    clock::unix_millis,
    log::{self, EntryId, Erasure, Purging},
    refusal::Refusal,
    session_id::SessionId,
    user::User,
};

/// New entries do not spoil a try. A move, an erasure, a failover or another purge does.
const TRIES: usize = 8;

/// What the session's summary must say from now on.
pub struct Purged {
    pub at: u64,
    pub title: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum PurgeError {
    #[error("the session cannot be purged yet: {0}")]
    Unfinished(Unfinished),
    #[error(transparent)]
    Log(#[from] log::Error),
    #[error(transparent)]
    Failed(#[from] SettleError),
}

impl From<Refusal> for PurgeError {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Log(error) => Self::Log(error),
            refusal => Self::Failed(refusal.into()),
        }
    }
}

/// `None` if the session has no log.
pub async fn purge(
    loader: &FoldLoader,
    session: &SessionId,
    user: User,
) -> Result<Option<Purged>, PurgeError> {
    for _ in 0..TRIES {
        match try_purge(loader, session, user).await {
            Err(PurgeError::Log(log::Error::Changing)) => {}
            outcome => return outcome,
        }
    }
    Err(log::Error::Changing.into())
}

async fn try_purge(
    loader: &FoldLoader,
    session: &SessionId,
    user: User,
) -> Result<Option<Purged>, PurgeError> {
    let (log, streams) = (&*loader.log, loader.log.streams());
    let first = streams.entry_from(session, EntryId::START).await?;
    let fresh = FreshFold::load(loader, session, user).await?;
    let (fold, mut reader) = (fresh.fold(), fresh.reader.clone());
    let Some(last) = reader.last_id() else {
        streams.drop_checkpoint(session).await?;
        return Ok(None);
    };
    if last == EntryId::START {
        return Err(log::Error::NotAStream.into());
    } else if let Some(unfinished) = fold.unfinished() {
        return Err(PurgeError::Unfinished(unfinished));
    } else if fold.has_late_entries() {
        return Err(log::Error::Changing.into());
    }
    let title = fold.outline().title;
    let mut settled = fresh.settle(|fold| fold.settle()).await?;

    let (events, ends) = (std::mem::take(&mut settled.events), (last, reader.last_archived()));
    let writers_since =
        unix_millis().saturating_sub(loader.settings.stall_after.as_millis() as u64);
    let archived_at = reader.archived_at(log, session).await?;
    let mut purging = Purging::prepare(streams, session, events, ends, writers_since).await?;
    // By these, the log is no younger for its purge.
    if let Some(purge) = &mut purging.new.purge {
        (purge.replaced, purge.archived_at) = (Some(reader.checksum().short()), archived_at);
    }
    // The commit checks what `purging` has seen, so that must be of the log that was folded.
    if purging.first != first
        || Erasure::edition_of(purging.old.as_ref()) != reader.edition()
        || reader.next(log, session, Read::THOROUGH).await?.is_none()
    {
        return Err(log::Error::Changing.into());
    }
    let at = purging.new.edition().purged_at.unwrap_or_default();
    log.purge(session, purging).await?;
    Ok(Some(Purged { at, title }))
}
