//! A deployment's archive: its store, its settings, and the whole logs that are read through it.

mod counts;
mod export;
mod outage;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use tempfile::TempDir;
use tokio::time::{sleep, timeout};

pub use self::{counts::Counts, outage::Outage};
use super::{
    agent::Agent,
    entry::{LogEntry, StreamId},
    proxy::Proxy,
    store::Store,
};
use crate::{
    client::Client,
    servers::{ArchiveAddress, Binary, Seaweed},
};

const PATIENCE: Duration = Duration::from_secs(20);
/// Most of an agent's naps are longer than the first. A busy log grows to the second in about two
/// seconds.
pub const SETTINGS: [(&str, &str); 3] =
    [("ARCHIVE_AFTER", "400ms"), ("ARCHIVE_SIZE", "8KiB"), ("ARCHIVE_TIMEOUT", "1s")];

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Kind {
    /// A temporary directory
    File,
    /// SeaweedFS, which is the program that WEED names, or else `weed`
    S3,
}

pub struct Archive<'a> {
    pub for_gateways: ArchiveAddress,
    /// `None` for a directory, which cannot be away.
    pub outage: Option<Outage>,
    /// Since the tally last took them.
    pub counts: Counts,
    /// Sessions that have been erased for good, until the next rest has checked that.
    pub erased: Vec<String>,
    binary: &'a Binary,
    /// No outage touches this one.
    direct: ArchiveAddress,
    _directory: Option<TempDir>,
}

impl<'a> Archive<'a> {
    pub fn in_directory(binary: &'a Binary) -> Result<Self> {
        let directory = TempDir::new()?;
        let address = ArchiveAddress::directory(directory.path());
        Ok(Self { _directory: Some(directory), ..Self::at(address, binary) })
    }

    /// Deployments share the server. Each has a prefix, and a network that fails on its own.
    pub async fn on_s3(server: &Seaweed, prefix: &str, binary: &'a Binary) -> Result<Self> {
        let proxy = Proxy::start(server.port).await?;
        Ok(Self {
            for_gateways: ArchiveAddress::s3(proxy.port, prefix),
            outage: Some(Outage::new(proxy, server.port)),
            ..Self::at(ArchiveAddress::s3(server.port, prefix), binary)
        })
    }

    fn at(direct: ArchiveAddress, binary: &'a Binary) -> Self {
        Self {
            for_gateways: direct.clone(),
            outage: None,
            counts: Counts::default(),
            erased: Vec::new(),
            binary,
            direct,
            _directory: None,
        }
    }

    /// The archive and the stream as one log, which is empty if there is neither.
    pub async fn export(&self, redis: &Store, session: &str) -> Result<Vec<(StreamId, LogEntry)>> {
        let mut command = self.binary.export(&redis.direct_url(), &self.direct, session)?;
        let output = timeout(PATIENCE, command.output()).await;
        let output = output.with_context(|| format!("the export of {session} did not end"))??;
        let complaint = String::from_utf8_lossy(&output.stderr);
        let has_no_log = complaint.trim_end().ends_with("has no log");
        ensure!(
            output.status.success() || has_no_log,
            "cannot export {session}: {}",
            complaint.trim()
        );
        str::from_utf8(&output.stdout)?.lines().map(export::parse).collect()
    }

    /// Asks each gateway in turn until one has done it, since an earlier fault may be in the way.
    pub async fn erase(
        &mut self,
        client: &Client,
        gateways: &[String],
        session: &str,
    ) -> Result<()> {
        self.counts.erasures += 1;
        let erased = async {
            for url in gateways.iter().map(|it| format!("{it}/v1/sessions/{session}")).cycle() {
                if client.succeeds(Method::DELETE, &url).await {
                    break;
                }
                sleep(Duration::from_millis(50)).await;
            }
        };
        timeout(PATIENCE, erased).await.with_context(|| format!("no gateway would erase {session}"))
    }

    /// Tells each agent's journal how long its stream is. A gateway's own counts would die with it.
    pub async fn look_for_trims(&mut self, redis: &Store, agents: Vec<&mut Agent>) -> Result<()> {
        let mut pipeline = redis::pipe();
        for agent in &agents {
            pipeline.cmd("XLEN").arg(&agent.key);
        }
        let lengths: Vec<usize> = pipeline.query_async(&mut redis.connection()).await?;
        for (agent, length) in agents.into_iter().zip(lengths) {
            let Agent { journal: Some(journal), session, .. } = agent else { continue };
            let trims = &mut self.counts.trims;
            journal.see_length(length, trims).with_context(|| format!("in {session}"))?;
        }
        Ok(())
    }
}
