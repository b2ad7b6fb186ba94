//! Accepts connections, in HTTP/1 or cleartext HTTP/2.

use std::{
    future::poll_fn,
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    task::Poll,
    time::Duration,
};

use anyhow::Context;
use axum::Router;
use futures_util::FutureExt;
use hyper::{
    Request,
    rt::Executor,
    server::conn::{http1, http2},
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    sync::Notify,
    time::timeout,
};

use super::{handover::Handover, head_timer::HeadTimer, stall::Watchdog};
use crate::{budget::Budget, refusal::Refusal, settings::Settings, user::User};

/// Room for a crowd of viewers that arrive together from a replica that has stopped.
const BACKLOG: u32 = 8192;
/// Bounds a request's head. It also bounds what waits for a slow reader, beyond which the changes
/// stay in the fold and merge.
const BUFFER: usize = 32 << 10;

pub struct Server {
    listener: TcpListener,
    settings: Arc<Settings>,
    stream_sockets: Arc<Budget>,
}

impl Server {
    /// At most `stream_sockets` of its connections carry a stream over HTTP/1.
    pub fn bind(
        address: SocketAddr,
        settings: Arc<Settings>,
        stream_sockets: usize,
    ) -> anyhow::Result<Self> {
        let listen = || {
            let (socket, address) = socket_for(address)?;
            socket.set_reuseaddr(true)?;
            socket.bind(address)?;
            socket.listen(BACKLOG)
        };
        Ok(Self {
            listener: listen().with_context(|| format!("cannot listen on {address}"))?,
            settings,
            stream_sockets: Budget::new(stream_sockets, Refusal::OpenFiles(stream_sockets)),
        })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Never returns.
    pub async fn serve(self, router: Router) {
        loop {
            match self.listener.accept().await {
                Ok((socket, _)) => {
                    let handover = Handover::new(self.stream_sockets.clone());
                    tokio::spawn(connect(socket, router.clone(), self.settings.clone(), handover));
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }
    }
}

/// `[::]` stands for every address of the machine, whether it has IPv4, IPv6 or both.
fn socket_for(address: SocketAddr) -> io::Result<(TcpSocket, SocketAddr)> {
    if address.is_ipv4() {
        return Ok((TcpSocket::new_v4()?, address));
    }
    match TcpSocket::new_v6() {
        Ok(socket) => {
            socket2::SockRef::from(&socket).set_only_v6(false).map(|()| (socket, address))
        }
        Err(_) if address.ip().is_unspecified() => {
            socket_for((Ipv4Addr::UNSPECIFIED, address.port()).into())
        }
        Err(error) => Err(error),
    }
}

/// Where a client on this machine finds a server that listens on `address`.
pub fn reachable(address: SocketAddr) -> SocketAddr {
    // A socket on `[::]` takes IPv4 too, and a container with IPv6 off has no `::1`.
    if address.ip().is_unspecified() {
        (Ipv4Addr::LOCALHOST, address.port()).into()
    } else {
        address
    }
}

async fn connect(
    socket: TcpStream,
    router: Router,
    settings: Arc<Settings>,
    handover: Handover,
) -> io::Result<()> {
    tune(&socket, &settings)?;
    let is_http2 = timeout(settings.request_timeout, speaks_http2(&socket)).await??;
    let (service, watchdog) = (TowerToHyperService::new(router), Watchdog(settings.stall_timeout));
    let user = User::anonymous();
    if is_http2 {
        let mut http = http2::Builder::new(watchdog);
        http.timer(TokioTimer::new()).max_concurrent_streams(10_000).max_send_buf_size(BUFFER);
        http.keep_alive_interval(settings.stall_timeout).keep_alive_timeout(settings.stall_timeout);
        let asked = Arc::new(Notify::new());
        let first_request = timeout(settings.request_timeout, asked.clone().notified_owned());
        let service = service_fn(move |mut request: Request<_>| {
            asked.notify_one();
            request.extensions_mut().insert(user);
            service.call(request)
        });
        let connection = http.serve_connection(TokioIo::new(socket), service);
        tokio::spawn(async move {
            tokio::select! {
                _ = connection => {}
                Err(_) = first_request => {}
            }
        });
    } else {
        let (mut http, timer) = (http1::Builder::new(), HeadTimer::new(settings.request_timeout));
        let socket = timer.watch(handover.lend(socket));
        http.timer(timer).header_read_timeout(settings.idle_timeout).max_buf_size(BUFFER);
        let offered = handover.clone();
        let service = service_fn(move |mut request: Request<_>| {
            request.extensions_mut().insert(offered.clone());
            request.extensions_mut().insert(user);
            service.call(request)
        });
        let mut connection = http.serve_connection(TokioIo::new(socket), service);
        watchdog.execute(async move {
            let successor = poll_fn(|context| match connection.poll_unpin(context) {
                Poll::Ready(_) => Poll::Ready(None),
                Poll::Pending => {
                    handover.successor().map_or(Poll::Pending, |it| Poll::Ready(Some(it)))
                }
            });
            if let Some(take_over) = successor.await {
                take_over(connection.into_parts().io.into_inner().into_inner());
            }
        });
    }
    Ok(())
}

/// hyper-util can tell the two apart, but waits for the first byte for ever, and does not give
/// an HTTP/1 socket back.
async fn speaks_http2(socket: &TcpStream) -> io::Result<bool> {
    const PREFACE: &[u8; 3] = b"PRI";
    let mut start = [0; PREFACE.len()];
    loop {
        let length = socket.peek(&mut start).await?;
        if length == 0 || length == PREFACE.len() || !PREFACE.starts_with(&start[..length]) {
            return Ok(start == *PREFACE);
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

fn tune(socket: &TcpStream, settings: &Settings) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        let socket = socket2::SockRef::from(socket);
        // Without these, a vanished peer takes a quarter of an hour to notice, and the kernel queues
        // megabytes of old frames for a slow one.
        socket.set_tcp_user_timeout(Some(settings.stall_timeout * 3 / 2))?;
        socket.set_tcp_notsent_lowat(BUFFER as u32)?;
    }
    #[cfg(not(target_os = "linux"))]
    let _ = settings;
    socket.set_nodelay(true)
}
