//! The rows of the table: what each one measures, and its target.

mod cold_open;
mod idle_sessions;
mod idle_viewers;
mod resume;
mod streaming;

use std::fmt;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use serde::Serialize;

use super::{Bench, report::Report};

/// Tokens in a reply of the long logs: a few paragraphs.
const REPLY_TOKENS: usize = 500;

#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Row {
    /// One session, 400 viewers, bursty
    FanOut,
    /// 200 sessions, one viewer each, bursty
    ManySessions,
    /// One session, 400 viewers, even, a frame for every token
    EveryToken,
    /// p99 in the three rows above
    Latency,
    /// Memory for 10,000 idle viewers of one session
    IdleViewers,
    /// CPU that 9,800 idle sessions add to 200 active ones
    IdleSessions,
    /// Time to the first frame of 280,000 events, with and without a checkpoint
    ColdOpen,
    /// Bytes to resume after 10,000 missed tokens
    Resume,
}

impl Row {
    /// The rows to run for `--only`, in the table's order.
    pub fn chosen(only: &[Self], is_local: bool) -> Result<Vec<Self>> {
        let streams =
            |row: &Self| matches!(row, Self::FanOut | Self::ManySessions | Self::EveryToken);
        ensure!(
            is_local || only.iter().all(|row| streams(row) || *row == Self::Latency),
            "--target runs only fan-out, many-sessions and every-token"
        );
        let wanted = |row: &Self| match only {
            [] => is_local || streams(row),
            _ => only.contains(row) || (streams(row) && only.contains(&Self::Latency)),
        };
        let rows = Self::value_variants().iter().copied();
        Ok(rows.filter(|row| *row != Self::Latency && wanted(row)).collect())
    }

    pub(super) async fn measure(self, bench: &Bench, report: &mut Report) -> Result<()> {
        match self {
            Self::FanOut => streaming::fan_out(bench, report).await,
            Self::ManySessions => streaming::many_sessions(bench, report).await,
            Self::EveryToken => streaming::every_token(bench, report).await,
            Self::Latency => unreachable!("the streaming rows measure latency"),
            Self::IdleViewers => idle_viewers::measure(bench, report).await,
            Self::IdleSessions => idle_sessions::measure(bench, report).await,
            Self::ColdOpen => cold_open::measure(bench, report).await,
            Self::Resume => resume::measure(bench, report).await,
        }
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
