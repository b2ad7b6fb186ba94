//! Messages for the person at the command line.

use std::{fmt::Display, io::Write};

use indicatif::ProgressBar;

/// Writes a line above the progress bar. Unlike `eprintln!`, it outlives a closed pipe.
pub fn say(progress: &ProgressBar, message: impl Display) {
    let _ = progress.suspend(|| writeln!(std::io::stderr(), "{message}"));
}
