//! A loopback TCP proxy that can carry replies slowly, or stop without closing anything.

use std::time::Duration;

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::watch,
    time::sleep,
};

pub struct Proxy {
    pub port: u16,
    black_hole: watch::Sender<bool>,
}

impl Proxy {
    pub async fn to(upstream: u16) -> Self {
        Self::slow(upstream, u32::MAX).await
    }

    /// Replies come at `rate` bytes a second at most, on each connection.
    pub async fn slow(upstream: u16, rate: u32) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (port, (black_hole, state)) =
            (listener.local_addr().unwrap().port(), watch::channel(false));
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(carry(client, upstream, rate, state.clone()));
            }
        });
        Self { port, black_hole }
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// Connections that were open while this was on stay silent for good.
    pub fn set_black_hole(&self, on: bool) {
        self.black_hole.send_replace(on);
    }
}

async fn carry(
    mut client: TcpStream,
    upstream: u16,
    rate: u32,
    mut black_hole: watch::Receiver<bool>,
) {
    let Ok(mut server) = TcpStream::connect(("127.0.0.1", upstream)).await else { return };
    let ((mut requests, mut to_client), (mut replies, mut to_server)) =
        (client.split(), server.split());
    let answer = async {
        let mut chunk = vec![0; 64 << 10];
        while let Ok(length @ 1..) = replies.read(&mut chunk).await
            && to_client.write_all(&chunk[..length]).await.is_ok()
        {
            sleep(Duration::from_secs(length as u64) / rate).await;
        }
    };
    tokio::select! {
        biased;
        _ = async { black_hole.wait_for(|on| *on).await.is_ok() } => std::future::pending().await,
        _ = tokio::io::copy(&mut requests, &mut to_server) => {}
        () = answer => {}
    }
}
