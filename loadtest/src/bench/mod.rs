//! `bench`: what Foldgate costs, beside servers that only relay.

mod audience;
mod chart;
mod publisher;
mod report;
mod rows;
mod service;
mod trial;

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result};
use indicatif::ProgressBar;

use self::{report::Report, rows::Row};
use crate::{
    servers::{Binary, Cores, Placement, STREAM_KEY, nchan},
    terminal,
};

/// Measure the gateway beside Nchan and a bare write loop.
///
/// Starts each server in turn on one core, sends it the same tokens on a fixed schedule, and has
/// every viewer verify the text. "Bursty" is four tokens every 25 ms; "even" is one every 20 ms.
/// Latency runs from when a token was due to be appended until a viewer has it. If a server cannot
/// keep up, the load is halved for all the servers in that comparison.
///
/// Needs redis-server, nginx and the Nchan module, and release builds. Exits with 1 if a row could
/// not be measured or a viewer got wrong text; a missed target is only reported.
#[derive(clap::Args)]
pub struct Options {
    /// Measure only these rows
    #[arg(long, value_name = "ROW", value_delimiter = ',')]
    only: Vec<Row>,
    /// How long to measure each server, after a second of warm-up
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u64).range(1..=600))]
    seconds: u64,
    /// The size of each workload, as a percentage of the standard one
    #[arg(long, value_name = "PERCENT", default_value_t = 100)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    scale: u16,
    /// Print JSON in place of tables
    #[arg(long)]
    json: bool,
    /// Also draw tokens per CPU-second
    #[arg(long, value_name = "FILE.svg", conflicts_with = "target")]
    chart: Option<PathBuf>,
    #[command(flatten)]
    binary: Binary,
    /// Nchan's nginx module
    #[arg(long, value_name = "PATH", default_value = nchan::MODULE)]
    nchan_module: PathBuf,
    #[command(flatten)]
    deployment: Deployment,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Loading your own deployment")]
struct Deployment {
    /// Send the streaming workloads to this gateway, and report latency. Nothing is started
    #[arg(long, value_name = "URL", requires = "redis_url")]
    target: Option<reqwest::Url>,
    /// The Redis that it reads. Sessions named `loadtest-*` are written there, and then deleted
    #[arg(long, value_name = "URL", requires = "target")]
    redis_url: Option<String>,
    /// A token that may read the sessions `loadtest-*`
    #[arg(long, requires = "target")]
    token: Option<String>,
    /// Its `stream-key` setting
    #[arg(long, value_name = "KEY", default_value = STREAM_KEY, requires = "target")]
    stream_key: String,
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
struct Bench {
    options: Options,
    cores: Placement,
    progress: ProgressBar,
}

impl Bench {
    fn scaled(&self, count: usize) -> usize {
        (count * usize::from(self.options.scale)).div_ceil(100)
    }
}

pub async fn run(options: Options, cores: Placement) -> Result<ExitCode> {
    let is_local = options.deployment.target.is_none();
    if is_local {
        options.binary.locate()?;
    }
    if cfg!(debug_assertions) {
        eprintln!("This is a debug build, so its figures say little. Build with --release.");
    }
    let rows = Row::chosen(&options.only, is_local)?;
    let mut report = Report::new(is_local.then_some(&cores))?;
    let bench = Bench { options, cores, progress: terminal::progress(rows.len())? };
    for row in rows {
        if let Err(error) = row.measure(&bench, &mut report).await {
            report.failures.push(format!("{row}: {error:#}"));
        }
        bench.progress.inc(1);
    }
    bench.progress.finish_and_clear();

    if bench.options.json {
        println!("{}", serde_json::to_string_pretty(&report)?);
    } else {
        print!("{report}");
    }
    if let Some(path) = &bench.options.chart {
        std::fs::write(path, chart::draw(&report.comparisons)?)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(if report.failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
