//! A server that a failover has left behind goes on answering, with logs that have stopped.

use redis::{ErrorKind, RedisResult, Value};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Primary,
    Replica,
}

impl Role {
    /// Reads the reply to `ROLE`. Fails if it is that of a replica that hears nothing.
    pub fn from_reply(reply: Option<Value>) -> RedisResult<Option<Self>> {
        let Some(Value::Array(reply)) = reply else {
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
