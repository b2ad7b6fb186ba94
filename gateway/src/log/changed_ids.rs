//! Follows a short stream that names the sessions that have changed. The index has one, and so has
//! the archive.
//!
//! Each read goes back as far as the last entry of the read before. If that one is gone or different,
//! the stream was trimmed past it or Redis lost it, and any session may have changed.

use crate::session_id::SessionId;

/// One entry of such a stream.
#[derive(Clone, PartialEq)]
pub struct ChangedIds {
    pub id: String,
    /// After a failover, another entry may come to have the same id.
    pub stamp: String,
    pub sessions: Vec<SessionId>,
}

impl ChangedIds {
    /// Such a stream keeps at least this many.
    pub const KEPT: usize = 200;
}

#[derive(Default)]
pub enum ChangeCursor {
    #[default]
    Unread,
    Empty,
    After(ChangedIds),
}

impl ChangeCursor {
    /// The id that the next read goes back to. With none, it only needs the newest entry.
    pub fn back_to(&self) -> Option<&str> {
        match self {
            Self::Unread => None,
            Self::Empty => Some("0-0"),
            Self::After(last) => Some(&last.id),
        }
    }

    /// Takes that read's entries, newest first, and gives the new ones. `None` if some may be missing.
    pub fn accept(&mut self, mut read: Vec<ChangedIds>) -> Option<Vec<ChangedIds>> {
        let next = read.first().cloned().map_or(Self::Empty, Self::After);
        let follows_on = match std::mem::replace(self, next) {
            Self::Unread => read.is_empty(),
            Self::Empty => read.len() < ChangedIds::KEPT,
            Self::After(last) => read.pop() == Some(last),
        };
        follows_on.then_some(read)
    }
}
