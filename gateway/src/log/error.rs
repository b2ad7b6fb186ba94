//! Why a log could not be read or written.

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
    #[error("the log keeps changing while it is read")]
    Changing,
    /// The cause is logged. It names the store, which is no business of a client's.
    #[error("the archive's store is unreachable, or refuses requests")]
    ArchiveAway,
    #[error("the archive cannot be read: {0}")]
    ArchiveDamaged(String),
    #[error("the session has had an archive, which takes the setting `archive-url` to reach")]
    NeedsArchive,
}
