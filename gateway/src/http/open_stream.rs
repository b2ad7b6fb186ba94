//! What a stream needs besides frames: pings, an end, and the writing of what had to wait.
//!
//! Its task sleeps while frames fit in the socket, since sessions write those themselves.

use std::{
    future::poll_fn,
    io::{self, ErrorKind},
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use foldgate_projection::driver::{End, EndReason, LogHealth, Ping};
use futures_util::future::{BoxFuture, OptionFuture};
use tokio::{
    net::TcpStream,
    task::JoinSet,
    time::{sleep_until, timeout},
};
use tracing::Instrument;

use super::stall::WriteProgress;
use crate::{
    budget::{Holder, Share},
    hub::Hub,
    log::unless_it_panics,
    outlet::{Event, FrameSource, Framing, Next, Outlet, PIECE, Tag, Wire},
    refusal::Refusal,
    telemetry::METRICS,
    user::User,
};

const LAST_CHUNK: &[u8] = b"0\r\n\r\n";
/// A watch that has not opened by then is waiting for something, and its turn goes to the next.
const OPENING_TURN: Duration = Duration::from_millis(20);
/// For a connection, in one `ping-interval`. Its watches fall due together, and a crowd of such
/// connections would keep the thread to themselves if their pings were not spread out.
const MOST_PINGS: u32 = 1000;

/// What a watch comes to, once its session is loaded.
pub type Opening = BoxFuture<'static, Result<Box<dyn FrameSource>, Refusal>>;

pub struct OpenStream {
    hub: Arc<Hub>,
    wire: Arc<Wire>,
    /// Tasks, so that they go on while this one waits for the socket.
    openings: Option<Box<JoinSet<()>>>,
    /// No watch needs a ping before this.
    ping_due: Instant,
    ending: Option<(Instant, EndReason)>,
    /// Where in the grace period this stream ends, so that viewers do not all move at once.
    drain_share: f32,
    /// It has a response. Until then, dropping it does not count as closing a stream.
    is_begun: bool,
    progress: WriteProgress,
}

impl OpenStream {
    /// With a watch for each of `tags`, none of them open yet.
    pub fn new(
        hub: Arc<Hub>,
        user: User,
        framing: Framing,
        tags: Vec<Option<Tag>>,
        expires: Option<Instant>,
    ) -> Self {
        Self {
            ping_due: Instant::now() + hub.settings.ping_interval,
            hub,
            wire: Wire::new(user, framing, expires, tags),
            openings: None,
            ending: expires.map(|expires| (expires, EndReason::TokenExpired)),
            drain_share: 0.1 + 0.8 * fastrand::f32(),
            is_begun: false,
            progress: WriteProgress::default(),
        }
    }

    pub fn outlet(&self, watch: usize) -> Outlet {
        Outlet::new(&self.wire, watch)
    }

    /// For the share of its socket.
    pub fn holder(&self) -> Holder {
        let wire = self.wire.clone();
        Holder::new(wire.user, move |refusal| wire.drop_socket(&refusal.to_end()))
    }

    /// Waits for a watch to open.
    pub async fn open(&mut self, watch: usize, opening: Opening) -> Result<(), Refusal> {
        self.outlet(watch).adopt(opening.await?);
        Ok(())
    }

    /// Lets a watch open when it can. If it is refused, it alone ends.
    pub fn open_later(&mut self, watch: usize, opening: Opening) {
        let opening = settle(self.outlet(watch), opening);
        self.openings.get_or_insert_default().spawn(opening.in_current_span());
    }

    /// The same for many, each of which begins when it is the user's turn.
    pub fn open_in_turn(
        &mut self,
        watches: impl Iterator<Item = (Outlet, Opening)> + Send + 'static,
    ) {
        let (turns, user) = (self.hub.resources.openings.clone(), self.wire.user);
        let all = async move {
            let mut begun = JoinSet::new();
            for (outlet, opening) in watches {
                let turn = turns.take(user, 1).await;
                let opening = async move {
                    let mut settled = pin!(settle(outlet, opening));
                    if timeout(OPENING_TURN, &mut settled).await.is_err() {
                        drop(turn);
                        settled.await;
                    }
                };
                begun.spawn(opening.in_current_span());
            }
            while begun.join_next().await.is_some() {}
        };
        self.openings.get_or_insert_default().spawn(all.in_current_span());
    }

    pub fn begin(&mut self) {
        self.is_begun = true;
    }

    /// From now on, `progress` says whether the stream has stalled.
    pub fn heed(&mut self, progress: WriteProgress) {
        self.progress = progress;
    }

    /// Waits for bytes that could not be written at once. `None` after the last.
    pub async fn next_piece(&mut self) -> Option<Bytes> {
        loop {
            let (now, is_draining) = (Instant::now(), self.plan_for_drain());
            if let Some((_, reason)) = self.ending.filter(|(end, _)| *end <= now) {
                self.wire.end(&End::new(reason, None));
            }
            while self.openings.as_mut().and_then(|it| it.try_join_next()).is_some() {}
            self.openings.take_if(|openings| openings.is_empty());
            if self.ping_due <= now {
                self.ping_due = self.send_ping(now);
            }
            match self.wire.next() {
                Next::Write(piece) => return Some(piece),
                Next::Compress(compression) => compression.await,
                Next::Finish => return None,
                Next::Wait => {
                    let alarm =
                        self.ending.map_or(self.ping_due, |(end, _)| end.min(self.ping_due));
                    let opened =
                        OptionFuture::from(self.openings.as_mut().map(|it| it.join_next()));
                    tokio::select! {
                        () = self.wire.filled() => {}
                        Some(Some(_)) = opened => {}
                        () = sleep_until(alarm.into()) => {}
                        () = self.hub.until_draining(), if !is_draining => {}
                    }
                }
            }
        }
    }

    /// Pings a watch that has long been quiet, and says when the next is due.
    fn send_ping(&self, now: Instant) -> Instant {
        let interval = self.hub.settings.ping_interval;
        let due = || self.wire.quietest().map(|(last_sent, watch)| (last_sent + interval, watch));
        if let Some((_, watch)) = due().filter(|(due, _)| *due <= now) {
            let ping = self.wire.ping(watch).unwrap_or(Ping::new(None, LogHealth::Ok));
            self.wire.send(watch, &Event::ping(ping), now);
        }
        due().map_or(now + interval, |(due, _)| due.max(now + interval / MOST_PINGS))
    }

    fn plan_for_drain(&mut self) -> bool {
        let Some(since) = self.hub.draining_since() else { return false };
        let end = since + self.hub.settings.drain.mul_f32(self.drain_share);
        self.ending =
            self.ending.filter(|(sooner, _)| *sooner <= end).or(Some((end, EndReason::Draining)));
        true
    }

    /// Carries on over a socket that the response's head has been written to.
    pub async fn serve(mut self, socket: TcpStream, _share: Share) {
        let socket = Arc::new(socket);
        self.wire.attach(socket.clone());
        tokio::select! {
            _ = self.write_backlog(&socket) => {}
            () = until_closed(&socket) => {}
        }
    }

    async fn write_backlog(&mut self, socket: &TcpStream) -> Option<()> {
        while let Some(piece) = self.next_piece().await {
            self.write(socket, &piece).await?;
        }
        self.write(socket, if self.wire.is_chunked() { LAST_CHUNK } else { b"" }).await
    }

    /// `None` if the reader has gone or stopped.
    async fn write(&self, socket: &TcpStream, bytes: &[u8]) -> Option<()> {
        // Boxed, or every idle viewer would carry the room for the wait.
        let write = Box::pin(timeout(self.hub.settings.stall_timeout, write_all(socket, bytes)));
        write.await.inspect_err(|_| self.progress.stall()).ok()?.ok()
    }
}

/// A watch with neither a source nor an end would wait for ever.
async fn settle(outlet: Outlet, opening: Opening) {
    match unless_it_panics(opening).await {
        Ok(source) => outlet.adopt(source),
        Err(refusal) => outlet.end(&refusal.to_end()),
    }
}

async fn write_all(socket: &TcpStream, mut bytes: &[u8]) -> io::Result<()> {
    if bytes.len() == PIECE {
        // A fast reader of a large frame would keep the thread to itself.
        tokio::task::yield_now().await;
    }
    while !bytes.is_empty() {
        socket.writable().await?;
        match socket.try_write(bytes) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            written => bytes = &bytes[written?..],
        }
    }
    Ok(())
}

/// A viewer has nothing more to say, so one that keeps sending counts as gone too.
async fn until_closed(socket: &TcpStream) {
    let mut heard = 0;
    while heard < PIECE && poll_fn(|context| socket.poll_read_ready(context)).await.is_ok() {
        match socket.try_read(&mut [0; 1024]) {
            Ok(length @ 1..) => heard += length,
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            _ => return,
        }
    }
}

impl Drop for OpenStream {
    fn drop(&mut self) {
        let (open, has_stalled) = (self.wire.close(), self.progress.has_stalled());
        if self.is_begun {
            (0..open).for_each(|_| METRICS.close(if has_stalled { "stalled" } else { "client" }));
        }
    }
}
