//! A session's id, checked once so that it is safe in keys, logs and URLs.

use std::{fmt, str::FromStr, sync::Arc};

use foldgate_projection::driver::is_name_byte;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct SessionId(Arc<str>);

#[derive(Debug, thiserror::Error)]
#[error("a session id is 1 to 200 characters of A-Z a-z 0-9 . _ : @ | -")]
pub struct BadSessionId;

impl SessionId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for SessionId {
    type Err = BadSessionId;

    fn from_str(id: &str) -> Result<Self, BadSessionId> {
        let is_valid = (1..=200).contains(&id.len()) && id.bytes().all(is_name_byte);
        is_valid.then(|| Self(id.into())).ok_or(BadSessionId)
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
