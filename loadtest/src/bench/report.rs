//! The results, as tables or as JSON.

use std::fmt::{self, Display};

use anyhow::Result;
use procfs::{CpuInfo, Current, LoadAverage};
use serde::Serialize;

use super::{
    finding::Finding,
    row::{Load, Row},
    service::Peer,
    trial::Trial,
};
use crate::{
    servers::Placement,
    terminal::{figure, table},
};

#[derive(Clone, Default, Serialize)]
pub struct Report {
    pub machine: Option<String>,
    pub findings: Vec<Finding>,
    pub comparisons: Vec<Comparison>,
    pub bystanders: Vec<Bystander>,
    pub notes: Vec<String>,
    /// Rows that could not be measured, and why.
    pub failures: Vec<String>,
    /// The report of each run, if there were several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<Report>,
}

/// The trials of several servers under one workload. Foldgate's is the first.
#[derive(Clone, Serialize)]
pub struct Comparison {
    pub row: Row,
    pub work: String,
    pub trials: Vec<Trial>,
}

impl Comparison {
    /// The server that the row's main target is set against.
    pub fn rival(&self) -> Option<Peer> {
        Some(self.trials.get(1)?.peer)
    }

    /// Redis's CPU counts for everyone where the rival has a Redis too.
    pub fn counts_redis(&self) -> bool {
        self.rival() == Some(Peer::NchanRedis)
    }

    /// Tokens per CPU-second.
    pub fn rate(&self, trial: &Trial) -> Option<f64> {
        if self.counts_redis() {
            trial.tokens_per_total_second()
        } else {
            trial.tokens_per_server_second()
        }
    }

    /// Foldgate's rate over the rival's. With no rival, the inverse of its p99.
    pub fn lead(&self) -> f64 {
        let rate = |index: usize| self.rate(self.trials.get(index)?);
        rate(0).zip(rate(1)).map_or(self.trials[0].p99_ms.recip(), |(ours, theirs)| ours / theirs)
    }
}

/// A small session's latency beside one load.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Bystander {
    pub load: Load,
    pub p50_ms: f64,
    pub p99_ms: f64,
    pub max_ms: f64,
    /// For the tokens of the heavy session itself, if it has any.
    pub own_p99_ms: Option<f64>,
    /// How late the load generator's timers fired, which is part of every latency.
    pub generator_p99_ms: f64,
    pub tokens_missing: usize,
    /// The gateway's resident memory, from its start.
    pub peak_bytes: u64,
    pub answers: Answers,
}

/// What a load's clients got. A request that is neither served nor refused had no answer in time.
#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Answers {
    pub asked: usize,
    pub served: usize,
    pub refused: usize,
    /// Also by the streams that were open before.
    pub bytes_read: usize,
}

impl Report {
    /// `cores` is `None` if the servers run elsewhere.
    pub fn new(cores: Option<&Placement>, rows: &[Row]) -> Result<Self> {
        let cpus = CpuInfo::current()?;
        let model = cpus.model_name(0).unwrap_or("Unknown CPU");
        let machine = cores.map(|cores| {
            format!("{model}, {} cores: {}", cores.all.count(), placement(cores, rows))
        });
        let load = LoadAverage::current()?.one;
        let warning = (load > cpus.num_cores() as f32 / 2.0).then(|| {
            format!("The machine was busy at the start (load average {load}), so expect noise.")
        });
        Ok(Self { machine, notes: warning.into_iter().collect(), ..Self::default() })
    }
}

/// Which cores each part of these rows runs on.
fn placement(cores: &Placement, rows: &[Row]) -> String {
    let unpinned: Vec<_> = rows.iter().filter(|row| !row.is_pinned()).map(Row::to_string).collect();
    match unpinned.len() {
        0 => cores.describe(),
        count if count == rows.len() => "nothing is pinned".into(),
        _ => format!("{}; nothing is pinned in {}", cores.describe(), unpinned.join(", ")),
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.findings.is_empty() {
            let header = [
                "Row", "Work", "Unit", "Foldgate", "Against", "Baseline", "Ratio", "Target", "Met",
            ];
            let mut findings: Vec<_> = self.findings.iter().collect();
            findings.sort_by_key(|finding| finding.row as u8);
            writeln!(
                f,
                "{}\n",
                table(header, &[3, 5, 6, 7], findings.into_iter().map(Finding::cells))
            )?;
        }
        if !self.comparisons.is_empty() {
            let header = [
                "Work", "Server", "Tokens/s", "A frame", "CPU %", "Redis %", "Load %", "MiB",
                "p50 ms", "p99 ms",
            ];
            let rows = self.comparisons.iter().flat_map(|comparison| {
                comparison.trials.iter().map(|trial| trial_cells(&comparison.work, trial))
            });
            writeln!(f, "{}\n", table(header, &[2, 3, 4, 5, 6, 7, 8, 9], rows))?;
        }
        if !self.bystanders.is_empty() {
            let header = [
                "Bystander beside",
                "p50 ms",
                "p99 ms",
                "Max ms",
                "Generator p99",
                "Peak MiB",
                "Asked",
                "Served",
                "Refused",
                "KiB read",
            ];
            let rows = self.bystanders.iter().map(bystander_cells);
            writeln!(f, "{}\n", table(header, &[1, 2, 3, 4, 5, 6, 7, 8, 9], rows))?;
        }
        for line in self.machine.iter().chain(&self.notes) {
            writeln!(f, "{line}")?;
        }
        self.failures.iter().try_for_each(|failure| writeln!(f, "FAILED {failure}"))
    }
}

fn trial_cells(work: &str, trial: &Trial) -> [String; 10] {
    let percent = |cpu: Option<f64>| cpu.map(|cpu| figure(cpu * 100.0)).unwrap_or_default();
    [
        work.into(),
        trial.name(),
        figure(trial.tokens_per_second),
        figure(trial.tokens_per_frame),
        percent(trial.server_cpu),
        percent(trial.redis_cpu),
        percent(Some(trial.load_cpu)),
        trial.server_bytes.map(|bytes| figure(bytes as f64 / 1_048_576.0)).unwrap_or_default(),
        figure(trial.p50_ms),
        figure(trial.p99_ms),
    ]
}

fn bystander_cells(trial: &Bystander) -> [String; 10] {
    let Answers { asked, served, refused, bytes_read } = trial.answers;
    [
        trial.load.to_string(),
        figure(trial.p50_ms),
        figure(trial.p99_ms),
        figure(trial.max_ms),
        figure(trial.generator_p99_ms),
        figure(trial.peak_bytes as f64 / 1_048_576.0),
        asked.to_string(),
        served.to_string(),
        refused.to_string(),
        figure(bytes_read as f64 / 1024.0),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::servers::Cores;

    #[test]
    fn the_footer_names_cores_only_for_the_rows_that_are_pinned() {
        let cores = Placement::divide(Cores::current().unwrap());
        let pinned = cores.describe();
        assert_eq!(placement(&cores, &[Row::FanOut]), pinned);
        assert_eq!(placement(&cores, &[Row::ArchiveSize, Row::ArchiveOpen]), "nothing is pinned");
        let mixed = placement(&cores, &[Row::FanOut, Row::ColdOpen]);
        assert_eq!(mixed, format!("{pinned}; nothing is pinned in cold-open"));
    }
}
