//! Takes an HTTP/1 socket back from hyper once it has written the head of a stream's response.
//!
//! hyper keeps two buffers for each connection, and must be woken for each write. A stream needs neither.

use std::{
    convert::Infallible,
    io::{self, IoSlice},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use axum::body::Body;
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
};

use super::open_stream::OpenStream;
use crate::{
    budget::{Budget, Holder, Share},
    refusal::Refusal,
};

/// Every request on an HTTP/1 connection carries the connection's.
#[derive(Clone)]
pub struct Handover {
    /// The sockets that streams may take. The other open files are left for requests that end soon.
    sockets: Arc<Budget>,
    pending: Arc<Mutex<PendingStream>>,
}

#[derive(Default)]
struct PendingStream {
    stream: Option<(OpenStream, Share)>,
    /// hyper has written all that it had since the stream came.
    is_flushed: bool,
}

/// The right to keep the connection's socket.
pub struct SocketClaim(Handover, Share);

impl Handover {
    pub fn new(sockets: Arc<Budget>) -> Self {
        Self { sockets, pending: Arc::default() }
    }

    pub fn claim(self, holder: Holder) -> Result<SocketClaim, Refusal> {
        let permit = self.sockets.take(holder, 1)?;
        Ok(SocketClaim(self, permit))
    }

    /// What is to be done with the socket, once hyper is done with it.
    pub fn successor(&self) -> Option<impl FnOnce(LentSocket) + use<>> {
        let mut pending = self.pending.lock();
        let is_flushed = pending.is_flushed;
        let (stream, permit) = pending.stream.take_if(|_| is_flushed)?;
        Some(|lent: LentSocket| _ = tokio::spawn(stream.serve(lent.socket, permit)))
    }

    pub fn lend(&self, socket: TcpStream) -> LentSocket {
        LentSocket { socket, pending: self.pending.clone() }
    }
}

impl SocketClaim {
    /// A body with no bytes and no end. When hyper first asks for it, the head is on its way.
    pub fn body(self, stream: OpenStream) -> Body {
        let Self(Handover { pending, .. }, permit) = self;
        Body::from_stream(futures_util::stream::once(async move {
            pending.lock().stream = Some((stream, permit));
            std::future::pending::<Result<Bytes, Infallible>>().await
        }))
    }
}

/// The socket while hyper has it.
pub struct LentSocket {
    socket: TcpStream,
    pending: Arc<Mutex<PendingStream>>,
}

impl AsyncRead for LentSocket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_read(context, buffer)
    }
}

impl AsyncWrite for LentSocket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    /// hyper calls this only when its own buffer is empty, earlier responses included.
    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.socket).poll_flush(context))?;
        let mut pending = self.pending.lock();
        pending.is_flushed = pending.stream.is_some();
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}
