//! Logs, traces and metrics.

mod metrics;

use std::io::IsTerminal;

use anyhow::Context;
use tracing_subscriber::EnvFilter;

pub use self::metrics::{METRICS, install_recorder};
use crate::settings::Settings;

pub fn start_logging(settings: &Settings) -> anyhow::Result<()> {
    let filter = EnvFilter::try_new(&settings.log_level).context("setting `log-level`")?;
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_target(false);
    // A program that embeds the gateway may have its own subscriber, which then gets the logs.
    let _ = logs.with_writer(std::io::stderr).with_ansi(std::io::stderr().is_terminal()).try_init();
    Ok(())
}
