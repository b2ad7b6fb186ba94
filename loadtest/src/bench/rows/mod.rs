//! The rows of the table: what each one measures, and its target.

mod archive;
mod bystander;
mod cold_open;
mod compression;
mod idle_sessions;
mod idle_viewers;
mod index;
mod resume;
mod settled;
mod sharing;
mod streaming;

use anyhow::Result;

use super::{options::Bench, report::Report, row::Row};

pub async fn measure(row: Row, bench: &Bench, report: &mut Report) -> Result<()> {
    match row {
        Row::FanOut => streaming::fan_out(bench, report).await,
        Row::ManySessions => streaming::many_sessions(bench, report).await,
        Row::MergedDeltas => streaming::merged_deltas(bench, report).await,
        Row::EveryToken => streaming::every_token(bench, report).await,
        Row::Cluster => streaming::cluster(bench, report).await,
        Row::TokenDelay => streaming::token_delay(bench, report).await,
        Row::Compression => compression::measure(bench, report).await,
        Row::Latency => unreachable!("the streaming rows measure latency"),
        Row::IdleViewers => idle_viewers::measure(bench, report).await,
        Row::IdleSessions => idle_sessions::measure(bench, report).await,
        Row::ColdOpen => cold_open::measure(bench, report).await,
        Row::Settled => settled::measure(bench, report).await,
        Row::Resume => resume::measure(bench, report).await,
        Row::Bystander => bystander::measure(bench, report).await,
        Row::Sharing => unreachable!("it stands for the three rows below"),
        Row::ArchivedStorm => sharing::archived_storm::measure(bench, report).await,
        Row::GreedyUser => sharing::greedy_user::measure(bench, report).await,
        Row::ViewerStorm => sharing::viewer_storm::measure(bench, report).await,
        Row::List => index::list::measure(bench, report).await,
        Row::Filter => index::filter::measure(bench, report).await,
        Row::Labels => archive::labels::measure(bench, report).await,
        Row::Indexing => index::indexing::measure(bench, report).await,
        Row::Sweep => index::sweep::measure(bench, report).await,
        Row::AtRest => index::at_rest::measure(bench, report).await,
        Row::Archive => unreachable!("it stands for the three rows below"),
        Row::ArchiveSize => archive::size::measure(bench, report).await,
        Row::ArchiveOpen => archive::open::measure(bench, report).await,
        Row::ArchiveMemory => archive::memory::measure(bench, report).await,
    }
}
