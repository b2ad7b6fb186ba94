//! One report out of those of several runs.

use super::report::{Comparison, Report};

/// Each line is taken whole from one run, so that its figures agree with each other.
pub fn combine(mut runs: Vec<Report>) -> Report {
    if runs.len() == 1 {
        return runs.remove(0);
    }
    let mut report = Report::default();
    let findings = runs.iter().flat_map(|run| &run.findings);
    for group in grouped(findings, |finding| finding.identity()) {
        let mut finding = middle(&group, |finding| finding.badness());
        finding.ratios = group.iter().map(|finding| finding.ratio).collect();
        report.findings.push(finding);
    }
    let comparisons = runs.iter().flat_map(|run| &run.comparisons);
    for group in grouped(comparisons, |comparison| (comparison.row, comparison.rival())) {
        report.comparisons.push(middle(&group, |comparison| -Comparison::lead(comparison)));
    }
    for group in grouped(runs.iter().flat_map(|run| &run.bystanders), |trial| trial.load) {
        report.bystanders.push(middle(&group, |trial| trial.p99_ms));
    }
    report.notes.push(format!(
        "Each line is that of the median run, out of {}. Of two in the middle, it is the worse.",
        runs.len()
    ));
    for (number, run) in (1..).zip(&runs) {
        report.machine.clone_from(&run.machine);
        for note in &run.notes {
            if !runs.iter().all(|other| other.notes.contains(note)) {
                report.notes.push(format!("Run {number}: {note}"));
            } else if number == 1 {
                report.notes.push(note.clone());
            }
        }
        report.failures.extend(run.failures.iter().map(|it| format!("{it} (run {number})")));
    }
    Report { runs, ..report }
}

/// The groups are in the order of their first items.
fn grouped<'a, T, K: PartialEq>(
    items: impl Iterator<Item = &'a T>,
    key: impl Fn(&'a T) -> K,
) -> Vec<Vec<&'a T>> {
    let mut groups: Vec<Vec<&T>> = Vec::new();
    for item in items {
        match groups.iter_mut().find(|group| key(group[0]) == key(item)) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

fn middle<T: Clone>(group: &[&T], badness: impl Fn(&T) -> f64) -> T {
    let mut sorted = group.to_vec();
    sorted.sort_by(|a, b| badness(a).total_cmp(&badness(b)));
    sorted[sorted.len() / 2].clone()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::{
        finding::{Finding, Target},
        row::Row,
    };

    fn median(target: Target, figures: &[f64]) -> Vec<f64> {
        let run = |figure: &f64| {
            let finding =
                Finding::new(Row::FanOut, format!("{figure} viewers"), "", *figure, "", 1.0);
            let findings = vec![finding.aiming(target).halved_from("400 viewers")];
            Report { findings, ..Report::default() }
        };
        combine(figures.iter().map(run).collect()).findings.iter().map(|it| it.ratio).collect()
    }

    #[test]
    fn runs_at_different_sizes_give_one_finding_with_the_median_ratio() {
        assert_eq!(median(Target::AtLeast(1.0), &[9.0, 1.0, 2.0]), [2.0]);
    }

    #[test]
    fn of_two_runs_the_worse_is_taken() {
        assert_eq!(median(Target::AtLeast(1.0), &[1.0, 2.0]), [1.0]);
        assert_eq!(median(Target::AtMost(1.0), &[1.0, 2.0]), [2.0]);
    }
}
