//! `foldgate serve`: puts the gateway together, and answers signals.

use std::{net::SocketAddr, path::PathBuf, sync::Arc, time::Duration};

use anyhow::ensure;
use foldgate_projection::Registry;
use serde::Serialize;
use tokio::signal::unix::{SignalKind, signal};

use crate::{
    archive::{Archive, Intent},
    auth::Verifier,
    http::{self, Server, Services},
    hub::Hub,
    index::{self, MemoryStore, RedisStore, Store},
    log::{Log, MemoryLog, RedisLog, start_cleaner},
    settings::{Secret, Settings, Sources, bytes},
    telemetry,
};

/// Run the gateway
///
/// Every setting has a key in the TOML file and a variable: `gap-wait` is FOLDGATE_GAP_WAIT. A flag
/// beats a variable, which beats the file. SIGHUP reloads the file's plugins, and SIGTERM drains.
#[derive(clap::Args, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Args {
    /// The address to listen on [default: 127.0.0.1:8080]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// redis://, rediss:// or redis+sentinel://. Without it, logs are kept in memory
    #[arg(long, value_name = "URL")]
    redis_url: Option<Secret>,
    /// A TOML file of settings and plugins
    #[arg(long, value_name = "FILE", env = "FOLDGATE_CONFIG")]
    #[serde(skip)]
    config: Option<PathBuf>,
    /// The key of a session's stream [default: agent:<session>:events]
    #[arg(long, value_name = "PATTERN")]
    #[allow(rustdoc::invalid_html_tags, reason = "this comment is help text")]
    stream_key: Option<String>,
    /// The field of a stream entry that holds the event [default: event]
    #[arg(long, value_name = "NAME")]
    event_field: Option<String>,
    /// How long to wait for a missing event before showing a gap [default: 2s]
    #[arg(long, value_name = "TIME")]
    gap_wait: Option<String>,
    /// The grace period over which streams are ended on SIGTERM [default: 5s]
    #[arg(long, value_name = "TIME")]
    drain: Option<String>,
    /// Serve any address and Host with no tokens, behind a proxy that checks access itself
    #[arg(long)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    no_auth: bool,
    /// Keep a summary of every session in Redis, for live lists and the activity stream
    #[arg(long)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub index: bool,
    /// s3://, gs://, az:// or file://, where quiet logs move to. It turns the index on
    #[arg(long, value_name = "URL")]
    archive_url: Option<Secret>,
}

/// A gateway that is accepting connections.
pub struct Started {
    pub hub: Arc<Hub>,
    pub address: SocketAddr,
}

