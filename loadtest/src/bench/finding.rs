//! A figure of Foldgate's, beside its baseline and its target.

use std::fmt::Display;

use serde::Serialize;

use super::row::Row;
use crate::terminal::figure;

/// A bound on the ratio of Foldgate's figure to its baseline.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
}

/// One line of the table.
#[derive(Clone, Serialize)]
pub struct Finding {
    pub row: Row,
    work: String,
    unit: &'static str,
    foldgate: f64,
    against: String,
    baseline: f64,
    pub ratio: f64,
    target: Option<Target>,
    met: Option<bool>,
    /// The ratio in each run that measured it, if there were several runs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ratios: Vec<f64>,
    /// The work before any halving, which is the same in every run.
    #[serde(skip)]
    standard_work: String,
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
        Self {
            standard_work: work.clone(),
            ratios: Vec::new(),
            row,
            work,
            unit,
            foldgate,
            against,
            baseline,
            ratio,
            target: None,
            met: None,
        }
    }

    pub fn aiming(self, target: impl Into<Option<Target>>) -> Self {
        let target = target.into();
        let met = target.map(|target| match target {
            Target::AtLeast(bound) => self.ratio >= bound,
            Target::AtMost(bound) => self.ratio <= bound,
        });
        Self { target, met, ..self }
    }

    pub fn halved_from(self, work: impl Display) -> Self {
        Self { standard_work: work.to_string(), ..self }
    }

    /// Equal for the findings of different runs that measure the same thing.
    pub fn identity(&self) -> (Row, &str, &str, &str) {
        (self.row, &self.standard_work, self.unit, &self.against)
    }

    /// Grows as Foldgate does worse. Rates should be high, and all else low.
    pub fn badness(&self) -> f64 {
        let is_rate = self.unit.starts_with("tokens/");
        let wants_more = self.target.map_or(is_rate, |it| matches!(it, Target::AtLeast(_)));
        if wants_more { -self.ratio } else { self.ratio }
    }

    pub fn cells(&self) -> [String; 9] {
        [
            self.row.to_string(),
            self.work.clone(),
            self.unit.into(),
            figure(self.foldgate),
            self.against.clone(),
            figure(self.baseline),
            format!("{:.2}×{}", self.ratio, self.spread()),
            match self.target {
                Some(Target::AtLeast(bound)) => format!("≥ {bound}×"),
                Some(Target::AtMost(bound)) => format!("≤ {bound}×"),
                None => String::new(),
            },
            self.met.map_or("", |met| if met { "yes" } else { "NO" }).into(),
        ]
    }

    fn spread(&self) -> String {
        let ratios: Vec<_> = self.ratios.iter().map(|ratio| format!("{ratio:.2}")).collect();
        if ratios.is_empty() { String::new() } else { format!(" ({})", ratios.join(", ")) }
    }
}
