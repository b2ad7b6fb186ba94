//! Saved logs, in the forms that people have them.

mod capture;
mod entries;
mod records;
mod source;
mod text;

use std::fmt::Display;

use anyhow::Context;
use foldgate_projection::driver::Counts;
use indicatif::ProgressBar;

pub use self::{entries::entry_in, records::SavedEvent, source::Source};
use self::{entries::longest_line, records::SavedEvents, text::Text};
use crate::stderr::say;

/// A file of the wrong kind has a bad line on every line.
const MOST_WARNINGS: u64 = 100;

/// Reads a saved log's records, and says on standard error what is wrong with them.
pub struct SavedLog {
    source: Source,
    records: SavedEvents,
    progress: ProgressBar,
    warnings: u64,
    quiet: bool,
}

impl SavedLog {
    /// A record far longer than `limit` is cut, though not to within it. `progress` counts the bytes read.
    pub fn open(source: &Source, limit: usize, progress: ProgressBar) -> anyhow::Result<Self> {
        let text = source.open(&progress).with_context(|| format!("cannot read {source}"))?;
        let records = SavedEvents::new(Text::new(text), longest_line(limit));
        Ok(Self { source: source.clone(), records, progress, warnings: 0, quiet: false })
    }

    /// For a second reading, which has nothing new to say.
    pub fn quiet(self) -> Self {
        Self { quiet: true, ..self }
    }

    pub fn next(&mut self) -> anyhow::Result<Option<SavedEvent>> {
        let record = self.records.next().with_context(|| {
            format!("cannot read {} past line {}", self.source, self.records.line())
        })?;
        if record.is_none()
            && let Some(ending) = self.records.take_rough_ending()
        {
            self.say(ending);
        }
        Ok(record)
    }

    pub fn warn(&mut self, line: u64, problem: impl Display) {
        self.warnings += 1;
        if self.warnings <= MOST_WARNINGS {
            self.say(format_args!("line {line} {problem}"));
        } else if self.warnings.is_power_of_two() {
            self.say(format_args!("line {line} {problem} ({} bad lines so far)", self.warnings));
        }
    }

    fn say(&self, warning: impl Display) {
        if !self.quiet {
            say(&self.progress, format_args!("warning: {}: {warning}", self.source));
        }
    }

    /// The error for a log of which [`recognises`] is false.
    pub fn unrecognised(&self) -> anyhow::Error {
        anyhow::anyhow!(
            "nothing in {} is recognised: expected the events of DeepSeek Harness, AG-UI, the AI \
             SDK, Claude Code, Anthropic, OpenAI, ACP, Gemini, Google ADK, Bedrock, LangGraph, the \
             OpenAI Agents SDK or a plugin in --config, as JSON Lines, a JSON array or an SSE capture",
            self.source
        )
    }
}

/// Whether a fold has met an event that a vocabulary or a plugin knows.
pub fn recognises(counts: Counts) -> bool {
    counts.events > counts.bad + counts.unclaimed
}
