//! What connections of every sort ask of a server, and how they take a refusal.

use redis::{Cmd, RedisResult, Value};

/// After this, the server signals the next change to each key that the connection reads.
pub(super) fn track() -> Cmd {
    redis::cmd("CLIENT").arg("TRACKING").arg("ON").clone()
}

/// A server that answers "no" is a working server.
pub(super) fn refusal_as_none(reply: RedisResult<Value>) -> RedisResult<Option<Value>> {
    match reply {
        Err(error)
            if error.code().is_some_and(|code| {
                !matches!(code, "LOADING" | "NOAUTH" | "BUSY" | "MASTERDOWN")
            }) =>
        {
            Ok(None)
        }
        reply => reply.map(Some),
    }
}
