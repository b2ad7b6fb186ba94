//! The outcome of a search for all the sessions with a prefix, which are then to be erased.

use std::collections::BTreeSet;

use futures_util::future::BoxFuture;

use super::Result;
use crate::session_id::SessionId;

pub struct Found<'a> {
    /// Those of which anything is left, or whose erasure was cut short.
    pub sessions: BTreeSet<SessionId>,
    /// To be awaited once they are erased. It fails if the search may have missed a session, or if
    /// a failover could still undo an erasure.
    pub confirmation: BoxFuture<'a, Result<()>>,
}
