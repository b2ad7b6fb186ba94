//! A server that a failover has left behind goes on answering, with logs that have stopped.

use redis::{ErrorKind, RedisResult, Value};

use super::{commands::refusal_as_none, connections::Connection};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Primary,
    Replica,
}

impl Role {
    /// `None` if the server will not say. Fails if it is a replica that hears nothing.
    pub async fn of(connection: Connection) -> RedisResult<Option<Self>> {
        let Some(Value::Array(reply)) =
            refusal_as_none(connection.command(&redis::cmd("ROLE")).await)?
        else {
            return Ok(None);
        };
        let says = |index, word: &str| reply.get(index) == Some(&Value::BulkString(word.into()));
        match (says(0, "slave"), says(3, "connected")) {
            (false, _) => Ok(Some(Self::Primary)),
            (true, true) => Ok(Some(Self::Replica)),
            (true, false) => {
                Err((ErrorKind::Client, "the server is a replica that has lost its primary").into())
            }
        }
    }
}
