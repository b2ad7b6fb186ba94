//! What one request is allowed.

use foldgate_projection::{Parts, Targets};

use crate::session_id::SessionId;

#[derive(Clone, Debug)]
pub struct Grant {
    /// Ids, or prefixes that end in `*`.
    pub sessions: Vec<String>,
    pub targets: Targets,
    pub hide: Parts,
    pub publish: bool,
    /// In Unix milliseconds.
    pub expires: Option<u64>,
}

impl Grant {
    /// For a gateway with no auth.
    pub fn everything() -> Self {
        Self {
            sessions: vec!["*".into()],
            targets: Targets::ALL,
            hide: Parts::NONE,
            publish: true,
            expires: None,
        }
    }

    pub fn covers(&self, session: &SessionId) -> bool {
        self.sessions.iter().any(|pattern| match pattern.strip_suffix('*') {
            Some(prefix) => session.as_str().starts_with(prefix),
            None => session.as_str() == pattern,
        })
    }
}
