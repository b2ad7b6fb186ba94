//! Opens one of the redis crate's connections: to a server, a sentinel or a cluster's node.

use std::net::SocketAddr;

use redis::{
    AsyncConnectionConfig, Client, ConnectionAddr, ConnectionInfo, RedisFuture, RedisResult,
    TlsCertificates, aio::MultiplexedConnection, io::AsyncDNSResolver,
};

use super::tls::Tls;
use crate::offload::offload;

pub(super) async fn dial(
    server: ConnectionInfo,
    mut config: AsyncConnectionConfig,
) -> RedisResult<MultiplexedConnection> {
    let mut address = server.addr().clone();
    let client = if let ConnectionAddr::TcpTls { host, .. } = &mut address {
        let tls = Tls::current();
        // The crate verifies the host that it is given. So it gets the name, and a resolver that
        // leads from there to the real host.
        if let Some(name) = &tls.name {
            config = config.set_dns_resolver(RealHost(std::mem::replace(host, name.clone())));
        }
        let client_tls = offload(|| tls.identity()).await?;
        let certificates = TlsCertificates { client_tls, root_cert: None };
        Client::build_with_tls(server.set_addr(address), certificates)?
    } else {
        Client::open(server)?
    };
    client.get_multiplexed_async_connection_with_config(&config).await
}

/// Another server, to be reached as `known` is.
pub(super) fn beside(known: &ConnectionInfo, host: Option<String>, port: u16) -> ConnectionInfo {
    let mut address = known.addr().clone();
    if let ConnectionAddr::Tcp(old_host, old_port)
    | ConnectionAddr::TcpTls { host: old_host, port: old_port, .. } = &mut address
    {
        (*old_host, *old_port) = (host.unwrap_or(old_host.clone()), port);
    }
    known.clone().set_addr(address)
}

struct RealHost(String);

impl AsyncDNSResolver for RealHost {
    fn resolve<'a, 'b: 'a>(
        &'a self,
        _: &'b str,
        port: u16,
    ) -> RedisFuture<'a, Box<dyn Iterator<Item = SocketAddr> + Send + 'a>> {
        Box::pin(async move {
            Ok(Box::new(tokio::net::lookup_host((self.0.as_str(), port)).await?) as Box<_>)
        })
    }
}
