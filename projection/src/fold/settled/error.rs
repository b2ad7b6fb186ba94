//! Why a fold gives no settled log.

use crate::entry::Fault;

/// Why a fold gives no settled log.
#[derive(Debug, thiserror::Error)]
pub enum NotSettled {
    /// The chat does not show the message that a copy was to end with.
    #[error("the chat shows no message with that id")]
    UnknownMessage,
    /// One of its events would be past a limit.
    #[error("an event of the settled log {0}")]
    OverLimit(Fault),
    /// It would not fold to the same conversation. The text says where they differ, and quotes neither.
    #[error("the settled log would differ in {0}")]
    Differs(String),
}

impl From<serde_json::Error> for NotSettled {
    fn from(_: serde_json::Error) -> Self {
        Self::Differs("a record that JSON cannot hold".into())
    }
}
