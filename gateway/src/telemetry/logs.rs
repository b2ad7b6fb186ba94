//! Logs on standard error, as text or JSON.

use std::io::{IsTerminal, stderr};

use anyhow::Context;
use tracing::{Level, Metadata};
use tracing_subscriber::{
    EnvFilter, Layer, Registry,
    filter::{FilterExt, filter_fn},
};

use crate::settings::{LogFormat, Settings};

pub fn layer(settings: &Settings) -> anyhow::Result<impl Layer<Registry> + use<>> {
    let level = EnvFilter::try_new(&settings.log_level).context("setting `log-level`")?;
    // Libraries put headers and commands in their finer logs, and so tokens and passwords.
    let discreet = filter_fn(|metadata| is_ours(metadata) || *metadata.level() <= Level::WARN);
    let logs = tracing_subscriber::fmt::layer().with_writer(stderr).with_target(false);
    let logs = match settings.log_format {
        LogFormat::Text => logs.with_ansi(stderr().is_terminal()).boxed(),
        LogFormat::Json => logs.json().flatten_event(true).with_span_list(false).boxed(),
    };
    Ok(logs.with_filter(discreet.and(level)))
}

pub(super) fn is_ours(metadata: &Metadata) -> bool {
    metadata.target().starts_with("foldgate")
}
