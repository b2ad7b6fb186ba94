//! What the archive's objects are called. This is a stored format.

use xxhash_rust::xxh3::xxh3_64;

use crate::{log::Edition, session_id::SessionId};

/// Says whose the store is, and shows that it is there even when it holds no session.
pub const IDENTITY: &str = "identity.json";
/// What a store that was begun by 0.2 has in its place, until it is adopted.
pub const MARKER: &str = "archive.json";
pub const SIGN_OF_LIFE: &str = "keeper.json";
pub const SESSIONS: &str = "sessions";
pub const ERASURES: &str = "erasures";
pub const TRIALS: &str = "trials";
const PURGE: &str = ".purge";
const CHECKPOINT: &str = ".checkpoint";

pub fn trial() -> String {
    format!("{TRIALS}/{:016x}", fastrand::u64(..))
}

pub fn folder(session: &SessionId) -> String {
    format!("{SESSIONS}/{}", folder_name(session))
}

/// The hash makes a plain name of `..`, and keeps ids apart on a disk that ignores case. A `|` would
/// be escaped, which could make the name too long for a file's.
fn folder_name(session: &SessionId) -> String {
    format!("{}.{:08x}", folder_start(session), xxh3_64(session.as_str().as_bytes()) as u32)
}

/// What the names of the folders of the sessions with this prefix begin with.
pub fn folder_start(prefix: &SessionId) -> String {
    prefix.as_str().replace('|', "!")
}

pub fn session_of(folder: &str) -> Option<SessionId> {
    let session = folder.rsplit_once('.')?.0.replace('!', "|").parse().ok()?;
    (folder_name(&session) == folder).then_some(session)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Removal {
    Erasure,
    Purge,
}

/// An empty object in `ERASURES`. Its name sorts by the time, in Unix milliseconds.
pub fn removal(removal: Removal, at: u64, session: &SessionId) -> String {
    let ending = if removal == Removal::Purge { PURGE } else { "" };
    format!("{ERASURES}/{}{}{ending}", erasures_from(at), folder_name(session))
}

/// What the names of that time's erasures begin with.
pub fn erasures_from(at: u64) -> String {
    format!("{at:014}-")
}

pub fn removal_of(name: &str) -> Option<(Removal, u64, SessionId)> {
    let purge = name.strip_suffix(PURGE);
    let (at, folder) = purge.unwrap_or(name).split_once('-')?;
    let removal = if purge.is_some() { Removal::Purge } else { Removal::Erasure };
    Some((removal, at.parse().ok()?, session_of(folder)?))
}

pub fn manifest(version: u64) -> String {
    format!("{version:08}.json")
}

/// Names sort in the order of the log. Two archivers never choose the same one.
pub fn segment(nth: usize, version: u64) -> String {
    format!("{nth:06}-{version}-{:016x}.jsonl.zst", fastrand::u64(..))
}

/// It says which of the session's logs its text is from, so the name alone tells when it must go.
pub fn checkpoint(Edition { erased_at, purged_at }: Edition) -> String {
    format!("{}-{}{CHECKPOINT}", erased_at.unwrap_or(0), purged_at.unwrap_or(0))
}

/// An object in a session's folder.
#[derive(Clone, Copy, PartialEq)]
pub enum Object {
    Manifest(u64),
    /// With the version of the manifest that it was written for.
    Segment(u64),
    Checkpoint(Edition),
}

impl Object {
    /// `None` for a name that is none of Foldgate's.
    pub fn named(name: &str) -> Option<Self> {
        if let Some(version) = name.strip_suffix(".json") {
            return version.parse().ok().filter(|it| manifest(*it) == name).map(Self::Manifest);
        }
        if let Some(times) = name.strip_suffix(CHECKPOINT) {
            let time = |text: &str| Some(Some(text.parse().ok()?).filter(|time| *time > 0));
            let (erased, purged) = times.split_once('-')?;
            let edition = Edition { erased_at: time(erased)?, purged_at: time(purged)? };
            return Some(Self::Checkpoint(edition));
        }
        name.strip_suffix(".jsonl.zst")?.split('-').nth(1)?.parse().ok().map(Self::Segment)
    }
}
