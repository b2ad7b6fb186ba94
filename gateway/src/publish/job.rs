//! What is to be published, and how.

use foldgate_projection::{Limits, Registry};

use crate::saved::Source;

/// Where in the session the log belongs.
#[derive(Clone, Copy)]
pub enum Start {
    Beginning,
    End,
    /// At this number. What the session holds from there on is taken to be the log's.
    At(u64),
}

pub struct Job {
    pub source: Source,
    pub start: Start,
    pub pace: bool,
    pub registry: Registry,
    pub limits: Limits,
    pub event_field: String,
}
