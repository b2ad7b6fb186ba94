//! The results, as tables or as JSON.

use std::fmt::{self, Display};

use anyhow::Result;
use indicatif::HumanCount;
use procfs::{CpuInfo, Current, LoadAverage};
use serde::Serialize;

use super::{rows::Row, trial::Trial};
use crate::{servers::Placement, terminal::table};

#[derive(Default, Serialize)]
pub struct Report {
    machine: Option<String>,
    pub findings: Vec<Finding>,
    pub comparisons: Vec<Comparison>,
    pub notes: Vec<String>,
    /// Rows that could not be measured, and why.
    pub failures: Vec<String>,
}

/// The trials of several servers under one workload. Foldgate's is the first.
#[derive(Serialize)]
pub struct Comparison {
    pub row: Row,
    pub work: String,
    pub trials: Vec<Trial>,
}

/// A bound on the ratio of Foldgate's figure to its baseline.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
}

/// One line of the table.
#[derive(Serialize)]
pub struct Finding {
    row: Row,
    work: String,
    unit: &'static str,
    foldgate: f64,
    against: String,
    baseline: f64,
    ratio: f64,
    target: Option<Target>,
    met: Option<bool>,
}

impl Finding {
    pub fn new(
        row: Row,
        work: impl Display,
        unit: &'static str,
        foldgate: f64,
        against: impl Display,
        baseline: f64,
    ) -> Self {
        let (work, against, ratio) = (work.to_string(), against.to_string(), foldgate / baseline);
        Self { row, work, unit, foldgate, against, baseline, ratio, target: None, met: None }
    }

    pub fn aiming(self, target: impl Into<Option<Target>>) -> Self {
        let target = target.into();
        let met = target.map(|target| match target {
            Target::AtLeast(bound) => self.ratio >= bound,
            Target::AtMost(bound) => self.ratio <= bound,
        });
        Self { target, met, ..self }
    }

    fn cells(&self) -> [String; 9] {
        [
            self.row.to_string(),
            self.work.clone(),
            self.unit.into(),
            figure(self.foldgate),
            self.against.clone(),
            figure(self.baseline),
            format!("{:.2}×", self.ratio),
            match self.target {
                Some(Target::AtLeast(bound)) => format!("≥ {bound}×"),
                Some(Target::AtMost(bound)) => format!("≤ {bound}×"),
                None => String::new(),
            },
            self.met.map_or("", |met| if met { "yes" } else { "NO" }).into(),
        ]
    }
}

impl Report {
    /// `cores` is `None` if the servers run elsewhere.
    pub fn new(cores: Option<&Placement>) -> Result<Self> {
        let cpus = CpuInfo::current()?;
        let model = cpus.model_name(0).unwrap_or("Unknown CPU");
        let machine = cores
            .map(|cores| format!("{model}, {} cores: {}", cores.all.count(), cores.describe()));
        let load = LoadAverage::current()?.one;
        let warning = (load > cpus.num_cores() as f32 / 2.0).then(|| {
            format!("The machine was busy at the start (load average {load}), so expect noise.")
        });
        Ok(Self { machine, notes: warning.into_iter().collect(), ..Self::default() })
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
        trial.peer.to_string(),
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

fn figure(value: f64) -> String {
    if value < 100.0 { format!("{value:.1}") } else { HumanCount(value.round() as u64).to_string() }
}
