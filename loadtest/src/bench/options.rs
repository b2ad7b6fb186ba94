//! The command line, and what every row works with.

use std::{cell::RefCell, collections::HashMap, path::PathBuf, time::Duration};

use anyhow::Result;
use indicatif::ProgressBar;

use super::row::{Load, Row};
use crate::servers::{Binary, Cores, Placement, STREAM_KEY, nchan};

/// Measure the gateway beside Nchan, a bare write loop and a plain loop around the same fold.
///
/// Starts each server in turn on one core, sends it the same tokens on a fixed schedule, and has
/// every viewer verify the text. "Bursty" is four tokens every 25 ms; "even" is one every 20 ms.
/// Latency runs from when a token was due to be appended until a viewer has it. If a server cannot
/// keep up, the load is halved for all the servers in that comparison, and stays so in later runs.
///
/// Needs redis-server, nginx and the Nchan module, and release builds. The archive rows need
/// SeaweedFS, which is the program that WEED names, or else `weed`. Exits with 1 if a row could not
/// be measured or a viewer got wrong text; a missed target is only reported.
#[derive(clap::Args)]
pub struct Options {
    /// Measure only these rows
    #[arg(long, value_name = "ROW", value_delimiter = ',')]
    pub only: Vec<Row>,
    /// In the bystander row, measure only beside these loads
    #[arg(long, value_name = "LOAD", value_delimiter = ',')]
    pub loads: Vec<Load>,
    /// Measure everything this many times, and report the median of each finding
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=25))]
    pub runs: u8,
    /// How long to measure each server, after a second of warm-up. A bystander takes 4 at most
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u64).range(1..=600))]
    pub seconds: u64,
    /// The size of each workload, as a percentage of the standard one
    #[arg(long, value_name = "PERCENT", default_value_t = 100)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    pub scale: u16,
    /// Print JSON in place of tables
    #[arg(long)]
    pub json: bool,
    /// Also draw tokens per CPU-second
    #[arg(long, value_name = "FILE.svg", conflicts_with = "target")]
    pub chart: Option<PathBuf>,
    #[command(flatten)]
    pub binary: Binary,
    /// Nchan's nginx module
    #[arg(long, value_name = "PATH", default_value = nchan::MODULE)]
    pub nchan_module: PathBuf,
    #[command(flatten)]
    pub deployment: Deployment,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Loading your own deployment")]
pub struct Deployment {
    /// Send the streaming workloads to this gateway, and report latency. Nothing is started
    #[arg(long, value_name = "URL", requires = "redis_url")]
    pub target: Option<reqwest::Url>,
    /// The Redis that it reads. Sessions named `loadtest-*` are written there, and then deleted
    #[arg(long, value_name = "URL", requires = "target")]
    pub redis_url: Option<String>,
    /// A token that may read the sessions `loadtest-*`
    #[arg(long, requires = "target")]
    pub token: Option<String>,
    /// Its `stream-key` setting
    #[arg(long, value_name = "KEY", default_value = STREAM_KEY, requires = "target")]
    pub stream_key: String,
}

impl Options {
    /// Divides the cores, and moves this thread to the load's.
    pub fn claim_cores(&self) -> Result<Placement> {
        let cores = Placement::divide(Cores::current()?);
        if self.deployment.target.is_none() {
            cores.load.pin()?;
        }
        Ok(cores)
    }
}

/// What every row works with.
pub struct Bench {
    pub options: Options,
    pub cores: Placement,
    pub progress: ProgressBar,
    /// How often each workload has been halved, by its name and its rival's.
    pub halvings: RefCell<HashMap<String, usize>>,
}

impl Bench {
    pub fn window(&self) -> Duration {
        Duration::from_secs(self.options.seconds)
    }

    pub fn scaled(&self, count: usize) -> usize {
        (count * usize::from(self.options.scale)).div_ceil(100)
    }
}
