//! A loopback TCP proxy that can carry replies slowly, hold a request back, or stop without closing anything.

use std::{
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    time::Duration,
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::watch,
    time::sleep,
};

pub struct Proxy {
    pub port: u16,
    black_hole: watch::Sender<bool>,
    gate: watch::Sender<Gate>,
}

#[derive(Clone, Copy, PartialEq)]
enum Gate {
    Open,
    /// It will hold the next request whose first line has all of these.
    Awaiting(&'static [&'static str]),
    Holding,
    /// The held request has gone on, and its connection is cut when the reply comes.
    LosingReply,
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
        let gate = watch::Sender::new(Gate::Open);
        let proxy = Self { port, black_hole, gate: gate.clone() };
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(carry(client, upstream, rate, state.clone(), gate.clone()));
            }
        });
        proxy
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// Connections that were open while this was on stay silent for good.
    pub fn set_black_hole(&self, on: bool) {
        self.black_hole.send_replace(on);
    }

    /// Returns once `cause` has led to a request whose first line has all of `parts`. That request
    /// waits for `release`.
    pub async fn hold(&self, parts: &'static [&'static str], cause: impl FnOnce()) {
        self.gate.send_replace(Gate::Awaiting(parts));
        cause();
        let is_held = async || (*self.gate.borrow() == Gate::Holding).then_some(());
        super::eventually("a request to hold", is_held).await;
    }

    pub fn release(&self, loses_reply: bool) {
        self.gate.send_replace(if loses_reply { Gate::LosingReply } else { Gate::Open });
    }
}

async fn carry(
    mut client: TcpStream,
    upstream: u16,
    rate: u32,
    mut black_hole: watch::Receiver<bool>,
    gate: watch::Sender<Gate>,
) {
    let Ok(mut server) = TcpStream::connect(("127.0.0.1", upstream)).await else { return };
    let ((mut requests, mut to_client), (mut replies, mut to_server)) =
        (client.split(), server.split());
    let was_held = AtomicBool::new(false);
    let ask = async {
        let mut chunk = vec![0; 64 << 10];
        while let Ok(length @ 1..) = requests.read(&mut chunk).await {
            let is_awaited = |parts: &[&str]| {
                let text = String::from_utf8_lossy(&chunk[..length]);
                // The first line of a command to Redis is only a count.
                let line = if text.starts_with('*') { Some(&*text) } else { text.lines().next() };
                line.is_some_and(|line| parts.iter().all(|it| line.contains(it)))
            };
            if matches!(*gate.borrow(), Gate::Awaiting(parts) if is_awaited(parts)) {
                gate.send_replace(Gate::Holding);
                let _ = gate.subscribe().wait_for(|gate| *gate != Gate::Holding).await;
                was_held.store(true, SeqCst);
            }
            if to_server.write_all(&chunk[..length]).await.is_err() {
                break;
            }
        }
    };
    let answer = async {
        let mut chunk = vec![0; 64 << 10];
        while let Ok(length @ 1..) = replies.read(&mut chunk).await
            && !(was_held.load(SeqCst) && *gate.borrow() == Gate::LosingReply)
            && to_client.write_all(&chunk[..length]).await.is_ok()
        {
            sleep(Duration::from_secs(length as u64) / rate).await;
        }
    };
    tokio::select! {
        biased;
        _ = async { black_hole.wait_for(|on| *on).await.is_ok() } => std::future::pending().await,
        () = ask => {}
        () = answer => {}
    }
}
