//! A loopback TCP proxy that can stop carrying bytes without closing anything.

use tokio::{
    net::{TcpListener, TcpStream},
    sync::watch,
};

pub struct Proxy {
    pub port: u16,
    black_hole: watch::Sender<bool>,
}

impl Proxy {
    pub async fn to(upstream: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (port, (black_hole, state)) =
            (listener.local_addr().unwrap().port(), watch::channel(false));
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(carry(client, upstream, state.clone()));
            }
        });
        Self { port, black_hole }
    }

    /// Connections that were open while this was on stay silent for good.
    pub fn set_black_hole(&self, on: bool) {
        self.black_hole.send_replace(on);
    }
}

async fn carry(mut client: TcpStream, upstream: u16, mut black_hole: watch::Receiver<bool>) {
    let Ok(mut server) = TcpStream::connect(("127.0.0.1", upstream)).await else { return };
    tokio::select! {
        biased;
        _ = async { black_hole.wait_for(|on| *on).await.is_ok() } => std::future::pending().await,
        _ = tokio::io::copy_bidirectional(&mut client, &mut server) => {}
    }
}
