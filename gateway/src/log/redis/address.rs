//! Reads a Redis URL, and finds the server that it means just now.

use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use redis::{
    ConnectionAddr, ConnectionInfo, IntoConnectionInfo, RedisConnectionInfo, RedisResult,
    io::tcp::TcpSettings,
};
use url::Url;

use super::sentinels::Sentinels;
use crate::settings::Secret;

pub(super) enum RedisAddress {
    /// One server, or some nodes of a cluster.
    Direct(Vec<ConnectionInfo>),
    Sentinel(Box<Sentinels>),
}

impl RedisAddress {
    /// No error repeats the URL, which may hold a password.
    pub fn parse(url: &Secret) -> anyhow::Result<Self> {
        let (scheme, rest) = url
            .expose()
            .split_once("://")
            .context("it does not start with redis:// or rediss://")?;
        let (authority, tail) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let (user, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
        let servers = |scheme: &str, user: &str, tail: &str| {
            let server = |host| format!("{scheme}://{user}{host}{tail}").into_connection_info();
            let servers = hosts.split(',').map(|host| Ok(server(host)?.set_tcp_settings(tcp())));
            servers
                .collect::<RedisResult<Vec<_>>>()
                .map_err(|_| anyhow!("its scheme, host, port or database is not valid"))
        };
        let Some(scheme) = scheme.strip_suffix("+sentinel") else {
            return Ok(Self::Direct(servers(scheme, user, tail)?));
        };

        let path = Url::parse(&format!("redis://sentinel{tail}"))?;
        let (service, database) = path
            .path()
            .trim_start_matches('/')
            .split_once('/')
            .unwrap_or((path.path().trim_start_matches('/'), ""));
        if service.is_empty() {
            bail!("it lacks the primary's name, as in redis+sentinel://host:26379/name");
        }
        let mut login = RedisConnectionInfo::default();
        for (name, value) in path.query_pairs() {
            login = match &*name {
                "sentinel-username" => login.set_username(value),
                "sentinel-password" => login.set_password(value),
                _ => bail!("its only parameters are sentinel-username and sentinel-password"),
            };
        }
        let sentinels = servers(scheme, "", "")?
            .into_iter()
            .map(|sentinel| sentinel.set_redis_settings(login.clone()));
        let model = servers(scheme, user, &format!("/{database}"))?.swap_remove(0);
        Ok(Self::Sentinel(Box::new(Sentinels::new(sentinels.collect(), service.into(), model))))
    }

    pub fn has_tls(&self) -> bool {
        let servers = match self {
            Self::Direct(servers) => servers,
            Self::Sentinel(sentinels) => &sentinels.addresses,
        };
        servers.iter().all(|server| matches!(server.addr(), ConnectionAddr::TcpTls { .. }))
    }

    /// The servers to try, in order.
    pub async fn resolve(&mut self, timeout: Duration) -> RedisResult<Vec<ConnectionInfo>> {
        match self {
            Self::Direct(servers) => Ok(servers.clone()),
            Self::Sentinel(sentinels) => Ok(vec![sentinels.primary(timeout).await?]),
        }
    }
}

pub(super) fn tcp() -> TcpSettings {
    TcpSettings::default().set_nodelay(true)
}
