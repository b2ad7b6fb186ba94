//! Why a request cannot be served just now.

use foldgate_projection::driver::{End, EndReason};

use crate::log;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Refusal {
    #[error("this replica is shutting down")]
    Draining,
    #[error("this replica has reached its `{0}` limit")]
    Limit(&'static str),
    #[error(
        "this replica has reached its `max-viewers` limit, which its limit on open files lowers to {0}"
    )]
    OpenFiles(usize),
    #[error(
        "this replica is receiving as many large bodies as its `max-request-size` leaves room for"
    )]
    RequestBodies,
    #[error("other large views kept this one waiting for the whole `request-timeout`")]
    Renderings,
    #[error(
        "entries of this log waited behind a hole in its numbering for the whole `request-timeout`"
    )]
    Hole,
    #[error(transparent)]
    Log(#[from] log::Error),
}

impl Refusal {
    pub const COLD_LOADS: &str = "max-cold-loads";

    /// As a stream's last frame.
    pub fn to_end(&self) -> End {
        let is_draining = matches!(self, Self::Draining);
        let reason = if is_draining { EndReason::Draining } else { EndReason::Unavailable };
        End::new(reason, Some(self.to_string()))
    }
}
