//! A socket that is tried on a timer.
//!
//! The runtime is woken for every packet that comes to a socket of its own, whether or not anybody
//! is waiting for it. With a packet for each token, that would be a quarter of the cost of indexing.

use std::{
    io::{self, ErrorKind, Read, Write},
    net::TcpStream,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    time::{Instant, Sleep, sleep},
};

/// The pause doubles from the first to the second. A write starts it again, since a reply is then due.
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

pub(super) struct Polled {
    socket: TcpStream,
    timer: Pin<Box<Sleep>>,
    pause: Duration,
}

impl Polled {
    pub fn new(socket: tokio::net::TcpStream) -> io::Result<Self> {
        Ok(Self {
            socket: socket.into_std()?,
            timer: Box::pin(sleep(Duration::ZERO)),
            pause: SHORTEST_PAUSE,
        })
    }

    fn or_wait<T>(
        &mut self,
        context: &mut Context<'_>,
        tried: io::Result<T>,
    ) -> Poll<io::Result<T>> {
        if !tried.as_ref().is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
            return Poll::Ready(tried);
        }
        self.timer.as_mut().reset(Instant::now() + self.pause);
        self.pause = LONGEST_PAUSE.min(self.pause * 2);
        if self.timer.as_mut().poll(context).is_ready() {
            context.waker().wake_by_ref();
        }
        Poll::Pending
    }
}

impl AsyncRead for Polled {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = self.socket.read(buffer.initialize_unfilled());
        self.or_wait(context, read).map_ok(|length| buffer.advance(length))
    }
}

impl AsyncWrite for Polled {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.pause = SHORTEST_PAUSE;
        let written = self.socket.write(bytes);
        self.or_wait(context, written)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(self.socket.shutdown(std::net::Shutdown::Write))
    }
}
