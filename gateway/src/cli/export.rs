//! `foldgate export`: prints a session's whole log.

use std::{
    io::{self, ErrorKind, Write},
    path::PathBuf,
    sync::Arc,
};

use anyhow::Context;
use foldgate_projection::driver::Seam;
use serde::Serialize;

use crate::{
    archive::{Archive, Intent},
    log::{Access, EntryId, PageRequest, Pager, RawEntry, ReadState, RedisLog},
    session_id::SessionId,
    settings::{Secret, Settings, Sources},
};

/// Print a session's whole log, from its archive and Redis
///
/// Each line is one entry, with its id and fields. `publish` and `project` read that form. Settings
/// are read as `serve` reads them.
#[derive(clap::Args, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Args {
    /// The session's id
    #[serde(skip)]
    session: SessionId,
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
    let settings = Sources::new(args.config.clone(), args)?.load()?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let exported = runtime.block_on(export(&args.session, &settings));
    match exported.as_ref().map_err(anyhow::Error::downcast_ref::<io::Error>) {
        Err(Some(error)) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        _ => exported,
    }
}

async fn export(session: &SessionId, settings: &Settings) -> anyhow::Result<()> {
    let url = settings.redis_url.as_ref().context("pass --redis-url, or set FOLDGATE_REDIS_URL")?;
    let redis = Arc::new(RedisLog::connect_now(url, settings).await?);
    let archive = match &settings.archive_url {
        Some(url) => Some(Archive::open(url, Intent::Reading, redis.clone(), settings).await?),
        None => None,
    };
    let (mut pager, mut state) = (Pager::<RawEntry>::default(), ReadState::default());
    while let Some((from, count)) = pager.next_read() {
        let request = PageRequest::bulk(session, from, count);
        let mut entries = pager.accept(match &archive {
            Some(archive) => archive.read_as(request, &mut state).await?,
            None => redis.read_as(request, &mut state.erased).await?,
        })?;
        if from == EntryId::START {
            if archive.is_none() {
                redis.check_unarchived(session).await?;
            }
            let first = entries.first_mut().with_context(|| format!("{session} has no log"))?;
            let head = state.head(&*redis, session, Access::Bulk).await?;
            first.seam =
                (head.removed > 0 && head.first == Some(first.id)).then_some(Seam::Trimmed);
        }
        let mut text = Vec::new();
        entries.iter().for_each(|entry| entry.write_line(&mut text));
        io::stdout().write_all(&text).context("cannot write the log")?;
    }
    Ok(())
}
