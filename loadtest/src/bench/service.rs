//! A server under test, with whatever stands behind it.

use std::fmt;

use anyhow::Result;
use serde::Serialize;
use tempfile::TempDir;

use super::{options::Bench, publisher::Publisher};
use crate::{
    client::Client,
    servers::{self, Gateway, Port, Process, Redis, bare_loop, nchan, plain_loop},
};

/// One thread, like Nchan's one worker, and room for every viewer.
const GATEWAY_SETTINGS: &[(&str, &str)] =
    &[("THREADS", "1"), ("MAX_VIEWERS", "1000000"), ("MAX_VIEWERS_PER_SESSION", "1000000")];

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Peer {
    Foldgate,
    /// Its viewers ask for compressed streams.
    FoldgateGzip,
    FoldgateCluster,
    NchanMemory,
    NchanRedis,
    BareLoop,
    PlainLoop,
}

impl Peer {
    /// Whether it sends view nodes at a cadence, and not each event as it comes.
    pub fn folds(self) -> bool {
        !matches!(self, Self::NchanMemory | Self::NchanRedis | Self::BareLoop)
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Foldgate => "Foldgate",
            Self::FoldgateGzip => "Foldgate, compressed",
            Self::FoldgateCluster => "Foldgate on a Cluster",
            Self::NchanMemory => "Nchan in memory",
            Self::NchanRedis => "Nchan on Redis",
            Self::BareLoop => "Bare write loop",
            Self::PlainLoop => "Plain loop",
        })
    }
}

pub struct Service {
    pub peer: Peer,
    pub client: Client,
    /// `None` for the user's own deployment.
    pub server: Option<Process>,
    /// One server, the primaries of a cluster, or none.
    pub redis: Vec<Redis>,
    pub url: String,
    inlet: Inlet,
    _directory: TempDir,
}

/// Where events go in.
enum Inlet {
    Stream { url: String, key: String },
    Posts { port: u16 },
    Lines { port: u16 },
}

impl Service {
    /// A fresh server and a fresh Redis, or else the deployment that the user named.
    pub async fn start(peer: Peer, bench: &Bench) -> Result<Self> {
        Self::start_with(peer, bench, &[]).await
    }

    /// `settings` are for a gateway that is started here, besides the usual ones.
    pub async fn start_with(peer: Peer, bench: &Bench, settings: &[(&str, &str)]) -> Result<Self> {
        let Bench { options, cores, .. } = bench;
        let deployment = &options.deployment;
        let stream = |url| Inlet::Stream { url, key: deployment.stream_key.clone() };
        let (directory, reserved) = (TempDir::new()?, Port::reserve()?);
        let port = reserved.number;
        let local = format!("http://127.0.0.1:{port}");
        let named = deployment.target.as_ref().zip(deployment.redis_url.as_ref());
        let (server, redis, url, inlet) = match (named, peer) {
            (Some((target, redis_url)), _) => {
                let url = target.as_str().trim_end_matches('/');
                (None, Vec::new(), url.into(), stream(redis_url.clone()))
            }
            (None, Peer::Foldgate | Peer::FoldgateGzip | Peer::FoldgateCluster) => {
                let redis = match peer {
                    Peer::FoldgateCluster => Redis::start_cluster(&cores.redis).await?,
                    _ => vec![Redis::start(&cores.redis).await?],
                };
                let (source, settings) = (redis[0].url(), [GATEWAY_SETTINGS, settings].concat());
                let Gateway { process, url } =
                    Gateway::start(&options.binary, &source, &settings, &cores.server).await?;
                (Some(process), redis, url, stream(source))
            }
            (None, Peer::NchanMemory | Peer::NchanRedis) => {
                let redis = match peer {
                    Peer::NchanRedis => Some(Redis::start(&cores.redis).await?),
                    _ => None,
                };
                let module = &options.nchan_module;
                let nginx =
                    nchan::start(module, &directory, port, redis.as_ref(), &cores.server).await?;
                (Some(nginx), Vec::from_iter(redis), local, Inlet::Posts { port })
            }
            (None, Peer::PlainLoop) => {
                let redis = Redis::start(&cores.redis).await?;
                let process = plain_loop::start(port, redis.port, &cores.server).await?;
                let inlet = stream(redis.url());
                (Some(process), vec![redis], local, inlet)
            }
            (None, Peer::BareLoop) => {
                let process = bare_loop::start(port, &cores.server).await?;
                (Some(process), Vec::new(), local, Inlet::Lines { port })
            }
        };
        let client = Client::new(deployment.token.clone())?.compressing(peer == Peer::FoldgateGzip);
        Ok(Self { peer, client, server, redis, url, inlet, _directory: directory })
    }

    /// `query` is for those that fold. The relays have nothing to choose.
    pub fn stream_url(&self, session: &str, query: &str) -> String {
        let url = &self.url;
        match self.peer {
            Peer::Foldgate | Peer::FoldgateGzip | Peer::FoldgateCluster => {
                format!("{url}/v1/sessions/{session}/stream?{query}")
            }
            Peer::NchanMemory | Peer::NchanRedis => format!("{url}/subscribe/{session}"),
            Peer::BareLoop => format!("{url}/{session}"),
            Peer::PlainLoop => format!("{url}/{session}?{query}"),
        }
    }

    pub async fn publisher(&self, session: &str) -> Result<Publisher> {
        match &self.inlet {
            Inlet::Stream { url, key } => {
                let key = servers::stream_key(key, session);
                let url = match self.peer {
                    Peer::FoldgateCluster => servers::primary_of(&self.redis, &key).await?.url(),
                    _ => url.clone(),
                };
                Ok(Publisher::stream(servers::connect(&url).await?, key))
            }
            Inlet::Posts { port } => Publisher::posts(*port, session).await,
            Inlet::Lines { port } => Publisher::lines(*port, session).await,
        }
    }
}
