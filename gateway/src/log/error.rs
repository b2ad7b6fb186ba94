//! Why a log could not be read or written.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("Redis is unreachable")]
    Unreachable,
    #[error("Redis refused: {0}")]
    Refused(String),
    #[error("the session's key holds something other than a stream")]
    NotAStream,
    #[error("the in-memory logs are full; raise `max-memory-log-size`, or use Redis")]
    Full,
    #[error("`page` is not a token that this route gave out")]
    BadPage,
    #[error(
        "the log does not have the entry that `after` names; if it had, it has since been trimmed, erased, purged or rewritten"
    )]
    AfterIsGone,
    #[error(
        "the log has several entries with the id that `after` names, so pass the `Foldgate-Next` of the page before"
    )]
    AfterIsAmbiguous,
    #[error("the log keeps changing while it is read")]
    Changing,
    #[error("a large read must wait for its turn")]
    Deferred,
    /// The cause is logged. It names the store, which is no business of a client's.
    #[error("the archive's store is unreachable, or refuses requests")]
    ArchiveAway,
    #[error("the archive cannot be read: {0}")]
    ArchiveDamaged(String),
    #[error("the session has had an archive, which takes the setting `archive-url` to reach")]
    NeedsArchive,
    #[error("the `archive-url` is not this deployment's to use: {0}")]
    WrongStore(String),
    #[error("a replica of Redis has yet to confirm the change, so a failover could undo it")]
    Unreplicated,
    #[error("Redis has changed a primary or is moving a slot, so a session may have been missed")]
    Rearranged,
    #[error("the session cannot be purged yet: a consumer group is behind")]
    GroupBehind,
    #[error("the session cannot be purged: its producer's ids leave too few below the last one")]
    TooFewIds,
    #[error("the gateway has met a fault of its own, which its log describes")]
    Panicked,
}

/// Makes an error of a panic in `work`, so that whoever waits for it still hears back.
pub async fn unless_it_panics<T, E: From<Error>>(
    work: impl Future<Output = std::result::Result<T, E>>,
) -> std::result::Result<T, E> {
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|_| Err(Error::Panicked.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_is_not_blamed_on_redis() {
        let outcome: Result<()> = unless_it_panics(async { panic!("on purpose") }).await;
        assert!(matches!(outcome, Err(Error::Panicked)));
    }
}
