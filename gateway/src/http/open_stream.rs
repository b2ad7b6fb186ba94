//! What a stream needs besides frames: pings, an end, and the writing of what had to wait.
//!
//! Its task sleeps while frames fit in the socket, since the session writes those itself.

use std::{
    future::poll_fn,
    io::{self, ErrorKind},
    sync::Arc,
    time::Instant,
};

use bytes::Bytes;
use foldgate_projection::driver::{End, EndReason};
use tokio::{
    net::TcpStream,
    sync::OwnedSemaphorePermit,
    time::{sleep_until, timeout},
};

use super::stall::Progress;
use crate::{
    hub::{Hub, Seat},
    outlet::{Event, Next, PIECE},
    telemetry::METRICS,
};

const LAST_CHUNK: &[u8] = b"0\r\n\r\n";

pub struct OpenStream {
    hub: Arc<Hub>,
    seat: Seat,
    ending: Option<(Instant, EndReason)>,
    /// Where in the grace period this stream ends, so that viewers do not all move at once.
    drain_share: f32,
    progress: Progress,
}

impl OpenStream {
    pub fn new(hub: Arc<Hub>, seat: Seat, expires: Option<Instant>) -> Self {
        let ending = expires.map(|expires| (expires, EndReason::TokenExpired));
        Self {
            hub,
            seat,
            ending,
            drain_share: 0.1 + 0.8 * fastrand::f32(),
            progress: Progress::default(),
        }
    }

    /// Takes its word on whether the stream has stalled.
    pub fn watch(&mut self, progress: Progress) {
        self.progress = progress;
    }

    /// Waits for bytes that the session could not write. `None` after the last.
    pub async fn next_piece(&mut self) -> Option<Bytes> {
        loop {
            let (now, is_draining) = (Instant::now(), self.plan_for_drain());
            let outlet = &self.seat.outlet;
            if let Some((_, reason)) = self.ending.filter(|(end, _)| *end <= now) {
                outlet.end(&End::new(reason, None));
            }
            let ping_due = match outlet.next() {
                Next::Write(piece) => return Some(piece),
                Next::Finish => return None,
                Next::Wake => {
                    self.seat.wake();
                    continue;
                }
                Next::Wait(last_sent) => last_sent + self.hub.settings.ping_interval,
            };
            if ping_due <= now {
                outlet.send(&Event::ping(self.seat.ping()), now);
                continue;
            }
            let alarm = self.ending.map_or(ping_due, |(end, _)| end.min(ping_due));
            tokio::select! {
                () = outlet.filled() => {}
                () = sleep_until(alarm.into()) => {}
                () = self.hub.until_draining(), if !is_draining => {}
            }
        }
    }

    fn plan_for_drain(&mut self) -> bool {
        let Some(since) = self.hub.draining_since() else { return false };
        let end = since + self.hub.settings.drain.mul_f32(self.drain_share);
        self.ending =
            self.ending.filter(|(sooner, _)| *sooner <= end).or(Some((end, EndReason::Draining)));
        true
    }

    /// Carries on over a socket that the response's head has been written to.
    pub async fn serve(mut self, socket: TcpStream, _permit: OwnedSemaphorePermit) {
        let socket = Arc::new(socket);
        self.seat.outlet.attach(socket.clone());
        tokio::select! {
            _ = self.write_backlog(&socket) => {}
            () = until_closed(&socket) => {}
        }
    }

    async fn write_backlog(&mut self, socket: &TcpStream) -> Option<()> {
        while let Some(piece) = self.next_piece().await {
            self.write(socket, &piece).await?;
        }
        self.write(socket, if self.seat.outlet.is_chunked() { LAST_CHUNK } else { b"" }).await
    }

    /// `None` if the reader has gone or stopped.
    async fn write(&self, socket: &TcpStream, bytes: &[u8]) -> Option<()> {
        // Boxed, or every idle viewer would carry the room for the wait.
        let write = Box::pin(timeout(self.hub.settings.stall_timeout, write_all(socket, bytes)));
        write.await.inspect_err(|_| self.progress.stall()).ok()?.ok()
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
        match self.seat.outlet.close() {
            _ if self.progress.has_stalled() => METRICS.close("stalled"),
            Some(reason) => METRICS.close(reason),
            None => METRICS.close("client"),
        }
    }
}
