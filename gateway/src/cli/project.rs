//! `foldgate project`: folds a saved log with no server.

use std::{
    io::{self, BufWriter, ErrorKind, StdoutLock, Write},
    path::PathBuf,
};

use anyhow::{Context, bail, ensure};
use foldgate_projection::{
    Entry, Fold, HistoryFormat, Node, Origin, Parts, Registry, Selection, Targets,
    driver::{Seam, Unfinished, unpack},
};
use indicatif::ProgressBar;
use memchr::memmem;
use serde::Serialize;

use crate::{
    log::{self, FromFields},
    saved::{self, SavedEvent, SavedLog, Source},
    settings::Sources,
};

/// Fold a saved log offline, and print its view or its model's history as JSON
///
/// Prints {"position":N,"nodes":[…]} with every node of the targets, uncut. A bad line is named on
/// standard error and becomes a notice in the view.
#[derive(clap::Args)]
pub struct Args {
    /// JSON Lines, a JSON array or an SSE capture, plain or zstd; - for standard input
    file: PathBuf,
    /// Any of chat, status, tools, model, analytics and state, with commas between them
    #[arg(long, value_name = "LIST", default_value_t = Selection::default().targets)]
    targets: Targets,
    /// Print {"position":N,"messages":[…]} instead: the model's history, as ai-sdk, ag-ui,
    /// anthropic, openai-responses, openai-chat, gemini, bedrock or langchain
    #[arg(long, value_name = "FORMAT", conflicts_with = "targets")]
    history: Option<HistoryFormat>,
    /// Print the conversation as a settled log: about one event for each row, with nothing that was deleted
    #[arg(long, conflicts_with_all = ["targets", "history"])]
    settled: bool,
    /// Fold only the first N events. A header is none, and a packed row is several
    #[arg(long, value_name = "N")]
    events: Option<u64>,
    /// A TOML file with the plugins and limits to fold with
    #[arg(long, value_name = "FILE", env = "FOLDGATE_CONFIG")]
    config: Option<PathBuf>,
}

#[derive(Serialize)]
struct View {
    position: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    unclaimed: Option<u64>,
    nodes: Vec<Node>,
}

pub fn run(args: &Args, base: &Registry) -> anyhow::Result<()> {
    ensure!(args.targets != Targets::NONE, "--targets names no target");
    let settings = Sources::new(args.config.clone(), &())?.load()?;
    let source = Source { path: args.file.clone(), follow: false };
    let mut limits = settings.limits();
    if source.size().is_none() {
        // A pipe cannot be read again to put late events in their place, so holes stay open.
        (limits.gap_entries, limits.gap_bytes) = (usize::MAX, usize::MAX);
    }
    let open = || SavedLog::open(&source, limits.event_bytes, ProgressBar::hidden());

    let mut fold = Fold::new("", settings.registry(base)?, limits);
    if args.settled {
        fold.prepare_to_settle();
    }
    let mut log = open()?;
    let is_whole = feed(&mut fold, &mut log, args.events, &settings.event_field)?;
    if is_whole && !saved::recognises(fold.take_counts()) {
        return Err(log.unrecognised());
    }
    if let Some(again) = fold.refold().filter(|_| source.size().is_some()) {
        fold = again;
        feed(&mut fold, &mut open()?.quiet(), args.events, &settings.event_field)?;
    }

    if is_whole && fold.unfinished() == Some(Unfinished::SettledLog) {
        bail!("the file is a settled log that has been cut short: it has no settled/end");
    }

    let printed = match args.history {
        _ if args.settled => {
            let events = fold.settle().context("cannot settle the log")?;
            print(|out| out.write_all(events.join("\n").as_bytes()))
        }
        Some(format) => print(|out| out.write_all(&fold.history(format))),
        None => {
            let view = View {
                position: fold.position(),
                unclaimed: Some(fold.unclaimed()).filter(|count| *count > 0),
                nodes: fold.nodes(Selection::new(args.targets, Parts::NONE)),
            };
            print(|out| Ok(serde_json::to_writer(out, &view)?))
        }
    };
    match printed {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        printed => printed.context("cannot write to standard output"),
    }
}

/// Folds up to `most` events, and says whether the log ended before that.
fn feed(
    fold: &mut Fold,
    log: &mut SavedLog,
    most: Option<u64>,
    event_field: &str,
) -> anyhow::Result<bool> {
    // The fold unpacks rows itself, so only counting needs them apart.
    let row_marks = [r#"-chunks""#, r#""session""#].map(memmem::Finder::new);
    let mut left = most.unwrap_or(u64::MAX);
    while left > 0
        && let Some(SavedEvent { line, json }) = log.next()?
    {
        if let Some(entry) = saved::entry_in(&json) {
            let mut entry = log::Entry::from_raw(entry, event_field);
            if entry.seam.take_if(|seam| *seam == Seam::Trimmed && fold.revision() == 0).is_some() {
                fold.head_was_trimmed();
            }
            left -= 1;
            fold.push(entry.for_fold()).into_iter().for_each(|fault| log.warn(line, fault));
            continue;
        }
        let may_be_row = most.is_some() && row_marks.iter().any(|mark| mark.find(&json).is_some());
        let mut push = |event: &[u8]| {
            if left > 0 {
                left -= 1;
                if let Some(fault) = fold.push(Entry::new(Origin::Line(line), Some(event))) {
                    log.warn(line, fault);
                }
            }
        };
        if may_be_row {
            unpack(json).iter().for_each(|row| push(&row.event));
        } else {
            push(&json);
        }
    }
    fold.skip_holes(u64::MAX);
    Ok(left > 0)
}

/// Prints what `write` writes as one line.
fn print(write: impl FnOnce(&mut BufWriter<StdoutLock>) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    write(&mut out)?;
    writeln!(out)?;
    out.flush()
}
