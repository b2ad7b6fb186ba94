//! The names of what can be measured.

use std::fmt;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Row {
    /// One session, 400 viewers, bursty
    FanOut,
    /// 200 sessions, one viewer each, bursty
    ManySessions,
    /// The same on Redis, with deltas merged as the producer libraries do
    MergedDeltas,
    /// One session, 400 viewers, even, a frame for every token
    EveryToken,
    /// The gateway's CPU for many-sessions on a Cluster of three primaries, and on one server
    Cluster,
    /// p50 of a token that a producer library has merged, and what Redis spends on it
    TokenDelay,
    /// The bytes of a reply and of a snapshot with gzip, and its CPU
    Compression,
    /// p99 in fan-out, many-sessions and every-token
    Latency,
    /// Memory for 10,000 idle viewers of one session, plain and compressed
    IdleViewers,
    /// CPU that 9,800 idle sessions add to 200 active ones
    IdleSessions,
    /// Time to the first frame of 280,000 events, with and without a checkpoint
    ColdOpen,
    /// What a chat of 10,000 tokens takes in Redis after a purge, and the time to its first frame
    Settled,
    /// Bytes to resume after 10,000 missed tokens
    Resume,
    /// p99 of a small session beside each of several heavy loads
    Bystander,
    /// archived-storm, greedy-user and viewer-storm
    Sharing,
    /// Memory to open 300 archived chats of 45,000 tokens at once, and to give 60 of them a title
    ArchivedStorm,
    /// p99 of another user's opens, beside one who takes all response memory, session memory or viewers
    GreedyUser,
    /// Memory for 30,000 viewers that arrive at once, and in turn
    ViewerStorm,
    /// Time to list 50 rows among 100,000 sessions, and among 1,000
    List,
    /// Time to filter or search a user's 1,000 sessions, alone and among 100,000 others
    Filter,
    /// The delay of a label in a filtered list, and what labelled sessions take in Redis. It needs SeaweedFS
    Labels,
    /// CPU to index 200 busy sessions, beside a viewer for each
    Indexing,
    /// Time and memory to index 100,000 sessions, and the delay of a live change meanwhile
    Sweep,
    /// Redis commands for 200 archived sessions with no client tracking, and the delay of a change
    AtRest,
    /// archive-size, archive-open and archive-memory
    Archive,
    /// What 1,000 archived sessions of 10,000 tokens take in Redis, and on S3
    ArchiveSize,
    /// Time to the first frame of such a session, and of one ten times as long, from S3 and from Redis
    ArchiveOpen,
    /// Memory to archive a log of 1 GB, and one of 100 MB
    ArchiveMemory,
}

impl Row {
    /// The others measure sizes and elapsed time, and let every process use all the cores.
    pub fn is_pinned(self) -> bool {
        !matches!(
            self,
            Self::ColdOpen
                | Self::Settled
                | Self::Labels
                | Self::ArchivedStorm
                | Self::ViewerStorm
                | Self::ArchiveSize
                | Self::ArchiveOpen
                | Self::ArchiveMemory
        )
    }

    /// The rows to run for `--only`, in the table's order.
    pub fn chosen(only: &[Self], is_local: bool) -> Result<Vec<Self>> {
        let streams =
            |row: &Self| matches!(row, Self::FanOut | Self::ManySessions | Self::EveryToken);
        let archives =
            |row: &Self| matches!(row, Self::ArchiveSize | Self::ArchiveOpen | Self::ArchiveMemory);
        let shares =
            |row: &Self| matches!(row, Self::ArchivedStorm | Self::GreedyUser | Self::ViewerStorm);
        ensure!(
            is_local || only.iter().all(|row| streams(row) || *row == Self::Latency),
            "--target runs only fan-out, many-sessions and every-token"
        );
        let wanted = |row: &Self| match only {
            [] => is_local || streams(row),
            _ => {
                only.contains(row)
                    || (streams(row) && only.contains(&Self::Latency))
                    || (archives(row) && only.contains(&Self::Archive))
                    || (shares(row) && only.contains(&Self::Sharing))
            }
        };
        let rows = Self::value_variants().iter().copied();
        Ok(rows
            .filter(|row| {
                !matches!(row, Self::Latency | Self::Sharing | Self::Archive) && wanted(row)
            })
            .collect())
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What a bystander is measured beside.
#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Load {
    /// Nothing. It is always measured, as the baseline.
    #[value(skip)]
    Idle,
    /// One field of a 1 MB state changes, 25 times a second
    StateDeltas,
    /// The same, watched with 64 different selections
    StateSelections,
    /// 500 moves on that state, twice a second: by turns in 500 patches and in one
    StateMoves,
    /// The first item of that state's list is removed, five times a second
    StateRemovals,
    /// 120 sessions with such a state are opened, with max-session-memory at 64 MiB
    ManyStates,
    /// Small patches of copies double each of 60 activities 18 times
    DoublingCopies,
    /// 200 clients open a stream with a 10 MB snapshot, and do not read it
    UnreadSnapshots,
    /// The same, with a view
    UnreadViews,
    /// The same, with a node
    UnreadNodes,
    /// A view of all 20,000 rows of a session that is streaming, four times a second
    WholeViews,
}

impl fmt::Display for Load {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
