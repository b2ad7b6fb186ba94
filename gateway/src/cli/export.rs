//! `foldgate export`: prints a session's whole log.

use std::{
    io::{self, ErrorKind, Write},
    path::PathBuf,
    sync::Arc,
};

use anyhow::{Context, ensure};
use indicatif::ProgressBar;
use serde::Serialize;
use url::Url;

use crate::{
    archive::{Archive, Intent},
    log::{Export, Log, MOST_LINES, RedisLog},
    remote::{FIRST_PATIENCE, Gateway, PATIENCE, retry},
    session_id::SessionId,
    settings::{Secret, Settings, Sources},
};

/// Print a session's whole log, from its archive and Redis, or from a gateway
///
/// Each line is one entry, with its id and fields. `publish` and `project` read that form. Settings
/// are read as `serve` reads them.
#[derive(clap::Args, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Args {
    /// The session's id
    #[serde(skip)]
    session: SessionId,
    /// A gateway's http:// or https:// address, in place of Redis and the archive
    #[arg(long, value_name = "URL", conflicts_with_all = ["redis_url", "archive_url"])]
    #[serde(skip)]
    from: Option<Secret>,
    /// A token with `inspect` for the session, for a gateway with auth
    #[arg(long, env = "FOLDGATE_TOKEN", hide_env_values = true)]
    #[serde(skip)]
    token: Option<Secret>,
    /// redis://, rediss:// or redis+sentinel://
    #[arg(long, value_name = "URL")]
    redis_url: Option<Secret>,
    /// s3://, gs://, az:// or file://
    #[arg(long, value_name = "URL")]
    archive_url: Option<Secret>,
    /// A TOML file of settings
    #[arg(long, value_name = "FILE", env = "FOLDGATE_CONFIG")]
    #[serde(skip)]
    config: Option<PathBuf>,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let exported = match &args.from {
        Some(url) => runtime.block_on(from_gateway(url, args)),
        None => {
            let settings = Sources::new(args.config.clone(), args)?.load()?;
            runtime.block_on(from_redis(&args.session, &settings))
        }
    };
    match exported.as_ref().map_err(anyhow::Error::downcast_ref::<io::Error>) {
        Err(Some(error)) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        _ => exported,
    }
}

async fn from_redis(session: &SessionId, settings: &Settings) -> anyhow::Result<()> {
    let url = settings.redis_url.as_ref();
    let url = url.context("pass --from or --redis-url, or set FOLDGATE_REDIS_URL")?;
    let redis = Arc::new(RedisLog::connect_now(url, settings).await?);
    let log: Arc<dyn Log> = match &settings.archive_url {
        Some(url) => Arc::new(Archive::open(url, Intent::Reading, redis, settings).await?),
        None => redis,
    };
    let (mut export, mut is_begun) = (Export::new(&*log, session), false);
    while let Some(entries) = export.next(MOST_LINES).await? {
        let mut lines = Vec::new();
        entries.iter().for_each(|entry| entry.write_line(&mut lines));
        print(session, &lines, &mut is_begun)?;
    }
    Ok(())
}

/// No error repeats the URL, which may hold a password.
async fn from_gateway(url: &Secret, Args { session, token, .. }: &Args) -> anyhow::Result<()> {
    let url = Url::parse(url.expose()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.context("--from takes a gateway's http:// or https:// address")?;
    let (gateway, no_bar) = (Gateway::new(url, session, token.clone())?, ProgressBar::hidden());
    let (mut after, mut is_begun) = (None, false);
    while !is_begun || after.is_some() {
        let patience = if is_begun { PATIENCE } else { FIRST_PATIENCE };
        let (lines, next) = retry(patience, &no_bar, || gateway.page(after.as_deref())).await?;
        print(session, &lines, &mut is_begun)?;
        after = next;
    }
    Ok(())
}

fn print(session: &SessionId, lines: &[u8], is_begun: &mut bool) -> anyhow::Result<()> {
    *is_begun |= !lines.is_empty();
    ensure!(*is_begun, "{session} has no log");
    io::stdout().write_all(lines).context("cannot write the log")
}
