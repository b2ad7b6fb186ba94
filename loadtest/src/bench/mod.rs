//! `bench`: what Foldgate costs, beside servers that only relay.

mod agent;
mod audience;
mod chart;
mod finding;
mod median;
mod merging;
mod meter;
mod options;
mod publisher;
mod report;
mod row;
mod rows;
mod service;
mod timing;
mod trial;

use std::process::ExitCode;

use anyhow::{Context, Result};

pub use self::options::Options;
use self::{options::Bench, report::Report, row::Row};
use crate::{servers::Placement, terminal};

pub async fn run(options: Options, cores: Placement) -> Result<ExitCode> {
    let is_local = options.deployment.target.is_none();
    if is_local {
        options.binary.locate()?;
    }
    if cfg!(debug_assertions) {
        eprintln!("This is a debug build, so its figures say little. Build with --release.");
    }
    let rows = Row::chosen(&options.only, is_local)?;
    let mut runs = vec![Report::new(is_local.then_some(&cores), &rows)?; options.runs.into()];
    let progress = terminal::progress(rows.len() * runs.len())?;
    let bench = Bench { options, cores, progress, halvings: Default::default() };
    for report in &mut runs {
        for row in &rows {
            if let Err(error) = rows::measure(*row, &bench, report).await {
                report.failures.push(format!("{row}: {error:#}"));
            }
            bench.progress.inc(1);
        }
    }
    bench.progress.finish_and_clear();

    let report = median::combine(runs);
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
