//! Hears of every change to every log, by broadcast tracking on a connection to each primary.
//!
//! Redis may send a message for each token. So this goes below the redis crate, which would wake for
//! each one, and reads them in bulk a few times a second.

use std::{
    collections::HashSet,
    io::{self, ErrorKind},
    sync::Arc,
    time::{Duration, Instant},
};

use async_stream::stream;
use futures_util::{
    StreamExt,
    stream::{BoxStream, select_all},
};
use redis::ConnectionInfo;
use redis_protocol::resp3::{decode::complete::decode_range, types::RangeFrame};
use tokio::time::{sleep, timeout};

use super::{
    commands::track, connections::Connections, dial::beside, link::Link, slots, socket::Socket,
    untracked,
};
use crate::log::{Access, Signal};

const READ_EVERY: Duration = Duration::from_millis(100);
const PING_AFTER: Duration = Duration::from_secs(1);
const RETRY_AFTER: Duration = Duration::from_millis(250);
/// A busy or full server refuses tracking too, so it is asked again soon, and then ever less often.
const FIRST_ASK_AGAIN: Duration = Duration::from_millis(500);
const LONGEST_ASK_AGAIN: Duration = Duration::from_secs(64);

pub(super) fn signals(link: Arc<Link>) -> BoxStream<'static, Signal> {
    Box::pin(stream! {
        loop {
            if let Some(connections) = link.current()
                && let Some(servers) = primaries(&connections).await
            {
                let each = servers.iter().map(|server| of_server(link.clone(), server.clone()));
                let outdated = connections.lost.run_until_cancelled(until_changed(&link, &connections, &servers));
                for await signal in select_all(each).take_until(outdated) {
                    yield signal;
                }
            }
            sleep(READ_EVERY).await;
        }
    })
}

async fn primaries(connections: &Connections) -> Option<Vec<ConnectionInfo>> {
    let known = &connections.server;
    if !connections.is_cluster() {
        return Some(vec![known.clone()]);
    }
    let primaries = slots::primaries(connections.get(Access::Poll)).await.ok()?;
    Some(primaries.into_iter().map(|primary| beside(known, primary.host, primary.port)).collect())
}

async fn until_changed(link: &Link, connections: &Connections, servers: &[ConnectionInfo]) {
    let is_same = |now: Vec<ConnectionInfo>| {
        now.iter().map(|it| it.addr()).eq(servers.iter().map(|it| it.addr()))
    };
    loop {
        sleep(link.check_every(connections)).await;
        if !primaries(connections).await.is_none_or(is_same) {
            return;
        }
    }
}

fn of_server(link: Arc<Link>, server: ConnectionInfo) -> BoxStream<'static, Signal> {
    Box::pin(stream! {
        loop {
            match timeout(link.settings.redis_timeout, Listener::open(&link, &server)).await {
                Ok(Ok(mut listener)) => {
                    yield Signal::Doubt;
                    while let Ok(signals) = listener.next(&link).await {
                        for signal in signals {
                            yield signal;
                        }
                        sleep(READ_EVERY).await;
                    }
                }
                Ok(Err(error)) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::Unsupported) => {
                    let signals = untracked::signals(link.clone(), server.clone());
                    for await signal in signals.take_until(until_tracked(&link, &server)) {
                        yield signal;
                    }
                }
                _ => {}
            }
            sleep(RETRY_AFTER).await;
        }
    })
}

async fn until_tracked(link: &Link, server: &ConnectionInfo) {
    let mut pause = FIRST_ASK_AGAIN;
    loop {
        sleep(pause).await;
        if let Ok(Ok(_)) = timeout(link.settings.redis_timeout, Listener::open(link, server)).await
        {
            return;
        } else if pause == FIRST_ASK_AGAIN {
            tracing::warn!(
                "Redis refuses broadcast tracking, so the index finds changes by sweeping"
            );
        }
        pause = LONGEST_ASK_AGAIN.min(2 * pause);
    }
}

struct Listener {
    socket: Socket,
    heard_at: Instant,
}

impl Listener {
    async fn open(link: &Link, server: &ConnectionInfo) -> io::Result<Self> {
        let mut listener =
            Self { socket: Socket::open_polled(server).await?, heard_at: Instant::now() };
        let mut track = track();
        track.arg("BCAST").arg("PREFIX").arg(link.settings.stream_key.prefix());
        for command in [redis::cmd("HELLO").arg(3), &mut track] {
            listener.socket.send(&command.get_packed_command()).await?;
            listener.expect_consent().await?;
        }
        Ok(listener)
    }

    async fn expect_consent(&mut self) -> io::Result<()> {
        loop {
            if let Some((reply, length)) =
                decode_range(self.socket.unread()).map_err(io::Error::other)?
            {
                self.socket.consume(length);
                let is_refused =
                    matches!(reply, RangeFrame::SimpleError { .. } | RangeFrame::BlobError { .. });
                return if is_refused { Err(ErrorKind::PermissionDenied.into()) } else { Ok(()) };
            }
            self.socket.receive().await?;
        }
    }

    /// All that has come since the last call, with each session once. It fails if Redis has gone silent.
    async fn next(&mut self, link: &Link) -> io::Result<Vec<Signal>> {
        match timeout(PING_AFTER, self.socket.receive_all()).await {
            Ok(received) => self.heard_at = received.map(|()| Instant::now())?,
            Err(_) if self.heard_at.elapsed() > PING_AFTER + link.settings.redis_timeout => {
                return Err(ErrorKind::TimedOut.into());
            }
            Err(_) => self.socket.send(&redis::cmd("PING").get_packed_command()).await?,
        }
        let (mut rest, mut keys, mut signals) = (self.socket.unread(), HashSet::new(), Vec::new());
        while let Some((message, length)) = decode_range(rest).map_err(io::Error::other)? {
            if let RangeFrame::Push { data, .. } = message {
                match data.get(1) {
                    Some(RangeFrame::Array { data, .. }) => {
                        keys.extend(data.iter().filter_map(|key| match key {
                            RangeFrame::BlobString { data: (start, end), .. } => {
                                rest.get(*start..*end)
                            }
                            _ => None,
                        }))
                    }
                    // With no keys, the database was flushed.
                    _ => signals.push(Signal::Doubt),
                }
            }
            rest = &rest[length..];
        }
        signals
            .extend(keys.into_iter().filter_map(|key| link.session_of(key)).map(Signal::Changed));
        self.socket.consume(self.socket.unread().len() - rest.len());
        Ok(signals)
    }
}
