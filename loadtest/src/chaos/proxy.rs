//! The network between the gateways and a server: a TCP proxy that can be cut, frozen or re-aimed, and
//! can hold a request back.

use std::{net::Ipv4Addr, pin::pin};

use anyhow::Result;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy},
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

enum Gate {
    Open,
    /// It will hold the next HTTP request whose first line passes this test.
    Awaiting(Box<dyn Fn(&str) -> bool + Send + Sync>),
    Holding,
}

pub struct Proxy {
    pub port: u16,
    route: watch::Sender<Route>,
    gate: watch::Sender<Gate>,
}

impl Proxy {
    pub async fn start(upstream: u16) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let port = listener.local_addr()?.port();
        let (route, routes) =
            watch::channel(Route { upstream: Some(upstream), cuts: 0, frozen: false });
        let gate = watch::Sender::new(Gate::Open);
        let proxy = Self { port, route, gate: gate.clone() };
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                tokio::spawn(relay(socket, routes.clone(), gate.clone()));
            }
        });
        Ok(proxy)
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

    /// The request waits for `release`, and then arrives even if its sender has given up.
    pub fn hold(&self, has_first_line: impl Fn(&str) -> bool + Send + Sync + 'static) {
        self.gate.send_replace(Gate::Awaiting(Box::new(has_first_line)));
    }

    pub fn is_holding(&self) -> bool {
        matches!(*self.gate.borrow(), Gate::Holding)
    }

    pub fn release(&self) {
        self.gate.send_replace(Gate::Open);
    }
}

async fn relay(
    mut gateway: TcpStream,
    mut routes: watch::Receiver<Route>,
    gate: watch::Sender<Gate>,
) -> Result<()> {
    let Route { upstream: Some(port), cuts, .. } = *routes.borrow() else { return Ok(()) };
    let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    gateway.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let ((mut requests, mut to_gateway), (mut replies, mut to_server)) =
        (gateway.split(), server.split());
    let ask = async {
        let mut chunk = vec![0; 8 << 10];
        while let length @ 1.. = requests.read(&mut chunk).await? {
            let line = chunk[..length].split(|byte| *byte == b'\r').next().unwrap_or_default();
            if matches!(&*gate.borrow(), Gate::Awaiting(test) if test(&String::from_utf8_lossy(line)))
            {
                gate.send_replace(Gate::Holding);
                let _ = gate.subscribe().wait_for(|gate| !matches!(gate, Gate::Holding)).await;
            }
            to_server.write_all(&chunk[..length]).await?;
        }
        to_server.shutdown().await
    };
    let answer = async {
        copy(&mut replies, &mut to_gateway).await?;
        to_gateway.shutdown().await
    };
    let mut copy = pin!(async { tokio::try_join!(ask, answer) });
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
