//! The command line.

use clap::builder::RangedU64ValueParser;

use super::archive;
use crate::servers::Binary;

/// Inject faults, and check that no viewer is left with a wrong view.
///
/// Starts Redis, a replica and three gateways with the index on, all on loopback, and streams known
/// text into many sessions. Half of them get native events, numbered by seq. The rest get the AI
/// SDK's, from writers that overlap: runs wait for approvals and fail, and are stopped, replaced,
/// edited and regenerated while their workers write on. Those sessions also have runs beside each
/// other and lanes, in three vocabularies, with workers that die and claims that race for a key.
///
/// It kills and drains gateways, cuts connections, restarts and fails over Redis, and reorders,
/// repeats and delays writes. After a loss, agents reuse numbers and entry ids for other text.
/// It also kills the gateway that indexes, pauses it past its lease, and deletes the index's keys.
///
/// After every ten faults, each viewer must come to equal a fresh fold of the surviving log. In
/// between, views must show text that an agent really wrote, up to the position that they claim.
/// The same goes for each watch of a multiplexed stream. Every list must come to hold the fresh
/// folds' summaries, and the activity stream must have each change to waiting, finished or failed,
/// apart from those that were logged before a deleted index had been rebuilt.
///
/// Sessions get labels, meta and titles while they stream, rest or are archived, and six more
/// sessions get little else. Lists are filtered by label, by words and by state, and each must come
/// to equal the suite's own filter over fresh folds. Announced tokens must add up to the folds' counts.
///
/// It erases a user by prefix while another fault strikes. None of that user's sessions may be left,
/// and everybody else's must be whole.
///
/// It erases sessions, some while their workers are paused, restores Redis from a backup that is
/// some faults old, and fills Redis to its maxmemory. Erased text, and what a worker writes late,
/// must then be in no answer, and at rest in no key or object. Only with an archive does an erasure
/// outlive a restore.
///
/// A quarter as many sessions again are regenerated, switched and deleted from, and are purged and
/// copied while that goes on. Their views must show what a tree of their answers does, no message may
/// be lost, purged text must be gone as erased text is, and a copy must hold only what it shows.
///
/// With --archive, logs move to a store every few seconds, and moves must free a full Redis. The
/// store is cut off and paused, keys expire, and streams are lost while they are being moved. Each
/// session's export must then equal its agent's own record of what it wrote, less entries that
/// Redis lost before they were archived.
///
/// Sessions retire and new ones begin, so a long run keeps its pace. Most of a round is waiting, so
/// a long run also shares its faults among several deployments that run side by side.
///
/// Needs redis-server. Stops after the first round in which anything is wrong, and exits with 1.
#[derive(clap::Args)]
pub struct Options {
    /// Decides the faults and the text. Timing still differs from run to run [default: random]
    #[arg(long)]
    pub seed: Option<u64>,
    /// How many faults to inject
    #[arg(long, default_value_t = 100, value_parser = count())]
    pub faults: usize,
    /// How many viewers to spread over the sessions. A third as many more follow lists, and a
    /// tenth as many more follow a list and several sessions on one connection
    #[arg(long, default_value_t = 100, value_parser = count())]
    pub viewers: usize,
    /// How many sessions to stream into
    #[arg(long, default_value_t = 10, value_parser = count())]
    pub sessions: usize,
    /// A session retires after a random number of events, from a tenth of this up to this
    #[arg(long, value_name = "EVENTS", default_value_t = 2000, value_parser = count())]
    pub session_events: usize,
    /// How many deployments share the faults. Each has its own servers, and the full number of
    /// viewers and sessions [default: one for each 1,000 faults, up to 3]
    #[arg(long, value_parser = RangedU64ValueParser::<usize>::from(1..=16))]
    pub deployments: Option<usize>,
    /// Put nginx between the viewers and the gateways, configured by deploy/nginx.conf
    #[arg(long)]
    pub nginx: bool,
    /// Archive the logs in a store of this kind, and add the faults that go with it
    #[arg(long, value_name = "STORE")]
    pub archive: Option<archive::Kind>,
    /// How long a view may take to become right once the agents pause
    #[arg(long, value_name = "SECONDS", default_value_t = 20)]
    pub patience: u32,
    #[command(flatten)]
    pub binary: Binary,
}

fn count() -> RangedU64ValueParser<usize> {
    (1..=1_000_000).into()
}
