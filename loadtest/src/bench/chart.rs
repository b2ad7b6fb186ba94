//! A bar chart of tokens per CPU-second.

use std::fmt::Write;

use anyhow::{Result, ensure};

use super::{report::Comparison, service::Peer, trial::Trial};

const WIDTH: usize = 720;
const BARS_LEFT: f64 = 220.0;
const LONGEST_BAR: f64 = 430.0;
const LINE: usize = 24;

// There is no background, so these are mid-tones that stand out from both white and near-black.
const INK: &str = "#737d89";
const OURS: &str = "#2f81f7";
const THEIRS: &str = "#8f99a4";

struct Bar {
    label: String,
    is_ours: bool,
    rate: f64,
}

/// One group of bars for each comparison, all on one scale.
pub fn draw(comparisons: &[Comparison]) -> Result<String> {
    let groups: Vec<(_, Vec<_>)> = comparisons
        .iter()
        .map(|comparison| (&comparison.work, comparison.trials.iter().flat_map(bars).collect()))
        .collect();
    let highest = groups.iter().flat_map(|group| &group.1).map(|bar| bar.rate).fold(0.0, f64::max);
    ensure!(highest > 0.0, "there is nothing to chart, because no streaming row was measured");

    let title = "Tokens delivered per CPU-second (more is better)";
    let mut body = format!(r#"<text x="8" y="22" font-size="17" font-weight="600">{title}</text>"#);
    let mut y = 22;
    for (work, bars) in groups {
        y += LINE * 3 / 2;
        write!(body, "\n<text x=\"8\" y=\"{y}\" font-weight=\"600\">{work}</text>")?;
        for Bar { label, is_ours, rate } in bars {
            y += LINE;
            let (length, top) = (rate / highest * LONGEST_BAR, y - 13);
            let (label_x, figure_x) = (BARS_LEFT - 10.0, BARS_LEFT + length + 8.0);
            let (fill, thousands) = (if is_ours { OURS } else { THEIRS }, rate / 1000.0);
            write!(
                body,
                r#"
<text x="{label_x}" y="{y}" text-anchor="end">{label}</text>
<rect x="{BARS_LEFT}" y="{top}" width="{length:.1}" height="16" rx="2" fill="{fill}"/>
<text x="{figure_x:.1}" y="{y}">{thousands:.0}k</text>"#
            )?;
        }
    }
    let height = y + LINE / 2;
    Ok(format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" role="img" font-family="system-ui, sans-serif" font-size="14" fill="{INK}">
<title>{title}</title>
{body}
</svg>
"#
    ))
}

/// The server alone and, if it has one, with its Redis.
fn bars(trial: &Trial) -> impl Iterator<Item = Bar> {
    let (peer, is_ours) = (trial.peer, trial.peer == Peer::Foldgate);
    let alone = trial.tokens_per_server_second().filter(|_| peer != Peer::NchanRedis);
    let together = trial.redis_cpu.and(trial.tokens_per_total_second());
    let name = if peer == Peer::NchanRedis { "Nchan".into() } else { peer.to_string() };
    let both = format!("{name} + Redis{}", if trial.merged { ", merged" } else { "" });
    [(trial.name(), alone), (both, together)]
        .into_iter()
        .filter_map(move |(label, rate)| Some(Bar { label, is_ours, rate: rate? }))
}