/// Serves until told to stop. `beside` runs once the gateway is up, and its failure stops it.
pub fn run(
    args: &Args,
    base: &Registry,
    beside: impl AsyncFnOnce(Started) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let sources = Sources::new(args.config.clone(), args)?;
    let mut settings = sources.load()?;
    settings.index |= settings.archive_url.is_some() || settings.erase_after.is_some();
    if settings.redis_url.is_none() {
        ensure!(settings.archive_url.is_none(), "setting `archive-url` needs `redis-url`");
        (settings.checkpoint_every, settings.index) = (0, true);
    }
    let settings = Arc::new(settings);
    let registry = settings.registry(base)?;
    for address in [Some(settings.listen), settings.metrics_listen].into_iter().flatten() {
        ensure!(
            !settings.is_loopback_only() || address.ip().is_loopback(),
            "refusing to listen on {address} with no auth: set FOLDGATE_AUTH_SECRET, \
             `auth-public-key` or `auth-jwks-url`, or pass --no-auth",
        );
    }
    let _telemetry = telemetry::start(&settings)?;
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    runtime.worker_threads(settings.threads()).enable_all().build()?.block_on(async {
        let mut reload = signal(SignalKind::hangup())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let started = start(settings.clone(), registry).await?;
        tracing::info!("listening on http://{}", started.address);
        let hub = started.hub.clone();
        let reloads = async {
            while reload.recv().await.is_some() {
                reload_plugins(&hub, &sources, base);
            }
            Ok(())
        };
        tokio::select! {
            Err(error) = async { tokio::try_join!(beside(started), reloads) } => return Err(error),
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        tracing::info!("draining; interrupt again to stop at once");
        tokio::select! {
            _ = tokio::time::timeout(settings.drain, hub.drain()) => {}
            _ = interrupt.recv() => {}
        }
        // Lets the last `end` frames and replies reach their sockets.
        tokio::time::sleep(Duration::from_millis(100)).await;
        Ok(())
    })
}

async fn start(settings: Arc<Settings>, registry: Registry) -> anyhow::Result<Started> {
    let metrics = telemetry::install_recorder()?;
    let verifier = Verifier::new(&settings)?;
    let metrics = match settings.metrics_listen {
        None => Some(metrics),
        Some(address) => {
            let server = Server::bind(address, settings.clone(), 0)?;
            tracing::info!("metrics are at http://{}/metrics", server.address()?);
            tokio::spawn(server.serve(http::metrics_router(metrics)));
            None
        }
    };
    let stream_sockets = stream_sockets(&settings)?;
    let Stores { log, index, archive } = open_stores(&settings).await?;
    start_cleaner(log.clone(), registry.clone());
    let hub = Hub::start(log, settings.clone(), registry);
    let lists =
        if settings.index { Some(index::start(&hub, index.clone(), archive).await) } else { None };
    let services = Services { hub: hub.clone(), lists, index };
    // Only now, so that whatever is logged once the port is open is news to a new index.
    let server = Server::bind(settings.listen, settings, stream_sockets)?;
    let address = server.address()?;
    tokio::spawn(server.serve(http::router(&services, verifier, metrics)));
    Ok(Started { hub, address })
}

/// Each HTTP/1 viewer is an open file. Some must be left for Redis, probes and saying no.
fn stream_sockets(settings: &Settings) -> anyhow::Result<usize> {
    // The usual soft limit is 1,024.
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
    let files = usize::try_from(rlimit::Resource::NOFILE.get_soft()?).unwrap_or(usize::MAX);
    let spare = (files / 16).max(64) + settings.threads();
    let sockets = files - spare.min(files / 2);
    if sockets < settings.max_viewers.get() {
        tracing::info!(
            "the limit of {files} open files lowers `max-viewers` to {sockets} over HTTP/1"
        );
    }
    Ok(sockets)
}

struct Stores {
    log: Arc<dyn Log>,
    /// Where an index would be.
    index: Arc<dyn Store>,
    archive: Option<Arc<Archive>>,
}

async fn open_stores(settings: &Arc<Settings>) -> anyhow::Result<Stores> {
    let Some(url) = &settings.redis_url else {
        let size = settings.max_memory_log_size;
        tracing::info!("no Redis URL: logs are kept in memory, up to {size}, and are lost on exit");
        let log = Arc::new(MemoryLog::new(bytes(size)));
        return Ok(Stores { log, index: Arc::new(MemoryStore::default()), archive: None });
    };
    let (redis, failure) = RedisLog::connect(url, settings).await?;
    if let Some(failure) = failure {
        tracing::warn!("{failure}; will keep trying");
    }
    let redis = Arc::new(redis);
    let index = |archive| Arc::new(RedisStore::new(redis.clone(), archive, settings.clone()));
    let Some(url) = &settings.archive_url else {
        return Ok(Stores { index: index(None), log: redis, archive: None });
    };
    let archive = Arc::new(Archive::open(url, Intent::Writing, redis.clone(), settings).await?);
    archive.start_watching().await;
    Ok(Stores { log: archive.clone(), index: index(Some(archive.clone())), archive: Some(archive) })
}

fn reload_plugins(hub: &Hub, sources: &Sources, base: &Registry) {
    match sources
        .load()
        .and_then(|settings| settings.registry(base))
        .map(|registry| hub.set_registry(registry))
    {
        Ok(true) => tracing::info!("reloaded the plugins"),
        Ok(false) => tracing::info!("the plugins are unchanged"),
        Err(error) => tracing::error!("kept the old plugins: {error:#}"),
    }
}
