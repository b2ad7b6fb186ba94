//! A deployment's archive: its store, its settings, and the whole logs that are read through it.

mod counts;
pub mod export;
mod objects;
mod outage;

use std::{
    process::Output,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use tokio::time::{sleep, timeout};

use self::objects::{Objects, Place};
pub use self::{counts::Counts, outage::Outage};
use super::{
    agent::Agent,
    entry::{LogEntry, StreamId},
    proxy::Proxy,
    store::Store,
};
use crate::servers::{ArchiveAddress, Binary, Seaweed};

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
    pub objects: Objects<'a>,
    binary: &'a Binary,
    /// No outage touches this one.
    direct: ArchiveAddress,
}

impl<'a> Archive<'a> {
    pub fn in_directory(binary: &'a Binary) -> Result<Self> {
        let directory = TempDir::new()?;
        let address = ArchiveAddress::directory(directory.path());
        Ok(Self::at(address, Place::Directory(directory), binary))
    }

    /// Deployments share the server. Each has a prefix, and a network that fails on its own.
    pub async fn on_s3(server: &'a Seaweed, prefix: &str, binary: &'a Binary) -> Result<Self> {
        let proxy = Proxy::start(server.port).await?;
        let place = Place::S3 { server, prefix: prefix.into() };
        Ok(Self {
            for_gateways: ArchiveAddress::s3(proxy.port, prefix),
            outage: Some(Outage::new(proxy, server.port)),
            ..Self::at(ArchiveAddress::s3(server.port, prefix), place, binary)
        })
    }

    fn at(direct: ArchiveAddress, place: Place<'a>, binary: &'a Binary) -> Self {
        Self {
            for_gateways: direct.clone(),
            outage: None,
            counts: Counts::default(),
            erased: Vec::new(),
            binary,
            direct,
            objects: Objects::new(place),
        }
    }

    /// The archive and the stream as one log, which is empty if there is neither.
    pub async fn export(&self, redis: &Store, session: &str) -> Result<Vec<(StreamId, LogEntry)>> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let output = self.run_export(redis, session).await?;
            let complaint = String::from_utf8_lossy(&output.stderr);
            if output.status.success() || complaint.trim_end().ends_with("has no log") {
                return str::from_utf8(&output.stdout)?.lines().map(export::parse).collect();
            }
            // It only reads, and so refuses until a gateway has removed what a restore brought back.
            let may_pass = complaint.contains("gone back") && Instant::now() < deadline;
            ensure!(may_pass, "cannot export {session}: {}", complaint.trim());
            sleep(Duration::from_millis(200)).await;
        }
    }

    pub async fn run_export(&self, redis: &Store, session: &str) -> Result<Output> {
        let mut command = self.binary.export(&redis.direct_url(), &self.direct, session)?;
        let output = timeout(PATIENCE, command.output()).await;
        Ok(output.with_context(|| format!("the export of {session} did not end"))??)
    }

    /// Tells each agent's journal how long its stream is. A gateway's own counts would die with it.
    pub async fn look_for_trims(&mut self, redis: &Store, agents: Vec<&mut Agent>) -> Result<()> {
        let mut pipeline = redis::pipe();
        for agent in &agents {
            pipeline.cmd("XLEN").arg(&agent.key);
        }
        let lengths: Vec<usize> = pipeline.query_async(&mut redis.connection()).await?;
        for (agent, mut length) in agents.into_iter().zip(lengths) {
            // The stream may also have entries that are not of the log.
            if agent.was_erased() && agent.journal.as_ref().is_some_and(|it| it.length() != length)
            {
                length = agent.read_log(&mut redis.connection()).await?.len();
            }
            let Agent { journal: Some(journal), session, .. } = agent else { continue };
            let trims = &mut self.counts.trims;
            journal.see_length(length, trims).with_context(|| format!("in {session}"))?;
        }
        Ok(())
    }
}
