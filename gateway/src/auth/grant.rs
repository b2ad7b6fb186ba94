//! What one request is allowed.

use foldgate_projection::{Parts, Targets};

use crate::scope::Scope;

#[derive(Clone, Debug)]
pub struct Grant {
    pub sessions: Scope,
    pub targets: Targets,
    pub hide: Parts,
    pub publish: bool,
    pub erase: bool,
    /// In Unix milliseconds.
    pub expires: Option<u64>,
}

impl Grant {
    /// For a gateway with no auth.
    pub fn everything() -> Self {
        Self {
            sessions: Scope::everything(),
            targets: Targets::ALL,
            hide: Parts::NONE,
            publish: true,
            erase: true,
            expires: None,
        }
    }
}
