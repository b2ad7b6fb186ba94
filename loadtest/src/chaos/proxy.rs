//! The network between the gateways and a server: a TCP proxy that can be cut, frozen or re-aimed.

use std::{net::Ipv4Addr, pin::pin};

use anyhow::Result;
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    sync::watch,
};

#[derive(Clone, Copy)]
struct Route {
    /// `None` while there is no server.
    upstream: Option<u16>,
    /// A connection ends when this changes.
    cuts: u64,
    frozen: bool,
}

pub struct Proxy {
    pub port: u16,
    route: watch::Sender<Route>,
}

impl Proxy {
    pub async fn start(upstream: u16) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let port = listener.local_addr()?.port();
        let (route, routes) =
            watch::channel(Route { upstream: Some(upstream), cuts: 0, frozen: false });
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                tokio::spawn(relay(socket, routes.clone()));
            }
        });
        Ok(Self { port, route })
    }

    pub fn cut(&self) {
        self.route.send_modify(|route| route.cuts += 1);
    }

    /// While frozen, connections stay open and carry nothing.
    pub fn freeze(&self, frozen: bool) {
        self.route.send_modify(|route| route.frozen = frozen);
    }

    pub fn aim(&self, upstream: Option<u16>) {
        self.route.send_modify(|route| *route = Route { upstream, cuts: route.cuts + 1, ..*route });
    }
}

async fn relay(mut gateway: TcpStream, mut routes: watch::Receiver<Route>) -> Result<()> {
    let Route { upstream: Some(port), cuts, .. } = *routes.borrow() else { return Ok(()) };
    let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    gateway.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let mut copy = pin!(copy_bidirectional(&mut gateway, &mut server));
    loop {
        let route = *routes.borrow_and_update();
        if route.cuts != cuts {
            return Ok(());
        }
        tokio::select! {
            changed = routes.changed() => changed?,
            _ = &mut copy, if !route.frozen => return Ok(()),
        }
    }
}
